"""How the commands that end in a report print it."""

import argparse
import json
import sys

from scaffoldlang.evaluation.run.folder import PAGE
from scaffoldlang.report.gallery import PICTURED
from scaffoldlang.report.results import Results
from scaffoldlang.report.table import counted


def add_pictures_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--pictures",
        type=int,
        default=PICTURED,
        metavar="N",
        help=f"the most items that have pictures in the report (default {PICTURED})",
    )


def print_results(results: Results, as_json: bool) -> None:
    print(json.dumps(results.to_json()) if as_json else results, flush=True)
    spent = results.spent
    calls = counted(spent.calls, "call") + f" ({spent.judge_calls:,} to the judge)" * bool(spent.judge_calls)
    calls += f", {spent.cache_hits:,} from the cache" * bool(spent.cache_hits)
    page = f"; the report is {results.folder / PAGE}" if results.folder else ""
    print("", *(f"note: {note}" for note in results.notes), calls + page, sep="\n", file=sys.stderr)

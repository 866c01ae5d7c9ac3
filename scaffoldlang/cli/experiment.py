"""What the commands that end in a report share: their options, and how they print."""

import argparse
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from scaffoldlang.cli.data_options import add_data_options, announcing, load_judge
from scaffoldlang.cli.model_options import add_follow_up_option, add_model_options
from scaffoldlang.cli.options import add_json_option, add_ray_option, add_spec_options, load_marks
from scaffoldlang.cli.region_options import add_regions_option, load_regions_finder
from scaffoldlang.core.run_files import PAGE
from scaffoldlang.core.wording import counted, dollars
from scaffoldlang.report import PICTURED
from scaffoldlang.report.views import MatrixReport, RunReport


def add_pictures_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--pictures",
        type=int,
        default=PICTURED,
        metavar="N",
        help=f"the most items that have pictures in the report (default: {PICTURED})",
    )


def add_experiment_options(parser: argparse.ArgumentParser) -> None:
    """Those of both `run` and `search`."""
    parser.add_argument("--limit", type=int, metavar="N", help="at most N items: whole clusters, by the seed")
    parser.add_argument(
        "--max-cost", type=float, metavar="DOLLARS", help="stop before this command's calls would cost more"
    )
    parser.add_argument(
        "--concurrency", type=int, metavar="N", help="the most calls in flight (default: the model's own)"
    )
    add_follow_up_option(parser)
    add_regions_option(parser)
    add_pictures_option(parser)
    add_ray_option(parser)
    add_json_option(parser)
    add_data_options(parser)
    add_model_options(parser)
    add_spec_options(parser)


def experiment_settings(args: argparse.Namespace) -> dict[str, Any]:
    """The keywords that those options stand for, apart from the data's, the model's and `--set`."""
    names = "limit", "max_cost", "seed", "concurrency", "follow_up", "ray", "cache", "pictures"
    made = {"judge": load_judge(args), "marks": load_marks(args), "regions": load_regions_finder(args)}
    return {name: getattr(args, name) for name in names} | made


@contextmanager
def resumable() -> Iterator[None]:
    try:
        with announcing():
            yield
    except KeyboardInterrupt:
        print("the replies so far are kept; the same command goes on from there", file=sys.stderr)
        raise


def print_results(results: RunReport | MatrixReport, as_json: bool) -> int:
    """Gives the exit status, which is 1 while any answer is missing."""
    print(json.dumps(results.to_json()) if as_json else results, flush=True)
    spent = results.spent
    calls = counted(spent.calls, "call") + f" ({spent.judge_calls:,} to the judge)" * bool(spent.judge_calls)
    calls += f" for {dollars(spent.cost)}" * bool(spent.cost)
    calls += f", {spent.cache_hits:,} from the cache" * bool(spent.cache_hits)
    page = f"; the report is {results.folder / PAGE}" if results.folder else ""
    print("", *(f"note: {note}" for note in results.notes), calls + page, sep="\n", file=sys.stderr)
    return int(not results.complete)

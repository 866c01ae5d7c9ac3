"""What the commands that end in a report share: their options, and how they print."""

import argparse
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from scaffoldlang.cli.data_options import add_data_options, data_settings, load_judge
from scaffoldlang.cli.model_options import add_model_options
from scaffoldlang.cli.options import add_json_option, add_ray_option, add_spec_options, load_marks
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
        help=f"the most items that have pictures in the report (default: {PICTURED})",
    )


def add_experiment_options(parser: argparse.ArgumentParser) -> None:
    """Those of both `run` and `search`."""
    parser.add_argument(
        "--concurrency", type=int, metavar="N", help="the most calls in flight (default: the model's own)"
    )
    add_pictures_option(parser)
    add_ray_option(parser)
    add_json_option(parser)
    add_data_options(parser)
    add_model_options(parser)
    add_spec_options(parser)


def experiment_settings(args: argparse.Namespace) -> dict[str, Any]:
    """The keywords that those options stand for, apart from `data`, `model` and what `--set` changes."""
    same = {
        name: getattr(args, name) for name in ("seed", "concurrency", "ray", "cache", "pictures", "images")
    }
    return same | data_settings(args) | {"judge": load_judge(args), "marks": load_marks(args)}


@contextmanager
def resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        print("the replies so far are kept; the same command goes on from there", file=sys.stderr)
        raise


def print_results(results: Results, as_json: bool) -> None:
    print(json.dumps(results.to_json()) if as_json else results, flush=True)
    spent = results.spent
    calls = counted(spent.calls, "call") + f" ({spent.judge_calls:,} to the judge)" * bool(spent.judge_calls)
    calls += f", {spent.cache_hits:,} from the cache" * bool(spent.cache_hits)
    page = f"; the report is {results.folder / PAGE}" if results.folder else ""
    print("", *(f"note: {note}" for note in results.notes), calls + page, sep="\n", file=sys.stderr)

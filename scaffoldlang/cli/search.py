"""`scaffoldc search`: finds the best variant of a space within a budget of calls."""

import argparse
import sys

from scaffoldlang.cli.data_options import add_data_options, data_settings, load_judge
from scaffoldlang.cli.model_options import add_model_options, load_model
from scaffoldlang.cli.options import (
    add_json_option,
    add_ray_option,
    add_spec_options,
    load_marks,
    load_spec,
    spec_names,
)
from scaffoldlang.cli.results import add_pictures_option, print_results
from scaffoldlang.core.errors import InputError
from scaffoldlang.search.split import HOLDOUT

_FOR_ALL = ("canvas.", "answer.")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("space", metavar="SPACE", help="a spec with alternatives; `general` is a start")
    parser.add_argument(
        "-o",
        "--out",
        required=True,
        metavar="DIR",
        help="gets best.scaf and the report; a search in it is resumed",
    )
    parser.add_argument(
        "--budget",
        type=int,
        required=True,
        metavar="CALLS",
        help="the most calls, to the model and the judge",
    )
    parser.add_argument(
        "--against",
        action="extend",
        type=spec_names,
        default=[],
        metavar="SPEC,SPEC...",
        help="rivals: they do not race, and the winner is tested against them as well as against plain",
    )
    parser.add_argument(
        "--holdout",
        type=float,
        default=HOLDOUT,
        metavar="SHARE",
        help="the most of the clusters, and of the budget, for testing the winner (default a third)",
    )
    parser.add_argument("--concurrency", type=int, metavar="N", help="the most calls in flight")
    add_pictures_option(parser)
    add_ray_option(parser)
    add_json_option(parser)
    add_data_options(parser)
    add_model_options(parser)
    add_spec_options(parser)


def run(args: argparse.Namespace) -> int:
    from scaffoldlang.search.folder import BEST
    from scaffoldlang.search.run import search

    if not args.out:
        raise InputError("name a folder for the winner and the report with -o DIR")
    try:
        findings = search(
            load_spec(args.space, args),
            args.data,
            load_model(args),
            args.budget,
            args.out,
            against=args.against,
            holdout=args.holdout,
            common=_common(args.set),
            marks=load_marks(args),
            judge=load_judge(args),
            seed=args.seed,
            concurrency=args.concurrency,
            ray=args.ray,
            cache=args.cache,
            pictures=args.pictures,
            images=args.images,
            **data_settings(args),
        )
    except KeyboardInterrupt:
        print("the replies so far are kept; the same command goes on from there", file=sys.stderr)
        raise
    print_results(findings, args.json)
    print(f"the winner is {findings.folder and findings.folder / BEST}", file=sys.stderr)
    return 0


def _common(changes: list[str]) -> dict[str, str]:
    """One value for a key of `canvas` or `answer` is no scaffold, so all competitors get it."""
    from scaffoldlang.compiler.spec import load

    pairs = [(key.strip(), value) for key, _, value in (change.partition("=") for change in changes)]
    return {
        key: value
        for key, value in pairs
        if key.startswith(_FOR_ALL)
        and key not in ("answer.coordinates", "answer.per_label", "answer.extremes")
        and load("plain").set({key: value}).variant_count == 1
    }

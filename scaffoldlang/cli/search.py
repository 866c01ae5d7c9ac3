"""`scaffoldc search`: finds the best variant of a space within a budget of calls."""

import argparse
import sys

from scaffoldlang.cli.experiment import add_experiment_options, experiment_settings, print_results, resumable
from scaffoldlang.cli.model_options import load_model
from scaffoldlang.cli.options import (
    load_spec,
    spec_names,
)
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
        help="folder for best.scaf and the report; a search in it is resumed",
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
        help="also test the winner against these specs, which do not race; may be repeated",
    )
    parser.add_argument(
        "--holdout",
        type=float,
        default=HOLDOUT,
        metavar="SHARE",
        help="the most of the clusters, and of the budget, for testing the winner (default: a third)",
    )
    add_experiment_options(parser)


def run(args: argparse.Namespace) -> int:
    from scaffoldlang.search.folder import BEST
    from scaffoldlang.search.run import search

    if not args.out:
        raise InputError("name a folder for the winner and the report with -o DIR")
    space = load_spec(args.space, args)
    own = {"against": args.against, "holdout": args.holdout, "common": _common(args.set)}
    with resumable():
        findings = search(
            space, args.data, load_model(args), args.budget, args.out, **own, **experiment_settings(args)
        )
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

"""`scaffoldc search`: finds the best variant of a space within a budget of calls."""

import argparse
import sys

from scaffoldlang.api.search import search
from scaffoldlang.cli.data_options import data_settings, load_helper
from scaffoldlang.cli.experiment import add_experiment_options, experiment_settings, print_results, resumable
from scaffoldlang.cli.model_options import load_model
from scaffoldlang.cli.options import load_changes, load_spec, spec_names
from scaffoldlang.cli.scoped import require_one
from scaffoldlang.core.errors import InputError
from scaffoldlang.optimize.split import HOLDOUT
from scaffoldlang.optimize.store import BEST
from scaffoldlang.runs.changes import common_changes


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
        help="the most calls, to the model, the judge and the proposer",
    )
    parser.add_argument(
        "--against",
        action="extend",
        type=spec_names,
        default=[],
        metavar="SPEC,SPEC...",
        help="also test the winner against these specs; may be repeated",
    )
    parser.add_argument(
        "--holdout",
        type=float,
        default=HOLDOUT,
        metavar="SHARE",
        help="the most of the clusters, and of the budget, for testing the winner (default: a third)",
    )
    parser.add_argument(
        "--allow-missing",
        action="store_true",
        help="in the race, count an answer that stays missing as wrong, instead of stopping",
    )
    parser.add_argument(
        "--max-calls", type=int, metavar="N", help="the most calls that a scaffold may make for one item"
    )
    parser.add_argument(
        "--no-presets", dest="presets", action="store_false", help="race only plain, cot and the space"
    )
    group = parser.add_argument_group("proposer")
    group.add_argument(
        "--propose", metavar="MODEL", help="a model that reads the leaders' failures and writes new specs"
    )
    group.add_argument("--propose-base-url", metavar="URL", help="its server (default: that of -m)")
    group.add_argument("--propose-api-key-env", metavar="NAME", help="the variable that holds its key")
    group.add_argument(
        "--propose-param", action="append", default=[], metavar="KEY=VALUE", help="a setting of that model"
    )
    add_experiment_options(parser)


def run(args: argparse.Namespace) -> int:
    if not args.out:
        raise InputError("name a folder for the winner and the report with -o DIR")
    require_one(args, "data", "--data")
    with resumable():
        results = search(
            load_spec(args.space, args),
            model=load_model(args),
            budget=args.budget,
            out=args.out,
            against=args.against,
            holdout=args.holdout,
            common=common_changes(load_changes(args)),
            max_calls=args.max_calls,
            presets=args.presets,
            propose=load_helper(args, "propose"),
            allow_missing=args.allow_missing,
            **data_settings(args),
            **experiment_settings(args),
        )
    status = print_results(results, args.json)
    print(f"the winner is {results.folder and results.folder / BEST}", file=sys.stderr)
    return status

"""`scaffoldc run`: compares scaffolds on a data set."""

import argparse
import json
import sys

from scaffoldlang.api.run import run as run_experiments
from scaffoldlang.cli.data_options import each_data_settings
from scaffoldlang.cli.experiment import add_experiment_options, experiment_settings, print_results, resumable
from scaffoldlang.cli.model_options import load_models
from scaffoldlang.cli.options import load_changes, spec_names
from scaffoldlang.compiler.spec import Spec, load
from scaffoldlang.core.errors import InputError
from scaffoldlang.core.wording import counted, dollars
from scaffoldlang.evaluation.data.options import DataOptions
from scaffoldlang.report.table import cost_text
from scaffoldlang.runs.changes import change_arms
from scaffoldlang.runs.compare import reasons
from scaffoldlang.runs.estimate import Cost
from scaffoldlang.runs.matrix import MatrixCost
from scaffoldlang.strategies.fallback import THRESHOLD


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("specs", nargs="+", metavar="SPEC", help="the arms; the first is the baseline")
    parser.add_argument(
        "--vote",
        action="append",
        default=[],
        metavar="SPEC,SPEC...",
        help="add an arm that votes over these specs, or over the variants of a space; may be repeated",
    )
    parser.add_argument(
        "--fallback",
        action="append",
        default=[],
        metavar="CHEAP,COSTLY[,THRESHOLD]",
        help="add an arm that asks in CHEAP, and in COSTLY too where the answer is unreadable or its"
        f" confidence is below THRESHOLD (default: {THRESHOLD}); may be repeated",
    )
    parser.add_argument(
        "-o", "--out", metavar="DIR", help="folder for the records and the report; a run in it is resumed"
    )
    parser.add_argument("--repeats", type=int, default=1, metavar="N", help="ask everything N times")
    parser.add_argument(
        "--dry-run", action="store_true", help="estimate calls, tokens and cost, and make no call"
    )
    add_experiment_options(parser)


def run(args: argparse.Namespace) -> int:
    if not (args.out or args.dry_run):
        raise InputError("name a folder for the records and the report with -o DIR")
    votes = [list(map(load, spec_names(names))) for names in args.vote]
    fallbacks = list(map(_read_fallback, args.fallback))
    arms = change_arms(list(map(load, args.specs)), votes, load_changes(args), fallbacks)
    data, models = [DataOptions(**each) for each in each_data_settings(args)], load_models(args)
    with resumable():
        results = run_experiments(
            arms,
            data if len(data) > 1 else data[0],
            models if len(models) > 1 else models[0],
            args.out,
            repeats=args.repeats,
            dry_run=args.dry_run,
            **experiment_settings(args),
        )
    if not args.dry_run:
        return print_results(results, args.json)
    _print_cost(results, args.json)
    return 0


def _read_fallback(text: str) -> tuple[Spec, Spec, float]:
    names = spec_names(text)
    try:
        cheap, costly, threshold = names if len(names) != 2 else [*names, str(THRESHOLD)]
        below = float(threshold)
    except ValueError:
        raise InputError(
            f"--fallback takes two specs and a confidence, as in plain,tiled,0.9; not `{text}`"
        ) from None
    return load(cheap), load(costly), below


def _print_cost(cost: Cost | MatrixCost, as_json: bool) -> None:
    runs = [cost] if isinstance(cost, Cost) else cost.runs
    if as_json:
        print(json.dumps(cost.to_json()))
    elif isinstance(cost, Cost):
        print(cost_text(cost))
    else:
        print(*(f"{each.model} on {each.data}: {cost_text(each)}" for each in runs), sep="\n\n")
        print(f"\nIn all: {counted(cost.calls, 'call')}; cost {'~' * bool(cost.cost)}{dollars(cost.cost)}")
    for each in (each for each in runs if each.excluded):
        heading = f"no arm can take {counted(len(each.excluded), 'item')} of {each.data}:"
        print(heading, *reasons(each.excluded), sep="\n", file=sys.stderr)

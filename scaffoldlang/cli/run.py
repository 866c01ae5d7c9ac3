"""`scaffoldc run`: compares scaffolds on a data set."""

import argparse
import json
import sys
from itertools import chain

from scaffoldlang.cli.experiment import add_experiment_options, experiment_settings, print_results, resumable
from scaffoldlang.cli.model_options import load_model
from scaffoldlang.cli.options import (
    load_spec,
    spec_names,
)
from scaffoldlang.compiler.spec import Spec, load
from scaffoldlang.core.errors import InputError
from scaffoldlang.evaluation.run.estimate import Cost
from scaffoldlang.evaluation.run.results import reasons
from scaffoldlang.experiment.run import run as run_study
from scaffoldlang.marks import KINDS
from scaffoldlang.report.table import cost_text, counted
from scaffoldlang.strategies.vote import Vote, vote

_IN_EVERY_SPEC = ("canvas", "prompt", "answer")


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
        "-o", "--out", metavar="DIR", help="folder for the records and the report; a run in it is resumed"
    )
    parser.add_argument("--limit", type=int, metavar="N", help="at most N items: whole clusters, by the seed")
    parser.add_argument("--repeats", type=int, default=1, metavar="N", help="ask everything N times")
    parser.add_argument("--dry-run", action="store_true", help="count calls and tokens, and make none")
    add_experiment_options(parser)


def run(args: argparse.Namespace) -> int:
    if not (args.out or args.dry_run):
        raise InputError("name a folder for the records and the report with -o DIR")
    own = {"limit": args.limit, "repeats": args.repeats, "dry_run": args.dry_run}
    with resumable():
        results = run_study(
            _load_arms(args), args.data, load_model(args), args.out, **own, **experiment_settings(args)
        )
    if isinstance(results, Cost):
        _print_cost(results, args.json)
    else:
        print_results(results, args.json)
    return 0


def _load_arms(args: argparse.Namespace) -> list[Spec | Vote]:
    """A `--set` goes to the specs that have its block, so `dots.rows=4` puts no dots on `plain`."""
    votes = list(map(spec_names, args.vote))
    specs = {name: load(name) for name in chain(args.specs, *votes)}
    owners = [[name for name, spec in specs.items() if _has(spec, change)] for change in args.set]
    for change, has in zip(args.set, owners, strict=True):
        if not has and len(specs) > 1 and change.partition(".")[0].strip() in KINDS:
            raise InputError(
                f"--set {change}: no spec has that mark, and it would be drawn on the baseline too"
            )
    for name in specs:
        if own := [change for change, has in zip(args.set, owners, strict=True) if name in has or not has]:
            specs[name] = load_spec(name, argparse.Namespace(set=own))
    return [*(specs[name] for name in args.specs), *(vote(specs[n] for n in names) for names in votes)]


def _has(spec: Spec, change: str) -> bool:
    key, _, value = (part.strip() for part in change.partition("="))
    block, branches = key.partition(".")[0], spec.space.branches
    return block in _IN_EVERY_SPEC or any(
        branch.name == value if key == "variant" else block in branch.layer for branch in branches
    )


def _print_cost(cost: Cost, as_json: bool) -> None:
    print(json.dumps(cost.to_json()) if as_json else cost_text(cost))
    if cost.excluded:
        heading = f"{counted(len(cost.excluded), 'item')} would leave every arm:"
        print(heading, *reasons(cost.excluded), sep="\n", file=sys.stderr)

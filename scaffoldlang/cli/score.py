"""`scaffoldc score`: grades replies that were made elsewhere."""

import argparse
import json
import sys
from contextlib import suppress
from pathlib import Path
from typing import get_args

from scaffoldlang.cli.data_options import (
    add_data_options,
    add_lone_judge_options,
    announcing,
    data_settings,
    load_judge,
)
from scaffoldlang.cli.model_options import add_follow_up_option
from scaffoldlang.cli.options import add_json_option
from scaffoldlang.cli.outputs import add_force_option
from scaffoldlang.cli.scoped import require_one
from scaffoldlang.core.errors import InputError
from scaffoldlang.core.files import write_whole
from scaffoldlang.core.profile import Coordinates, Order

_NOTES = {
    "unparsed": "replies hold no readable answer",
    "not_found": "replies say that the target is not there",
    "missing": "items have no reply",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--replies", metavar="FILE", required=True, help="in the benchmark's result format")
    parser.add_argument("--reply-column", metavar="NAME", help="the column that holds the replies")
    parser.add_argument("--grades", type=Path, metavar="FILE", help="write each item's grade as JSON Lines")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="the seed that shuffled the options")
    parser.add_argument(
        "-m",
        "--model",
        dest="source",
        metavar="NAME",
        help="the model that wrote them, for its coordinates; not called",
    )
    parser.add_argument(
        "--coordinates", choices=get_args(Coordinates), help="what the replies count places in"
    )
    parser.add_argument("--order", choices=get_args(Order), help="which of a place's numbers comes first")
    add_follow_up_option(parser)
    add_force_option(parser)
    add_lone_judge_options(parser)
    add_json_option(parser)
    add_data_options(parser, required=False)


@announcing()
def run(args: argparse.Namespace) -> int:
    from scaffoldlang.api.score import score

    require_one(args, "data", "--data")
    if args.grades:
        _require_free(args)
    scores = score(
        replies=args.replies,
        model=args.source,
        coordinates=args.coordinates,
        order=args.order,
        follow_up=args.follow_up is not False,
        reply_column=args.reply_column,
        judge=load_judge(args),
        cache=args.cache,
        seed=args.seed,
        **data_settings(args),
    )
    if args.grades:
        write_whole(args.grades, "".join(json.dumps(grade) + "\n" for grade in scores.grades).encode())
    if args.json:
        print(json.dumps(scores.to_json()))
    else:
        source = f", replies from `{scores.reply_column}`" if scores.reply_column else ""
        print(f"{scores.task}: {scores.n:,} items{source}")
        width = max(map(len, scores.metrics))
        for name, value in scores.metrics.items():
            print(f"  {name if name.isprintable() else ascii(name):<{width}}  {value:.4f}")
    for status, note in _NOTES.items():
        if count := scores.statuses.get(status):
            print(f"note: {count:,} of {scores.n:,} {note}; they count as wrong", file=sys.stderr)
    for note in scores.missing:
        print(f"note: {note}, so each metric is the worst that it could be; run it again", file=sys.stderr)
    return int(not scores.complete)


def _require_free(args: argparse.Namespace) -> None:
    """`--grades` replaces only an empty file or earlier grades, and never an input."""
    path = args.grades
    if path.resolve() in [Path(each).resolve() for each in (args.data, args.replies, args.synonyms) if each]:
        raise InputError(f"--grades would overwrite {path}, which is an input")
    if args.force or not (path.is_file() and path.stat().st_size):
        return
    with path.open("rb") as file, suppress(ValueError, TypeError):
        if list(json.loads(file.readline(1_000_000)))[:4] == ["id", "status", "answer", "truth"]:
            return
    raise InputError(
        f"--grades would overwrite {path}, which holds no grades; name another file, or add --force"
    )

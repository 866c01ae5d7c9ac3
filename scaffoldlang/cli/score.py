"""`scaffoldc score`: grades replies that were made elsewhere."""

import argparse
import json
import sys
from pathlib import Path

from scaffoldlang.cli.data_options import add_data_options, add_lone_judge_options, data_settings, load_judge
from scaffoldlang.cli.options import add_json_option
from scaffoldlang.core.errors import InputError
from scaffoldlang.core.files import write_whole

_NOTES = {"unparsed": "replies hold no readable answer", "missing": "items have no reply"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--replies", metavar="FILE", required=True, help="in the benchmark's result format")
    parser.add_argument("--reply-column", metavar="NAME", help="the column that holds the replies")
    parser.add_argument("--grades", type=Path, metavar="FILE", help="write each item's grade as JSON Lines")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="the seed that shuffled the options")
    add_lone_judge_options(parser)
    add_json_option(parser)
    add_data_options(parser, required=False)


def run(args: argparse.Namespace) -> int:
    from scaffoldlang.evaluation.score import score

    inputs = [Path(path).resolve() for path in (args.data, args.replies, args.synonyms) if path]
    if args.grades and args.grades.resolve() in inputs:
        raise InputError(f"--grades would overwrite {args.grades}")
    scores = score(
        args.data,
        args.replies,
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
    notes = {note: scores.statuses.get(status) for status, note in _NOTES.items()}
    notes["replies got no readable verdict from the judge"] = int(scores.counts.get("unjudged", 0))
    for note, count in notes.items():
        if count:
            print(f"note: {count:,} of {scores.n:,} {note}; they count as wrong", file=sys.stderr)
    return 0

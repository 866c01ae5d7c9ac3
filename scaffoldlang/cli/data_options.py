"""The options of every command that reads data."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scaffoldlang.backends.registry import model_forms
from scaffoldlang.cli.model_options import add_cache_options, load_model
from scaffoldlang.core.errors import InputError
from scaffoldlang.evaluation.tasks.registry import ANSWER_TYPES, TASKS

if TYPE_CHECKING:
    from scaffoldlang.backends.base import Backend


def add_data_options(parser: argparse.ArgumentParser, required: bool = True) -> None:
    group = parser.add_argument_group("data")
    group.add_argument(
        "--data", metavar="PATH", required=required, help="a data file, or a benchmark's folder"
    )
    group.add_argument("--task", metavar="NAME", help=f"one of {', '.join(TASKS)} (default: own)")
    group.add_argument(
        "--images", metavar="DIR", help="what image paths are relative to, if not the data file"
    )
    group.add_argument(
        "--column", action="append", default=[], metavar="OURS=YOURS", help="rename a column: answer=label"
    )
    group.add_argument(
        "--where",
        action="append",
        default=[],
        metavar="COLUMN=VALUE",
        help="keep only the rows with this value",
    )
    group.add_argument(
        "--answer-type",
        choices=ANSWER_TYPES,
        metavar="TYPE",
        help=f"one of {', '.join(ANSWER_TYPES)} (default: by the answers)",
    )
    add_grading_options(parser)


def add_grading_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("grading")
    group.add_argument(
        "--synonyms",
        type=Path,
        metavar="PATH",
        help="CHAIR's synonyms.txt, or the folder of Mementos' graphs",
    )
    group.add_argument("--bem", metavar="NAME_OR_FOLDER", help="the answer-equivalence model for WHOOPS!")
    group.add_argument(
        "--judge",
        metavar="MODEL",
        help=f"the model that grades free answers: {model_forms()}",
    )
    group.add_argument("--judge-base-url", metavar="URL", help="the judge's server")
    group.add_argument(
        "--judge-api-key-env", metavar="NAME", help="the environment variable that holds that server's key"
    )
    group.add_argument(
        "--judge-param", action="append", default=[], metavar="KEY=VALUE", help="a setting of the judge"
    )


def add_lone_judge_options(parser: argparse.ArgumentParser) -> None:
    """For a command whose only model is the judge: the model's options mean what they do elsewhere."""
    parser.add_argument("--base-url", metavar="URL", help="the same as --judge-base-url")
    parser.add_argument("--api-key-env", metavar="NAME", help="the environment variable that holds its key")
    add_cache_options(parser)


def data_settings(args: argparse.Namespace) -> dict[str, Any]:
    """The keyword arguments that the options stand for, apart from `data`, `images` and `judge`."""
    return {
        "task": args.task,
        "columns": _pairs("--column", args.column, "answer=label"),
        "where": _pairs("--where", args.where, "category=position"),
        "answer_type": args.answer_type,
        "synonyms": args.synonyms,
        "bem": args.bem,
    }


def load_judge(args: argparse.Namespace) -> "Backend | None":
    """An `openai:` judge with no server of its own uses the command's `--base-url` and key."""
    if not args.judge:
        return None
    shares = args.judge_base_url is None and args.judge.lower().startswith("openai:")
    return load_model(
        argparse.Namespace(
            model=args.judge,
            base_url=args.base_url if shares else args.judge_base_url,
            api_key_env=args.judge_api_key_env or (args.api_key_env if shares else None),
            param=args.judge_param,
        )
    )


def _pairs(option: str, texts: list[str], example: str) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in texts:
        name, _, value = (part.strip() for part in text.partition("="))
        if not name or not value:
            raise InputError(f"{option} takes a pair such as {example}, not `{text}`")
        if pairs.setdefault(name, value) != value:
            raise InputError(f"{option} gives `{name}` twice")
    return pairs

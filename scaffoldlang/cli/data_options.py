"""The options of every command that reads data."""

import argparse
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scaffoldlang.backends.registry import model_forms
from scaffoldlang.cli.model_options import add_cache_options, load_model
from scaffoldlang.cli.scoped import Scoped, each_scope
from scaffoldlang.core.errors import InputError
from scaffoldlang.evaluation.tasks.registry import ANSWER_TYPES, BOX_FORMATS, METRICS, TASKS

if TYPE_CHECKING:
    from scaffoldlang.backends.base import Backend


class _ToStderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print("".join(c if c.isprintable() else " " for c in record.getMessage()), file=sys.stderr)


@contextmanager
def announcing() -> Iterator[None]:
    """Prints what the package has to say meanwhile, such as the answer type that it inferred."""
    log, handler = logging.getLogger("scaffoldlang"), _ToStderr()
    level = log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


def add_data_options(parser: argparse.ArgumentParser, required: bool = True) -> None:
    group = parser.add_argument_group("data")
    group.add_argument(
        "--data",
        action=Scoped,
        metavar="PATH",
        required=required,
        help="a data file, or a benchmark's folder",
    )
    group.add_argument(
        "--task", action=Scoped, metavar="NAME", help=f"one of {', '.join(TASKS)} (default: own)"
    )
    group.add_argument(
        "--images",
        action=Scoped,
        metavar="DIR",
        help="what image paths are relative to, if not the data file",
    )
    group.add_argument(
        "--column", action=Scoped, default=[], metavar="OURS=YOURS", help="rename a column: answer=label"
    )
    group.add_argument(
        "--where",
        action=Scoped,
        default=[],
        metavar="COLUMN=VALUE",
        help="keep only the rows with this value",
    )
    group.add_argument(
        "--answer-type",
        action=Scoped,
        choices=ANSWER_TYPES,
        metavar="TYPE",
        help=f"one of {', '.join(ANSWER_TYPES)} (default: by the answers)",
    )
    group.add_argument(
        "--metric",
        action=Scoped,
        metavar="NAME",
        help=f"one of {', '.join(METRICS)} (default: by the answers)",
    )
    group.add_argument(
        "--box-format",
        action=Scoped,
        metavar="NAME",
        help=f"one of {', '.join(BOX_FORMATS)} (default: by the boxes)",
    )
    add_grading_options(parser)


def add_grading_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("grading")
    group.add_argument(
        "--synonyms",
        action=Scoped,
        type=Path,
        metavar="PATH",
        help="CHAIR's synonyms.txt, or the folder of Mementos' graphs",
    )
    group.add_argument(
        "--bem", action=Scoped, metavar="NAME_OR_FOLDER", help="the answer-equivalence model for WHOOPS!"
    )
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
    """The keyword arguments that the options stand for, which are the fields of `DataOptions`."""
    return {
        "data": args.data,
        "images": args.images,
        "metric": args.metric,
        "box_format": args.box_format,
        "task": args.task,
        "columns": _pairs("--column", args.column, "answer=label"),
        "where": _pairs("--where", args.where, "category=position"),
        "answer_type": args.answer_type,
        "synonyms": args.synonyms,
        "bem": args.bem,
    }


def each_data_settings(args: argparse.Namespace) -> list[dict[str, Any]]:
    """Those of each `--data`."""
    options = "task", "images", "column", "where", "answer_type", "metric", "box_format", "synonyms", "bem"
    return list(map(data_settings, each_scope(args, "data", options)))


def load_judge(args: argparse.Namespace) -> "Backend | None":
    return load_helper(args, "judge")


def load_helper(args: argparse.Namespace, option: str) -> "Backend | None":
    """The model of `--OPTION`. An `openai:` one with no server of its own uses that of `-m`, and its key."""
    name, url, key, params = (
        getattr(args, option + end) for end in ("", "_base_url", "_api_key_env", "_param")
    )
    if not name:
        return None
    shares = url is None and name.lower().startswith("openai:")
    servers = {
        (each.base_url, each.api_key_env)
        for each in each_scope(args, "model", ("base_url", "api_key_env", "param"))
    }
    if shares and len(servers) > 1:
        raise InputError(
            f"the models have different servers, so name the {option}'s with --{option}-base-url"
        )
    return load_model(
        argparse.Namespace(
            model=name,
            base_url=args.base_url if shares else url,
            api_key_env=key or (args.api_key_env if shares else None),
            param=params,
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

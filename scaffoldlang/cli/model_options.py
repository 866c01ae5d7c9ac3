"""The options of every command that takes a model."""

import argparse
import json
from typing import TYPE_CHECKING, Any

from scaffoldlang.backends.registry import model, model_forms
from scaffoldlang.cli.scoped import Scoped, each_scope, require_one
from scaffoldlang.core.errors import InputError

if TYPE_CHECKING:
    from scaffoldlang.backends.base import Backend

_PYTHON_WORDS = {"True": True, "False": False, "TRUE": True, "FALSE": False, "None": None}


def add_model_options(parser: argparse.ArgumentParser, required: bool = True) -> None:
    """A command that does not require a model makes no call: it only draws as for that model."""
    group = parser.add_argument_group("model")
    names = model_forms()
    purpose = names if required else f"use the canvas that this model would get, with no call: {names}"
    group.add_argument("-m", "--model", action=Scoped, required=required, help=purpose)
    group.add_argument("--base-url", action=Scoped, metavar="URL", help="the server of an openai: model")
    group.add_argument(
        "--api-key-env",
        action=Scoped,
        metavar="NAME",
        help="the environment variable that holds the key for that server",
    )
    group.add_argument(
        "--param",
        action=Scoped,
        default=[],
        metavar="KEY=VALUE",
        help="a setting of the model, such as max_tokens=64; the value is JSON or plain text",
    )
    if required:
        add_cache_options(group)


def add_cache_options(group: "argparse._ActionsContainer") -> None:
    """`args.cache` is then what `Client` takes as `cache`."""
    group.add_argument(
        "--cache", metavar="DIR", help="use this folder as the call cache, also for a server of your own"
    )
    group.add_argument(
        "--shared-cache",
        dest="cache",
        action="store_const",
        const=True,
        help="use the call cache also for a server of your own, whose weights have not changed",
    )
    group.add_argument(
        "--no-cache",
        dest="cache",
        action="store_const",
        const=False,
        help="neither read nor write the call cache",
    )


def add_follow_up_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--no-follow-up",
        dest="follow_up",
        action="store_const",
        const=False,
        help="after an unreadable reply, do not ask once more for the answer alone",
    )


def load_model(args: argparse.Namespace) -> "Backend":
    """The one model of a command."""
    require_one(args, "model", "-m")
    return _load(args)


def load_models(args: argparse.Namespace) -> "list[Backend]":
    """Each `-m`, with its own server and settings."""
    return list(map(_load, each_scope(args, "model", ("base_url", "api_key_env", "param"))))


def _load(args: argparse.Namespace) -> "Backend":
    server = {name: value for name in ("base_url", "api_key_env") if (value := getattr(args, name))}
    if args.base_url == "":  # an unset shell variable must not send the pictures to OpenAI
        raise InputError("--base-url is empty")
    if args.model.lower().startswith("hf:"):
        if server.keys() - getattr(args, "shared", set()):
            raise InputError("an hf: model runs on this machine; for a server, write openai:NAME")
        server = {}
    return model(args.model, **(dict(map(_read_param, args.param)) | server))


def _read_param(text: str) -> tuple[str, Any]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not name or not equals:
        raise InputError("--param takes KEY=VALUE, such as max_tokens=64")
    name = name.replace("-", "_")
    try:
        return name, json.loads(value)
    except (ValueError, RecursionError):
        if value.startswith(("{", "[")):
            raise InputError(f"--param {name}: not valid JSON; keys and text need double quotes") from None
    try:
        return name, float(value) if value.lstrip("+-").startswith(".") else _PYTHON_WORDS.get(value, value)
    except ValueError:
        return name, value

"""The options of every command that takes a spec."""

import argparse
import json
import os
from pathlib import Path
from typing import TYPE_CHECKING

from scaffoldlang.cli.model_options import load_model
from scaffoldlang.core.errors import InputError
from scaffoldlang.core.files import read_text
from scaffoldlang.core.profile import Profile

if TYPE_CHECKING:
    from scaffoldlang.compiler.spec import Spec
    from scaffoldlang.marks.regions import Region

MAX_MARKS_BYTES = 32_000_000


def add_spec_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("spec")
    group.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="change a setting, as in dots.rows=4; dots=none removes a block",
    )
    group.add_argument(
        "--seed", type=int, default=0, metavar="N", help="decides all that is random (default: 0)"
    )
    group.add_argument(
        "--marks",
        type=Path,
        metavar="FILE",
        help='the regions that a `marks` block labels: a JSON list of {"box"|"point"|"polygon", "id"}',
    )


def add_json_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def add_ray_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--ray", metavar="ADDRESS", help="work on a Ray cluster: the head's HOST:PORT, `auto` or `local`"
    )


def load_spec(name: str, args: argparse.Namespace) -> "Spec":
    from scaffoldlang.compiler.spec import load

    changes = {}
    for change in args.set:
        key, equals, value = change.partition("=")
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, as in dots.rows=4, not `{change}`")
        changes[key.strip()] = value
    return load(name).set(changes) if changes else load(name)


def spec_names(text: str) -> list[str]:
    """Those in `SPEC,SPEC...`, unless all of it is the name of a file."""
    return [text] if os.path.isfile(text) else list(map(str.strip, text.split(",")))  # noqa: PTH113 (never raises)


def load_marks(args: argparse.Namespace) -> "tuple[Region, ...] | None":
    from scaffoldlang.marks.regions import read_regions

    if args.marks is None:
        return None
    text = read_text(args.marks, MAX_MARKS_BYTES)
    try:
        return read_regions(json.loads(text))
    except InputError as error:
        raise InputError(f"{args.marks}: {error}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{args.marks}: not valid JSON: {error}") from None


def load_profile(args: argparse.Namespace) -> Profile:
    """How the model of `-m`, if one is named, resizes pictures."""
    return load_model(args).profile if args.model else Profile()

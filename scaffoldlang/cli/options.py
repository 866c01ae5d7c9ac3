"""The options of every command that takes a spec."""

import argparse
import os
from pathlib import Path
from typing import TYPE_CHECKING

from scaffoldlang.cli.model_options import load_model
from scaffoldlang.core.errors import InputError
from scaffoldlang.core.profile import Profile

if TYPE_CHECKING:
    from scaffoldlang.compiler.spec import Spec
    from scaffoldlang.marks.regions import Region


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
        help="the regions that a `marks` block labels: JSON (boxes, points, polygons, masks, "
        "DOM rectangles, COCO), a YOLO .txt file or a .npy array",
    )
    group.add_argument(
        "--marks-scale",
        type=float,
        default=1,
        metavar="N",
        help="picture pixels to one unit of --marks, such as a page's devicePixelRatio (default: 1)",
    )


def add_json_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def add_ray_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--ray", metavar="ADDRESS", help="work on a Ray cluster: the head's HOST:PORT, `auto` or `local`"
    )


def load_spec(name: str, args: argparse.Namespace) -> "Spec":
    from scaffoldlang.compiler.spec import load

    return load(name).set(changes) if (changes := load_changes(args)) else load(name)


def load_changes(args: argparse.Namespace) -> dict[str, str]:
    """Each `--set`, by its key."""
    for change in args.set:
        if "=" not in change:
            raise InputError(f"--set takes KEY=VALUE, as in dots.rows=4, not `{change}`")
    return {key.strip(): value for key, _, value in (change.partition("=") for change in args.set)}


def spec_names(text: str) -> list[str]:
    """Those in `SPEC,SPEC...`, unless all of it is the name of a file."""
    return [text] if os.path.isfile(text) else list(map(str.strip, text.split(",")))  # noqa: PTH113 (never raises)


def load_marks(args: argparse.Namespace) -> "tuple[Region, ...] | None":
    from scaffoldlang.marks.regions import load_regions

    if args.marks is None:
        if args.marks_scale != 1:
            raise InputError("--marks-scale scales the regions of --marks FILE, which is not given")
        return None
    named = getattr(args, "images", None) or getattr(args, "image", None) or []
    pictures = named if isinstance(named, list) else [named]
    image = str(pictures[0]) if len(pictures) == 1 and not Path(pictures[0]).is_dir() else None
    return load_regions(args.marks, scale=args.marks_scale, image=image)


def load_profile(args: argparse.Namespace) -> Profile:
    """How the model of `-m`, if one is named, resizes pictures."""
    return load_model(args).profile if args.model else Profile()

"""The option of every command that can find a picture's regions by itself."""

import argparse
from typing import TYPE_CHECKING

from scaffoldlang.core.errors import InputError

if TYPE_CHECKING:
    from scaffoldlang.regions.finder import RegionFinder


def add_regions_option(parser: "argparse._ActionsContainer") -> None:
    parser.add_argument(
        "--regions",
        metavar="PROVIDER",
        help="find the regions that a `marks` block labels with a Hugging Face model: "
        "segment:NAME or detect:NAME, as in segment:facebook/sam-vit-base",
    )


def load_regions_finder(args: argparse.Namespace) -> "RegionFinder | None":
    """The finder that `--regions` names. It follows `--cache` and `--no-cache` where a command has them."""
    if args.regions is None:
        return None
    if getattr(args, "marks", None) is not None:
        raise InputError("give --marks or --regions, not both")

    from scaffoldlang.regions.finder import RegionFinder

    return RegionFinder(args.regions, getattr(args, "cache", True))

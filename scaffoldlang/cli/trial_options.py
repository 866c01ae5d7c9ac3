"""The options of the commands that try a spec on pictures: `watch` and `check --image`."""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path

from scaffoldlang.authoring.trial import CompileOptions
from scaffoldlang.cli.inputs import find_images
from scaffoldlang.cli.model_options import add_model_options
from scaffoldlang.cli.options import add_spec_options, load_marks
from scaffoldlang.cli.region_options import add_regions_option, load_regions_finder
from scaffoldlang.core.profile import Profile


def _item(text: str) -> dict[str, object]:
    try:
        item = json.loads(text)
    except (ValueError, RecursionError):
        item = None
    if not isinstance(item, dict):
        raise argparse.ArgumentTypeError('write a JSON object, such as \'{"target": "cup"}\'')
    return item


def add_trial_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-q", "--question", default="", metavar="TEXT", help="the question for the prompt")
    parser.add_argument(
        "--item", type=_item, default={}, metavar="JSON", help="the fields that templates read from `item`"
    )
    parser.add_argument("--together", action="store_true", help="the images are frames of one input")
    add_spec_options(parser)
    add_regions_option(parser)
    add_model_options(parser, required=False)


def load_compile_options(args: argparse.Namespace, profile: Profile) -> CompileOptions:
    return CompileOptions(
        args.question, args.seed, load_marks(args), profile, args.item, load_regions_finder(args)
    )


def find_inputs(names: Sequence[str], together: bool) -> list[list[Path]]:
    images = find_images(names)
    return [images] if together else [[image] for image in dict.fromkeys(images)]

"""`scaffoldc locate`: turns the labels or coordinates in a text into source pixels."""

import argparse
import json
import sys

from scaffoldlang.cli.inputs import find_images
from scaffoldlang.cli.model_options import add_model_options
from scaffoldlang.cli.options import add_json_option, add_spec_options, load_marks, load_profile, load_spec
from scaffoldlang.cli.region_options import add_regions_option, load_regions_finder
from scaffoldlang.core.geometry import tidy
from scaffoldlang.core.picture import Unread


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("spec", metavar="SPEC", help="a .scaf file or a preset's name")
    parser.add_argument(
        "images", metavar="IMAGE", nargs="+", help="the picture; several are frames of one input"
    )
    parser.add_argument("text", metavar="TEXT", help="a model's reply")
    add_regions_option(parser)
    add_json_option(parser)
    add_spec_options(parser)
    add_model_options(parser, required=False)


def run(args: argparse.Namespace) -> int:
    spec, images = load_spec(args.spec, args), [Unread(path) for path in find_images(args.images)]
    marks = finder(images) if (finder := load_regions_finder(args)) else load_marks(args)
    out = spec.compile(images, seed=args.seed, marks=marks, profile=load_profile(args))
    matches = out.locate(args.text)
    if args.json:
        print(json.dumps({"matches": [match.to_json() for match in matches]}))
        return 0
    for match in matches:
        print(f"{match.label}  point {tidy(match.point)}  region {tidy(match.region)}")
    if not matches:
        where = "what stands in [[...]], which alone counts," if "[[" in args.text else "the text"
        print(f"{where} names no place on this picture", file=sys.stderr)
    return 0

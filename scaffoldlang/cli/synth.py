"""`scaffoldc synth`: generates pictures of shapes with questions and their answers."""

import argparse
import re

from scaffoldlang.core.geometry import Size
from scaffoldlang.evaluation.synth import KINDS, synth


def _size(text: str) -> Size:
    if not (match := re.fullmatch(r"\s*(\d+)\s*(?:[xX\u00d7,]\s*(\d+)\s*)?", text)):
        raise argparse.ArgumentTypeError(f"write it as WIDTHxHEIGHT, such as 640x480, not {text!r}")
    return int(match[1]), int(match[2] or match[1])


def configure(parser: argparse.ArgumentParser) -> None:
    kinds = "; ".join(f"{name} ({kind.summary})" for name, kind in KINDS.items())
    parser.add_argument("kind", metavar="KIND", type=str.lower, help=kinds)
    parser.add_argument("-o", "--out", metavar="DIR", required=True, help="folder for data.jsonl and images/")
    parser.add_argument("--n", "-n", metavar="N", type=int, default=100, help="items (default: 100)")
    parser.add_argument("--objects", metavar="N", type=int, help="objects in each picture; fewer are easier")
    parser.add_argument("--seed", metavar="N", type=int, default=0, help="picks the set (default: 0)")
    parser.add_argument("--size", metavar="WxH", type=_size, help="of each picture, in pixels")
    parser.add_argument("--patch", metavar="PX", type=int, help="centre each object in a patch of this side")


def run(args: argparse.Namespace) -> int:
    options = {name: getattr(args, name) for name in ("n", "objects", "seed", "size", "patch")}
    print(synth(args.kind, args.out, **options))
    return 0

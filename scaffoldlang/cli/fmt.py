"""`scaffoldc fmt`: rewrites spec files in standard form."""

import argparse
import sys

from scaffoldlang.cli.each_spec import add_specs, for_each_spec
from scaffoldlang.core.files import write_whole
from scaffoldlang.language.format import format_tree
from scaffoldlang.language.loading import find_spec
from scaffoldlang.language.parse import parse_tree


def configure(parser: argparse.ArgumentParser) -> None:
    add_specs(parser)
    parser.add_argument(
        "--check", action="store_true", help="change nothing; exit with 1 if a file would change"
    )


def run(args: argparse.Namespace) -> int:
    def fmt(name: str) -> int:
        spec = find_spec(name)
        text = format_tree(parse_tree(spec.text, spec.name))
        if spec.path is None and not args.check:  # a preset is printed, not rewritten
            print(text, end="")
        elif spec.path and text != spec.text:
            print(f"{'would reformat' if args.check else 'reformatted'} {name}", file=sys.stderr)
            if args.check:
                return 1
            write_whole(spec.path, text.encode())
        return 0

    return for_each_spec(args, fmt)

"""Commands that treat each of several specs on its own."""

import argparse
from collections.abc import Callable

from scaffoldlang.cli.main import report
from scaffoldlang.core.errors import ScaffoldError


def add_specs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("specs", metavar="SPEC", nargs="+", help=".scaf files or presets' names")


def for_each_spec(args: argparse.Namespace, handle: Callable[[str], int]) -> int:
    """An error in one spec does not stop the rest. Returns the worst exit status."""

    def status(name: str) -> int:
        try:
            return handle(name)
        except ScaffoldError as error:
            return report(error)

    return max([status(name) for name in args.specs])

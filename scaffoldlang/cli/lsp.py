"""`scaffoldc lsp`: the language server, on standard input and output."""

import argparse
from importlib.util import find_spec

from scaffoldlang.core.errors import ScaffoldError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--stdio", action="store_true", help="changes nothing; some editors always pass it")


def run(args: argparse.Namespace) -> int:
    if not find_spec("pygls"):
        raise ScaffoldError('the language server needs the `lsp` extra: pip install ".[lsp]" in the project')
    from scaffoldlang.authoring.lsp import server

    server.start_io()
    return 0

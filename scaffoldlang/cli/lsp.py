"""`scaffoldc lsp`: the language server, on standard input and output."""

import argparse
import os
import sys
from importlib.util import find_spec

from scaffoldlang.core.errors import ScaffoldError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--stdio", action="store_true", help="changes nothing; some editors always pass it")


def run(args: argparse.Namespace) -> int:
    if not find_spec("pygls"):
        raise ScaffoldError('the language server needs the `lsp` extra: pip install ".[lsp]" in the project')
    from scaffoldlang.authoring.lsp import server

    # pygls closes the stream that it writes to, so it gets its own.
    server.start_io(stdout=os.fdopen(os.dup(sys.stdout.fileno()), "wb"))
    return 0

"""`scaffoldc mcp`: tools for an agent, on standard input and output."""

import argparse
from importlib.util import find_spec

from scaffoldlang.authoring.folders import AllowedFolders
from scaffoldlang.authoring.trial import CompileOptions
from scaffoldlang.cli.model_options import add_model_options
from scaffoldlang.cli.options import load_profile
from scaffoldlang.cli.region_options import add_regions_option, load_regions_finder
from scaffoldlang.core.errors import ScaffoldError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folders",
        metavar="FOLDER",
        nargs="*",
        help="the only folders whose files it reads (default: the current one)",
    )
    add_regions_option(parser)
    add_model_options(parser, required=False)
    parser.set_defaults(cache=False)  # it writes nothing, so regions are kept in memory alone


def run(args: argparse.Namespace) -> int:
    if not find_spec("mcp"):
        raise ScaffoldError('the tool server needs the `mcp` extra: pip install ".[mcp]" in the project')
    folders = AllowedFolders(args.folders or ["."])
    options = CompileOptions(profile=load_profile(args), find_regions=load_regions_finder(args))

    from scaffoldlang.authoring.tool_server import ToolServer
    from scaffoldlang.authoring.tools import MarkingTools

    ToolServer(MarkingTools(folders, options)).run()
    return 0

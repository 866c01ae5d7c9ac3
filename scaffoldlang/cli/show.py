"""`scaffoldc show`: prints a spec as one file that stands alone."""

import argparse

from scaffoldlang.cli.each_spec import add_specs, for_each_spec
from scaffoldlang.cli.options import add_spec_options, load_spec


def configure(parser: argparse.ArgumentParser) -> None:
    add_specs(parser)
    add_spec_options(parser)


def run(args: argparse.Namespace) -> int:
    def show(name: str) -> int:
        spec = load_spec(name, args)
        print(f"// {name}\n{spec}" if len(args.specs) > 1 else str(spec).rstrip("\n") or "// No blocks.")
        return 0

    return for_each_spec(args, show)

"""`scaffoldc check`: reports the errors in specs, with no image."""

import argparse
import sys
import time

from scaffoldlang.cli.each_spec import add_specs, for_each_spec
from scaffoldlang.cli.options import add_spec_options, load_spec
from scaffoldlang.core.errors import SpecError

_SECONDS = 2
"""Every value has been checked by then; only conflicts within single variants are looked for this long."""


def configure(parser: argparse.ArgumentParser) -> None:
    add_specs(parser)
    add_spec_options(parser)


def run(args: argparse.Namespace) -> int:
    def check(name: str) -> int:
        spec = load_spec(name, args)
        seen, total, deadline = 0, spec.variant_count, time.monotonic() + _SECONDS
        while seen < min(total, 1000) and time.monotonic() < deadline:
            # A prime stride visits all of a small space, and spreads over a large one.
            variant = spec.variant_at(seen * 999_999_999_989 % total)
            try:
                _ = variant.settings
            except SpecError as error:
                raise error.in_variant(variant.name if variant.variant else "") from None
            seen += 1
        sampled = f" (every value checked, and {seen:,} combinations)" * (seen < total)
        print(f"{name}: ok{f', {total:,} variants{sampled}' * (total > 1)}", file=sys.stderr)
        return 0

    return for_each_spec(args, check)

"""`scaffoldc list`: the presets."""

import argparse

from scaffoldlang.language.loading import preset_summaries


def configure(parser: argparse.ArgumentParser) -> None:
    """It takes no arguments."""


def run(args: argparse.Namespace) -> int:
    summaries = preset_summaries()
    width = max(map(len, summaries)) + 2
    for name, summary in summaries.items():
        print(name.ljust(width) + summary)
    return 0

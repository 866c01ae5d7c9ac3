"""Options that belong to one of several `-m`, or of several `--data`."""

import argparse
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from scaffoldlang.core.errors import InputError


class Scoped(argparse.Action):
    """Stores or appends as usual, and notes in `args.scoped` where among its kind the option stood."""

    def __call__(self, parser: Any, args: argparse.Namespace, value: Any, option: str | None = None) -> None:
        args.scoped = [*getattr(args, "scoped", ()), (self.dest, value)]
        setattr(args, self.dest, [*getattr(args, self.dest), value] if self.default == [] else value)


def each_scope(args: argparse.Namespace, anchor: str, options: Sequence[str]) -> list[argparse.Namespace]:
    """The arguments as they hold for each time that `anchor` was given.

    An option belongs to the anchor before it. It holds for all if it comes before the first, or if the
    anchors stand together with none of their options between them.
    """
    given = [(name, value) for name, value in getattr(args, "scoped", ()) if name in (anchor, *options)]
    starts = [at for at, (name, _) in enumerate(given) if name == anchor]
    if len(starts) < 2:
        return [args]
    together = starts[-1] - starts[0] == len(starts) - 1
    shared = given[: starts[0]] + (given[starts[-1] + 1 :] if together else [])
    scopes = []
    for start, end in pairwise([*starts, len(given)]):
        own: dict[str, Any] = {
            name: [] if isinstance(getattr(args, name), list) else None for name in options
        }
        values: dict[str, Any] = {**vars(args), **own, "shared": {name for name, _ in shared}}
        for name, value in shared + given[start : start + 1 if together else end]:
            values[name] = [*values[name], value] if isinstance(values[name], list) else value
        scopes.append(argparse.Namespace(**values))
    return scopes


def require_one(args: argparse.Namespace, anchor: str, option: str) -> None:
    if sum(name == anchor for name, _ in getattr(args, "scoped", ())) > 1:
        raise InputError(f"{option} is given more than once, which only `scaffoldc run` takes")

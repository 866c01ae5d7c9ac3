"""Looking into a space of variants that may be too large to go through."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from random import Random

from scaffoldlang.compiler.spec import Spec
from scaffoldlang.core.errors import SpecError

_MOST_CHECKED = 1000


def spread(space: Spec, most: int) -> Iterator[Spec]:
    """All variants in order; or, if there are more than `most`, that many from all over the space."""
    every = range(space.variant_count)
    return map(space.variant_at, every if len(every) <= most else Random(0).sample(every, most))


@contextmanager
def naming(variant: Spec) -> Iterator[None]:
    """Errors raised inside say which variant they arose in."""
    try:
        yield
    except SpecError as error:
        raise error.in_variant(variant.name if variant.variant else "") from None


def check_combinations(space: Spec, seconds: float) -> int:
    """Raises SpecError for a variant whose keys conflict. Returns how many were tried in that time.

    Loading has already checked every value on its own.
    """
    seen, deadline = 0, time.monotonic() + seconds
    for variant in spread(space, _MOST_CHECKED):
        with naming(variant):
            _ = variant.settings
        seen += 1
        if time.monotonic() > deadline:
            break
    return seen

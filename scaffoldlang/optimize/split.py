"""Sharing out the clusters and the calls between the race and the test of its winner."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from scaffoldlang.core.errors import InputError

HOLDOUT = 1 / 3
"""The share of the clusters that is held out, and the most of the budget that testing on them takes."""
_LEAST_ITEMS, _LEAST_CLUSTERS = 25, 6
_SPARE_SHARE, _MOST_SPARE = 50, 64


class Split(NamedTuple):
    """Of the clusters in a seeded order, the first `held` are held out, and the next `raced` race."""

    held: int
    raced: int
    test_calls: int
    race_calls: int
    """What the two leave of the budget pays for calls that are lost to a kill or a failure."""


def split(
    sizes: Sequence[int], budget: int, prices: tuple[int, int] = (2, 2), holdout: float = HOLDOUT
) -> Split:
    """`sizes` holds each cluster's number of items; `prices` the fewest and most calls to test one item."""
    if len(sizes) < 2:
        raise InputError(
            "a search needs items on different pictures, to test its winner on some that it has not seen;"
            " these all share one picture or group"
        )
    cheapest, dearest = prices
    most = min(len(sizes) - 1, round(holdout * len(sizes)))
    held = affordable(sizes[:most], cheapest, holdout * budget)
    test_calls = max(dearest * sizes[0], min(dearest * sum(sizes[:held]), int(holdout * budget)))
    race_calls = budget - test_calls - min(_MOST_SPARE, -(-budget // _SPARE_SHARE))
    if race_calls < (least := 3 * cheapest * max(sizes[held : held + 8])):
        enough = int(1.5 * (least + dearest * sizes[0]) / (1 - holdout)) + 1
        raise InputError(
            f"a budget of {budget:,} calls cannot pay for one round and a test; this search needs at least"
            f" {enough:,}, and some hundreds to learn much"
        )
    return Split(held, min(len(sizes) - held, race_calls // 2), test_calls, race_calls)


def most_calls_within(sizes: Sequence[int], budget: int) -> int:
    """The most calls for an item at which a budget can still race a variant and test it."""
    return max(2, budget // max(_LEAST_ITEMS, _LEAST_CLUSTERS * sum(sizes) // len(sizes)))


def affordable(sizes: Sequence[int], price: int, calls: float) -> int:
    """How many of the first clusters `calls` pay for, at `price` an item; but at least one."""
    return max(1, sum(items * price <= calls for items in accumulate(sizes)))

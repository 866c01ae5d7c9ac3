"""From a race's grades to the numbers that its surrogate learns from.

The race follows the task's headline metric. Where a model says how sure it is, a narrow win counts for less
than a clear one, and a narrow miss for more than a clear one, which takes much of the luck out of few items.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scaffoldlang.evaluation.statistics import Array
from scaffoldlang.evaluation.tasks.base import Counts, Task

_STEP = 1e-4
_BANDWIDTH = 0.5
"""The margin, in a variant's typical margins, over which an answer goes from wrong to right."""
_PRIOR_STRENGTH = 100
"""With so many items, half of what confidence does to a variant's mean score is taken back."""
_MOST_MARGIN = 20.0


class Scored(NamedTuple):
    """One variant on one cluster."""

    variant: int
    counts: Counts
    scores: Sequence[float]
    margins: Sequence[float]
    """Of those answers that have one."""


def margin(score: float, confidence: float | None) -> float | None:
    """The log odds of an answer, negative if it is wrong. None unless it is likelier than all others."""
    if confidence is None or confidence <= 0.5 or score not in (0, 1):
        return None
    odds = min(_MOST_MARGIN, math.log(confidence / max(1 - confidence, 1e-12)))
    return odds if score else -odds


def race_values(task: Task, scored: Sequence[Scored]) -> Array:
    """One for each of `scored`. Higher is better."""
    values = worths(task, [each.counts for each in scored])
    if not (owners := [at for at, each in enumerate(scored) for _ in each.margins]):
        return values
    variants, margins = np.array([each.variant for each in scored]), [m for e in scored for m in e.margins]
    shifts = np.bincount(owners, softening(variants[owners], np.array(margins)), len(scored))
    totals = np.array([[sum(each.scores), len(each.scores)] for each in scored])
    worth_of_an_answer = np.linalg.lstsq(totals, values, rcond=None)[0][0]
    values += np.round(worth_of_an_answer * shifts, 8)
    return values


def worths(task: Task, counts: Sequence[Counts]) -> Array:
    """How far each of `counts` would raise the headline metric, which need not be a mean: F1 is not."""
    columns = {key: np.array([each.get(key, 0.0) for each in counts]) for key in set().union(*counts)}
    ahead, behind = (
        task.metrics({key: column.mean() + step * column for key, column in columns.items()})[task.headline]
        for step in (_STEP, -_STEP)
    )
    return np.round(np.subtract(ahead, behind) / (2 * _STEP), 8) * (1 if task.higher_is_better else -1)


def softening(variants: NDArray[np.int64], margins: Array) -> Array:
    """What to add to each answer's score of 0 or 1.

    An answer scores `sigmoid(margin / (bandwidth * the variant's mean absolute margin))`, so a variant gains
    nothing by being surer of everything. What that adds to a variant's mean is taken back again as far as its
    items show it, so with many items each variant's mean is its true score.
    """
    rows = np.unique(variants, return_inverse=True)[1]
    items = np.bincount(rows)
    typical = np.bincount(rows, abs(margins)) / items
    shifts = (1 + np.tanh(margins / (2 * _BANDWIDTH * typical[rows]))) / 2 - (margins > 0)
    shifts -= shifts.mean()
    own = np.bincount(rows, shifts) / items
    luck = 4 * shifts.var() / items  # the square of two standard errors
    shown = np.maximum(items / (items + _PRIOR_STRENGTH), 1 - luck / np.maximum(own**2, 1e-12))
    softened: Array = shifts - (shown * own)[rows]
    return softened

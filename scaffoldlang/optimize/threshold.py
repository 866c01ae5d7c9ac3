"""Choosing below which confidence `plain` falls back on a costlier winner."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from scaffoldlang.evaluation.tasks.base import Grade, Task
from scaffoldlang.runs.evaluator import Outcome
from scaffoldlang.strategies.fallback import cheap_stands, is_unsure

_LEAST_ITEMS = 10
_MOST_TRIED = 100
_DIGITS = 4


def tune_threshold(task: Task, outcomes: Sequence[Outcome]) -> float | None:
    """The threshold at which the fallback scores best. Each outcome is of the cheap arm and the costly one.

    Of equal ones it is the middle, since few items leave the lowest too bold. None if there are too few
    confidences, or if the fallback would take as many calls as the costly arm alone.
    """
    sure = [each.records[0][0].confidence for each in outcomes]
    known = sorted(confidence for confidence in sure if confidence is not None)
    if len(known) < _LEAST_ITEMS:
        return None
    between = sorted(
        {round((low + high) / 2, _DIGITS) for low, high in pairwise([*known, 1.0]) if low < high}
    )
    thresholds = between[:: 1 + len(between) // _MOST_TRIED]
    alone = sum(len(each.records[1][0].turns) for each in outcomes)
    tried = [(threshold, *_replayed(task, outcomes, threshold)) for threshold in thresholds]
    scores = {threshold: score for threshold, score, calls in tried if calls < alone}
    if not scores or (best := max(scores.values())) <= _replayed(task, outcomes, 0)[0]:
        return None
    equal = [threshold for threshold, score in scores.items() if score == best]
    return equal[(len(equal) - 1) // 2]


def _replayed(task: Task, outcomes: Sequence[Outcome], threshold: float) -> tuple[float, int]:
    """The fallback's headline metric, with higher better, and its calls."""
    grades, calls = defaultdict[str, list[Grade]](list), 0
    for outcome in outcomes:
        (cheap,), (costly,) = outcome.records
        unsure = is_unsure(cheap.status, cheap.confidence, threshold)
        calls += len(cheap.turns) + unsure * len(costly.turns)
        used = unsure and not cheap_stands(cheap.status, costly.status)
        grades[outcome.item.cluster].append(outcome.graded[used][0].grade)
    totals = Counter[str]()
    for own in grades.values():
        totals.update(task.tally(own))
    value = float(np.round(task.metrics(totals)[task.headline], 9))
    return value if task.higher_is_better else -value, calls

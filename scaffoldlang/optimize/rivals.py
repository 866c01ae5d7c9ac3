"""The statistics of a held-out test with rivals: specs that join it besides the winner."""

from dataclasses import replace
from itertools import accumulate, pairwise
from typing import NamedTuple

from scaffoldlang.evaluation.statistics import Effect, Interval, Verdict
from scaffoldlang.runs.compare import Comparison, effect_fields

_REVERSED: dict[Verdict, Verdict] = {"helps": "hurts", "hurts": "helps", "inconclusive": "inconclusive"}


class Rival(NamedTuple):
    name: str
    value: float
    """Its headline metric."""
    delta: float
    """The winner's less `value`."""
    interval: Interval
    p: float
    """After Holm's correction across the rivals."""
    p_uncorrected: float
    verdict: Verdict
    """Of using the winner in its place."""


def weigh_rivals(comparison: Comparison, *groups: int) -> tuple[Comparison, list[Rival]]:
    """The last arms are rivals, in `groups` of these sizes, each with a correction of its own. Before them
    are `plain` and, unless that won, the winner.

    In the comparison that is returned, the winner's test against `plain` is what it would be with no rivals.
    """
    if not (count := sum(groups)):
        return comparison, []
    winner = len(comparison.arms) - count - 1
    ends = list(accumulate(groups, initial=winner + 1))
    rivals = [list(range(start, end)) for start, end in pairwise(ends) if start < end]

    def against(baseline: int, others: list[int], favour_others: bool = False) -> list[Effect]:
        estimates = comparison.evidence.estimates(lambda counts: counts[[baseline, *others]], favour_others)
        return [each.effect for each in estimates if each.effect]

    effects = [
        None,
        *against(0, [winner] if winner else []),
        *(each for own in rivals for each in against(0, own)),
    ]
    arms = [replace(arm, **effect_fields(each)) for arm, each in zip(comparison.arms, effects, strict=True)]
    weighed, losses = [], [each for own in rivals for each in against(winner, own, favour_others=True)]
    for arm, loss in zip(arms[winner + 1 :], losses, strict=True):
        delta, low, high = (0 - each for each in (loss.delta, *reversed(loss.interval)))  # never -0.0
        verdict = _REVERSED[loss.verdict]
        weighed.append(Rival(arm.name, arm.value, delta, (low, high), loss.p, loss.p_uncorrected, verdict))
    return replace(comparison, arms=arms), weighed

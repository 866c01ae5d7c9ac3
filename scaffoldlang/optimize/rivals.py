"""The statistics of a held-out test with rivals: specs that join it without having raced."""

from dataclasses import replace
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


def weigh_rivals(comparison: Comparison, count: int) -> tuple[Comparison, list[Rival]]:
    """The last `count` arms are rivals. Before them are `plain` and, unless that won, the winner.

    In the comparison that is returned, the winner's test against `plain` is what it would be with no rivals.
    """
    if not count:
        return comparison, []
    winner = len(comparison.arms) - count - 1
    rivals = list(range(winner + 1, len(comparison.arms)))

    def against(baseline: int, others: list[int], favour_others: bool = False) -> list[Effect]:
        estimates = comparison.evidence.estimates(lambda counts: counts[[baseline, *others]], favour_others)
        return [each.effect for each in estimates if each.effect]

    effects = [None, *against(0, [winner] if winner else []), *against(0, rivals)]
    arms = [replace(arm, **effect_fields(each)) for arm, each in zip(comparison.arms, effects, strict=True)]
    weighed = []
    for arm, loss in zip(arms[winner + 1 :], against(winner, rivals, favour_others=True), strict=True):
        delta, low, high = (0 - each for each in (loss.delta, *reversed(loss.interval)))  # never -0.0
        verdict = _REVERSED[loss.verdict]
        weighed.append(Rival(arm.name, arm.value, delta, (low, high), loss.p, loss.p_uncorrected, verdict))
    return replace(comparison, arms=arms), weighed

"""The counts behind a comparison, and the estimates that hold however its missing answers would turn out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from scaffoldlang.evaluation.statistics import (
    ALPHA,
    Array,
    Effect,
    Estimate,
    Formula,
    Interval,
    compare,
    holm,
)

Arrange = Callable[[Array], Sequence[Array] | Array]
"""From the counts of all arms to those of what is to be compared, the reference first."""


class CountRange(NamedTuple):
    """Arms x clusters x counts, with every missing answer wrong, and with every one right."""

    worst: Array
    best: Array
    """The very same array if nothing is missing."""


@dataclass(frozen=True)
class Evidence:
    keys: list[str]
    """The name of each count."""
    formula: Formula
    higher_is_better: bool
    finished: CountRange
    """Of the items that every arm has been asked."""
    planned: CountRange
    """Of all items. It is `finished` itself, unless the run was stopped."""
    seed: int

    def estimates(
        self, arrange: Arrange = lambda counts: counts, favour_others: bool = False
    ) -> list[Estimate]:
        """Each value, and each effect against the first.

        A missing answer is wrong in a value, and intervals span all that it could be. An effect is the least
        favourable to its arm, or with `favour_others` to the first. A verdict must hold at both extremes.
        """
        worst, best = self.finished
        estimates = self._compare(arrange, worst, worst)
        if worst is best and self.planned is self.finished:
            return estimates
        extremes = self._extremes(arrange, self.finished)
        sure = extremes if self.planned is self.finished else self._extremes(arrange, self.planned)
        raw = [max(a.p_uncorrected, b.p_uncorrected) if a.delta * b.delta > 0 else 1.0 for a, b in sure]
        effects: list[Effect | None] = [None]
        for pair, (least, most), own, p in zip(extremes, sure, raw, holm(raw).tolist(), strict=True):
            verdict = least.verdict if least.verdict == most.verdict and p <= ALPHA else "inconclusive"
            interval = _span(pair[0].interval, pair[1].interval)
            effects.append(
                replace(pair[favour_others], interval=interval, p=p, p_uncorrected=own, verdict=verdict)
            )
        return [
            Estimate(low.value, _span(low.interval, high.interval), effect)
            for low, high, effect in zip(estimates, self._compare(arrange, best, best), effects, strict=True)
        ]

    def _extremes(self, arrange: Arrange, counts: CountRange) -> list[tuple[Effect, Effect]]:
        """Each effect with all luck against its arm, and with all luck for it."""
        least, most = self._compare(arrange, counts.best, counts.worst), self._compare(arrange, *counts)
        return [(a.effect, b.effect) for a, b in zip(least, most, strict=True) if a.effect and b.effect]

    def _compare(self, arrange: Arrange, first: Array, others: Array) -> list[Estimate]:
        arms = [arrange(first)[0], *arrange(others)[1:]]
        return compare(arms, self.keys, self.formula, higher_is_better=self.higher_is_better, seed=self.seed)


def _span(first: Interval, second: Interval) -> Interval:
    return min(first[0], second[0]), max(first[1], second[1])

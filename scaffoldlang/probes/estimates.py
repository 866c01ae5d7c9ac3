"""Means over scenes with 95% intervals. NaN stands for what a scene could not show."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from scaffoldlang.evaluation.statistics import Array, Formula, Interval, compare

SHARE, COSINE, ANY = (0.0, 1.0), (-1.0, 1.0), (-math.inf, math.inf)
"""Bounds."""
_MOST_INTERVALS = 2048
"""In one array. Each takes a bootstrap of its own."""


@dataclass(frozen=True, eq=False)
class Estimates:
    """Arrays of one shape, which may be that of a single number."""

    value: Array
    low: Array
    high: Array
    n: Array
    """The scenes that each rests on."""
    p: float | None = None

    @classmethod
    def stack(cls, parts: Sequence["Estimates"], shape: tuple[int, ...] = (-1,)) -> "Estimates":
        value, low, high, n = (
            np.reshape([getattr(part, name) for part in parts], shape)
            for name in ("value", "low", "high", "n")
        )
        return cls(value, low, high, n)

    def __bool__(self) -> bool:
        return bool(self.n.any())

    def to_json(self) -> dict[str, Any]:
        interval = np.stack([self.low, self.high], axis=-1)
        numbers = {"value": self.value, "interval": interval, "n": self.n.astype(int)}
        return numbers | ({} if self.p is None else {"p": self.p})


def _single(value: float, interval: Interval, n: int, p: float | None = None) -> Estimates:
    return Estimates(np.array(value), np.array(interval[0]), np.array(interval[1]), np.array(n), p)


NOTHING = _single(math.nan, (math.nan, math.nan), 0)


def statistic(counts: ArrayLike, keys: Sequence[str], formula: Formula, bounds: Interval) -> Estimates:
    """A formula of totals, to which each scene adds one row of `counts`."""
    rows = np.asarray(counts, float)
    if not len(rows):
        return NOTHING
    (estimate,) = compare([rows], keys, formula, bounds=bounds)
    return _single(estimate.value, estimate.interval, len(rows))


def _ratio(totals: Mapping[str, Array]) -> Array:
    return totals["sum"] / totals["weight"]


def pooled(scenes: Sequence[Sequence[float]], bounds: Interval = SHARE) -> Estimates:
    """The mean of values of which a scene may have any number."""
    return statistic([(sum(own), len(own)) for own in scenes if len(own)], ("sum", "weight"), _ratio, bounds)


def mean(scenes: ArrayLike | Sequence[Array], bounds: Interval) -> Estimates:
    """Along the first axis. A matrix or map of very many cells gets no intervals; none would be drawn."""
    values = np.asarray(scenes, float)
    if values.ndim > 2 and math.prod(values.shape[1:]) > _MOST_INTERVALS:
        unknown = np.full(values.shape[1:], np.nan)
        return Estimates(average(values, 0), unknown, unknown, (~np.isnan(values)).sum(0))
    columns = values.reshape(len(values), math.prod(values.shape[1:])).T
    cells = [pooled(column[~np.isnan(column), None].tolist(), bounds) for column in columns]
    return Estimates.stack(cells, values.shape[1:])


def means(arms: Mapping[str, ArrayLike | Sequence[Array]], bounds: Interval) -> dict[str, Estimates]:
    return {arm: mean(scenes, bounds) for arm, scenes in arms.items()}


def contrast(arms: Mapping[str, ArrayLike], bounds: Interval) -> dict[str, Estimates]:
    """Two arms with a number for each scene, and the second less the first on the scenes that both have."""
    values = np.array(list(arms.values()), float)
    both, difference = values[:, ~np.isnan(values).any(axis=0)], NOTHING
    if both.size:
        counts = np.stack([both, np.ones_like(both)], axis=-1)
        effect = compare(counts, ("sum", "weight"), _ratio, bounds=bounds)[1].effect
        assert effect
        difference = _single(effect.delta, effect.interval, both.shape[1], effect.p)
    return means(arms, bounds) | {"difference": difference}


def average(values: ArrayLike | Sequence[Array], axis: int | None = None) -> Array:
    """The mean of what is not NaN; NaN where there is nothing, with no warning."""
    array = np.asarray(values, float)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(array, axis) / (~np.isnan(array)).sum(axis))


def by_step(series: Sequence[Array]) -> Array:
    """Scenes x steps x ..., as far as a quarter of the scenes go, and two. A reply that has ended is NaN."""
    steps = sorted(map(len, series))[-min(len(series), max(2, math.ceil(len(series) / 4)))]
    table = np.full((len(series), steps, *series[0].shape[1:]), np.nan)
    for row, values in zip(table, series, strict=True):
        row[: len(values)] = values[:steps]
    return table

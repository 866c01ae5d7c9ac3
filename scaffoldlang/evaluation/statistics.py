"""Is an arm better than the baseline? Intervals, p-values and verdicts, with the cluster as the unit.

A metric is a formula of totals, and each cluster adds its counts to the totals. So a resample is a weighted
sum of clusters, and thousands of resamples of every arm are one matrix product.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from scaffoldlang.core.errors import InputError

if TYPE_CHECKING:
    from scaffoldlang.evaluation.tasks.base import Task

Array = NDArray[np.float64]
Interval = tuple[float, float]
Verdict = Literal["helps", "hurts", "inconclusive"]
Formula = Callable[[Mapping[str, Array]], float | Array]
_Metric = Callable[[Array], Array]
"""A formula whose totals lie along the last axis."""

ALPHA = 0.05
RESAMPLES = 4000
PERMUTATIONS = 9999
MAX_EXACT = 2**16
"""The most distinct outcomes that the permutation test lists; past it, it samples them."""
_Z = 1.959963984540054
_TIE = 1e-11
_CHUNK = 2**18
"""Numbers in one block of resampling weights."""


@dataclass(frozen=True)
class Effect:
    """One arm against the baseline."""

    delta: float
    """The arm's value less the baseline's, whichever way the metric runs."""
    interval: Interval
    p: float
    """Two-sided, after Holm's correction."""
    p_uncorrected: float
    exact: bool
    """The p-value counts every permutation, not a sample of them."""
    verdict: Verdict


@dataclass(frozen=True)
class Estimate:
    value: float
    interval: Interval
    effect: Effect | None
    """None for the baseline."""


def compare_on(
    task: "Task", arms: Sequence[Sequence[Mapping[str, float]]], *, seed: int = 0
) -> list[Estimate]:
    """`compare` on a task's headline metric. `arms[a][c]` is `task.count` of cluster c in arm a."""
    keys = sorted({key for arm in arms for counts in arm for key in counts if "/" not in key})
    return compare(
        [np.transpose([[counts.get(key, 0) for counts in arm] for key in keys]) for arm in arms],
        keys,
        lambda totals: task.metrics(totals)[task.headline],
        higher_is_better=task.higher_is_better,
        seed=seed,
    )


def compare(
    arms: Sequence[ArrayLike] | Array,
    keys: Sequence[str],
    formula: Formula,
    *,
    higher_is_better: bool = True,
    bounds: Interval = (0, 1),
    seed: int = 0,
) -> list[Estimate]:
    """Each arm's value and its effect against the first arm, with 95% intervals.

    An arm is a matrix with a row for each cluster, the same clusters in every arm, and a column for each of
    `keys`. `formula` takes arrays of totals by key, and gives finite values within `bounds`.
    """
    counts = _stack(arms, len(keys))
    clusters = len(counts)

    def metric(totals: Array) -> Array:
        named = defaultdict(
            lambda: np.zeros(totals.shape[:-1]), zip(keys, np.moveaxis(totals, -1, 0), strict=True)
        )
        return np.broadcast_to(np.asarray(formula(named), np.float64), totals.shape[:-1])

    resampling, swapping = np.random.default_rng([abs(seed), seed < 0]).spawn(2)
    totals = counts.sum(axis=0)
    values = metric(totals)
    resampled = _bootstrap(counts, metric, resampling)
    if not (np.isfinite(values).all() and np.isfinite(resampled).all()):
        raise InputError("the metric is not a finite number on every resample of the clusters")
    # The jackknife: how far each cluster pulls each value, on the scale of one cluster's own value.
    pulls = (
        (clusters - 1) * (values - metric(totals - counts)) if clusters > 1 else np.zeros((1, len(values)))
    )
    low, high = min(bounds[0], resampled.min()), max(bounds[1], resampled.max())

    raw, exact = _permutation_tests(counts, metric, swapping)
    corrected = holm(raw)
    estimates = []
    for arm, value in enumerate(values.tolist()):
        effect = None
        if arm:
            delta, p = value - float(values[0]), float(corrected[arm - 1])
            paired = resampled[:, arm] - resampled[:, 0], pulls[:, arm] - pulls[:, 0]
            interval = bootstrap_interval(delta, *paired, (low - high, high - low))
            verdict: Verdict = "inconclusive"
            if p <= ALPHA and not interval[0] <= 0 <= interval[1]:
                verdict = "helps" if (delta > 0) == higher_is_better else "hurts"
            effect = Effect(delta, interval, p, float(raw[arm - 1]), exact[arm - 1], verdict)
        estimates.append(
            Estimate(value, bootstrap_interval(value, resampled[:, arm], pulls[:, arm], (low, high)), effect)
        )
    return estimates


def holm(p: ArrayLike) -> Array:
    """Holm's step-down correction of a family of p-values."""
    raw = np.asarray(p, np.float64)
    order = np.argsort(raw)
    corrected = np.empty_like(raw)
    corrected[order] = np.minimum(1, np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1)))
    return corrected


def _stack(arms: Sequence[ArrayLike] | Array, width: int) -> Array:
    """Clusters x arms x counts, sorted so that the order in which clusters came changes nothing."""
    matrices = [np.asarray(arm, np.float64) for arm in arms]
    if not matrices or not matrices[0].size:
        raise InputError("there is nothing to compare: no item was scored")
    if any(matrix.shape != (len(matrices[0]), width) for matrix in matrices):
        raise InputError(f"every arm needs the same clusters, each with {width} counts")
    counts = np.stack(matrices, axis=1)
    return counts[np.argsort(_as_bytes(counts.reshape(len(counts), -1)))]


def _as_bytes(rows: Array) -> NDArray[np.void]:
    """Each row as one value, which sorts many times faster than a row."""
    return (
        np.ascontiguousarray(rows + 0.0).view(f"V{rows.shape[1] * rows.itemsize}").ravel()
    )  # -0.0 + 0.0 is 0.0


def _blocks(draws: int, width: int) -> Iterator[int]:
    size = max(1, _CHUNK // width)
    return (min(size, draws - done) for done in range(0, draws, size))


def resample_clusters(clusters: int, width: int, rng: np.random.Generator) -> Iterator[NDArray[np.intp]]:
    """How often each cluster is drawn, in blocks of resamples x clusters that suit rows of `width`."""
    for size in _blocks(RESAMPLES, max(clusters, width)):
        drawn = rng.integers(clusters, size=(size, clusters)) + clusters * np.arange(size)[:, None]
        yield np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)


def _bootstrap(counts: Array, metric: _Metric, rng: np.random.Generator) -> Array:
    """The metric of every arm on the same resamples of clusters: resamples x arms."""
    blocks = resample_clusters(len(counts), counts[0].size, rng)
    return np.concatenate([metric(np.tensordot(each.astype(np.float64), counts, 1)) for each in blocks])


def bootstrap_interval(value: float, resampled: Array, pulls: Array, bounds: Interval) -> Interval:
    """The percentile interval, with two allowances for what a small sample cannot show."""
    clusters = len(pulls)
    if clusters < 2:
        return float(bounds[0]), float(bounds[1])
    # Resamples spread too little by about the jackknife's ratio, and the spread is itself uncertain.
    error = pulls.std(ddof=1) / math.sqrt(clusters)
    stretch = _student(clusters - 1) / _Z * max(1, error / max(resampled.std(), _TIE))
    down, up = (np.quantile(resampled, [ALPHA / 2, 1 - ALPHA / 2]) - value) * stretch
    # The sample may have missed a kind of cluster, whose share Wilson's bound limits. It could lie as far out
    # as any that was seen; or anywhere, if those seen are all alike or each wholly right or wrong.
    missed, reach, noise = _Z**2 / (clusters + _Z**2), np.abs(pulls).max(), _TIE * clusters
    below, above = reach, reach
    if reach <= noise or (np.abs(value + pulls[:, None] - [*bounds, 0]).min(axis=1) <= noise).all():
        below, above = value - bounds[0], bounds[1] - value
    ends = np.clip([value + min(down, -missed * below), value + max(up, missed * above)], *bounds)
    return float(ends[0]), float(ends[1])


def _student(df: int) -> float:
    """The 97.5th percentile of Student's t. The angle atan(t / sqrt(df)) has density cos ** (df - 1)."""
    edges = np.linspace(0, min(math.pi / 2, 8 / math.sqrt(df)), 501)
    mass = np.cumsum(np.cos((edges[:-1] + edges[1:]) / 2) ** (df - 1))
    return math.sqrt(df) * math.tan(np.interp((1 - ALPHA) * mass[-1], mass, edges[1:]))


def _permutation_tests(counts: Array, metric: _Metric, rng: np.random.Generator) -> tuple[Array, list[bool]]:
    """With no effect, any cluster's counts could as well be swapped between an arm and the baseline.

    Gives for each arm the chance that random swaps leave a gap as large as the real one, and if it is exact.
    """
    totals = counts.sum(axis=0)
    gaps = counts[:, 1:] - counts[:, :1]

    def as_large(moved: Array, arms: NDArray[np.intp]) -> NDArray[np.bool_]:
        """`moved` is draws x arms x counts: the sum of the gaps of the clusters that are swapped."""
        own = totals[1:][arms]
        real = np.abs(metric(own) - metric(totals[:1]))
        return np.abs(metric(own - moved) - metric(totals[0] + moved)) >= real - _TIE

    p = np.full(gaps.shape[1], np.nan)
    for arm in range(len(p)):
        if outcomes := _all_swaps(gaps[:, arm]):
            moved, chances = outcomes
            p[arm] = chances[as_large(moved[:, None], np.array([arm]))[:, 0]].sum() / chances.sum()
    exact = ~np.isnan(p)
    if len(sampled := np.flatnonzero(~exact)):
        gaps = gaps[:, sampled]
        gaps = np.ascontiguousarray(gaps[gaps.any(axis=(1, 2))])
        # However many arms there are, a corrected p-value can still fall to 0.01.
        draws = max(PERMUTATIONS, 100 * len(p))
        hits = np.ones(len(sampled))  # the real assignment is one of the permutations
        for size in _blocks(draws, max(len(gaps), gaps[0].size)):
            bits = rng.integers(256, size=(size, (len(gaps) + 7) // 8), dtype=np.uint8)
            swapped = np.unpackbits(bits, axis=1, count=len(gaps)).astype(np.float64)
            hits += as_large(np.tensordot(swapped, gaps, 1), sampled).sum(axis=0)
        p[sampled] = hits / (draws + 1)
    return p, exact.tolist()


def _all_swaps(gaps: Array) -> tuple[Array, Array] | None:
    """Every sum that swaps can move, with its relative chance; None if there are too many.

    Clusters with the same gap, or its negative, are interchangeable, so each such set is one binomial.
    """
    gaps = gaps[gaps.any(axis=1)]
    signs = np.sign(gaps[np.arange(len(gaps)), (gaps != 0).argmax(axis=1)])
    steps = gaps * signs[:, None]
    _, firsts, repeats = np.unique(_as_bytes(steps), return_index=True, return_counts=True)
    if np.log(repeats + 1).sum() > math.log(MAX_EXACT + 0.5):
        return None
    moved, chances = gaps[signs < 0].sum(axis=0, keepdims=True), np.ones(1)
    for step, repeat in zip(steps[firsts], repeats, strict=True):
        taken = np.arange(repeat + 1)
        log_ways = np.concatenate([[0], np.cumsum(np.log(taken[:0:-1] / taken[1:]))])
        moved = (moved[:, None] + taken[:, None] * step).reshape(-1, len(step))
        chances = np.outer(chances, np.exp(log_ways - log_ways.max())).ravel()
    return moved, chances

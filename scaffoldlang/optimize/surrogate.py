"""What the scores so far say of every variant, asked or not.

A variant's merit is a sum of Gaussian terms: for its family, for each of its settings, for each pair of them,
and its own. How much each kind of term matters is learnt from the scores, so evidence is pooled as far as
the settings really add up. Variants are compared only within a cluster, which cancels the cluster's ease.
Merit is in standard deviations of one score.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scaffoldlang.evaluation.statistics import Array
from scaffoldlang.optimize.space import SearchSpace

_PRIOR_DEVIATIONS = {"family": 0.25, "setting": 0.09, "trend": 0.04, "pairs": 0.06, "own": 0.05}
"""The standard deviation of each kind of term, before any score."""
_PRIOR_STRENGTH = 3
"""How many observed terms that guess is worth."""
_LINEAGE_DEVIATION, _LINEAGE_STRENGTH = 0.16, 0.5
"""Each lineage's term has a variance of its own, weakly held: most presets do little, and a few do much."""
_SPREAD_PRIOR_STRENGTH = 3
"""How many scores of a cluster the average spread is worth."""
_KNOTS, _REACH = np.linspace(0, 1, 5), 0.3
"""A trend along an ordered key is a sum of bumps, so wide, at these places."""
_BLOCK = 2048
"""Clusters that are in memory at a time, each as a column of all variants."""


class Observations(NamedTuple):
    """One entry for each time that a variant was put to a cluster. Higher is better, on any scale."""

    variants: NDArray[np.int64]
    clusters: NDArray[np.int64]
    values: Array


class _Terms(NamedTuple):
    """How some variants share terms."""

    features: Array
    """A row for each variant, and a column for each family, value of a key, or bump of a trend."""
    owners: NDArray[np.intp]
    """Which variance each column has."""
    pairs: Array
    """For each two variants, the share of pairs of settings that they have in common."""

    def covariance(self, variances: Array) -> Array:
        shared: Array = (self.features * variances[self.owners]) @ self.features.T + variances[
            -2
        ] * self.pairs
        shared.flat[:: len(shared) + 1] += variances[-1]
        return shared

    def traces(self, matrix: Array, count: int) -> Array:
        """How `sum(matrix * covariance)` grows with each of the `count` variances."""
        columns = np.einsum("ij,ij->j", self.features, matrix @ self.features)
        return np.append(
            np.bincount(self.owners, columns, count - 2), [np.vdot(matrix, self.pairs), matrix.trace()]
        )


class Surrogate:
    """`sizes` holds each cluster's number of items."""

    def __init__(self, space: SearchSpace, sizes: NDArray[np.int64]) -> None:
        self._space = space
        self.raced: list[int] = []
        self._prior_spread = self.spread = sizes / sizes.mean()
        """How much each cluster's scores vary between variants, and so how much it tells. 1 is average."""
        keys = len(space.names)
        kinds = ["family", *["setting"] * keys, *["trend"] * keys, "pairs", "own"]
        self._prior_variances = self._variances = np.array([_PRIOR_DEVIATIONS[kind] ** 2 for kind in kinds])
        self._strengths = np.full(len(kinds), float(_PRIOR_STRENGTH))
        self._lineages = 0
        self._weights: Array = np.zeros(0)
        self._explained: Array = np.zeros((0, 0))

    def update(self, scores: Observations) -> None:
        """`scores` are all that there are, not just the new."""
        raced, rows = np.unique(scores.variants, return_inverse=True)
        self.raced = raced.tolist()
        precision, pull = self._evidence(rows, scores)
        terms, count = self._terms(self.raced), len(self._variances)
        for refit in (True, True, False):
            system = np.eye(len(raced)) + precision @ terms.covariance(self._variances)
            solved = np.linalg.solve(system, np.column_stack([pull, precision])).astype(np.float64)
            self._weights, self._explained = solved[:, 0], solved[:, 1:]
            if refit:  # MacKay's step towards the variances that make the scores likeliest
                squares = self._variances**2 * terms.traces(np.outer(self._weights, self._weights), count)
                freedom = self._variances * terms.traces(self._explained, count)
                strengths = self._strengths
                self._variances = (squares + strengths * self._prior_variances) / (freedom + strengths)

    def posterior(self, variants: Sequence[int]) -> tuple[Array, Array]:
        """The mean and the covariance of the merits of these variants, which all differ."""
        places = {variant: at for at, variant in enumerate(dict.fromkeys([*variants, *self.raced]))}
        terms = self._terms(list(places))
        prior = terms.covariance(self._variances)[: len(variants)]
        shared = prior[:, [places[variant] for variant in self.raced]]
        return shared @ self._weights, prior[:, : len(variants)] - shared @ self._explained @ shared.T

    def _evidence(self, rows: NDArray[np.intp], scores: Observations) -> tuple[Array, Array]:
        """The likelihood, as a precision and its product with the mean.

        A cluster responds to merit as much as its scores vary. For right-or-wrong answers this is one Newton
        step of conditional logistic regression.
        """
        _, clusters, values = scores
        asked = np.bincount(clusters, minlength=len(self.spread))
        gaps = values - (np.bincount(clusters, values, len(asked)) / np.maximum(asked, 1))[clusters]
        squares, freedom = np.bincount(clusters, gaps**2, len(asked)), np.maximum(asked - 1, 0)
        variance = squares.sum() / max(freedom.sum(), 1)
        if variance > 1e-12:
            guess = _SPREAD_PRIOR_STRENGTH * self._prior_spread
            self.spread = (squares / variance + guess) / (freedom + _SPREAD_PRIOR_STRENGTH)
            gaps = gaps / np.sqrt(variance)
        used, columns = np.unique(clusters, return_inverse=True)
        spread = self.spread[used]
        precision: Array = np.diag(np.bincount(rows, self.spread[clusters]).astype(np.float64))
        for start in range(0, len(used), _BLOCK):
            inside, block = (start <= columns) & (columns < start + _BLOCK), slice(start, start + _BLOCK)
            met = np.zeros((len(self.raced), len(used[block])))
            met[rows[inside], columns[inside] - start] = 1
            precision = precision - (met * (spread[block] / asked[used[block]])) @ met.T
        return precision, np.bincount(rows, gaps).astype(np.float64)

    def _admit_lineages(self) -> None:
        """Gives a variance to each lineage that has none yet. They stand before the last two."""
        new = len(self._space.families) - self._space.drawn - self._lineages
        self._variances = np.insert(self._variances, -2, [_LINEAGE_DEVIATION**2] * new)
        self._prior_variances = np.insert(self._prior_variances, -2, [_LINEAGE_DEVIATION**2] * new)
        self._strengths = np.insert(self._strengths, -2, [_LINEAGE_STRENGTH] * new)
        self._lineages += new

    def _terms(self, variants: Sequence[int]) -> _Terms:
        self._admit_lineages()
        families, codes, places = self._space.traits(variants)
        lineages = families[:, None] == np.arange(self._space.drawn, len(self._space.families))
        families = np.where(lineages.any(axis=1), -1, families)
        blocks = [column[:, None] == np.unique(column[column >= 0]) for column in (families, *codes.T)]
        settings = np.hstack(blocks)[:, blocks[0].shape[1] :].astype(np.float64)
        for column in places.T:
            bumps = np.exp(-(((column[:, None] - _KNOTS) / _REACH) ** 2))
            blocks.append(np.nan_to_num(bumps / np.linalg.norm(bumps, axis=1, keepdims=True)))
        blocks += list(lineages.T[:, :, None])
        owners = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
        alike, most = settings @ settings.T, max(2, *map(len, self._space.families))
        return _Terms(np.hstack(blocks, dtype=np.float64), owners, alike * (alike - 1) / (most * (most - 1)))

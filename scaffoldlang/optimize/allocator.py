"""Which variant to put to which cluster next. The seed and the scores decide all of it, with no I/O."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from scaffoldlang.evaluation.statistics import Array
from scaffoldlang.optimize.space import SearchSpace
from scaffoldlang.optimize.surrogate import Observations, Surrogate

Pair = tuple[int, int]
"""A variant and a cluster."""

MOST_LISTED = 600
"""A larger space is sampled, afresh in each round."""
ROUNDS = 14
GROUP = 8
"""Variants that meet on the same clusters."""
_LEAST_ROUND = 4 * GROUP
_MOST_PLACES = 8 * GROUP
_LEAST_CLUSTERS = 2
_POSTERIOR_SAMPLES = 400
_TOP_K = 2
"""In each posterior sample, so many variants count as contenders."""
_PARENTS = 20
_MOST_REFUSED = 50
"""After so many variants that may not race, a round makes do with those that have."""
_GREED = 2.0
_DIGITS = 9
"""Merits that agree this far are equal, so that no rounding error decides."""


class Allocator:
    """Each round asks the variants that will best tell the likely winners apart.

    `sizes` holds each cluster's number of items. `price(variant)` is the most calls that it takes for one
    item, or None if it may not race. The variants `seeded` run in the first round whatever else does.
    """

    def __init__(
        self,
        space: SearchSpace,
        sizes: Sequence[int],
        price: Callable[[int], int | None],
        calls: int,
        seed: int = 0,
        seeded: Sequence[int] = (),
    ) -> None:
        self._space, self._sizes, self._price, self._seeded = space, np.array(sizes), price, seeded
        self._round_calls = max(calls / ROUNDS, _LEAST_ROUND * self._sizes.mean())
        self._rng = np.random.default_rng([abs(seed), seed < 0])
        self._surrogate = Surrogate(space, self._sizes)
        self._asked = np.zeros(len(sizes))
        self._met = defaultdict[int, set[int]](set)
        self._barred: set[int] = set()
        self._leaders: list[int] = []

    def next_round(self, left: int) -> list[Pair]:
        """What to ask next, at a price of at most `left` calls. Empty when the race is over."""
        calls = left if left < 1.5 * self._round_calls else int(self._round_calls)
        items = calls / self._sizes.mean()
        places = int(np.clip(items // _LEAST_CLUSTERS, min(GROUP, items), _MOST_PLACES))
        if places < 2:
            return []
        entered = Counter(self._racers(places, -(-places // GROUP), items / places))
        racers, groups = list(entered.elements()), max([-(-entered.total() // GROUP), *entered.values()])
        pairs, waiting = [], len(racers)
        for group in (racers[start::groups] for start in range(groups)):
            met, price = self._group(group, calls * len(group) / waiting, left)
            pairs += met
            calls, left, waiting = calls - price, left - price, waiting - len(group)
        return pairs

    def learn(self, scores: Observations) -> None:
        """`scores` are all that there are, not just the last round's."""
        self._surrogate.update(scores)

    def standings(self) -> list[int]:
        """The variants that have raced, the likeliest to be best first. Ties go to the lower number."""
        raced = self._surrogate.raced
        merits = self._surrogate.posterior(raced)[0].round(_DIGITS) if raced else np.zeros(0)
        return [raced[at] for at in np.argsort(-merits, kind="stable")]

    def _pool(self) -> list[int]:
        """The variants that this round considers."""
        space, rng, parents = self._space, self._rng, self._leaders[:_PARENTS]
        if space.size <= MOST_LISTED:
            pool = [variant for variant in range(space.size) if self._price(variant) is not None]
        else:
            pool = [*self._seeded, *self._leaders]
            couples = rng.choice(parents, (MOST_LISTED // 2, 2)).tolist() if parents else []
            pool += [space.breed(mother, father, rng) for mother, father in couples]
            pool += space.draw(MOST_LISTED - len(pool), rng)
        return [variant for variant in dict.fromkeys(pool) if variant not in self._barred]

    def _racers(self, places: int, groups: int, clusters: float) -> list[int]:
        """Who gets each place, which is worth so many `clusters`. A variant may have one in each group."""
        pool = self._pool()
        mean, covariance = self._surrogate.posterior(pool)
        order = np.argsort(-mean.round(_DIGITS), kind="stable")
        self._leaders = [pool[at] for at in order[: MOST_LISTED // 4]]
        noise = self._rng.standard_normal((_POSTERIOR_SAMPLES, len(pool)))
        samples = mean + noise @ np.linalg.cholesky(covariance + 1e-9 * np.eye(len(pool))).T
        placed = np.argpartition(-samples, min(_TOP_K, len(pool)) - 1)[:, :_TOP_K]
        design = _Design(covariance, np.bincount(placed.ravel(), minlength=len(pool)) / placed.size, clusters)

        unmet = np.array([len(self._sizes) - len(self._met.get(variant, ())) for variant in pool])
        room = np.minimum(groups, np.ceil(unmet / clusters))
        luck = 1 + 1e-3 * self._rng.random(len(pool))
        first = [pool.index(each) for each in self._seeded if each in pool and each not in self._met]
        first, racers, refused = first or [order[0]], list[int](), 0
        while len(racers) < places and room.any():
            at = first.pop(0) if first else int(np.where(room, design.worth * luck, -1).argmax())
            if self._price(pool[at]) is None:
                self._barred.add(pool[at])
                room[at], refused = 0, refused + 1
                if refused >= _MOST_REFUSED and len(known := {*racers, *self._met}) >= GROUP:
                    room *= [variant in known for variant in pool]
            elif room[at]:
                room[at] -= 1
                racers.append(pool[at])
                design.add(at)
        return racers

    def _group(self, variants: Sequence[int], share: float, left: int) -> tuple[list[Pair], int]:
        """Clusters that are new to these variants, tell much and have been asked little; and their price."""
        new = np.ones((len(variants), len(self._sizes)), bool)
        for row, variant in zip(new, variants, strict=True):
            row[list(self._met[variant])] = False
        prices = np.array([self._price(variant) for variant in variants]) @ new * self._sizes
        telling = self._surrogate.spread / self._sizes
        worth = new.mean(axis=0) * (telling / telling.mean()) ** _GREED / (self._asked + GROUP)
        order = np.argsort(-worth.round(_DIGITS), kind="stable")
        order = order[(prices[order] > 0) & (prices[order] <= left)]
        totals = np.cumsum(prices[order])
        taken = order[(totals <= left) & ((totals - prices[order] / 2 <= share) | (totals == totals[:1]))]
        pairs = []
        for row, variant in zip(new, variants, strict=True):
            clusters = taken[row[taken]].tolist()
            pairs += [(variant, cluster) for cluster in clusters]
            self._met[variant].update(clusters)
        self._asked[taken] += new[:, taken].sum(axis=0)
        return pairs, int(prices[taken].sum())


class _Design:
    """How much asking each variant would narrow the gaps between the contenders, after those added."""

    def __init__(self, covariance: Array, chances: Array, clusters: float) -> None:
        centre = covariance @ chances
        self._gaps = covariance - centre - centre[:, None] + centre @ chances
        self._contenders = np.flatnonzero(chances)
        self._weights = np.sqrt(chances[self._contenders])
        self._shared = self._gaps[self._contenders] * self._weights[:, None]
        self._variances = self._gaps.diagonal() + 1 / clusters
        self._chosen = np.zeros((0, len(chances)))

    @property
    def worth(self) -> Array:
        worth: Array = np.einsum("ij,ij->j", self._shared, self._shared) / self._variances
        return worth

    def add(self, at: int) -> None:
        row = (self._gaps[at] - self._chosen[:, at] @ self._chosen) / np.sqrt(self._variances[at])
        self._shared -= np.outer(row[self._contenders] * self._weights, row)
        self._variances -= row**2
        self._chosen = np.vstack([self._chosen, row])

"""Which variant to put to which cluster next. The seed and the scores decide all of it, with no I/O."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from scaffoldlang.evaluation.statistics import Array
from scaffoldlang.optimize.space import SearchSpace
from scaffoldlang.optimize.surrogate import Observations, Surrogate

Pair = tuple[int, int]
"""A variant and a cluster."""

BASELINE = 0
MOST_LISTED = 600
"""A larger space is sampled, afresh in each round."""
ROUNDS = 14
GROUP = 8
"""Variants that meet on the same clusters."""
_LEAST_ROUND = 4 * GROUP
_MOST_PLACES = 8 * GROUP
_LEAST_CLUSTERS = 2
_LEAST_RACERS = 4
_OPENING_ITEMS, _OPENING_SHARE = 16, 0.25
"""Seeded variants are put to so many items at first, if that takes no more than this share of the calls."""
_LEAST_OPENING_ITEMS = 5
"""For so many, they may take twice that share."""
_ITEMS_TO_TELL = 10
_FIRST_VACANCIES, _LAST_VACANCY = 0.4, 0.7
"""The share of the room for variants that is open at first, and the share of the calls by which all is."""
_FERTILE, _FERTILE_FROM = 2, 0.4
"""A parent in the first so many places has offspring, once this share of the calls is spent."""
_LEAST_GUEST_SHARE = 0.1
"""Of a round's places, the lineages may take this share, or their chance of holding the winner."""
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
    """Each round asks the variants that will best tell the likely winners apart, for their price.

    `sizes` holds each cluster's number of items. `price(variant)` is the most calls that it takes for one
    item, or None if it may not race. Variant 0 is the baseline, which none is cheaper than. The variants
    `seeded` are sure to race: they meet the baseline in a round of their own.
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
        self._space, self._sizes, self._price, self._calls = space, np.array(sizes), price, calls
        self._round_calls = max(calls / ROUNDS, _LEAST_ROUND * self._sizes.mean())
        self._rng = np.random.default_rng([abs(seed), seed < 0])
        self._surrogate = Surrogate(space, self._sizes)
        self._asked = np.zeros(len(sizes))
        self._met = defaultdict[int, set[int]](set)
        self._prices: dict[int, float] = {}
        """Of the variants that have been looked at. Infinite for one that may not race."""
        self._dearest = math.inf
        self._seeded, self._waiting = list(seeded), list(seeded)
        self._leaders: list[int] = []
        self._spent = 0

    def enter(self, variants: Sequence[int]) -> None:
        """Seeds more variants."""
        self._seeded += variants
        self._waiting += variants

    def retire(self, dearest: int) -> None:
        """The variants that cost more than `dearest` race no more, and stand behind the others."""
        self._dearest = dearest

    def next_round(self, left: int) -> list[Pair]:
        """What to ask next, at a price of at most `left` calls. Empty when the race is over."""
        pairs = self._opening(left) or self._heats(left)
        self._charge(pairs)
        return pairs

    def adopt(self, pairs: Sequence[Pair]) -> None:
        """Counts a round that it did not choose."""
        for variant, cluster in pairs:
            self._met[variant].add(cluster)
            self._asked[cluster] += 1
        self._charge(pairs)

    def _charge(self, pairs: Sequence[Pair]) -> None:
        self._spent += sum(int(self._cost(variant)) * self._sizes[cluster] for variant, cluster in pairs)

    def learn(self, scores: Observations) -> None:
        """`scores` are all that there are, not just the last round's."""
        self._surrogate.update(scores)

    def standings(self) -> list[int]:
        """The variants that have raced, the likeliest to be best first.

        Ties go to the cheaper, and then to the lower number.
        """
        if not (raced := self._surrogate.raced):
            return []
        merits = self._surrogate.posterior(raced)[0].round(_DIGITS)
        prices = np.array(list(map(self._cost, raced)))
        return [raced[at] for at in np.lexsort([prices, -merits, prices > self._dearest])]

    def _cost(self, variant: int) -> float:
        if variant not in self._prices:
            self._prices[variant] = self._price(variant) or math.inf
        return self._prices[variant]

    def _opening(self, left: int) -> list[Pair]:
        """The seeded variants that have not raced, all on the same clusters; the cheapest on more, if that
        leaves them too few. The dearest wait for a heat if the calls do not reach.
        """
        racers = sorted({BASELINE, *self._waiting}, key=lambda variant: (self._cost(variant), variant))
        self._waiting = []
        totals = np.cumsum(list(map(self._cost, racers)))
        if (count := int((totals * self._sizes.mean() <= left / 2).sum())) < 2:
            return []
        items = min(_OPENING_ITEMS, _OPENING_SHARE * self._calls / totals[count - 1])
        items = max(items, min(_LEAST_OPENING_ITEMS, 2 * items))
        pairs, price = self._group(racers[:count], items * totals[count - 1], left)
        cheap = [variant for variant in racers[:count] if self._cost(variant) == totals[0]]
        items = min(_OPENING_ITEMS, _OPENING_SHARE * self._calls / totals[len(cheap) - 1])
        if len(cheap) > 1 and (more := items - price / totals[count - 1]) >= self._sizes.mean():
            pairs += self._group(cheap, more * totals[len(cheap) - 1], left - price)[0]
        return pairs

    def _heats(self, left: int) -> list[Pair]:
        calls = left if left < 1.5 * self._round_calls else int(self._round_calls)
        items = calls / self._sizes.mean()
        places = int(np.clip(items // _LEAST_CLUSTERS, min(GROUP, items), _MOST_PLACES))
        if places < 2:
            return []
        entered = Counter(self._racers(places, items / places, left / self._sizes.mean()))
        if not entered:
            return []
        racers, count = list(entered.elements()), max([-(-entered.total() // GROUP), *entered.values()])
        groups = [racers[start::count] for start in range(count)]
        for group in groups:  # where the baseline costs little beside a variant, it shows what that one buys
            if BASELINE not in group and max(map(self._cost, group)) > self._cost(BASELINE):
                group.append(BASELINE)
        pairs, weights = [], [sum(map(self._cost, group)) for group in groups]
        for at, group in enumerate(groups):
            met, price = self._group(group, calls * weights[at] / sum(weights[at:]), left)
            pairs += met
            calls, left = calls - price, left - price
        return pairs

    def _pool(self) -> list[int]:
        """The variants that this round considers. A lineage among the leaders brings all its offspring."""
        space, rng, parents = self._space, self._rng, self._leaders[:_PARENTS]
        leaders = self.standings()[:_FERTILE] if self._spent >= _FERTILE_FROM * self._calls else []
        fertile = [variant for variant in leaders if variant >= space.size]
        pool = [*self._seeded, *self._met, *(child for each in fertile for child in space.family_of(each))]
        if space.size <= MOST_LISTED:
            pool += [variant for variant in range(space.size) if self._cost(variant) < math.inf]
        else:
            pool = [variant for variant in pool if variant >= space.size or variant in self._seeded]
            pool += [BASELINE, *self._leaders]
            couples = rng.choice(parents, (MOST_LISTED // 2, 2)).tolist() if parents else []
            pool += [space.breed(mother, father, rng) for mother, father in couples]
            pool += space.draw(max(0, MOST_LISTED - len(pool)), rng)
        return [variant for variant in dict.fromkeys(pool) if self._prices.get(variant, 0) < math.inf]

    def _racers(self, places: int, clusters: float, most: float) -> list[int]:
        """Who gets each place, which is worth so many `clusters`. Their prices sum to `most` at most.

        A variant that costs several times the baseline takes as many places. It may stand in each group once.
        Its worth is divided by the root of its price only, since more calls can also make more difference.
        """
        pool = self._pool()
        mean, covariance = self._surrogate.posterior(pool)
        order = np.argsort(-mean.round(_DIGITS), kind="stable")
        self._leaders = [pool[at] for at in order[: MOST_LISTED // 4]]
        noise = self._rng.standard_normal((_POSTERIOR_SAMPLES, len(pool)))
        samples = mean + noise @ np.linalg.cholesky(covariance + 1e-9 * np.eye(len(pool))).T
        placed = np.argpartition(-samples, min(_TOP_K, len(pool)) - 1)[:, :_TOP_K]
        chances = np.bincount(placed.ravel(), minlength=len(pool)) / placed.size
        design, is_guest = _Design(covariance, chances, clusters), np.array(pool) >= self._space.size

        met = np.array([len(self._met.get(variant, ())) for variant in pool])
        room = np.minimum(-(-places // GROUP), np.ceil((len(self._sizes) - met) / clusters))
        is_known, least = met > 0, self._cost(BASELINE)
        prices = np.array([self._prices.get(each, least) for each in pool], float)  # or more, if unknown
        luck = 1 + 1e-3 * self._rng.random(len(pool))
        racers, taken, refused, vacancies = list[int](), 0.0, 0, self._vacancies()
        guest_places = places * least * max(_LEAST_GUEST_SHARE, float(chances @ is_guest))
        hopes = np.where(
            is_guest & is_known & (prices == least), mean + np.sqrt(covariance.diagonal()), -np.inf
        )
        hopeful = [int(hopes.argmax())] * int(places * _LEAST_GUEST_SHARE) if hopes.max() > -np.inf else []
        first = [int(order[0]), *hopeful]  # so that a preset outlives an unlucky opening
        while taken < places * least or len(racers) < min(places, _LEAST_RACERS):
            choices = (room > 0) & (prices <= min(self._dearest, most - taken - least))
            is_full = vacancies <= 0 and (len(racers) > 1 or (choices & is_known).any())
            if is_full or (refused >= _MOST_REFUSED and is_known.sum() >= GROUP):
                choices &= is_known
            if guest_places <= 0 and (choices & ~is_guest).any():
                choices &= ~is_guest
            if not choices.any():
                break
            worth = np.where(choices, design.worth * luck / np.sqrt(prices), -1)
            first = [at for at in first if choices[at] and prices[at] == least]
            at = first.pop(0) if first else int(worth.argmax())
            if (price := self._cost(pool[at])) > prices[at]:
                prices[at], refused = price, refused + (price == math.inf)
                continue
            racers.append(pool[at])
            design.add(at)
            guest_places -= price * is_guest[at]
            vacancies -= price * (not is_known[at])
            room[at], is_known[at], taken = room[at] - 1, True, taken + price
        return racers

    def _vacancies(self) -> float:
        """The sum of the prices of the variants that may still join the race.

        The calls must be enough to put each variant that races to `_ITEMS_TO_TELL` items. Some of the room
        opens only as the race goes on, for the variants that its findings point to.
        """
        share = _FIRST_VACANCIES + (1 - _FIRST_VACANCIES) * min(1, self._spent / self._calls / _LAST_VACANCY)
        room = max(GROUP * self._cost(BASELINE), share * self._calls / _ITEMS_TO_TELL)
        joined = (variant for variant, clusters in self._met.items() if clusters)
        return room - sum(self._cost(variant) for variant in joined if variant not in self._seeded)

    def _group(self, variants: Sequence[int], share: float, left: int) -> tuple[list[Pair], int]:
        """Clusters that are new to these variants, tell much and have been asked little; and their price."""
        new = np.ones((len(variants), len(self._sizes)), bool)
        for row, variant in zip(new, variants, strict=True):
            row[list(self._met[variant])] = False
        prices = np.array(list(map(self._cost, variants))) @ new * self._sizes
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

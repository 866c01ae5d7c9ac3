"""The variants of a race, by number: what each one sets, and how to sample them without listing any."""

import math
from bisect import bisect_right
from collections.abc import Callable, Hashable, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_LARGE = 32


class Dimension(NamedTuple):
    name: str
    size: int
    value: Callable[[int], Hashable]
    """By its place among the alternatives. Equal values of one key pool their evidence across families."""
    ordered: bool = False
    """The values are numbers in order, so neighbours may be alike."""


class Traits(NamedTuple):
    """A row for each variant. `codes` and `places` have a column for each key, and NaN where it is unset."""

    families: NDArray[np.int64]
    codes: NDArray[np.float64]
    places: NDArray[np.float64]
    """From 0 to 1 along an ordered key."""


class SearchSpace:
    """A family is every combination of its keys. Variants are numbered with the last key changing fastest.

    `lineages` are further families, which are numbered from `size` on and are never drawn. The first variant
    of each is the parent of the others.
    """

    def __init__(
        self, families: Sequence[Sequence[Dimension]], lineages: Sequence[Sequence[Dimension]] = ()
    ) -> None:
        self.families, self.drawn = [*families, *lineages], len(families)
        self.names = list(dict.fromkeys(key.name for keys in self.families for key in keys))
        self.starts = [0, *accumulate(math.prod(key.size for key in keys) for keys in self.families)]
        self.size = self.starts[self.drawn]
        self._codes: dict[Hashable, int] = {}
        self._rows: dict[int, tuple[int, list[float], list[float]]] = {}

    @property
    def parents(self) -> list[int]:
        return self.starts[self.drawn : -1]

    def add(self) -> int:
        """The number of a new variant, which shares no setting with any other."""
        self.families.append([])
        self.starts.append(self.starts[-1] + 1)
        return self.starts[-2]

    def family_of(self, variant: int) -> range:
        family = bisect_right(self.starts, variant) - 1
        return range(self.starts[family], self.starts[family + 1])

    def traits(self, variants: Sequence[int]) -> Traits:
        families, codes, places = zip(*map(self._row, variants), strict=True)
        return Traits(np.array(families), np.array(codes), np.array(places))

    def draw(self, count: int, rng: np.random.Generator) -> list[int]:
        """A vast family is no likelier than one that is merely large, or it would crowd the others out."""
        starts = np.array(self.starts[: self.drawn + 1])
        weights = np.minimum(np.diff(starts), _LARGE)
        families = rng.choice(len(weights), count, p=weights / weights.sum())
        return list(map(int, rng.integers(starts[families], starts[families + 1])))

    def breed(self, mother: int, father: int, rng: np.random.Generator) -> int:
        """A mix of two variants' settings, with about one drawn afresh."""
        (family, own), (other_family, other) = self._split(mother), self._split(father)
        keys, number = self.families[family], 0
        for at, (key, luck, fresh) in enumerate(zip(keys, *rng.random((2, len(keys))), strict=True)):
            parent = other if other_family == family and fresh < 0.5 else own
            number = number * key.size + (int(fresh * key.size) if luck * len(keys) < 1 else parent[at])
        return self.starts[family] + number

    def _split(self, variant: int) -> tuple[int, list[int]]:
        family = bisect_right(self.starts, variant) - 1
        rest, digits = variant - self.starts[family], []
        for key in reversed(self.families[family]):
            rest, digit = divmod(rest, key.size)
            digits.append(digit)
        return family, digits[::-1]

    def _row(self, variant: int) -> tuple[int, list[float], list[float]]:
        if variant not in self._rows:
            family, digits = self._split(variant)
            codes, places = dict.fromkeys(self.names, math.nan), dict.fromkeys(self.names, math.nan)
            for key, digit in zip(self.families[family], digits, strict=True):
                if family >= self.drawn and not digit:  # offspring are their parent, and what they change
                    continue
                codes[key.name] = self._codes.setdefault(key.value(digit), len(self._codes))
                if key.ordered and key.size > 2:
                    places[key.name] = digit / (key.size - 1)
            self._rows[variant] = family, list(codes.values()), list(places.values())
        return self._rows[variant]

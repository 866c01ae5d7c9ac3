"""The specs behind a race's numbers: `plain`, `cot`, then the variants of the space; and the rivals."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from scaffoldlang.compiler.spec import Spec, load
from scaffoldlang.core.errors import SpecError
from scaffoldlang.language.alternatives import Axis
from scaffoldlang.optimize.space import Dimension, SearchSpace
from scaffoldlang.runs.arm import Arm, make_arms, renamed_apart
from scaffoldlang.strategies.vote import SpecSource

PLAIN, COT = 0, 1
_COT = {"prompt.cot": "before"}


class Candidates:
    """`common` changes `plain`, `cot` and the rivals too."""

    def __init__(
        self, space: SpecSource, against: SpecSource | Iterable[SpecSource], common: Mapping[str, Any]
    ) -> None:
        sources = space, "plain", *([against] if isinstance(against, Spec | str | os.PathLike) else against)
        self.space, plain, *rivals = (spec.set(common) if common else spec for spec in map(load, sources))
        plain.limit_variants(1, "a setting that all share takes one value")
        plain, *rivals = (spec.with_record_of(self.space) for spec in (plain, *rivals))
        self._fixed = [plain, load("cot").set({**common, **_COT}).with_record_of(self.space)]
        families = [[_dimension(axis) for axis in branch.axes] for branch in self.space.space.branches]
        self.search_space = SearchSpace([[], [], *families])
        self._arms: dict[int, Arm] = {}
        rivals = [spec for at, spec in enumerate(rivals) if spec != plain and spec not in rivals[:at]]
        self.rivals = make_arms(rivals) if rivals else []
        """They do not race, but join the test."""

    def spec(self, number: int) -> Spec:
        return self._fixed[number] if number <= COT else variant_of(self.space, number)

    def arm(self, number: int) -> Arm:
        """Raises SpecError if its keys conflict."""
        if number not in self._arms:
            name, variant = label_of(self.space, number)
            self._arms[number] = replace(Arm.of(self.spec(number)), name=name, variant=variant)
        return self._arms[number]

    def tested(self, winner: int) -> list[Arm]:
        """The arms of the held-out test: `plain`, the winner if that is another, and the rivals."""
        best = self.arm(winner) if winner == COT else replace(self.arm(winner), name="best", space="best")
        return renamed_apart([self.arm(PLAIN), *[best] * (winner != PLAIN), *self.rivals])

    def typical(self) -> Iterator[Arm]:
        """The first and the last variant of each family, where they are valid."""
        for end in self.search_space.starts[1:]:
            for number in (end - 1, end % self.search_space.size):
                with suppress(SpecError):
                    yield self.arm(number)

    @property
    def most_calls(self) -> int:
        """That any variant makes for one item."""
        steps = [0]
        for zoom in filter(None, (branch.layer.get("zoom") for branch in self.space.space.branches)):
            options = zoom.settings["steps"].options if "steps" in zoom.settings else ()
            steps += [max(each.data) if each.kind == "range" else int(each.data) for each in options] or [1]
        return max(steps) + 1


def variant_of(space: Spec, number: int) -> Spec:
    return space.variant_at(number - COT - 1)


def label_of(space: Spec, number: int) -> tuple[str, dict[str, Any]]:
    """A candidate's name, and what it chose."""
    if number <= COT:
        return [("plain", {}), ("cot", dict(_COT))][number]
    spec = variant_of(space, number)
    return f"{spec.name} #2" if spec.name in ("plain", "cot") else spec.name, spec.variant


def _dimension(axis: Axis) -> Dimension:
    ordered = all(option.kind in ("number", "range", "length") for option in axis.setting.options)
    return Dimension(axis.name, axis.size, lambda at: axis.value(at).plain, ordered)

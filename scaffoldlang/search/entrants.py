"""The specs behind a race's numbers: `plain`, `cot`, then the variants of the space; and the rivals."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from scaffoldlang.compiler.spec import Spec, load
from scaffoldlang.core.errors import SpecError
from scaffoldlang.evaluation.run.arms import Arm, make_arms
from scaffoldlang.language.alternatives import Axis
from scaffoldlang.marks.regions import Region
from scaffoldlang.search.lineup import Key, Lineup

PLAIN, COT = 0, 1
_COT = {"prompt.cot": "before"}

SpecSource = Spec | str | os.PathLike[str]


class Entrants:
    """`common` changes `plain`, `cot` and the rivals too. `marks` serve the items that bring none."""

    def __init__(
        self,
        space: SpecSource,
        against: SpecSource | Iterable[SpecSource],
        common: Mapping[str, Any],
        marks: Sequence[Region] | None,
    ) -> None:
        sources = space, "plain", *([against] if isinstance(against, Spec | str | os.PathLike) else against)
        self.space, plain, *rivals = (spec.set(common) if common else spec for spec in map(load, sources))
        plain.limit_variants(1, "a setting that all share takes one value")
        self._fixed, self._marks = [plain, load("cot").set({**common, **_COT})], marks
        families = [[_key(axis) for axis in branch.axes] for branch in self.space.space.branches]
        self.lineup = Lineup([[], [], *families])
        self._arms: dict[int, Arm] = {}
        rivals = [spec for at, spec in enumerate(rivals) if spec != plain and spec not in rivals[:at]]
        self.rivals = [arm.with_marks(marks) for arm in make_arms(rivals)] if rivals else []
        """They do not race, but join the test."""

    def spec(self, number: int) -> Spec:
        return self._fixed[number] if number <= COT else self.space.variant_at(number - len(self._fixed))

    def arm(self, number: int) -> Arm:
        """Raises SpecError if its keys conflict."""
        if number not in self._arms:
            arm = Arm.of(self.spec(number))
            if number == COT:
                arm = replace(arm, variant=_COT)
            elif number > COT and arm.name in ("plain", "cot"):
                arm = replace(arm, name=f"{arm.name} #2")
            self._arms[number] = arm.with_marks(self._marks)
        return self._arms[number]

    def tested(self, winner: int) -> list[Arm]:
        """The arms of the held-out test: `plain`, the winner if that is another, and the rivals."""
        best = self.arm(winner) if winner == COT else replace(self.arm(winner), name="best")
        return make_arms([self.arm(PLAIN), *[best] * (winner != PLAIN), *self.rivals])

    def typical(self) -> Iterator[Arm]:
        """The first and the last variant of each family, where they are valid."""
        for end in self.lineup.starts[1:]:
            for number in (end - 1, end % self.lineup.size):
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


def _key(axis: Axis) -> Key:
    ordered = all(option.kind in ("number", "range", "length") for option in axis.setting.options)
    return Key(axis.name, axis.size, lambda at: axis.value(at).plain, ordered)

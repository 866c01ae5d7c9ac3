"""The specs behind a race's numbers: `plain`, `cot`, then the variants of the space."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from scaffoldlang.compiler.spec import Spec, load
from scaffoldlang.core.errors import SpecError
from scaffoldlang.evaluation.run.arms import Arm
from scaffoldlang.language.alternatives import Axis
from scaffoldlang.marks.regions import Region
from scaffoldlang.search.lineup import Key, Lineup

PLAIN, COT = 0, 1
_COT = {"prompt.cot": "before"}


class Entrants:
    """`common` changes `plain` and `cot` too. `marks` serve the items that bring none."""

    def __init__(self, space: Spec, common: Mapping[str, Any], marks: Sequence[Region] | None) -> None:
        self.space, plain = (spec.set(common) if common else spec for spec in (space, load("plain")))
        plain.limit_variants(1, "a setting that all share takes one value")
        self._fixed, self._marks = [plain, load("cot").set({**common, **_COT})], marks
        families = [[_key(axis) for axis in branch.axes] for branch in self.space.space.branches]
        self.lineup = Lineup([[], [], *families])
        self._arms: dict[int, Arm] = {}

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
            self._arms[number] = arm if self._marks is None else arm.with_marks(self._marks)
        return self._arms[number]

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

"""The specs behind a race's numbers; and the rivals.

`plain` and `cot` come first, then the variants of the space, and then the guests: each preset with its
offspring, and the specs that a model has proposed.
"""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from scaffoldlang.compiler.spec import Spec, load
from scaffoldlang.core.errors import SpecError
from scaffoldlang.evaluation.item import Item
from scaffoldlang.language.alternatives import Axis
from scaffoldlang.optimize.presets import PRESETS
from scaffoldlang.optimize.space import Dimension, SearchSpace
from scaffoldlang.runs.arm import Arm, make_arms, renamed_apart
from scaffoldlang.strategies.fallback import fallback
from scaffoldlang.strategies.together import SpecSource

PLAIN, COT = 0, 1
FALLBACK = "fallback"
_COT = {"prompt.cot": "before"}
_MOST_KINDS = 12
"""Of a space with no more named variants than this, each is sure to race."""
_MOST_VALUES = 8


class Candidates:
    """`common` changes `plain`, `cot`, the guests and the rivals too."""

    def __init__(
        self, space: SpecSource, against: SpecSource | Iterable[SpecSource], common: Mapping[str, Any]
    ) -> None:
        self._common = common
        self.space = load(space).set(common) if common else load(space)
        sources = "plain", *([against] if isinstance(against, Spec | str | os.PathLike) else against)
        plain, *rivals = (self._in_common(load(source)) for source in sources)
        plain.limit_variants(1, "a setting that all share takes one value")
        self._fixed = [plain, self._in_common(load("cot")).set(_COT)]
        self._families = [[], [], *(list(map(_dimension, b.axes)) for b in self.space.space.branches)]
        self.search_space = SearchSpace(self._families)
        self.most_calls = self._most_calls()
        """That any variant of the space makes for one item."""
        self._guests: dict[int, tuple[Spec, Spec]] = {}
        """By its number, each parent and the space of its family."""
        self._arms: dict[int, Arm] = {}
        rivals = [spec for at, spec in enumerate(rivals) if spec != plain and spec not in rivals[:at]]
        self.rivals = make_arms(rivals) if rivals else []
        """They join the test, whether they raced or not."""

    def invite_presets(self, item: Item, has_regions: bool, most_calls: int) -> None:
        """Adds those that suit data like `item`, and take at most `most_calls` calls."""
        invited = []
        for preset in (preset for preset in PRESETS if preset.suits(item, has_regions)):
            with suppress(SpecError):  # it conflicts with the common settings
                own = load(preset.name).named(_apart(self.space, preset.name))
                parent, family = self._in_common(own), self._in_common(own.set(preset.offspring))
                if parent.most_calls <= most_calls:
                    invited.append((parent, family))
        lineages = [list(map(_dimension, family.space.branches[0].axes)) for _, family in invited]
        self.search_space = SearchSpace(self._families, lineages)
        self._guests = dict(zip(self.search_space.parents, invited, strict=True))

    def invite(self, spec: Spec) -> int:
        """Adds one spec, and gives its number. Raises SpecError if the common settings conflict with it."""
        spec = self._in_common(spec).named(_apart(self.space, spec.name))
        self._guests[number := self.search_space.add()] = spec, spec
        return number

    @property
    def seeded(self) -> list[int]:
        """Those that are sure to race: `plain`, `cot`, the presets, and one of each named variant."""
        kinds = self.search_space.starts[COT + 1 : len(self._families)]
        return [PLAIN, COT, *self._guests, *(kinds if 1 < len(kinds) <= _MOST_KINDS else ())]

    def is_guest(self, number: int) -> bool:
        return number >= self.search_space.size

    def spec(self, number: int) -> Spec:
        if not self.is_guest(number):
            return self._fixed[number] if number <= COT else variant_of(self.space, number)
        parent, family = self._guests[first := self.search_space.family_of(number).start]
        return parent if number == first else family.variant_at(number - first)

    def arm(self, number: int) -> Arm:
        """Raises SpecError if its keys conflict."""
        if number not in self._arms:
            arm = Arm.of(self.spec(number))
            own = arm.name, {"from": arm.space, **arm.variant}
            name, variant = own if self.is_guest(number) else label_of(self.space, number)
            self._arms[number] = replace(arm, name=name, variant=variant)
        return self._arms[number]

    def tested(self, winner: Arm, threshold: float | None = None) -> list[Arm]:
        """The arms of the held-out test.

        They are `plain`, the winner if that is another, the rivals, and with a `threshold` the fallback from
        `plain` on the winner.
        """
        plain = self.arm(PLAIN)
        best = winner if winner == self.arm(COT) else replace(winner, name="best", space="best")
        arms = [plain, *[best] * (winner != plain), *self.rivals]
        if threshold is not None:
            arms.append(Arm.of(fallback(plain.specs[0], winner.specs[0], threshold, name=FALLBACK)))
        return renamed_apart(arms)

    def typical(self) -> Iterator[Arm]:
        """The first and the last variant of each family of the space, where they are valid."""
        for end in self.search_space.starts[1 : len(self._families) + 1]:
            for number in (end - 1, end % self.search_space.size):
                with suppress(SpecError):
                    yield self.arm(number)

    def _in_common(self, spec: Spec) -> Spec:
        """The fields of a record stand in the space, not in the data, so all get them from there."""
        return (spec.set(self._common) if self._common else spec).with_record_of(self.space)

    def _most_calls(self) -> int:
        """In each family, takes the dearest value of one key after another."""

        def calls(number: int) -> int:
            try:
                return variant_of(self.space, number).most_calls
            except SpecError:
                return 1

        most = 1
        for branch, number in zip(
            self.space.space.branches, self.search_space.starts[COT + 1 :], strict=False
        ):
            if not branch.layer.keys() & {"zoom", "tiles"}:
                continue
            stride = branch.size
            for axis in branch.axes:
                stride //= axis.size
                if axis.kind in ("zoom", "tiles"):
                    digits = {*range(min(axis.size, _MOST_VALUES)), axis.size - 1}
                    number = max((number + digit * stride for digit in sorted(digits)), key=calls)
            most = max(most, calls(number))
        return most


def variant_of(space: Spec, number: int) -> Spec:
    return space.variant_at(number - COT - 1)


def label_of(space: Spec, number: int) -> tuple[str, dict[str, Any]]:
    """The name of a candidate that is no guest, and what it chose."""
    if number <= COT:
        return [("plain", {}), ("cot", dict(_COT))][number]
    spec = variant_of(space, number)
    return f"{spec.name} #2" if spec.name in ("plain", "cot") else spec.name, spec.variant


def _apart(space: Spec, name: str) -> str:
    """A guest's name, such that neither it nor its offspring are called as variants of the space are."""
    return f"{name} #2" if name == space.space_name else name


def _dimension(axis: Axis) -> Dimension:
    ordered = all(option.kind in ("number", "range", "length") for option in axis.setting.options)
    return Dimension(axis.name, axis.size, lambda at: axis.value(at).plain, ordered)

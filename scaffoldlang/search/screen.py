"""Trying a variant on a few items, with no call, before it may race."""

from collections.abc import Sequence
from functools import cache
from typing import Literal, NamedTuple

from scaffoldlang.client.cache import call_key
from scaffoldlang.core.errors import InputError, SpecError
from scaffoldlang.core.picture import read_picture
from scaffoldlang.core.profile import Profile
from scaffoldlang.evaluation.item import Item
from scaffoldlang.evaluation.run.plan import Planner
from scaffoldlang.search.entrants import Entrants

SAMPLE = 8
"""Items that a variant is tried on."""
_UNDRAWABLE_SHARE = 0.25
"""A variant that fails on more of the sample is dropped. Short of that, such an item is a wrong answer."""

Cause = Literal["undrawable", "contradictory", "duplicate"]


class Drop(NamedTuple):
    name: str
    cause: Cause
    detail: str


class Screen:
    def __init__(self, entrants: Entrants, sample: Sequence[Item], seed: int, profile: Profile) -> None:
        self._entrants, self._sample, self._seed, self._profile = entrants, sample, seed, profile
        self.drops: dict[int, Drop | None] = {}
        """Each variant that has been tried, and why it was dropped, if it was."""
        self._alike: dict[object, list[int]] = {}
        """Admitted variants, by what they make of the first item."""
        self._pictures = cache(lambda at: [read_picture(image) for image in sample[at].images])
        self._print = cache(self._fingerprint)

    def admits(self, number: int) -> bool:
        if number not in self.drops:
            self.drops[number] = self._try(number)
        return self.drops[number] is None

    def _try(self, number: int) -> Drop | None:
        try:
            arm = self._entrants.arm(number)
            planner = Planner([arm], self._seed, self._profile)
            faults = [problem for item in self._sample if (problem := planner.place(item).problem)]
        except SpecError as error:
            name = self._entrants.spec(number).name
            return Drop(name, "contradictory", error.diagnostics[0].message.partition(f" (in {name}")[0])
        if len(faults) > _UNDRAWABLE_SHARE * len(self._sample):
            return Drop(arm.name, "undrawable", faults[0].removeprefix(f"{arm.name}: "))
        alike = self._alike.setdefault(self._print(number, 0), [])
        for other in alike:
            if all(self._print(number, at) == self._print(other, at) for at in range(len(self._sample))):
                return Drop(arm.name, "duplicate", f"sends the same as {self._entrants.arm(other).name}")
        alike.append(number)
        return None

    def _fingerprint(self, number: int, at: int) -> object:
        """The first request, and what it does not show: later turns, and how a reply is read."""
        item, spec = self._sample[at], self._entrants.spec(number)
        try:
            out = self._entrants.arm(number).start(item, self._pictures(at), self._seed, self._profile, 1)
            sent = call_key({}, out.request)
        except InputError:
            return None
        settings, answer = spec.settings, spec.answer_for(item.answer) or item.answer
        if settings.zoom:
            return sent, answer, settings.zoom, settings.marks, settings.prompt
        reads_labels = answer.is_spatial or answer.per_label
        places = hash(tuple((anchor.label, anchor.point) for anchor in out.scene.anchors))
        return (sent, answer.model_copy(update={"instruction": "auto"}), places) if reads_labels else sent

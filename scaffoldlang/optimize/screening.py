"""Trying a variant on a few items, with no call, before it may race."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Literal, NamedTuple

from scaffoldlang.client.cache import call_key
from scaffoldlang.core.errors import InputError, SpecError
from scaffoldlang.core.picture import read_picture
from scaffoldlang.evaluation.item import Item
from scaffoldlang.optimize.candidates import Candidates
from scaffoldlang.runs.arm import Arm, Conditions
from scaffoldlang.runs.plan import ArmError, Planner

SAMPLE = 8
"""Items that a variant is tried on."""
_UNDRAWABLE_SHARE = 0.25
"""A variant that fails on more of the sample is dropped. Short of that, such an item is a wrong answer."""

Cause = Literal["undrawable", "contradictory", "duplicate", "costly", "invalid"]


class Drop(NamedTuple):
    name: str
    cause: Cause
    detail: str


def too_costly(name: str, calls: int, most: int) -> Drop | None:
    detail = f"takes {calls:,} calls for an item, and the budget or the cap on calls allows {most:,}"
    return Drop(name, "costly", detail) if calls > most else None


class Screening:
    """A variant may make at most `most_calls` calls for an item."""

    def __init__(
        self, candidates: Candidates, sample: Sequence[Item], conditions: Conditions, most_calls: int
    ) -> None:
        self._candidates, self._sample, self._conditions = candidates, sample, conditions
        self._most_calls = most_calls
        self.calls: dict[int, int] = {}
        """The most calls that each admitted variant makes for an item of the sample."""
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
            arm = self._candidates.arm(number)
            placements = list(map(Planner([arm], self._conditions).place, self._sample))
        except SpecError as error:
            cause = error.cause if isinstance(error, ArmError) else error
            return Drop(self._candidates.spec(number).name, "contradictory", cause.diagnostics[0].message)
        faults = [why for placement in placements for why in placement.undrawable.values()]
        if len(faults) > _UNDRAWABLE_SHARE * len(self._sample):
            return Drop(arm.name, "undrawable", faults[0])
        if drop := too_costly(arm.name, calls := self._calls_of(arm), self._most_calls):
            return drop
        self.calls[number] = calls
        alike = self._alike.setdefault(self._print(number, 0), [])
        for other in alike:
            if all(self._print(number, at) == self._print(other, at) for at in range(len(self._sample))):
                return Drop(arm.name, "duplicate", f"sends the same as {self._candidates.arm(other).name}")
        alike.append(number)
        return None

    def _calls_of(self, arm: Arm) -> int:
        """A spec's own count may be too high for these questions, or too low for these pictures."""
        calls = []
        for at, item in enumerate(self._sample if arm.specs[0].settings.tiles or arm.calls > 1 else ()):
            with suppress(InputError):
                calls.append(arm.start(item, self._pictures(at), self._conditions).most_calls)
        return max(calls, default=arm.calls)

    def _fingerprint(self, number: int, at: int) -> object:
        """The first request, and what it does not show: later turns, and how a reply is read."""
        item, spec = self._sample[at], self._candidates.spec(number)
        try:
            out = self._candidates.arm(number).start(item, self._pictures(at), self._conditions)
            sent = call_key({}, out.request)
        except InputError:
            return None
        settings, answer = spec.settings, spec.answer_for(item.answer) or item.answer
        if settings.zoom or settings.tiles:
            return sent, answer, settings.zoom, settings.tiles, settings.marks, settings.prompt
        reads_labels = answer.is_spatial or answer.per_label
        places = hash(tuple((anchor.label, anchor.point) for anchor in out.scene.anchors))
        return (sent, answer.model_copy(update={"instruction": "auto"}), places) if reads_labels else sent

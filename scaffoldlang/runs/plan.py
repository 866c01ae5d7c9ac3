"""Laying every item out in every arm before the first call, without decoding its pictures."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

from scaffoldlang.compiler.prompt import plain_item
from scaffoldlang.core.errors import InputError, LayoutError, PictureError, SpecError
from scaffoldlang.core.geometry import Size
from scaffoldlang.core.picture import ImageSource, Picture, Unread
from scaffoldlang.evaluation.item import Item
from scaffoldlang.runs.arm import Arm, Conditions
from scaffoldlang.runs.sampling import picture_key

_LAYOUTS_KEPT = 20_000
_Headers = tuple[tuple[str, ...], tuple[Size, ...]]
"""The digest and the size of each picture of an item."""


class Placement(NamedTuple):
    """How one item is put to all arms."""

    input: str = ""
    """A digest of all that the item adds to a request. A record counts only while this stays the same."""
    enlarge: float = 1
    """The most that any arm needs for its labels, and so what every arm gets."""
    problem: str = ""
    """Why no arm can take the item, if none can."""
    undrawable: Mapping[str, str] = {}
    """The arms that cannot draw it, each with the reason."""


class ArmError(SpecError):
    """A spec contradicts the task, or its template fails. `cause` is the same error, with no arm named."""

    cause: SpecError


class Planner:
    """Items with the same sizes, marks, answer format and field names are laid out once."""

    def __init__(self, arms: Sequence[Arm], conditions: Conditions) -> None:
        self._arms, self._conditions = arms, conditions
        self._layouts: dict[object, tuple[float, dict[str, str]]] = {}
        self._by_content = False
        """Some layout is random, and so differs from picture to picture."""
        self._known: dict[tuple[object, ...], _Headers] = {}
        self._last: tuple[Sequence[ImageSource], list[Unread]] = (), []

    def place(self, item: Item) -> Placement:
        """Raises ArmError if a spec contradicts the task or its template fails."""
        try:
            contents, sizes = self._headers(item.images)
        except PictureError as error:
            return Placement(problem=str(error))
        marks = None if item.marks is None else digest_of(item.marks)
        shape = sizes, marks, item.answer, len(item.choices or ()), tuple(item.fields)
        if not (layout := self._layouts.get((shape, self._by_content and contents))):
            layout = self._lay_out(item, pictures := self._pictures(item.images))
            self._by_content |= any(picture.digested for picture in pictures)
            if len(self._layouts) >= _LAYOUTS_KEPT:
                self._layouts.clear()
            self._layouts[shape, self._by_content and contents] = layout
        enlarge, undrawable = layout
        answer = item.answer.model_dump(exclude_unset=True)
        given = contents, item.question, item.choices, item.marks, plain_item(item.fields), answer, enlarge
        no_arm_can = len(undrawable) == len(self._arms) > 1
        problem = "{}: {}".format(*next(iter(undrawable.items()))) if no_arm_can else ""
        return Placement(digest_of(given), enlarge, problem, undrawable)

    def _pictures(self, images: Sequence[ImageSource]) -> list[Unread]:
        if picture_key(images) != picture_key(self._last[0]):
            self._last = images, [Unread(image) for image in images]
        return self._last[1]

    def _headers(self, images: Sequence[ImageSource]) -> _Headers:
        """A file is read once, wherever the items that show it stand in the data."""
        are_files = all(isinstance(image, Path) for image in images)
        if not (headers := self._known.get(picture_key(images)) if are_files else None):
            pictures = self._pictures(images)
            headers = tuple(each.content for each in pictures), tuple(each.size for each in pictures)
            if are_files and len(self._known) < _LAYOUTS_KEPT:
                self._known[picture_key(images)] = headers
        return headers

    def _lay_out(self, item: Item, pictures: Sequence[Picture]) -> tuple[float, dict[str, str]]:
        enlarge, settled, undrawable = 1.0, 0, dict[str, str]()
        for arm in cycle(self._arms):  # what one arm needs, the others are laid out with again
            if settled == len(self._arms):
                break
            settled += 1
            try:
                if arm.name not in undrawable:
                    out = arm.start(item, pictures, self._conditions, enlarge)
                    out.prompt  # noqa: B018 (tries the templates)
                    enlarge, settled = (out.enlarged, 1) if out.enlarged > enlarge else (enlarge, settled)
            except InputError as error:
                if isinstance(error, SpecError) and not isinstance(error, LayoutError):
                    named = ArmError(
                        *error.in_variant(f"{arm.name}, for {item.where or item.id}").diagnostics
                    )
                    named.cause = error
                    raise named from None
                undrawable[arm.name] = why_not(error)
        return enlarge, undrawable


def why_not(error: InputError) -> str:
    """One line on why an item cannot be drawn."""
    if isinstance(error, SpecError):
        first = error.diagnostics[0]
        return f"{first.message}{f'; {first.hint}' if first.hint else ''}"
    return str(error)


def digest_of(value: object) -> str:
    """Of all that JSON can say of `value`."""
    return hashlib.sha256(json.dumps(value, default=as_json).encode()).hexdigest()[:24]


def as_json(value: Any) -> Any:
    """What stands for a value that JSON has no form for. The text of an array would leave out its middle."""
    return value.tolist() if hasattr(value, "tolist") else str(value)

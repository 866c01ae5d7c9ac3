"""Laying every item out in every arm before the first call, without decoding its pictures."""

import hashlib
import json
from collections.abc import Sequence
from typing import NamedTuple

from scaffoldlang.compiler.prompt import plain_item
from scaffoldlang.core.errors import InputError, LayoutError, PictureError, SpecError
from scaffoldlang.core.picture import ImageSource, Picture, Unread
from scaffoldlang.core.profile import Profile
from scaffoldlang.evaluation.item import Item
from scaffoldlang.evaluation.run.arms import Arm
from scaffoldlang.evaluation.run.sampling import picture_key

_LAYOUTS_KEPT = 20_000


class Placement(NamedTuple):
    """How one item is put to all arms."""

    input: str = ""
    """A digest of all that the item adds to a request. A record counts only while this stays the same."""
    enlarge: float = 1
    """The most that any arm needs for its labels, and so what every arm gets."""
    problem: str = ""
    """Why the item leaves every arm, if it does."""


class Planner:
    """Items with the same sizes, marks, answer format and field names are laid out once."""

    def __init__(self, arms: Sequence[Arm], seed: int, profile: Profile) -> None:
        self._arms, self._seed, self._profile = arms, seed, profile
        self._layouts: dict[object, tuple[float, str]] = {}
        self._by_content = False
        """Some layout is random, and so differs from picture to picture."""
        self._last: tuple[Sequence[ImageSource], list[Unread]] = (), []

    def place(self, item: Item) -> Placement:
        """Raises SpecError if a spec contradicts the task or its template fails."""
        try:
            if picture_key(item.images) != picture_key(self._last[0]):
                self._last = item.images, [Unread(image) for image in item.images]
        except PictureError as error:
            return Placement(problem=str(error))
        pictures = self._last[1]
        contents = tuple(picture.content for picture in pictures)
        sizes = tuple(picture.size for picture in pictures)
        shape = sizes, repr(item.marks), item.answer, len(item.choices or ()), tuple(item.fields)
        if not (layout := self._layouts.get((shape, self._by_content and contents))):
            layout = self._lay_out(item, pictures)
            self._by_content |= any(picture.digested for picture in pictures)
            if len(self._layouts) >= _LAYOUTS_KEPT:
                self._layouts.clear()
            self._layouts[shape, self._by_content and contents] = layout
        answer = item.answer.model_dump(exclude_unset=True)
        given = contents, item.question, item.choices, item.marks, plain_item(item.fields), answer, layout[0]
        return Placement(_digest(json.dumps(given, default=str).encode()), *layout)

    def _lay_out(self, item: Item, pictures: Sequence[Picture]) -> tuple[float, str]:
        enlarge, settled = 1.0, 0
        while settled < len(self._arms):  # what one arm needs, the others are laid out with again
            for arm in self._arms:
                try:
                    out = arm.start(item, pictures, self._seed, self._profile, enlarge)
                    out.prompt  # noqa: B018 (tries the templates)
                except LayoutError as error:
                    return 1, why_not(arm, error)
                except SpecError as error:
                    raise error.in_variant(f"{arm.name}, for {item.where or item.id}") from None
                except InputError as error:
                    return 1, why_not(arm, error)
                settled = 1 if out.enlarged > enlarge else settled + 1
                enlarge = max(enlarge, out.enlarged)
        return enlarge, ""


def why_not(arm: Arm, error: InputError) -> str:
    """One line on why an item cannot be drawn."""
    if isinstance(error, SpecError):
        first = error.diagnostics[0]
        return f"{arm.name}: {first.message}{f'; {first.hint}' if first.hint else ''}"
    return str(error)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]

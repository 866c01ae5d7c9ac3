"""From the labels or coordinates in a reply back to source pixels."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from scaffoldlang.core.geometry import Box, Size, Transform, tidy
from scaffoldlang.core.lazy import lazy
from scaffoldlang.core.profile import FULL_SCALE, Coordinates, Order, Profile
from scaffoldlang.core.scene import Anchor, Frame
from scaffoldlang.reading.coordinates import (
    COORDINATES,
    Position,
    find_positions,
    in_trained_notation,
    speaks_of_another_scale,
)
from scaffoldlang.reading.labels import LABEL, Found, LabelReader
from scaffoldlang.reading.markup import without_emphasis
from scaffoldlang.reading.prose import Prose, affirmed
from scaffoldlang.reading.rejections import says_absent, without_ruled_out
from scaffoldlang.reading.revisions import is_supposed, split_at_second_thoughts, takes_back
from scaffoldlang.reading.stance import cannot_find, cannot_tell, gives_up, is_nothing, says_there_is_none
from scaffoldlang.reading.statements import Statement, find_statement
from scaffoldlang.reading.texts import distinct_parts

_UNBOUNDED = 10**9
"""The side of a picture whose size is not known."""


class Viewport(NamedTuple):
    """Where a part of one source lies on the picture that the model saw, as in a `Frame`."""

    frame: int
    size: Size
    view: Box
    window: Box

    @classmethod
    def of(cls, frame: Frame) -> "Viewport":
        return cls(frame.index, frame.size, frame.view, frame.window)

    @classmethod
    def of_source(cls, size: Size | None, profile: Profile) -> "Viewport":
        """A whole source, as the model of that profile resizes it."""
        size = size or (_UNBOUNDED, _UNBOUNDED)
        seen = profile.resized(size)
        view = Box(0, 0, *seen)
        if profile.crops:  # such a picture is padded, so that nothing is cut off
            scale = min(seen[0] / size[0], seen[1] / size[1])
            view = view.grow((size[0] * scale - seen[0]) / 2, (size[1] * scale - seen[1]) / 2)
        return cls(0, seen, view, Box(0, 0, *size))


class Convention(NamedTuple):
    """What the numbers of a position count, and which of them comes first."""

    units: Coordinates = "pixels"
    order: Order = "xy"


PIXELS = Convention()


class Decoder:
    """Finds the places that a reply names, in the way that the prompt asked for them.

    That is as numbers in the `asked` convention, or as labels if it is None. With `pixel_labels` the labels
    are positions themselves.
    """

    def __init__(
        self,
        anchors: Sequence[Anchor],
        viewports: Sequence[Viewport],
        asked: Convention | None,
        profile: Profile,
        pixel_labels: bool = False,
    ) -> None:
        self._anchors, self._viewports, self._asked = anchors, viewports, asked
        self._profile, self._pixel_labels = profile, pixel_labels

    @lazy
    def labels(self) -> LabelReader:
        return LabelReader(self._anchors)

    def statement(self, reply: str) -> Statement:
        return find_statement(reply, COORDINATES if self._asked else LABEL)

    def named(self, statement: Statement, shape: str) -> Found:
        """Every place that the statement names, also in passing. `shape` is `point`, `box` or `points`."""
        text = "\n".join(statement.marked) if statement.marked is not None else statement.text
        if statement.marked is None and gives_up(text):
            return Found([])
        found = self._read(text, statement, shape, pointed_only=False)
        return found if found.places else self.labels.read(without_emphasis(text))

    def answered(self, statement: Statement, shape: str) -> Iterator[Found]:
        """The places of each passage that may hold the answer, most explicit first."""
        if statement.marked is not None:
            text = "\n".join(distinct_parts(statement._replace(either=False)))
            if not any(map(self._is_absence, statement.marked)):
                yield self._read(text if self.labels.has(text) else affirmed(text), statement, shape, False)
            return
        rest = split_at_second_thoughts(statement.text)[1]
        prose = Prose(without_ruled_out(rest if takes_back(rest) else statement.text))
        stated = prose.declared or prose.action
        declared = self._read(affirmed(stated), statement, shape, True) if stated else None
        if declared and (declared.places or declared.stray) and not gives_up(stated):
            yield declared
        elif not (gives_up(statement.text) or says_absent(statement.text)):
            text = prose.text
            if any(map(is_supposed, prose.sentences[1:])):
                text = "\n".join([prose.opening, *(s for s in prose.sentences[1:] if not is_supposed(s))])
            for passage in filter(None, (text, prose.conclusion)):
                found = self._read(affirmed(passage), statement, shape, True)
                yield found._replace(places=list(dict.fromkeys(found.places)))

    def says_not_found(self, statement: Statement) -> bool:
        """Whether a reply that names no place says that the target is not there."""
        if statement.marked:
            nowhere = all(re.fullmatch(r"(?:[^\w.]|0\.0|0|-1)+", part) for part in statement.marked)
            return all(map(self._is_absence, statement.marked)) or (nowhere and cannot_find(statement.text))
        if statement.either:
            return False
        text = statement.text
        # "There is no cup" says so, but "there is no cup in B2" does not.
        none_there = says_there_is_none(text) and not self.named(statement, "points").places
        return none_there or cannot_find(text) or self._is_absence(text)

    def _is_absence(self, text: str) -> bool:
        if self.labels.has(text) or cannot_tell(text):
            return False
        return cannot_find(text) or (is_nothing(text) and any(map(str.isalpha, text)))

    def _read(self, text: str, statement: Statement, shape: str, pointed_only: bool) -> Found:
        text = text if self.labels.has(text) else without_emphasis(text)
        if self._asked:
            return self._numbers(text, statement.text, shape, self._asked)
        found = self.labels.read(text, pointed_only)
        # A model that is shown pixel positions may well name one between the labels.
        if self._pixel_labels and found.stray:
            return self._numbers(text, statement.text, shape, PIXELS)
        return found

    def _numbers(self, text: str, reply: str, shape: str, asked: Convention) -> Found:
        positions = _paired(find_positions(text, len(self._viewports) > 1, reply), shape)
        if positions and not any(n > 0 for each in positions for n in each.numbers) and gives_up(reply):
            return Found([])
        trained = self._profile.coordinates
        native = bool(positions) and in_trained_notation(reply)
        if native and trained and trained != asked.units:
            asked = Convention(trained, self._profile.order or "xy")
        unsure = (native and not trained) or (trained != "pixels" and speaks_of_another_scale(reply))
        places = []
        for position in positions:
            if doubt := self._doubt(position, asked, unsure):
                return Found([], stray=True, doubt=doubt)
            places.append(self._place(position, asked))
        return Found([place for place in places if place], None in places)

    def _doubt(self, position: Position, asked: Convention, unsure: bool) -> str:
        """Why the scale of the position is in doubt, if it is. `unsure`: the reply hints at another."""
        numbers, trained = position.numbers[len(position.numbers) % 2 :], self._profile.coordinates
        width, height = self._viewports[0].size if self._viewports else (0, 0)
        if position.scale:
            if width == _UNBOUNDED:
                return "they are shares of a picture whose size is not known"
            foreign = trained and position.order == "yx" and self._profile.order != "yx"
            return "they are written as another model writes them" if foreign else ""
        if asked.units != "unit" and all(0 <= n <= 1 for n in numbers) and any(n % 1 for n in numbers):
            return "they are fractions, which were not asked for"
        # On a small picture, numbers that run to 1000 would mostly miss it, so to hit it speaks for pixels.
        large = (
            2 * min(width, 1000) * min(height, 1000) > 1000**2 or max(numbers) <= 100 < min(width, height) / 4
        )
        if unsure and asked.units == "pixels" and max(numbers) <= 1000 and large and width != _UNBOUNDED:
            return "they may be pixels or shares of the picture"
        return ""

    def _place(self, position: Position, asked: Convention) -> Anchor | None:
        numbers, viewports = list(position.numbers), self._viewports
        if (position.order or asked.order) == "yx":
            first = len(numbers) % 2
            numbers[first::2], numbers[first + 1 :: 2] = numbers[first + 1 :: 2], numbers[first::2]
        label = f"({','.join(map(str, tidy(numbers)))})"
        if len(numbers) in (3, 5) and len(viewports) > 1:
            viewports, numbers = [each for each in viewports if each.frame + 1 == numbers[0]], numbers[1:]
        # With no image named, the numbers must mean the same on all.
        if len(numbers) not in (2, 4) or len({each[1:] for each in viewports}) != 1:
            return None
        frame, (width, height), view, window = viewports[0]
        full = FULL_SCALE.get(position.scale or asked.units)
        box = Box(*numbers[:2], *numbers[-2:])
        box = Transform(width / full, height / full).box(box) if full else box
        # A box may spill a little; its middle must lie on the picture.
        spill = Box(0, 0, width, height).grow(width / 20, height / 20)
        if not (view.grow(1e-9, 1e-9).holds(box.center) and spill.encloses(box)):
            return None
        if len(numbers) == 4 and (box.width <= 0 or box.height <= 0):
            return None
        region = Transform.between(view, window).box(box.clip(view))
        return Anchor(label, region.center, region, None, "", frame, (window.width / 8, window.height / 8))


def _paired(positions: Sequence[Position], shape: str) -> list[Position]:
    """Two points in a row are the corners of a box, where boxes are asked for or are written so."""
    if len(positions) % 2 or any(len(each.numbers) != 2 for each in positions):
        return list(positions)
    pairs = list(pairwise(positions))[::2]
    if shape == "box" or (shape == "point" and len(pairs) == 1 and positions[1].adjoins):
        return [first._replace(numbers=first.numbers + second.numbers) for first, second in pairs]
    return list(positions)

"""The canvas as a mark sees it while it is laid out, and the room that is left for labels."""

import random
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import product
from typing import Literal

from scaffoldlang.core.geometry import Box, Size, Transform
from scaffoldlang.core.lazy import lazy
from scaffoldlang.core.profile import Coordinates
from scaffoldlang.marks.regions import Region

_SQUARE = 64
Edge = Literal["left", "top", "right", "bottom"]


class Unfit(Exception):
    """A mark cannot be drawn. `key` is the setting to change."""

    def __init__(self, kind: str, key: str, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.kind, self.key, self.message, self.hint = kind, key, message, hint


class Crowded(Exception):
    """A mark has too little room. Smaller labels or a larger canvas may help."""

    def __init__(self, kind: str) -> None:
        super().__init__(kind)
        self.kind = kind


class Occupancy:
    """The boxes taken so far, filed by the squares that they touch."""

    def __init__(self) -> None:
        self._taken: dict[tuple[int, int], list[Box]] = {}
        self.probes = 0
        """How many boxes were tried: the measure of layout work."""

    @property
    def boxes(self) -> set[Box]:
        return {box for boxes in self._taken.values() for box in boxes}

    def is_free(self, box: Box) -> bool:
        self.probes += 1
        x0, y0, x1, y1 = box
        for square in _squares(box):
            for left, top, right, bottom in self._taken.get(square, ()):
                if x0 < right and left < x1 and y0 < bottom and top < y1:  # `overlaps`, in half the time
                    return False
        return True

    def take(self, box: Box) -> None:
        for square in _squares(box):
            self._taken.setdefault(square, []).append(box)


def _squares(box: Box) -> tuple[tuple[int, int], ...]:
    x0, y0, x1, y1 = box
    return _block(x0 // _SQUARE, y0 // _SQUARE, x1 // _SQUARE, y1 // _SQUARE)


@lru_cache(maxsize=4096)
def _block(x0: float, y0: float, x1: float, y1: float) -> tuple[tuple[int, int], ...]:
    return tuple(product(range(int(x0), int(x1) + 1), range(int(y0), int(y1) + 1)))


@dataclass(frozen=True)
class Surface:
    """All boxes are in canvas pixels."""

    size: Size
    view: Box
    """Where the picture lies."""
    area: Box
    """What the marks spread over: the view, or more where a crop keeps the marks of the whole."""
    transform: Transform
    """From source to canvas."""
    t: int | None
    """The frame's number from 1, if the input has several."""
    regions: tuple[Region, ...] | None
    patch: int | None
    units: Coordinates
    """What the model is asked to give coordinates in."""
    seed: str
    gutters: Mapping[tuple[str, Edge], Box] = field(default_factory=dict)
    """The strip that each mark asked for, by its kind and edge."""
    occupancy: Occupancy = field(default_factory=Occupancy)

    @lazy
    def shown(self) -> list[tuple[int, Region]]:
        """The regions that are in view, each with its number from 1."""
        window = Box(*(round(end, 6) for end in self.transform.inverse().box(self.view)))
        return [(number, each) for number, each in enumerate(self.regions or (), 1) if each.shows_in(window)]

    def random(self, purpose: str) -> random.Random:
        return random.Random(f"{self.seed}/{purpose}")

    def first_free(self, spots: Iterable[Box]) -> Box | None:
        """The first spot that lies on the canvas and under no label."""
        width, height = self.size
        for spot in spots:
            x0, y0, x1, y1 = spot
            if x0 >= 0 and y0 >= 0 and x1 <= width and y1 <= height and self.occupancy.is_free(spot):
                return spot
        return None


def spot(x: float, y: float, size: Size, across: float = 0, down: float = 0) -> Box:
    """A box on whole pixels, with (x, y) at the given shares of its width and height."""
    x0, y0 = round(x - size[0] * across), round(y - size[1] * down)
    return Box(x0, y0, x0 + size[0], y0 + size[1])


def within(box: Box, bounds: Box) -> Box:
    """`box` moved the least that brings it inside `bounds`."""
    if bounds.encloses(box):
        return box
    x0, y0, x1, y1 = bounds.pixels()
    size = int(box.width), int(box.height)
    return spot(max(x0, min(box.x0, x1 - size[0])), max(y0, min(box.y0, y1 - size[1])), size)

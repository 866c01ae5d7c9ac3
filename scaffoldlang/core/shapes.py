"""The few primitives that renderers know, in final canvas pixels."""

from typing import NamedTuple

from scaffoldlang.core.geometry import Box, Point

Rgb = tuple[int, int, int]
BLACK: Rgb = (0, 0, 0)
WHITE: Rgb = (255, 255, 255)


class Bars(NamedTuple):
    """Filled boxes on whole pixels. Where they cross, the colour is laid only once."""

    boxes: tuple[Box, ...]
    color: Rgb
    opacity: float = 1


class Disc(NamedTuple):
    """Centred on the middle of the pixel (x, y)."""

    x: int
    y: int
    radius: float
    color: Rgb


class Line(NamedTuple):
    """Through `points`, with round ends and joints."""

    points: tuple[Point, ...]
    width: int
    color: Rgb


class Area(NamedTuple):
    """A filled polygon."""

    points: tuple[Point, ...]
    color: Rgb
    opacity: float


class Text(NamedTuple):
    """(x, y) is the top left corner of the ink; `spread` thickens it by that many pixels all round."""

    text: str
    x: int
    y: int
    size: int
    color: Rgb
    spread: int = 0
    bold: bool = False


Shape = Bars | Disc | Line | Area | Text

"""Seven shapes in five colours, and how they are painted."""

import cmath
import math
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from PIL import Image, ImageDraw

from scaffoldlang.core.geometry import Box, Point, Size

SHAPES = ("circle", "square", "triangle", "diamond", "star", "moon", "heart")
COLORS = {
    "red": (225, 20, 20),
    "green": (20, 160, 40),
    "blue": (20, 70, 235),
    "yellow": (245, 220, 0),
    "purple": (140, 30, 190),
}


class Look(NamedTuple):
    color: str
    shape: str

    def __str__(self) -> str:
        return f"{self.color} {self.shape}"


LOOKS = tuple(Look(color, shape) for color in COLORS for shape in SHAPES)


class Figure(NamedTuple):
    """One object. It touches all four sides of its box."""

    box: Box
    look: Look


def _outline(shape: str) -> list[Point]:
    """The shape at any scale, with y running down."""
    turn = [math.tau * step / 180 for step in range(180)]
    match shape:
        case "square":
            return [(0, 0), (1, 0), (1, 1), (0, 1)]
        case "triangle":
            return [(1, 0), (2, 1), (0, 1)]
        case "diamond":
            return [(1, 0), (2, 1), (1, 2), (0, 1)]
        case "star":
            tips = zip([1, 0.42] * 5, turn[::18], strict=True)
            return [(reach * math.sin(a), -reach * math.cos(a)) for reach, a in tips]
        case "moon":  # a circle, less a circle off its centre that meets it at the horns; then tilted
            outer = [cmath.rect(1, a) for a in turn[30:151]]
            radius, horn = cmath.polar(outer[0] - 0.45)
            inner = [0.45 + cmath.rect(radius, -horn - (math.tau - 2 * horn) * k / 90) for k in range(90)]
            return [(z.real + z.imag, z.imag - z.real) for z in outer + inner]
        case "heart":
            waves = ((1, -13), (2, 5), (3, 2), (4, 1))
            return [(math.sin(a) ** 3, sum(size * math.cos(k * a) for k, size in waves)) for a in turn]
    return [(math.cos(a), math.sin(a)) for a in turn]


@lru_cache(maxsize=len(SHAPES))
def _mask(shape: str, side: int) -> Image.Image:
    """The shape stretched to fill a square, with smooth edges."""
    outline, fine = _outline(shape), 4 * side
    extent = Box.around(outline)
    mask = Image.new("L", (fine, fine))
    ImageDraw.Draw(mask).polygon(
        [
            (
                round((x - extent.x0) / extent.width * (fine - 1)),
                round((y - extent.y0) / extent.height * (fine - 1)),
            )
            for x, y in outline
        ],
        fill=255,
    )
    return mask.reduce(4)


def paint(figures: Iterable[Figure], size: Size) -> Image.Image:
    image = Image.new("RGB", size, "white")
    for box, look in figures:
        image.paste(COLORS[look.color], box.pixels(), _mask(look.shape, round(box.width)))
    return image

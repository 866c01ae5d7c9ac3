"""Drawing with Pillow. Letters, labels and dots are rasterised once and then pasted."""

import math
from collections.abc import Callable, Iterable
from functools import lru_cache

import numpy as np
from PIL import Image, ImageDraw

from scaffoldlang.core.font import face, measure
from scaffoldlang.core.geometry import Box
from scaffoldlang.core.scene import Frame
from scaffoldlang.core.shapes import Area, Bars, Disc, Line, Rgb, Shape, Text

_FIRMER = [round(255 * (level / 255) ** 0.7) for level in range(256)]
"""Strengthens the partly covered pixels of a letter, which makes small labels easier to read."""


def overlay(frame: Frame) -> Image.Image:
    return draw(frame.prepared.image, frame.shapes)


def draw(base: Image.Image, shapes: Iterable[Shape]) -> Image.Image:
    """A copy of `base` with `shapes` on it."""
    image = base.copy()
    pen = ImageDraw.Draw(image)
    for shape in shapes:
        if isinstance(shape, Text):
            corner = shape.x - shape.spread, shape.y - shape.spread
            pen.bitmap(corner, _label(shape.text, shape.size, shape.spread), shape.color)
        elif isinstance(shape, Disc):
            mask = _disc(shape.radius)
            pen.bitmap((shape.x - mask.width // 2, shape.y - mask.width // 2), mask, shape.color)
        elif isinstance(shape, Bars):
            _bars(pen, shape)
        elif isinstance(shape, Line):
            _line(pen, shape)
        else:
            _area(pen, shape, image.size)
    return image


def _bars(pen: ImageDraw.ImageDraw, bars: Bars) -> None:
    def fill(on: ImageDraw.ImageDraw, dx: float, dy: float, ink: Rgb | int) -> None:
        for x0, y0, x1, y1 in bars.boxes:
            if x1 > x0 and y1 > y0:
                on.rectangle((x0 - dx, y0 - dy, x1 - dx - 1, y1 - dy - 1), ink)

    if bars.opacity == 1:
        fill(pen, 0, 0, bars.color)
    elif bars.boxes:
        _blend(pen, Box.union(bars.boxes), bars, fill)


def _area(pen: ImageDraw.ImageDraw, area: Area, size: tuple[int, int]) -> None:
    def fill(on: ImageDraw.ImageDraw, dx: float, dy: float, ink: int) -> None:
        on.polygon([(x - dx, y - dy) for x, y in area.points], ink)

    _blend(pen, Box.around(area.points).grow(1, 1).clip(Box(0, 0, *size)), area, fill)


def _blend(
    pen: ImageDraw.ImageDraw,
    bounds: Box,
    shape: Bars | Area,
    fill: Callable[[ImageDraw.ImageDraw, float, float, int], None],
) -> None:
    x0, y0, x1, y1 = bounds.pixels()
    mask = Image.new("L", (x1 - x0, y1 - y0))
    fill(ImageDraw.Draw(mask), x0, y0, round(255 * shape.opacity))
    pen.bitmap((x0, y0), mask, shape.color)


def _line(pen: ImageDraw.ImageDraw, line: Line) -> None:
    pen.line(line.points, line.color, line.width)
    if line.width > 2:
        joint = _disc(line.width / 2)
        for x, y in line.points:
            pen.bitmap((int(x) - joint.width // 2, int(y) - joint.width // 2), joint, line.color)


@lru_cache(maxsize=64)
def _disc(radius: float) -> Image.Image:
    reach = math.ceil(radius - 0.5)
    steps = np.arange(-reach, reach + 1)
    cover = np.clip(radius + 0.5 - np.hypot(steps[:, None], steps), 0, 1)
    return Image.fromarray((cover * 255 + 0.5).astype(np.uint8))


@lru_cache(maxsize=512)
def _letter(letter: str, size: int, spread: int) -> Image.Image:
    lettering = measure(letter, size)
    mask = Image.new("L", (lettering.width + 2 * spread, lettering.height + 2 * spread))
    origin = lettering.pens[0] + spread, lettering.baseline + spread
    ImageDraw.Draw(mask).text(origin, letter, 255, face(size), anchor="ls", stroke_width=spread)
    return mask.point(_FIRMER)


@lru_cache(maxsize=2048)
def _label(text: str, size: int, spread: int) -> Image.Image:
    whole = measure(text, size)
    mask = Image.new("L", (whole.width + 2 * spread, whole.height + 2 * spread))
    pen = ImageDraw.Draw(mask)
    for letter, x in zip(text, whole.pens, strict=True):
        own = measure(letter, size)
        pen.bitmap((x - own.pens[0], whole.baseline - own.baseline), _letter(letter, size, spread), 255)
    return mask

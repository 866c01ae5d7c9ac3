"""Drawing with Pillow. Letters, labels and dots are rasterised once and then pasted."""

import math
from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from PIL import Image, ImageDraw

from scaffoldlang.core.font import face, measure
from scaffoldlang.core.geometry import Box, Transform
from scaffoldlang.core.scene import Frame
from scaffoldlang.core.shapes import Area, Bars, Disc, Line, Rgb, Shape, Text

_FIRMER = [round(255 * (level / 255) ** 0.7) for level in range(256)]
"""Strengthens the partly covered pixels of a letter, which makes small labels easier to read."""


def overlay(frame: Frame) -> Image.Image:
    # Copied first: the small crops that choose colours would break up the memory that Pillow has kept.
    image = frame.prepared.image.copy()
    return _draw_on(image, frame.shapes)


def draw(base: Image.Image, shapes: Iterable[Shape]) -> Image.Image:
    """A copy of `base` with `shapes` on it."""
    return _draw_on(base.copy(), shapes)


def _draw_on(image: Image.Image, shapes: Iterable[Shape]) -> Image.Image:
    pen = ImageDraw.Draw(image)
    for shape in shapes:
        if isinstance(shape, Text):
            corner = shape.x - shape.spread, shape.y - shape.spread
            pen.bitmap(corner, _label(shape.text, shape.size, shape.spread, shape.bold), shape.color)
        elif isinstance(shape, Disc):
            reach, mask = _disc(shape.radius)
            pen.bitmap((shape.x - reach, shape.y - reach), mask, shape.color)
        elif isinstance(shape, Line):
            _line(pen, shape)
        elif isinstance(shape, Bars) and shape.opacity == 1:
            _bars(pen, shape.boxes, 0, 0, shape.color)
        else:
            _tint(pen, shape, Box(0, 0, *image.size))
    return image


def _bars(pen: ImageDraw.ImageDraw, boxes: Iterable[Box], dx: float, dy: float, ink: Rgb | int) -> None:
    # `pen.rectangle` would resolve the colour again for each box, which takes longer than filling it.
    fill, resolved = pen.draw.draw_rectangle, pen.draw.draw_ink(ink)
    for x0, y0, x1, y1 in boxes:
        if x1 > x0 and y1 > y0:
            fill((x0 - dx, y0 - dy, x1 - dx - 1, y1 - dy - 1), resolved, 1)


def _tint(pen: ImageDraw.ImageDraw, shape: Bars | Area, canvas: Box) -> None:
    bounds = Box.union(shape.boxes) if isinstance(shape, Bars) else Box.around(shape.points)
    x0, y0, x1, y1 = bounds.grow(1, 1).clip(canvas).pixels()
    mask, level = Image.new("L", (x1 - x0, y1 - y0)), round(255 * shape.opacity)
    if isinstance(shape, Area):
        ImageDraw.Draw(mask).polygon([(x - x0, y - y0) for x, y in shape.points], level)
        pen.bitmap((x0, y0), mask, shape.color)
        return
    _bars(ImageDraw.Draw(mask), shape.boxes, x0, y0, level)
    # Thin bars span the picture, so each blends only its own part of the mask, and uses that up.
    for box in shape.boxes:
        if box.width > 0 and box.height > 0:
            left, top, *_ = part = Transform(dx=-x0, dy=-y0).box(box).pixels()
            pen.bitmap((x0 + left, y0 + top), mask.crop(part), shape.color)
            mask.paste(0, part)


def _line(pen: ImageDraw.ImageDraw, line: Line) -> None:
    pen.line(line.points, line.color, line.width)
    if line.width > 2:
        reach, joint = _disc(line.width / 2)
        for x, y in line.points:
            pen.bitmap((int(x) - reach, int(y) - reach), joint, line.color)


@lru_cache(maxsize=64)
def _disc(radius: float) -> tuple[int, Image.Image]:
    reach = math.ceil(radius - 0.5)
    steps = np.arange(-reach, reach + 1)
    cover = np.clip(radius + 0.5 - np.hypot(steps[:, None], steps), 0, 1)
    return reach, Image.fromarray((cover * 255 + 0.5).astype(np.uint8))


@lru_cache(maxsize=512)
def _letter(letter: str, size: int, spread: int, bold: bool) -> Image.Image:
    lettering = measure(letter, size, bold)
    mask = Image.new("L", (lettering.width + 2 * spread, lettering.height + 2 * spread))
    origin = lettering.pens[0] + spread, lettering.baseline + spread
    ImageDraw.Draw(mask).text(origin, letter, 255, face(size, bold), anchor="ls", stroke_width=spread)
    return mask.point(_FIRMER)


@lru_cache(maxsize=4096)
def _label(text: str, size: int, spread: int, bold: bool) -> Image.Image:
    whole = measure(text, size, bold)
    mask = Image.new("L", (whole.width + 2 * spread, whole.height + 2 * spread))
    pen = ImageDraw.Draw(mask)
    for letter, x in zip(text, whole.pens, strict=True):
        own = measure(letter, size, bold)
        pen.bitmap((x - own.pens[0], whole.baseline - own.baseline), _letter(letter, size, spread, bold), 255)
    return mask

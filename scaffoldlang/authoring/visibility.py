"""How well the marks of a frame show, and how much they hide, measured on its pixels."""

from collections.abc import Iterable
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from scaffoldlang.core.font import measure
from scaffoldlang.core.scene import Anchor, Frame
from scaffoldlang.core.shapes import WHITE, Area, Shape, Text
from scaffoldlang.renderers.raster import draw

_LEVELS = np.arange(256) / 255
_LINEAR = np.where(_LEVELS <= 0.04045, _LEVELS / 12.92, ((_LEVELS + 0.055) / 1.055) ** 2.4)
_SQUARE = 6
"""Lines and dots are judged over 3 x 3 squares of this side, so that their outlines count."""


class Label(NamedTuple):
    anchor: Anchor
    size: int
    """The font size, in canvas pixels."""
    contrast: float
    """With what lies behind it. Two thirds of its ink have at least this."""


def contrast(first: NDArray[Any], second: NDArray[Any]) -> NDArray[Any]:
    """WCAG's ratio, from 1 to 21, of sRGB colours along the last axis."""
    one, other = (_LINEAR[colors] @ (0.2126, 0.7152, 0.0722) + 0.05 for colors in (first, second))
    ratios: NDArray[Any] = np.maximum(one, other) / np.minimum(one, other)
    return ratios


def _coverage(size: tuple[int, int], shapes: Iterable[Shape]) -> Image.Image:
    """How opaque the shapes are at each pixel."""
    return draw(Image.new("RGB", size), (shape._replace(color=WHITE) for shape in shapes)).getchannel(0)


def hidden_share(frame: Frame) -> float:
    """Of the picture, without its margins. A half-transparent pixel counts half."""
    return float(np.asarray(_coverage(frame.size, frame.shapes).crop(frame.view.pixels())).mean() / 255)


def labels(frame: Frame) -> list[Label]:
    texts = [shape for shape in frame.shapes if isinstance(shape, Text) and not shape.spread]
    behind = draw(frame.prepared.image, (s for s in frame.shapes if not isinstance(s, Text) or s.spread))
    anchors = [anchor for anchor in frame.anchors if anchor.label_box]
    owners = Image.new("I", frame.size, -1)
    for index, anchor in enumerate(anchors):
        assert anchor.label_box
        owners.paste(index, anchor.label_box.pixels())
    found: dict[int, Label] = {}
    for text in texts:
        width, height, *_ = measure(text.text, text.size)
        ink = np.asarray(_coverage((width, height), [text._replace(x=0, y=0)]))
        owner = np.asarray(owners.crop((text.x, text.y, text.x + 1, text.y + 1))).item()
        if owner >= 0 and ink.any():
            under = np.asarray(behind.crop((text.x, text.y, text.x + width, text.y + height)))
            ratios = contrast(under[ink >= ink.max() / 2], np.array(text.color))
            found[owner] = Label(anchors[owner], text.size, float(np.quantile(ratios, 1 / 3)))
    return [found[index] for index in sorted(found)]


def stroke_contrasts(frame: Frame) -> NDArray[Any]:
    """For each pixel of the lines and dots, their best contrast with the picture nearby."""
    strokes = [shape for shape in frame.shapes if not isinstance(shape, Text | Area)]
    covered = _coverage(frame.size, strokes)
    for anchor in frame.anchors:
        if anchor.label_box:  # a plate need not stand out
            covered.paste(0, anchor.label_box.pixels())
    cover = np.asarray(covered)
    ys, xs = np.nonzero(cover > cover.max() / 2)
    photo = frame.prepared.image
    ratios = contrast(np.asarray(draw(photo, strokes))[ys, xs], np.asarray(photo)[ys, xs])
    rows, columns = ys // _SQUARE + 1, xs // _SQUARE + 1
    best = np.ones((frame.size[1] // _SQUARE + 3, frame.size[0] // _SQUARE + 3))
    np.maximum.at(best, (rows, columns), ratios)
    near: NDArray[Any] = np.max([best[rows + i, columns + j] for i, j in product((-1, 0, 1), repeat=2)], 0)
    return near

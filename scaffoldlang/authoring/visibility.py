"""How well the marks of a frame show, and how much they hide, measured on its pixels."""

from collections.abc import Iterable
from itertools import product
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from scaffoldlang.core.font import measure
from scaffoldlang.core.scene import Anchor, Frame
from scaffoldlang.core.shapes import Area, Line, Rgb, Shape, Text
from scaffoldlang.marks.content import EDGE, clear_borders, grey_steps
from scaffoldlang.marks.regions import as_rows
from scaffoldlang.renderers.raster import draw

_LEVELS = np.arange(256) / 255
_LINEAR = np.where(_LEVELS <= 0.04045, _LEVELS / 12.92, ((_LEVELS + 0.055) / 1.055) ** 2.4)
_SQUARE = 6
"""Lines and dots are judged over 3 x 3 squares of this side, so that their outlines count."""
_STRIP_PIXELS = 500_000


class Label(NamedTuple):
    anchor: Anchor
    size: int
    """The font size, in canvas pixels."""
    contrast: float
    """With what lies behind it. Two thirds of its ink have at least this."""


def contrast(first: NDArray[Any], second: NDArray[Any]) -> NDArray[Any]:
    """WCAG's ratio, from 1 to 21, of sRGB colours along the last axis."""
    one, other = (_LINEAR.take(colors) @ (0.2126, 0.7152, 0.0722) + 0.05 for colors in (first, second))
    ratios: NDArray[Any] = np.maximum(one, other) / np.minimum(one, other)
    return ratios


def _coverage(size: tuple[int, int], shapes: Iterable[Shape]) -> Image.Image:
    """How opaque the shapes are at each pixel."""
    full = cast("Rgb", 255)  # one channel takes a quarter of the memory
    return draw(Image.new("L", size), (shape._replace(color=full) for shape in shapes))


def hidden_share(frame: Frame) -> float:
    """Of the picture, without its margins. A half-transparent pixel counts half."""
    counts = _coverage(frame.size, frame.shapes).crop(frame.view.pixels()).histogram()
    return float(np.average(np.arange(256), weights=counts) / 255)


def hidden_content(frame: Frame) -> float:
    """The share of the picture's edges, such as those of letters, that lie under marks or in labels' boxes.

    The border of a region that came with the image does not count, since its outline stands in for it.
    """
    content = grey_steps(frame.prepared.image) > EDGE
    boxes = [frame.transform.box(a.region) for a in frame.anchors if a.mark == "marks" and not a.shaped]
    clear_borders(content, as_rows(boxes))
    not_outlines = (s for s in frame.shapes if not (isinstance(s, Line) and s.points[0] == s.points[-1]))
    cover = _coverage(frame.size, not_outlines)
    for box in _label_boxes(frame):
        cover.paste(255, box)
    x0, y0, x1, y1 = frame.view.pixels()
    shown = np.s_[y0 + 1 : y1, x0 + 1 : x1]  # the step from a margin to the picture is no content
    covered = np.asarray(cover)[shown][content[shown]] > 127
    return float(covered.mean()) if len(covered) else 0


def astray(frame: Frame) -> list[Anchor]:
    """The labels whose centre is not in their own region, but in another that does not contain it."""
    found, back = [], frame.transform.inverse()
    for group in dict.fromkeys((anchor.mark, anchor.axis) for anchor in frame.anchors):
        anchors = [anchor for anchor in frame.anchors if (anchor.mark, anchor.axis) == group]
        x0, y0, x1, y1 = as_rows([anchor.region for anchor in anchors if not anchor.shaped]).T
        for anchor in anchors:
            if anchor.label_box and not anchor.region.holds(centre := back.point(anchor.label_box.center)):
                (x, y), (left, top, right, bottom) = centre, anchor.region
                under = (x0 <= x) & (x <= x1) & (y0 <= y) & (y <= y1)
                around = (x0 <= left) & (right <= x1) & (y0 <= top) & (bottom <= y1)
                found += [anchor] * bool((under & ~around).any())
    return found


def labels(frame: Frame) -> list[Label]:
    texts = [shape for shape in frame.shapes if isinstance(shape, Text) and not shape.spread]
    behind = draw(frame.prepared.image, (s for s in frame.shapes if not isinstance(s, Text) or s.spread))
    anchors = [anchor for anchor in frame.anchors if anchor.label_box]
    x0, y0, x1, y1 = np.reshape(_label_boxes(frame), (-1, 4)).T.copy()
    found: dict[int, Label] = {}
    for text in texts:
        width, height, *_ = measure(text.text, text.size, text.bold)
        ink = np.asarray(_coverage((width, height), [text._replace(x=0, y=0)]))
        owners = np.flatnonzero((x0 <= text.x) & (text.x < x1) & (y0 <= text.y) & (text.y < y1))
        if len(owners) and ink.any():
            under = np.asarray(behind.crop((text.x, text.y, text.x + width, text.y + height)))
            ratios = contrast(under[ink >= ink.max() / 2], np.array(text.color))
            found[owners[-1]] = Label(anchors[owners[-1]], text.size, float(np.quantile(ratios, 1 / 3)))
    return [found[index] for index in sorted(found)]


def _label_boxes(frame: Frame) -> list[tuple[int, int, int, int]]:
    return [anchor.label_box.pixels() for anchor in frame.anchors if anchor.label_box]


def faint_share(frame: Frame, least: float) -> float:
    """Of the pixels of the lines and dots, those that have a contrast of `least` nowhere nearby."""
    strokes = [shape for shape in frame.shapes if not isinstance(shape, Text | Area)]
    cover = _coverage(frame.size, strokes)
    for box in _label_boxes(frame):  # a plate need not stand out
        cover.paste(0, box)
    if not (fullest := cast("int", cover.getextrema()[1])):
        return 0
    photo, (width, height) = frame.prepared.image, frame.size
    drawn, step = draw(photo, strokes), max(1, _STRIP_PIXELS // width)
    rows, cols = height // _SQUARE + 1, width // _SQUARE + 1
    pixels, clear = np.zeros(rows * cols, int), np.zeros(rows * cols, bool)
    for top in range(0, height, step):  # as one array, a large photo would take gigabytes
        strip = 0, top, width, min(height, top + step)
        if len(at := np.flatnonzero(np.asarray(cover.crop(strip)) > fullest // 2)):
            over, under = (np.asarray(each.crop(strip)).reshape(-1, 3).take(at, 0) for each in (drawn, photo))
            squares = (top + at // width) // _SQUARE * cols + at % width // _SQUARE
            np.add.at(pixels, squares, 1)
            clear[squares[contrast(over, under) >= least]] = True
    around = np.pad(clear.reshape(rows, cols), 1)
    near = np.any([around[i : i + rows, j : j + cols] for i, j in product(range(3), repeat=2)], axis=0)
    return float(pixels[~near.ravel()].sum() / pixels.sum())

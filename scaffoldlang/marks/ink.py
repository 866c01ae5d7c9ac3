"""Choosing a colour that shows on the pixels under a mark."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageColor

from scaffoldlang.core.geometry import Box, Point
from scaffoldlang.core.shapes import BLACK, WHITE, Rgb

_BUSY = 20
"""The deviation of grey, out of 255, above which neither black nor white can be trusted to show."""


class Ink(NamedTuple):
    color: Rgb
    back: Rgb
    """Black or white, whichever sets `color` off."""
    busy: bool = False
    """The colour needs `back` behind it to be seen."""


@lru_cache(maxsize=256)
def rgb(color: str) -> Rgb:
    red, green, blue, *_ = ImageColor.getrgb(color)
    return red, green, blue


def fixed_ink(color: Rgb) -> Ink:
    grey = 0.299 * color[0] + 0.587 * color[1] + 0.114 * color[2]
    return Ink(color, BLACK if grey >= 128 else WHITE)


def choose_ink(rule: str, image: Image.Image, boxes: Iterable[Box], point: Point) -> Ink:
    """`auto` looks at all of `boxes`; `binary` and `complementary` at the one pixel under `point`."""
    if rule == "auto":
        data = b"".join([image.crop(box).convert("L").tobytes() for box in boxes])
        grey = np.frombuffer(data, np.uint8).astype(np.int64)  # whole numbers sum alike on every machine
        count, total, squares = len(grey), int(grey.sum()), int(grey @ grey)
        busy = squares * count - total * total > (_BUSY * count) ** 2
        # Where a plate is needed anyway, black on white is read more surely than white on black.
        return Ink(BLACK, WHITE, busy) if busy or total >= 128 * count else Ink(WHITE, BLACK)
    if rule not in ("binary", "complementary"):
        return fixed_ink(rgb(rule))
    x, y = Box(0, 0, image.width - 1, image.height - 1).nearest(point)
    pixel = image.getpixel((int(x), int(y)))
    assert isinstance(pixel, tuple)
    if rule == "binary":
        return fixed_ink(BLACK if sum(pixel) / 3 >= 127.5 else WHITE)
    return fixed_ink((255 - pixel[0], 255 - pixel[1], 255 - pixel[2]))

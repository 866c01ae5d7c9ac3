"""Choosing a colour that shows on the pixels under a mark."""

import math
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor

from scaffoldlang.core.geometry import Box, Point
from scaffoldlang.core.lazy import lazy
from scaffoldlang.core.shapes import BLACK, WHITE, Rgb

_BUSY = 20
"""The deviation of grey, out of 255, above which neither black nor white can be trusted to show."""
_FLAT = 0.7
_CROP_COST = 25_000
"""Cropping one label's box takes as long as turning this many pixels grey."""


class Ink(NamedTuple):
    color: Rgb
    back: Rgb
    """Black or white, whichever sets `color` off."""
    busy: bool = False
    """The colour needs `back` behind it to be seen."""


_DARK, _LIGHT, _PLATED = Ink(BLACK, WHITE), Ink(WHITE, BLACK), Ink(BLACK, WHITE, busy=True)


@lru_cache(maxsize=256)
def rgb(color: str) -> Rgb:
    red, green, blue, *_ = ImageColor.getrgb(color)
    return red, green, blue


def fixed_ink(color: Rgb) -> Ink:
    grey = 0.299 * color[0] + 0.587 * color[1] + 0.114 * color[2]
    return Ink(color, BLACK if grey >= 128 else WHITE)


def _luminance(color: Rgb) -> float:
    """From 0 to 1. Above 0.3, white has a contrast of less than 3:1."""
    red, green, blue = (math.pow(level / 255, 2.2) for level in color)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


class Backdrop:
    """The prepared canvas, as marks look at it."""

    def __init__(self, image: Image.Image, labels: int) -> None:
        self._crops = math.prod(image.size) > _CROP_COST * labels
        self.size = image.size
        self.image = image
        self._pixels: Any = image.load()

    @lazy
    def _grey(self) -> NDArray[np.uint8]:
        return np.asarray(self.image.convert("L"))

    @lazy
    def is_photo(self) -> bool:
        """Whether much of it is a photo."""
        return self.flatness(Box(0, 0, *self.size), 128) < _FLAT

    def flatness(self, box: Box, samples: int) -> float:
        """The share of a lattice of pixels in `box` that are exactly as grey as the one to the left or above.

        It is 0.05 to 0.4 in most photos, and about 0.9 or more on screens and in drawings.
        """
        size = max(2, min(samples, int(box.width))), max(2, min(samples, int(box.height)))
        grey = np.asarray(self.image.resize(size, Image.Resampling.NEAREST, box).convert("L"))
        return float(((grey[1:, 1:] == grey[1:, :-1]) | (grey[1:, 1:] == grey[:-1, 1:])).mean())

    def _grey_in(self, box: Box) -> NDArray[np.uint8]:
        x0, y0, x1, y1 = map(int, box)
        if self._crops:
            return np.asarray(self.image.crop((x0, y0, x1, y1)).convert("L"))
        return self._grey[y0:y1, x0:x1]

    def pixel(self, point: Point) -> Rgb:
        pixel: Rgb = self._pixels[min(int(point[0]), self.size[0] - 1), min(int(point[1]), self.size[1] - 1)]
        return pixel

    def ink(self, rule: str, boxes: Iterable[Box], point: Point) -> Ink:
        """`auto` looks at all of `boxes`; `binary` and `complementary` at the one pixel under `point`."""
        if rule == "auto":
            count = total = squares = 0
            for box in boxes:
                grey = self._grey_in(box).astype(np.int64).ravel()  # whole numbers sum alike on every machine
                count += len(grey)
                total += int(grey.sum())
                squares += int(grey.dot(grey))
            if squares * count - total * total > (_BUSY * count) ** 2:
                # Where a plate is needed anyway, black on white is read more surely than white on black.
                return _PLATED
            # A vivid green is far lighter to the eye than its grey: white would not show on it.
            vivid = 90 * count <= total < 128 * count and _luminance(self.pixel(point)) > 0.3
            return _DARK if total >= 128 * count or vivid else _LIGHT
        if rule not in ("binary", "complementary"):
            return fixed_ink(rgb(rule))
        red, green, blue = self.pixel(point)
        if rule == "binary":
            return _DARK if (red + green + blue) / 3 >= 127.5 else _LIGHT
        return fixed_ink((255 - red, 255 - green, 255 - blue))

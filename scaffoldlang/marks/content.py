"""How much of a picture's content a label would hide, wherever it were put."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from scaffoldlang.core.geometry import Size

Bytes = NDArray[np.uint8]
Ints = NDArray[np.intp]

EDGE = 40
"""A pixel is content if its grey differs by more than this from its left or upper neighbour's."""
_FAINT_EDGE = 10
"""Pale grey text has steps little larger than this, and is worth keeping too."""
_FULL = 3
"""The weight of an edge. A faint one weighs 1."""
_BORDER = 2
_STRIP = 8
"""The widest window, after reduction. A label is measured as several windows side by side."""
_BAND = 100_000
"""Pixels are worked on in bands of this many. These stay in the cache and need no fresh memory."""


def _bands(size: int) -> list[slice]:
    return [slice(start, min(size, start + _BAND)) for start in range(0, size, _BAND)]


def grey_steps(image: Image.Image) -> Bytes:
    """For each pixel, the larger of the steps in grey from its left and its upper neighbour."""
    grey = np.asarray(image if image.mode == "L" else image.convert("L"))
    flat, width = grey.ravel(), image.width
    steps = np.zeros_like(flat)
    for shift in (1, width):
        for band in _bands(len(flat) - shift):
            here, before, into = flat[shift:][band], flat[band], steps[shift:][band]
            np.maximum(into, np.maximum(here, before) - np.minimum(here, before), out=into)
        if shift == 1:
            steps[::width] = 0  # the pixel before a row's first is at the far end of the picture
    return steps.reshape(grey.shape)


def clear_borders(pixels: NDArray[Any], boxes: NDArray[np.floating], reach: float = _BORDER) -> None:
    """Zeroes what lies within `reach` of the sides of `boxes`, which has a row for each."""
    ends = np.hstack([boxes - reach, boxes + reach]).round().clip(0).astype(int).tolist()
    for left, top, inner_right, inner_bottom, inner_left, inner_top, right, bottom in ends:
        pixels[top:inner_top, left:right] = pixels[inner_bottom:bottom, left:right] = 0
        pixels[top:bottom, left:inner_left] = pixels[top:bottom, inner_right:right] = 0


class ContentMap:
    """The weight of the edges under a label, at every place on a picture.

    The picture is first reduced by `step`, which must leave a label at most 20 px high: sums are bytes.
    """

    def __init__(
        self, image: Image.Image, smallest: Size, step: int, boxes: NDArray[np.floating], owners: NDArray[Any]
    ) -> None:
        """The borders of `boxes` count for nothing, being outlined anyway. Where `owners` is set, edges count
        double, since a control's own caption matters more than what lies round it.
        """
        grey = image.convert("L")
        steps = grey_steps(grey.reduce(step) if step > 1 else grey)
        clear_borders(steps, boxes / step, _BORDER / step)
        width, height = min(_STRIP, max(1, smallest[0] // step)), max(1, smallest[1] // step)
        self._step, self._stride, self._window = step, steps.shape[1], min(smallest[0], width * step)
        self._full = _FULL * width * height
        # A window that runs off the end of a row is never asked for, so the rows can be summed as one.
        self._sums = sums = steps.ravel()
        for band in _bands(len(sums)):
            weights = (sums[band] > EDGE // step).view(np.uint8) * np.uint8(_FULL - 1)
            weights += (sums[band] > _FAINT_EDGE // min(step, 2)).view(np.uint8)
            np.add(weights, weights * (owners.ravel()[band] > 0).view(np.uint8), out=sums[band])
        for band in _bands(len(sums)):
            reach = sums[band.start : band.stop + (height - 1) * self._stride + width - 1]
            if len(reach) >= (height - 1) * self._stride + width and reach.any():
                columns = np.minimum(_moving_sum(reach, height, self._stride), np.uint8(255 // _STRIP))
                windows = _moving_sum(columns, width, 1)
                sums[band.start : band.start + len(windows)] = windows

    def share(self, xs: Ints, ys: Ints, widths: Ints) -> NDArray[np.float32]:
        """About what share of each label is content, in the shape (labels, ys, xs).

        `xs` and `ys` have a row for each label, with the places of its top left corner.
        """
        rows = (ys // self._step * self._stride)[:, :, None]
        spare, windows = (widths - self._window)[:, None], -(-int(widths.max()) // self._window)
        total = np.zeros((len(xs), ys.shape[1], xs.shape[1]), np.float32)
        for window in range(windows):
            cols = (xs + spare * window // max(1, windows - 1)) // self._step
            total += self._sums.take(rows + cols[:, None, :], mode="clip")
        return total / np.float32(windows * self._full)


def _moving_sum(values: Bytes, count: int, stride: int) -> Bytes:
    """The sums of `count` values that lie `stride` apart, in log(count) passes.

    This is several times quicker than a summed-area table, whose running sums cannot be vectorised.
    """
    sums, summed = values, 1
    for bit in f"{count:b}"[1:]:
        sums, summed = sums[: -summed * stride] + sums[summed * stride :], 2 * summed
        if bit == "1":
            sums = sums[:-stride]
            sums += values[summed * stride :]
            summed += 1
    return sums

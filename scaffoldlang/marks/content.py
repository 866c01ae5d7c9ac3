"""How much of a picture's content a label would hide, wherever it were put."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from scaffoldlang.core.geometry import Size

EDGE = 40
"""A pixel is content if its grey differs by more than this from its left or upper neighbour's."""
_FAINT_EDGE = 10
"""Pale grey text has steps no larger than this, and is worth keeping too."""
_BORDER = 2
_FULL = 3
"""The weight of an edge. A faint one weighs 1."""


def grey_steps(image: Image.Image) -> NDArray[np.uint8]:
    """For each pixel, the larger of the steps in grey from its left and its upper neighbour."""
    grey = np.asarray(image.convert("L"))
    flat, width = grey.ravel(), grey.shape[1]
    steps = np.zeros_like(flat)
    for shift in (1, width):
        step = np.maximum(flat[shift:], flat[:-shift])
        step -= np.minimum(flat[shift:], flat[:-shift])
        np.maximum(steps[shift:], step, out=steps[shift:])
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
    """The weight of the edges under a window of one size, at every place on a picture.

    The picture is first reduced by `step`, so that a window is a few dozen pixels whatever the labels' size.
    """

    def __init__(
        self,
        image: Image.Image,
        window: Size,
        step: int,
        boxes: NDArray[np.floating],
        marked: NDArray[np.bool_],
    ) -> None:
        """The borders of `boxes` count for nothing, being outlined anyway. `marked` pixels count double."""
        steps = grey_steps(image.reduce(step) if step > 1 else image)
        clear_borders(steps, boxes / step, _BORDER / step)
        self._step, self._window = step, window
        self._stride = steps.shape[1]
        weights = (steps.ravel() > EDGE // step).view(np.uint8)
        weights *= _FULL - 1
        weights += (steps.ravel() > _FAINT_EDGE // min(step, 2)).view(np.uint8)
        weights += weights * marked.ravel().view(np.uint8)
        width, height = (max(1, side // step) for side in window)
        # A window that runs off the end of a row is never asked for, so the rows can be summed as one.
        self._sums = _moving_sum(_moving_sum(weights, height, self._stride).astype(np.uint16), width, 1)
        self._full = _FULL * width * height

    def share(
        self, xs: NDArray[np.intp], ys: NDArray[np.intp], widths: NDArray[np.intp]
    ) -> NDArray[np.float32]:
        """The share of each label that is content, in the shape (labels, ys, xs).

        A label is as high as the window and at least as wide. `xs` and `ys` have a row for each label, with
        the places of its top left corner.
        """
        rows = (ys // self._step * self._stride)[:, :, None]
        spare = (widths - self._window[0])[:, None]
        windows = -(-int(widths.max()) // self._window[0])
        total = np.zeros((len(xs), ys.shape[1], xs.shape[1]), np.float32)
        for window in range(windows):
            cols = (xs + spare * window // max(1, windows - 1)) // self._step
            total += self._sums.take(rows + cols[:, None, :], mode="clip")
        return total / np.float32(windows * self._full)


def _moving_sum(values: NDArray[np.integer], count: int, stride: int) -> NDArray[np.integer]:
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

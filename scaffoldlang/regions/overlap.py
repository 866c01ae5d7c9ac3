"""Choosing among regions that show the same thing."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def box_iou(first: ArrayLike, second: ArrayLike) -> NDArray[np.float64]:
    """Intersection over union, of each box [x0, y0, x1, y1] in `first` with each in `second`."""
    a, b = np.asarray(first, float).reshape(-1, 1, 4), np.asarray(second, float).reshape(1, -1, 4)
    shared = (np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])).clip(0).prod(2)
    both = (a[..., 2:] - a[..., :2]).prod(2) + (b[..., 2:] - b[..., :2]).prod(2)
    ratio: NDArray[np.float64] = shared / np.maximum(both - shared, 1e-12)
    return ratio


def distinct(boxes: ArrayLike, worth: ArrayLike, max_iou: float, limit: int) -> list[int]:
    """Non-maximum suppression: the best boxes in order, without those that overlap a better one too much."""
    corners = np.asarray(boxes, float).reshape(-1, 4)
    left, kept = np.argsort(-np.asarray(worth, float), kind="stable"), list[int]()
    while len(left) and len(kept) < limit:
        kept.append(int(left[0]))
        left = left[1:][box_iou(corners[left[0]], corners[left[1:]])[0] <= max_iou]
    return kept

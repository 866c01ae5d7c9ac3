"""Masks, kept run-length encoded as COCO writes them, and their outlines."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scaffoldlang.core.geometry import Box, Point, Size
from scaffoldlang.core.lazy import lazy
from scaffoldlang.core.picture import MAX_PIXELS

Bools = NDArray[np.bool_]
Ints = NDArray[np.int64]
Ring = tuple[Point, ...]
MAX_RUNS = 500_000
_MAX_DIGITS = 7
"""How many characters, of five bits each, one run of a compressed mask may take."""


@dataclass(frozen=True)
class Mask:
    """Some pixels of a picture. It may have holes, and several parts."""

    size: Size
    counts: str
    """COCO's compressed run lengths: down each column in turn, starting with a run that is not set."""

    @classmethod
    def read(cls, value: Any) -> "Mask":
        """From a 2-D array or an image with at most two values, or from COCO's RLE. Raises ValueError."""
        if isinstance(value, Mask):
            return value
        if not isinstance(value, Mapping):
            return cls._from_array(np.asarray(value))
        (height, width), counts = map(int, value["size"]), value["counts"]
        text = counts.decode() if isinstance(counts, bytes) else counts
        runs = _decompress(text) if isinstance(text, str) else np.asarray(counts, np.int64)
        if not (width > 0 and 0 < width * height <= MAX_PIXELS and runs.ndim == 1):
            raise ValueError
        if not (runs.min() >= 0 and runs.max() <= MAX_PIXELS and runs.sum() == width * height):
            raise ValueError
        return cls((width, height), _compress(runs))

    @classmethod
    def _from_array(cls, array: NDArray[Any]) -> "Mask":
        if array.ndim == 3 and 1 in (array.shape[0], array.shape[2]):
            array = array[0] if len(array) == 1 else array[..., 0]
        if array.ndim != 2 or array.dtype.kind not in "biuf" or not 0 < array.size <= MAX_PIXELS:
            raise ValueError
        if array.dtype != bool and not ((array == 0) | (array == array.max()) & (array > 0)).all():
            raise ValueError
        height, width = array.shape
        columns = np.flatnonzero(array.any(axis=0))
        first, last = (columns[0], columns[-1] + 1) if len(columns) else (0, 0)
        flat = array[:, first:last].astype(bool).ravel(order="F")
        changes = np.flatnonzero(np.diff(flat, prepend=False, append=False)) + first * height
        runs = np.diff(changes[changes < array.size], prepend=0, append=array.size)
        return cls((width, height), _compress(runs))

    def to_json(self) -> dict[str, Any]:
        return {"size": [self.size[1], self.size[0]], "counts": self.counts}

    def __reduce__(self) -> tuple[Any, ...]:
        return Mask, (self.size, self.counts)

    @lazy
    def _ends(self) -> Ints:
        """Where each run ends, counting pixels down each column in turn."""
        return np.cumsum(_decompress(self.counts))

    @lazy
    def area(self) -> int:
        return int((self._ends[1::2] - self._ends[:-1:2]).sum())

    @lazy
    def bounds(self) -> Box:
        starts, ends = self._ends[:-1:2], self._ends[1::2]
        if not (filled := ends > starts).any():
            return Box(0, 0, 0, 0)
        height = self.size[1]
        (x0, y0), (x1, y1) = np.divmod(starts[filled], height), np.divmod(ends[filled] - 1, height)
        top, bottom = (0, height - 1) if (x1 > x0).any() else (y0.min(), y1.max())
        return Box(int(x0[0]), int(top), int(x1[-1]) + 1, int(bottom) + 1)

    def holds(self, xs: NDArray[Any], ys: NDArray[Any]) -> Bools:
        """Whether the pixel under each point is set. `xs` and `ys` are broadcast against each other."""
        width, height = self.size
        index = np.floor(xs).astype(np.int64) * height + np.floor(ys).astype(np.int64)
        inside = (xs >= 0) & (xs < width) & (ys >= 0) & (ys < height)
        held: Bools = inside & (np.searchsorted(self._ends, index, side="right") % 2 == 1)
        return held

    def pixels(self) -> Bools:
        """The part of the mask within `bounds`, by row and column."""
        x0, y0, x1, y1 = self.bounds.pixels()
        height = self.size[1]
        runs = np.diff(self._ends.clip(x0 * height, x1 * height), prepend=x0 * height)
        return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(-1, height).T[y0:y1]

    def scaled(self, scale: float) -> "Mask":
        width, height = (max(1, round(side * scale)) for side in self.size)
        if width * height > MAX_PIXELS:
            raise ValueError
        xs, ys = (np.arange(width) + 0.5) / width, (np.arange(height) + 0.5) / height
        return self._from_array(self.holds(xs * self.size[0], ys[:, None] * self.size[1]))

    @lazy
    def outlines(self) -> tuple[Ring, ...]:
        """The closed paths along the edges of its pixels, round each part and each hole."""
        padded = np.pad(self.pixels(), 1)
        a, b, c, d = padded[:-1, :-1], padded[:-1, 1:], padded[1:, :-1], padded[1:, 1:]
        # A path turns where an odd number of four pixels is set, and twice where two meet at a corner.
        turns = (a ^ b ^ c ^ d).view(np.uint8) + 2 * ((a == d) & (b == c) & (a != b)).view(np.uint8)
        ys, xs = turns.nonzero()
        ys, xs = np.repeat(ys, turns[ys, xs]), np.repeat(xs, turns[ys, xs])
        # Turns pair up along each row, where they are neighbours already, and along each column.
        by_column = np.lexsort((ys, xs))
        vertical = np.empty_like(by_column)
        vertical[by_column] = by_column.reshape(-1, 2)[:, ::-1].ravel()
        points = list(zip((xs + self.bounds.x0).tolist(), (ys + self.bounds.y0).tolist(), strict=True))
        partner, seen, rings = vertical.tolist(), [False] * len(points), []
        for start in range(0, len(points), 2):
            ring, at = list[Point](), start
            while not seen[at]:
                seen[at] = seen[at ^ 1] = True
                ring += points[at], points[at ^ 1]
                at = partner[at ^ 1]
            if ring:
                rings.append(tuple(ring))
        return tuple(rings)


def _compress(runs: Ints) -> str:
    """Each run is stored as its difference from the one before last, five bits to a character."""
    if len(runs) > MAX_RUNS:
        raise ValueError
    values = runs.copy()
    values[3:] -= runs[1:-2]
    shifted = values[:, None] >> 5 * np.arange(_MAX_DIGITS)
    more = (shifted < -16) | (shifted >= 16)
    used = np.pad(more[:, :-1], ((0, 0), (1, 0)), constant_values=True)
    return ((shifted & 31) + 32 * more + 48)[used].astype(np.uint8).tobytes().decode()


def _decompress(counts: str) -> Ints:
    codes = np.frombuffer(counts.encode("ascii"), np.uint8).astype(np.int64) - 48
    if not (len(codes) and codes.min() >= 0 and codes.max() < 64 and codes[-1] < 32):
        raise ValueError
    lasts = np.flatnonzero(codes < 32)
    digits = np.diff(lasts, prepend=-1)
    if digits.max() > _MAX_DIGITS:
        raise ValueError
    firsts = lasts - digits + 1
    places = np.arange(len(codes)) - np.repeat(firsts, digits)
    runs: Ints = np.add.reduceat((codes & 31) << 5 * places, firsts) - ((codes[lasts] >> 4) << 5 * digits)
    runs[1::2], runs[2::2] = np.cumsum(runs[1::2]), np.cumsum(runs[2::2])
    return runs

"""Where objects may stand: a lattice of slots, clear of the quarter lines and of the row labels."""

import math
from dataclasses import dataclass
from itertools import pairwise, product
from random import Random

from scaffoldlang.core.errors import InputError
from scaffoldlang.core.geometry import Box, Size

BANDS = 4
MIN_PITCH = 12

Slot = tuple[range, range]
"""The values that x0 and y0 of one object may take."""


@dataclass(frozen=True)
class SlotGrid:
    side: int
    """Of every object, in pixels."""
    columns: tuple[range, ...]
    bands: tuple[tuple[range, ...], ...]
    """The lattice's rows in each quarter of the height."""

    @property
    def capacity(self) -> int:
        """How many objects fit when the bands share them evenly."""
        return len(self.columns) * BANDS * min(map(len, self.bands)) if len(self.columns) > 1 else 0

    def slots(self, band: int | None = None) -> list[Slot]:
        rows = [row for rows in self.bands for row in rows] if band is None else self.bands[band]
        return list(product(self.columns, rows))

    def box(self, slot: Slot, rng: Random) -> Box:
        x, y = rng.choice(slot[0]), rng.choice(slot[1])
        return Box(x, y, x + self.side, y + self.side)


def lay_out(size: Size, objects: int, patch: int | None, pitch: float | None = None) -> SlotGrid:
    """Slots on the patches if `patch` is given; else at most `pitch` apart, and about half of them free."""
    if patch:
        lattice = _on_patches(size, patch)
    else:
        per_quarter = max(1, math.ceil(min(size) / BANDS / pitch)) if pitch else 1
        while True:
            lattice = _spread(size, max(MIN_PITCH, min(size) // BANDS // per_quarter))
            per_quarter += 1
            if lattice.capacity >= 2 * objects or min(size) // BANDS // per_quarter < MIN_PITCH:
                break
    if lattice.capacity < objects:
        grid = f" on patches of {patch} px" if patch else ""
        raise InputError(
            f"{size[0]}x{size[1]} px has room for {lattice.capacity} objects{grid}, not {objects}: "
            "raise --size or lower --objects"
        )
    return lattice


def _margin(pitch: int) -> int:
    """Leaves an object of 22 px in a patch of 28."""
    return max(2, round(pitch * 3 / 28))


def _quarters(size: Size) -> tuple[list[float], list[float]]:
    """The edges of the quarters along x and y. The first eighth of the width is kept for row labels."""
    xs, ys = ([side * k / BANDS for k in range(BANDS + 1)] for side in size)
    return [size[0] / 8, *xs[1:]], ys


def _spread(size: Size, pitch: int) -> SlotGrid:
    margin = _margin(pitch)
    side = pitch - 2 * margin - pitch // 12

    def cut(start: float, end: float) -> tuple[range, ...]:
        count = int((end - start) // pitch)
        edges = [math.ceil(start + (end - start) * k / max(count, 1)) for k in range(count + 1)]
        return tuple(range(a + margin, b - margin - side + 1) for a, b in pairwise(edges))

    xs, ys = _quarters(size)
    columns = tuple(column for ends in pairwise(xs) for column in cut(*ends))
    return SlotGrid(side, columns, tuple(cut(*ends) for ends in pairwise(ys)))


def _on_patches(size: Size, patch: int) -> SlotGrid:
    margin = _margin(patch)
    side = patch - 2 * margin

    def cut(start: float, end: float) -> tuple[range, ...]:
        corners = range(margin, int(end), patch)
        return tuple(range(at, at + 1) for at in corners if start + 2 <= at <= end - 2 - side)

    xs, ys = _quarters(size)
    columns = tuple(column for ends in pairwise(xs) for column in cut(*ends))
    return SlotGrid(side, columns, tuple(cut(*ends) for ends in pairwise(ys)))

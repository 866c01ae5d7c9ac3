"""Finding the point that lies deepest inside a region."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from scaffoldlang.core.geometry import Box, Point
from scaffoldlang.marks.masks import Bools

Floats = NDArray[np.float64]
_SCANLINES = 31
_SHARES = (0.5, 0.3, 0.7, 0.15, 0.85)
_SAMPLES = 47


def samples(bounds: Box) -> tuple[Floats, Floats]:
    """The x and y of a lattice over `bounds`, which has a point at its centre."""

    def along(start: float, length: float) -> Floats:
        even = start + length * (np.arange(_SAMPLES) + 0.5) / _SAMPLES
        # What is left of a full container is often just its padding.
        return np.r_[start + 1.5, even, start + length - 1.5] if length > 3 * _SAMPLES else even

    return along(bounds.x0, bounds.width), along(bounds.y0, bounds.height)


def polygon_covers(ring: Sequence[Point], xs: Floats, ys: Floats) -> Bools:
    """Which points of a lattice lie inside, by row and column: those past an odd number of edges."""
    start = np.array(ring, float)
    (x0, y0), (x1, y1) = start.T, np.roll(start, -1, axis=0).T
    rows, edges = ((y0 <= ys[:, None]) != (y1 <= ys[:, None])).nonzero()
    crossings = x0[edges] + (x1 - x0)[edges] * (ys[rows] - y0[edges]) / (y1 - y0)[edges]
    passed = np.zeros((len(ys), len(xs) + 1), np.uint8)
    np.add.at(passed, (rows, np.searchsorted(xs, crossings)), 1)
    inside: Bools = passed[:, :-1].cumsum(axis=1) % 2 == 1
    return inside


def deepest_sample(inside: Bools, xs: Floats, ys: Floats, bounds: Box) -> Point | None:
    """Of the lattice points that are `inside`, the furthest from the others and from the edge of `bounds`."""
    if not inside.any():
        return None
    # The squared distance transform is separable: first along each row, then down each column.
    to_side, to_end = np.minimum(xs - bounds.x0, bounds.x1 - xs), np.minimum(ys - bounds.y0, bounds.y1 - ys)
    before = np.maximum.accumulate(np.where(inside, -np.inf, xs), axis=1)
    after = np.minimum.accumulate(np.where(inside, np.inf, xs)[:, ::-1], axis=1)[:, ::-1]
    across = np.minimum(np.minimum(xs - before, after - xs), to_side) ** 2
    depth = np.minimum((across + (ys[:, None, None] - ys[:, None]) ** 2).min(axis=1), to_end[:, None] ** 2)
    off_centre = np.hypot(xs - bounds.center[0], ys[:, None] - bounds.center[1])
    row, col = np.divmod(np.where(inside, np.sqrt(depth) - 1e-3 * off_centre, -np.inf).argmax(), len(xs))
    return float(xs[col]), float(ys[row])


def deepest_in_polygon(ring: Sequence[Point]) -> tuple[float, Point]:
    """How far the point lies from the outline, and the point."""
    start = np.array(ring, float)
    (x0, y0), (dx, dy) = start.T, (np.roll(start, -1, axis=0) - start).T
    bounds = Box.around(ring)
    xs, ys = _inside(x0, y0, dx, dy, bounds.y0 + bounds.height * (np.arange(_SCANLINES) + 0.5) / _SCANLINES)
    if not len(xs):
        return 0, ring[0]
    across, down = xs[:, None] - x0, ys[:, None] - y0
    along = np.clip((across * dx + down * dy) / np.maximum(dx * dx + dy * dy, 1e-12), 0, 1)
    depth = np.sqrt(((across - along * dx) ** 2 + (down - along * dy) ** 2).min(1))
    # Of equally deep points, as in a long rectangle, the one nearest the middle.
    best = np.argmax(depth - 1e-3 * np.sqrt((xs - bounds.center[0]) ** 2 + (ys - bounds.center[1]) ** 2))
    return float(depth[best]), (float(xs[best]), float(ys[best]))


def _inside(x0: Floats, y0: Floats, dx: Floats, dy: Floats, scanlines: Floats) -> tuple[Floats, Floats]:
    """Points on each scanline's two widest runs between edges: inside, however thin the polygon is."""
    ys = scanlines[:, None]
    crossed = (y0 <= ys) != (y0 + dy <= ys)
    crossings = np.sort(x0 + dx * (ys - y0) / np.where(crossed, dy, np.nan))  # NaN sorts last
    starts, ends = crossings[:, :-1:2], crossings[:, 1::2]
    widest = np.arange(len(ys))[:, None], np.argsort(starts - ends, kind="stable")[:, :2]
    xs = starts[widest][..., None] + (ends - starts)[widest][..., None] * _SHARES
    found = ~np.isnan(xs)
    return xs[found], scanlines[found.nonzero()[0]]

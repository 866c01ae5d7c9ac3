"""Which crops a scan scores next, and where their scores put the target.

The best crop alone is a poor guide: a crop that shows a corner of the target may score highest, and a small
one may show too little of it to be recognised. So all scores are weighed. For each box b that the target
might fill, let c_i(b) be the share of b that lies in crop i. The log odds y_i of the n crops are taken to
rise linearly with c_i(b), with an unknown offset, slope and noise. The posterior of b is then about

    p(b) ~ prior(b) * (1 - R * r(b)^2) ^ (-n / 2),

where r(b) is the correlation of y with c(b), or 0 if that is negative. It does not depend on how well the
model is calibrated. Since c is a product of one share along x and one along y, sums over crops are matrix
products.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scaffoldlang.compiler.blocks import Zoom
from scaffoldlang.compiler.zoom import in_whole_pixels
from scaffoldlang.core.geometry import Box, Point

Floats = NDArray[np.float64]

_SIDES = np.array([0.03, 0.06, 0.11, 0.2, 0.33, 0.5])
"""The widths and heights that the target may have, as shares of the area that is searched."""
_POSITIONS = 40
"""The places that it may have along each axis of that area."""
_RELIABILITY = 0.9
"""R: no box is trusted to explain more than this share of the scores' variance."""
_SQUARENESS = 0.5
"""The log prior of a box is minus this times the squared log of its aspect ratio."""
_NEXT_SIZES = (0.5, 0.7, 1.0, 1.3)
"""What the next step may cut, as multiples of this step's cells."""
_SHOWN_SIZES = (1.0, 1.4, 2.0)
"""What the question may be put to, likewise."""
_ENOUGH = 0.85
"""The smallest window is taken that holds this share of what the largest would hold of the target."""
_PEAK = 8
"""A point is the mean of the likeliest window, weighted by this power of the chance of a hit."""


class Cell(NamedTuple):
    frame: int
    window: Box


class ScoredCell(NamedTuple):
    cell: Cell
    log_odds: float
    """That the cell holds the target."""


Steps = Sequence[Sequence[ScoredCell]]


def next_cells(wholes: Sequence[Cell], steps: Steps, zoom: Zoom) -> list[Cell]:
    """The cells of each picture at first, and then those of the `beam` likeliest windows."""
    parents = _Posterior(wholes, steps).windows(_NEXT_SIZES, zoom.beam) if steps else wholes
    return list(dict.fromkeys(cell for parent in parents for cell in _cut(parent, zoom)))


def likeliest(wholes: Sequence[Cell], steps: Steps) -> tuple[Cell, Point]:
    """A window that shows the target, and the point of it that is likeliest to lie on the target."""
    posterior = _Posterior(wholes, steps)
    (cell,) = posterior.windows(_SHOWN_SIZES, 1)
    return cell, posterior.point(cell)


def _cut(parent: Cell, zoom: Zoom) -> list[Cell]:
    """The cells of `parent` in reading order, each grown into its neighbours."""
    (x0, y0, *_), box = parent.window, parent.window
    width, height = box.width / zoom.cols, box.height / zoom.rows
    cells = (
        Box(x0 + col * width, y0 + row * height, x0 + (col + 1) * width, y0 + (row + 1) * height)
        for row in range(zoom.rows)
        for col in range(zoom.cols)
    )
    grown = (cell.grow(zoom.overlap * width, zoom.overlap * height) for cell in cells)
    return [Cell(parent.frame, in_whole_pixels(cell, box)) for cell in grown]


class _Spans:
    """The intervals that the target may fill along one axis."""

    def __init__(self, start: float, end: float) -> None:
        self.start, self.end = start, end
        middles = (np.arange(_POSITIONS) + 0.5) / _POSITIONS
        sides, middles = (each.ravel() for each in np.meshgrid(_SIDES, middles))
        fits = abs(middles - 0.5) + sides / 2 <= 0.52
        self.sides = sides[fits]
        self.lows = start + (end - start) * (middles[fits] - self.sides / 2)
        self.highs = self.lows + (end - start) * self.sides

    def shares(self, lows: Floats, highs: Floats) -> Floats:
        """The share of each interval (rows) that lies in each of these (columns)."""
        inside = np.minimum(self.highs[:, None], highs) - np.maximum(self.lows[:, None], lows)
        return np.asarray(inside.clip(0) / (self.highs - self.lows)[:, None])

    def slide(self, length: float) -> tuple[Floats, Floats]:
        """Intervals of that length, from one end of the axis to the other."""
        lows = np.linspace(self.start, max(self.start, self.end - length), _POSITIONS + 1)
        return lows, np.minimum(lows + length, self.end)


class _Area(NamedTuple):
    """The part of one picture in which the target is still sought."""

    whole: Cell
    xs: _Spans
    ys: _Spans
    cell: tuple[float, float]
    """The size of its latest cells."""


class _Posterior:
    def __init__(self, wholes: Sequence[Cell], steps: Steps) -> None:
        self._areas = []
        for whole in wholes:
            if latest := [each.cell.window for each in steps[-1] if each.cell.frame == whole.frame]:
                cut = Box.union(latest)
                x0, y0, x1, y1 = cut.grow(cut.width, cut.height).clip(whole.window)
                size = max(each.width for each in latest), max(each.height for each in latest)
                self._areas.append(_Area(whole, _Spans(x0, x1), _Spans(y0, y1), size))
        scored = [each for step in steps for each in step]
        logs = [self._log_posterior(area, scored) for area in self._areas]
        highest = max(each.max() for each in logs)
        self._weights = [np.exp(each - highest) for each in logs]

    @staticmethod
    def _log_posterior(area: _Area, scored: Sequence[ScoredCell]) -> Floats:
        """By the target's span along x (rows) and along y (columns)."""
        windows = np.array([each.cell.window for each in scored], float)
        here = np.array([each.cell.frame == area.whole.frame for each in scored])
        across = area.xs.shares(windows[:, 0], windows[:, 2]) * here
        down = area.ys.shares(windows[:, 1], windows[:, 3])
        # One imagined crop shows nothing and scores low, so that scores which are all high still count.
        y = np.array([each.log_odds for each in scored])
        y = np.append(y, min(y.min(), 0))
        n, y = len(y), y - y.mean()
        spread = across**2 @ (down**2).T - (across @ down.T) ** 2 / n
        r = (across * y[:-1]) @ down.T / np.sqrt((spread + 1e-4) * (y @ y + 1e-9))
        prior = -_SQUARENESS * np.log(area.xs.sides[:, None] / area.ys.sides) ** 2
        return np.asarray(prior - n / 2 * np.log1p(-_RELIABILITY * r.clip(0, 1) ** 2))

    def windows(self, sizes: Sequence[float], count: int) -> list[Cell]:
        """Each window holds as much as it can of what the ones before it leave of the target."""
        weights, chosen = list(self._weights), []
        for _ in range(count):
            options = [
                max(((*_fullest(area, weights[at], size), at) for at, area in enumerate(self._areas)))
                for size in sizes
            ]
            _, box, at = next(each for each in options if each[0] >= _ENOUGH * options[-1][0])
            (whole, xs, ys, _), edges = self._areas[at], np.array(box)[:, None]
            weights[at] = weights[at] * (1 - xs.shares(*edges[::2]) @ ys.shares(*edges[1::2]).T).clip(0)
            chosen.append(Cell(whole.frame, in_whole_pixels(box, whole.window)))
        return chosen

    def point(self, cell: Cell) -> Point:
        at = next(at for at, area in enumerate(self._areas) if area.whole.frame == cell.frame)
        (_, across, down, _), (x0, y0, x1, y1) = self._areas[at], cell.window
        xs, ys = np.linspace(x0, x1, _POSITIONS + 1), np.linspace(y0, y1, _POSITIONS + 1)
        in_x, in_y = (
            (spans.lows[:, None] <= each) & (each <= spans.highs[:, None])
            for spans, each in ((across, xs), (down, ys))
        )
        hits = in_x.T @ self._weights[at] @ in_y
        peak = (hits / hits.max()) ** _PEAK
        return float(peak.sum(1) @ xs / peak.sum()), float(peak.sum(0) @ ys / peak.sum())


def _fullest(area: _Area, weights: Floats, size: float) -> tuple[float, Box]:
    """The window of `size` cells that is expected to hold most of the target, and how much that is."""
    (x0, x1), (y0, y1) = area.xs.slide(size * area.cell[0]), area.ys.slide(size * area.cell[1])
    held = area.xs.shares(x0, x1).T @ weights @ area.ys.shares(y0, y1)
    i, j = np.unravel_index(held.argmax(), held.shape)
    return float(held[i, j]), Box(float(x0[i]), float(y0[j]), float(x1[i]), float(y1[j]))

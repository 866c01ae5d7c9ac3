"""The boxes, points and polygons that come with an image, in pixels of the upright source."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scaffoldlang.core.errors import InputError
from scaffoldlang.core.geometry import Box, Point
from scaffoldlang.core.lazy import lazy

MAX_REGIONS = 2000
MAX_VERTICES = 10_000
Floats = NDArray[np.float64]
_SCANLINES = 31
_SHARES = (0.5, 0.3, 0.7, 0.15, 0.85)
_SHAPES = ("box", "point", "polygon")
_FORMS = {
    "box": "four numbers [x0, y0, x1, y1], with x0 <= x1 and y0 <= y1 (not x, y, width, height)",
    "point": "[x, y]",
    "polygon": f"a list of 3 to {MAX_VERTICES:,} points [x, y]",
}


@dataclass(frozen=True)
class Region:
    bounds: Box
    rings: tuple[tuple[Point, ...], ...] = ()
    """A polygon's outlines. Empty for a box or a point."""
    id: str | int | None = None
    frame: int = 0

    @property
    def is_point(self) -> bool:
        return not (self.bounds.width or self.bounds.height)

    @lazy
    def point(self) -> Point:
        """The deepest point inside."""
        if not self.rings:
            return self.bounds.center
        return max((_deepest(ring) for ring in self.rings), key=lambda found: found[0])[1]


def _deepest(ring: Sequence[Point]) -> tuple[float, Point]:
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


def read_regions(marks: Iterable[Mapping[str, Any] | Region]) -> tuple[Region, ...]:
    """From a list of `{"box" | "point" | "polygon": ..., "id": ..., "image": ...}`."""
    if isinstance(marks, Mapping | str | bytes) or not isinstance(marks, Iterable):
        raise InputError('marks are a list, such as [{"box": [x0, y0, x1, y1]}, {"point": [x, y]}]')
    regions = []
    for number, mark in enumerate(marks, 1):
        if number > MAX_REGIONS:
            raise InputError(f"more than the limit of {MAX_REGIONS:,} marks")
        try:
            regions.append(mark if isinstance(mark, Region) else _region(mark))
        except InputError as error:
            raise InputError(f"mark {number}: {error}") from None
    return tuple(regions)


def _region(mark: object) -> Region:
    fields = {str(key).lower(): value for key, value in mark.items()} if isinstance(mark, Mapping) else {}
    shapes = [shape for shape in _SHAPES if fields.get(shape) is not None]
    if shapes == ["box", "polygon"]:  # detectors give both; the polygon says more
        shapes = ["polygon"]
    if len(shapes) != 1:
        raise InputError("give one of `box`, `point` and `polygon`")
    identity, image = fields.get("id"), fields.get("image", 1)
    if isinstance(identity, np.generic):
        identity = identity.item()
    if not isinstance(identity, str | int | None):
        raise InputError("`id` is text or a whole number")
    if not isinstance(image, int) or image < 1:
        raise InputError("`image` is the number of the image that it lies on, from 1")
    try:
        bounds, rings = _geometry(shapes[0], fields[shapes[0]])
    except (ValueError, TypeError, LookupError, OverflowError):
        raise InputError(f"`{shapes[0]}` is {_FORMS[shapes[0]]}") from None
    return Region(bounds, rings, identity, image - 1)


def _geometry(shape: str, value: Any) -> tuple[Box, tuple[tuple[Point, ...], ...]]:
    if shape == "polygon":
        # Pairs, a flat list, or COCO's list of flat lists.
        parts = value if np.size(value[0]) > 2 else [value]
        rings = tuple(_points(part) for part in parts)
        if min(map(len, rings)) < 3 or sum(map(len, rings)) > MAX_VERTICES:
            raise ValueError
        return Box.around(point for ring in rings for point in ring), rings
    points = _points(value)
    box = Box(*points[0], *points[-1])
    if len(points) != (2 if shape == "box" else 1) or box.width < 0 or box.height < 0:
        raise ValueError
    return box, ()


def _points(value: Any) -> tuple[Point, ...]:
    points = np.asarray(value, float).reshape(-1, 2)
    if not math.isfinite(largest := np.abs(points).max()) or largest > 1e6:
        raise ValueError
    return tuple(map(tuple, points.tolist()))

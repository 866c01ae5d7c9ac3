"""The boxes, points and polygons that come with an image, in pixels of the upright source."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from scaffoldlang.core.errors import InputError
from scaffoldlang.core.geometry import Box, Point
from scaffoldlang.core.lazy import lazy

MAX_REGIONS = 2000
MAX_VERTICES = 10_000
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


def _deepest(ring: Sequence[Point], scanlines: int = 31) -> tuple[float, Point]:
    """Candidates lie between crossings of scanlines, so they are inside however thin the polygon is."""
    start = np.array(ring, float)
    step = np.roll(start, -1, axis=0) - start
    bounds, candidates = Box.around(ring), list[Point]()
    for y in bounds.y0 + bounds.height * (np.arange(scanlines) + 0.5) / scanlines:
        crossed = (start[:, 1] <= y) != (start[:, 1] + step[:, 1] <= y)
        xs = np.sort(start[crossed, 0] + step[crossed, 0] * (y - start[crossed, 1]) / step[crossed, 1])
        widest = sorted(zip(xs[::2], xs[1::2], strict=False), key=lambda run: run[0] - run[1])[:2]
        candidates += [(a + (b - a) * share, y) for a, b in widest for share in (0.5, 0.3, 0.7, 0.15, 0.85)]
    if not candidates:
        return 0, ring[0]
    points = np.array(candidates)
    offsets = points[:, None] - start
    along = np.clip((offsets * step).sum(2) / np.maximum((step * step).sum(1), 1e-12), 0, 1)
    depth = np.linalg.norm(offsets - along[..., None] * step, axis=2).min(1)
    # Of equally deep points, as in a long rectangle, the one nearest the middle.
    best = np.argmax(depth - 1e-3 * np.linalg.norm(points - bounds.center, axis=1))
    return float(depth[best]), (float(points[best, 0]), float(points[best, 1]))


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
    return tuple((x, y) for x, y in points.tolist())

"""The boxes, points, polygons and masks that come with an image, in pixels of the upright source."""

import json
import math
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from scaffoldlang.core.errors import InputError
from scaffoldlang.core.files import read_text
from scaffoldlang.core.geometry import Box, Point, Size, Transform
from scaffoldlang.core.lazy import lazy
from scaffoldlang.marks.formats import Fields, entries, fields_of, yolo_entries
from scaffoldlang.marks.interior import Floats, deepest_in_polygon, deepest_sample, polygon_covers, samples
from scaffoldlang.marks.masks import MAX_RUNS, Bools, Mask, Ring

MAX_REGIONS = 2000
MAX_VERTICES = 10_000
MAX_FILE_BYTES = 32_000_000
_MAX_COORDINATE = 1e8
_FORMS = {
    "mask": "a 2-D array of true and false (compare scores with a threshold first), or COCO's "
    '{"size": [height, width], "counts": ...} with runs that add up to that size; '
    f"it may have up to {MAX_RUNS:,} runs",
    "polygon": f"a list of 3 to {MAX_VERTICES:,} points [x, y]",
    "box": "four numbers [x0, y0, x1, y1], with x0 <= x1 and y0 <= y1 (not x, y, width, height)",
    "point": "[x, y]",
}
"""Detectors give several shapes at once. The first of these says the most, and is the one taken."""


@dataclass(frozen=True)
class Region:
    """One thing to label: a box, a point, a polygon or a mask."""

    bounds: Box
    rings: tuple[Ring, ...] = ()
    """The outlines of a polygon's parts."""
    id: str | int | None = None
    frame: int = 0
    """Which image of the input it lies on, from 0."""
    text: str = ""
    """What it says or shows, such as a button's caption or an object's class."""
    role: str = ""
    """What kind of thing it is, such as `button`."""
    own_point: Point | None = None
    """The point that its label stands for, if it came with one. A bare point has nothing else."""
    mask: Mask | None = None
    relative: bool = False
    """Whether its coordinates are shares of the picture's width and height, as YOLO's are."""

    @property
    def is_point(self) -> bool:
        return self.own_point is not None and self.bounds == (*self.own_point, *self.own_point)

    @property
    def is_empty(self) -> bool:
        return not (self.is_point or (self.bounds.width and self.bounds.height))

    def shows_in(self, window: Box) -> bool:
        x0, y0, x1, y1 = self.bounds
        if x0 < x1 and y0 < y1:
            return window.overlaps(self.bounds)
        return self.is_point and window.holds((x0, y0))

    @property
    def area(self) -> float:
        if self.mask:
            return self.mask.area
        x0, y0, x1, y1 = self.bounds
        return self._polygon_area if self.rings else (x1 - x0) * (y1 - y0)

    @lazy
    def _polygon_area(self) -> float:
        edges = (zip(ring, (*ring[1:], ring[0]), strict=True) for ring in self.rings)
        return sum(abs(sum(a[0] * b[1] - b[0] * a[1] for a, b in ring)) / 2 for ring in edges)

    @property
    def is_shaped(self) -> bool:
        """Whether it is a polygon or a mask."""
        return bool(self.rings or self.mask)

    @property
    def point(self) -> Point:
        """Its own point, or else the deepest one inside it."""
        return self.own_point or (self._deepest if self.is_shaped else self.bounds.center)

    @lazy
    def _deepest(self) -> Point:
        if self.mask and self.mask.area:
            if point := self.deepest_in(self.bounds):
                return point
            row, col = np.argwhere(self.mask.pixels())[self.mask.area // 2].tolist()
            return self.bounds.x0 + col + 0.5, self.bounds.y0 + row + 0.5
        found = map(deepest_in_polygon, self.rings)
        return max(found, key=lambda each: each[0], default=(0, self.bounds.center))[1]

    @property
    def outlines(self) -> tuple[Ring, ...]:
        """The closed paths round a polygon or a mask. A box and a point have none."""
        return self.mask.outlines if self.mask else self.rings

    def covers(self, xs: Floats, ys: Floats) -> Bools:
        """Which points of a lattice lie in it, by row and column. `xs` and `ys` ascend."""
        if self.mask:
            return self.mask.holds(xs, ys[:, None])
        if self.rings:
            return np.logical_or.reduce([polygon_covers(ring, xs, ys) for ring in self.rings])  # type: ignore[no-any-return]
        x0, y0, x1, y1 = self.bounds
        return ((y0 <= ys) & (ys <= y1))[:, None] & (x0 <= xs) & (xs <= x1)

    def deepest_in(self, window: Box, without: Iterable["Region"] = ()) -> Point | None:
        """The deepest point of its part that lies in `window` and in none of `without`, if it has one."""
        bounds = self.bounds.clip(window)
        xs, ys = samples(bounds)
        if self.mask:
            xs, ys = np.unique(np.floor(xs)) + 0.5, np.unique(np.floor(ys)) + 0.5
        inside = self.covers(xs, ys)
        for other in without:
            if not inside.any():
                break
            inside &= ~other.covers(xs, ys)
        return deepest_sample(inside, xs, ys, bounds)

    def in_pixels(self, size: Size) -> "Region":
        """The region on a picture of `size`."""
        return replace(self._stretched(Transform(*size)), relative=False) if self.relative else self

    def scaled(self, scale: float) -> "Region":
        if scale == 1 or self.relative:
            return self
        stretched = self._stretched(Transform(scale, scale))
        mask = self.mask and self.mask.scaled(scale)
        return replace(stretched, bounds=mask.bounds, mask=mask) if mask else stretched

    def _stretched(self, by: Transform) -> "Region":
        rings = tuple(tuple(map(by.point, ring)) for ring in self.rings)
        own_point = self.own_point and by.point(self.own_point)
        return replace(self, bounds=by.box(self.bounds), rings=rings, own_point=own_point)

    def to_json(self) -> dict[str, Any]:
        """The plain dict that `read_regions` reads back as an equal region."""
        fields = {
            "box": None if self.is_point or self.is_shaped else list(self.bounds),
            "polygon": [[list(point) for point in ring] for ring in self.rings] or None,
            "mask": self.mask and self.mask.to_json(),
            "point": self.own_point and list(self.own_point),
            "id": self.id,
            "text": self.text or None,
            "role": self.role or None,
            "image": self.frame + 1 if self.frame else None,
            "relative": self.relative or None,
        }
        return {key: value for key, value in fields.items() if value is not None}


def as_rows(boxes: Sequence[Box]) -> Floats:
    """An array of shape (boxes, 4). NumPy is slow to take a list of named tuples."""
    return np.fromiter(chain.from_iterable(boxes), float, 4 * len(boxes)).reshape(-1, 4)


def read_regions(marks: Any, *, scale: float = 1, image: str | int | None = None) -> tuple[Region, ...]:
    """Reads regions in any of the forms in which people have them.

    `marks` is a list of dicts with a `box`, `point`, `polygon` or `mask`, and optionally `id`, `text`, `role`
    and `image`; a list of DOM rectangles, Playwright boxes or COCO annotations; an array of boxes, points or
    masks; supervision's Detections; or the path of a file that `load_regions` reads.

    `scale` is the number of picture pixels to one of their units, such as a page's `devicePixelRatio`.
    `image` is the id or file name of the image to take from COCO annotations that cover several.
    """
    if isinstance(marks, str | os.PathLike):
        return load_regions(marks, scale=scale, image=image)
    return _read_each(entries(marks, image), scale)


def load_regions(
    path: str | os.PathLike[str], *, scale: float = 1, image: str | int | None = None
) -> tuple[Region, ...]:
    """Reads the regions in a JSON file, a YOLO `.txt` file or a NumPy `.npy` file.

    The names of YOLO's classes are taken from a `classes.txt` in the same folder, if there is one.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    text = "" if suffix == ".npy" else read_text(path, MAX_FILE_BYTES)
    try:
        if suffix == ".npy":
            return _read_each(entries(np.load(path, mmap_mode="r"), image), scale)
        if suffix == ".txt" and not text.lstrip().startswith(("[", "{")):
            classes = path.with_name("classes.txt")
            names = read_text(classes, MAX_FILE_BYTES).splitlines() if classes.is_file() else []
            return _read_each(yolo_entries(text, names), scale)
        return _read_each(entries(json.loads(text), image), scale)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (ValueError, EOFError, RecursionError) as error:
        what = "an array of numbers" if suffix == ".npy" else f"valid JSON: {error}"
        raise InputError(f"{path}: not {what}") from None


def _read_each(marks: Iterable[Any], scale: float) -> tuple[Region, ...]:
    if not (isinstance(scale, Real) and 0.001 <= scale <= 1000):
        raise InputError(f"the scale of the marks is a number from 0.001 to 1000, not {scale!r}")
    regions = []
    for number, mark in enumerate(marks, 1):
        if number > MAX_REGIONS:
            raise InputError(f"more than the limit of {MAX_REGIONS:,} marks")
        try:
            region = mark if isinstance(mark, Region) else _region(fields_of(mark))
            regions.append(region.scaled(float(scale)))
        except InputError as error:
            raise InputError(f"mark {number}: {error}") from None
        except ValueError:
            raise InputError(f"mark {number}: at that scale its mask is larger than any picture") from None
    return tuple(regions)


def _region(fields: Fields) -> Region:
    shape = next((shape for shape in _FORMS if shape in fields), None)
    if shape is None:
        raise InputError(
            "give one of `box`, `point`, `polygon` and `mask`, or `x`, `y`, `width` and `height`"
        )
    identity, image = fields.get("id"), fields.get("image", 1)
    if isinstance(identity, np.generic):
        identity = identity.item()
    if not isinstance(identity, str | int | None):
        raise InputError("`id` is text or a whole number")
    if not isinstance(image, int) or image < 1:
        raise InputError("`image` is the number of the image that it lies on, from 1")
    bounds, rings, mask = _geometry(shape, fields[shape])
    point = _geometry("point", fields["point"])[0].center if "point" in fields else None
    if point and bounds.width and bounds.height and not bounds.grow(1e-6, 1e-6).holds(point):
        raise InputError(f"its `point` lies outside its `{shape}`")
    relative = fields.get("relative") is True and not mask
    text, role = _words(fields, "text"), _words(fields, "role")
    return Region(bounds, rings, identity, image - 1, text, role, point, mask, relative)


def _words(fields: Fields, key: str) -> str:
    value = fields.get(key, "")
    if not isinstance(value, str | Real):
        raise InputError(f"`{key}` is text, not a {type(value).__name__}")
    return str(value)


def _geometry(shape: str, value: Any) -> tuple[Box, tuple[Ring, ...], Mask | None]:
    try:
        if shape == "mask":
            mask = Mask.read(value)
            return mask.bounds, (), mask
        if shape == "polygon":
            # Pairs, a flat list, or COCO's list of flat lists.
            parts = value if np.size(value[0]) > 2 else [value]
            rings = tuple(_points(part) for part in parts)
            if min(map(len, rings)) < 3 or sum(map(len, rings)) > MAX_VERTICES:
                raise ValueError
            return Box.around(point for ring in rings for point in ring), rings, None
        points = _points(value)
        box = Box(*points[0], *points[-1])
        if len(points) != (2 if shape == "box" else 1) or box.width < 0 or box.height < 0:
            raise ValueError
        return box, (), None
    except (ValueError, TypeError, LookupError, OverflowError):
        raise InputError(f"`{shape}` is {_FORMS[shape]}") from None


def _points(value: Any) -> Ring:
    numbers = np.asarray(value, float).ravel().tolist()
    if not (math.isfinite(sum(numbers)) and max(map(abs, numbers)) <= _MAX_COORDINATE):
        raise ValueError
    return tuple(zip(numbers[::2], numbers[1::2], strict=True))

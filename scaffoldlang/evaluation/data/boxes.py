"""Boxes as data sets write them: corners or x, y, width and height, in pixels or in fractions."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from scaffoldlang.core.errors import InputError
from scaffoldlang.core.geometry import Size, tidy
from scaffoldlang.evaluation.data.cells import RowError, as_numbers, as_structure, column_name, shown
from scaffoldlang.evaluation.data.sizes import NO_SIZE

WORDS = {
    "xyxy": "corners in pixels",
    "xywh": "x, y, width and height in pixels",
    "xyxy_fraction": "corners as fractions of the image",
    "xywh_fraction": "x, y, width and height as fractions of the image",
}
_NAMED: dict[tuple[str, ...], str] = {
    ("x0", "y0", "x1", "y1"): "xyxy",
    ("x1", "y1", "x2", "y2"): "xyxy",
    ("xmin", "ymin", "xmax", "ymax"): "xyxy",
    ("x_min", "y_min", "x_max", "y_max"): "xyxy",
    ("left", "top", "right", "bottom"): "xyxy",
    ("x", "y", "w", "h"): "xywh",
    ("x", "y", "width", "height"): "xywh",
    ("left", "top", "width", "height"): "xywh",
}
_OVERHANG = 1.02
"""How far a box may reach, as a fraction of its picture: annotators draw a little past the edge."""


class WrittenBox(NamedTuple):
    numbers: list[float]
    layout: str | None = None
    """`xyxy` or `xywh`, where the numbers have names that tell."""

    @property
    def is_fractional(self) -> bool:
        return max(self.numbers) <= _OVERHANG

    @property
    def may_be_corners(self) -> bool:
        x0, y0, x1, y1 = self.numbers
        return x0 < x1 and y0 < y1

    def may_be_extents(self, size: Size | None) -> bool:
        """Whether it lies in its picture when it is read as x, y, width and height."""
        x, y, w, h = self.numbers
        size = (1, 1) if self.is_fractional else size
        return w > 0 and h > 0 and (not size or max((x + w) / size[0], (y + h) / size[1]) <= _OVERHANG)


def box_names(cells: Mapping[str, Any]) -> tuple[str, ...]:
    """The four of these keys that name the numbers of a box, or none."""
    return next((names for names in _NAMED if all(name in cells for name in names)), ())


def as_box(value: Any) -> WrittenBox | None:
    """From four numbers, or from a mapping such as `{"x": 1, "y": 2, "width": 3, "height": 4}`."""
    value, layout = as_structure(value), None
    if isinstance(value, Mapping):
        cells = {column_name(str(key)): cell for key, cell in value.items()}
        names = box_names(cells)
        value, layout = [cells[name] for name in names], _NAMED.get(names)
    return WrittenBox(numbers, layout) if (numbers := as_numbers(value, 4)) else None


def corners(value: Any, box_format: str, size: Size | None) -> list[float]:
    """The box that a cell holds, as [x0, y0, x1, y1] in pixels."""
    if (box := as_box(value)) is None:
        raise RowError(f"the answer {shown(value)} is not a box of four numbers")
    layout, _, fraction = box_format.partition("_")
    x0, y0, x1, y1 = numbers = box.numbers
    if (box.layout or layout) == "xywh":
        numbers = [x0, y0, x0 + x1, y0 + y1]
    if box.is_fractional != bool(fraction):
        kind = "in fractions of the image" if box.is_fractional else "in pixels"
        raise RowError(f"the box {shown(value)} is {kind}, but the boxes are read as {WORDS[box_format]}")
    if not WrittenBox(numbers).may_be_corners:
        raise RowError(
            f"the answer {shown(value)} is not a box when it is read as {WORDS[box_format]};"
            " if the boxes are written in another way, name it with --box-format"
        )
    if fraction:
        if size is None:
            raise RowError(f"the box is in fractions of an image whose size is not known; {NO_SIZE}")
        numbers = [number * side for number, side in zip(numbers, size * 2, strict=True)]
    return numbers if numbers is box.numbers else tidy(numbers)


def infer_format(boxes: Sequence[tuple[str, WrittenBox]], sizes: Sequence[Size | None]) -> str:
    """The format of a column of boxes, each given with its place.

    Boxes are corners unless several cannot be, and all of them lie in their pictures as x, y, width, height.
    """
    suffix = "_fraction" if 2 * sum(box.is_fractional for _, box in boxes) > len(boxes) else ""
    if not (misfits := [(place, box) for place, box in boxes if not box.layout and not box.may_be_corners]):
        return ("xywh" if {box.layout for _, box in boxes} == {"xywh"} else "xyxy") + suffix
    inside = all(box.may_be_extents(size) for (_, box), size in zip(boxes, sizes, strict=True))
    if inside and len(misfits) >= max(2, len(boxes) / 4):
        return f"xywh{suffix}"
    place, box = misfits[0]
    raise InputError(
        f"{place}: {shown(box.numbers)} is not a box [x0, y0, x1, y1] with x0 < x1 and y0 < y1;"
        f" mend it, or give --box-format xywh{suffix} if the boxes are x, y, width, height"
    )

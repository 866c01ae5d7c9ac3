"""Turning other tools' regions into our plain dicts: arrays, DOM rectangles, COCO, YOLO and supervision."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from numbers import Real
from pathlib import PurePath
from typing import Any

import numpy as np

from scaffoldlang.core.errors import InputError

Fields = dict[str, Any]
_A_LIST = 'marks are a list, such as [{"box": [x0, y0, x1, y1]}, {"point": [x, y]}]'
_CORNERS = (
    ("left", "top", "right", "bottom"),
    ("xmin", "ymin", "xmax", "ymax"),
    ("x_min", "y_min", "x_max", "y_max"),
    ("x0", "y0", "x1", "y1"),
    ("x1", "y1", "x2", "y2"),
)
_CORNER_AND_SIZE = (("x", "y", "width", "height"), ("left", "top", "width", "height"))
_COCO_KEYS = {"category_id", "image_id", "iscrowd", "segmentation"}


def as_array(value: Any) -> Any:
    """A torch tensor as a NumPy array, wherever it is stored. Anything else is returned as it is."""
    return value.detach().cpu().numpy() if hasattr(value, "detach") else value


def entries(marks: Any, image: str | int | None) -> Iterable[Any]:
    """One entry for each region of a collection."""
    marks = as_array(marks)
    if hasattr(marks, "xyxy"):
        return _detections(marks)
    if isinstance(marks, Mapping) and isinstance(marks.get("annotations"), list):
        return _coco_file(marks, image)
    if isinstance(marks, np.ndarray) and marks.ndim == 2 and marks.dtype == bool:
        return [marks]
    if isinstance(marks, np.ndarray) and marks.size and marks.dtype != object:
        if marks.ndim < 2 or (marks.ndim == 2 and marks.shape[1] not in (2, 4)):
            raise InputError(
                f"an array of shape {marks.shape} could be several things: give boxes as (N, 4), "
                "points as (N, 2) or masks as (N, height, width)"
            )
    elif isinstance(marks, Mapping | str | bytes) or not isinstance(marks, Iterable):
        raise InputError(_A_LIST)
    if isinstance(marks, list) and all(isinstance(mark, Mapping) and "image_id" in mark for mark in marks):
        return _of_one_image(marks, {}, image)
    listed: Iterable[Any] = marks
    return listed


def fields_of(entry: Any) -> Fields:
    """One entry as a plain dict, with keys in lower case and without those that are None."""
    entry = as_array(entry)
    if entry is None:  # Playwright's box for an element that is not shown
        return {"box": (0, 0, 0, 0)}
    if not isinstance(entry, Mapping):
        return _bare(entry)
    fields = {str(key).lower(): as_array(value) for key, value in entry.items() if value is not None}
    if "text" not in fields and isinstance(fields.get("label"), str):
        fields["text"] = fields["label"]
    if isinstance(fields.get("box"), Mapping):
        fields["box"] = _rectangle(fields["box"]) or ()
    if isinstance(point := fields.get("point"), Mapping):
        fields["point"] = point.get("x"), point.get("y")
    if fields.keys() & {"box", "polygon", "mask"}:
        return fields
    if fields.keys() & _COCO_KEYS and fields.keys() & {"bbox", "segmentation"}:
        return fields | _coco_shape(fields)
    if "bbox" in fields:
        raise InputError(
            "`bbox` may be [x, y, width, height] or [x0, y0, x1, y1]; give `box` as [x0, y0, x1, y1], "
            "or `x`, `y`, `width` and `height`, or a COCO annotation with its `category_id`"
        )
    if fields.keys() >= {"size", "counts"}:
        return fields | {"mask": fields}
    if box := _rectangle(fields):
        return fields | {"box": box}
    if fields.keys() >= {"x", "y"} and not fields.keys() & {"w", "h", "width", "height"}:
        return {"point": (fields["x"], fields["y"])} | fields
    if "point" not in fields and "box" in entry:
        return fields | {"box": (0, 0, 0, 0)}
    return fields


def _bare(entry: Any) -> Fields:
    """Numbers that come without a key are told apart by their shape."""
    try:
        array = np.asarray(entry)
    except ValueError:
        return {}
    if array.dtype.kind not in "biuf" or not array.ndim:
        return {}
    if array.shape in ((2,), (4,)):
        return {"point" if len(array) == 2 else "box": array}
    if array.ndim == 1:
        raise InputError(f"{len(array)} numbers are neither a box [x0, y0, x1, y1] nor a point [x, y]")
    return {"polygon" if array.shape[1:] == (2,) and array.dtype != bool else "mask": array}


def _rectangle(fields: Mapping[str, Any]) -> Sequence[Any] | None:
    for keys in _CORNERS:
        if all(key in fields for key in keys):
            return [fields[key] for key in keys]
    for keys in _CORNER_AND_SIZE:
        if all(key in fields for key in keys):
            return _corners([fields[key] for key in keys], "`x`, `y`, `width` and `height` are numbers")
    return None


def _corners(rectangle: Any, otherwise: str) -> Sequence[float]:
    if not (
        isinstance(rectangle, Sequence | np.ndarray)
        and len(rectangle) == 4
        and all(isinstance(number, Real) for number in rectangle)
    ):
        raise InputError(otherwise)
    x, y, width, height = rectangle
    if width < 0 or height < 0:
        raise InputError("its width or height is negative")
    return x, y, x + width, y + height


def _coco_shape(annotation: Fields) -> Fields:
    outline = annotation.get("segmentation", ())
    if isinstance(outline, Mapping | np.ndarray):
        return {"mask": outline}
    if outline:
        return {"polygon": outline}
    return {"box": _corners(annotation.get("bbox"), "COCO's `bbox` is [x, y, width, height]")}


def _coco_file(file: Mapping[str, Any], image: str | int | None) -> list[Fields]:
    try:
        names = {category["id"]: category["name"] for category in file.get("categories", ())}
        files = {each["id"]: each.get("file_name", "") for each in file.get("images", ())}
        annotations = _of_one_image(file["annotations"], files, image)
        return [{"text": names.get(each.get("category_id"))} | each for each in annotations]
    except (KeyError, TypeError, AttributeError):
        raise InputError("its `images`, `categories` or `annotations` are not in COCO's format") from None


def _of_one_image(annotations: list[Any], files: Mapping[Any, str], image: str | int | None) -> list[Any]:
    """The annotations of `image`, which is an id or a file name. It is needed if there are several."""
    known = {str(each.get("image_id")): "" for each in annotations} | {str(k): v for k, v in files.items()}
    if len(known) <= 1:
        return annotations
    if image is None:
        raise InputError(
            f"these COCO annotations are for {len(known):,} images; keep those of one, or name it "
            "(`image=` in Python; on the command line, give one picture whose file name they list)"
        )
    path = PurePath(str(image))
    found = [key for key, name in known.items() if PurePath(name).name == path.name]
    found = found or [key for key in known if key.lstrip("0") == path.stem.lstrip("0")]
    if len(found) != 1:
        raise InputError(f"these COCO annotations list {len(found)} images called `{path.name}`")
    return [each for each in annotations if str(each.get("image_id")) == found[0]]


def _detections(detections: Any) -> Iterator[Fields]:
    """supervision's Detections, or anything else with an `xyxy` array."""
    data = getattr(detections, "data", None)
    columns = {
        "box": as_array(detections.xyxy),
        "mask": getattr(detections, "mask", None),
        "id": getattr(detections, "tracker_id", None),
        "text": data.get("class_name") if isinstance(data, Mapping) else None,
    }
    for row in range(len(columns["box"])):
        yield {key: column[row] for key, column in columns.items() if column is not None}


def yolo_entries(text: str, names: Sequence[str]) -> Iterator[Fields]:
    """A line is a class and then a box's centre and size, or a polygon; a confidence may follow."""
    for number, line in enumerate(text.splitlines(), 1):
        if not line.strip():
            continue
        try:
            kind, *values = map(float, line.split())
        except ValueError:
            kind, values = 0.0, []
        values = values[: len(values) // 2 * 2]
        if len(values) < 4 or not (kind.is_integer() and kind >= 0):
            raise InputError(f"line {number} is not YOLO's `class x_centre y_centre width height`")
        if not all(-0.5 <= value <= 1.5 for value in values):
            raise InputError(f"line {number}: YOLO's numbers are shares of the picture, from 0 to 1")
        x, y, width, height = values[:4]
        box = x - width / 2, y - height / 2, x + width / 2, y + height / 2
        shape = {"box": box} if len(values) == 4 else {"polygon": values}
        name = names[int(kind)] if kind < len(names) else f"class {kind:.0f}"
        yield {**shape, "relative": True, "text": name}

"""The regions that a data set brings for each image, in its `marks` column."""

import json
import os
from collections import defaultdict
from functools import lru_cache
from pathlib import Path
from typing import Any

from scaffoldlang.core.errors import InputError
from scaffoldlang.core.files import read_text
from scaffoldlang.evaluation.data.cells import RowError, as_structure, shown
from scaffoldlang.evaluation.data.row import Row
from scaffoldlang.marks.regions import MAX_FILE_BYTES, Region, load_regions, read_regions


def row_marks(row: Row) -> list[dict[str, Any]] | None:
    """The row's regions as JSON. The cell holds them, in any form that `marks` takes, or names their file."""
    cell = row.get("marks")
    if (marks := as_structure(cell) if isinstance(cell, str) else cell) is None:
        return None
    if isinstance(marks, list) and all(isinstance(mark, dict) for mark in marks) and _is_json(marks):
        # Parquet gives every mark all the keys that any has.
        return [{key: value for key, value in mark.items() if value is not None} for mark in marks]
    if row.folder is None:  # regions are drawn on the images, which are not wanted
        return None
    try:
        regions = _in_file(row, marks) if isinstance(marks, str | os.PathLike) else read_regions(marks)
    except InputError as error:
        raise RowError(f"`marks`: {error}") from None
    return [region.to_json() for region in regions]


def _is_json(value: Any) -> bool:
    try:
        json.dumps(as_structure(value))
    except (TypeError, ValueError):
        return False
    return True


def _in_file(row: Row, name: str | os.PathLike[str]) -> tuple[Region, ...]:
    relative = os.fspath(name).strip().replace("\\", "/")
    paths = [folder / relative for folder in (row.file.parent if row.file else Path(), row.folder) if folder]
    if (path := next(filter(os.path.isfile, paths), None)) is None:
        raise RowError(
            f'`marks` must be a JSON list such as [{{"box": [10, 10, 50, 50]}}] or a file of regions,'
            f" and there is no file {shown(paths[0])}"
        )
    keys = row.keys
    image = keys.get("image_id") or keys.get("image_path", "").rpartition("/")[2] or None
    if part := _coco_parts(path, path.stat().st_mtime_ns).get(image or ""):
        return read_regions(part)
    return load_regions(path, image=image)


@lru_cache(maxsize=4)
def _coco_parts(path: Path, mtime: int) -> dict[str, Any]:
    """A COCO file cut by image, under each image's id and file name, so that it is parsed once for all rows.

    Any other file has no parts.
    """
    try:
        whole = json.loads(read_text(path, MAX_FILE_BYTES)) if path.suffix.lower() == ".json" else {}
        annotations = defaultdict(list)
        for annotation in whole["annotations"]:
            annotations[annotation["image_id"]].append(annotation)
        names = defaultdict(list)
        for image in whole["images"]:
            part = {**whole, "images": [image], "annotations": annotations[image["id"]]}
            for name in {str(image["id"]), Path(image["file_name"]).name}:
                names[name].append(part)
    except (
        ValueError,
        TypeError,
        KeyError,
        RecursionError,
    ):  # `load_regions` says what is wrong, if anything
        return {}
    return {name: parts[0] for name, parts in names.items() if len(parts) == 1}

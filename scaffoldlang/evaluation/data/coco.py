"""COCO's photos and annotation files."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from scaffoldlang.core.errors import InputError
from scaffoldlang.core.picture import ImageSource
from scaffoldlang.core.progress import progress
from scaffoldlang.evaluation.data.records import json_at, json_keys
from scaffoldlang.evaluation.data.row import Row

_SPLITS = ("val2014", "train2014", "val2017", "train2017")
_NAME = re.compile(r"(?:COCO_\w+_)?(\d{12})\.jpg$")


def coco_images(row: Row) -> tuple[ImageSource, ...]:
    """The row's image. A COCO photo is found by its id, in the folders of either edition."""
    name = row.get("image")
    if row.folder is None or not (isinstance(name, str) and (match := _NAME.search(name[-60:].strip()))):
        return row.images()
    names = {s: f"COCO_{s}_{match[1]}.jpg" if "2014" in s else f"{match[1]}.jpg" for s in _SPLITS}
    places = [f"{root}{split}/{file}" for root in ("", "../", "images/") for split, file in names.items()]
    return (row.find_image(name.strip(), f"images/{name.strip()}", *places, *names.values()),)


def is_coco(path: Path) -> bool:
    return path.suffix.lower() == ".json" and any(key in ("images", "annotations") for key in json_keys(path))


def coco_objects(files: Iterable[Path], mentions: Callable[[str], Iterable[str]]) -> dict[int, set[str]]:
    """For each image of `instances_*.json` files: its annotated classes, and those its captions mention."""
    objects: dict[int, set[str]] = defaultdict(set)
    for instances in files:
        captions = instances.with_name(instances.name.replace("instances", "captions", 1))
        if captions == instances or not captions.is_file():
            raise InputError(
                f"{instances}: CHAIR needs instances_NAME.json and captions_NAME.json side by side"
            )
        try:
            names = {entry["id"]: entry["name"] for entry in json_at(instances, "categories.item")}
            for image in json_at(instances, "images.item"):
                objects.setdefault(int(image["id"]), set())
            for entry in _annotations(instances):
                objects[int(entry["image_id"])].add(names[entry["category_id"]])
            for entry in _annotations(captions):
                objects[int(entry["image_id"])].update(mentions(str(entry["caption"])))
        except (KeyError, TypeError, ValueError) as error:
            if isinstance(error, InputError):
                raise
            raise InputError(
                f"{instances}: it or its captions are not in COCO's format ({error!r})"
            ) from None
    return dict(objects)


def _annotations(path: Path) -> Iterable[Any]:
    with progress(None, "annotation") as advance:
        for entry in json_at(path, "annotations.item"):
            yield entry
            advance(1)

"""How many of COCO's objects automatic regions find, and their time beside transformers' pipeline.

    python -m benchmarks.regions COCO                         SAM on val2017, and the pipeline on two photos
    python -m benchmarks.regions COCO --regions detect:facebook/detr-resnet-50 --rival 0

COCO is a folder with `annotations/instances_val2017.json` and `val2017/`. An object counts if it covers over
2% of its photo and is no crowd; it is found if a region's box has an IoU of 0.5 with its own. The pipeline
gets the same grid of points and otherwise its defaults, and all its masks count. Loading is not timed.
"""

import argparse
import json
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from scaffoldlang.core.picture import read_picture
from scaffoldlang.marks.regions import read_regions
from scaffoldlang.regions.finder import RegionFinder
from scaffoldlang.regions.overlap import box_iou
from scaffoldlang.regions.segment import POINTS_PER_SIDE


def large_objects(folder: Path, split: str) -> dict[Path, list[list[float]]]:
    """The boxes to find, for each photo that has some."""
    coco = json.loads((folder / "annotations" / f"instances_{split}.json").read_bytes())
    images, objects = {image["id"]: image for image in coco["images"]}, dict[Path, list[list[float]]]()
    for each in coco["annotations"]:
        image, (x, y, width, height) = images[each["image_id"]], each["bbox"]
        if each["area"] > 0.02 * image["width"] * image["height"] and not each["iscrowd"]:
            objects.setdefault(folder / split / image["file_name"], []).append([x, y, x + width, y + height])
    return {path: boxes for path, boxes in sorted(objects.items()) if path.is_file()}


def measure(find: Callable[[Image.Image], Any], path: Path, wanted: list[list[float]]) -> dict[str, float]:
    image = read_picture(path).image
    cpu, wall = time.process_time(), time.perf_counter()
    regions = find(image)
    cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
    boxes = [region.bounds for region in read_regions(regions)]
    found = int((box_iou(wanted, boxes).max(1, initial=0) >= 0.5).sum())
    return {"objects": len(wanted), "found": found, "marks": len(boxes), "cpu": cpu, "wall": wall}


def summary(name: str, rows: Sequence[dict[str, float]]) -> str:
    found, objects = (sum(row[key] for row in rows) for key in ("found", "objects"))
    marks, cpu, wall = (np.mean([row[key] for row in rows]) for key in ("marks", "cpu", "wall"))
    most = max(row["marks"] for row in rows)
    return (
        f"{name}: {len(rows)} photos, {found} of {objects} objects ({found / objects:.0%}), "
        f"{marks:.0f} marks (at most {most}), {cpu:.1f} s of CPU and {wall:.1f} s a photo"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--regions", default="segment:facebook/sam-vit-base")
    parser.add_argument("--split", default="val2017")
    parser.add_argument("--photos", type=int, default=100, help="the most photos to take")
    parser.add_argument("--rival", type=int, default=2, help="on how many of them the pipeline runs")
    parser.add_argument("--float32", action="store_true", help="ours too; the pipeline fails in bfloat16")
    args = parser.parse_args()
    photos = list(large_objects(args.folder, args.split).items())[: args.photos]
    if args.float32:
        import torch

        from scaffoldlang.backends.hf import hardware

        hardware.choose_dtype = lambda *_: torch.float32
    finder = RegionFinder(args.regions, cache=False)
    finder(Image.new("RGB", (640, 32)))
    ours = []
    for path, wanted in photos:
        ours.append(measure(finder, path, wanted))
        print(path.name, json.dumps(ours[-1]), flush=True)
    print(summary("scaffoldlang", ours), flush=True)
    if args.rival:
        from transformers import pipeline

        rival = pipeline("mask-generation", args.regions.partition(":")[2])

        def masks(image: Image.Image) -> Any:
            return rival(image, points_per_crop=POINTS_PER_SIDE)["masks"]

        print(summary("pipeline", [measure(masks, *photo) for photo in photos[: args.rival]]))
        print(summary("scaffoldlang", ours[: args.rival]))


if __name__ == "__main__":
    main()

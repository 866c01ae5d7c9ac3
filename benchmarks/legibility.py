"""How many labels Tesseract reads, and how much of the picture the marks hide.

python -m benchmarks.legibility PHOTO_FOLDER...
"""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

import scaffoldlang as sl
from scaffoldlang.cli.inputs import find_images
from scaffoldlang.core.geometry import Box
from scaffoldlang.core.parallel import cores, parallel_map


class Legibility(NamedTuple):
    read: float
    """The share of labels that are read exactly, spaces aside."""
    changed: float
    """The mean share of a picture's pixels that differ from the photo's."""
    boxed: float
    """The mean share of a picture that lies in label boxes."""


def read_labels(image: Image.Image, boxes: list[Box]) -> list[str]:
    """What Tesseract reads in each box, enlarged four times, without spaces."""
    crops = [image.crop(box) for box in boxes]
    first, *rest = (
        crop.resize((4 * crop.width, 4 * crop.height), Image.Resampling.LANCZOS) for crop in crops
    )
    with tempfile.TemporaryDirectory() as folder:
        first.save(pages := Path(folder) / "labels.tiff", save_all=True, append_images=rest)
        command = ["tesseract", str(pages), "-", "--psm", "7"]
        environment = os.environ | {"OMP_THREAD_LIMIT": "1"}
        texts = subprocess.run(command, capture_output=True, text=True, check=True, env=environment).stdout
    return ["".join(text.split()) for text in texts.split("\f")]


def _measure_photo(spec: sl.Spec, photo: Path) -> Legibility:
    out = spec.compile(photo)
    boxes = [anchor.label_box for anchor in out.scene.anchors if anchor.label_box]
    right = [
        text == a.label for text, a in zip(read_labels(out.image, boxes), out.scene.anchors, strict=True)
    ]
    changed = (np.asarray(out.image) != np.asarray(out.scene.frames[0].prepared.image)).any(axis=2)
    return Legibility(
        sum(right) / len(right), changed.mean(), sum(b.width * b.height for b in boxes) / changed.size
    )


def measure(spec: sl.Spec, photos: list[Path]) -> Legibility:
    each = list(parallel_map(lambda photo: _measure_photo(spec, photo), photos, cores()))
    return Legibility(*np.mean(each, axis=0).tolist())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+")
    photos = find_images(parser.parse_args().folders)
    for name, spec in {"dots {}": sl.parse("dots {}"), "scaffold": sl.load("scaffold")}.items():
        read, changed, boxed = measure(spec, photos)
        print(f"{name:10} {read:.1%} read, {changed:.1%} changed, {boxed:.1%} in label boxes")


if __name__ == "__main__":
    main()

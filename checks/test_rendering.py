"""Rendering, on pictures as cameras save them and on COCO's photos."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image

import scaffoldlang as sl
from benchmarks.legibility import measure
from scaffoldlang.cli.main import main
from scaffoldlang.language.loading import presets


def test_pictures_as_they_are_saved(shared, tmp_path, capsys):
    folder = shared / "cases" / "images"
    for case in map(json.loads, (folder / "expected.jsonl").read_text().splitlines()):
        out = tmp_path / f"{case['file']}.png"
        status = main(["plain", str(folder / case["file"]), "-o", str(out)])
        if case.get("refused"):
            assert status == 2 and case["file"] in capsys.readouterr().err and not out.exists()
            continue
        image = Image.open(out)
        (width, height), pixels = image.size, np.asarray(image, int)
        assert [width, height] == case["size"] and not image.getexif(), case
        centres = pixels[height // 4 :: height // 2, width // 4 :: width // 2].reshape(4, 3)
        assert np.abs(centres - case["quadrants"]).max() <= 12, case


@pytest.fixture(scope="module")
def coco(shared):
    """Each photo with its instances, as annotated by COCO's crowd workers."""
    photos = {}
    for split in ("train2017", "val2017"):
        data = json.loads((shared / "data" / "coco" / "annotations" / f"instances_{split}.json").read_text())
        for image in data["images"]:
            path = shared / "data" / "coco" / split / image["file_name"]
            photos[path] = [each for each in data["annotations"] if each["image_id"] == image["id"]]
    return photos


@pytest.mark.parametrize("name", [name for name in presets() if "/" not in name])
def test_every_preset_renders_every_photo(coco, name):
    for path, instances in coco.items():
        marks = [{"box": [x, y, x + w, y + h]} for x, y, w, h in (each["bbox"] for each in instances)]
        out = sl.load(name).variant_at(0).compile(path, "What is here?", marks=marks)
        assert out.messages and (name != "set_of_mark" or len(out.scene.anchors) == len(marks))


def test_set_of_mark_on_polygons(coco):
    for path, instances in coco.items():
        marks = [{"polygon": each["segmentation"]} for each in instances if not each["iscrowd"]]
        out = sl.parse("marks { fill: 0.3 }").compile(path, marks=marks)
        assert len(out.scene.anchors) == len(marks) and out.image.size == Image.open(path).size


@pytest.mark.skipif(not shutil.which("tesseract"), reason="needs Tesseract")
def test_labels_can_be_read_and_hide_little(coco):
    legibility = measure(sl.parse("dots {}"), list(coco))
    assert legibility.read >= 0.98 and legibility.changed <= 0.07

import json
import pickle
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

import scaffoldlang as sl
from scaffoldlang.core.picture import read_picture
from scaffoldlang.regions import cache as region_cache
from scaffoldlang.regions.finder import RegionFinder
from scaffoldlang.regions.provider import PROVIDERS, Provider

RED, BLUE = Image.new("RGB", (400, 300), "red"), Image.new("RGB", (200, 100), "blue")


def left_half(image):
    return [{"box": [0, 0, image.width / 2, image.height], "text": "left"}]


class Counting(Provider):
    calls = 0

    def __init__(self, name):
        self.name = name

    @property
    def identity(self):
        return {"weights": self.name}

    def find(self, image, limit):
        Counting.calls += 1
        return left_half(image) if image.width > 10 else []


@pytest.fixture
def counting(monkeypatch):
    monkeypatch.setitem(PROVIDERS.own, "count", Counting)
    monkeypatch.setattr(Counting, "calls", 0)


def test_regions_of_several_images_are_marks():
    regions = RegionFinder(left_half)([RED, BLUE, RED])
    assert [each.get("image") for each in regions] == [None, 2, 3]
    assert json.loads(json.dumps(regions)) == regions
    out = sl.load("set_of_mark").compile([RED, BLUE], marks=regions[:2])
    assert [tuple(anchor.point) for anchor in out.scene.anchors] == [(100, 150), (50, 50)]


@pytest.mark.parametrize(
    "found",
    [
        lambda: np.array([[40, 30, 200, 150]]),
        lambda: iter([{"x": 40, "y": 30, "width": 160, "height": 120}]),
        lambda: [{"box": [0.1, 0.1, 0.5, 0.5], "relative": True}],
        lambda: SimpleNamespace(xyxy=np.array([[40, 30, 200, 150]])),
    ],
)
def test_a_function_may_return_any_form(found):
    assert RegionFinder(lambda image: found())(RED) == [{"box": [40, 30, 200, 150]}]


def test_threads_make_a_picture_once_and_one_at_a_time():
    seen, busy = [], []

    def slow(image):
        busy.append(1)
        time.sleep(0.02)
        seen.append((image.size, len(busy)))
        busy.pop()
        return left_half(image)

    finder = RegionFinder(slow, cache=False)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(finder, [RED, BLUE.copy(), np.asarray(RED), BLUE] * 4))
    assert sorted(seen) == [((200, 100), 1), ((400, 300), 1)]


def test_neither_the_function_nor_the_caller_can_change_what_is_kept():
    def scribbling(image):
        image.paste("black", (0, 0, 50, 50))
        return left_half(image)

    finder, picture = RegionFinder(scribbling), read_picture(RED)
    finder(picture)[0]["box"][0] = 7
    assert finder(picture)[0]["box"][0] == 0
    assert picture.image.getpixel((0, 0)) == (255, 0, 0)


def test_a_function_is_never_cached_on_disk(tmp_path):
    for x in (10, 20):
        assert RegionFinder(lambda image, x=x: [[x, x]], tmp_path)(RED) == [{"point": [x, x]}]
    assert not list(tmp_path.iterdir())


def test_the_cache_goes_by_pixels_weights_and_settings(counting, tmp_path):
    RED.save(tmp_path / "red.png")
    first = RegionFinder("count:a")(RED)
    assert RegionFinder("count:a", None)(tmp_path / "red.png") == first
    assert pickle.loads(pickle.dumps(RegionFinder("count:a")))(RED) == first
    assert Counting.calls == 1
    RegionFinder("count:a")(BLUE)
    RegionFinder("count:b")(RED)
    RegionFinder("count:a", limit=3)(RED)
    RegionFinder("count:a", False)(RED)
    assert Counting.calls == 5


def test_finding_nothing_is_cached_too(counting):
    assert [RegionFinder("count:a")(Image.new("RGB", (5, 5))) for _ in range(2)] == [[], []]
    assert Counting.calls == 1


@pytest.mark.parametrize("damage", ["", "[{", "{}", '[{"box": 3}]', '"red.json"'])
def test_a_damaged_entry_is_made_again(counting, tmp_path, damage):
    first = RegionFinder("count:a", tmp_path)(RED)
    (entry,) = tmp_path.rglob("*.json")
    entry.write_text(damage)
    assert RegionFinder("count:a", tmp_path)(RED) == first == json.loads(entry.read_text())


def test_a_cache_that_cannot_be_written_warns_once(counting, tmp_path, caplog):
    (tmp_path / "regions-v1").touch()
    assert len(RegionFinder("count:a", tmp_path)([RED, BLUE])) == 2
    assert caplog.text.count("not being cached") == 1


def test_memory_is_bounded(counting, monkeypatch):
    monkeypatch.setattr(region_cache, "MAX_MEMORY_BYTES", 80)
    finder = RegionFinder("count:a", False)
    finder([RED, BLUE, BLUE, RED])
    assert Counting.calls == 3


def test_of_too_many_the_best_or_largest_stay_in_order(caplog):
    boxes = [{"box": [n, 0, 2 * n + 1, 50], "id": n} for n in range(100)]
    outside = [{"box": [400, 0, 900, 900]}, {"box": [0, 0, 0, 0]}, {"point": [-5, 5]}]
    finder = RegionFinder(lambda image: outside + boxes)
    assert [each["id"] for each in finder(RED)] == list(range(60, 100))
    assert "gave 100 regions, of which 40 are kept" in caplog.text
    assert len(RegionFinder(finder, limit=200)(RED)) == 100
    scored = RegionFinder(lambda image: [each | {"score": 1 / (1 + each["id"])} for each in boxes], limit=3)
    assert [each["id"] for each in RegionFinder(scored)(RED)] == [0, 1, 2]


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("facebook/sam-vit-base", "names no region provider; write `segment:NAME` or `detect:NAME`"),
        ("segment:", "names no region provider"),
        ([{"box": [0, 0, 1, 1]}], "regions that you have already are `marks`"),
        (lambda image: None, "returned a NoneType"),
        (lambda image: [{"box": [9, 9, 1, 1]}], "mark 1: `box` is"),
        (lambda image: [{"point": [1, 1], "image": 2}], "one image at a time"),
    ],
)
def test_mistakes_are_explained(source, words):
    with pytest.raises(sl.InputError, match=words):
        RegionFinder(source)(RED)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(sl.InputError, match=r"`detect:` needs the `local` extra \(torch is missing\)"):
        RegionFinder("detect:facebook/detr-resnet-50")


@pytest.mark.model
def test_naming_a_model_loads_nothing():
    code = (
        "import pickle, sys; from scaffoldlang.regions.finder import RegionFinder;"
        "pickle.loads(pickle.dumps(RegionFinder('segment:no/such')));"
        "sys.exit(bool({'torch', 'transformers', 'huggingface_hub'} & sys.modules.keys()))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0

import json
import pickle
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image

import scaffoldlang as sl
from scaffoldlang.cli.main import main
from scaffoldlang.marks.masks import Mask
from scaffoldlang.marks.regions import load_regions, read_regions
from tests.support import COFFEE, flat

BOX = (10, 20, 40, 60)
masks = arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=12))


def filled(box=BOX, size=(100, 80)):
    mask = np.zeros(size[::-1], bool)
    mask[box[1] : box[3], box[0] : box[2]] = True
    return mask


@pytest.mark.parametrize(
    "marks",
    [
        [{"box": BOX}],
        [BOX],
        np.array([BOX], np.float32),
        [{"x": 10, "y": 20, "width": 30, "height": 40}],
        [{"left": 10, "top": 20, "right": 40, "bottom": 60}],
        [{"box": {"xmin": 10, "ymin": 20, "xmax": 40, "ymax": 60}, "score": 0.9}],
        [{"bbox": [10, 20, 30, 40], "category_id": 3, "segmentation": []}],
        [{"bbox": [0, 0, 1, 1], "segmentation": [[10, 20, 40, 20, 40, 60]]}],
        [{"segmentation": {"size": [80, 100], "counts": [820, *[40, 40] * 29, 40, 4820]}}],
        [{"mask": Image.fromarray(filled().astype(np.uint8) * 255)}],
        filled(),
        filled()[None],
        filled()[None, None].astype(np.float32),
        SimpleNamespace(xyxy=np.array([BOX]), mask=None, data={}),
    ],
)
def test_each_form_gives_the_same_box_at_any_scale(marks):
    assert [region.bounds for region in read_regions(marks)] == [BOX]
    assert [region.bounds for region in read_regions(marks, scale=2.5)] == [(25, 50, 100, 150)]


def test_regions_survive_json_and_pickling():
    regions = read_regions(
        [
            {"box": [1.123456, 2, 30, 40], "point": [3, 4], "id": 0, "text": "Save", "role": "button"},
            {"point": [0, 0], "image": 2},
            {"polygon": [[0, 0, 9, 0, 9, 9], [20, 20, 29, 20, 29, 29]]},
            {"mask": filled(), "id": "cup"},
            {"box": [0.1, 0.1, 0.5, 0.5], "relative": True},
            None,
        ]
    )
    assert read_regions(json.loads(json.dumps([region.to_json() for region in regions]))) == regions
    assert hash(pickle.loads(pickle.dumps(regions))) == hash(regions)
    assert [region.is_empty for region in regions] == [False] * 5 + [True]


def test_compressed_counts_are_those_of_pycocotools():
    mask = filled((1, 2, 4, 70), (6, 80)) ^ filled((2, 10, 3, 50), (6, 80))
    assert Mask.read(mask).counts == "b2T2<TNl0<TO`1n4"
    assert Mask.read({"size": [80, 6], "counts": b"b2T2<TNl0<TO`1n4"}) == Mask.read(mask)


@given(masks, st.integers(1, 40))
def test_a_mask_keeps_its_pixels_and_its_point_is_one_of_them(small, zoom):
    pixels = small.repeat(zoom, axis=0)
    (region,) = read_regions([{"mask": Mask.read(pixels).to_json()}])
    ys, xs = np.indices(pixels.shape)
    assert (region.mask.holds(xs, ys) == pixels).all() and region.mask.area == pixels.sum()
    assert region.bounds == (Image.fromarray(pixels).getbbox() or (0, 0, 0, 0))
    assert region.is_empty or pixels[int(region.point[1]), int(region.point[0])]


@given(masks)
def test_outlines_enclose_exactly_the_pixels_of_a_mask(pixels):
    crossings = np.zeros_like(pixels)
    for ring in Mask.read(pixels).outlines:
        for (x, y0), (x1, y1) in zip(ring, (*ring[1:], ring[0]), strict=True):
            assert x == x1 or y0 == y1
            crossings[min(y0, y1) : max(y0, y1), x:] ^= True
    assert (crossings == pixels).all()


def test_detections_bring_masks_names_and_tracks():
    detections = SimpleNamespace(
        xyxy=np.array([[0, 0, 90, 70]]),
        mask=filled()[None],
        tracker_id=np.array([7]),
        data={"class_name": np.array(["cup"])},
    )
    (region,) = read_regions(detections)
    assert (region.bounds, region.id, region.text) == (BOX, 7, "cup")


def test_a_yolo_file_is_scaled_to_each_picture(tmp_path):
    (tmp_path / "a.txt").write_text("1 0.5 0.5 0.5 0.25 0.93\n\n0 0.1 0.1 0.3 0.1 0.3 0.4\n")
    (tmp_path / "classes.txt").write_text("cat\ndog\n")
    regions = load_regions(tmp_path / "a.txt")
    assert [region.text for region in regions] == ["dog", "cat"]
    anchors = sl.load("set_of_mark").compile(flat(400, 200), marks=regions).scene.anchors
    assert [anchor.region for anchor in anchors] == [(100, 75, 300, 125), (40, 20, 120, 80)]


def test_a_coco_file_gives_the_annotations_of_the_named_image(tmp_path):
    coco = {
        "images": [{"id": n, "file_name": f"photo{n}.jpg"} for n in (1, 2, 3)],
        "categories": [{"id": 5, "name": "cup"}],
        "annotations": [
            {"id": 10 * n, "image_id": n, "category_id": 5, "bbox": [n, 0, 9, 9]} for n in (1, 2)
        ],
    }
    (path := tmp_path / "instances.json").write_text(json.dumps(coco))
    for image in ("val/photo2.jpg", 2):
        assert [(r.id, r.text, r.bounds) for r in read_regions(path, image=image)] == [
            (20, "cup", (2, 0, 11, 9))
        ]
    assert load_regions(path, image="photo3.jpg") == ()
    with pytest.raises(sl.InputError, match=r"instances\.json: these COCO annotations are for 3 images"):
        load_regions(path)
    with pytest.raises(sl.InputError, match="list 0 images called"):
        load_regions(path, image="other.jpg")


def test_an_array_file(tmp_path):
    np.save(tmp_path / "masks.npy", filled()[None])
    assert load_regions(tmp_path / "masks.npy")[0].bounds == BOX


@pytest.mark.parametrize(
    ("marks", "expected"),
    [
        ([{"bbox": [1, 1, 2, 2]}], "`bbox` may be"),
        (np.ones((3, 6)), r"shape \(3, 6\) could be several things"),
        ([[1, 2, 3, 4, 0.9]], "5 numbers are neither"),
        ([{"mask": np.linspace(0, 1, 16).reshape(4, 4)}], "threshold"),
        ([{"mask": {"size": [4, 4], "counts": [3, 3]}}], "add up"),
        ([{"mask": {"size": [4, 4], "counts": "é"}}], "`mask` is"),
        ([{"box": BOX, "point": [0, 0]}], "outside its `box`"),
        ([{"x": 1, "y": 1, "width": "9px", "height": 9}], "are numbers"),
        ([{"box": BOX, "text": ["a"]}], "`text` is text"),
        ([{"image_id": n, "bbox": BOX} for n in (1, 2)], "for 2 images"),
        (["button"], "mark 1: give one of"),
    ],
)
def test_ambiguous_input_is_refused_with_its_cause(marks, expected):
    with pytest.raises(sl.InputError, match=expected):
        read_regions(marks)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.txt", "0 100 100 50 50", "line 1: YOLO's numbers are shares"),
        ("a.txt", "cat 0.1 0.1 0.2 0.2", "line 1 is not YOLO's"),
        ("a.json", "[{", "not valid JSON"),
        ("a.npy", "text", "not an array"),
    ],
)
def test_a_bad_file_is_named(tmp_path, name, text, expected):
    (tmp_path / name).write_text(text)
    with pytest.raises(sl.InputError, match=f"{name}: {expected}"):
        load_regions(tmp_path / name)


def test_the_command_line_scales_dom_rectangles(tmp_path, capsys):
    (path := tmp_path / "page.json").write_text(
        '[{"x": 10, "y": 20, "width": 30, "height": 40, "role": "tab"}]'
    )
    assert (
        main(["locate", "set_of_mark", str(COFFEE), "1", "--json", f"--marks={path}", "--marks-scale=2"]) == 0
    )
    (match,) = json.loads(capsys.readouterr().out)["matches"]
    assert (match["region"], match["role"]) == ([20, 40, 80, 120], "tab")

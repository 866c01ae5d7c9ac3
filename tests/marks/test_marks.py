from itertools import combinations

import numpy as np
import pytest
from PIL import Image, ImageDraw

import scaffoldlang as sl
from scaffoldlang.core.geometry import Box
from scaffoldlang.core.shapes import Bars, Text
from scaffoldlang.language.loading import presets
from tests.support import changed, flat, labels, photo


def compile_text(text, image=None, **options):
    return sl.parse(text).compile(image or flat(), **options)


def font_sizes(out):
    return {shape.size for shape in out.scene.frames[0].shapes if isinstance(shape, Text)}


@pytest.mark.parametrize("name", presets())
@pytest.mark.parametrize("size", [(96, 96), (640, 427), (750, 1624)])
@pytest.mark.filterwarnings("ignore:the marks are not used")
def test_every_preset_renders(name, size):
    out = sl.load(name).variant_at(-1).compile(photo(*size), "Why?", marks=[{"box": [5, 5, 60, 60]}])
    draws = name not in ("plain", "cot", "scan", "tiled", "general")  # whose last variant is tiles
    assert changed(out.scene.frames[0].prepared.image, out.image).any() == draws
    assert "Why?" in out.prompt


def test_scaffold_has_the_papers_geometry():
    out = sl.load("scaffold").compile(flat(641, 479))
    for anchor, (row, col) in zip(out.scene.anchors, np.ndindex(6, 6), strict=True):
        x, y = (col + 1) * 641 // 7, (row + 1) * 479 // 7
        assert (anchor.label, anchor.point, anchor.label_box[:2]) == (
            f"({row + 1},{col + 1})",
            (x, y),
            (x + 3, y),
        )
        assert out.image.getpixel((x, y)) == (0, 0, 0)
    assert font_sizes(out) == {16}


def test_viser_draws_three_black_lines_at_the_quarters():
    out = sl.load("viser").compile(flat(400, 400))
    assert np.flatnonzero(np.asarray(out.image)[:, 200].sum(axis=1) == 0).tolist() == [100, 200, 300]
    assert labels(out) == ["1", "2", "3", "4"] and font_sizes(out) == {18}


def test_grounding_rows_on_the_papers_scenes():
    out = sl.load("grounding_rows").compile(flat(308, 336))
    assert np.flatnonzero(np.asarray(out.image)[:, 200].sum(axis=1) < 765).tolist() == [
        83,
        84,
        167,
        168,
        251,
        252,
    ]
    assert labels(out) == ["&", "#", "@", "$"] and font_sizes(out) == {30}


@pytest.mark.parametrize(
    ("scheme", "expected"),
    [
        ("cartesian", ["(1,1)", "(1,2)", "(2,1)", "(2,2)"]),
        ("letters", ["A", "B", "C", "D"]),
        ("numbers", ["1", "2", "3", "4"]),
        ("chess", ["A1", "B1", "A2", "B2"]),
        ("pixel", ["(160,120)", "(480,120)", "(160,360)", "(480,360)"]),
        ("symbols", ["&", "#", "@", "$"]),
        ('[é, 2, "Ω", x]'.replace("é", '"é"'), ["é", "2", "Ω", "x"]),
    ],
)
def test_label_schemes(scheme, expected):
    assert labels(compile_text(f"grid {{ rows: 2, cols: 2, labels: {scheme} }}")) == expected


@pytest.mark.parametrize(("cols", "rows", "cell"), [(12, 9, "G6"), (8, 5, "E4"), (4, 4, "C3")])
def test_which_cell_holds_a_point(cols, rows, cell):
    out = compile_text(f"grid {{ rows: {rows}, cols: {cols} }}", flat(507, 391))
    assert [anchor.label for anchor in out.scene.anchors if anchor.region.holds((263, 239))] == [cell]


@pytest.mark.parametrize(
    ("keys", "size", "last"),
    [("rows: 3, cols: auto", (1200, 400), "(3,11)"), ("rows: auto, cols: auto", (500, 2000), "(12,3)")],
)
def test_auto_follows_the_aspect_ratio(keys, size, last):
    assert labels(compile_text(f"dots {{ {keys} }}", flat(*size)))[-1] == last


@pytest.mark.parametrize(
    ("rule", "ground", "ink"),
    [
        ("auto", "red", (255, 255, 255)),
        ("auto", "yellow", (0, 0, 0)),
        ("auto", "#00c800", (0, 0, 0)),
        ("binary", (128, 128, 127), (0, 0, 0)),
        ("binary", (128, 127, 127), (255, 255, 255)),
        ("complementary", (200, 30, 0), (55, 225, 255)),
        ("#0f8", "white", (0, 255, 136)),
    ],
)
def test_colours(rule, ground, ink):
    out = compile_text(f"dots {{ color: {rule} }}", flat(color=ground))
    assert out.image.getpixel((91, 68)) == ink
    assert {shape.color for shape in out.scene.frames[0].shapes if isinstance(shape, Text)} == {ink}


@pytest.mark.parametrize("size", [(640, 480), (1600, 1200)])
def test_a_plate_is_added_only_where_the_picture_is_busy(size):
    image = flat(*size, "navy")
    for y in range(0, size[1], 4):
        ImageDraw.Draw(image).line((0, y, size[0] // 2, y), "white")
    out = compile_text("dots { cols: 2 }", image)
    plates = [shape.boxes[0] for shape in out.scene.frames[0].shapes if isinstance(shape, Bars)]
    assert plates == [anchor.label_box for anchor in out.scene.anchors[::2]]


def test_a_casing_edges_the_lines():
    column = np.asarray(sl.load("grounding_grid").compile(flat(400, 400, "red")).image)[96:105, 170].tolist()
    assert column == [[255, 0, 0]] + [[0, 0, 0]] * 2 + [[255, 255, 255]] * 3 + [[0, 0, 0]] * 2 + [[255, 0, 0]]


def test_translucent_lines_are_no_darker_where_they_cross():
    image = compile_text("grid { color: black, opacity: 50% }", flat(400, 400)).image
    assert image.getpixel((100, 100)) == image.getpixel((100, 150)) == (127, 127, 127)


@pytest.mark.parametrize(
    ("font_size", "size", "expected", "enlarged"),
    [
        ("auto", (64, 48), 12, True),
        ("2.5%", (224, 224), 10, False),
        ("2.5%", (4000, 3000), 100, False),
        ("9px", (640, 480), 9, False),
    ],
)
def test_font_sizes(font_size, size, expected, enlarged):
    out = compile_text(f"dots {{ font_size: {font_size} }}", flat(*size))
    assert font_sizes(out) == {expected} and (out.image.size > size) == enlarged


def test_labels_shrink_on_a_panorama():
    out = sl.load("scaffold").compile(flat(4000, 400))
    assert out.image.size == (4000, 400) and 10 <= min(font_sizes(out)) < 57


def test_another_arm_can_be_enlarged_alike():
    out = compile_text("dots {}", photo(64, 48))
    assert sl.load("plain").compile(photo(64, 48), enlarge=out.enlarged).image.size == out.image.size


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("dots { rows: 30, cols: 30, font_size: 40px }", "lower `font_size`"),
        ("dots { rows: 30, cols: 30 }, canvas { max_side: 300 }", "raise `canvas.max_side`"),
        ("dots { rows: 100, cols: 100, labels: pixel }", "use fewer dots"),
        ("rows { labels: numbers }, columns {}", "stands twice"),
        ("canvas { min_side: 16384 }", "past the limit"),
        ("marks {}", "--marks"),
    ],
)
def test_what_cannot_be_drawn_says_what_to_change(text, expected):
    with pytest.raises(sl.LayoutError, match=r"<spec>:1:\d+") as caught:
        compile_text(text)
    assert expected in str(caught.value)


def test_lines_snap_to_a_models_patches():
    out = compile_text("rows { count: 3, snap: true }", profile=sl.Profile(multiple=28, patch=28))
    frame = out.scene.frames[0]
    assert frame.size == (644, 476)
    assert [frame.transform.box(a.region).y1 for a in frame.anchors] == pytest.approx([168, 308, 476])


def test_nothing_is_left_for_a_centre_crop_to_cut():
    frame = compile_text(
        "rows { gutter: true }", profile=sl.Profile(size=(336, 336), crops=True)
    ).scene.frames[0]
    assert frame.size == (336, 336) and frame.view.width / frame.view.height == pytest.approx(4 / 3, abs=0.01)


@pytest.mark.parametrize(
    ("units", "tick", "reply"), [("pixels", "x=200", "200, 90"), ("unit", "x=0.5", "0.5, 0.5")]
)
def test_axes_show_the_numbers_that_the_decoder_reads(units, tick, reply):
    out = compile_text(f"axes {{}}, answer {{ type: point, coordinates: {units} }}")
    assert out.next(reply).result.answer[0] == pytest.approx(out.locate(tick)[0].point[0], abs=0.01)


def test_labels_of_marks_in_the_corners_lie_inside():
    out = compile_text("marks {}", flat(200, 200), marks=[{"point": [0, 0]}, {"point": [199, 199]}])
    assert [Box(0, 0, 200, 200).encloses(anchor.label_box) for anchor in out.scene.anchors] == [True, True]


def test_labels_of_crowded_boxes_move_aside():
    marks = [{"box": [20 + 24 * n, 90, 40 + 24 * n, 110]} for n in range(5)]
    out = compile_text("marks {}", flat(200, 200, "black"), marks=marks)
    boxes = [anchor.label_box for anchor in out.scene.anchors]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2)) and min(font_sizes(out)) >= 12
    assert all(np.ptp(np.asarray(out.image.crop(box))) > 200 for box in boxes)


def test_five_hundred_marks():
    corners = np.random.default_rng(0).uniform(0, (1850, 1030), (500, 2))
    out = compile_text(
        "marks {}", flat(1920, 1080), marks=[{"box": [x, y, x + 60, y + 40]} for x, y in corners]
    )
    assert len(out.scene.anchors) == 500 and out.image.size == (1920, 1080)


def test_a_polygons_label_stands_at_its_deepest_point():
    hook = [[0, 0], [400, 0], [400, 20], [120, 20], [120, 380], [400, 380], [400, 400], [0, 400]]
    inside = Image.new("1", (640, 480))
    ImageDraw.Draw(inside).polygon([tuple(point) for point in hook], 1)
    for polygon in (hook, np.ravel(hook), [np.ravel(hook).tolist()]):
        (anchor,) = compile_text("marks {}", marks=[{"polygon": polygon}]).scene.anchors
        assert anchor.point[0] == 60 and np.asarray(inside.crop(anchor.label_box)).all()


def test_ids_as_labels():
    assert labels(compile_text("marks { labels: ids }", marks=[{"point": [9, 9], "id": "cup"}])) == ["cup"]


@pytest.mark.parametrize(
    ("marks", "expected"),
    [
        ([{"box": [300, 200, 50, 50]}], "not x, y, width, height"),
        ([{"point": [1, 1]}, {"name": "cup"}], "mark 2: give one of"),
        ([{"point": [float("nan"), 1]}], r"`point` is \[x, y\]"),
        ([{"polygon": [[1, 1], [2, 2]]}], "3 to"),
        ([{"box": [0.1, 0.2, 0.5, 0.6]}], "give them in pixels"),
        ({"box": [1, 1, 2, 2]}, "are a list"),
        ([{"point": [1, 1]}] * 2001, "limit of 2,000"),
    ],
)
def test_bad_marks_are_named(marks, expected):
    with pytest.raises(sl.InputError, match=expected):
        compile_text("marks {}", marks=marks)

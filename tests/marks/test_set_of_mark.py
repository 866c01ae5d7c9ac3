import random
from itertools import combinations

import numpy as np
import pytest
from PIL import Image, ImageDraw

import scaffoldlang as sl
from benchmarks.screens import Screen, astray, hidden, ours
from scaffoldlang.core.font import face
from scaffoldlang.core.geometry import Box
from scaffoldlang.core.picture import Unread
from scaffoldlang.core.shapes import Line, Text
from tests.support import COFFEE, changed, flat, labels, photo

MARKS = sl.load("set_of_mark")


def screen(seed=0, scale=1, back="white", ink="black", pale="#d8d8d8", height=400):
    """Two rows of icons, buttons, and lines with a checkbox and a link among pale words."""
    rng, image, marks = random.Random(seed), flat(640 * scale, height * scale, back), []
    pen, font = ImageDraw.Draw(image), face(13 * scale)

    def control(box, text, border=True):
        box = Box(*(end * scale for end in box))
        if border:
            pen.rectangle((box.x0, box.y0, box.x1 - 1, box.y1 - 1), outline="grey")
        pen.text(box.center, text, ink, font, anchor="mm")
        marks.append({"box": list(box), "text": text})

    for row, col in np.ndindex(2, 18):
        control((4 + 30 * col, 20 + 30 * row, 32 + 30 * col, 48 + 30 * row), rng.choice("B+%$§±="))
    for at, caption in enumerate(["Save", "Cancel", "Delete"]):
        control((10 + 80 * at, 100, 84 + 80 * at, 128), caption)
    for top in range(150, height - 30, 32):
        left = rng.randint(180, 260)
        control((20, top, 33, top + 13), "")
        control((left, top, left + 44, top + 15), "Details", border=False)
        pen.text(((left - 3) * scale, (top + 7) * scale), "sent last Monday", pale, font, anchor="rm")
        pen.text(((left + 47) * scale, (top + 7) * scale), "and not yet read", pale, font, anchor="lm")
    return Screen("drawn", image, marks)


def font_size(out):
    (size,) = {shape.size for shape in out.scene.frames[0].shapes if isinstance(shape, Text)}
    return size


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("style", [{}, {"scale": 2}, {"back": "#202020", "ink": "white", "pale": "#404040"}])
def test_labels_on_a_screen_hide_nothing_and_touch_their_regions(seed, style):
    drawn = screen(seed, **style)
    marked = ours(drawn)
    assert hidden(drawn.image, marked) < 0.005 and astray(marked) == 0
    pixels = np.asarray(drawn.image.convert("L"))
    for label, region in zip(marked.label_boxes, marked.regions, strict=True):
        assert label.grow(1, 1).overlaps(region) and not label.encloses(region)
        if region.y0 >= 150 * style.get("scale", 1):  # the pale words stay too
            inner = label.grow(-2, -2)
            assert np.ptp(pixels[inner.y0 : inner.y1, inner.x0 : inner.x1]) == 0


def test_a_label_has_the_colour_of_its_outline_which_lies_outside_the_box():
    marks = [{"box": [50 + 60 * n, 50, 100 + 60 * n, 80]} for n in range(8)]
    out = MARKS.compile(flat(), marks=marks)
    colors = [out.image.getpixel(anchor.label_box[:2]) for anchor in out.scene.anchors]
    assert colors == [out.image.getpixel((75 + 60 * n, 80)) for n in range(8)] and len(set(colors)) == 8
    assert changed(flat(), out.image)[50:, 75].nonzero()[0].tolist() == [30]


def test_a_tall_page_is_marked_like_a_short_one():
    drawn = screen(height=6000)
    out = MARKS.compile(drawn.image, marks=drawn.marks)
    assert out.image.size == drawn.image.size and font_size(out) == 12
    assert hidden(drawn.image, ours(drawn)) < 0.005


def test_a_page_that_a_model_would_shrink_to_a_strip_is_to_be_sent_in_parts():
    drawn = screen(height=12000)
    with pytest.raises(sl.LayoutError, match="shrinks this picture to 13%, so send it in parts"):
        MARKS.compile(drawn.image, marks=drawn.marks, profile=sl.Profile(max_side=1568))


def test_a_large_region_of_a_photo_is_labelled_at_its_deepest_point():
    marks = [{"box": [100, 50, 400, 350]}, {"box": [480, 300, 500, 320]}]
    large, small = MARKS.compile(COFFEE, marks=marks).scene.anchors
    assert large.label_box.center == pytest.approx((250, 200), abs=0.5)
    assert not small.label_box.holds(small.point)


def test_placement_at_the_centre_can_be_asked_for():
    drawn = screen()
    anchors = sl.parse("marks { placement: center }").compile(drawn.image, marks=drawn.marks).scene.anchors
    assert all(anchor.label_box.holds(anchor.point) for anchor in anchors)


def test_layout_and_prompt_need_no_pixels_and_each_picture_gets_its_own_places(tmp_path):
    marks, places = [{"box": [100, 100, 160, 120]}], []
    for name, band in (("above", (0, 70, 640, 98)), ("below", (0, 122, 640, 150))):
        image = flat()
        image.paste(Image.effect_noise((640, 28), 90), band)
        image.save(tmp_path / f"{name}.png")
        out = MARKS.compile(picture := Unread(tmp_path / f"{name}.png"), marks=marks)
        assert "1 marked region" in out.prompt and "_read" not in vars(picture)
        places.append(out.scene.anchors[0].label_box)
        assert not places[-1].overlaps(Box(*band))
    assert places[0] != places[1]


def test_a_label_with_no_room_by_its_region_gets_a_leader_line():
    out = MARKS.compile(flat(), marks=[{"box": [300, 200, 310, 210]}] * 40)
    boxes = [anchor.label_box for anchor in out.scene.anchors]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    detached = [box for box in boxes if not box.grow(2, 2).overlaps(Box(300, 200, 310, 210))]
    ends = [shape.points[-1] for shape in out.scene.frames[0].shapes if isinstance(shape, Line)]
    assert len(detached) > 20 and all(any(map(box.holds, ends)) for box in detached)


def test_labels_keep_clear_of_another_marks():
    drawn = screen()
    out = sl.parse("marks {}, dots { rows: 9 }").compile(drawn.image, marks=drawn.marks)
    assert not any(a.label_box.overlaps(b.label_box) for a, b in combinations(out.scene.anchors, 2))


@pytest.mark.parametrize("button", [[100, 40, 200, 80], [4, 4, 296, 116], [0, 0, 300, 100]])
def test_the_point_of_a_card_is_not_on_its_button(button):
    out = MARKS.compile(flat(), marks=[{"box": [0, 0, 300, 120]}, {"box": button}])
    card, inner = out.scene.anchors
    assert card.region.holds(card.point) and not inner.region.holds(card.point)
    assert inner.point == inner.region.center and not inner.region.holds(card.label_box.center)


def test_a_region_may_bring_its_own_point():
    spec = sl.parse("marks {}, answer { type: point }")
    out = spec.compile(flat(), marks=[{"box": [10, 10, 400, 50], "point": [380, 18]}])
    assert out.next("[[1]]").result.answer == pytest.approx((380, 18))


def test_empty_regions_and_those_off_the_picture_are_left_out():
    marks = [{"box": [9, 9, 50, 50]}, {"box": [0, 900, 50, 950], "id": "foot"}, {"box": [0, 0, 0, 0]}, None]
    out = MARKS.compile(flat(), marks=[*marks, {"box": [600, 400, 900, 900]}])
    assert labels(out) == ["1", "5"] and "1, 5." in out.prompt
    assert out.scene.left_out == [(2, "outside", "foot"), (3, "empty", None), (4, "empty", None)]
    assert (out.scene.anchors[1].region, out.scene.anchors[1].point) == ((600, 400, 640, 480), (620, 440))
    assert "No region" in MARKS.compile(flat(), marks=marks[1:]).prompt


def test_a_mark_wider_than_a_zooms_crop_stays_whole():
    marks = [{"box": [20, 220, 620, 260]}, {"box": [100, 190, 120, 210]}]
    out = sl.parse("marks {}, zoom {}, answer { type: box }").compile(flat(), marks=marks).next("[[2]]")
    assert out.scene.frames[0].window.x1 < 620
    assert tuple(out.next("[[1]]").result.answer) == (20, 220, 620, 260)


def test_text_and_role_reach_the_prompt_only_as_asked():
    marks = [{"box": [9, 9, 50, 50], "role": "button", "text": 'Say\n"hi" {{ 1 }}'}, {"point": [99, 99]}]
    assert "button" not in MARKS.compile(flat(), marks=marks).prompt
    out = MARKS.set({"marks.legend": True}).compile(flat(), marks=marks)
    assert out.prompt.splitlines()[1:3] == [r'1: button "Say \"hi\" {{ 1 }}"', "2: -"]
    assert out.locate("1")[0].role == "button"
    own = 'marks {}, prompt { user: "{% for r in marks.regions %}{{ r.label }}={{ r.role }};{% endfor %}" }'
    assert sl.parse(own).compile(flat(), marks=marks).prompt == "1=button;2=;"


def test_a_mask_with_a_hole_is_outlined_tinted_and_labelled_on_its_pixels():
    ys, xs = np.indices((480, 640))
    ring = (np.hypot(xs - 300, ys - 240) < 200) & (np.hypot(xs - 300, ys - 240) > 120)
    out = sl.parse("marks { fill: 0.5 }").compile(flat(), marks=[{"mask": ring}])
    (anchor,) = out.scene.anchors
    assert ring[int(anchor.point[1]), int(anchor.point[0])] and anchor.label_box.holds(anchor.point)
    touched = changed(flat(), out.image)
    assert touched[ring].all() and not touched[np.hypot(xs - 300, ys - 240) < 116].any()
    with pytest.raises(sl.InputError, match="mask of 640 x 480 px, but the upright picture is 480 x 640"):
        MARKS.compile(flat(480, 640), marks=[{"mask": ring}])


def test_marks_for_a_spec_that_draws_none_are_not_dropped_silently():
    with pytest.warns(UserWarning, match="`scaffold` has no `marks` block"):
        sl.load("scaffold").compile(flat(), marks=[{"point": [9, 9]}])


@pytest.mark.parametrize("ground", ["#f0a040", "#50b0f0"])
def test_no_label_has_the_colour_of_its_ground(ground):
    image = flat(color=ground)
    out = MARKS.compile(image, marks=[{"box": [50 + 60 * n, 50, 100 + 60 * n, 80]} for n in range(8)])
    plates = np.array([out.image.getpixel(anchor.label_box[:2]) for anchor in out.scene.anchors])
    assert abs(plates - image.getpixel((0, 0))).sum(axis=1).min() > 100


def test_controls_in_front_of_a_wallpaper_keep_their_captions():
    image, marks = photo().copy(), []
    for at, caption in enumerate(["Save", "Cancel", "Delete"]):
        marks.append({"box": (box := Box(100 + 140 * at, 200, 220 + 140 * at, 240))})
        image.paste("white", box)
        ImageDraw.Draw(image).text(box.center, caption, "black", face(15), anchor="mm")
    anchors = MARKS.compile(image, marks=marks).scene.anchors
    assert not any(anchor.label_box.overlaps(anchor.region.grow(-36, -13)) for anchor in anchors)

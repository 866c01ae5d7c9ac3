import numpy as np
import pytest
from PIL import Image

import scaffoldlang as sl
from scaffoldlang.core.message import Usage
from tests.support import changed, flat, labels, photo, pictures


def talk(out, *replies):
    for reply in replies:
        assert not out.done
        out = out.next(reply)
    return out


def test_a_mark_that_is_wider_than_the_crop_comes_back_whole():
    spec = sl.parse("marks {}, answer { type: box }, zoom { radius: 0 }")
    first = spec.compile(flat(1600, 800), marks=[{"box": [0, 0, 1600, 400]}, {"box": [700, 100, 900, 300]}])
    assert talk(first, "[[2]]", "[[1]]").result.answer == [0, 0, 1600, 400]


def test_a_cell_of_a_cell():
    spec = sl.parse("grid {}, answer { type: point }, zoom { radius: 0, show: regrid }")
    out = talk(spec.compile(flat(1600, 1200)), "B2", "C3")
    assert out.done and out.result.answer == [650, 487.5]


def test_active_perception_crops_two_spacings_each_way_and_keeps_the_dots():
    first = sl.load("scaffold_zoom").compile(photo(1100, 900), "What colour is the spoon?")
    second = first.next("The spoon is at [[(4,5)]]")
    assert second.scene.frames[0].window == (300, 200, 700, 600)
    assert min(second.image.size) == 512
    assert second.locate("(4,5)")[0].point == pytest.approx((500, 400), abs=1)
    assert "(1,1)" not in labels(second)
    assert [message["role"] for message in second.messages] == ["system", "user", "assistant", "user"]
    assert "Do not answer yet" in first.prompt and "Do not answer yet" not in second.prompt
    assert "What colour" in second.messages[-1]["content"][-1]["text"]
    assert second.next("[[silver]]").result.answer == "silver"


def test_mark_grid_clicks_the_middle_of_the_final_box():
    out = sl.load("mark_grid").compile(flat(1600, 800), "The OK button").next("[[10, 10, 11, 18]]")
    assert out.scene.frames[0].window == (200, 100, 600, 300)
    assert [image.size for image in pictures(out.messages)] == [(1024, 512)]
    assert out.next("[[1, 1, 2, 9]]").result.answer == [250, 125]


def test_a_crop_comes_from_the_full_resolution_source():
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (2048, 2048, 3), dtype=np.uint8))
    out = (
        sl.parse("canvas { max_side: 512 }, grid {}, zoom { radius: 0, show: plain }")
        .compile(noise)
        .next("B1")
    )
    assert not changed(out.image, noise.crop((512, 0, 1024, 512))).any()
    assert labels(out) == []


@pytest.mark.parametrize("show", ["plain", "overlay", "regrid"])
@pytest.mark.parametrize("mark", ["dots {}", "grid {}", "rows {}", "columns {}", "marks {}", "axes {}", ""])
def test_any_mark_zooms_any_number_of_steps(mark, show):
    spec = sl.parse(f"{mark}\nzoom {{ steps: 3, show: {show} }}\nanswer {{ type: yes_no }}")
    out = spec.compile(photo(1200, 900), "Is it?", marks=[{"box": [500, 400, 560, 440]}])
    for _ in range(3):
        assert out.prompt
        named = out.scene.anchors and mark != "axes {}"
        out = out.next(f"[[{labels(out)[len(labels(out)) // 2] if named else '250, 250'}]]")
    assert out.scene.frames[0].window != (0, 0, 1200, 900)
    assert talk(out, "[[yes]]").result.answer == "yes"


@pytest.mark.parametrize(("reply", "status"), [("I cannot find it.", "not_found"), ("Hmm.", "unparsed")])
def test_a_zoom_that_is_told_no_place_ends(reply, status):
    out = sl.load("mark_grid").compile(flat()).next(reply)
    assert out.done and (out.result.status, out.result.answer) == (status, None)
    with pytest.raises(sl.InputError, match="is over"):
        out.next("[[1]]")


def test_usage_adds_up_and_the_answer_can_be_drawn():
    replies = (sl.Reply("[[28]]", usage=Usage(10, 2)) for _ in range(2))
    out = talk(sl.load("mark_grid").compile(flat()), *replies)
    assert out.result.usage == Usage(20, 4)
    x, y = out.result.answer
    assert out.pointed().size == (640, 480) and out.pointed().getpixel((int(x), int(y))) != (255, 255, 255)


def test_only_the_named_frame_is_cropped():
    out = sl.load("scaffold_zoom").compile([flat(), flat(color="red")]).next("[[(2,3,3)]]")
    assert [frame.index for frame in out.scene.frames] == [1]
    assert out.locate("(2,3,3)")


def test_a_spec_words_the_turn_that_asks_where_to_look():
    spec = sl.parse(
        'grid { labels: letters }, prompt { cot: after }, zoom { look: "Where is {{ item.it }}?" }'
    )
    first = spec.compile(flat(800, 800), "What colour?", item={"it": "the star"})
    assert first.prompt == "Where is the star?"
    second = first.next("F")
    assert "What colour?" in second.prompt and "Where is" not in second.messages[-1]["content"][-1]["text"]
    with pytest.raises(sl.SpecError, match=r"1:\d+.*`it`"):
        spec.compile(flat(800, 800), "What colour?").prompt  # noqa: B018
    with pytest.raises(sl.SpecError, match="unknown name `questoin`"):
        spec.set({"zoom.look": "{{ questoin }}"})


def test_two_distant_places_get_a_crop_each():
    out = sl.load("scaffold_zoom").compile(photo(1100, 900), "Are they alike?").next("[[(1,1), (8,10)]]")
    assert [frame.window for frame in out.scene.frames] == [(0, 0, 300, 300), (800, 600, 1100, 900)]
    assert len(out.images) == 2 and len(set(labels(out))) == len(labels(out))
    assert out.locate("(2,8,10)")[0].point == pytest.approx((1000, 800), abs=1)


def test_places_that_meet_share_a_crop():
    out = sl.load("scaffold_zoom").compile(photo(1100, 900), "Are they alike?").next("[[(4,4), (4,6)]]")
    assert [frame.window for frame in out.scene.frames] == [(200, 200, 800, 600)]


def test_numbers_on_the_second_crop_lie_on_the_one_source():
    spec = sl.parse("grid {}, answer { type: list, of: point }, zoom { radius: 0, show: plain, size: 400 }")
    out = talk(spec.compile(flat(1600, 1600)), "[[A1, D4]]", "[[(1, 10, 20), (2, 30, 40)]]")
    assert out.result.answer == [[10, 20], [1230, 1240]]
    assert [match.frame for match in out.result.matches] == [0, 0]

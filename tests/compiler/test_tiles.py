import random

import pytest

import scaffoldlang as sl
from scaffoldlang.backends.profiles import known_profile
from scaffoldlang.core.profile import Profile
from tests.compiler.oracles import carry, inside, seen, squares, sure
from tests.support import flat, labels, photo

TILED = sl.load("tiled")


def scattered(seed, size=(600, 400), count=9, sides=(14, 44)):
    """Squares that do not touch, some of them on the even cuts."""
    rng, boxes = random.Random(seed), []
    while len(boxes) < count:
        side = rng.randint(*sides)
        x, y = rng.randrange(size[0] - side), rng.randrange(size[1] - side)
        x = size[0] // 2 - rng.randrange(side) if len(boxes) in (0, 2) else x
        y = size[1] // 2 - rng.randrange(side) if len(boxes) in (0, 1) else y
        if not any(
            x - 8 < b[2] and b[0] < x + side + 8 and y - 8 < b[3] and b[1] < y + side + 8 for b in boxes
        ):
            boxes.append((x, y, x + side, y + side))
    return squares(size, *boxes), boxes


def listed(entries):
    return f"[[{', '.join(map(str, entries)) or 'none'}]]"


def centres(out):
    return [((x0 + x1) / 2, (y0 + y1) / 2) for x0, y0, x1, y1 in seen(out)]


def replied(out, *replies):
    assert out.waiting == len(replies)
    return out.next_all(replies).result


def test_yes_has_the_highest_probability_of_any_part():
    out = TILED.compile(photo(), "Is there a cat?", answer=sl.Answer(type="yes_no"))
    assert [request[-1].pictures[0].size for request in out.requests()] == [(640, 480), *[(352, 264)] * 4]
    result = replied(out, *map(sure, (0.2, 0.1, 0.8, 0.6, 0.3)))
    assert (result.answer, result.confidence) == ("yes", 0.8)
    result = replied(out, *map(sure, (0.2, 0.1, 0.4, 0.1, 0.3)))
    assert (result.answer, result.confidence, result.probabilities["yes"]) == ("no", 0.6, 0.4)
    result = replied(out, "No.", "No.", "Hmm.", "Yes, on the sofa.", "No.")
    assert (result.answer, result.confidence, result.reply) == ("yes", None, "Yes, on the sofa.")
    assert replied(out, "No.", "No.", "Hmm.", "No.", "No.").status == "unparsed"


@pytest.mark.parametrize("seed", range(15))
def test_an_object_on_a_cut_is_counted_once(seed):
    image, boxes = scattered(seed)
    out = carry(TILED.compile(image, "How many squares are there?"), lambda out: f"[[{len(seen(out))}]]")
    assert out.result.answer == len(boxes) and len(out.turns) == 4


def test_a_whole_number_that_is_no_count_is_not_summed():
    out = TILED.compile(flat(), "What year is on the coin?", answer=sl.Answer(type="integer"))
    assert replied(out, "[[1990]]", "[[not found]]", "[[1996]]", "[[1996]]", "[[not found]]").answer == 1996


def test_a_count_with_a_tile_unread_is_no_count_and_a_follow_up_asks_that_tile_alone():
    question = "How many cups?"
    assert replied(TILED.compile(flat(), question), "1", "Hmm.", "2", "0").status == "unparsed"
    out = TILED.compile(flat(), question, follow_up=True).next_all(["1", "Hmm.", "2", "0"])
    assert replied(out, "[[4]]").answer == 7


@pytest.mark.parametrize("twice", [False, True], ids=["cuts that move", "even cuts"])
@pytest.mark.parametrize("seed", range(15))
def test_points_and_boxes_come_back_once_in_source_pixels(seed, twice):
    image, boxes = scattered(seed)
    source = [image, flat(*image.size)] if twice else image
    first = (1,) * twice
    out = TILED.compile(source, "Find all squares.", answer=sl.Answer(type="list", of="box"))
    found = carry(out, lambda out: listed(first + box for box in seen(out))).result.answer
    assert sorted(map(tuple, found)) == sorted(boxes)
    out = TILED.compile(source, "Find all squares.", answer=sl.Answer(type="list", of="point"))
    found = carry(out, lambda out: listed(first + point for point in centres(out))).result.answer
    assert [sum(inside(point, box) for point in found) for box in boxes] == [1] * len(boxes)


def test_one_box_is_joined_across_a_cut():
    out = TILED.compile(squares((600, 400), box := (200, 40, 420, 90)), "It", answer=sl.Answer(type="box"))
    assert carry(out, lambda out: listed(seen(out) or ["not found"])).result.answer == list(box)
    assert carry(out, lambda _: "[[not found]]").result.status == "not_found"


def test_the_whole_picture_chooses_among_the_points_of_tiles():
    out = TILED.compile(flat(600, 400), "Click the cup.")
    assert replied(out, "[[(500, 300)]]", *["[[(100, 100)]]"] * 4).answer == [370, 280]


def test_texts_choices_and_lists():
    out, nothing = TILED.compile(flat(), "What does the sign say?", answer=sl.Answer()), "[[not found]]"
    assert nothing not in out.prompt and nothing in out.next("STOP").prompt
    assert replied(out, "[[SHOP]]", nothing, "[[STOP]]", nothing, nothing).answer == "STOP"
    assert replied(out, "[[a street]]", "[[sky]]", "[[a tree]]", "[[a car]]", nothing).answer == "a street"
    out = TILED.compile(flat(), "Which?", choices=["cat", "dog"])
    assert replied(out, "[[A]]", nothing, "[[B]]", nothing, nothing).answer == "B"
    unsure, certain = (sl.Reply(f"[[{it}]]", probabilities={it: p}) for it, p in (("A", 0.6), ("B", 0.95)))
    result = replied(out, unsure, unsure, certain, unsure, nothing)
    assert (result.answer, result.confidence) == ("B", pytest.approx(0.95))
    out = TILED.compile(flat(), "Name the animals.", answer=sl.Answer(type="list"))
    assert replied(out, "[[cat, cat]]", "[[Cat, dog]]", "[[none]]", "[[dog]]").answer == ["cat", "cat", "dog"]


PROFILES = [
    Profile(),
    Profile(size=(512, 512)),
    *(known_profile(name) for name in ("llava-1.5", "gpt-5.1", "claude-sonnet-4-5", "qwen2.5-vl")),
    known_profile("gpt-5.5", "low"),
]
BUTTONS = [{"box": [x, y, x + 180, y + 36]} for y in range(30, 9100, 130) for x in (90, 560, 1000)]


@pytest.mark.parametrize("profile", PROFILES)
def test_a_tall_page_with_marks_is_cut_for_any_model(profile):
    spec = sl.parse("marks {}, tiles {}, answer { type: box }")
    out, shown = spec.compile(flat(1280, 9150), "Click it.", marks=BUTTONS, profile=profile), set()
    assert out.most_calls <= 65
    while not out.done:
        for anchor in out.scene.anchors:
            assert list(anchor.region) == BUTTONS[int(anchor.label) - 1]["box"]
        shown |= set(labels(out))
        out = out.next("[[149]]" if "149" in labels(out) else "[[not found]]")
    assert len(shown) == len(BUTTONS) and out.result.answer == BUTTONS[148]["box"]


def test_marks_that_do_not_fit_get_smaller_tiles_unless_the_spec_says_no():
    marks = [{"box": [x, y, x + 20, y + 20]} for y in range(10, 450, 28) for x in range(10, 400, 28)]
    options = {"marks": marks, "profile": Profile(size=(224, 224))}
    assert sl.parse("marks {}, tiles {}").compile(flat(420, 460), **options).waiting > 9
    with pytest.raises(sl.SpecError, match="does not fit"):
        sl.parse("marks {}, tiles { max_tiles: 9 }").compile(flat(420, 460), **options)


def test_tiles_with_no_region_are_not_asked_for_a_label():
    spec = sl.parse("marks {}, tiles { at_least: 2, whole: false }")
    assert spec.compile(flat(), "Click it.", marks=[{"box": [10, 10, 90, 60]}]).waiting == 1


def test_a_region_is_counted_in_one_tile_and_listed_once():
    marks = [{"box": [x, y, x + 120, y + 90]} for x in (20, 240, 460) for y in (20, 155, 290)]
    spec = TILED.set({"marks.outline": True})
    out = spec.compile(flat(600, 400), "How many regions?", marks=marks)
    assert carry(out, lambda out: str(len(labels(out)))).result.answer == 9
    out = spec.compile(flat(600, 400), "Which?", marks=marks, answer=sl.Answer(type="list", of="box"))
    assert sorted(carry(out, lambda out: listed(labels(out))).result.answer) == [m["box"] for m in marks]


def test_auto_leaves_alone_a_picture_that_the_model_does_not_shrink():
    plain, tiled = (sl.parse(text).compile(photo(), "What?") for text in ("", "tiles {}"))
    assert tiled.waiting == 1 and tiled.messages == plain.messages


@pytest.mark.parametrize("size", [(1, 1), (2, 300), (9, 9)])
def test_a_tiny_picture_has_fewer_tiles(size):
    out = sl.parse("tiles { rows: 8, cols: 8 }").compile(flat(*size), "How many cups?")
    assert carry(out, lambda _: "[[0]]").result.answer == 0


def test_each_tile_may_zoom():
    spec = sl.parse("grid {}, tiles { rows: 1, cols: 2, overlap: 0, whole: false }, zoom { radius: 0 }")
    out = spec.compile(flat(3200, 1200), "Click it.")
    assert out.most_calls == spec.most_calls == 4
    assert replied(out.next_all(["[[not found]]", "B2"]), "C3").answer == [1600 + 650, 487.5]


@pytest.mark.parametrize(
    "other", ["zoom { by: score }", "grid {}, answer { type: integer, per_label: true }"]
)
def test_what_cannot_be_tiled_is_an_error_of_the_spec(other):
    with pytest.raises(sl.SpecError, match=r"tiles"):
        sl.parse(f"tiles {{}}, {other}")

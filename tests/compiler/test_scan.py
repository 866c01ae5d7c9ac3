import gc
import random

import pytest

import scaffoldlang as sl
from scaffoldlang.compiler.intent import target_of
from scaffoldlang.core.picture import Picture
from tests.compiler.oracles import carry, inside, seen, squares, sure
from tests.support import flat, labels

POINT = sl.Answer(type="point")
QUICK = sl.load("scan").set({"zoom.size": 64})


def shows(out):
    """Whether the crop shows the square, and not just a sliver of it."""
    scale = out.scene.frames[0].transform.sx
    return any(min(x1 - x0, y1 - y0) >= 12 * scale for x0, y0, x1, y1 in seen(out))


def scoring(out):
    return sure(0.98 if shows(out) else 0.03)


def wording(out):
    if "rating" in out.prompt:
        return "[[95]]" if shows(out) else "[[5]]"
    return "Yes." if shows(out) else "No."


def hidden(seed, size=(640, 480), side=70):
    rng = random.Random(seed)
    x, y = rng.randrange(size[0] - side), rng.randrange(size[1] - side)
    return squares(size, box := (x, y, x + side, y + side)), box


@pytest.mark.parametrize("model", [scoring, wording])
@pytest.mark.parametrize("seed", range(12))
def test_a_scan_points_at_the_target(model, seed):
    image, box = hidden(seed)
    out = carry(QUICK.compile(image, "Point at the red square.", answer=POINT), model)
    assert inside(out.result.answer, box)
    if model is scoring:
        assert len(out.turns) <= 16 and out.result.confidence == pytest.approx(0.98) and not out.result.detail
    else:
        assert len(out.turns) <= 20 and out.result.confidence is None and "rating" in out.result.detail


def test_a_step_is_one_turn_of_several_requests_for_scores_alone():
    out = sl.load("scan").compile(flat(), "Point at the oven.", answer=POINT)
    requests = list(out.requests())
    assert out.most_calls == 16 and requests[0] is out.request
    assert {request[-1].text for request in requests} == {"Is there an oven in the image? Answer yes or no."}
    assert [(request.candidates, request.scores_only) for request in requests] == [(("yes", "no"), True)] * 4
    replies = [sure(0.1), sure(0.2), sure(0.9), sure(0.3)]
    together = out.next_all(replies)
    for reply in replies:
        out = out.next(reply)
    assert out.scene.frames[0].window == together.scene.frames[0].window
    with pytest.raises(sl.InputError, match="5 replies to 4 requests"):
        out.next_all(["no"] * 5)


def test_any_other_question_is_put_to_the_crop():
    image, box = hidden(1, (1920, 1080), 24)
    out = QUICK.compile(image, "What colour is the square?")
    out = carry(out, lambda out: scoring(out) if out.request.scores_only else "red" * bool(seen(out)))
    window = out.scene.frames[0].window
    assert out.result.answer == "red" and len(out.turns) <= 17
    assert window.width < 700 and inside(box[:2], window) and inside(box[2:], window)


def test_marks_stand_on_the_last_crop_alone():
    out = QUICK.set({"grid.rows": 3, "grid.cols": 3}).compile(hidden(2)[0], "Click the square", answer=POINT)
    while out.request.scores_only:
        assert not labels(out)
        out = out.next(scoring(out))
    assert out.next("[[B2]]").result.answer == pytest.approx(out.scene.frames[0].window.center, abs=1)


@pytest.mark.parametrize(
    ("question", "target"),
    [
        ("Point at the dining table.", "dining table"),
        ("Please point to the man in the red hat", "man in the red hat"),
        ("Click on the OK button.", "OK button"),
        ("Where is the cat in this image?", "cat"),
        ("In the photo, where's the stop sign? Give its position.", "stop sign"),
        ("Can you locate a wine glass?", "wine glass"),
        ("Find the knife, please.", "knife"),
        ("Is there an umbrella in the image?", "umbrella"),
        ("What colour is the star?", "star"),
        ("What is the color of the woman's scarf?", "woman's scarf"),
        ("Find my phone and click on it.", "phone"),
        ("Give the coordinates of the toaster.", "toaster"),
        ("The search field", "search field"),
        ("Why is she laughing?", None),
        ("What colour is it?", None),
        ("The dog is left of the cat.", None),
        ("Zeige auf den Hund.", None),
    ],
)
def test_the_target_comes_from_the_wording(question, target):
    assert target_of(question) == target


def test_a_target_that_the_wording_hides_is_asked_for_first():
    out = QUICK.compile(flat(), "I am thirsty. What could I drink from?", answer=POINT)
    assert not out.request[-1].pictures and out.most_calls == 17
    assert out.next("A cup.").prompt == "Is there a cup in the image? Answer yes or no."
    assert all("I am thirsty" in out.next(reply).prompt for reply in (None, "None.", "I cannot tell."))
    out = QUICK.compile(flat(), "Put your finger on the stop sign.", answer=POINT)
    assert out.next("Stop sign.").prompt == "Is there a stop sign in the image? Answer yes or no."


def test_a_spec_gives_the_target_and_the_words():
    spec = QUICK.set({"zoom.target": "{{ item.thing }}", "zoom.look": "Any {{ target }}?"})
    assert spec.compile(flat(), "Where?", item={"thing": "yak"}).prompt == "Any yak?"
    with pytest.raises(sl.SpecError, match="unknown name `target`"):
        sl.parse('zoom { look: "{{ target }}" }')


def test_an_order_to_point_needs_no_answer_type():
    image, box = hidden(3)
    assert inside(carry(QUICK.compile(image, "Click the red square."), scoring).result.answer, box)


@pytest.mark.parametrize(
    ("reply", "status"),
    [("No.", "not_found"), (sure(0.001), "not_found"), ("Hmm.", "unparsed"), (None, "refused")],
)
def test_a_scan_that_sees_nothing_points_nowhere(reply, status):
    result = carry(QUICK.compile(flat(), "Point at the cat."), lambda _: reply).result
    assert (result.status, result.answer) == (status, None)


def test_a_failed_call_fails_the_scan():
    failure = sl.Reply("", "failed", "the server is down", transient=True)
    out = QUICK.compile(flat(), "Point at the cat.").next_all([sure(0.9), failure, sure(0.1)])
    assert (out.result.status, out.result.detail) == ("failed", "the server is down")
    assert out.turns[-1].reply is failure


def test_the_picture_that_holds_the_target_is_found_among_several():
    image, box = hidden(4)
    out = carry(QUICK.compile([flat(), image], "Point at the square."), scoring)
    assert out.result.matches[0].frame == 1 and inside(out.result.answer, box)
    assert out.pointed().size == image.size


@pytest.mark.parametrize("size", [(1, 1), (3, 900), (9, 9)])
def test_a_tiny_picture_is_scanned_to_the_end(size):
    spec = QUICK.set({"zoom.steps": 8, "zoom.beam": 2})
    out = carry(spec.compile(flat(*size), "Point at the dot."), lambda _: sure(0.7))
    assert inside(out.result.answer, (0, 0, *size)) and len(out.turns) <= spec.most_calls


def test_answered_crops_keep_no_pixels_and_can_be_drawn_again():
    def pictures_alive():
        gc.collect()
        return sum(type(each) is Picture for each in gc.get_objects())

    before = pictures_alive()
    out = carry(QUICK.compile(hidden(5)[0], "Point at the square."), scoring)
    assert pictures_alive() - before <= 3
    for turn in out.turns:
        (picture,) = turn.request[-1].pictures
        assert Picture(picture.image).digest == picture.digest

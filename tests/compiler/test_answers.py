import pytest

import scaffoldlang as sl
from scaffoldlang.core.message import Usage
from tests.support import flat

COLOURS = ["red", "green", "blue", "light blue"]


@pytest.mark.parametrize(
    ("kind", "reply", "expected"),
    [
        ("text", "It is a cup. [[cup]]", "cup"),
        ("text", " A cup. ", "A cup."),
        ("text", "", None),
        ("yes_no", "[[no]]", "no"),
        ("yes_no", "Yes, I see one. On reflection: [[No.]]", "no"),
        ("yes_no", "**Yes**, there is no doubt.", "yes"),
        ("yes_no", "The cup is left of it, so the answer is true.", "yes"),
        ("yes_no", "<think>[[yes]]</think>No.", "no"),
        ("yes_no", "Nobody is there.", None),
        ("yes_no", "No one can tell.", None),
        ("yes_no", "Yes or no?", None),
        ("yes_no", "[[yes]] or [[no]]", None),
        ("yes_no", "Yes. [[maybe]]", None),
        ("integer", "Row 1 has 2, row 2 has 3. [[5]]", 5),
        ("integer", "First [[3]], but looking again I get [[4]]", 4),
        ("integer", "There are twenty-one cups.", 21),
        ("integer", "3 cups, near (2,4); one is red.", 3),
        ("integer", "2 and 3, so the total is 5.", 5),
        ("integer", "\\[\\[1,200\\]\\]", 1200),
        ("integer", "[[0]]", 0),
        ("integer", "[[3 or 5]]", None),
        ("integer", "The answer is 3 or 5", None),
        ("integer", "[[2.5]]", None),
        ("integer", "two hundred", None),
        ("number", "The bar reaches [[1,042.5]]", 1042.5),
        ("number", "About 42.5%.", 42.5),
        ("number", "[[42.5kg]]", 42.5),
        ("number", "[[42,5]]", 42.5),
        ("choice", "Based on the picture it is not red, so I pick (C)", "C"),
        ("choice", "(A) is wrong and (B) is too. That leaves (C).", "C"),
        ("choice", "A cup is there. The answer is D.", "D"),
        ("choice", "Answer: B", "B"),
        ("choice", "[[b]]", "B"),
        ("choice", "C. blue", "C"),
        ("choice", "A light blue cup.", "D"),
        ("choice", "A cup.", None),
        ("choice", "It is not red.", None),
        ("choice", "It is not (A).", None),
        ("choice", "[[A or B]]", None),
        ("choice", "[[A]], [[B]]", None),
        ("choice", "(A) red\n(B) green\n(C) blue", None),
        ("choice", "[[E]]", None),
        ("list", "I see: [[red star, blue moon]]", ["red star", "blue moon"]),
        ("list", "- red star\n- blue moon", ["red star", "blue moon"]),
        ("list", '[["a", "b"]]', ["a", "b"]),
        ("list", "[[none]]", []),
        ("list", "", None),
        ("list", "- [[cat]]\n- [[dog]]", ["cat", "dog"]),
        ("list", 'Here they are:\n```json\n["a", "b"]\n```', ["a", "b"]),
        ("text", "[[cat]] or [[dog]]", None),
        ("text", "It is a [[cat]]. I put that in [[...]].", "cat"),
        ("yes_no", "No image was provided.", None),
        ("yes_no", "No doubt, there is a dog.", None),
        ("yes_no", "No there is not", "no"),
        ("yes_no", "No, wait. Actually yes.", "yes"),
        ("yes_no", "I cannot tell whether the answer is yes", None),
        ("yes_no", "1", "yes"),
        ("integer", "The answer is [[3]], not [[4]]", 3),
        ("integer", "Row A has 2 and row B has 2.", None),
        ("integer", "Row 2 holds 3 cups.", 3),
        ("integer", "Which one do you mean?", None),
        ("integer", "There are not 3", None),
        ("integer", "[[\u22123]]", -3),
        ("number", "[[4.2 million]]", None),
        ("number", "[[0,125]]", 0.125),
        ("choice", "The cup is in row B, and is red.", "A"),
        ("choice", "A is incorrect. The car is blue.", "C"),
        ("choice", "Neither A nor B", None),
        ("choice", "I would rule out (A).", None),
        ("choice", "B. It is not red.", "B"),
        ("integer", "two-hundred", None),
        ("integer", "\u017fix", None),  # a long s, which is an s to a pattern that ignores case
        ("yes_no", "[[ye\u017f]]", None),
    ],
)
def test_reading_values(kind, reply, expected):
    assert sl.Answer(type=kind).parse(reply, COLOURS) == expected


def answer(spec, reply, size=(400, 400), **options):
    return sl.parse(spec).compile(flat(*size), **options).next(reply).result.answer


GRID = "grid {}, answer { type: point }"
NUMBERED = "grid { labels: numbers }, answer { type: point }"
DOTS = "dots { rows: 3, cols: 3 }, answer { type: point }"
ROWS = "rows { count: 10 }, answer { type: point }"
PIXELS = "answer { type: point }"


@pytest.mark.parametrize(
    ("spec", "reply", "expected"),
    [
        (GRID, "Not A1; it is [[B3]]", [150, 250]),
        (GRID, "It is in **b3**.", [150, 250]),
        (GRID, "I cannot find the target.", None),
        (GRID, "I can't see it, not even in B2.", None),
        (GRID, "[[Z99]]", None),
        (GRID, "There is no cup in B2.", None),
        (GRID, "It isn't in A1, but in B3.", [150, 250]),
        (GRID, "The target is not in the image (I checked A1).", None),
        (GRID, "[[not B2]]", None),
        (GRID, "cup: [[A1]], plate: [[B2]]", None),
        (NUMBERED, "[[-1]]", None),
        (NUMBERED, "[[(2,2)]]", None),
        (NUMBERED, "I see 2 cups", None),
        ("rows {}, columns {}, " + PIXELS, "[[B]]", None),
        ("rows { labels: symbols }, " + PIXELS, "# Analysis\nIt is low down.", None),
        ("grid {}, answer { type: box }", "It covers B2 and C2, but not D4.", [100, 100, 300, 200]),
        ("grid {}, answer { type: list, of: point }", "[[A1-A3]]", None),
        (PIXELS, '{"x": 10, "y": 20, "width": 100, "height": 50}', [60, 45]),
        (
            "rows { count: 2 }, answer { type: integer, per_label: true }",
            '{"A": 3, "B": 2}',
            {"A": 3, "B": 2},
        ),
        ("rows { count: 2 }, answer { type: integer, per_label: true }", "[[A: 3]]", None),
        (GRID, "B2 or Z99", None),
        (NUMBERED, "The 3 cups are in cell 7.", [250, 150]),
        (NUMBERED, "3 or 5", None),
        (NUMBERED, "cell 3 or 5", None),
        (NUMBERED, "[[3]] or [[5]]", None),
        (NUMBERED, "[[1.5]]", None),
        (DOTS, "near ( 1, 3 )", [300, 100]),
        (DOTS, "[[1,3]]", [300, 100]),
        (DOTS, "\uff081\uff0c3\uff09", [300, 100]),
        (DOTS, "row 1, column 3", [300, 100]),
        (DOTS, "(4,4)", None),
        (DOTS, "(1,1,3)", None),
        (ROWS, "I think a cup is in row B. A saucer too.", [200, 60]),
        (ROWS, "It is in row A now", [200, 20]),
        (ROWS, "I see nothing of the kind.", None),
        ("rows { labels: symbols }, " + PIXELS, "It costs $5 and lies in row #.", [200, 150]),
        ('rows { labels: ["top shelf", "top"] }, ' + PIXELS, "On the top shelf.", [200, 100]),
        ("rows { labels: symbols }, " + PIXELS, "It is written in C&#.", None),
        ("rows {}, columns {}, " + PIXELS, "[[B3]]", [250, 150]),
        ("rows {}, columns {}, " + PIXELS, "column 3, row B", [250, 150]),
        ("dots { rows: 2, cols: 2, labels: pixel }, " + PIXELS, "[[(120, 300)]]", [120, 300]),
        ("grid {}, answer { type: box }", "[[B2, C2, B3, C3]]", [100, 100, 300, 300]),
        ("grid {}, answer { type: box }", "[[B2 or C3]]", None),
        ("grid {}, answer { type: point, extremes: true }", "[[A1, B1, B2]]", [100, 100]),
        ("grid {}, answer { type: list, of: point }", "[[A1, D4]]", [[50, 50], [350, 350]]),
        ("grid {}, answer { type: list, of: point }", "[[none]]", []),
        (PIXELS, "[[120, 30.5]]", [120, 30.5]),
        (PIXELS, '<point x="120" y="30">cup 2</point>', [120, 30]),
        (PIXELS, '{"bbox_2d": [100, 20, 140, 40], "label": "cup"}', [120, 30]),
        (PIXELS, "[[900, 30]]", None),
        (PIXELS, "[[0.3, 0.5]]", None),
        (PIXELS, "I cannot find it. [[0, 0]]", None),
        (PIXELS, "(10, 10) or (300, 300)", None),
        ("answer { type: point, coordinates: unit }", "(.25, 0.5)", [100, 200]),
        ("answer { type: box, coordinates: thousand }", "(100,200),(500,750)", [40, 80, 200, 300]),
        ("answer { type: box, order: yx }", "[[10, 20, 30, 40]]", [20, 10, 40, 30]),
        ("answer { type: box }", "[[10, 20]]", None),
        ("answer { type: list, of: point }", "[[10, 20], [30, 40]]", [[10, 20], [30, 40]]),
        ("canvas { margin: 50px }, " + PIXELS, "[[60, 70]]", [10, 20]),
        ("canvas { margin: 50px }, " + PIXELS, "[[10, 10]]", None),
        (
            "rows { labels: symbols }, answer { type: list, per_label: true }",
            "Row &: red star, blue moon\nRow #: none\n- @: heart",
            {"&": ["red star", "blue moon"], "#": [], "@": ["heart"]},
        ),
        (
            "rows { count: 2 }, answer { type: integer, per_label: true }",
            "A: [[2]]\nB: [[0]]",
            {"A": 2, "B": 0},
        ),
    ],
)
def test_reading_places(spec, reply, expected):
    assert answer(spec, reply) == expected


def test_a_box_on_a_shrunken_canvas_comes_back_in_source_pixels():
    spec = "canvas { max_side: 3584 }, answer { type: box, coordinates: pixels }"
    assert answer(spec, "[896, 896, 1792, 1792]", (4032, 4032)) == [1008, 1008, 2016, 2016]


def test_thousandths_with_y_first():
    out = sl.parse("answer { coordinates: thousand, order: yx }").compile(flat(1920, 1080))
    assert out.locate("[472, 592]")[0].point == pytest.approx((1137, 510), abs=1)


def test_a_match_carries_the_id_of_its_region():
    out = sl.load("set_of_mark").compile(
        flat(), marks=[{"point": [5, 5]}, {"box": [100, 100, 200, 300], "id": "ok"}]
    )
    (match,) = out.next("Press [[2]]").result.matches
    assert (match.id, match.point) == ("ok", (150, 200))


@pytest.mark.parametrize(
    ("reply", "status"),
    [("Hmm.", "unparsed"), (None, "refused"), (sl.Reply("Yes, the", "truncated"), "truncated")],
)
def test_no_answer_unless_the_status_is_ok(reply, status):
    result = sl.parse("answer { type: yes_no }").compile(flat()).next(reply).result
    assert (result.status, result.answer, result.usage) == (status, None, Usage())


def test_a_choice_is_one_letter():
    assert sl.Answer(type="choice").parse("\ufb06") is None  # a ligature, whose capital is ST


def test_a_reply_that_is_stuck_on_a_symbol_is_read():
    assert answer(GRID, "#" * 190_000 + "x is at B3") == [150, 250]

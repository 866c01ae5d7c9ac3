"""What a reply stands by: its signs, its last word, the places that it does not rule out."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import scaffoldlang as sl
from scaffoldlang.reading.verdicts import read_rating
from tests.reading.test_places import call, outcome
from tests.reading.test_values import COLOURS, parse

NEGATIVES = [
    *(
        "-_",
        "- _",
        "\u2212_",
        "\u2011_",
        "-$_",
        "$-_",
        "-US$_",
        "-USD _",
        "-R$ _",
        "-€ _",
        "EUR -_",
        "minus _",
    ),
    *("negative _", "(_)", "($_)", "$(_)", "(_%)", "_-", "-(_)", r"-\$_", "-**_**", "-_ kg", "\u2014_"),
]
FRAMES = ["[[_]]", r"\boxed{_}", "The answer is _.", "The balance is _.", "Answer: _", '{"answer": "_"}']


@pytest.mark.parametrize("form", NEGATIVES)
@pytest.mark.parametrize("frame", FRAMES)
def test_a_minus_is_never_lost(form, frame):
    for size in (17, 62.5):
        assert parse("number", frame.replace("_", form.replace("_", str(size)))) in (-size, None)


@given(whole=st.integers(1, 50), top=st.integers(1, 7), command=st.sampled_from(["frac", "dfrac", "tfrac"]))
def test_fractions_keep_their_sign_and_their_whole_part(whole, top, command):
    fraction = f"\\{command}{{{top}}}{{8}}"
    assert parse("number", f"\\boxed{{-{fraction}}}") == -top / 8
    assert parse("number", f"So the answer is $x = - {fraction}$.") == -top / 8
    assert parse("number", f"\\boxed{{-{whole}{fraction}}}") == -whole - top / 8
    assert parse("number", f"[[{whole} {top}/8]]") == whole + top / 8


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("[[-CHF 12]]", -12),
        ("[[(€8.40)]]", -8.4),
        ("[[0,25]]", 0.25),
        ("The low is minus 7 degrees.", -7),
        ("[[(2)]]", None),
        ("[[(2,3)]]", None),
        ("[[4万]]", None),
        ("[[$4m]]", None),
        ("**Total: 6**\nNote: if you include the poster, the total would be 7.", 6),
        ("There are 2 vans. If you count the bus, the answer is 3.", 2),
        ("I see 2 vans. The total would be 3 if the bus counts.", 2),
        ("There are 5 cubes. If we removed two, the total would be 3.", None),
        ("If we remove the two red ones, 3 are left.", 3),
        ("The answer is 6. Oh wait, I overlooked one. There are 7.", 7),
        ("The answer is 6. Wait, I missed one.", None),
        ("The answer is 6. Wait, there is one more.", None),
        ("The answer is 6. Let me recount. Yes, that is right.", 6),
        ("[[6]]\nActually, there are 7.", None),
        ("[[6]]\nIt could of course be as many as [[7]] if the toy on the shelf counts.", None),
        ("There are no fewer than six.", None),
        ("There are no signs, though I see many cars.", None),
        ("There are no lions.", 0),
        ("There are 6 people. On closer inspection, there is 1 child.", None),
        ("Let me look. If you count every pear, there are 7.", 7),
        ("You might count 2, but there are really 3.", 3),
        ("The answer is 6. On reflection, it is 7.", 7),
        ("There are 3 more cats than dogs.", 3),
        (r"\boxed{-\left(\frac{1}{4}\right)}", None),
    ],
)
def test_numbers(reply, expected):
    assert parse("number", reply) == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("If it were day, the answer would be B. Since it is night, C.", "C"),
        ("The answer is C.\nActually, on a second look, it's A.", "A"),
        ("The answer is C... wait, no. It's A.", "A"),
        ("The answer is C. Wait, that is wrong.", None),
        ("**C. green**\nA tempting answer is B, but that is the sky.", "C"),
        ("C is correct. Some might say the answer is B, but that is the sky.", "C"),
        ("At first I thought the answer is B, but it's C.", "C"),
        ("The answer is C. The second best answer is B.", "C"),
        ("I'd go with C, although B is tempting.", "C"),
        ("(C)\nIf you meant the bus, the answer is A.", "C"),
    ],
)
def test_choices(reply, expected):
    assert parse("choice", reply, COLOURS) == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("**No.**\nIf you meant the left door, the answer would be yes.", "no"),
        ("No. Seen from behind, the answer would be yes.", None),
        ("Yes. Wait, actually no, that is a wolf.", None),
        ("Yes, I'd be glad to help. There is no kite in the picture.", "no"),
        ("No. Actually, yes, there is one behind the tree.", None),
        ("Yes, I can see the picture. There is no kite.", "no"),
        ("Yes, I can see a kite.", "yes"),
        ("There is no kite in the photo.", "no"),
        ("The image does not contain a kite.", "no"),
        ("There is no kite, but there is a bird.", None),
        ("There is no doubt about it.", None),
    ],
)
def test_yes_or_no(reply, expected):
    assert parse("yes_no", reply) == expected


MARKS = "marks {}, answer { type: point }"
CELLS = "grid { rows: 6, cols: 8 }, answer { type: point }"
POINT, BOX = "answer { type: point }", "answer { type: box }"


@pytest.mark.parametrize(
    ("spec", "reply"),
    [
        (MARKS, "There is no Print button. [[7]] is Close."),
        (MARKS, "I can't find Print. The Close button is [[7]]."),
        (MARKS, "Pressing [[7]] would wipe the form, so don't."),
        (MARKS, "[[7]] wipes the form. Do not click it."),
        (MARKS, "Mark 7 is Close, so it is not what you need."),
        (MARKS, "[[7]] is the Close button, not the Print button."),
        (MARKS, "If the menu were open, it would be [[7]]."),
        (MARKS, "[[7]]\nWait, no, that is Close."),
        (MARKS, "The Print button is missing. [[7]] is Close."),
        (MARKS, "[[7]] wipes the form, which you do not want."),
        (CELLS, "D2 contains a bowl, not a mug."),
        (CELLS, "There's a bowl in D2 but no mug."),
        (CELLS, "The mug is in D2. Wait, no, that is a bowl."),
        (POINT, "There is no Print button. Close is at (90, 300)."),
        (POINT, '{"x": 0, "y": 0, "error": "target not found"}'),
        (POINT, '{"x": 5, "y": 5, "error": "timeout"}'),
        (POINT, '{"x": 5, "y": 5, "status": "not_found"}'),
        (POINT, call('{"x": 0, "y": 250}', "scroll")),
        (POINT, '{"action": "scroll_down", "coordinate": [500, 250]}'),
        (POINT, "pyautogui.scroll(-3, x=500, y=250)"),
    ],
)
def test_a_place_that_is_ruled_out_is_no_answer(spec, reply):
    assert outcome(spec, reply) in ("unparsed", "not_found")


@pytest.mark.parametrize(
    ("spec", "reply", "expected"),
    [
        (MARKS, "There is no text on it, but the printer icon is [[8]].", "8"),
        (MARKS, "There is no Print button, so open the menu: [[8]]", "8"),
        (MARKS, "Print is not visible yet. It is under the File menu.\n[[8]]", "8"),
        (MARKS, "Click [[8]], not the Close button.", "8"),
        (MARKS, "Thought: Box 7 is Close, box 8 is Print.\nAction: click(8)", "8"),
        (CELLS, "There is no mug in B2. The mug is in D2.", "D2"),
        (CELLS, "The mug is in B2. Actually, it is in D2.", "D2"),
        (MARKS, "Print is [[8]]; mark 7 is the wrong one.", "8"),
        (MARKS, "The dialog is not shown yet. The Print button is [[8]].", "unparsed"),
        (MARKS, '{"action": "click", "element": 8, "next_action": "scroll"}', "8"),
        (CELLS, "[[D-2]]", "D2"),
        (POINT, '{"x": 50, "y": 60, "error": null, "found": true}', "(50,60)"),
        (POINT, "[[(300, 520)]] (y, x)", "(520,300)"),
        (POINT, "[[300, 520]] (in y, x order)", "(520,300)"),
        (POINT, "As (y, x) it is (300, 520), so [[520, 300]]", "(520,300)"),
        (BOX, "Box (x, y, w, h): [10, 20, 30, 40]", "(10,20,40,60)"),
        (BOX, "[[10, 20, 30, 40]] (left, top, width, height)", "(10,20,40,60)"),
        (BOX, "[x1, x2, y1, y2] = [10, 30, 20, 40]", "(10,20,30,40)"),
        (BOX, "[[10, 20, 30, 40]] in x/y/w/h", "(10,20,40,60)"),
        (POINT, "It is in the top, left corner at (64, 40).", "(64,40)"),
        (POINT, "It is at [[64, 40]] (top left).", "(64,40)"),
        (BOX, '{"bbox_xywh": [10, 20, 30, 40]}', "(10,20,40,60)"),
        (BOX, "[cx, cy, w, h] = [100, 200, 30, 40]", "(85,180,115,220)"),
        (BOX, "I give it as [ymin, xmin, ymax, xmax].\n[[20, 10, 40, 30]]", "(10,20,30,40)"),
        (
            BOX,
            "As (x, y, w, h) it is (10, 20, 30, 40), so the corners are [[10, 20, 40, 60]]",
            "(10,20,40,60)",
        ),
        (BOX, "From (x, y, w, h) I worked out (x1, y1, x2, y2): [[10, 20, 40, 60]]", "(10,20,40,60)"),
    ],
)
def test_places_that_stand(spec, reply, expected):
    assert outcome(spec, reply) == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("1. fork\n2. knife\n\nI hope that helps!", ["fork", "knife"]),
        ("I see these:\n* fork\n* knife\nBoth lie on the table.", ["fork", "knife"]),
        ("1. fork - on the left\n2. knife - on the right", ["fork", "knife"]),
        ("fork\nknife\nLet me know if you need more.", ["fork", "knife"]),
        ("fork, knife. Hope this helps!", ["fork", "knife"]),
        ('["Lee, Ann", "Roe, Tom"]', ["Lee, Ann", "Roe, Tom"]),
        ("[['Lee, Ann', 'Roe, Tom']]", ["Lee, Ann", "Roe, Tom"]),
        ('{"answer": ["Lee, Ann", "Roe"]}', ["Lee, Ann", "Roe"]),
        ("The tools are fork, knife and spoon.", ["fork", "knife", "spoon"]),
        ("I can see fork, salt and pepper, and spoon in the image.", ["fork", "salt and pepper", "spoon"]),
        ("[[oil, salt and pepper]]", ["oil", "salt and pepper"]),
        ("Tools: fork, knife and spoon", ["fork", "knife", "spoon"]),
        ("I considered:\n- fork\n- mug\nAnswer: fork", ["fork"]),
        ("There are no tools.", []),
        ("There are no tools in the image.", []),
        ("The photo is too dark.", None),
    ],
)
def test_lists(reply, expected):
    assert parse("list", reply) == expected


@pytest.mark.parametrize(
    ("verdict", "expected"),
    [
        ("[[0]]\n(It would be [[1]] had it named the colour.)", 0),
        ("I would give [[1]] if it said red, but it does not. [[0]]", 0),
        ("It deserves [[0]], not [[1]].", 0),
        ("I must end with [[1]] if right or [[0]] if wrong.", None),
        ("[[1]] or [[0]]", None),
        ("Even if the wording differs, it means the same. [[1]]", 1),
        ("It does not match. [[0]]", 0),
        ("It does not match [[0]]", 0),
        (r"They agree. $\boxed{1}$", 1),
        ("[[0]]. That is incorrect.", 0),
        (r"[[0]], since it gave \boxed{1}", 0),
        (r"Its \boxed{1} is wrong.", None),
        ("[[yes]]", 1),
        ("[[Incorrect]]", 0),
        ("They differ.\n**Verdict:** 0", 0),
        ('{"verdict": 1}', 1),
        ("The answer is 1, but the reference is 2.", None),
    ],
)
def test_verdicts(verdict, expected):
    assert read_rating(verdict) == expected


@pytest.mark.parametrize(
    "truths",
    [
        ["(45)", "45-", "0,5", "1 200", "1.234,5", "12"],
        ["1,250", "0,5", "2,75"],
        ["1.250", "3.400.000", "12"],
        ["-US$45", "($1,200)", "45%", "two"],
    ],
)
def test_a_reply_that_copies_the_truth_is_right(truths):
    rows = [{"question": "How much?", "answer": truth} for truth in truths]
    assert sl.score(rows, [f"[[{truth}]]" for truth in truths]).metrics["accuracy"] == 1
    assert sl.score(rows, ["[[1,251]]"] * len(rows)).metrics["accuracy"] == 0


@pytest.mark.parametrize(
    ("value", "form", "right", "wrong"),
    [
        (0.12345, "0.0%", "12.3%", "12.345%"),
        (2.675, "0.00", "2.68", "2.67"),
        (-1200.456, '"$"#,##0.0_);[Red]\\("$"#,##0.00\\)', "-1200.46", "-1200.5"),
        (0.12345, "General", "0.12345", "0.12"),
        (0.00125, "0.00E+00", "0.00125", "0"),
    ],
)
def test_a_workbook_cell_counts_as_it_is_shown(tmp_path, value, form, right, wrong):
    import openpyxl

    book = openpyxl.Workbook()
    book.active.append(["question", "answer"])
    book.active.append(["How much?", value])
    book.active["B2"].number_format = form
    book.save(path := tmp_path / "data.xlsx")
    assert [sl.score(path, [f"[[{reply}]]"]).metrics["accuracy"] for reply in (right, wrong)] == [1, 0]

"""Places, where a misreading is a wrong click."""

from functools import cache

import pytest

import scaffoldlang as sl
from tests.support import flat

BOXES = [{"box": [x, y, x + 80, y + 40]} for y in range(20, 500, 100) for x in range(20, 1200, 150)]


@cache
def compiled(spec):
    marks = BOXES if spec.startswith("marks") else None
    return sl.parse(spec).compile(flat(1280, 720), "Click Save.", marks=marks)


def outcome(spec, reply):
    """The labels that the answer names, or else the status."""
    result = compiled(spec).next(reply).result
    return " ".join(match.label for match in result.matches) if result.status == "ok" else result.status


def call(arguments, name="click"):
    return f'<tool_call>{{"name": "{name}", "arguments": {arguments}}}</tool_call>'


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("I can't see a Print button. Do not click [[7]], it erases the page.", "not_found"),
        ("Don't press [[7]]. Press [[8]].", "8"),
        ("[[7]] is not the one.", "unparsed"),
        ('The "Do not save" button is [[7]].', "7"),
        ('[[8]]\nIf you meant "Export" instead, that would be [[7]].', "unparsed"),
        ("Click [[8]] to open the dialog, and confirm it afterwards by pressing [[7]].", "unparsed"),
        ("Mark [[7]] cancels the dialog, so I pick [[8]].", "8"),
        ("<thinking>Perhaps [[7]]</thinking><answer>8</answer>", "8"),
        (r"Mark 7 closes it so $\boxed{8}$", "8"),
        ("Mark 7 closes it, so click mark 8.", "8"),
        ("Scroll on to page 3.", "unparsed"),
        ("The file is in row 3 of the table.", "unparsed"),
        ("Select 3 files first.", "unparsed"),
        ("It costs $12.", "unparsed"),
        ("The version is 2.", "unparsed"),
        ("Step 1: open the menu.", "unparsed"),
        ("1. Open the menu.\n2. Save.", "unparsed"),
        ("It is the button next to mark 7.", "unparsed"),
        ("Mark 8 is the Save button, to the left of mark 9.", "8"),
        ("8", "8"),
        ("[[8]], but [[7]] cancels.", "unparsed"),
        ("Mark 7 is the Cancel button. Save is not marked.", "not_found"),
        ("**8**", "8"),
        ("Click 8.", "8"),
        ("click(8)", "8"),
        ("click [8]", "8"),
        ("The Save button is labeled 8.", "8"),
        ("The Save button is number 8.", "8"),
        ("Page 2 has it. Answer: 8", "8"),
        ("[[8 (Save)]]", "8"),
        ("[[#8]]", "8"),
        ("[[page 2]]", "unparsed"),
        ("[[8 or 9]]", "unparsed"),
        ("[[8 or 99]]", "unparsed"),
        ("[[7]] or [[not found]]", "unparsed"),
        ('{"element": 77, "step": 2}', "unparsed"),
        ('{"step": 2, "action": "wait"}', "unparsed"),
        ('{"found": false, "element": 2}', "not_found"),
        ('{"element": null, "reason": "mark 2 is Cancel"}', "not_found"),
        ('{"element": 5, "reason": "beside 6"}', "5"),
        ('{"thought": "mark 6 is Cancel", "action": {"type": "click", "elementId": "5"}}', "5"),
        ("{'Analysis': \"It's box 6\", 'Click BBox ID': '5'}", "5"),
        ('{"label": "Page 2", "id": 5}', "5"),
        ('Box 3 is filled in now. click({"element": 5})', "5"),
        ("Box 3 is filled in now. click(element=5)", "5"),
        ("Box 3 is filled in now.\n" + call('{"element": 5}'), "5"),
        (call('{"element": 5}'), "5"),
        (call('"{\\"element\\": 5}"'), "5"),
        (call('{"element": 5}') + call('{"element": 6}'), "unparsed"),
        (
            "Box 3 is filled in, and there is much more to see further down this very long page.\n"
            + call('{"amount": 3}', "scroll"),
            "unparsed",
        ),
        (
            'Box 3 is filled in, and there is much more to see further down this page. scroll({"amount": 3})',
            "unparsed",
        ),
        ("[[not found]]", "not_found"),
        ("Mark 7 is Cancel. [[None]]", "not_found"),
        ("I cannot find it.", "not_found"),
        ("There is no Save button.", "not_found"),
        ("The Save button is not visible; mark 7 is Cancel.", "not_found"),
        ("I can't see the image.", "unparsed"),
        ("[[no idea]]", "unparsed"),
    ],
)
def test_marks(reply, expected):
    assert outcome("marks {}, answer { type: point }", reply) == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Hit F5 to refresh; the link is not on screen.", "not_found"),
        ("Hit F5 to refresh.", "unparsed"),
        ("Print it on A4 paper.", "unparsed"),
        ("[[right of D2]]", "unparsed"),
        ("[[between D2 and E2]]", "unparsed"),
        ("Column D, row 2", "D2"),
        ('{"row": 2, "column": "D"}', "D2"),
        ('{"cell": "D2"}', "D2"),
        ("D2 contains the button.", "D2"),
        ("The button is in cell D2, above D3.", "D2"),
        ("There is no button in D2.", "unparsed"),
    ],
)
def test_cells(reply, expected):
    assert outcome("grid { rows: 6, cols: 8 }, answer { type: point }", reply) == expected


@pytest.mark.parametrize(
    ("marks", "reply", "expected"),
    [
        ("grid {}", "[[A2, C1, C3, C1]]", "A2 C1 C3 C1"),
        ("grid {}", "[[A2 through D2]]", "unparsed"),
        ("grid {}", "[[A2...D2]]", "unparsed"),
        ("grid {}", "[[none]]", ""),
        ("canvas {}", "[[(5,100), (200,300)]]", "(5,100) (200,300)"),
        ("grid {}", "I cannot find any.", "not_found"),
        ("marks {}", "1. Mark 21\n2. Mark 30", "21 30"),
        ("marks {}", "1. [[21]]\n2. [[30]]", "21 30"),
        ("marks {}", '{"elements": [21, 30]}', "21 30"),
        ("marks {}", "Marks 21, 30 and 4.", "21 30 4"),
    ],
)
def test_lists_of_places(marks, reply, expected):
    assert outcome(marks + ", answer { type: list, of: point }", reply) == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("It comes to $1,200 but the button is further down.", "unparsed"),
        ("It shows items 10, 20 at most.", "unparsed"),
        ("x = 1,050, y = 300", "(1050,300)"),
        ("[[1,050, 300]]", "(1050,300)"),
        ("[[1,300]]", "(1,300)"),
        ("[[5,100, 300,400]]", "(5,100,300,400)"),
        ("Top: 20 results. Left: 5 items.", "unparsed"),
        ("(y, x) = (300, 520)", "(520,300)"),
        ("(410,300),(510,340)", "(410,300,510,340)"),
        ("(410, 300) and (510, 340)", "unparsed"),
        ('{"x1": 10, "y1": 20, "x2": 30, "y2": 60}', "(10,20,30,60)"),
        ('{"top": 20, "left": 10, "bottom": 60, "right": 30}', "(10,20,30,60)"),
        ('{"left": 10, "top": 20, "width": 20, "height": 40}', "(10,20,30,60)"),
        ('The "Do Not Track" box is at (500, 120).', "(500,120)"),
        ("The Do Not Track box is at (500, 120).", "(500,120)"),
        ("It is not at (500, 120).", "unparsed"),
        ("It is at (500, 120), left of the icon at (600, 120).", "unparsed"),
        ("The icon is at (600, 120). So I click (500, 120).", "(500,120)"),
        ("pyautogui.click(x=500, y=120)", "(500,120)"),
        (call('{"action": "left_click", "coordinate": [500, 120]}', "computer_use"), "(500,120)"),
        ('{"point": {"x": 500, "y": 120}, "reason": "next to (9, 9)"}', "(500,120)"),
        ("[[50%, 25%]]", "(50,25)"),
        ("I cannot find it. [[0, 0]]", "not_found"),
        ("[[not found]]", "not_found"),
    ],
)
def test_coordinates(reply, expected):
    assert outcome("answer { type: point }", reply) == expected


def test_two_corners_count_as_their_middle():
    assert compiled("answer { type: point }").next("(410,300),(510,340)").result.answer == [460, 320]

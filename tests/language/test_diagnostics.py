import pickle

import pytest

import scaffoldlang as sl
from scaffoldlang.core.errors import Diagnostic
from tests.support import problems


# `^` marks the place of the error.
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("^# comment\ndots {}", "comments start with `//`"),
        ("dots {\n  rows: 3 ^#three\n}", "comments start with `//`"),
        ("prompt { user: ^\u201cHi\u201d }", "straight quotes"),
        ("prompt { user: ^'Hi' }", "double quotes"),
        ("prompt { user: Count ^the cups }", "put text in quotes"),
        ('prompt { user: ^"Hi }', "close this string"),
        ('prompt { user: ^"""Hi\n}', 'close this string with `"""`'),
        ('prompt { user: ^"C:\\data" }', "unknown escape"),
        ("rows { line_width: 2 ^px }", "right after the number"),
        ("rows { line_width: 2^pt }", "`px` and `%`"),
        ("rows { line_width: ^2 }", "needs a unit"),
        ("rows { labels: [^&, #] }", "put symbols in quotes"),
        ("dots { rows ^= 3 }", "key: value"),
        ("dots { rows ^3 }", "put a colon"),
        ("dots { rows: 3 ^cols: 3 }", "new line or a comma"),
        ("dots { rows: 3^; }", "new line or a comma"),
        ("dots { rows: 3^-7 }", "two dots"),
        ("dots { rows: ^7..3 }", "write `3..7`"),
        ("dots { jitter: 0,^25 }", "decimals take a point"),
        ("dots: ^{ rows: 3 }", "takes no colon"),
        ("dots^.rows: 3", "inside their block"),
        ("dots^\n{\n}", "on the same line"),
        ("dots ^{\n  rows: 3\n", "never closed"),
        ('extends^: "plain"', "no colon"),
        ('extends ^"scafold"', "did you mean `scaffold`?"),
        ("dots { ^colour: red }", "did you mean `color`?"),
        ("dots { ^columns: 3 }", "did you mean `cols`?"),
        ("^Dots {}", "did you mean `dots`?"),
        ("dots { labels: ^leters }", "did you mean `letters`?"),
        ("answer { type: ^click }", "did you mean `point`?"),
        ("dots { rows: ^0 }", "a whole number from 1 to 100"),
        ("dots { rows: ^2.5 }", "a whole number"),
        ("dots { rows: 3 | ^1..999999999999 }", "a whole number from 1 to 100"),
        ("grid { lines: ^2 }", "takes `true` or `false`"),
        ("dots { color: ^#12 }", "a colour"),
        ("dots { rows: 3\n  ^rows: 4 }", "already set on line 1"),
        ("dots {}\n^dots {}", "repeated"),
        ("^rows: 4", "outside any block"),
        ("^variant { dots {} }", "needs a name"),
        ('rows { count: 3, ^labels: ["a", "b"] }', "needs 3 labels"),
        ('rows { labels: ^["a", "a"] }', "is repeated"),
        ('rows { labels: ^["\u732b", "b"] }', "cannot draw `\u732b` (U+732B)"),
        ("answer { ^coordinates: labels }", "no mark has labels"),
        ('prompt { user: """\n  Hello\n  {{ ^questoin }}\n""" }', "did you mean `question`?"),
        ('dots {}, prompt { user: "{{ dots.^colour }}" }', "did you mean `color`?"),
        ('prompt { user: "{{ ^rows.count }}" }', "no such block"),
        ('prompt { user: "{{ item.^answer }}" }', "never sees the item's answer"),
        ('prompt { user: "{{ question | ^uper }}" }', "did you mean `upper`?"),
        ('prompt { user: "^{% if question %}" }', "endif"),
    ],
)
def test_errors_have_a_place_and_a_hint(text, expected):
    (problem,) = problems(text.replace("^", ""))
    assert problem.span.start == text.index("^")
    assert expected in str(problem)


def test_an_error_shows_its_line():
    (problem,) = problems("grid {\n  line_width: 2\n}")
    assert str(problem) == (
        "<spec>:2:15: error: `line_width` needs a unit\n"
        "  2 |   line_width: 2\n"
        "    |               ^\n"
        "  hint: write `2px`, or a percentage to scale with the image"
    )


def test_all_errors_of_meaning_come_at_once_in_order():
    found = problems('dots { rows: 0\n colour: red }\nblob {}\nprompt { user: "{{ nope }}" }')
    assert [problem.span.line for problem in found] == [1, 2, 3, 4]


def test_errors_cross_process_boundaries():
    error = sl.LayoutError(*problems("blob {}"))
    assert str(pickle.loads(pickle.dumps(error))) == str(error)


def test_control_codes_do_not_reach_the_terminal():
    assert "\x1b" not in str(problems("dots { \x1b[2J }")[0])


def test_errors_do_not_flood_the_terminal():
    assert len(str(problems("x" * 9000 + " {}")[0])) < 1000
    assert len(problems("a: 1\n" * 99 + 'extends "nothing"')) == 50


def test_a_warning_says_so():
    assert str(Diagnostic("faint", severity="warning")) == "warning: faint"

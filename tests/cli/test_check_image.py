import json

import pytest
from PIL import Image

from scaffoldlang.cli.main import main
from tests.authoring.watching import CAT, COFFEE


@pytest.fixture
def check(tmp_path, capsys):
    """Checks a spec on a photo, or on a plain picture of that colour. Returns the JSON line."""

    def run(text, *words, image="white", size=(640, 480)):
        (spec := tmp_path / "mine.scaf").write_text(text, encoding="utf-8")
        if isinstance(image, str):
            Image.new("RGB", size, image).save(image := tmp_path / "plain.png")
        status = main(["check", str(spec), "--image", str(image), "--json", *map(str, words)])
        found = json.loads(capsys.readouterr().out)
        assert status == bool(found["warnings"])
        return found

    return run


def codes(found):
    return [warning["code"] for warning in found["warnings"]]


@pytest.mark.parametrize("image", [COFFEE, CAT, "white", "black", "red", "gray"])
@pytest.mark.parametrize("block", ["dots", "grid", "rows", "columns", "axes"])
def test_defaults_raise_no_warning(check, block, image):
    assert codes(check(f"{block} {{}}", image=image)) == []


def test_small_labels(check):
    (warning,) = check("dots {\n  font_size: 7px\n}")["warnings"]
    assert (warning["code"], warning["line"], warning["column"]) == ("small", 2, 3)


def test_labels_that_a_model_would_shrink(check):
    text, size = "dots { font_size: 14px }", (3136, 2000)
    assert "7.0 px" in check(text, size=size)["warnings"][0]["message"]
    known = check(text, "-m", "openai:gpt-4o", size=size)  # marks are then drawn after resizing
    assert codes(known) == [] and known["frames"][0]["size"] == [1204, 768]


def test_a_models_size_can_make_labels_small(check):
    assert codes(check("dots { font_size: 2.5% }")) == []
    assert codes(check("dots { font_size: 2.5% }", "-m", "openai:llava-1.5-7b")) == ["small"]


def test_contrast_is_wcags_ratio(check):
    assert check("rows { color: black }")["frames"][0]["contrast"] == 21
    assert check("rows { color: #767676 }")["frames"][0]["contrast"] == 4.5


def test_weak_contrast_names_the_labels(check, tmp_path):
    picture = Image.new("RGB", (640, 480), "white")
    picture.paste("#222", (0, 360, 640, 480))
    picture.save(image := tmp_path / "dark_foot.png")
    warning = check("rows { count: 4, labels: letters, color: black }", image=image)["warnings"][0]
    assert warning["message"].endswith("1 of the 4 labels of `rows`: D")


@pytest.mark.parametrize(
    ("keys", "warnings"),
    [
        ("", 2),
        ("plate: true", 1),
        ("labels: none", 1),
        ("casing: true", 0),
        ("casing: 1px, line_width: 5px", 0),
    ],
)
def test_plates_and_casings_count(check, keys, warnings):
    assert codes(check(f"grid {{ color: white, {keys} }}")) == ["contrast"] * warnings


def test_the_hidden_share_is_of_the_picture_alone(check):
    text = "rows {{ count: 5, line_width: 30px, color: black, gutter: true, opacity: {} }}"
    opaque = check(text.format(1))
    assert opaque["frames"][0]["hidden"] == 4 * 30 / 480 and codes(opaque) == ["hidden"]
    assert check(text.format(0.5))["frames"][0]["hidden"] == pytest.approx(0.125, abs=0.001)


def test_marks_that_are_not_sent_are_not_judged(check):
    assert codes(check("dots { color: white, font_size: 5px }\nprompt { images: [original] }")) == []


@pytest.mark.parametrize(
    ("marks", "prose", "named"),
    [
        ("dots { rows: 4, cols: 4 }", "Labels run from (1,1) to (6, 6).", ["(6, 6)"]),
        ("dots { labels: letters }", "Say a place such as (2,3).", ["(2,3)"]),
        ("dots { rows: 4, cols: 6 }", "Look in row 4, row 5 and column 5.", ["5"]),
        ("rows { count: 3, labels: symbols }", "Go through the rows &, #, @ and $.", ["$"]),
        ("rows { count: 4 }", "The rows are marked with & and #.", ["&", "#"]),
        ("rows { count: 4, labels: numbers }", "Scan rows 1 to 6.", ["6"]),
        ("rows { count: 3, labels: letters }", "Start at row A, then row E.", ["E"]),
        ("grid { rows: 4, cols: 4, labels: chess }", "Name a cell, from A1 to H8. Use column D.", ["H8"]),
        ("", "Start with row &.", ["&"]),
        ("", "Read row 3 of the table.", []),
        (
            "rows { count: 2 }",
            "What was Q3 revenue in $? 5 steps. In the row I mean, mark 3 cups at 50%.",
            [],
        ),
        ("rows { count: 2 }", "{% if rows.count > 8 %}Use row 9.{% endif %} {{ 7 % 2 }}", []),
        ("axes {}\nanswer { type: point, coordinates: pixels }", "Answer like (320, 240).", []),
    ],
)
def test_labels_that_the_prompt_names(check, marks, prose, named):
    text = f'{marks}\nprompt {{ user: """\n  é\n  {prose}\n""" }}'
    warnings = check(text, "-q", "Is row 77 empty?")["warnings"]
    assert [warning["message"].split("`")[1] for warning in warnings] == named
    for warning, label in zip(warnings, named, strict=True):
        assert text.split("\n")[warning["line"] - 1][warning["column"] - 1 :].startswith(label)


def test_frames_of_one_input(check):
    found = check('dots {}\nprompt { user: "(1,2), (2,1,2), (3,1,2)" }', "--image", CAT, "--together")
    assert len(found["frames"]) == 2 and ["(3,1,2)" in w["message"] for w in found["warnings"]] == [True]


def test_regions_and_items(check, tmp_path):
    (marks := tmp_path / "marks.json").write_text('[{"box": [10, 10, 200, 200]}]')
    text = 'marks {}\nprompt { user: "{{ item.n + 1 }} {{ item.what }} in region 2" }'
    assert codes(check(text, "--marks", marks, "--item", '{"n": 1}')) == ["undrawn"]


def test_every_variant_and_picture_is_reported(capsys):
    words = ["viser", "--set", "rows.font_size=8px|20px", "--set", "rows.color=auto"]
    assert main(["check", *words, "--image", "missing.jpg", "--image", str(CAT)]) == 2
    out, err = capsys.readouterr()
    assert "missing.jpg" in err and "warning: the labels of `rows` are too small" in out
    assert out.count("451 x 300 px; 4 labels") == 2 and out.endswith("; ok\n")


def test_a_large_space_is_sampled_all_over(tmp_path, capsys):
    text = "canvas { max_side: 100..109 }\nrows { count: 2 | 3, labels: none }\nzoom { size: 1000..5999 }"
    (spec := tmp_path / "large.scaf").write_text(text)
    main(["check", str(spec), "--image", str(CAT), "--json"])
    tried = [json.loads(line)["variant"] for line in capsys.readouterr().out.splitlines()]
    assert len(tried) == 64
    assert {each["canvas.max_side"] for each in tried} == set(range(100, 110))


def test_marks_that_miss_one_picture_do_not_stop_the_next(tmp_path, capsys):
    (marks := tmp_path / "marks.json").write_text('[{"box": [500, 310, 590, 390]}]')
    assert (
        main(["check", "set_of_mark", "--marks", str(marks), "--image", str(CAT), "--image", str(COFFEE)])
        == 1
    )
    out, err = capsys.readouterr()
    assert "or off the 451 x 300 px picture" in out and not err and "coffee.jpg: 600 x 400 px" in out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-m", "openai:gpt-4o"], "needs a picture"),
        (["--set", "dots.font_size=90px", "--image", CAT], "not fit"),
    ],
)
def test_bad_input(capsys, words, message):
    assert main(["check", "scaffold", *map(str, words)]) == 2
    assert message in capsys.readouterr().err

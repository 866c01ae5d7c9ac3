"""Right answers as people keep them: numbers, choices, boxes, workbooks and regions."""

import datetime
import json
import zipfile
from random import Random

import numpy as np
import openpyxl
import pytest
from PIL import Image

from scaffoldlang.core.errors import InputError
from scaffoldlang.evaluation.data.dataset import load_data
from scaffoldlang.evaluation.data.numbers import readings
from scaffoldlang.marks.regions import read_regions
from tests.evaluation.files import pictures, write
from tests.evaluation.grading import load, metrics, truths, with_answers

NUMBERS = {
    "45%": 45,
    "12.5 %": 12.5,
    "3 per cent": 3,
    "$1,200": 1200,
    "1 200": 1200,
    "1 200 000 €": 1_200_000,
    "USD 7": 7,
    "Rs. 40": 40,
    "R$ 9": 9,
    "$.75": 0.75,
    ".5": 0.5,
    "-.5": -0.5,
    "+3": 3,
    "90°": 90,
    "5 cm": 5,
    "45kg": 45,
    "2 Hours": 2,
    "8 m²": 8,
    "-4 °C": -4,
    "two": 2,
    "Forty-two": 42,
    "(45)": -45,
    "45-": -45,
    "(1,200)": -1200,
    "($45.20)": -45.2,
    "$(45)": -45,
    "(3%)": -3,
    "-$45.20": -45.2,
    "$-45.20": -45.2,
    "\u201345": -45,
}


@pytest.mark.parametrize(("cell", "number"), NUMBERS.items())
def test_a_number_may_have_a_currency_a_unit_or_an_accountants_sign(cell, number):
    assert truths(with_answers([cell, "7"])) == [number, 7]
    among_words = load(with_answers([cell, "a cat"]))
    assert metrics(among_words, [f"[[{number}]]", "cat"])["accuracy"] == 1
    assert metrics(among_words, [f"[[{-number}]]", f"[[{number}]]"])["accuracy"] == 0


@pytest.mark.parametrize(
    "cell",
    [
        *("5 million", "$5m", "5M", "5k", "1990s", "5G", "12B", "2nd", "3 pm", "5 dogs", "<3", "3-5", "1/2"),
        *("-(45)", "-45-", "(45", "45)", "12 34", "(1, 200)", "1.2.3", "B2", "no one", "10:30", ".", "%"),
    ],
)
def test_what_only_holds_a_number_is_none(cell):
    assert readings(cell) == {}


def test_generated_amounts_are_read_in_each_locale():
    rng = Random(0)
    for group, point in ((",", "."), (".", ","), (" ", ","), ("'", ".")):
        amounts = [rng.randrange(-(10**9), 10**9) / 100 for _ in range(60)]
        cells = []
        for amount in amounts:
            digits = f"{abs(amount):,.2f}".translate(str.maketrans(",.", group + point))
            text = rng.choice(["${}", "{} €", "{}%", "CHF {}", "{} kg", "{}"]).format(digits)
            cells.append(rng.choice(["-{}", "({})"]).format(text) if amount < 0 else text)
        assert truths(with_answers(cells)) == amounts


def test_a_column_of_brackets_is_not_guessed_at():
    with pytest.raises(InputError, match="in brackets, which may mean that it is negative"):
        load(with_answers(["(45)", "(1,200)"]))
    assert truths(with_answers(["(45)", "(1,200)"]), answer_type="number") == [-45, -1200]
    assert truths(with_answers(["(3,4)", "(1,200)"])) == [["3", "4"], ["1", "200"]]


@pytest.mark.parametrize(
    "answers",
    [
        ["3", "n/a", "4"],
        ["$3", "-", "4.5", "N/A"],
        ["yes", "?", "no"],
        ["[1, 2, 3, 4]", "null"],
        ["3", "about 5", "1", "2", "4"],
        ["3", "many", *"12345678"],
    ],
)
def test_a_gap_in_a_column_is_named(answers):
    with pytest.raises(InputError, match=r"row 2: the answer is .* but the others are"):
        load(with_answers(answers))
    assert truths(with_answers(answers), answer_type="text") == answers


@pytest.mark.parametrize(
    ("truth", "reply", "right"),
    [
        *(("B-", "B", 0), ("B", "B-", 0), ("B-", "b\u2212", 1), ("A+", "+", 0), ("A-", "A", 0)),
        *(("T-shirt", "t shirt", 1), ("5 cm", "5 kg", 0), ("5 cm", "5 centimetres", 1), (".5", "5", 0)),
        *(("(45)", "**45**", 0), ("(3,4)", "3,4", 1), ("size .5", "size 5", 0), ("size .5", "size 0.50", 1)),
    ],
)
def test_signs_and_units_count_in_text(truth, reply, right):
    assert metrics(load(with_answers([truth]), answer_type="text"), [f"[[{reply}]]"])["accuracy"] == right


def test_an_empty_cell_is_not_made_up_for_from_another_column():
    rows = [{"question": "Q", "answer": answer, "label": "cat"} for answer in ("dog", "")]
    for gap in (rows, [rows[0], {"question": "Q", "label": "cat"}]):
        with pytest.raises(InputError, match=r"row 2: .*`answer`"):
            load(gap)
    assert truths(rows[1:]) == ["cat"]
    with pytest.raises(InputError, match="row 2: `question` is empty"):
        load([{"question": question, "text": "a caption", "answer": "x"} for question in ("Q", "")])


@pytest.mark.parametrize(
    "cells", [{"choices": [None, "one", "two"]}, {"choices": "|one|two|"}, {"A": "", "B": "one", "C": "two"}]
)
def test_an_empty_choice_moves_no_letter(cells):
    for answers in (["B", "C"], ["B", "two"]):
        dataset = load(with_answers(answers, **cells))
        assert metrics(dataset, ["[[B]]", "[[two]]"])["accuracy"] == 1
    with pytest.raises(InputError, match="names a choice that is empty"):
        load(with_answers(["A"], **cells))


@pytest.mark.parametrize(
    "names",
    [("option_a", "option_b"), ("Choice 1", "Choice 2"), ("option0", "option1"), ("OptionA", "OptionB")],
)
def test_one_column_for_each_choice(names):
    (item,) = load(with_answers(["B"], **dict(zip(names, ("red", "blue"), strict=True))))
    assert (item.choices, item.truth) == (("red", "blue"), "B")


def test_numbers_that_may_be_choices_or_their_places_are_not_guessed_at():
    rows = with_answers([0, 3], choices="3|2|1|0")
    with pytest.raises(InputError, match="the choices themselves or their places"):
        load(rows)
    assert truths(rows, columns={"answer_text": "answer"}) == ["D", "A"]
    assert truths(rows, columns={"answer_index": "answer"}) == ["A", "D"]
    assert truths(with_answers([1, 2, 3], choices="0|1|2|3")) == ["B", "C", "D"]


def test_a_copy_of_the_answer_is_hidden_in_any_case_and_task():
    rows = [{"question": "Q", "answer": answer, "target": answer.upper()} for answer in ("cat", "é", "ox")]
    boxes = [{"question": "Q", "answer": [1, 1, n, n], "target": [1, 1, n, n]} for n in (5, 6, 7)]
    assert [item.fields for item in (*load(rows), *load(boxes))] == [{"question": "Q"}] * 6


CORNERS = [[4, 3, 20, 15], [20, 15, 30, 21], [30, 6, 36, 9]]
SPELLINGS = {
    "xyxy": CORNERS,
    "xywh": [[x0, y0, x1 - x0, y1 - y0] for x0, y0, x1, y1 in CORNERS],
    "xyxy_fraction": [[x0 / 40, y0 / 30, x1 / 40, y1 / 30] for x0, y0, x1, y1 in CORNERS],
    "xywh_fraction": [[x0 / 40, y0 / 30, (x1 - x0) / 40, (y1 - y0) / 30] for x0, y0, x1, y1 in CORNERS],
}


@pytest.mark.parametrize("box_format", SPELLINGS)
def test_boxes_in_each_format(tmp_path, box_format):
    pictures(tmp_path, "a.png")
    path = write(tmp_path / "d.jsonl", with_answers(SPELLINGS[box_format], image="a.png"))
    for dataset in (load(path), load_data(path), load(path, box_format=box_format.upper())):
        assert [item.truth for item in dataset] == CORNERS
        assert (dataset.task.options.box_format or "xyxy") == box_format
    assert ("fractions" in dataset.task.describe()) == ("fraction" in box_format)
    assert truths(with_answers(SPELLINGS[box_format], image_size="40x30")) == CORNERS


def test_boxes_whose_numbers_have_names():
    named = {"x": 2, "y": 3, "width": 20, "height": 10}
    assert truths(with_answers([json.dumps(named)])) == [[2, 3, 22, 13]]
    (item,) = load([{"question": "Q", **named}])
    assert (item.truth, item.fields) == ([2, 3, 22, 13], {"question": "Q"})
    assert truths([{"question": "Q", "bbox": [2, 3, 20, 10]}]) == [[2, 3, 20, 10]]
    with pytest.raises(InputError, match="no `answer` column"):
        load([{"question": "Q", "bbox": [2, 3, 20, 10], "gold": "red"}])


def test_boxes_in_doubt_are_not_guessed_at():
    with pytest.raises(InputError, match=r"row 4: .* but the others are boxes"):
        load(with_answers([*CORNERS, [1, None, 3, 4]]))
    with pytest.raises(InputError, match=r"row 4: .* --box-format xywh"):
        load(with_answers([*CORNERS, [20, 3, 4, 15]]))
    with pytest.raises(InputError, match="--box-format"):  # as widths, these would leave the picture
        load(with_answers([[30, 3, 25, 15], [35, 3, 20, 15]], image_size=[40, 30]))
    with pytest.raises(InputError, match=r"size is not known; give the images"):
        load(with_answers(SPELLINGS["xyxy_fraction"]))
    with pytest.raises(InputError, match=r"row 4: .* is in fractions"):
        load(with_answers([*CORNERS, [0.1, 0.1, 0.5, 0.5]]))
    rows = [{"id": n, **row} for n, row in enumerate(with_answers(SPELLINGS["xywh"]))]
    with pytest.raises(InputError, match="though the chosen rows may be"):
        load(rows, where={"id": "0"})
    assert truths(rows, where={"id": "0"}, box_format="xywh") == CORNERS[:1]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


def test_a_workbook_is_read_as_its_author_sees_it(tmp_path):
    values = [0.45, 0.01125, 0.1 + 0.2, 1.125, "(7)"]
    rows = [["My study"], [], [None, "Question", "Answer", "Day"]]
    rows += [[None, "Q", value, datetime.date(2020, 1, 2)] for value in values]
    book = workbook(path := tmp_path / "d.xlsx", notes=[["Read me", "first"]], data=rows)
    book["data"]["C4"].number_format = book["data"]["C5"].number_format = "0.000%"
    book.save(path)
    write(tmp_path / "~$d.xlsx", "locked")
    items = list(load(tmp_path))
    assert [item.truth for item in items] == [45, 1.125, 0.3, 1.125, -7]
    assert (items[0].fields["day"], items[0].where) == ("2020-01-02", f"{path}, row 4")


def test_a_workbook_with_two_tables_needs_the_sheet(tmp_path):
    header = ["question", "answer"]
    workbook(path := tmp_path / "d.xlsx", val=[header, ["Q", True]], test=[header, ["Q", False]])
    with pytest.raises(InputError, match="--where sheet=NAME"):
        load(path)
    assert truths(path, where={"sheet": "Test"}) == ["no"]


def test_a_workbook_that_unpacks_to_too_much_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("scaffoldlang.evaluation.data.workbook.MAX_UNPACKED", 10**6)
    with zipfile.ZipFile(path := tmp_path / "d.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(2 * 10**6))
    with pytest.raises(InputError, match="limit of 1 MB"):
        load(path)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("d.csv", "question,answer," + ",".join(map(str, range(30_000))) + "\nQ,1", "10,000 columns"),
        ("d.csv", 'question,answer\nQ,"(' + "1," * 3_000_000 + ')"', "300,000 characters"),
        ("d.csv", 'question,answer\nQ,"[' + "1," * 20_000 + '1]"', "10,000 entries"),
        ("d.csv", "question,answer\nQ," + "[" * 600 + "1" + "]" * 600, "20 levels"),
        ("d.jsonl", '{"question": "Q", "answer": ' + "[" * 600 + "1" + "]" * 600 + "}", "20 levels"),
        ("d.jsonl", '{"question": "Q", "answer": 1, "x": ' + "[" * 600 + "]" * 600 + "}", "20 levels"),
    ],
    ids=["columns", "literal", "entries", "nested cell", "nested answer", "nested field"],
)
def test_input_past_a_limit_is_refused(tmp_path, name, content, message):
    with pytest.raises(InputError, match=f"limit of {message}"):
        load(write(tmp_path / name, content))


def test_an_items_pictures_have_a_limit_together(tmp_path, monkeypatch):
    Image.new("1", (8000, 8000)).save(tmp_path / "big.png")
    monkeypatch.setattr("scaffoldlang.core.picture._normalise", None)  # nothing may be decoded
    assert len(load_data(with_answers(["x"], image=["big.png"] * 4), images=tmp_path)) == 1
    with pytest.raises(InputError, match=r"12 images are together larger than the limit"):
        load_data(with_answers(["x"], image=["big.png"] * 12), images=tmp_path)


def test_regions_come_from_the_cell_from_a_file_or_from_arrays(tmp_path):
    pictures(tmp_path, "a.png", "b.png")
    coco = {
        "images": [{"id": 1, "file_name": "a.png"}, {"id": 2, "file_name": "b.png"}],
        "annotations": [{"image_id": n, "category_id": 1, "bbox": [10 * n - 6, 3, 16, 12]} for n in (2, 1)],
        "categories": [{"id": 1, "name": "cup"}],
    }
    write(tmp_path / "coco.json", coco)
    write(tmp_path / "a.json", [{"box": [4, 3, 20, 15]}])
    write(tmp_path / "labels/a.txt", "0 0.3 0.3 0.4 0.4\n")
    cells = ['[{"box": [4, 3, 20, 15]}]', "[[4, 3, 20, 15]]", "a.json", "coco.json", "labels\\a.txt"]
    path = write(tmp_path / "d.jsonl", [with_answers(["x"], image="a.png", marks=cell)[0] for cell in cells])
    mask = np.zeros((30, 40), bool)
    mask[3:15, 4:20] = True
    arrays = [[mask], [{"mask": mask}], np.array([[4, 3, 20, 15]]), [{"box": np.array([4, 3, 20, 15])}]]
    rows = [with_answers(["x"], image="a.png", marks=cell)[0] for cell in arrays]
    for item in (*load_data(path), *load_data(rows, images=tmp_path)):
        (region,) = read_regions(json.loads(json.dumps(item.marks)))
        assert region.in_pixels((40, 30)).bounds == pytest.approx((4, 3, 20, 15))
    with pytest.raises(InputError, match=r"row 1: .* there is no file .*lost\.json"):
        load_data(with_answers(["x"], image="a.png", marks="lost.json"), images=tmp_path)

"""Result files in other projects' layouts, and which item each reply belongs to."""

import json
from random import Random

import pytest

from scaffoldlang.core.errors import InputError
from tests.evaluation.files import write
from tests.evaluation.grading import load, paired

PETS = [{"image": f"{kind}/{n}.jpg", "question": "What?", "answer": kind} for kind in "xyz" for n in (1, 2)]
ON_ONE = [{"image": "a.jpg", "question": f"Is it {n}?", "answer": n} for n in ("red", "big")]


@pytest.mark.parametrize("prefix", ["", "./", "/home/me/pets/", "C:\\pets\\"])
def test_images_of_one_name_are_told_apart_by_their_folders(prefix):
    replies = [{"image": prefix + row["image"], "reply": row["image"]} for row in PETS]
    for seed in range(5):
        some = Random(seed).sample(replies, 4)
        expected = [reply["reply"] if reply in some else None for reply in replies]
        assert paired(load(PETS), some) == expected
    with pytest.raises(InputError, match="a reply too many"):
        paired(load(PETS), replies[:1] * 2)


def test_only_a_whole_file_in_order_may_leave_the_question_out():
    both = [{"image": "a.jpg", "reply": text} for text in "12"]
    assert paired(load(ON_ONE), both) == ["1", "2"]
    assert paired(load(ON_ONE), [both[1] | {"question": "Is it big?"}]) == [None, "2"]
    with pytest.raises(InputError, match="give each reply its `id` or its `question`"):
        paired(load(ON_ONE), both[1:])
    with pytest.raises(InputError, match="in another order"):
        paired(load(PETS), [{"image": row["image"][2:], "reply": "x"} for row in reversed(PETS)])


@pytest.mark.parametrize(
    "content",
    [
        {"b": {"pid": "b", "response": "2", "prediction": "x"}, "a": {"pid": "a", "response": "1"}},
        {"b": {"response": "2"}, "a": {"response": "1"}, "version": 3},
        {"b": "2", "a": "1"},
        {"metrics": {"all": [{"n": 2}]}, "details": [{"pid": p, "raw_response": r} for p, r in ("b2", "a1")]},
        {"outputs": [{"pid": p, "response": r} for p, r in ("b2", "a1")], "model": "m"},
        {"test": [{"pid": "c", "reply": "3"}], "val": [{"pid": p, "reply": r} for p, r in ("b2", "a1")]},
    ],
)
@pytest.mark.parametrize("indent", [None, 2])
def test_a_result_file_may_be_a_json_object(tmp_path, content, indent):
    dataset = load([{"pid": pid, "question": "Q", "answer": 5} for pid in "ab"])
    assert paired(dataset, write(tmp_path / "r.json", json.dumps(content, indent=indent))) == ["1", "2"]


@pytest.mark.parametrize("indent", [None, 2])
def test_an_object_with_our_columns_is_one_row(tmp_path, indent):
    row = {"question": "Q", "answer": "cat", "marks": [{"box": [1, 1, 2, 2]}], "notes": {"by": "me"}}
    (item,) = load(write(tmp_path / "d.json", json.dumps(row, indent=indent)))
    assert item.truth == "cat"

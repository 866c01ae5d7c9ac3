import unicodedata

import numpy as np
import pytest
from PIL import Image
from pytest import approx

import scaffoldlang as sl
from scaffoldlang import score
from scaffoldlang.core.errors import InputError
from scaffoldlang.evaluation.data.dataset import load_data
from scaffoldlang.evaluation.item import Response

ROWS = [
    {"id": name, "question": f"Is it {name}?", "answer": "yes" if name == "a" else "no"} for name in "abc"
]


def one(truth, reply, task=None):
    return score([{"question": "Q", "answer": truth}], [reply], task).metrics


def test_replies_are_matched_by_id_and_a_missing_one_is_wrong():
    got = score(ROWS, [{"id": "c", "prediction": "No."}, {"id": "a", "prediction": "[[yes]]"}])
    assert (got.metrics, got.statuses) == ({"accuracy": approx(2 / 3)}, {"ok": 2, "missing": 1})
    assert [grade["score"] for grade in got.grades] == [1, 0, 1]


def test_replies_about_one_image_find_the_closest_question():
    asked = {"Is there a cup?": "yes", "Is there a cupboard?": "no", "Is it a caf\u00e9?": "no"}
    rows = [{"image": "a.jpg", "question": question, "answer": truth} for question, truth in asked.items()]
    replies = [
        {"image": "a.jpg", "prompt": f"{unicodedata.normalize('NFD', question)} Be brief.", "reply": truth}
        for question, truth in reversed(asked.items())
    ]
    assert score(rows, replies).metrics["accuracy"] == 1


def test_an_empty_reply_keeps_its_place():
    assert score(ROWS, ["", "no", "no"]).statuses == {"unparsed": 1, "ok": 2}


@pytest.mark.parametrize(
    ("replies", "message"),
    [
        (["yes"], "1 replies to 3 questions"),
        ([{"id": "z", "reply": "no"}], "no item has the `id` `z`"),
        ([{"id": "a", "reply": "no"}] * 2, "row 2: a reply too many"),
        ([{"id": "a", "question": "Is it b?", "reply": "no"}], "but the data asks `Is it a"),
        ([{"question": f"Is it {n}?", "answer": "no"} for n in "acb"], "2 rows"),
        ([{"id": "a", "pred_1": "no", "pred_2": "no"}], "--reply-column"),
        ([], "no replies"),
    ],
)
def test_replies_that_do_not_fit_are_refused(replies, message):
    with pytest.raises(InputError, match=message):
        score(ROWS, replies)


def test_the_truth_is_never_scored_as_the_reply():
    results = [{**row, "llava": "yes"} for row in ROWS]
    for data in (None, ROWS):
        assert score(data, results, reply_column="llava").metrics["accuracy"] == approx(1 / 3)
        with pytest.raises(InputError, match="--reply-column"):
            score(data, results)


def test_a_filter_leaves_out_the_other_rows_replies():
    assert score(ROWS, ["no", "no", "yes"], where={"answer": "no"}).metrics["accuracy"] == 0.5


@pytest.mark.parametrize(
    ("truth", "reply", "right"),
    [
        ("red", "I think so: [[Red.]]", True),
        ("a grey cat", "**Gray cat**", True),
        ("cafe\u0301", "Caf\u00e9", True),
        ("red", "not red", False),
        ("1.5", "1.50", True),
        ("1.5", "15", False),
        ("1,5", "1.5", True),
        ("1,200", "1200", True),
        ("-2.5", "2.5", False),
        ("C++", "C", False),
        ("#", "&", False),
        (["cat", "dog"], "[[Dog, cat]]", True),
        (["cat", "dog"], "[[dog, cat, cat]]", False),
        ([10, 10, 30, 20], "at [[(30, 15.5)]]", True),
        ([10, 10, 30, 20], "[0, 0, 40, 30]", True),
        ([10, 10, 30, 20], "(15, 25)", False),
        ([10, 10, 30, 20], "(15, 15) or (50, 50)", False),
        ([0, 0, 30, 20], "I cannot find it", False),
    ],
)
def test_right_and_wrong(truth, reply, right):
    assert one(truth, reply)["accuracy"] == right


def test_a_mixed_column_reads_each_reply_by_its_truth():
    rows = [{"question": "Q", "answer": truth} for truth in ("TRUE", 3, "cat")]
    assert score(rows, ["Yes, it is.", "There are three.", "A cat"]).metrics["accuracy"] == 1


def test_a_custom_score():
    assert score(
        ROWS, ["yes", "yes", "?"], score=lambda said, right: 1 if said == right else 0.5
    ).metrics == {
        "score": 0.5,
        "accuracy": approx(1 / 3),
    }
    no_truth = [{"question": "Q", "limit": 4}] * 2
    got = score(no_truth, ["cat", "elephant"], score=lambda reply, item: len(reply) < item.fields["limit"])
    assert got.metrics["score"] == 0.5
    with pytest.raises(InputError, match="it returned 7"):
        score(ROWS, ["no"] * 3, score=lambda answer, truth: 7)
    with pytest.raises(ValueError, match="call the right answer `truth`"):
        score(ROWS, ["no"] * 3, score=lambda prediction, answer: prediction == answer)


def test_a_judge_decides_only_what_words_do_not():
    asked = []

    def judge(messages):
        asked.append(messages[0]["content"])
        return "Same thing. [[1]]"

    rows = [{"question": "Q", "answer": "sofa"}] * 3
    assert score(rows, ["Sofa", "couch", ""], judge=judge).metrics["accuracy"] == approx(2 / 3)
    assert len(asked) == 1
    assert "couch" in asked[0]


def test_scene_reads_flat_and_per_row_answers_as_multisets():
    truth = ["red circle", "red circle", "blue cross", "green star"]
    dataset = load_data([{"question": "Q", "answer": truth, "task": "scene"}], photos=False)
    (item,) = dataset
    for answer in (
        ["Red circle", "a red circle", "blue cross", "blue star"],
        {"&": ["two red circles"], "#": [], "@": ["none"], "$": ["blue cross", "blue star"]},
        ["Row A: red circle and red circle; Row B: none", "1. blue cross (2)", "**blue star**"],
        ["The picture has 2 red circles", "a blue cross and a blue star", "but no green star"],
    ):
        grade = dataset.task.grade(item, Response("ok", answer))
        assert dataset.task.metrics(dataset.task.count([grade])) == approx(
            {"precision": 0.75, "recall": 0.75, "f1": 0.75, "accuracy": 0.6}
        )
    assert one(truth, "[[red circle, green star]]", "scene")["recall"] == 0.5


def test_each_difference_needs_a_point_of_its_own_within_50_px():
    truth = [[100, 100], [160, 100]]
    assert one(truth, "[[(130, 100), (60, 100)]]")["accuracy"] == 1
    assert one(truth, "(130, 100)") == approx({"f1": 2 / 3, "precision": 1, "accuracy": 0.5})
    assert one(truth, "[[100, 150], [160, 149]]")["f1"] == 0.5


def test_formulas_take_arrays_of_totals():
    task = load_data(ROWS, "pope", photos=False).task
    totals = {"n": [4, 2], "tp": [1, 0], "fp": [1, 0], "fn": [0, 0], "tn": [2, 2], "yes": [2, 0]}
    metrics = task.metrics({name: np.array(values, float) for name, values in totals.items()})
    assert (list(metrics["f1"]), list(metrics["accuracy"])) == (approx([2 / 3, 0]), [0.75, 1])


@pytest.mark.parametrize("noise", ["*" * 180_000, "()" * 90_000], ids=["stars", "brackets"])
def test_a_long_run_of_punctuation_is_graded(noise):
    rows = [{"image": "a.png", "question": "What is there?", "answer": ["red circle"], "task": "scene"}]
    assert score(rows, [f"[[red circle, blue {noise} a]]"]).metrics["recall"] == 1


def test_a_judge_reads_what_the_reader_cannot_and_is_not_told_the_truth():
    data = [{"question": "How many birds?", "answer": 417}] * 3
    replies, asked = (
        ["[[417]]", "Either the 3 rows or the 139 columns matter, or both.", "Who knows, 1 or 2."],
        [],
    )

    def judge(messages):
        asked.append(text := messages[-1]["content"])
        return "[[417]]" if "139" in text else "[[no answer]]"

    scores = sl.score(data, replies, judge=judge)
    assert (scores.statuses, scores.metrics["accuracy"]) == ({"ok": 2, "unparsed": 1}, pytest.approx(2 / 3))
    assert len(asked) == 2 and "417" not in "".join(asked)
    assert sl.score(data, replies, judge=pytest.fail, follow_up=False).statuses == {"ok": 1, "unparsed": 2}
    assert not sl.score(data, replies, judge=lambda _: sl.Reply("", "truncated")).complete


@pytest.mark.parametrize(
    ("reply", "named"),
    [
        ("[[750, 750]]", {"model": "openai:Qwen/Qwen3-VL-8B-Instruct"}),
        ("[[750, 750]]", {"model": "qwen3-vl:8b"}),
        ('<point x="75.0" y="75.0">it</point>', {"model": "allenai/Molmo-7B-D-0924"}),
        ("(0.75, 0.75)", {"coordinates": "unit"}),
        ('{"box_2d": [740, 745, 760, 755]}', {"model": "openai:gemini-3-pro"}),
        ("[[810, 1440]]", {"coordinates": "pixels", "order": "yx"}),
    ],
)
def test_saved_places_are_read_as_their_model_writes_them(reply, named):
    data = [{"image": Image.new("RGB", (1920, 1080)), "question": "Where?", "answer": [1420, 790, 1460, 830]}]
    assert sl.score(data, [reply], **named).metrics["accuracy"] == 1

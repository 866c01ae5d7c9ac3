"""The metrics that can be chosen by name, and the grade of a perfect answer."""

from functools import cache
from random import Random

import pytest
from PIL import Image
from pytest import approx

from scaffoldlang.core.errors import InputError
from scaffoldlang.core.profile import Profile
from scaffoldlang.evaluation.data.source import Source
from scaffoldlang.evaluation.item import Response
from scaffoldlang.evaluation.tasks import registry
from scaffoldlang.evaluation.tasks.base import Task, TaskOptions
from scaffoldlang.evaluation.tasks.registry import METRICS, TASKS, task_class
from scaffoldlang.evaluation.tasks.scorers import anls, edit_distance, vqa_accuracy
from tests.evaluation.files import write
from tests.evaluation.grading import load, metrics, truths, with_answers

TEN = ["two"] * 2 + ["3"] * 8


def graded(truth, reply, **options):
    dataset = load(with_answers([truth]), **options)
    return metrics(dataset, [f"[[{reply}]]"])[dataset.task.headline]


@pytest.mark.parametrize("cell", [["sales", "Sales figure"], TEN, [{"answer": a} for a in TEN], ["yes"] * 10])
def test_a_list_that_may_hold_alternatives_is_not_guessed_at(cell):
    with pytest.raises(InputError, match=r"row 1: .* --metric any_of.* --answer-type list"):
        load(with_answers([cell, ["x"]]))
    assert load(with_answers([cell]), answer_type="list").task.options.metric is None


def test_a_list_among_single_answers_is_not_guessed_at():
    rows = with_answers(["cat", ["sofa", "couch"]])
    with pytest.raises(InputError, match=r"row 2: .* may be several accepted answers"):
        load(rows)
    assert truths(rows, metric="any_of") == [["cat"], ["sofa", "couch"]]
    assert truths([{"question": "Q", "answers": [*"1234"]}]) == [[*"1234"]]


def test_lists_of_different_things_stay_lists():
    cells = [["red circle", "red circle", "red star"], ["dog", "cat"]]
    assert load(with_answers(cells)).task.describe() == "task own, answer type list, graded by exact match"


def test_a_column_called_answers_holds_alternatives():
    assert load([{"question": "Q", "answers": ["sofa", "couch"]}]).task.options.metric == "any_of"
    dataset = load([{"question": "Q", "answers": [{"answer": a, "answer_id": 1} for a in TEN]}])
    assert dataset.task.describe() == "task own, answer type text, graded by VQA accuracy"


def test_any_of():
    for cell in (["sofa", "a couch"], "sofa|a couch", "['sofa', 'a couch']"):
        assert [graded(cell, reply, metric="any-of") for reply in ("Couch", "sofa", "bed")] == [1, 1, 0]
    assert truths(with_answers([["$5", "6"]]), metric="any_of", answer_type="integer") == [[5, 6]]
    either = load(with_answers([["A", "C"]] * 3, choices="x|y|z"), metric="any_of")
    assert metrics(either, ["A", "B", "C"])["accuracy"] == approx(2 / 3)


def test_vqa_accuracy_leaves_out_each_annotator():
    for agreeing, expected in enumerate([0, 0.3, 0.6, 0.9, 1, 1]):
        assert vqa_accuracy("x", ["x"] * agreeing + ["y"] * (10 - agreeing)) == approx(expected)
    same = [("The T-shirt.", "t shirt"), ("None", "0"), ("1,000", "1000"), ("dont walk", "don't walk")]
    different = [("2.5", "25"), ("its", "it's"), ("eleven", "11"), ("10:30", "1030")]
    assert [vqa_accuracy(a, [b] * 10) for a, b in same + different] == [1] * 4 + [0] * 4
    assert graded(TEN, "2", metric="VQA accuracy") == approx(0.6)
    with pytest.raises(InputError, match="4 or more annotators"):
        graded("cat", "cat", metric="vqa")


def test_anls():
    assert graded(["Coca Cola", "Coca Cola Company"], "cocacola", metric="ANLS") == approx(8 / 9)
    assert [anls(reply, ["abcd"]) for reply in ("ab", "abxy", "axyz", "", "abcd" * 9)] == [0.5, 0.5, 0, 0, 0]


def test_edit_distance_follows_its_definition():
    @cache
    def defined(a, b):
        if not a or not b:
            return len(a + b)
        return min(defined(a[1:], b) + 1, defined(a, b[1:]) + 1, defined(a[1:], b[1:]) + (a[0] != b[0]))

    rng = Random(0)
    for _ in range(300):
        a, b = ("".join(rng.choices("abé", k=rng.randrange(8))) for _ in "ab")
        assert edit_distance(a, b) == defined(a, b)


@pytest.mark.parametrize(
    ("truth", "reply", "right"),
    [
        *(("100", "105", 1), ("100", "105.1", 0), ("-100", "-96", 1), ("0", "0", 1), ("0", "0.01", 0)),
        *(("0.45", "45%", 1), ("45%", "44%", 1), ("45", "45%", 0), ("1200", "$1,210", 1)),
        *(("Yes", "yes", 1), ("France", "French", 0)),
    ],
)
def test_relaxed_accuracy(truth, reply, right):
    assert graded(truth, reply, metric="relaxed_accuracy") == right


def test_boxes_are_graded_by_iou():
    rows = with_answers([[40, 40, 60, 60]] * 3)
    replies = ["[[0, 0, 100, 100]]", "[[40, 40, 60, 80]]", "[[70, 70, 80, 80]]"]
    for options in ({"answer_type": "box"}, {"metric": "IoU"}):
        assert metrics(load(rows, **options), replies) == approx({"accuracy": 1 / 3, "iou": 0.54 / 3})
    assert metrics(load(rows, answer_type="box", metric="exact"), replies) == approx({"accuracy": 2 / 3})


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        (None, {"metric": "bleu"}, "unknown metric"),
        (None, {"box_format": "xyz"}, "unknown box format"),
        (None, {"metric": "anls", "judged": True}, "without a judge"),
        (None, {"metric": "iou", "answer_type": "point"}, "IoU compares boxes"),
        (None, {"metric": "iou"}, "not a box"),
        ("pope", {"metric": "anls"}, "metrics of its own"),
        ("pope", {"box_format": "xywh"}, "are not boxes"),
    ],
)
def test_options_that_do_not_fit_are_refused(task, options, message):
    with pytest.raises(InputError, match=message):
        load(with_answers(["yes"]), task, **options)


@pytest.mark.parametrize(
    ("profile", "reply"),
    [
        (None, "(1440, 810)"),
        (Profile(coordinates="unit"), "(0.75, 0.75)"),
        (Profile(coordinates="thousand"), "(750, 750)"),
        (Profile(max_side=960, coordinates="pixels"), "(720, 405)"),
    ],
)
def test_saved_points_are_read_in_the_models_coordinates(tmp_path, profile, reply):
    Image.new("1", (1920, 1080)).save(tmp_path / "a.png")
    for truth in ([1430, 800, 1450, 820], [[1440, 810]]):
        stated = load(with_answers([truth], img_size=[1920, 1080]), profile=profile)
        from_header = load(with_answers([truth], image="a.png"), images=tmp_path, profile=profile)
        for dataset in (stated, from_header):
            assert metrics(dataset, [f"[[{reply}]]"])["accuracy"] == 1
        if profile:
            with pytest.raises(InputError, match="row 1: the model's coordinates need the size of the image"):
                metrics(load(with_answers([truth], image="lost.png"), profile=profile), [reply])


HALLUSION = {"category": "VD", "subcategory": "a", "set_id": 0, "figure_id": 1, "question_id": 0}
BOX = [10, 10, 20, 20]
CASES = [
    *(("own", metric, {"answer": ["cat"] * 10}) for metric in METRICS if metric not in ("exact", "iou")),
    ("own", "exact", {"answer": "cat"}),
    ("click", "iou", {"answer": BOX}),
    ("click", None, {"answer": BOX}),
    ("chair", None, {"image_id": 1, "gt_object": ["cat"]}),
    ("clevr", None, {"answer": "cube"}),
    ("egothink", None, {"answer": "a cup"}),
    ("hallusionbench", None, {"gt_answer": 1, **HALLUSION}),
    ("mementos", None, {"image": "rw_1.png", "description": "A cat runs."}),
    ("mme", None, {"answer": "yes"}),
    ("pope", None, {"answer": "no"}),
    ("scene", None, {"answer": ["red circle"]}),
    ("screenspot", None, {"bbox": BOX}),
    ("spot_difference", None, {"answer": [[5, 5], [200, 200]]}),
    ("vsr", None, {"answer": "yes"}),
    ("vstar", None, {"choices": "x|y", "answer": "B"}),
    ("whoops", None, {"question_answering_pairs": [["Why?", "ice"]]}),
    ("winoground", None, {"caption_0": "x", "caption_1": "y"}),
]


def test_the_cases_cover_every_task_and_metric():
    assert {task for task, _, _ in CASES} == set(TASKS.own)
    assert {metric for _, metric, _ in CASES} == {None, *METRICS}


@pytest.mark.parametrize("custom", [None, lambda answer, truth: 0.5])
@pytest.mark.parametrize(("name", "metric", "row"), CASES)
def test_the_best_grade_is_perfect_and_no_answer_is_the_worst(
    tmp_path, monkeypatch, name, metric, row, custom
):
    monkeypatch.setattr("scaffoldlang.evaluation.tasks.whoops.Bem", lambda name: None)
    for kind in ("object", "action"):
        write(tmp_path / f"dl_{kind}.json", {"cat": {"": []}})
    synonyms = write(tmp_path / "synonyms.txt", "cat, kitten\n") if name == "chair" else tmp_path
    rows = [{"question": "Q", "image": "1.jpg", **row}]
    dataset = load(rows, name, metric=metric, synonyms=synonyms, bem="x", score=custom)
    task = dataset.task

    def headline(grade):
        value = task.metrics(task.count([grade(item) for item in dataset]))[task.headline]
        return value if task.higher_is_better else 1 - value

    assert headline(task.best_grade) == 1
    for status in ("not_found", "rejected", "refused"):
        assert headline(lambda item, status=status: task.grade(item, Response(status, None, "cat"))) == 0
    assert task.describe().startswith(f"task {name}, ")


def test_the_best_vqa_answer_is_the_commonest():
    dataset = load(with_answers([[*"abcdefg", "x", "x", "x"]]), metric="vqa")
    assert dataset.task.best_grade(next(iter(dataset)))["score"] == approx(0.9)


@pytest.mark.parametrize("row", [{"answers": TEN}, {"answer": "$5"}, {"answer": [0.1, 0.1, 0.5, 0.5]}])
def test_the_stored_options_grade_without_the_data(row):
    dataset = load([{"question": "Q", "img_size": [40, 30], **row}])
    (item,), ours = dataset, dataset.task.options
    options = TaskOptions(answer_type=ours.answer_type, metric=ours.metric, box_format=ours.box_format)
    again = task_class(dataset.task.name)(options)
    again.prepare(Source.of([], photos=False))
    response = Response("ok", {"text": "2", "integer": 5, "point": [10, 10]}[item.answer.type])
    assert again.grade(item, response) == dataset.task.grade(item, response)
    assert again.grade(item, response)["score"] > 0


class Birds(Task):
    def items(self, row):
        return []


def test_a_task_of_another_package_goes_by_its_entry_points_name(tmp_path, monkeypatch):
    write(tmp_path / "birds-1.dist-info/METADATA", "Name: birds\nVersion: 1\n")
    points = f"[scaffoldlang.tasks]\nBird-Count = {__name__}:Birds\nodd = {__name__}:write\n"
    write(tmp_path / "birds-1.dist-info/entry_points.txt", points)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(registry, "TASKS", type(TASKS)(TASKS.group, TASKS.own))
    assert (task_class("Bird-Count"), Birds.name) == (Birds, "Bird-Count")
    with pytest.raises(InputError, match="no subclass of `Task`"):
        task_class("odd")

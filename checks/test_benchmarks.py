"""The benchmarks' official scores, reproduced from samples of their own files."""

import json
import re

import pytest
from pytest import approx

from scaffoldlang import score
from scaffoldlang.evaluation.data.dataset import load_data
from scaffoldlang.evaluation.data.sizes import picture_size
from scaffoldlang.evaluation.tasks.base import TaskOptions
from scaffoldlang.evaluation.tasks.mentions import Mentions
from scaffoldlang.evaluation.tasks.synonym_graphs import match_keywords, read_graphs


@pytest.fixture(scope="module")
def data(shared):
    return shared / "data"


def read(path):
    text = path.read_text()
    return [json.loads(line) for line in text.splitlines()] if path.suffix == ".jsonl" else json.loads(text)


@pytest.mark.parametrize("subset", ["random", "popular", "adversarial"])
def test_pope(data, subset):
    folder = data / "pope/release_2023-08"
    expected = read(data / "pope/expected.json")["llava-v1.5-13b"][subset]
    got = score(
        folder / f"coco_pope_{subset}.json", folder / f"answers_llava-v1.5-13b_{subset}.jsonl", "pope"
    )
    for name in ("n", "TP", "FP", "TN", "FN"):
        assert got.counts[name.lower()] == expected.pop(name)
    expected["accuracy"] = expected.pop("acc")
    assert got.metrics == approx(expected)


def test_pope_as_a_whole(data):
    folder = data / "pope/release_2023-08"
    f1 = [subset["f1"] for subset in read(data / "pope/expected.json")["llava-v1.5-13b"].values()]
    assert score(folder, folder, "pope").metrics["mean_f1"] == approx(sum(f1) / 3)


def test_pope_agrees_with_the_official_parser_on_replies_that_open_with_their_answer(data):
    cases = [c for c in read(data / "pope/parser_cases.jsonl") if re.match(r"\s*(Yes|No),", c["reply"])]
    rows = [{"text": "Is it?", "label": case["parsed"]} for case in cases]
    assert len(cases) > 20
    assert score(rows, [case["reply"] for case in cases], "pope").metrics["accuracy"] == 1


@pytest.mark.parametrize("model", ["LaVIN", "llava-v1.5-13b"])
def test_mme(data, model):
    expected = read(data / "mme/expected.json")["position"][model]
    replies = data / "mme" / model / "position.txt"
    for questions in (data / "mme/questions/position.txt", data / "mme/questions", None):
        got = score(questions, replies, "mme").metrics
        assert (got["accuracy"], got["accuracy_plus"]) == approx((expected["acc"], expected["acc_plus"]))
        assert round(got["score"], 2) == expected["published_score"]


def test_winoground(data):
    expected = read(data / "winoground/expected.json")["published"]
    examples = [{"id": n, "caption_0": "this", "caption_1": "that"} for n in range(400)]
    for questions in (examples, None):
        got = score(questions, data / "winoground/scores_clip_b32.jsonl", "winoground").metrics
        assert {name: 100 * got[name] for name in expected} == approx(expected)


def test_hallusionbench(data):
    expected = read(data / "hallusionbench/expected.json")
    results = data / "hallusionbench/results_with_verdicts.json"
    got = score(results, results, "hallusionbench")
    names = {
        "aAcc": "accuracy",
        "qAcc": "question_accuracy",
        "fAcc": "figure_accuracy",
        "easy_grouped": "easy_question_accuracy",
        "hard_grouped": "hard_question_accuracy",
        "hard_per_question": "hard_accuracy",
    }
    for theirs, ours in names.items():
        assert got.metrics[ours] == approx(expected[theirs]["correct"] / expected[theirs]["total"])
    hard = score(results, results, "hallusionbench", where={"visual_input": "2"})
    assert (hard.counts["right"], hard.n) == tuple(expected["hard_per_question"].values())
    assert len(load_data(data / "hallusionbench", "hallusionbench", photos=False)) == 53


def test_mementos(data):
    graphs = read_graphs(data / "mementos/synonyms", ["dl"], ["object", "action"])
    for case in read(data / "mementos/expected.json")["cases"]:
        got = match_keywords(case["prediction"], case["reference"], graphs["dl", case["kind"]], official=True)
        assert got == {name: case[name] for name in ("tp", "fp", "fn")}
    items = list(load_data(data / "mementos", "mementos", photos=False))
    assert len(items) == 61
    assert {item.categories for item in items} == {("dl",), ("robo",), ("cmc",)}


@pytest.mark.parametrize("model", ["llava", "mplug", "instructblip"])
def test_chair_caption_by_caption(data, model):
    folder = data / "chair"
    got = score(folder / "ground_truth_objects.json", folder / f"captions_{model}.jsonl", "chair")
    assert {int(g["id"]): (g["mentions"], g["hallucinated"]) for g in got.grades} == {
        e["image_id"]: (e["mentions"], e["hallucinated"]) for e in read(folder / f"expected_{model}.jsonl")
    }
    expected = read(folder / "expected.json")[f"captions_{model}.jsonl"]
    assert list(got.metrics.values()) == approx([expected[name] for name in ("CHAIRs", "CHAIRi", "Recall")])


def test_chair_phrases_and_published_example(data):
    mentions = Mentions(data / "chair/synonyms.txt")
    cases = [line.split("\t") for line in (data / "chair/phrase_cases.tsv").read_text().splitlines()[1:]]
    assert {phrase: "|".join(mentions(phrase)) for phrase, _ in cases} == dict(cases)
    for sentence in read(data / "chair/published_example_outputs.json")["sentences"]:
        assert mentions(sentence["caption"]) == sentence["mscoco_generated_words"]


def test_chair_truth_from_coco(data):
    options = TaskOptions(synonyms=data / "chair/synonyms.txt")
    expected = read(data / "coco/expected.json")["chair_ground_truth"]
    for path in ("coco", "coco/annotations"):
        assert {item.id: item.truth for item in load_data(data / path, "chair", options=options)} == expected
    assert len(load_data(data / "coco/annotations/captions_val2017.json", "chair", options=options)) == 35


@pytest.mark.parametrize("task", [None, "pope"])
def test_three_formats_hold_the_same_items(data, task):
    def contents(path):
        dataset = load_data(data / path, task)
        assert [len(ids) for ids in dataset.clusters.values()] == [6] * 5
        return [(item.question, item.truth, item.answer.type, item.images) for item in dataset]

    embedded = contents("hf_parquet")
    assert contents("vlmevalkit_tsv/POPE_like.tsv") == embedded
    native = load_data(data / "pope/built_on_photos/coco_pope_adversarial.json", task, images=data / "coco")
    assert (len(native), len(native.clusters)) == (282, 47)
    assert set(embedded) <= {
        (i.question, i.truth, i.answer.type, (i.images[0].read_bytes(),)) for i in native
    }


def test_vsr_and_egothink_load(data):
    photos = load_data(data / "vsr/with_images.jsonl", "vsr")
    assert (len(photos), len(photos.clusters)) == (18, 9)
    for split in ("random", "zeroshot"):
        assert len(load_data(data / "vsr/splits" / split, "vsr", photos=False)) == 50
    assert len(load_data(data / "egothink", "egothink", photos=False)) == 50


@pytest.mark.parametrize("box_format", ["xywh", "xyxy_fraction", "xywh_fraction"])
def test_the_format_of_real_boxes_is_inferred(data, box_format):
    rows = read(data / "coco/pointing.jsonl")
    corners = [row["answer"] for row in rows]
    for row in rows:
        x0, y0, x1, y1 = box = row["answer"]
        if "xywh" in box_format:
            box = [x0, y0, x1 - x0, y1 - y0]
        if "fraction" in box_format:
            sides = picture_size(data / "coco" / row["image"]) * 2
            box = [number / side for number, side in zip(box, sides, strict=True)]
        row["answer"] = box
    dataset = load_data(rows, images=data / "coco", photos=False)
    assert dataset.task.options.box_format == box_format
    assert [item.truth for item in dataset] == [approx(box) for box in corners]

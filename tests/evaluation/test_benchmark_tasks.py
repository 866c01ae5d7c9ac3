"""Each benchmark, from invented files in its native layout."""

import json
import pickle
from collections import Counter
from pathlib import PurePath

import pyarrow
import pytest
from pyarrow import parquet
from pytest import approx

from scaffoldlang import score
from scaffoldlang.core.errors import InputError
from scaffoldlang.evaluation.data.dataset import load_data
from scaffoldlang.evaluation.item import Response
from scaffoldlang.evaluation.tasks.base import TaskOptions
from scaffoldlang.evaluation.tasks.bem import Bem
from scaffoldlang.evaluation.tasks.mentions import Mentions
from tests.evaluation.files import pictures, write
from tests.evaluation.grading import load, metrics

SYNONYMS = "person, man, child\ndog, puppy\nbus\ntrain\nhot dog\nchair, seat\ntoilet\nknife\n"


def test_pope_counts_no_answer_as_the_wrong_one(tmp_path):
    (photo,) = pictures(tmp_path, "val2017/000000000042.jpg")
    rows = [
        {
            "question_id": n,
            "image": "COCO_val2014_000000000042.jpg",
            "text": f"Is there a {n}?",
            "label": label,
        }
        for n, label in enumerate(["yes", "no"] * 3, 1)
    ]
    path = write(tmp_path / "coco_pope_random.json", "\n".join(map(json.dumps, rows)))
    assert {item.images for item in load_data(path, "pope")} == {(photo,)}
    got = score(path, ["Yes", "[[no]]", "", "", "NO", "yes"], "pope")
    assert [got.counts[name] for name in ("tp", "fp", "tn", "fn")] == [1, 2, 1, 2]
    assert got.metrics["yes_ratio"] == approx(1 / 3)
    write(tmp_path / "coco_pope_popular.json", rows[:2])
    both = score(tmp_path, ["yes", "no"] + ["yes"] * 6, "pope").metrics
    assert (both["popular/f1"], both["random/f1"], both["mean_f1"]) == approx((1, 2 / 3, 5 / 6))


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("There is no dog in the image.", "no"),
        ("There aren't any dogs.", "no"),
        ("There's a dog on the sofa.", "yes"),
        ("There is a cat on the sofa.", None),
        ("There is no way to tell.", None),
    ],
)
def test_pope_reads_a_sentence_about_its_object(reply, answer):
    row = {"text": "Is there a dog in the image?", "label": "no"}
    assert score([row], [reply], "pope").grades[0]["answer"] == answer


def test_mme_from_the_release_and_a_result_file(tmp_path):
    release = tmp_path / "release"
    pictures(release, "position/1.jpg", "position/2.jpg", "posters/images/1.jpg")
    for name in ("position/1", "position/2", "posters/questions_answers_YN/1"):
        write(release / f"{name}.txt", f"Is {name} up?\tYes\r\nIs {name} down?\tNo\r\n")
    dataset = load_data(release, "mme")
    assert [len(ids) for ids in dataset.clusters.values()] == [2, 2, 2]
    lines = [
        "2.jpg\tIs position/2 down?\tNo\t",
        "2.jpg\tIs position/2 up?\tYes\tYes",
        "1.jpg\tIs position/1 up?\tYes\tyes, it is",
        "1.jpg\tIs position/1 down?\tNo\tNo",
    ]
    replies = write(tmp_path / "position.txt", "\n".join(lines))
    got = score(release, replies, "mme", where={"category": "position"})
    assert got.metrics == {"accuracy": 0.75, "accuracy_plus": 0.5, "score": 125}


def test_vsr(tmp_path):
    pictures(tmp_path, "images/000000000007.jpg")
    rows = [{"image": "000000000007.jpg", "caption": f"The cup is {n} up.", "label": n % 2} for n in range(4)]
    path = write(tmp_path / "test.jsonl", rows)
    assert "The cup is 0 up." in next(iter(load_data(path, "vsr"))).question
    assert score(path, ["[[False]]", "true", "no", "no"], "vsr").metrics["accuracy"] == 0.75


def test_egothink_asks_again_and_counts_an_unreadable_verdict_as_wrong(tmp_path):
    pictures(tmp_path, "images/1.jpg")
    path = write(
        tmp_path / "annotations.json", [{"image_path": ["1.jpg"], "question": "Q", "answer": "Left."}] * 4
    )
    assert len(load_data(path, "egothink").clusters) == 1
    calls = Counter()

    def judge(messages):
        text = messages[0]["content"]
        said = json.loads(text[text.index("{") : text.rindex("}") + 1])["answer"]
        calls[said] += 1
        return {"left": "It says [1] thing. [[1]]", "leftish": "Rating: [0.5]"}.get(said, f"It says {said}")

    replies = ["[[left]]", "leftish", "up [1]", ""]
    assert score(path, replies, "egothink", judge=judge).metrics == {"accuracy": 0.375, "unjudged_rate": 0.25}
    assert calls == {"left": 1, "leftish": 1, "up (1)": 3}
    with pytest.raises(InputError, match="--judge"):
        score(path, replies, "egothink")


def test_winoground_asks_four_shuffled_questions(tmp_path):
    pictures(tmp_path, *(f"images/ex_{n}_img_{k}.png" for n in range(20) for k in (0, 1)))
    rows = [
        {
            "id": n,
            **{f"caption_{k}": f"words {k}" for k in (0, 1)},
            **{f"image_{k}": f"ex_{n}_img_{k}" for k in (0, 1)},
        }
        for n in range(20)
    ]
    path = write(tmp_path / "examples.jsonl", rows)
    items = list(load_data(tmp_path, "winoground"))

    def look(item):
        names = [f"words {image.stem[-1]}" for image in item.images]
        return "AB"[item.choices.index(names[0]) if len(names) == 1 else names[1] in item.question]

    replies = [f"[[{look(item)}]]" for item in items]
    assert len(items) == 80
    assert 20 < replies.count("[[A]]") < 60
    replies[0] = replies[6] = "I cannot tell."
    assert score(path, replies, "winoground").metrics == {
        "text": 0.95,
        "image": 0.95,
        "group": 0.9,
        "accuracy": 0.975,
    }


def test_winoground_score_files_count_ties_as_wrong():
    scores = {"0_c0_i0": 2, "0_c1_i0": 1, "0_c0_i1": 2, "0_c1_i1": 3}
    got = score(None, [{"label": label, "score": value} for label, value in scores.items()], "winoground")
    assert [got.metrics[name] for name in ("text", "image", "group")] == [1, 0, 0]


def test_clevr(tmp_path):
    pictures(tmp_path, "images/val/CLEVR_val_000000.png")
    questions = [
        {
            "question_index": n,
            "image_filename": "CLEVR_val_000000.png",
            "split": "val",
            "question": "Q",
            "answer": a,
        }
        for n, a in enumerate(["1", True, "metal", "gray", "cube"])
    ]
    write(tmp_path / "questions/CLEVR_val_questions.json", {"info": {"split": "val"}, "questions": questions})
    assert [item.truth for item in load_data(tmp_path, "clevr")] == [1, "yes", "metal", "gray", "cube"]
    replies = ["[[one]]", "Yes.", "[[Shiny]]", "grey", "a box"]
    assert score(tmp_path, replies, "clevr").metrics["accuracy"] == 0.8
    assert score(tmp_path, replies, "clevr", judge=lambda messages: "[[1]]").metrics["accuracy"] == 1
    with pytest.raises(InputError, match="test split has no answers"):
        load_data([{"split": "test", "question": "Q"}], "clevr")


def test_vstar_shuffles_by_seed_and_item(tmp_path):
    for n in range(12):
        folder = tmp_path / ("OCR" if n % 2 else "direct_attributes")
        pictures(folder, f"{n}.JPG")
        write(
            folder / f"{n}.json", {"question": "Q", "bbox": [[1, 2, 3, 4]], "options": ["right", "w1", "w2"]}
        )
    items = list(load_data(tmp_path, "vstar"))
    assert {item.choices["ABC".index(item.truth)] for item in items} == {"right"}
    assert {item.truth for item in items} == set("ABC")
    assert not any(item.fields for item in items)
    assert [i.truth for i in load_data(tmp_path / "OCR", "vstar")] == [i.truth for i in items[:6]]
    assert [i.truth for i in load_data(tmp_path, "V*", options=TaskOptions(seed=1))] != [
        i.truth for i in items
    ]
    got = score(tmp_path, ["I could not find it."] * 3 + [f"({i.truth})" for i in items[3:]], "vstar").metrics
    assert (got["accuracy"], got["not_found_rate"], got["OCR/accuracy"]) == (0.75, 0.25, 0.5)


def test_vstar_drops_the_instruction_of_its_shuffled_file():
    row = {"question_id": 0, "text": "Which?\n(A) red\n(B) blue\nAnswer with the letter.", "label": "B"}
    (item,) = load_data([row], "vstar", photos=False)
    assert (item.question, item.choices, item.truth) == ("Which?", ("red", "blue"), "B")


def test_hallusionbench(tmp_path):
    pictures(tmp_path, "hallusion_bench/VS/map/0_1.png", "hallusion_bench/VS/map/0_2.png")
    rows = [
        {"category": "VS", "subcategory": "map", "set_id": "0", "figure_id": figure, "question_id": question}
        | {"visual_input": figure, "question": "Q", "gt_answer": "1", "gt_answer_details": "It is."}
        | {"filename": None if figure == "0" else f"./VS/map/0_{figure}.png"}
        for figure in "012"
        for question in "01"
    ]
    path = write(tmp_path / "HallusionBench.json", rows)
    assert [len(item.images) for item in load_data(tmp_path, "hallusionbench")] == [0, 0, 1, 1, 1, 1]
    said = ["Hard to say", "Yes", "Yes", "Yes", "Yes", "Hard to say"]
    results = [row | {"model_prediction": text} for row, text in zip(rows, said, strict=True)][::-1]
    assert score(path, results, "hallusionbench").metrics["question_accuracy"] == 0

    def judge(messages):
        return "Unclear." if "Hard to say" in messages[0]["content"] else "correct"

    got = score(path, results, "hallusionbench", judge=judge).metrics
    assert got["accuracy"] == approx(5 / 6)  # unclear is right with no figure, and wrong with one
    assert (got["question_accuracy"], got["figure_accuracy"], got["hard_accuracy"]) == (0.5, 0.5, 0.5)
    assert score(path, results, "hallusionbench", judge=lambda messages: "incorrect").metrics["accuracy"] == 0


def test_mementos(tmp_path):
    write(
        tmp_path / "dl_description.csv",
        b"image_name,description\r\nrw_1.png,A dog\xa1 runs\r\nrw_2.png,Rain\r\n",
    )
    write(tmp_path / "graphs/dl_object.json", {"puppy": {"": ["dog"]}})
    write(tmp_path / "graphs/action_dl.pkl", pickle.dumps({"reach": {"": [], "touch": ["grab"]}}))
    verdict = (
        "Object list 1: [dog]\nAction list 1: [grab, run]\n"
        "**Object list 2:** ['Puppy', cat, car, tree]\nAction list 2: [reach, touch]"
    )
    settings = {"judge": lambda messages: verdict, "synonyms": tmp_path / "graphs"}
    got = score(tmp_path, ["A puppy", ""], "mementos", **settings).metrics
    assert (got["object_f1"], got["action_f1"], got["f1"]) == approx((1 / 3, 1 / 3, 1 / 3))
    assert got["strict_f1"] == approx((2 / 5 + 2 / 3) / 4)
    write(tmp_path / "graphs/action_dl.pkl", pickle.dumps(PurePath("a")))
    with pytest.raises(InputError, match="not a synonym graph"):
        score(tmp_path, ["A puppy", ""], "mementos", **settings)


@pytest.mark.parametrize(
    ("caption", "expected"),
    [
        ("Two men's puppies, and (children).", ["person", "dog", "person"]),
        ("A baby dog eats hot dogs by the train tracks.", ["dog", "hot dog"]),
        ("A toilet. Its seat is up. Knives!", ["toilet", "knife"]),
        ("A bus, a hot-dog and two buses", ["bus"]),
    ],
)
def test_chair_mentions(tmp_path, caption, expected):
    assert Mentions(write(tmp_path / "synonyms.txt", SYNONYMS))(caption) == expected


def test_chair_from_coco_files_and_silence_never_pays(tmp_path):
    pictures(tmp_path, *(f"val2017/{n:012}.jpg" for n in (1, 2, 3)))
    instances = {
        "images": [{"id": n} for n in (1, 2, 3)],
        "annotations": [{"image_id": n, "category_id": 18} for n in (1, 2)],
        "categories": [{"id": 18, "name": "dog"}],
    }
    write(tmp_path / "annotations/instances_val2017.json", instances)
    write(
        tmp_path / "annotations/captions_val2017.json",
        {"annotations": [{"image_id": 1, "caption": "A man."}]},
    )
    with pytest.raises(InputError, match="--synonyms"):
        load_data(tmp_path, "chair")
    write(tmp_path / "synonyms.txt", SYNONYMS)
    dataset = load_data(tmp_path, "chair")
    assert [item.truth for item in dataset] == [["dog", "person"], ["dog"], []]

    def scored(second):
        replies = [{"image_id": 1, "caption": "A man, a child, a train."}, {"image_id": 2, "caption": second}]
        return score(tmp_path, replies, "chair").metrics

    assert scored("A puppy") == approx({"chair_s": 0.5, "chair_i": 0.25, "recall": 2 / 3})
    for silence in ("", "I'm sorry, I can't help with that."):
        assert scored(silence) == approx({"chair_s": 1, "chair_i": 0.5, "recall": 1 / 3})
    item = next(iter(dataset))
    assert dataset.task.grade(item, Response("truncated", None, "A man and a"))["score"] == 1
    assert dataset.task.grade(item, Response("refused", None, "A man"))["score"] == 0


@pytest.mark.model
def test_whoops_with_a_bert_classifier(tmp_path):
    transformers = pytest.importorskip("transformers")
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "why", "ice", "fire"]
    tokenizer = transformers.BertTokenizer(vocab={word: n for n, word in enumerate(vocabulary)})
    config = transformers.BertConfig(
        vocab_size=8, hidden_size=8, num_hidden_layers=1, num_attention_heads=1, type_vocab_size=3
    )
    for name, kind in (("bem", transformers.BertForSequenceClassification), ("bare", transformers.BertModel)):
        kind(config).save_pretrained(tmp_path / name)
        tokenizer.save_pretrained(tmp_path / name)
    with pytest.raises(InputError, match="not a trained"):
        Bem(str(tmp_path / "bare"))
    bem = Bem(str(tmp_path / "bem"))
    assert bem.encode("Why", "ice", "fire") == ([2, 7, 3, 6, 3, 5, 3], [0, 0, 0, 1, 1, 2, 2])
    assert len(bem.encode("why", "ice", "fire " * 600)[0]) == 512

    pictures(tmp_path, "whoops_images/x.png")
    pairs = '"[[""why"", ""ice""], [""why why"", ""fire""]]"'
    write(tmp_path / "whoops_dataset.csv", f"\ufeffimage_id,question_answering_pairs\nx,{pairs}\n")
    options = TaskOptions(bem=str(tmp_path / "bem"))
    assert load_data(tmp_path, "whoops", options=options).clusters == {"x_0": ["x_0", "x_1"]}
    got = score(tmp_path, ["[[fire]]", ""], "whoops", bem=options.bem).metrics
    chance = bem("why", "ice", "fire")
    assert got == approx({"accuracy": (chance > 0.5) / 2, "bem": chance / 2}, abs=1e-6)
    with pytest.raises(InputError, match="--bem"):
        load_data(tmp_path, "whoops")


def test_a_pope_row_counts_in_each_of_its_subsets():
    subsets = ["random,popular,adversarial", "random", "popular", "adversarial"]
    rows = [{"index": n, "question": "Q", "answer": "Yes", "category": c} for n, c in enumerate(subsets)]
    got = metrics(load(rows, "pope"), ["no", "yes", "yes", "yes"])
    assert (got["accuracy"], got["random/accuracy"], got["f1"]) == approx((0.5, 0.5, 2 / 3))
    assert metrics(load(rows, "pope", where={"category": "random"}), ["no", "yes"])["accuracy"] == 0.5


def test_pope_from_the_folder_with_a_split_for_each_subset(tmp_path):
    for subset in ("adversarial", "popular", "random"):
        table = pyarrow.Table.from_pylist([{"id": "0", "question": "Q", "answer": "yes", "category": subset}])
        parquet.write_table(table, tmp_path / f"{subset}-00000-of-00001.parquet")
    got = metrics(load(tmp_path, "pope"), ["no", "yes", "yes"])
    assert (got["adversarial/f1"], got["mean_f1"]) == approx((0, 2 / 3))


def test_vsr_keeps_the_wording_of_vlmevalkit(tmp_path):
    path = write(tmp_path / "VSR-zeroshot.tsv", "index\tquestion\tanswer\n0\tIs the cup up?\tYes\n")
    assert [(item.question, item.truth) for item in load(path, "vsr")] == [("Is the cup up?", "yes")]


def test_egothink_by_dimension(tmp_path):
    for name, count in (("Activity", 3), ("Localization/spatial", 1)):
        write(tmp_path / f"data/{name}/annotations.json", [{"question": "Q", "answer": "Left."}] * count)
    dataset = load(tmp_path, "egothink")
    task, ratings = dataset.task, ["[[1]]", "[[1]]", "[[1]]", "[[0.5]]"]
    grades = [task.grade(i, Response("ok", "x"), r) for i, r in zip(dataset, ratings, strict=True)]
    got = task.metrics(task.count(grades))
    assert (got["accuracy"], got["localization_spatial/accuracy"], got["mean_accuracy"]) == (0.875, 0.5, 0.75)


def test_thinking_is_never_graded(tmp_path):
    thought = "<think>Is it a knife? Incorrect. [[0]]</think>"
    synonyms = write(tmp_path / "synonyms.txt", SYNONYMS)
    chair = load([{"image_id": 1, "gt_object": ["dog"]}], "chair", synonyms=synonyms)
    for reply, score_of in ((f"{thought}A dog.", 1), ("<think>A dog", 0)):
        assert chair.task.grade(next(iter(chair)), Response("truncated", None, reply))["score"] == score_of
    for kind in ("object", "action"):
        write(tmp_path / f"dl_{kind}.json", {"dog": {"": []}})
    keys = dict.fromkeys(("category", "subcategory", "set_id", "figure_id", "question_id"), "1")
    row = {"image": "rw_1.png", "description": "A dog.", "question": "Q", "answer": "yes", **keys}
    lists = " ".join(f"{kind} list {n}: [dog]" for kind in ("Object", "Action") for n in (1, 2))
    for name, verdict in (("mementos", lists), ("hallusionbench", "Correct."), ("egothink", "[1]")):
        dataset = load([row], name, synonyms=tmp_path, judged=True)
        (item,), response = dataset, Response("ok", "yes", f"{thought}Yes.")
        assert "knife" not in repr(dataset.task.judge_request(item, response))
        assert dataset.task.grade(item, response, thought + verdict)["score"] == 1
        assert "unjudged" in dataset.task.grade(item, response, f"<think>{verdict}")

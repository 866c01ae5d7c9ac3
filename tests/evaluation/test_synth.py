import itertools
import json
import math
import re
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

import scaffoldlang as sl
from scaffoldlang.core.errors import InputError
from scaffoldlang.core.geometry import Box
from scaffoldlang.evaluation.data.dataset import load_data
from scaffoldlang.evaluation.item import Response
from scaffoldlang.evaluation.synth import KINDS, Synthetic, synth

HUES = {"red": 0, "yellow": 60, "green": 120, "blue": 230, "purple": 280}


def shape_of(ink):
    """Tells the shapes apart by their symmetries and by how much of their box they fill."""
    fill = ink.mean()
    if abs(ink - ink[:, ::-1]).mean() > 0.1:
        return "moon"
    if abs(ink - ink[::-1]).mean() < 0.08:
        return "square" if fill > 0.95 else "circle" if fill > 0.65 else "diamond"
    if ink[-2].mean() > 0.8:
        return "triangle"
    return "heart" if fill > 0.55 else "star"


def seen(image):
    """The objects of a picture, from its pixels alone, as {box: (colour, shape)}."""
    darkness = 255.0 - np.asarray(image).min(axis=2)
    found = {}
    for ys, xs in ndimage.find_objects(ndimage.label(darkness > 0, np.ones((3, 3)))[0]):
        box, ink = Box(xs.start, ys.start, xs.stop, ys.stop), darkness[ys, xs]
        hue = np.asarray(image.crop(box).convert("HSV"))[..., 0].flat[ink.argmax()] / 255 * 360
        found[box] = min(HUES, key=lambda name: abs(HUES[name] - hue)), shape_of(ink / ink.max())
    return found


def stated(boxes):
    return {Box(*each["box"]): (each["color"], each["shape"]) for each in boxes}


def samples(kind, count=8, **options):
    series = Synthetic(kind, **options)
    for index in range(count):
        record = series.record(index)
        yield record, seen(record["image"])


def boxes_of(objects, name):
    return [box for box, look in objects.items() if name in ("object", look[1], " ".join(look))]


def asked(pattern, record):
    return re.search(pattern, record["question"]).groups()


@pytest.mark.parametrize("kind", KINDS)
def test_files_hold_the_stated_objects(kind, tmp_path):
    records = [json.loads(line) for line in synth(kind, tmp_path, n=3).read_text().splitlines()]
    assert len({record["id"] for record in records}) == 3
    for index, record in enumerate(records):
        for suffix in ("", "_2") if kind == "differences" else ("",):
            with Image.open(tmp_path / record[f"image{suffix}"]) as image:
                assert seen(image) == stated(record[f"boxes{suffix}"])
                assert image.tobytes() == Synthetic(kind).record(index)[f"image{suffix}"].tobytes()


@pytest.mark.parametrize(
    ("kind", "answer_type"),
    [
        ("scene", "list"),
        ("rows", "text"),
        ("counting", "integer"),
        ("search", "yes_no"),
        ("spatial", "choice"),
        ("differences", "list"),
        ("targets", "point"),
        ("attribute", "text"),
    ],
)
def test_a_set_is_graded_with_no_task_named(kind, answer_type, tmp_path):
    data = load_data(synth(kind, tmp_path, n=2))
    assert len(data.clusters) == 2
    for index, item in enumerate(data):
        right = Synthetic(kind).item(index).answer
        assert item.answer.type == answer_type
        assert data.task.grade(item, Response("ok", right))["score"] == 1
        assert set(item.fields) <= {"id", "question", "choices", "task", "thing", "row", "place"}


def test_a_scene_lists_its_objects_each_once():
    for record, objects in samples("scene"):
        assert sorted(record["answer"]) == sorted({" ".join(look) for look in objects.values()})
        assert len(record["answer"]) == len(objects)
        assert (record["task"], record["image"].size) == ("scene", (308, 336))
        assert {box.width for box in objects} == {22}


@pytest.mark.parametrize("count", [1, 4, 5, 14])
def test_a_row_question_has_one_answer(count):
    for record, objects in samples("rows", objects=count):
        thing, place = asked(r"is the (\w+) in the (\w+) row", record)
        assert (thing, ["first", "second", "third", "fourth"].index(place) + 1) == (
            record["thing"],
            record["row"],
        )
        (box,) = [box for box in boxes_of(objects, thing) if box.y0 // 112 + 1 == record["row"]]
        assert objects[box][0] == record["answer"]
        assert len({objects[box][0] for box in boxes_of(objects, thing)}) == min(count, 4)


def test_a_spec_can_ask_by_its_own_label(tmp_path):
    user = '{{ question | replace(item.place, "row " ~ rows.labels[item.row - 1]) }}'
    spec = sl.parse(f'rows {{ count: 4, labels: letters }}\nprompt {{ user: """{user}""" }}')
    for item in load_data(sl.synth("rows", tmp_path, n=4)):
        prompt = spec.compile(list(item.images), question=item.question, item=item.fields).prompt
        assert f"What colour is the object in row {'ABCD'[item.fields['row'] - 1]}?" in prompt
        assert "from the top?" not in prompt


@pytest.mark.parametrize("count", [1, 3, 20])
def test_counts_are_right(count):
    for record, objects in samples("counting", objects=count):
        assert record["answer"] == len(boxes_of(objects, *asked(r"many (\w+)s ", record)))


def test_search_needs_both_features():
    for record, objects in samples("search"):
        color, shape = asked(r"a (\w+) (\w+) in", record)
        assert len(boxes_of(objects, f"{color} {shape}")) == {"yes": 1, "no": 0}[record["answer"]]
        assert all(look[0] == color or look[1] == shape for look in objects.values())


def test_one_relation_alone_is_true():
    steps = {"left": (-1, 0), "right": (1, 0), "above": (0, -1), "below": (0, 1)}
    for record, objects in samples("spatial", 16):
        (first,), (second,) = (
            boxes_of(objects, n) for n in asked(r"is the (.+) in relation to the (.+)\?", record)
        )
        step = tuple(np.sign(np.subtract(first.center, second.center)))
        assert step == steps[record["choices"]["ABCD".index(record["answer"])]]


def test_pairs_differ_just_where_the_answer_says():
    for record, before in samples("differences", 12):
        after = seen(record["image_2"])
        changed = [list(box.center) for box in before | after if before.get(box) != after.get(box)]
        assert sorted(changed) == sorted(record["answer"])
        assert all(math.dist(*pair) > 100 for pair in itertools.combinations(changed, 2))


def test_a_target_is_small_and_the_only_one_of_its_name():
    for record, objects in samples("targets", 4, objects=60):
        (box,) = boxes_of(objects, *asked(r"the (.+)\.", record))
        assert (record["task"], record["answer"]) == ("click", list(box))
        assert box.width < record["image"].width / 70
    for record, objects in samples("attribute", 4):
        (box,) = boxes_of(objects, *asked(r"the (\w+)\?", record))
        assert record["answer"] == objects[box][0]


@pytest.mark.parametrize(
    ("kind", "key", "outcomes"),
    [
        ("scene", lambda item: len(item.answer), 5),
        ("rows", lambda item: (item.answer, item.fields["row"]), 20),
        ("counting", lambda item: item.answer, 11),
        ("search", lambda item: (item.answer, len(item.frames[0])), 8),
        ("spatial", lambda item: item.answer, 4),
        ("differences", lambda item: len(item.answer), 3),
        ("targets", lambda item: item.answer[1] // 270, 4),
        ("attribute", lambda item: item.answer, 5),
    ],
)
def test_answers_are_balanced(kind, key, outcomes):
    series = Synthetic(kind, seed=5)
    assert list(Counter(key(series.item(i)) for i in range(4 * outcomes)).values()) == [4] * outcomes


@settings(max_examples=400, derandomize=True, deadline=None)
@given(
    kind=st.sampled_from(list(KINDS)),
    size=st.tuples(st.integers(64, 900), st.integers(64, 900)),
    patch=st.none() | st.integers(12, 64),
    count=st.integers(2, 60),
    index=st.integers(0, 10**6),
)
def test_objects_keep_clear_of_each_other_and_of_the_scaffold(kind, size, patch, count, index):
    try:
        series = Synthetic(kind, objects=count, size=size, patch=patch)
    except InputError as error:
        assert "has room for" in str(error)
        assert patch or min(size) < 200
        return
    boxes = [figure.box for figure in series.item(index).frames[0]]
    assert len(boxes) == count
    assert not any(a.grow(2, 2).overlaps(b) for a, b in itertools.combinations(boxes, 2))
    width, height = size
    lines = [Box(width * k / 4, 0, width * k / 4, height) for k in (1, 2, 3)]
    lines += [Box(0, height * k / 4, width, height * k / 4) for k in (1, 2, 3)]
    for box in boxes:
        assert Box(width / 8, 0, width, height).encloses(box)
        assert not any(line.grow(1, 1).overlaps(box) for line in lines)
        assert not patch or [at % patch for at in box.center] == [patch / 2] * 2


def files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_an_item_follows_from_the_seed_and_its_index(tmp_path):
    few, many, other = (
        synth("search", tmp_path / f"{n}-{seed}", n=n, seed=seed).read_text().splitlines()
        for n, seed in ((2, 0), (5, 0), (2, 1))
    )
    assert few == many[:2] != other
    assert Synthetic("search").record(4)["boxes"] == json.loads(many[4])["boxes"]


def test_running_again_finishes_an_interrupted_set(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    table = synth("rows", tmp_path, n=3)
    whole = files(tmp_path)
    assert synth("rows", tmp_path, n=3) == table
    table.unlink()
    (tmp_path / "images/rows-00001.png").unlink()
    synth("rows", tmp_path, n=3)
    assert files(tmp_path) == whole


@pytest.mark.parametrize("name", ["data.jsonl", "images/rows-00002.png", "images"])
def test_a_users_file_is_never_replaced(name, tmp_path):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    before = files(tmp_path)
    with pytest.raises(InputError, match=name):
        synth("rows", tmp_path, n=3)
    assert files(tmp_path) == before


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("count", {}, "did you mean `counting`"),
        ("rows", {"n": 0}, "--n"),
        ("rows", {"n": 10**9}, "--n"),
        ("rows", {"n": 2.5}, "--n"),
        ("spatial", {"objects": 1}, "--objects"),
        ("rows", {"size": (100_000, 100)}, "--size"),
        ("rows", {"size": 448}, "--size"),
        ("rows", {"patch": 0}, "--patch"),
        ("scene", {"objects": 100}, "room for 72 objects"),
    ],
)
def test_bad_options_write_nothing(kind, options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        synth(kind, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()

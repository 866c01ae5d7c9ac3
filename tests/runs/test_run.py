import itertools
import random
from collections import Counter

import numpy as np
import pytest
from PIL import Image

import scaffoldlang as sl
from scaffoldlang.core.picture import Picture, read_picture
from scaffoldlang.evaluation.data.dataset import load_data
from scaffoldlang.runs import plan, sampling
from scaffoldlang.runs.arm import Conditions, make_arms
from tests.backends.server import Server, error, say
from tests.runs.studies import Model, lines_of, number_in, photo, rows_of, text_of

BOTH = ["plain", "scaffold"]


def test_six_wins_and_three_losses_in_fifty_are_inconclusive(tmp_path):
    def answer(number, marked):
        return "[[no]]" if number in (range(6, 9) if marked else range(6)) else "[[yes]]"

    results = sl.run(BOTH, data=rows_of(tmp_path, 50), model=Model(answer), out=tmp_path / "out")
    plain, scaffold = results.arms
    assert (results.calls, plain.n, plain.metrics["accuracy"], plain.verdict) == (100, 50, 0.88, None)
    assert (scaffold.delta, scaffold.p) == pytest.approx((0.06, 0.508), abs=1e-3)
    assert (scaffold.fixed, scaffold.broke, scaffold.verdict) == (6, 3, "inconclusive")


def test_questions_on_one_picture_are_one_piece_of_evidence(tmp_path):
    def verdict(each):
        model = Model(lambda number, marked: "[[yes]]" if marked else "[[no]]")
        return sl.run(BOTH, rows_of(tmp_path, 12, each), model).arms[1].verdict

    assert (verdict(1), verdict(4)) == ("helps", "inconclusive")


def test_refusals_and_unreadable_replies_are_wrong_and_shown_apart(tmp_path):
    replies = ["[[yes]]", None, "Hard to say.", sl.Reply("[[yes]] but", "truncated")]
    (arm,) = sl.run("plain", rows_of(tmp_path, 4), Model(lambda number, marked: replies[number])).arms
    assert arm.value == 0.25
    assert +Counter(arm.statuses) == {"ok": 1, "refused": 1, "unparsed": 1, "truncated": 1}


def test_arms_are_variants_with_names_of_their_own():
    space = sl.load("scaffold").set({"dots.rows": "3..4"})
    arms = make_arms(["plain", space, "plain", sl.load("scaffold_zoom")])
    assert [arm.name for arm in arms[:4]] == [
        "plain",
        "scaffold[dots.rows=3]",
        "scaffold[dots.rows=4]",
        "plain #2",
    ]
    assert (arms[2].variant, arms[4].calls) == ({"dots.rows": 4}, 2)
    assert [arm.name for arm in make_arms({"bare": "plain", "dots": space})][:2] == [
        "bare",
        "dots[dots.rows=3]",
    ]


def test_a_small_picture_is_enlarged_alike_in_every_arm(tmp_path):
    rows, model = rows_of(tmp_path, 2), Model()
    photo(tmp_path / "0.png", 0, (60, 40))
    sl.run(["plain", "grounding_grid", "scaffold"], rows, model)
    sizes = [
        set().union(*(s for (n, _), s in zip(model.seen, model.sizes, strict=True) if n == i)) for i in (0, 1)
    ]
    assert len(sizes[0]) == 1 and sizes[0].pop()[0] > 60
    assert sizes[1] == {(320, 240)}


def test_only_an_item_that_no_arm_can_take_leaves(tmp_path):
    rows = rows_of(tmp_path, 6)
    photo(tmp_path / "0.png", 0, (60, 40))
    (tmp_path / "1.png").write_text("<html>404</html>")
    (tmp_path / "2.png").write_bytes((tmp_path / "2.png").read_bytes()[:-200])
    model = Model(
        lambda number, marked: (
            sl.Reply("", "failed", "too large") if number == 4 or (number == 3 and marked) else "[[yes]]"
        )
    )
    results = sl.run(["plain", sl.load("scaffold").set({"dots.font_size": "10px"})], rows, model)
    assert [(arm.n, arm.value, arm.statuses["rejected"]) for arm in results.arms] == [
        (3, 1, 0),
        (3, 1 / 3, 2),
    ]
    assert results.complete and "does not fit" in "".join(results.notes)
    assert (0, False) in model.seen and (0, True) not in model.seen
    for item, why in {"q1": "not a picture", "q2": "damaged", "q4": "too large"}.items():
        assert why in results.excluded[item]


def test_the_rest_of_a_scoring_group_leaves_with_an_item(tmp_path):
    for number in range(3):
        photo(tmp_path / "count" / f"{number}.png", number)
        lines = [f"Is item {2 * number} here?\tYes", f"Is item {2 * number + 1} here?\tNo"]
        (tmp_path / "count" / f"{number}.txt").write_text("\n".join(lines))
    model = Model(lambda number, marked: sl.Reply("", "failed", "lost") if number == 1 else "[[yes]]")
    arm, _ = sl.run(BOTH, tmp_path, model, task="mme").arms
    assert (arm.n, arm.metrics["accuracy"], arm.metrics["accuracy_plus"]) == (4, 0.5, 0)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("answer { type: list }", "the task needs `type: yes_no`"),
        ('prompt { user: "{{ item.hint }}" }', "row 3"),
        ("dots { font_size: 200px }", "no item can be drawn"),
    ],
)
def test_a_spec_that_does_not_suit_the_data_fails_before_any_call(tmp_path, spec, message):
    rows, model = rows_of(tmp_path, 3), Model()
    rows[0]["hint"] = rows[1]["hint"] = "Look at item 0."
    with pytest.raises(sl.InputError, match=message):
        sl.run(["plain", sl.parse(spec)], rows, model)
    assert not model.seen


def test_a_spec_may_name_the_answer_type_of_own_data(tmp_path):
    rows = [{**row, "answer": "red, blue"} for row in rows_of(tmp_path, 2)]
    results = sl.run(["plain", sl.parse("answer { type: list }")], rows, lambda messages: "[[blue, red]]")
    assert [arm.value for arm in results.arms] == [1, 1]


def test_the_layout_decodes_no_picture_unless_it_is_random(tmp_path, monkeypatch):
    exif = Image.Exif()
    exif[0x0112] = 6
    for suffix in ("jpg", "png"):
        Image.new("RGB", (300, 60)).save(tmp_path / f"turned.{suffix}", exif=exif)
    rows = [{"image": path, "question": "?", "answer": "yes"} for path in sorted(tmp_path.iterdir())]
    specs = [sl.load("scaffold"), sl.load("scaffold").set({"dots.jitter": 0.1})]
    enlarged, decoded = [spec.compile(rows[0]["image"]).enlarged for spec in specs], []
    monkeypatch.setattr(
        "scaffoldlang.core.picture.read_picture",
        lambda source: source if isinstance(source, Picture) else decoded.append(1) or read_picture(source),
    )
    for spec, factor, count in zip(specs, enlarged, (0, 2), strict=True):
        planner = plan.Planner(make_arms(spec), Conditions())
        assert {planner.place(item).enlarge for item in load_data(rows)} == {factor} != {1}
        assert len(decoded) == count


def test_repeats_are_separate_samples_of_the_same_items(tmp_path):
    replies = itertools.cycle(["[[yes]]", "[[yes]]", "[[no]]"])
    results = sl.run("plain", rows_of(tmp_path, 4), lambda messages: next(replies), repeats=3)
    assert (results.calls, results.arms[0].n, results.arms[0].value) == (12, 4, pytest.approx(2 / 3))


def test_a_limit_takes_whole_clusters_by_the_seed(tmp_path):
    dataset = load_data(rows_of(tmp_path, 60, each=3))

    def taken(limit, seed=0):
        return set(sampling.subset(dataset, limit, seed).cluster_of)

    assert [len(ids) for ids in sampling.subset(dataset, 14, 0).clusters.values()] == [3] * 4
    assert taken(12) < taken(30) != taken(30, seed=1)
    assert (len(taken(2)), len(taken(100))) == (2, 60)


@pytest.mark.parametrize(("room", "runs"), [(10**9, 5), (10_000, None)])
def test_items_that_share_a_picture_are_brought_together(tmp_path, monkeypatch, room, runs):
    monkeypatch.setattr(sampling, "_HELD_BYTES", room)
    rows = rows_of(tmp_path, 20, each=4)
    random.Random(0).shuffle(rows)
    items = list(sampling.by_picture(load_data(rows)))
    assert sorted(item.id for item in items) == sorted(row["id"] for row in rows)
    assert runs in (None, len(list(itertools.groupby(item.images for item in items))))


def test_concurrency_is_reached_and_not_passed(tmp_path):
    with Server(say("[[yes]]", delay=0.1)) as server:
        model = sl.model("openai:test", base_url=server.url)
        results = sl.run("plain", rows_of(tmp_path, 12), model, concurrency=4)
    assert server.most_in_flight == 4
    assert (results.arms[0].usage.input_tokens, results.spent.usage.output_tokens) == (1200, 60)


def test_a_run_in_which_every_call_fails_says_why(tmp_path):
    with Server(error(400, "no pictures, please")) as server, pytest.raises(sl.ScaffoldError, match="please"):
        sl.run("plain", rows_of(tmp_path, 3), sl.model("openai:test", base_url=server.url))


def test_a_custom_score_gets_the_answer_and_the_truth(tmp_path):
    arrays = [np.full((200, 200, 3), shade, np.uint8) for shade in range(2)]
    rows = [{"image": array, "question": "How many?", "answer": 4 + n} for n, array in enumerate(arrays)]
    results = sl.run("plain", rows, lambda messages: "[[4]]", tmp_path, score=lambda got, truth: got / truth)
    assert results.arms[0].value == pytest.approx(0.9)


def test_a_zoom_is_recorded_turn_by_turn_and_scored_in_source_pixels(tmp_path):
    spec = sl.parse("grid { rows: 4, cols: 4, labels: chess }\nzoom { radius: 0 }")
    image = photo(tmp_path / "a.png", 0, (1600, 1200))
    rows = [{"image": image, "question": "Click it.", "answer": [640, 480, 660, 500]}]
    results = sl.run(
        spec, rows, lambda messages: "[[B2]]" if len(messages) == 1 else "[[C3]]", tmp_path / "out"
    )
    (record,) = lines_of(tmp_path / "out/records.jsonl")
    assert [turn["reply"] for turn in record["turns"]] == ["[[B2]]", "[[C3]]"]
    assert (record["answer"], results.arms[0].value, results.calls) == ([650, 487.5], 1, 2)


def test_a_judge_sees_each_different_answer_once(tmp_path):
    rows = [{**row, "answer": "a mug"} for row in rows_of(tmp_path, 4)]
    asked = []

    def model(messages):
        return ["[[a mug]]", "[[a cup]]", "[[a dog]]", "[[a bowl]]"][number_in(messages)]

    def judge(messages):
        asked.append(text := text_of(messages))
        return sl.Reply("", "failed") if "bowl" in text and len(asked) <= 3 else f"[[{int('cup' in text)}]]"

    first = sl.run(BOTH, rows, model, tmp_path / "out", judge=judge)
    assert (first.arms[1].value, first.arms[1].missing, first.complete) == (0.5, 1, False)
    again = sl.run(BOTH, rows, model, tmp_path / "out", judge=judge)
    assert (again.arms[1].value, again.calls, again.spent.judge_calls) == (0.5, 1, 1)
    assert sl.rescore(tmp_path / "out").arms == again.arms


def test_a_task_that_needs_a_judge_says_so_before_any_call(tmp_path):
    with pytest.raises(sl.InputError, match="needs a judge"):
        sl.run("plain", rows_of(tmp_path, 2), pytest.fail, task="egothink")


def test_a_dry_run_counts_what_is_left_and_writes_nothing(tmp_path):
    specs = ["plain", sl.parse("grid { rows: 2, cols: 2 }\nzoom { steps: 1 }")]
    rows, out = rows_of(tmp_path, 6), tmp_path / "out"
    cost = sl.run(specs, rows, pytest.fail, out, repeats=2, dry_run=True)
    assert ([arm.calls for arm in cost.arms], out.exists()) == ([12, 24], False)
    assert 12 * 9 < cost.arms[0].input_tokens / 12 < 12 * 9 + 50  # patches of 28 px, and a short text
    sl.run("plain", rows, Model(), out)
    assert sl.run(specs, rows, model := Model(), out, repeats=2, dry_run=True).calls == 30
    assert not model.seen


@pytest.mark.parametrize("option", [{"limit": 0}, {"repeats": 0}, {"repeats": 1.5}, {"concurrency": -1}])
def test_bad_numbers_are_named(tmp_path, option):
    with pytest.raises(sl.InputError, match=next(iter(option))):
        sl.run("plain", rows_of(tmp_path, 1), pytest.fail, **option)

"""No failure bends a result: each kind by example, and all of them mixed by a property test."""

import json
import random
import re
import tempfile
import zlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import scaffoldlang as sl
from scaffoldlang.cli.main import main
from tests.backends.server import Server, error, say
from tests.optimize.models import SPACE, Known, items, variant_in
from tests.optimize.models import Model as Racer
from tests.runs.studies import Model, figures, is_marked, number_in, rows_of, saved, text_of

BOTH = ["plain", "scaffold"]
OUTAGE = sl.Reply("", "failed", "HTTP 503", transient=True)
REJECTED = sl.Reply("", "failed", "HTTP 400")
SILENCES = [sl.Reply("It is a", "truncated"), sl.Reply("", "refused"), "Hard to say.", OUTAGE]


def luck(*cause):
    return random.Random(str(cause)).random()


class World:
    """A model and a judge whose replies are fixed, behind faults that can be switched off.

    A right answer is the truth's own words, or a paraphrase that only the judge accepts.
    """

    def __init__(self, accuracy, faults=None):
        self.accuracy, self.faults, self.calls = accuracy, faults or {}, 0
        self.model, self.judge = Known(self.answer, "model"), Known(self.verdict, "judge")

    def reply(self, variant, number):
        right = luck(variant, number) < self.accuracy(variant)
        return "[[a mug]]" if right and number % 2 else f"[[a {'cup' if right else 'dog'} {variant}]]"

    def answer(self, messages):
        self.count()
        variant, number = variant_in(messages), number_in(messages)
        kind = "plain" if variant == "plain" else "marked"
        if luck("outage", variant, number) < self.faults.get(f"outage in {kind}", 0):
            return OUTAGE
        if luck("rejected", variant, number) < self.faults.get(f"rejected in {kind}", 0):
            return REJECTED
        return self.reply(variant, number)

    def verdict(self, messages):
        self.count()
        text = text_of(messages)
        if luck("silence", text) < self.faults.get(f"silent on {'cup' if 'cup' in text else 'dog'}", 0):
            return SILENCES[zlib.crc32(text.encode()) % len(SILENCES)]
        return f"[[{int('cup' in text)}]]"

    def count(self):
        self.calls += 1
        if self.calls == self.faults.get("kill"):
            raise OSError("killed")


SHARES = st.sampled_from([0, 0, 0.1, 0.5, 1])
PASSING = dict.fromkeys(["outage in plain", "outage in marked", "silent on cup", "silent on dog"], SHARES)
KILLS = {"kill": st.sampled_from([0, 0, 3, 25, 70])}
ACCURACIES = st.sampled_from([(0.9, 0.2), (0.2, 0.9), (0.6, 0.6)])
ONE = SPACE.variant_at(0)


def attempt(command, *arguments, **options):
    """The results, or None if the command stopped with a message or was killed."""
    try:
        return command(*arguments, cache=False, concurrency=1, pictures=0, **options)
    except (sl.ScaffoldError, OSError) as stop:
        assert not isinstance(stop, sl.InputError)
        return None


def assert_not_bent(faulty, clean):
    for arm, true in zip(faulty.arms, clean.arms, strict=True):
        if faulty.comparison.unfinished == 0:
            assert arm.n == true.n and arm.value <= true.value + 1e-9
            assert arm.delta is None or arm.delta <= true.delta + 1e-9
        is_own_fault = arm.statuses["rejected"] and arm.verdict == "hurts"
        assert arm.verdict in (true.verdict, "inconclusive") or is_own_fault


@settings(max_examples=25)
@given(ACCURACIES, st.fixed_dictionaries(PASSING | KILLS | {"rejected in marked": SHARES}))
def test_no_fault_bends_a_run_and_the_same_command_then_gives_the_clean_result(accuracies, faults):
    def run(world, out):
        return attempt(sl.run, ["plain", ONE], items(30, answer="a mug"), world.model, out, judge=world.judge)

    world = World(lambda variant: accuracies[variant != "plain"], faults)
    clean = run(World(world.accuracy), None)
    with tempfile.TemporaryDirectory() as out:
        faulty = run(world, out)
        try:
            faulty = faulty or sl.rescore(out, pictures=0)
        except sl.ScaffoldError:
            faulty = None
        if faulty:
            assert_not_bent(faulty, clean)
            rejected = any(arm.statuses["rejected"] for arm in faulty.arms)
            assert not faulty.complete or rejected or figures(faulty) == figures(clean)
        assert figures(run(World(world.accuracy), out)) == figures(clean)


@settings(max_examples=15)
@given(ACCURACIES, st.fixed_dictionaries(PASSING | KILLS))
def test_no_fault_bends_a_search(accuracies, faults):
    def search(world, out):
        space = SPACE.set({"grid.cols": 2})
        return attempt(sl.search, space, items(36, answer="a mug"), world.model, 220, out, judge=world.judge)

    world = World(lambda variant: accuracies[variant == (3, 2)], faults)
    clean = search(World(world.accuracy), None)
    with tempfile.TemporaryDirectory() as out:
        if faulty := search(world, out):
            assert faulty.best == clean.best
            assert_not_bent(faulty, clean)
        assert figures(search(World(world.accuracy), out)) == figures(clean)


@settings(max_examples=20)
@given(st.fixed_dictionaries({"silent on cup": SHARES, "silent on dog": SHARES}))
def test_no_silence_bends_a_score_and_run_and_rescore_agree_with_it(faults):
    data, world = items(24, answer="a mug"), World(lambda _: 0.7, faults)
    replies = [world.reply("plain", number) for number in range(24)]
    clean = sl.score(data, replies, judge=World(None).judge, cache=False)
    with tempfile.TemporaryDirectory() as folder:
        faulty = sl.score(data, replies, judge=world.judge, cache=folder)
        ran = sl.run(
            "plain", data, world.model, Path(folder, "out"), judge=world.judge, cache=False, pictures=0
        )
        assert faulty.metrics["accuracy"] <= clean.metrics["accuracy"]
        assert faulty.complete == ran.complete == (faulty.metrics == clean.metrics)
        assert faulty.metrics == ran.arms[0].metrics == sl.rescore(ran.folder).arms[0].metrics
        assert sl.score(data, replies, judge=World(None).judge, cache=folder).metrics == clean.metrics


def test_a_judge_that_is_cut_off_inflates_nothing_and_the_exit_status_is_1(tmp_path, capsys):
    def answer(request):
        messages = request.body["messages"]
        right = number_in(messages) < (5 if is_marked(messages) else 18)
        return say("[[a mug]]" if right else "[[a dog]]")

    data = saved([row | {"answer": "a mug"} for row in rows_of(tmp_path, 20)], tmp_path / "data.jsonl")
    with Server(answer) as model, Server(say("The answer is", "length")) as judge:
        words = ["run", *BOTH, "--data", str(data), "-m", "openai:m", "--base-url", model.url, "--json"]
        words += [
            "--judge",
            "openai:j",
            "--judge-base-url",
            judge.url,
            "--shared-cache",
            "-o",
            str(tmp_path / "a"),
        ]
        assert main(words) == 1
        arms = json.loads(capsys.readouterr().out)["arms"]
        assert [(arm["value"], arm["missing"]) for arm in arms] == [(0.9, 2), (0.25, 15)]
        assert arms[1]["verdict"] == "inconclusive"
        for name in ("tables.md", "tables.tex", "results.csv", "report.html"):
            assert "missing" in (tmp_path / "a" / name).read_text("utf-8")
        judge.steps = [say("[[0]]")]
        assert main(words) == 0
        assert json.loads(capsys.readouterr().out)["arms"][1]["verdict"] == "hurts"


def test_a_few_missing_answers_do_not_withhold_a_verdict_that_they_cannot_overturn(tmp_path):
    model = Model(lambda n, marked: OUTAGE if n == 0 else "[[yes]]" if marked else "[[no]]")
    results = sl.run(BOTH, rows_of(tmp_path, 20), model)
    assert (results.arms[1].verdict, results.complete) == ("helps", False)
    assert results.arms[1].delta == pytest.approx(0.9)


def test_an_arm_that_is_turned_down_half_the_time_is_wrong_half_the_time(tmp_path):
    def answer(number, marked):
        return (
            (REJECTED if number >= 30 else "[[yes]]") if marked else "[[yes]]" if number >= 10 else "[[no]]"
        )

    for each, out in ((1, tmp_path / "a"), (30, tmp_path / "b")):
        for _ in range(2):
            results = sl.run(BOTH, rows_of(tmp_path, 60, each), Model(answer), out, pictures=0)
            assert [(arm.n, arm.value, arm.statuses["rejected"]) for arm in results.arms] == [
                (60, 50 / 60, 0),
                (60, 0.5, 30),
            ]
    assert all("rejected" in (out / name).read_text() for name in ("tables.md", "tables.tex", "results.csv"))


def test_a_long_row_of_equal_rejections_stops_the_run_and_is_no_arms_fault(tmp_path):
    rows, out = rows_of(tmp_path, 60), tmp_path / "out"
    with Server(
        *[say("[[yes]]")] * 10, lambda r: error(400, f"No more for you (request {r.time})")
    ) as server:
        model = sl.model("openai:m", base_url=server.url, concurrency=1)
        with pytest.raises(sl.ScaffoldError, match=r"in a row.*No more for you"):
            sl.run(BOTH, rows, model, out)
        assert len(server.requests) < 35
        assert not sl.rescore(out).complete
        server.steps = [say("[[yes]]")]
        assert [arm.value for arm in sl.run(BOTH, rows, model, out).arms] == [1, 1]


def test_a_follow_up_that_is_turned_down_leaves_the_unreadable_reply_standing(tmp_path):
    def model(messages):
        if any(message["role"] == "assistant" for message in messages):
            return REJECTED
        return "Hard to say." if number_in(messages) % 2 else "[[yes]]"

    results = sl.run(BOTH, rows_of(tmp_path, 60), model)
    assert results.complete and [(arm.n, arm.value) for arm in results.arms] == [(60, 0.5)] * 2


def test_an_item_stays_if_only_a_later_turn_is_turned_down(tmp_path):
    specs = {f"{n} rows": sl.parse(f"grid {{ rows: {n}, cols: 2 }}\nzoom {{ steps: 1 }}") for n in (2, 3)}

    def model(messages):
        if "Do not answer yet" in text_of(messages[-1:]):
            return "[[A1]]"
        return REJECTED if number_in(messages) % 2 else "[[yes]]"

    results = sl.run(specs, rows_of(tmp_path, 8), model)
    assert [(arm.n, arm.value) for arm in results.arms] == [(8, 0.5)] * 2


@pytest.mark.parametrize(
    "message",
    ["Rate limit exceeded, retry later", "The model has crashed.", "Timeout while downloading the image"],
)
def test_a_passing_fault_sent_as_400_is_a_missing_answer(tmp_path, message):
    def respond(request):
        messages = request.body["messages"]
        return say("[[yes]]") if is_marked(messages) or number_in(messages) % 3 else error(400, message)

    with Server(respond) as server:
        model = sl.model("openai:m", base_url=server.url, max_retries=0)
        results = sl.run(BOTH, rows_of(tmp_path, 40), model)
    assert (results.complete, results.arms[1].verdict) == (False, "inconclusive")


def test_a_spent_budget_sent_as_400_stops_the_run(tmp_path):
    spent = error(400, "Current cost: 10.1, Max budget: 10.0", type="budget_exceeded")
    with Server(spent) as server, pytest.raises(sl.ScaffoldError, match="quota or credit"):
        sl.run(BOTH, rows_of(tmp_path, 4), sl.model("openai:m", base_url=server.url))


def test_neighbouring_pictures_that_are_too_large_leave_and_the_run_ends(tmp_path):
    too_large = sl.Reply("", "failed", "HTTP 400: image too large")
    results = sl.run(
        BOTH, rows_of(tmp_path, 60), lambda m: too_large if 10 <= number_in(m) < 40 else "[[yes]]"
    )
    assert results.complete and [arm.n for arm in results.arms] == [30, 30]


def test_a_search_names_the_variant_that_fails(tmp_path):
    def failing(fault):
        return Known(lambda messages: fault if variant_in(messages) == (3, 4) else Racer()(messages))

    with pytest.raises(sl.ScaffoldError, match=r"grid.rows=3, grid.cols=4\]: \d+ missing; HTTP 503"):
        sl.search(SPACE, items(60), failing(OUTAGE), 300, tmp_path / "a", cache=False)
    assert sl.search(SPACE, items(60), failing("[[yes]]"), 300, tmp_path / "a").verdict == "helps"

    found = sl.search(SPACE, items(60), failing(REJECTED), 300, tmp_path / "b", cache=False)
    (failure,) = found.to_json()["failures"]
    assert failure["variant"] == {"grid.rows": 3, "grid.cols": 4} and failure["rejected"] == failure["items"]
    assert failure["name"] in "".join(found.notes)


def test_a_search_whose_judge_never_answers_stops_early():
    world = World(lambda _: 0.5, {"silent on cup": 1, "silent on dog": 1})
    with pytest.raises(sl.ScaffoldError, match="the judge gives no verdict"):
        sl.search(SPACE, items(200, answer="a mug"), world.model, 2000, judge=world.judge)
    assert world.calls < 200


def test_other_weights_behind_the_same_port_get_their_own_score(tmp_path):
    rows = rows_of(tmp_path, 4)
    with Server(*[say("[[yes]]")] * 4, say("[[no]]")) as server:
        model = sl.model("openai:m", base_url=server.url)
        assert [sl.run("plain", rows, model, tmp_path / out).arms[0].value for out in "aba"] == [1, 0, 1]


@pytest.mark.parametrize(("temperature", "calls"), [(1, 12), (0, 4)])
def test_each_seed_and_repeat_is_another_sample_of_a_model_that_samples(tmp_path, temperature, calls, caplog):
    with Server(say("[[yes]]")) as server:
        model = sl.model("openai:m", base_url=server.url, temperature=temperature)
        for seed in (0, 1, 2, 1):
            sl.run("plain", rows_of(tmp_path, 2), model, seed=seed, repeats=2, cache=True)
    assert len(server.requests) == calls
    assert ("does not sample" in caplog.text) == (temperature == 0)


def test_a_change_in_the_middle_of_a_long_array_is_asked_again(tmp_path):
    turns = np.linspace(0, 2 * np.pi, 800)
    polygon = np.column_stack([160 + 90 * np.cos(turns), 120 + 90 * np.sin(turns)])
    rows = [row | {"marks": [{"polygon": polygon}]} for row in rows_of(tmp_path, 1)]
    given = "set_of_mark", rows, Model(), tmp_path / "out"
    assert [sl.run(*given).calls for _ in range(2)] == [1, 0]
    polygon[390:410] += 25
    assert sl.run(*given).calls == 1


def test_two_spaces_of_one_name_are_two_rows_of_the_ablation():
    def model(messages):
        return "[[yes]]" if variant_in(messages) in ((2, 2), (3, 3)) else "[[no]]"

    spaces = [SPACE.set({"grid.rows": "2..3", "grid.cols": cols}) for cols in (2, 3)]
    results = sl.run(spaces, items(8), model)
    assert [effect.estimates[1].effect.delta for effect in results.ablation.effects] == [-1, 1]
    assert len(sl.run(list(spaces[0].variants()), items(8), model).ablation.effects) == 1


def test_a_settings_score_is_the_average_of_the_variants_that_have_it():
    space = sl.parse(
        'prompt { guide: "rows={{ grid.rows }} cols={{ grid.cols }}" }\n'
        "variant many { grid { rows: 2..3, cols: 2..5 } }\nvariant one { grid { rows: 2..3, cols: 6 } }"
    )
    results = sl.run(
        space, items(4), lambda messages: "[[yes]]" if variant_in(messages)[1] == 6 else "[[no]]"
    )
    rows = next(effect for effect in results.ablation.effects if effect.key == "grid.rows")
    assert [each.value for each in rows.estimates] == pytest.approx([0.2, 0.2])


def test_a_vote_on_counts_by_label_goes_by_their_totals(tmp_path):
    def model(messages):
        count = int(re.search(r"(\d) (?:horizontal )?(?:rows|bands)", text_of(messages))[1])
        counts = [9 if count == 2 else 5] + [0] * (count - 1)
        return "[[" + "\n".join(f"{label}: {n}" for label, n in zip("ABCD", counts, strict=False)) + "]]"

    voters = sl.parse("rows { count: 2..4, labels: letters }\nanswer { per_label: true }")
    rows = [row | {"question": "How many?", "answer": 5} for row in rows_of(tmp_path, 2)]
    assert sl.run(sl.vote(voters), rows, model).arms[0].value == 1


def test_a_score_function_takes_a_spec_that_asks_for_boxes(tmp_path):
    rows = [row | {"answer": [10, 10, 50, 50]} for row in rows_of(tmp_path, 2)]
    spec, model = sl.parse("answer { type: box }"), lambda _: "[[10, 10, 50, 50]]"
    assert sl.run(spec, rows, model, score=lambda answer, truth: answer == truth).arms[0].value == 1


@pytest.mark.parametrize("mistake", [{"specs": [*BOTH, "cot"]}, {"repeats": 100}, {"limit": None}])
def test_a_mistake_that_is_stopped_loses_no_result(tmp_path, mistake):
    world = World(lambda _: 0.5)
    first = {
        "specs": BOTH,
        "data": items(12),
        "model": world.model,
        "out": tmp_path,
        "limit": 6,
        "cache": False,
    }
    before = figures(sl.run(**first))
    world.faults = {"kill": world.calls + 2}
    with pytest.raises(OSError, match="killed"):
        sl.run(**first | mistake)
    assert figures(sl.rescore(tmp_path)) == before
    assert figures(again := sl.run(**first)) == before and again.calls == 0


def test_an_arm_that_was_dropped_cannot_come_back_with_other_settings(tmp_path):
    given = rows_of(tmp_path, 2), Model(), tmp_path / "out"
    sl.run({"a": "plain", "b": "cot"}, *given)
    sl.run({"a": "plain"}, *given)
    with pytest.raises(sl.InputError, match="`b` has other settings"):
        sl.run({"a": "plain", "b": "scaffold"}, *given)


def test_a_search_folder_is_no_place_for_a_run_and_keeps_an_edited_winner(tmp_path):
    def search():
        return sl.search(SPACE, items(60), Racer(), 260, tmp_path, against=["cot", "viser"], pictures=0)

    found = search()
    page = (tmp_path / "report.html").read_bytes()
    with pytest.raises(sl.InputError, match="holds a search"):
        sl.run("plain", items(60), Racer(), tmp_path)
    assert figures(sl.rescore(tmp_path, pictures=0)) == figures(found)
    assert (tmp_path / "report.html").read_bytes() == page
    (tmp_path / "best.scaf").write_text(edited := (tmp_path / "best.scaf").read_text() + "// Mine.\n")
    assert "has been edited" in search().notes[0] and (tmp_path / "best.scaf").read_text() == edited


@pytest.mark.parametrize(
    "name", ["tables.md", "report.html", "manifest.json", "records.jsonl", "cache", ".lock"]
)
def test_a_link_in_a_run_folder_changes_nothing_outside_it(tmp_path, name):
    rows, out, outside = rows_of(tmp_path, 3), tmp_path / "out", tmp_path / "outside"
    sl.run("plain", rows, Model(), out)
    outside.mkdir()
    (out / name).touch()
    (out / name).rename(outside / name)
    (out / name).symlink_to(outside / name)

    def contents():
        return {path: path.read_bytes() for path in outside.rglob("*") if path.is_file()}

    before = contents()
    try:
        assert sl.run(BOTH, rows, Model(), out).complete
    except sl.InputError as refusal:
        assert "symbolic link" in str(refusal)
    assert contents() == before


def test_grades_replace_no_data_file(tmp_path, capsys):
    data = saved(rows_of(tmp_path, 2), tmp_path / "data.jsonl")
    replies = saved([{"reply": "yes"}] * 2, tmp_path / "replies.txt.jsonl")
    words, before = (
        ["score", "--data", str(tmp_path), "--replies", str(replies), "--grades"],
        data.read_bytes(),
    )
    assert main([*words, str(data)]) == 2 and data.read_bytes() == before
    assert [main([*words, str(tmp_path / "grades.out")]) for _ in range(2)] == [0, 0]


def test_a_run_may_lie_in_the_folder_of_its_data(tmp_path):
    rows = rows_of(tmp_path, 2)
    (tmp_path / "questions.csv").write_text(
        "image,question,answer\n" + "".join(f"{r['image']},{r['question']},yes\n" for r in rows)
    )
    assert [sl.run("plain", tmp_path, Model(), tmp_path).calls for _ in range(2)] == [2, 0]


@pytest.mark.parametrize("setting", ["headers", "default_headers", "extra_query", "extra_body"])
def test_a_key_in_any_setting_reaches_no_file_and_may_change(tmp_path, setting):
    rows, out = rows_of(tmp_path, 2), tmp_path / "out"
    with Server(say("[[yes]]")) as server:
        for key, calls in (("sk-first-secret-0123456789", 2), ("sk-other-secret-0123456789", 0)):
            model = sl.model("openai:m", base_url=server.url, **{setting: {"api_key": key}})
            assert sl.run("plain", rows, model, out).calls == calls
    assert not any(b"-secret-" in path.read_bytes() for path in out.rglob("*") if path.is_file())


def test_a_reply_with_an_unknown_status_is_refused():
    with pytest.raises(sl.InputError, match="not 'stop'"):
        sl.Reply("[[yes]]", "stop")


def test_a_search_takes_a_limit():
    model = Racer()
    sl.search(SPACE, items(60), model, 200, limit=15)
    assert len({number for _, number in model.seen}) == 15

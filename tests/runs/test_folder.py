import errno
import json
import os
import shutil
import subprocess
import sys
import threading
from collections import Counter
from pathlib import Path

import pytest
from PIL import Image

import scaffoldlang as sl
from tests.backends.server import HANG, Server, error, say
from tests.runs.studies import Model, lines_of, number_in, rows_of, saved

BOTH = ["plain", "scaffold"]


def odd_ones_wrong(number, marked):
    return "[[no]]" if number % 2 else "[[yes]]"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_run_stopped_after_six_of_ten_takes_four_calls_and_then_none(tmp_path):
    def stops(number, marked):
        if len(model.seen) == 7:
            raise RuntimeError("stop")
        return odd_ones_wrong(number, marked)

    rows, out, model = rows_of(tmp_path, 10), tmp_path / "out", Model(stops)
    with pytest.raises(RuntimeError, match="stop"):
        sl.run("plain", rows, model, out)
    assert sl.rescore(out).arms[0].n == 6
    second, third = (sl.run("plain", rows, model, out) for _ in range(2))
    assert (second.calls, third.calls, second.arms[0].value) == (4, 0, 0.5)
    assert third.arms == second.arms


@pytest.mark.parametrize("options", [[], ["--no-cache"]])
def test_kill_9_with_failing_calls_repeats_only_those_in_flight(tmp_path, options):
    failed, answered, hanging, full, killed = set(), Counter(), [], threading.Event(), threading.Event()

    def step(request):
        number = number_in(request.body["messages"])
        with server.lock:
            if number % 5 == 0 and number not in failed:
                failed.add(number)
                return error(500)
            if answered.total() >= 15 and not killed.is_set():
                hanging.append(number)
                if len(hanging) == 4:
                    full.set()
                return HANG
            answered[number] += 1
        return say(odd_ones_wrong(number, False))

    data, out = saved(rows_of(tmp_path, 30), tmp_path / "data.jsonl"), tmp_path / "out"
    with Server(step) as server:
        command = [sys.executable, "-m", "scaffoldlang", "run", "plain", "--data", data, "-o", out, "--json"]
        command += ["-m", "openai:test", "--base-url", server.url, "--concurrency", "4", *options]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            reached = full.wait(60)
            with pytest.raises(sl.ScaffoldError, match="another run is writing"):
                sl.rescore(out)
            process.kill()
        killed.set()
        results = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert reached and len(failed) == 6
    assert answered == Counter(range(30))
    assert (results["calls"], results["arms"][0]["n"], results["arms"][0]["metrics"]["accuracy"]) == (
        15,
        30,
        0.5,
    )
    assert len(lines_of(out / "records.jsonl")) == 30


def test_torn_and_damaged_records_cost_only_themselves(tmp_path):
    rows, out = rows_of(tmp_path, 5), tmp_path / "out"
    first = sl.run("plain", rows, Model(odd_ones_wrong), out)
    lines = (out / "records.jsonl").read_bytes().splitlines(keepends=True)
    (out / "records.jsonl").write_bytes(b"".join([lines[0], b"\0\0\0\n", *lines[2:]])[:-30])
    shutil.rmtree(out / "cache")
    second, third = (sl.run("plain", rows, Model(odd_ones_wrong), out) for _ in range(2))
    assert (second.calls, third.calls, third.arms) == (2, 0, first.arms)


def test_a_full_disk_stops_the_run_and_loses_nothing(tmp_path, monkeypatch):
    rows, out, model, write, room = rows_of(tmp_path, 20), tmp_path / "out", Model(), os.write, [1000]

    def fills_up(descriptor, data):
        if not data.startswith(b'{"item"') and room[0]:
            return write(descriptor, data)
        if not room[0]:
            raise OSError(errno.ENOSPC, "No space left on device")
        room[0] -= (written := write(descriptor, data[: room[0]]))
        return written

    with monkeypatch.context() as patch, pytest.raises(sl.ScaffoldError, match="No space left"):
        patch.setattr(os, "write", fills_up)
        sl.run("plain", rows, model, out)
    whole = (out / "records.jsonl").read_bytes().rpartition(b"\n")[0]
    assert whole and len(model.seen) < 10
    assert sl.run("plain", rows, model, out).arms[0].n == 20 == len(model.seen)
    assert (out / "records.jsonl").read_bytes().startswith(whole)
    assert len(lines_of(out / "records.jsonl")) == 20


def test_a_failed_call_is_made_again_at_the_next_start(tmp_path):
    rows, out = rows_of(tmp_path, 3), tmp_path / "out"
    first = sl.run(
        "plain",
        rows,
        Model(lambda n, marked: "[[yes]]" if n else sl.Reply("", "failed", transient=True)),
        out,
    )
    second = sl.run("plain", rows, Model(), out, same_functions=True)
    assert "the same command" in first.notes[-1] and not second.notes
    assert (first.arms[0].n, second.arms[0].n, second.calls) == (3, 3, 1)


def test_one_changed_pixel_is_a_new_call(tmp_path):
    rows, out = rows_of(tmp_path, 3), tmp_path / "out"
    sl.run("plain", rows, Model(), out)
    image = Image.open(rows[1]["image"])
    image.putpixel((5, 5), (9, 9, 9))
    image.save(rows[1]["image"])
    results = sl.run("plain", rows, Model(lambda number, marked: "[[no]]"), out, same_functions=True)
    assert (results.calls, results.arms[0].value) == (1, 2 / 3)


def test_a_function_shares_no_reply_with_another_run(tmp_path):
    rows = rows_of(tmp_path, 2)
    sl.run("plain", rows, Model(), tmp_path / "a")
    assert sl.run("plain", rows, Model(lambda number, marked: "[[no]]"), tmp_path / "b").arms[0].value == 0


def test_another_function_is_refused_unless_the_user_vouches_for_it(tmp_path):
    rows, out = rows_of(tmp_path, 2), tmp_path / "out"
    sl.run("plain", rows, lambda messages: "[[yes]]", out)
    assert sl.run("plain", rows, lambda messages: "[[yes]]", out).calls == 0
    with pytest.raises(sl.InputError, match=r"another function.*same_functions=True"):
        sl.run("plain", rows, lambda messages: "[[no]]", out)
    assert sl.run("plain", rows, lambda messages: "[[Yes]]", out, same_functions=True).calls == 0
    assert sl.run("plain", rows, lambda messages: "[[Yes]]", out).calls == 0


def test_another_function_as_judge_is_asked_afresh(tmp_path):
    given = "plain", [row | {"answer": "a cup"} for row in rows_of(tmp_path, 2)], Model(), tmp_path / "out"
    kind, again = (sl.run(*given, judge=lambda messages: "[[1]]") for _ in range(2))
    harsh = sl.run(*given, judge=lambda messages: "[[0]]")
    assert [(each.arms[0].value, each.calls) for each in (kind, again, harsh)] == [(1, 4), (1, 0), (0, 2)]


def test_a_run_may_grow_and_its_truths_be_corrected(tmp_path):
    rows, out = rows_of(tmp_path, 8), tmp_path / "out"
    assert sl.run("plain", rows, Model(), out, limit=3).calls == 3
    assert sl.run("plain", rows, Model(), out).calls == 5
    assert sl.run(BOTH, rows, Model(), out, repeats=2).calls == 24
    rows[0]["answer"] = "no"
    results = sl.run(BOTH, rows, Model(), out, repeats=2)
    assert (results.calls, results.arms[1].value) == (0, 7 / 8)


def test_a_different_run_is_refused_and_changes_nothing(tmp_path):
    rows, out = rows_of(tmp_path, 4), tmp_path / "out"
    with Server(say("[[yes]]")) as server:

        def model(name="a", **settings):
            return sl.model(f"openai:{name}", base_url=server.url, api_key="sk-secret-123", **settings)

        same = {"specs": BOTH, "data": rows, "model": model(), "out": out, "repeats": 2}
        sl.run(**same)
        before = contents(out)
        for message, change in {
            "model = a, not b": {"model": model("b")},
            "model = a, not a function": {"model": Model()},
            "temperature": {"model": model(temperature=1)},
            "other settings": {"specs": ["plain", sl.load("scaffold").set({"dots.rows": 4})]},
            "asks something else": {"data": [{**row, "question": "And now?"} for row in rows]},
            "item `q.` is left out": {"data": rows[:2]},
            "seed": {"seed": 1},
            "follow-up": {"follow_up": False},
            "task": {"task": "pope"},
        }.items():
            with pytest.raises(sl.InputError, match=f"different run.*{message}"):
                sl.run(**same | change)
    assert contents(out) == before and len(server.requests) == 16
    assert not any(b"sk-secret" in data for data in before.values())


def test_a_start_that_got_no_reply_does_not_claim_the_folder(tmp_path):
    rows, out = rows_of(tmp_path, 2), tmp_path / "out"
    with Server(error(404, "no such model")) as server, pytest.raises(sl.ScaffoldError):
        sl.run("plain", rows, sl.model("openai:typo", base_url=server.url), out)
    assert sl.run("cot", rows, Model(), out).calls == 2


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("results.csv", "mine", "no run that can be read"),
        ("manifest.json", '{"name": "my app"}', "no run that can be read"),
        ("manifest.json", '{"kind": "scaffoldlang run", "format": 99}', "newer scaffoldlang"),
    ],
)
def test_other_files_are_never_overwritten(tmp_path, name, text, message):
    rows, out = rows_of(tmp_path, 1), tmp_path / "out"
    out.mkdir()
    (out / name).write_text(text)
    with pytest.raises(sl.InputError, match=message):
        sl.run("plain", rows, Model(), out)
    assert contents(out) == {out / name: text.encode()}


def test_rescoring_needs_neither_model_nor_data(tmp_path):
    data, out = saved(rows_of(tmp_path / "data", 4), tmp_path / "data/data.jsonl"), tmp_path / "out"
    results = sl.run(BOTH, data, Model(odd_ones_wrong), out)
    before = contents(out)
    shutil.rmtree(tmp_path / "data")
    assert sl.rescore(out).arms == results.arms
    assert (out / "report.html").read_bytes() == before[out / "report.html"]
    graded = []
    again = sl.rescore(
        out, score=lambda answer, item: graded.append(item.id) or answer == "no" or item.id == "q0"
    )
    assert (again.calls, again.arms[0].value, len(graded)) == (0, 0.75, 8)
    assert (out / "records.jsonl").read_bytes() == before[out / "records.jsonl"]


def test_a_run_scored_by_a_function_is_not_silently_scored_otherwise(tmp_path):
    sl.run("plain", rows_of(tmp_path, 1), Model(), tmp_path / "out", score=lambda answer, truth: 0.5)
    with pytest.raises(sl.InputError, match="was scored by the function"):
        sl.rescore(tmp_path / "out")


def test_a_folder_of_format_1_opens_and_resumes(tmp_path, monkeypatch):
    """The fixture is what the first release wrote. It is never made again."""
    shutil.copytree(Path(__file__).with_name("format_1"), tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    results = sl.rescore("run")
    assert [(arm.name, arm.n, arm.value) for arm in results.arms] == [("bare", 4, 0.5), ("dots", 4, 0.75)]
    assert [arm.missing for arm in results.arms] == [0, 1]
    specs = {arm.name: sl.parse(arm.text) for arm in results.manifest.arms}
    assert sl.run(specs, "data.jsonl", lambda messages: "[[a mug]]", "run", same_functions=True).calls == 1


def test_a_folder_whose_prompts_have_changed_since_opens_and_says_why_it_cannot_grow(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).with_name("format_1"), tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    before = sl.rescore("run").arms
    records = Path("run/records.jsonl")
    records.write_text(records.read_text().replace("Dots are spread", "Dots were once spread"))
    specs = {arm.name: sl.parse(arm.text) for arm in sl.rescore("run").manifest.arms}
    with pytest.raises(sl.InputError, match=r"cannot grow.*0\.1\.0.*`dots` now sends another prompt"):
        sl.run(specs, "data.jsonl", pytest.fail, "run", same_functions=True)
    assert sl.rescore("run").arms == before


def test_a_run_does_not_grow_once_a_mark_draws_other_pixels(tmp_path, monkeypatch):
    rows, out = rows_of(tmp_path, 4), tmp_path / "out"
    sl.run("scaffold", rows, Model(), out, limit=2)
    monkeypatch.setattr("scaffoldlang.marks.dots.Dots.underlay", lambda *_: [])
    assert sl.run("scaffold", rows, Model(), out, limit=2).calls == 0
    with pytest.raises(sl.InputError, match="cannot grow"):
        sl.run("scaffold", rows, Model(), out)


def test_a_folder_that_grows_has_its_older_replies_read_as_the_new_ones_are(tmp_path):
    rows, out = rows_of(tmp_path, 4), tmp_path / "out"
    sl.run("plain", rows, Model(), out)
    misread = [
        line | {"version": "0.1.5", "status": "unparsed", "answer": None}
        for line in lines_of(out / "records.jsonl")
    ]
    saved(misread, out / "records.jsonl")
    assert sl.run("plain", rows, Model(), out).arms[0].value == 0
    assert [arm.value for arm in sl.run(BOTH, rows, Model(), out).arms] == [1, 1]

import dataclasses
import os
import subprocess
import sys

import pytest

import scaffoldlang as sl
from scaffoldlang.runs.snapshot import first_change, take_snapshot, without_state
from tests.runs.studies import rows_of

SCRIPT = """
import argparse, functools, json

NAME, PARAMS, args = "small", {"temperature": 0}, argparse.Namespace(url="a", limit=1)
calls, seen, tally = 0, [], {"n": 0}

def note(text):
    global calls
    calls += 1
    seen.append(text)
    tally["n"] += 1

class Client:
    def __init__(self, top_p):
        self.top_p, self.last = top_p, ""

    def send(self, text):
        self.last = text
        return json.dumps([self.top_p, args.url, self.last in {"x", "y", "z"}])

def make(suffix):
    client = Client(0.5)

    @functools.lru_cache
    def ask(text, style, retries=3):
        note(text)
        return f"{NAME} {PARAMS} {client.send(text)} {style}" + suffix
    return functools.partial(ask, style="terse")

model = make("!")
"""


def model_of(script):
    exec(script, names := {"__name__": "script"})
    return names["model"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"small"', '"large"'),
        ('"temperature": 0', '"temperature": 1'),
        ('url="a"', 'url="b"'),
        ("Client(0.5)", "Client(0.9)"),
        ("json.dumps", "json.loads"),
        ("retries=3", "retries=4"),
        ('"terse"', '"long"'),
        ('make("!")', 'make("?")'),
    ],
)
def test_code_and_the_values_that_it_reads_tell_functions_apart(old, new):
    assert first_change(take_snapshot(model_of(SCRIPT)), take_snapshot(model_of(SCRIPT.replace(old, new))))


def test_state_layout_and_what_is_not_read_change_nothing():
    before = take_snapshot(model := model_of(SCRIPT))
    model("a question")
    settings = without_state(before, before, take_snapshot(model))
    model("another")
    moved = model_of("\n# a comment\n" + SCRIPT.replace("limit=1", "limit=2"))
    assert [first_change(settings, take_snapshot(each)) for each in (model, moved)] == [None, None]


def test_another_process_agrees():
    script = f"{SCRIPT}\nfrom {take_snapshot.__module__} import take_snapshot\nprint(take_snapshot(model))"
    for seed in "12":
        printed = subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": seed}
        )
        assert printed.decode().strip() == str(take_snapshot(model_of(SCRIPT)))


@pytest.mark.parametrize("change", [{"says": "no"}, {"examples": ["a", "c"]}, {"nested": {"top_p": 0.9}}])
def test_a_function_that_writes_to_its_settings_is_still_told_apart_by_them(tmp_path, change):
    settings = {"says": "yes", "examples": ["a", "b"], "nested": {"top_p": 0.5}, "calls": 0}

    def model(messages):
        settings["calls"] += 1
        settings[f"call {settings['calls']}"] = len(messages)
        return f"[[{settings['says']}]]"

    given = "plain", rows_of(tmp_path, 3), model, tmp_path / "out"
    assert [sl.run(*given).calls for _ in range(2)] == [3, 0]
    settings.update(change)
    with pytest.raises(sl.InputError, match=f"another function.*{next(iter(change))}"):
        sl.run(*given)


def test_slots_attributes_and_variables_are_settings_but_keys_are_not(monkeypatch):
    @dataclasses.dataclass(slots=True)
    class Options:
        top_p: float

    options = Options(0.5)

    def model(messages):
        return options.top_p, model.style, os.environ["MODEL_SIZE"], os.getenv("MODEL_API_KEY")

    model.style = "terse"
    monkeypatch.setenv("MODEL_SIZE", "small")
    monkeypatch.setenv("MODEL_API_KEY", "first")
    for change, named in [
        (lambda: setattr(options, "top_p", 1), "`options.top_p`"),
        (lambda: setattr(model, "style", "long"), "`style`"),
        (lambda: monkeypatch.setenv("MODEL_SIZE", "large"), "`$MODEL_SIZE`"),
        (lambda: monkeypatch.setenv("MODEL_API_KEY", "second"), None),
    ]:
        before = take_snapshot(model)
        change()
        assert first_change(before, take_snapshot(model)) == named

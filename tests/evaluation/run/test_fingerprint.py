import os
import subprocess
import sys

import pytest

from scaffoldlang.evaluation.run.fingerprint import fingerprint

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
    assert fingerprint(model_of(SCRIPT)) != fingerprint(model_of(SCRIPT.replace(old, new)))


def test_state_layout_and_what_is_not_read_change_nothing():
    before = fingerprint(model := model_of(SCRIPT))
    model("a question")
    moved = model_of("\n# a comment\n" + SCRIPT.replace("limit=1", "limit=2"))
    assert fingerprint(model) == fingerprint(moved) == before


def test_another_process_agrees():
    script = f"{SCRIPT}\nfrom {fingerprint.__module__} import fingerprint\nprint(fingerprint(model))"
    for seed in "12":
        printed = subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": seed}
        )
        assert printed.decode().strip() == fingerprint(model_of(SCRIPT))

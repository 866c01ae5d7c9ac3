import json
import subprocess
import sys

import pytest

from tests.backends.server import Server, say
from tests.evaluation.files import write


def scaffoldc(*args):
    code = "import sys; from scaffoldlang.cli.main import main; sys.exit(main())"
    command = [sys.executable, "-c", code, "score", *map(str, args)]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.fixture
def files(tmp_path):
    data = write(tmp_path / "d.csv", "Study 1\nImage;Question;Gold\na.png;Up?;TRUE\na.png;Down?;FALSE\n")
    replies = write(tmp_path / "r.jsonl", [{"question": "Up?", "answer": "Hm"}, {"answer": "[[no]]"}])
    return "--data", data, "--column", "answer=gold", "--replies", replies


def test_json_grades_and_a_note_on_unreadable_replies(files, tmp_path):
    done = scaffoldc(*files, "--task", "POPE", "--json", "--grades", tmp_path / "g.jsonl")
    printed = json.loads(done.stdout)
    assert (printed["metrics"]["accuracy"], printed["counts"]["tn"]) == (0.5, 1)
    assert "1 of 2 replies hold no readable answer" in done.stderr
    grades = map(json.loads, (tmp_path / "g.jsonl").read_text().splitlines())
    assert [(grade["status"], grade["score"]) for grade in grades] == [("unparsed", 0), ("ok", 1)]


def test_a_table_by_default(files):
    assert scaffoldc(*files).stdout == "own: 2 items, replies from `answer`\n  accuracy  0.5000\n"


def test_a_judge_behind_a_server(files):
    with Server(say("[[0.5]]")) as server:
        judge = "--judge", "openai:judge", "--judge-base-url", server.url, "--judge-param", "max_tokens=9"
        done = scaffoldc(*files, "--task", "egothink", "--json", "--no-cache", *judge)
    assert json.loads(done.stdout)["metrics"]["accuracy"] == 0.5
    assert [(r.body["model"], r.body["max_tokens"]) for r in server.requests] == [("judge", 9)] * 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--task", "poep"], "did you mean `pope`"),
        (["--task", "egothink"], "--judge MODEL"),
        (["--column", "answer"], "answer=label"),
        (["--replies", "nowhere.jsonl"], "nowhere.jsonl: No such file"),
    ],
)
def test_bad_input_exits_with_2(files, options, message):
    done = scaffoldc(*files, *options)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_grades_never_replace_an_input(files):
    before = files[-1].read_text()
    assert scaffoldc(*files, "--grades", files[-1]).returncode == 2
    assert files[-1].read_text() == before

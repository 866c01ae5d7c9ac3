import json

import pytest

from scaffoldlang.cli.main import main
from tests.backends.server import Server, pictures, say
from tests.runs.studies import is_marked, rows_of, saved


@pytest.fixture
def server():
    with Server(
        lambda request: say("[[yes]]" if is_marked(request.body["messages"]) else "[[no]]")
    ) as server:
        yield server


@pytest.fixture
def run(tmp_path, server, capsys):
    data = saved(rows_of(tmp_path, 8), tmp_path / "data.jsonl")

    def run(*words, out="out"):
        folder = ["-o", str(tmp_path / out)] if out else []
        status = main(
            ["run", *words, "--data", str(data), "-m", "openai:m", "--base-url", server.url, *folder]
        )
        return status, *capsys.readouterr()

    return run


def test_the_table_goes_to_stdout_and_the_rest_to_stderr(run):
    status, out, err = run("plain", "scaffold")
    assert status == 0 and out.splitlines()[0] == "8 items in 8 clusters, openai:m"
    assert {"scaffold", "+100.0", "helps", "840"} <= set(out.splitlines()[-1].split())
    assert "16 calls" in err and "report.html" in err


def test_json_and_the_cache_across_folders(run, tmp_path, capsys):
    first, second = (
        json.loads(run("plain", "scaffold", "--json", "--shared-cache", out=out)[1]) for out in "ab"
    )
    assert (first["calls"], second["calls"], second["cache_hits"]) == (16, 0, 16)
    assert first["arms"] == second["arms"]
    assert first["arms"][1].keys() >= {"name", "n", "metrics", "delta", "interval", "p", "verdict"}
    assert main(["rescore", str(tmp_path / "a"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["arms"] == first["arms"]


def test_set_puts_no_dots_on_the_baseline(run, server):
    _, out, _ = run("plain", "scaffold", "--set", "dots.rows=2..3", "--set", "canvas.max_side=300", "--json")
    names = [arm["name"] for arm in json.loads(out)["arms"]]
    assert names == ["plain", "scaffold[dots.rows=2]", "scaffold[dots.rows=3]"]
    assert {p.size for request in server.requests for p in pictures(request.body["messages"])} == {(300, 225)}


def test_marks_serve_the_items_that_have_none_and_are_part_of_the_run(run, tmp_path):
    marks = tmp_path / "marks.json"
    marks.write_text('[{"box": [10, 10, 90, 90]}]')
    assert run("set_of_mark", "--marks", str(marks))[0] == 0
    marks.write_text('[{"box": [20, 10, 90, 90]}]')
    status, _, err = run("set_of_mark", "--marks", str(marks))
    assert status == 2 and "different run" in err


def test_a_dry_run_needs_no_folder_but_a_run_does(run, server):
    status, out, _ = run("plain", "scaffold", "--dry-run", "--limit", "3", "--json", out=None)
    assert (status, json.loads(out)["calls"]) == (0, 6)
    assert "total" in run("plain", "scaffold", "--dry-run", out=None)[1]
    status, _, err = run("plain", out=None)
    assert status == 2 and "-o DIR" in err and not server.requests


def test_rescoring_a_folder_with_no_run_makes_nothing(tmp_path, capsys):
    assert main(["rescore", str(tmp_path / "none")]) == 2
    assert "holds no run" in capsys.readouterr().err and not (tmp_path / "none").exists()

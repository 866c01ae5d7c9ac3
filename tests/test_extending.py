"""The task and the backend of docs/plugins.md, installed as another package, work in every command."""

import json
import re
import sys

import pytest

import scaffoldlang as sl
from scaffoldlang.backends.registry import BACKENDS
from scaffoldlang.cli.main import main
from scaffoldlang.evaluation.tasks.registry import TASKS
from tests.evaluation.files import png, write
from tests.support import ROOT

DATA = "--task", "birds", "--data", "data.jsonl"
MODEL = "-m", "parrot:polly", "--param", "says=2"


@pytest.fixture(autouse=True)
def installed(tmp_path, monkeypatch):
    page, site = (ROOT / "docs/plugins.md").read_text("utf-8"), tmp_path / "site"
    module, points = (
        re.search(rf"```{language}\n(.*?)```", page, re.S)[1] for language in ("python", "toml")
    )
    points = points.replace("project.entry-points.", "").replace('"', "") + "broken = nowhere:Nothing\n"
    write(site / "birds.py", module)
    write(site / "birds-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: birds\nVersion: 1.0\n")
    write(site / "birds-1.0.dist-info/entry_points.txt", points)
    monkeypatch.syspath_prepend(site)
    monkeypatch.chdir(tmp_path)
    rows = [{"image": write(tmp_path / f"{n}.png", png(n)).name, "birds": 2 + n % 2} for n in range(24)]
    write(tmp_path / "data.jsonl", rows)
    write(tmp_path / "space.scaf", "grid { rows: 2..3, cols: 2 }")

    def forget():
        sys.modules.pop("birds", None)
        for registry in (TASKS, BACKENDS):
            vars(registry).pop("plugins", None)

    forget()
    yield
    forget()


@pytest.fixture
def scaffoldc(capsys):
    def run(*words):
        assert main([*words, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def test_run_and_rescore(scaffoldc, tmp_path):
    results = scaffoldc("run", "plain", "space.scaf", *DATA, *MODEL, "-o", "out")
    assert [arm["metrics"] for arm in results["arms"]] == [{"accuracy": 0.5}] * 3
    assert scaffoldc("rescore", "out")["arms"] == results["arms"]
    assert "parrot:polly" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def test_search(scaffoldc):
    found = scaffoldc("search", "space.scaf", *DATA, *MODEL, "-o", "out", "--budget", "70")
    assert found["verdict"] == "inconclusive" and 0 < found["calls"] <= 70


def test_score(scaffoldc, tmp_path):
    write(tmp_path / "replies.jsonl", [{"reply": "Two."}] * 24)
    scores = scaffoldc("score", *DATA, "--replies", "replies.jsonl")
    assert (scores["task"], scores["metrics"]) == ("birds", {"accuracy": 0.5})


def test_ask(scaffoldc):
    assert scaffoldc("ask", "plain", "0.png", "-q", "How many?", *MODEL)["reply"] == "[[2]]"
    assert sl.ask("plain", "0.png", "How many?", "parrot:polly").reply == "[[0]]"


@pytest.mark.parametrize("command", ["run", "search", "score"])
def test_help_names_the_task_and_the_backend(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    printed = capsys.readouterr().out
    assert "birds" in printed and "parrot:NAME" in printed


def test_mistakes_are_answered_with_the_new_names():
    with pytest.raises(sl.InputError, match=r"do not fit `parrot:`.*sayz"):
        sl.model("parrot:polly", sayz=3)
    with pytest.raises(sl.InputError, match="parrot:NAME"):
        sl.model("polly")
    with pytest.raises(sl.InputError, match="did you mean `birds`"):
        sl.score("data.jsonl", ["2"], "bird")


def test_a_plug_in_that_cannot_be_imported_is_named_and_harms_no_other():
    with pytest.raises(sl.InputError, match="`broken` is registered as nowhere:Nothing"):
        sl.model("broken:any")
    assert sl.model("parrot:polly", price=(1, 2)).price == (1, 2, 1)

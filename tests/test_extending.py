"""A new task and a new backend are each one module and one registration, as docs/architecture.md says."""

import json
import sys

import pytest

import scaffoldlang as sl
from scaffoldlang import backends
from scaffoldlang.backends.registry import BACKENDS
from scaffoldlang.cli.main import main
from scaffoldlang.evaluation import tasks
from scaffoldlang.evaluation.tasks.registry import TASKS
from tests.evaluation.files import png, write

TASK = """
from scaffoldlang.evaluation.item import Item
from scaffoldlang.evaluation.tasks.base import INTEGER, Task


class Birds(Task):
    def items(self, row):
        truth = int(row.text("birds"))
        yield Item(id=row.id, question="How many birds?", answer=INTEGER, truth=truth, images=row.images())
"""
BACKEND = """
from scaffoldlang.backends.base import Backend
from scaffoldlang.core.message import Reply


class Parrot(Backend):
    def __init__(self, name, /, **settings):
        self.name, self.says = name, settings.get("says", 0)

    @property
    def identity(self):
        return {"backend": "parrot", "model": self.name, "says": self.says}

    async def complete(self, request):
        return Reply(f"[[{self.says}]]")
"""
DATA = "--task", "birds", "--data", "data.jsonl"
MODEL = "-m", "parrot:polly", "--param", "says=2"


@pytest.fixture(autouse=True)
def additions(tmp_path, monkeypatch):
    """Each package is given a second folder, so that nothing is written into the product."""
    for package, name, text in ((tasks, "birds", TASK), (backends, "parrot", BACKEND)):
        folder = write(tmp_path / name / f"{name}.py", text).parent
        monkeypatch.setattr(package, "__path__", [*package.__path__, str(folder)])
    monkeypatch.setitem(TASKS.own, "birds", "scaffoldlang.evaluation.tasks.birds:Birds")
    monkeypatch.setitem(BACKENDS.own, "parrot", "scaffoldlang.backends.parrot:Parrot")
    monkeypatch.chdir(tmp_path)
    rows = [{"image": write(tmp_path / f"{n}.png", png(n)).name, "birds": 2 + n % 2} for n in range(24)]
    write(tmp_path / "data.jsonl", rows)
    write(tmp_path / "space.scaf", "grid { rows: 2..3, cols: 2 }")
    yield
    for module in (f"{tasks.__name__}.birds", f"{backends.__name__}.parrot"):
        sys.modules.pop(module, None)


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
    with pytest.raises(sl.InputError, match="parrot:NAME"):
        sl.model("polly")
    with pytest.raises(sl.InputError, match="did you mean `birds`"):
        sl.score("data.jsonl", ["2"], "bird")

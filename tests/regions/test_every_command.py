"""`--regions` works wherever a spec is drawn, and each picture's regions are found once."""

import json

import pytest

import scaffoldlang as sl
from scaffoldlang.cli.main import main
from scaffoldlang.regions.provider import PROVIDERS, Provider
from tests.backends.server import Server, say
from tests.runs.studies import rows_of, saved

BOX = [200, 100, 300, 200]


class Fixed(Provider):
    seen = None

    def __init__(self, name):
        self.name = name

    @property
    def identity(self):
        return {"fixed": self.name}

    def find(self, image, limit):
        Fixed.seen.append(image.getpixel((0, 0)))
        return [{"box": BOX, "id": "target"}]


@pytest.fixture
def rows(tmp_path, monkeypatch):
    monkeypatch.setitem(PROVIDERS.own, "fixed", Fixed)
    monkeypatch.setattr(Fixed, "seen", [])
    monkeypatch.chdir(tmp_path)
    return [row | {"answer": BOX} for row in rows_of(tmp_path, 12)]


def test_every_command_labels_the_found_regions(rows, tmp_path, capsys):
    def scaffoldc(*words):
        assert main([*words, "--regions", "fixed:a", "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    saved(rows, tmp_path / "data.jsonl")
    (tmp_path / "click.scaf").write_text("marks {}\nanswer { type: point }")
    assert scaffoldc("click.scaf", "0.png", "-o", "a.png")["frames"][0]["anchors"][0]["id"] == "target"
    assert scaffoldc("locate", "click.scaf", "0.png", "[[1]]")["matches"][0]["region"] == BOX
    with Server(say("[[1]]")) as server:
        model = "-m", "openai:m", "--base-url", server.url
        assert scaffoldc("ask", "click.scaf", "0.png", "-q", "Where?", *model)["answer"] == [250, 150]
        ran = scaffoldc("run", "plain", "click.scaf", "--data", "data.jsonl", "-o", "run", *model)
        found = scaffoldc(
            "search", "click.scaf", "--data", "data.jsonl", "-o", "found", "--budget", "150", *model
        )
    assert [arm["value"] for arm in ran["arms"]] == [0, 1] == [arm["value"] for arm in found["arms"]]
    assert len(Fixed.seen) == len(set(Fixed.seen)) == 12


def test_a_function_finds_regions_from_python_and_a_change_in_it_is_asked_again(rows):
    def run(box):
        return sl.run("set_of_mark", rows[:2], lambda _: "[[1]]", "out", regions=lambda _: [box])

    assert [(each.calls, each.arms[0].value) for each in map(run, (BOX, BOX, [0, 0, 50, 50]))] == [
        (2, 1),
        (0, 1),
        (2, 0),
    ]
    asked = sl.ask(
        "set_of_mark",
        "0.png",
        "Where?",
        lambda _: "[[1]]",
        regions=lambda _: [BOX],
        answer=sl.Answer(type="box"),
    )
    assert asked.answer == BOX
    with pytest.raises(sl.InputError, match="no spec has a `marks` block"):
        sl.run("plain", rows, pytest.fail, regions="fixed:a")

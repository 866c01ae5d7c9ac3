"""The documented examples work."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

import scaffoldlang as sl
from scaffoldlang.cli.main import main
from scaffoldlang.compiler.reference import reference
from scaffoldlang.compiler.template import FILTERS
from tests.support import COFFEE, ROOT

PAGES = {page.name: page for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
BLOCK = re.compile(r"(?:<!-- file: (\S+) -->\n)?```(\w+)\n(.*?)```", re.S)
# The Python of these pages needs no model, and their text blocks are what the command before them prints.
RUNNABLE = {"README.md", "tutorial.md", "cli.md", "python.md"}
ITEM = {"place": "the top row", "row": 1, "hint": "Look closely."}


def compiles(spec):
    out = spec.variant_at(-1).compile(COFFEE, "Where?", marks=[{"box": [9, 9, 99, 99], "id": "a"}], item=ITEM)
    return out.messages[-1]["role"] == "user"


def needs_nothing(words):
    """No call to a model, no cluster, and no one at the keyboard."""
    calls = words[1] in ("ask", "run", "search", "probe") and "--dry-run" not in words
    return not (calls or words[1] == "watch" or "--ray" in words)


@pytest.mark.parametrize("name", PAGES)
def test_examples_and_links(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    text, printed = PAGES[name].read_text(encoding="utf-8"), ""
    for file, language, code in BLOCK.findall(text):
        if file:
            Path(file).write_text(code, encoding="utf-8")
        if language == "scaf":
            assert compiles(sl.parse(code, path="example.scaf"))
        elif name in RUNNABLE and language == "python" and "model=" not in code:
            exec(code, {})
        elif language == "sh":
            commands = [shlex.split(line, comments=True) for line in code.replace("\\\n", "").splitlines()]
            for words in commands:
                if words[:1] == ["scaffoldc"] and needs_nothing(words):
                    assert main(words[1:]) == int("--image" in words), words  # that example warns
                    printed = capsys.readouterr().out
        elif name in RUNNABLE and language == "text":
            assert code.split() == printed.split()
    for link in re.findall(r"\]\((?!https?:|#)([^)#]+)", BLOCK.sub("", text)):
        assert (PAGES[name].parent / link).exists(), link


@pytest.mark.parametrize("path", sorted((ROOT / "examples").glob("*.scaf")), ids=lambda path: path.name)
def test_example_specs(path):
    assert compiles(sl.load(path))


def test_the_reference_is_current():
    assert PAGES["reference.md"].read_text(encoding="utf-8") == reference(), "run `make docs`"
    assert all(f"`{name}`" in PAGES["language.md"].read_text(encoding="utf-8") for name in FILTERS)

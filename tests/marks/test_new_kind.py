"""A new mark takes one module and one registration, done here as docs/architecture.md says."""

import json
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec

import pytest
from PIL import Image

from tests.authoring.test_lsp import Editor
from tests.support import COFFEE, ROOT

SPEC = 'corners { labels: letters, color: red, head: 6px }\nprompt { system: "{{ corners.head }} pins" }\n'


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkout")
    shutil.copytree(ROOT / "scaffoldlang", folder / "scaffoldlang")
    shutil.copy(ROOT / "tests/marks/corners.py", folder / "scaffoldlang/marks")
    registry = folder / "scaffoldlang/marks/__init__.py"
    registered = registry.read_text().replace("in (Dots,", "in (Corners, Dots,")
    registry.write_text(f"from scaffoldlang.marks.corners import Corners\n{registered}")
    (folder / "pins.scaf").write_text(SPEC)
    return folder


def python(copy, module, *words, status=0):
    command = [sys.executable, "-m", module, *map(str, words)]
    environment = os.environ | {"PYTHONPATH": str(copy)}
    done = subprocess.run(command, cwd=copy, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr * bool(status)


def test_it_is_drawn_explained_and_decoded(copy):
    prompt = python(copy, "scaffoldlang", "pins.scaf", COFFEE, "-o", "pins.png")
    assert prompt.startswith("6px pins") and "the labels are A, B, C, D." in prompt
    assert Image.open(copy / "pins.png").getpixel((450, 100)) == (255, 0, 0)
    (match,) = json.loads(python(copy, "scaffoldlang", "locate", "pins.scaf", COFFEE, "pin B", "--json"))[
        "matches"
    ]
    assert (match["mark"], match["point"], match["region"]) == ("corners", [450, 100], [300, 0, 600, 200])


def test_it_is_shown_checked_and_documented(copy):
    assert "head: 9px" in python(copy, "scaffoldlang", "show", "pins.scaf", "--set", "corners.head=9px")
    assert "4 labels" in python(
        copy, "scaffoldlang", "check", "pins.scaf", "--image", COFFEE, "--set", "corners.color=auto"
    )
    (copy / "wrong.scaf").write_text("corners { head: 6, haed: 1 }")
    errors = python(copy, "scaffoldlang", "check", "wrong.scaf", status=2)
    assert "`head` needs a unit" in errors and "did you mean `head`?" in errors
    section = python(copy, "scaffoldlang.compiler.reference").partition("## `corners`")[2].partition("##")[0]
    assert "A labelled pin" in section and "| `4px` | The radius of a pin's head. |" in section


@pytest.mark.skipif(not find_spec("pygls"), reason="needs the `lsp` extra")
def test_the_language_server_offers_it(copy, monkeypatch):
    monkeypatch.setattr("tests.authoring.test_lsp.ROOT", copy)
    editor = Editor({})
    try:
        assert "corners" in editor.offered("‸")
        assert {"head", "labels"} <= editor.offered("corners { ‸ }").keys()
        assert editor.open(SPEC) == []
    finally:
        editor.close()

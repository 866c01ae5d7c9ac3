"""A mark from another package takes one module and one entry point."""

import json
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec

import pytest
from PIL import Image

import scaffoldlang as sl
from scaffoldlang.marks import KINDS
from tests.authoring.test_lsp import Editor
from tests.support import COFFEE, ROOT

SPEC = 'corners { labels: letters, color: red, head: 6px }\nprompt { system: "{{ corners.head }} pins" }\n'


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A folder in which a package with the mark is installed."""
    folder = tmp_path_factory.mktemp("site")
    (folder / "scaffoldlang").symlink_to(ROOT / "scaffoldlang")
    shutil.copy(ROOT / "tests/marks/corners.py", folder)
    (about := folder / "corners-1.0.dist-info").mkdir()
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: corners\nVersion: 1.0\n")
    (about / "entry_points.txt").write_text("[scaffoldlang.marks]\ncorners = corners:Corners\n")
    (folder / "pins.scaf").write_text(SPEC)
    return folder


def python(site, module, *words, status=0):
    command = [sys.executable, "-m", module, *map(str, words)]
    environment = os.environ | {"PYTHONPATH": str(site)}
    done = subprocess.run(command, cwd=site, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr * bool(status)


def test_it_is_drawn_explained_and_decoded(site):
    prompt = python(site, "scaffoldlang", "pins.scaf", COFFEE, "-o", "pins.png")
    assert prompt.startswith("6px pins") and "the labels are A, B, C, D." in prompt
    assert Image.open(site / "pins.png").getpixel((450, 100)) == (255, 0, 0)
    (match,) = json.loads(python(site, "scaffoldlang", "locate", "pins.scaf", COFFEE, "pin B", "--json"))[
        "matches"
    ]
    assert (match["mark"], match["point"], match["region"]) == ("corners", [450, 100], [300, 0, 600, 200])


def test_it_is_shown_checked_and_documented(site):
    assert "head: 9px" in python(site, "scaffoldlang", "show", "pins.scaf", "--set", "corners.head=9px")
    assert "4 labels" in python(
        site, "scaffoldlang", "check", "pins.scaf", "--image", COFFEE, "--set", "corners.color=auto"
    )
    (site / "wrong.scaf").write_text("corners { head: 6, haed: 1 }")
    errors = python(site, "scaffoldlang", "check", "wrong.scaf", status=2)
    assert "`head` needs a unit" in errors and "did you mean `head`?" in errors
    section = python(site, "scaffoldlang.compiler.reference").partition("## `corners`")[2].partition("##")[0]
    assert "A labelled pin" in section and "| `4px` | The radius of a pin's head. |" in section


@pytest.mark.skipif(not find_spec("pygls"), reason="needs the `lsp` extra")
def test_the_language_server_offers_it(site, monkeypatch):
    monkeypatch.setattr("tests.authoring.test_lsp.ROOT", site)
    editor = Editor({})
    try:
        assert "corners" in editor.offered("‸")
        assert {"head", "labels"} <= editor.offered("corners { ‸ }").keys()
        assert editor.open(SPEC) == []
    finally:
        editor.close()


def test_our_own_specs_read_no_packages_metadata(site):
    (site / "own.py").write_text(
        "import scaffoldlang as sl, scaffoldlang.authoring.review\n"
        "from scaffoldlang.language.loading import presets\n"
        "from scaffoldlang.marks import KINDS\n"
        "[sl.load(name).variant_at(0).settings for name in presets()]\n"
        "print('plugins' in vars(KINDS))"
    )
    assert python(site, "own") == "False\n"


def test_an_entry_point_that_is_no_such_mark_is_named(monkeypatch):
    monkeypatch.setitem(KINDS.plugins, "pins", "tests.marks.corners:Corners")
    with pytest.raises(sl.InputError, match="must be a Mark whose `kind` is `pins`"):
        sl.parse("pins {}")

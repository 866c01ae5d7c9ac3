"""The tool server, used by the official client over standard input and output."""

import base64
import io
import json
import os
import random
import re
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from PIL import Image

import scaffoldlang as sl
from scaffoldlang.cli.main import main
from scaffoldlang.language.loading import presets
from tests.authoring import provider
from tests.authoring.watching import CAT, COFFEE, ROOT, pictures_in

GRID = "grid { rows: 6, cols: 8, labels: chess }"
BOXES = [{"box": [20, 30, 120, 90], "id": "left"}, {"box": [320, 230, 410, 330], "id": "spoon"}]
PRIVATE = "words that the client must not see"


@contextmanager
def serving(*words, cwd, env=None):
    """Yields a function that calls a tool of a running `scaffoldc mcp`."""
    server = StdioServerParameters(
        command=sys.executable,
        args=["-m", "scaffoldlang", "mcp", *map(str, words)],
        cwd=cwd,
        env={"PYTHONPATH": str(ROOT), **(env or {})},
    )
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as client:

        def call(tool, **arguments):
            return portal.call(client.call_tool, tool, arguments)

        call.list_tools = lambda: portal.call(client.list_tools).tools
        yield call


@pytest.fixture(scope="module")
def top(tmp_path_factory):
    """The server may read `shots` and `specs`. The name of `shots-private` merely starts like one of them."""
    top = tmp_path_factory.mktemp("top").resolve()
    shots, specs, private = (top / name for name in ("shots", "specs", "shots-private"))
    for folder in (shots, specs, private):
        folder.mkdir()
    (shots / "coffee.jpg").write_bytes(COFFEE.read_bytes())
    (shots / "boxes.json").write_text(json.dumps(BOXES))
    (shots / "notes.txt").write_text(PRIVATE)
    (shots / "yolo.txt").write_text("0 0.5 0.5 0.2 0.2")
    (specs / "base.scaf").write_text(GRID)
    (specs / "child.scaf").write_text('extends "base.scaf"\ngrid { rows: 3 }')
    (specs / "strays.scaf").write_text('extends "../shots-private/own.scaf"')
    (specs / "grandchild.scaf").write_text('extends "strays.scaf"')
    (specs / "loop.scaf").write_text('extends "loop.scaf"')
    (private / "cat.jpg").write_bytes(CAT.read_bytes())
    (private / "boxes.json").write_text(json.dumps(BOXES))
    for path in (private / "own.scaf", top / "scaffold"):
        path.write_text(PRIVATE)
    for name, target in {
        "linked.jpg": private / "cat.jpg",
        "linked.scaf": private / "own.scaf",
        "classes.txt": private / "own.scaf",
        "notes.scaf": shots / "notes.txt",
        "coffee.jpg#t=1": private / "cat.jpg",
        "door": private,
    }.items():
        (shots / name).symlink_to(target)
    Image.new("RGB", (90, 90)).save(
        shots / "two.pdf", save_all=True, append_images=[Image.new("RGB", (200, 100))]
    )
    os.mkfifo(shots / "pipe.jpg")
    return top


@pytest.fixture(scope="module")
def call(top):
    with serving("shots", top / "specs", cwd=top) as call:
        yield call


def pictures(result):
    assert not result.is_error, result.content[0].text
    return [base64.b64decode(part.data) for part in result.content if part.type == "image"]


def facts(result):
    assert not result.is_error, result.content[0].text
    return json.loads(result.content[-1].text)


def refusal(result):
    assert result.is_error and PRIVATE not in result.content[0].text
    return result.content[0].text


def test_it_lists_its_tools_and_the_presets(call):
    tools = {tool.name: tool for tool in call.list_tools()}
    assert tools["mark"].input_schema["required"] == ["image", "spec"]
    assert tools["locate"].input_schema["required"] == ["image", "spec", "text"]
    assert all(tool.description and tool.annotations.read_only_hint for tool in tools.values())
    assert call("list_presets").structured_content.keys() == presets().keys()


@pytest.mark.parametrize(
    ("given", "spec", "more"),
    [
        ({"spec": "scaffold"}, sl.load("scaffold"), {}),
        ({"spec": "mark_grid"}, sl.load("mark_grid"), {}),
        ({"spec": "child.scaf"}, sl.parse(GRID).set({"grid.rows": 3}), {}),
        ({"spec": GRID, "settings": {"grid.cols": 2}}, sl.parse(GRID).set({"grid.cols": 2}), {}),
        ({"spec": 'extends "../specs/base.scaf"'}, sl.parse(GRID), {}),
        ({"spec": "dots { jitter: 0.2 }", "seed": 7}, sl.parse("dots { jitter: 0.2 }"), {"seed": 7}),
        ({"spec": "set_of_mark", "marks": BOXES}, sl.load("set_of_mark"), {"marks": BOXES}),
        ({"spec": "set_of_mark", "marks": "boxes.json"}, sl.load("set_of_mark"), {"marks": BOXES}),
        (
            {"spec": "set_of_mark", "marks": [{"x": 5, "y": 5, "width": 40, "height": 20}], "marks_scale": 2},
            sl.load("set_of_mark"),
            {"marks": [{"box": [10, 10, 90, 50]}]},
        ),
        (
            {"spec": "ablations/modality", "settings": {"variant": "text_only"}},
            sl.load("ablations/modality").variant_at(1),
            {},
        ),
    ],
)
def test_mark_and_locate_agree_with_the_compiler(call, given, spec, more):
    out, given = spec.compile(COFFEE, "Où ?", **more), {"image": "coffee.jpg", "question": "Où ?", **given}
    marked = call("mark", **given, list_labels=True)
    assert pictures(marked) == pictures_in(out.messages) and marked.content[-2].text == out.prompt
    assert facts(marked)["labels"] == [anchor.to_json() for anchor in out.scene.anchors]
    last = facts(marked)["labels"][-1]
    assert call("locate", **given, text=f"[[{last['label']}]]").structured_content["matches"] == [last]


def test_locate_reads_an_action(call):
    given = {"image": "coffee.jpg", "spec": "agent", "marks": [{"box": [0, 0, 80, 40], "id": "cup"}]}
    found = facts(call("locate", **given, text='click({"target": 1})'))
    assert found["answer"] == {"action": "click", "target": [40, 20], "target_id": "cup"}
    assert [match["id"] for match in found["matches"]] == ["cup"]
    assert "missing" in facts(call("locate", **given, text='{"action": "click"}'))["detail"]


def test_locate_gives_the_answer_that_the_spec_asks_for(call):
    given = {"image": "coffee.jpg", "spec": GRID + "\nanswer { type: point }"}
    assert facts(call("locate", **given, text="It is in [[A2]]."))["answer"] == [37.5, 100]
    unread = facts(call("locate", **given, text="[[Z99]]"))
    assert (unread["matches"], unread["status"], unread["answer"]) == ([], "unparsed", None)


@pytest.mark.parametrize(
    "spec", [GRID, GRID + "\ncanvas { margin: 20px, max_side: 700 }\nzoom { size: 300 }"]
)
def test_two_zooms_and_locate_find_a_small_target(call, top, spec):
    """The stand-in for a model sees only the pictures, and where their labels stand on an empty one."""
    dice = random.Random(0)
    for _ in range(3):
        x, y = dice.randrange(1900), dice.randrange(1060)
        screen = Image.new("RGB", (1920, 1080), "grey")
        screen.paste("red", (x, y, x + 16, y + 16))
        screen.save(top / "shots/screen.png")
        given, margin = {"image": "screen.png", "spec": spec}, 20 * ("margin" in spec)

        def label_at_target(result, margin=margin):
            pixels = np.asarray(Image.open(io.BytesIO(pictures(result)[0])), int)
            inner = pixels[margin : len(pixels) - margin, margin : pixels.shape[1] - margin]
            row, col = np.argwhere(inner[..., 0] - inner[..., 1] > 100).mean(0) / inner.shape[:2]
            return f"{'ABCDEFGH'[int(col * 8)]}{int(row * 6) + 1}"

        result, window = call("mark", **given), None
        for _ in range(2):
            result = call("zoom", **given, text=label_at_target(result), window=window)
            window = facts(result)["window"]
        assert pictures(call("zoom", **given, box=window)) == pictures(result)
        [match] = facts(call("locate", **given, text=label_at_target(result), window=window))["matches"]
        assert x <= match["point"][0] <= x + 16 and y <= match["point"][1] <= y + 16


def test_a_zoom_is_the_second_turn_of_a_spec_that_zooms(call):
    out = sl.load("mark_grid").compile(COFFEE).next("[[28, 37]]")
    given = {"image": "coffee.jpg", "spec": "mark_grid"}
    crop = call("zoom", **given, text="[[28, 37]]")
    assert pictures(crop) == pictures_in(out.messages)
    found = facts(call("locate", **given, text="[[10]]", window=facts(crop)["window"]))
    assert found["answer"] == out.next("[[10]]").result.answer


def test_a_region_in_a_crop_keeps_its_id(call):
    given = {"image": "coffee.jpg", "spec": "set_of_mark", "marks": BOXES}
    window = facts(call("zoom", **given, box=[300.4, 200, 9000, 350]))["window"]
    assert window == [300, 200, 600, 350]
    [match] = facts(call("locate", **given, text="[[1, 2]]", window=window))["matches"]
    assert (match["id"], match["region"]) == ("spoon", BOXES[1]["box"])


@pytest.mark.parametrize(
    "given",
    [
        {"image": "../shots-private/cat.jpg"},
        {"image": "../shots-private/missing.jpg"},
        {"image": "{top}/shots-private/cat.jpg"},
        {"image": "{top}/shots/linked.jpg"},
        {"image": "{top}/shots/door/cat.jpg"},
        {"image": "{top}/shots/door/../shots-private/cat.jpg"},
        {"image": "{top}/shots/linked.jpg#page=1"},
        {"image": "coffee.jpg#t=1"},
        {"spec": "../shots-private/own.scaf"},
        {"spec": "{top}/shots/linked.scaf"},
        {"spec": "strays.scaf"},
        {"spec": "grandchild.scaf"},
        {"spec": 'extends "door/own.scaf"'},
        {"spec": "set_of_mark", "marks": "../shots-private/boxes.json"},
        {"spec": "set_of_mark", "marks": "yolo.txt"},
    ],
)
def test_nothing_outside_its_folders_is_read(call, top, given):
    given = {"image": "coffee.jpg", "spec": "scaffold"} | {key: v.format(top=top) for key, v in given.items()}
    for result in (call("mark", **given), *(call(tool, **given, text="1") for tool in ("locate", "zoom"))):
        assert "outside the folders that this server may read" in refusal(result)


@pytest.mark.parametrize(
    ("tool", "given", "message"),
    [
        ("mark", {"image": "missing.jpg"}, "there is no file missing.jpg"),
        ("mark", {"image": "linked.jpg"}, "there is no file linked.jpg"),
        ("mark", {"image": "pipe.jpg"}, "there is no file pipe.jpg"),
        ("mark", {"image": "notes.txt"}, "not a picture"),
        ("mark", {"image": ""}, "give the path of a file"),
        ("mark", {"image": "a\0b"}, "give the path of a file"),
        ("mark", {"image": "a" * 300}, "there is no file"),
        ("mark", {"spec": "scafold"}, "did you mean `scaffold`?"),
        ("mark", {"spec": "notes.txt"}, "neither a preset nor a .scaf file"),
        ("mark", {"spec": "notes.scaf"}, "not a .scaf file"),
        ("mark", {"spec": "loop.scaf"}, "cycle"),
        ("mark", {"spec": "dots { colour: red }"}, "1:8: error: `dots` has no key `colour`"),
        ("mark", {"spec": "rows { count: 100, font_size: 90px }"}, "does not fit"),
        ("mark", {"spec": "dots { rows: 2..4 }"}, 'choose one with `settings`, as in {"dots.rows": 2}'),
        ("mark", {"settings": {"rows": 3}}, "cannot set `rows`"),
        ("mark", {"spec": "set_of_mark", "marks": [{"box": [1, 2]}]}, "mark 1: `box` is four numbers"),
        ("mark", {"marks": BOXES}, "no `marks` block"),
        ("mark", {"regions": "segment:some/model"}, "`mark` has no argument `regions`"),
        ("locate", {"text": "A1", "windows": [0, 0, 9, 9]}, "did you mean `window`?"),
        ("locate", {"text": "A1", "window": [9, 9, 0, 0]}, "x0 < x1"),
        ("zoom", {}, "give either `text`"),
        ("zoom", {"text": "Z99"}, "names no label"),
        ("zoom", {"box": [1, 2, 3]}, "four numbers"),
        ("zoom", {"box": [700, 0, 800, 90]}, "off the 600 x 400 px picture"),
    ],
)
def test_bad_input_gets_our_message(call, tool, given, message):
    assert message in refusal(call(tool, **{"image": "coffee.jpg", "spec": GRID} | given))


def test_by_default_it_reads_the_current_folder_and_it_writes_nothing(top, tmp_path):
    before = sorted(top.rglob("*"))
    with serving("-m", "openai:llava-1.5", cwd=top / "shots", env={"HOME": str(tmp_path)}) as call:
        assert facts(call("mark", image="coffee.jpg", spec=GRID))["size"] == [336, 336]
        assert "outside" in refusal(call("mark", image="coffee.jpg", spec="../specs/base.scaf"))
    assert sorted(top.rglob("*")) == before and not list(tmp_path.iterdir())


def test_it_says_which_regions_are_left_out(call):
    marks = [*BOXES, {"box": [900, 0, 950, 20], "id": "off"}]
    [left_out] = facts(call("mark", image="coffee.jpg", spec="set_of_mark", marks=marks))["left_out"]
    assert left_out["id"] == "off"


def test_a_page_of_a_document_can_be_marked(call):
    assert facts(call("mark", image="two.pdf#page=2&dpi=72", spec="dots { rows: 2 }"))["source_size"] == [
        200,
        100,
    ]


def test_the_operators_provider_finds_regions_once_for_calls_that_bring_none(top, tmp_path):
    provider.install(tmp_path)
    log, env = tmp_path / "log", {"PYTHONPATH": f"{ROOT}{os.pathsep}{tmp_path}"}
    with serving("--regions", f"quarters:{log}", cwd=top / "shots", env=env) as call:
        given = {"image": "coffee.jpg", "spec": "set_of_mark"}
        assert facts(call("locate", **given, text="2", marks=BOXES))["matches"][0]["id"] == "spoon"
        assert pictures(call("mark", image="coffee.jpg", spec=GRID)) and not log.exists()
        out = sl.load("set_of_mark").compile(COFFEE, marks=provider.quarters((600, 400)))
        assert pictures(call("mark", **given)) == pictures_in(out.messages)
        assert facts(call("locate", **given, text="2"))["matches"][0]["region"] == [300, 200, 600, 400]
    assert log.read_text() == "(600, 400)\n"


def test_the_documented_client_runs():
    code = re.search(r"```python\n(.*?)```", (ROOT / "docs/mcp.md").read_text(encoding="utf-8"), re.S)[1]
    command = f"command={sys.executable!r}, args=['-m', 'scaffoldlang', "
    script = code.replace('command="scaffoldc", args=[', command)
    printed = subprocess.run(
        [sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True, check=True
    )
    assert printed.stdout and f"# {printed.stdout}" in code


@pytest.mark.parametrize("name", ["", "missing", str(COFFEE)])
def test_a_wrong_folder_ends_the_command(name, capsys):
    assert main(["mcp", name]) == 2
    printed = capsys.readouterr()
    assert "is not a folder" in printed.err and not printed.out

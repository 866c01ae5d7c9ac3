"""The loops of docs/agents.md, as they stand there, in Chromium."""

import json
import math
import re

import pytest

import scaffoldlang as sl
from tests.regions.test_page import RECORD, frame
from tests.support import ROOT, pictures

BLOCKS = re.findall(r"```\w+\n(.*?)```", (ROOT / "docs/agents.md").read_text(encoding="utf-8"), re.S)
MARKS_LOOP, GRID_SPEC, GRID_LOOP = BLOCKS[:3]


def control(name, tag="button", style="", more="", inner=None):
    inner = "" if tag == "input" else f"{name if inner is None else inner}</{tag}>"
    return f'<{tag} id={name} aria-label={name} style="{style}" {more}>{inner}'


def toolbar(prefix, count, side=14):
    style = f"width:{side}px; height:{side}px; padding:0; margin:1px; font-size:8px"
    return "".join(control(f"{prefix}{n}", style=style, inner="B") for n in range(count))


def at(x, y, body):
    return f'<div style="position:fixed; {x}; {y}">{body}</div>'


CHECKBOX = control("agree", "input", more="type=checkbox")
CARD = "display:grid; place-items:center; width:300px; height:120px; background:#eee"
# Each page has its window, its scale and its body.
PAGES = {
    "dense": (
        (1920, 1080),
        1,
        at("left:0", "top:0", toolbar("a", 6))
        + at("left:925px", "top:520px", toolbar("b", 5) + "<br>" + toolbar("c", 5))
        + at("right:0", "bottom:0", CHECKBOX + toolbar("d", 2)),
    ),
    "dark": (
        (900, 600),
        1,
        "<style>:root { color-scheme: dark; background: #111 }</style>"
        + control("query", "input")
        + control("help", "a", more="href=#")
        + toolbar("a", 4, 20),
    ),
    "twice": ((800, 600), 2, at("left:610px", "top:430px", toolbar("a", 5) + CHECKBOX)),
    "nested": (
        (900, 600),
        1,
        control("card", "div", CARD, 'onclick=""', control("buy", style="width:200px; height:60px"))
        + frame(control("framed") + frame(control("deep", "a", more="href=#"), "height:50px; width:90px")),
    ),
    "wrapped": (
        (390, 844),
        1,
        '<p style="width:200px; font:16px/3 monospace">aaaaaaaaaaaaaaa '
        + control("first", "a", more="href=#", inner="bbb ccc")
        + " dddddddddd "
        + control("second", "a", more="href=#", inner="eee fff"),
    ),
}
FORM = """<form onsubmit="document.title = JSON.stringify([...new FormData(this)]); return false">
<label>Name <input name=name></label> <label>Town <input name=town></label>
<label><input type=checkbox name=news> News</label>
<input type=range name=level aria-label=Level value=50><button type=button>End</button>
<div style="height:700px"></div><button>Send</button></form>"""


def loop_of(code):
    """What the code defines, without the lines at its end that call it."""
    names = {}
    exec(code.rpartition("\n\n\n")[0], names)
    return names


def opened(browser, name):
    (width, height), scale, body = PAGES[name]
    page = browser.new_page(viewport={"width": width, "height": height}, device_scale_factor=scale)
    page.set_content(RECORD + body)
    clicked = []
    page.on("console", lambda message: clicked.append(message.text))
    return page, re.findall(r"aria-label=(\w+)", body), clicked


def text_of(message):
    content = message["content"]
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


def label_of(caption, messages):
    found = re.search(rf'^(\d+): \w+ "{caption}"$', text_of(messages[-1]), re.M)
    return found and found[1]


@pytest.mark.parametrize("name", PAGES)
def test_the_marks_loop_hits_every_control(browser, name):
    page, controls, clicked = opened(browser, name)

    def model(messages):
        step = sum(message["role"] == "assistant" for message in messages)
        if step == len(controls):
            return '{"action": "done", "text": "all"}'
        return json.dumps({"action": "click", "target": label_of(controls[step], messages)})

    with page:
        assert loop_of(MARKS_LOOP)["work"](page, "Click everything.", model) == "all"
    assert clicked == controls


def test_the_marks_loop_fills_in_and_sends_a_form(browser):
    script = iter(
        [
            'First:\n```json\n{"action": "type", "target": "<Name>", "text": "Ada “A.” L"}\n```',
            "Action: key\nKey: Tab",
            'type({"text": "London"})',
            '<tool_call>{"name": "click", "arguments": {"element": 99}}</tool_call>',  # so it is asked again
            '{"action": "click", "target": <News>}',
            'drag(target="<Level>", to="<End>")',
        ]
    )
    sent = False

    def model(messages):
        nonlocal sent
        assert len(pictures(messages)) == 1
        shown = [message for message in messages if not isinstance(message["content"], str)]
        if reply := next(script, None):
            return re.sub(r"<([A-Z]\w+)>", lambda caption: label_of(caption[1], shown), reply)
        if sent:
            return "done()"
        sent = label_of("Send", shown)
        return f"click({sent})" if sent else '{"action": "scroll", "direction": "down"}'

    with browser.new_page(viewport={"width": 900, "height": 400}) as page:
        page.set_content(FORM)
        exec(MARKS_LOOP, {"page": page, "model": model})
        assert dict(json.loads(page.title())) == {
            "name": "Ada “A.” L",
            "town": "London",
            "news": "on",
            "level": "100",
        }


def middle_of(page, name):
    """Where a person would aim: the middle of the control's first line, or of the bare part of a card."""
    element = next(found for each in page.frames if (found := each.query_selector(f"#{name}")))
    box = element.bounding_box()
    x, y, width, height = element.evaluate(
        """e => { const [line] = e.getClientRects(), all = e.getBoundingClientRect();
        return [line.x - all.x, line.y - all.y, line.width, e.id == "card" ? 30 : line.height] }"""
    )
    return box["x"] + x + width / 2, box["y"] + y + height / 2


def naming_the_cell_of(point, size, rows, cols):
    """A model that works out each crop by itself: the named cell, and half a cell round it."""

    def model(messages):
        window = [(0, size[0]), (0, size[1])]
        for _ in range(sum(message["role"] == "user" for message in messages)):
            cell = []
            for axis, count in enumerate((cols, rows)):
                start, end = window[axis]
                step = (end - start) / count
                cell.append(index := int((point[axis] - start) / step))
                low, high = start + (index - 0.5) * step, start + (index + 1.5) * step
                window[axis] = max(0, math.floor(low + 1e-6)), min(size[axis], math.ceil(high - 1e-6))
        return f"[[{chr(ord('A') + cell[0])}{cell[1] + 1}]]"

    return model


@pytest.mark.parametrize("name", PAGES)
def test_the_grid_loop_hits_every_control(browser, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "click.scaf").write_text(GRID_SPEC)
    click, (grid,) = loop_of(GRID_LOOP)["click"], sl.parse(GRID_SPEC).settings.marks
    page, controls, clicked = opened(browser, name)
    with page:
        for each in controls:
            click(page, each, naming_the_cell_of(middle_of(page, each), PAGES[name][0], grid.rows, grid.cols))
        page.screenshot()  # by now the last click has been reported
    assert clicked == controls

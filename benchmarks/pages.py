"""Web pages of several kinds, shot in Chromium with the boxes of their controls."""

import io
import random
import shutil
from collections.abc import Iterator
from typing import Any, NamedTuple

from PIL import Image

from scaffoldlang.marks.regions import read_regions

_WORDS = (  # noqa: SIM905
    "invoice report budget design review launch draft notes travel orders server release meeting "
    "summary contract roadmap backup metrics support hiring"
).split()
_ICONS = "✂✎☰★☆♥⚙✓✕←→↑↓↺↻⌂☎✉⚑♪¶§±∑√∞"
_CONTROLS = """() => [...document.querySelectorAll("a, button, input, select, textarea, [role]")].map(e => {
  const {x, y, width, height} = e.getBoundingClientRect();
  return {x, y, width, height, text: e.innerText || e.placeholder || "", role: e.role || e.localName};
})"""
_STYLE = """
body { margin: 0; font: 14px sans-serif; background: var(--back); color: var(--ink) }
.light { --back: #fff; --ink: #222; --pale: #c4c4c4; --line: #ddd; --panel: #f4f5f7; --link: #0b57d0 }
.dark { --back: #17191d; --ink: #ddd; --pale: #4b4f57; --line: #30343b; --panel: #23262c; --link: #7ab0ff }
a { color: var(--link); text-decoration: none } small { color: var(--pale) }
button, input, select, textarea {
  font: inherit; color: inherit; background: var(--panel); border: 1px solid var(--line); border-radius: 4px }
button, input, select { padding: 5px 12px } ::placeholder { color: var(--pale) }
.bar { display: flex; gap: 6px; padding: 8px; align-items: center; border-bottom: 1px solid var(--line) }
.icons { gap: 2px; padding: 2px 8px; border: 0 } .icons button { width: 30px; height: 30px; padding: 0 }
.row { display: flex } nav { width: 150px; padding: 8px } nav a { display: block; padding: 6px 10px }
table { border-collapse: collapse; flex: 1 } td { padding: 5px 8px; border-bottom: 1px solid var(--line) }
.card { display: inline-block; width: 250px; margin: 12px; padding: 12px; border: 1px solid var(--line) }
"""


class Screen(NamedTuple):
    name: str
    image: Image.Image
    marks: list[dict[str, Any]]
    """Plain boxes, in pixels of the image."""


def _words(rng: random.Random, count: int) -> str:
    return " ".join(rng.choices(_WORDS, k=count)).capitalize()


def _header(rng: random.Random) -> str:
    menus = "".join(f"<button>{word}</button>" for word in ("New", "Save", "Cancel", "Delete"))
    icons = "".join(f"<button>{icon}</button>" for icon in rng.sample(_ICONS, 18))
    search = '<input placeholder="Search everything">'
    return f'<div class=bar>{menus}{search}</div><div class="bar icons">{icons}</div>'


def _mail(rng: random.Random) -> str:
    folders = "".join(f"<a>{word.capitalize()}</a>" for word in rng.sample(_WORDS, 12))
    rows = "".join(
        f"<tr><td><input type=checkbox><td><a>{_words(rng, 2)}</a> <small>{_words(rng, 4)}</small>"
        f"<td>{rng.randint(1, 28)} May<td><a>Reply</a> <a>Archive</a>"
        for _ in range(24)
    )
    return f"{_header(rng)}<div class=row><nav>{folders}</nav><table>{rows}</table></div>"


def _toolbars(rng: random.Random) -> str:
    rows = ("".join(f"<button>{icon}</button>" for icon in rng.choices(_ICONS, k=30)) for _ in range(2))
    bars = "".join(f'<div class="bar icons">{row}</div>' for row in rows)
    return f"{_header(rng)}{bars}<textarea rows=16 cols=110>{_words(rng, 200)}</textarea>"


def _article(rng: random.Random) -> str:
    def paragraph() -> str:
        return " ".join(f"{_words(rng, rng.randint(6, 25))} <a>{rng.choice(_WORDS)}</a>." for _ in range(5))

    text = "".join(
        f"<h3>{_words(rng, 3)}</h3><p>{paragraph()}<p><small>{_words(rng, 14)}</small>" for _ in range(5)
    )
    return f'{_header(rng)}<div style="margin: 20px; max-width: 760px; line-height: 1.6">{text}</div>'


def _shop(rng: random.Random) -> str:
    cards = "".join(
        f"<div class=card role=link><b>{_words(rng, 2)}</b><br><small>{_words(rng, 8)}</small>"
        f"<p><select><option>Small</select> <button>Add to cart</button><p><a>{_words(rng, 2)}</a></div>"
        for _ in range(12)
    )
    return _header(rng) + cards


def _news(rng: random.Random) -> str:
    stories = "".join(
        f"<li><a>{_words(rng, rng.randint(4, 9))}</a> <small>(<a>{rng.choice(_WORDS)}.org</a>)</small><br>"
        f"<small>{rng.randint(2, 400)} points by <a>{rng.choice(_WORDS)}</a> <a>2 hours ago</a> | "
        f"<a>hide</a> | <a>{rng.randint(2, 99)} comments</a></small>"
        for _ in range(20)
    )
    return f"<style>li {{ margin: 5px }}</style><ol>{stories}</ol>"


def _sheet(rng: random.Random) -> str:
    cell = "<td role=gridcell style='border: 1px solid var(--line); padding: 3px; text-align: right'>"
    rows = ("".join(f"{cell}{rng.randint(1, 9999)}" for _ in range(10)) for _ in range(16))
    days = "".join(f"<button style='width: 32px; padding: 5px 0'>{day}</button>" for day in range(1, 32))
    table = "".join(f"<tr>{row}" for row in rows)
    return f'{_header(rng)}<div class=row><table>{table}</table><div style="width: 224px; margin: 9px">{days}'


_PAGES = {
    "mail": (_mail, "light", (640, 400), 1),
    "mail_dark": (_mail, "dark", (1440, 900), 1),
    "mail_2x": (_mail, "light", (1280, 800), 2),
    "toolbars": (_toolbars, "light", (1280, 720), 1),
    "toolbars_dark_2x": (_toolbars, "dark", (1280, 720), 2),
    "article": (_article, "light", (1280, 720), 1),
    "news": (_news, "light", (1280, 720), 1),
    "sheet": (_sheet, "light", (1280, 720), 1),
    "sheet_1080p": (_sheet, "dark", (1920, 1080), 1),
    "shop": (_shop, "light", (1280, 720), 1),
    "shop_phone_3x": (_shop, "dark", (390, 844), 3),
}
"""What each page holds, its theme, its viewport and its device scale factor."""


def shoot(*names: str, seed: int = 0) -> Iterator[Screen]:
    """Those pages, or all. Controls below the fold are in `marks` too."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for name in names or _PAGES:
            body, theme, (width, height), scale = _PAGES[name]
            page = browser.new_page(viewport={"width": width, "height": height}, device_scale_factor=scale)
            content = body(random.Random(f"{seed}/{name}"))
            page.set_content(f"<!doctype html><style>{_STYLE}</style><body class={theme}>{content}")
            regions = read_regions(page.evaluate(_CONTROLS), scale=scale)
            image = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
            yield Screen(name, image, [region.to_json() for region in regions])
        browser.close()

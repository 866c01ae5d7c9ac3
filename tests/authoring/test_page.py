"""The preview, in a real browser."""

import io
import json
from contextlib import ExitStack

import pytest
from PIL import Image
from playwright.sync_api import expect

import scaffoldlang as sl
from tests.authoring.watching import CAT, COFFEE, watching

expect.set_options(timeout=20_000)
MARKUP = "<img src=x onerror=document.title='run'><b>bold</b>"


@pytest.fixture
def spec(tmp_path):
    return tmp_path / "mine.scaf"


@pytest.fixture
def watch(browser, spec):
    """Opens the page on a spec. It must raise no script error, and ask no other server for anything."""
    page, faults = browser.new_page(viewport={"width": 1400, "height": 900}), []
    page.on("pageerror", lambda error: faults.append(error))
    with ExitStack() as stack:

        def start(text, *words):
            spec.write_text(text, encoding="utf-8")
            url = stack.enter_context(watching(spec, *(words or [COFFEE])))
            page.on("request", lambda request: request.url.startswith(url) or faults.append(request.url))
            page.goto(url)
            expect(page.locator("#name")).to_have_text(str(spec))
            return page

        yield start
        page.close()
    assert not faults


def shown(page):
    url = page.locator("img").first.evaluate("image => image.naturalWidth && image.src")
    return Image.open(io.BytesIO(page.request.get(url).body())).tobytes()


def drawn(text):
    return sl.parse(text).compile(COFFEE).image.tobytes()


def point_at(page, x, y):
    """Moves the pointer to a pixel of the canvas, which is shown at its own size."""
    box = page.locator("img").first.bounding_box()
    page.mouse.move(box["x"] + x + 0.5, box["y"] + y + 0.5)


def test_edit_break_and_mend(watch, spec):
    page = watch("dots { rows: 3 }")
    assert shown(page) == drawn("dots { rows: 3 }")

    spec.write_text("dots { rows: 5 }")
    expect(page.locator(".prompt")).to_contain_text("5 rows")
    assert shown(page) == drawn("dots { rows: 5 }")

    spec.write_text("dots {\n  rows: 4\n  colour: red\n}")
    expect(page.locator("#errors")).to_contain_text("mine.scaf:3:3: error: `dots` has no key `colour`")
    expect(page.locator("#errors")).to_contain_text("3 |   colour: red")
    expect(page.locator("#status")).to_contain_text("last good picture")
    assert shown(page) == drawn("dots { rows: 5 }")

    spec.write_text("dots {\n  rows: 4\n  color: red\n}")
    expect(page.locator("#errors")).to_be_hidden()
    assert shown(page) == drawn("dots { rows: 4, color: red }")
    expect(page.locator(".warning").first).to_contain_text("weak contrast")


def test_it_starts_on_a_broken_spec(watch, spec):
    page = watch("dots {")
    expect(page.locator("#errors")).to_contain_text("never closed")
    spec.write_text("dots {}")
    expect(page.locator("img")).to_have_count(1)


def test_the_prompt_is_exact_and_follows_the_question(watch):
    page = watch('extends "scaffold"', COFFEE, "-q", "Where?")
    expect(page.locator("#question")).to_have_value("Where?")
    page.fill("#question", "Où est la tasse ?")
    expect(page.locator(".prompt").last).to_contain_text("tasse")
    request = sl.load("scaffold").compile(COFFEE, "Où est la tasse ?").request
    assert page.locator(".prompt pre").all_text_contents() == [message.text for message in request]
    assert page.locator(".prompt h3").all_text_contents() == ["system", "user"]
    expect(page.locator(".attached")).to_have_count(2)


def test_variants_stand_side_by_side_a_page_at_a_time(watch):
    page = watch("grid { rows: 2..8 }", COFFEE, CAT)
    expect(page.locator("article")).to_have_count(12)
    first, second = (page.locator("img").nth(index).bounding_box() for index in (0, 1))
    assert first["y"] == second["y"] and first["x"] + first["width"] < second["x"]
    page.click("#next")
    expect(page.locator("h2")).to_have_text(["cat.jpg · grid.rows: 7", "cat.jpg · grid.rows: 8"])
    expect(page.locator("#next")).to_be_disabled()


def test_hovering_gives_the_label_and_the_source_pixel(watch):
    page = watch("canvas { max_side: 340, margin: 20px }\ngrid { rows: 4, cols: 4, labels: chess }")
    point_at(page, 20 + 200, 20 + 60)  # the picture is shown at half its size, inside the margin
    label, x, y = (
        page.locator("#tip").text_content().replace(",", "").replace("x", "").replace("y", "").split()
    )
    assert label == "C2" and int(x) == pytest.approx(401, abs=2) and int(y) == pytest.approx(121, abs=2)
    point_at(page, 5, 5)
    expect(page.locator("#tip")).to_have_text("margin")


def test_a_pasted_reply_is_decoded_again_after_each_save(watch, spec):
    text = "canvas { margin: 20px }\ngrid { rows: 4, cols: 4, labels: chess }\nanswer { type: point }"
    page = watch(text)
    page.fill("#reply", "It is in [[C2]].")
    expect(page.locator(".decoded")).to_contain_text("answer: [375, 150]")
    dot, picture = (page.locator(name).bounding_box() for name in (".answer path", "img"))
    centre = dot["x"] + dot["width"] / 2 - picture["x"], dot["y"] + dot["height"] / 2 - picture["y"]
    assert centre == pytest.approx((395, 170), abs=1)

    spec.write_text(text + "\nzoom { radius: 0 }")
    expect(page.locator(".decoded")).to_contain_text("zooms in on [300, 100, 450, 200]")
    page.fill("#reply", "[[Z99]]")
    expect(page.locator(".decoded")).to_contain_text("unparsed")
    expect(page.locator("path")).to_have_count(0)


def test_markup_stays_text(watch, spec, tmp_path):
    photo = tmp_path / "<b>.jpg"
    photo.write_bytes(COFFEE.read_bytes())
    quoted = json.dumps(MARKUP)
    page = watch(
        f'rows {{ count: 2, labels: ["<b>x</b>", "&lt;"] }}\nprompt {{ user: {quoted} | "b" }}', photo
    )
    expect(page.locator(".prompt").first).to_contain_text(MARKUP)
    expect(page.locator("h2").first).to_contain_text(f"<b>.jpg · prompt.user: {MARKUP}")
    page.fill("#reply", f"{MARKUP} row <b>x</b>")
    expect(page.locator(".decoded").first).to_contain_text(MARKUP)
    point_at(page, 300, 100)
    expect(page.locator("#tip")).to_contain_text("<b>x</b>")
    spec.write_text(MARKUP)
    expect(page.locator("#errors")).to_contain_text(MARKUP)
    assert (page.locator("b").count(), page.locator("img").count(), page.title()) == (0, 2, str(spec))

"""The preview, in a real browser."""

import json
import os
import socket
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

import scaffoldlang as sl
from tests.authoring import provider
from tests.authoring.watching import CAT, COFFEE, pictures_in, save, watching

PATIENCE = 90_000
"""Milliseconds. Only a test that fails waits this long, so it can allow for a loaded machine."""
expect.set_options(timeout=PATIENCE)
MARKUP = "<img src=x onerror=document.title='run'><b>bold</b>"


@pytest.fixture
def spec(tmp_path):
    return tmp_path / "mine.scaf"


@pytest.fixture
def context(browser):
    context = browser.new_context(
        viewport={"width": 1400, "height": 900}, permissions=["clipboard-read", "clipboard-write"]
    )
    context.set_default_timeout(PATIENCE)
    yield context
    context.close()


@pytest.fixture
def watch(context, spec):
    """Opens the page on a spec. It must raise no script error, and ask no other server for anything."""
    page, faults = context.new_page(), []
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


def shown(within):
    """The files of the pictures on the page, or in a part of it."""
    images = within.locator("img")
    urls = images.evaluate_all("images => images.map((image) => image.naturalWidth && image.src)")
    return [images.page.request.get(url).body() for url in urls]


def drawn(text):
    return pictures_in(sl.parse(text).compile(COFFEE).messages)


def copied(turn, label):
    button = turn.locator("> .text button").nth(["Copy text", "Copy messages"].index(label))
    expect(button).to_have_text(label)
    turn.page.evaluate("navigator.clipboard.writeText('nothing yet')")
    button.click()
    while (text := turn.page.evaluate("navigator.clipboard.readText()")) == "nothing yet":
        assert button.text_content() != "Could not copy"
    return text


def assert_gives(turn, out):
    """All that can be seen of a turn or taken from it is what `out` sends."""
    assert json.loads(copied(turn, "Copy messages")) == out.messages
    assert copied(turn, "Copy text") == out.prompt
    assert shown(turn.locator("> .pictures")) == pictures_in(out.messages[-1:])
    assert turn.locator("> .text .prompt pre").all_text_contents() == [each.text for each in out.request]
    for folded in turn.locator("> .text summary").all():
        folded.click()
    files = {}
    for link in turn.locator("> .text .attached").all():
        with turn.page.expect_download() as download:
            link.click()
        files[download.value.suggested_filename] = download.value.path().read_bytes()
    assert list(files.values()) == pictures_in(out.messages)
    assert all(
        name.endswith(".scaf.png" if b"PNG" in data[:4] else ".scaf.jpg") for name, data in files.items()
    )


def point_at(page, x, y):
    """Moves the pointer to a pixel of the canvas, which is shown at its own size."""
    box = page.locator("img").first.bounding_box()
    page.mouse.move(box["x"] + x + 0.5, box["y"] + y + 0.5)


def test_edit_break_and_mend(watch, spec):
    page = watch("dots { rows: 3 }")
    assert shown(page) == drawn("dots { rows: 3 }")

    save(spec, "dots { rows: 5 }")
    expect(page.locator(".prompt")).to_contain_text("5 rows")
    assert shown(page) == drawn("dots { rows: 5 }")

    save(spec, "dots {\n  rows: 4\n  colour: red\n}")
    expect(page.locator("#errors")).to_contain_text("mine.scaf:3:3: error: `dots` has no key `colour`")
    expect(page.locator("#errors")).to_contain_text("3 |   colour: red")
    expect(page.locator("#status")).to_contain_text("last good picture")
    assert shown(page) == drawn("dots { rows: 5 }")

    save(spec, "dots {\n  rows: 4\n  color: red\n}")
    expect(page.locator("#errors")).to_be_hidden()
    assert shown(page) == drawn("dots { rows: 4, color: red }")
    expect(page.locator(".warning").first).to_contain_text("weak contrast")


def test_it_starts_on_a_broken_spec(watch, spec):
    page = watch("dots {")
    expect(page.locator("#errors")).to_contain_text("never closed")
    save(spec, "dots {}")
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
    expect(page.locator("#tip")).to_contain_text("C2")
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

    save(spec, text + "\nzoom { radius: 0 }")
    expect(page.locator(".decoded").first).to_contain_text("next turn shows [300, 100, 450, 200]")
    page.fill("#reply", "[[Z99]]")
    expect(page.locator(".decoded").first).to_contain_text("unparsed")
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
    save(spec, MARKUP)
    expect(page.locator("#errors")).to_contain_text(MARKUP)
    assert (page.locator("b").count(), page.locator("img").count(), page.title()) == (0, 2, str(spec))


def test_each_card_gives_what_its_variant_sends(watch, spec):
    page = watch('extends "ablations/modality"', COFFEE, "-q", "Où est la tasse ?")
    expect(page.locator("article")).to_have_count(4)
    for turn, variant in zip(page.locator(".turn").all(), sl.load(spec).variants(), strict=True):
        assert_gives(turn, variant.compile(COFFEE, "Où est la tasse ?"))


@pytest.mark.parametrize("images", ["[original, overlay]", "[]"])
def test_a_card_gives_every_picture_of_several_frames(watch, spec, images):
    page = watch(
        f'extends "scaffold"\nprompt {{ images: {images} }}', COFFEE, CAT, "--together", "-q", "What?"
    )
    assert_gives(page.locator(".turn"), sl.load(spec).compile([COFFEE, CAT], "What?"))


@pytest.mark.parametrize("history", ["true", "false"])
def test_a_zoom_is_followed_turn_by_turn(watch, spec, history):
    text = "grid { rows: 4, cols: 4, labels: chess }\nanswer { type: point }\n"
    text += f"zoom {{ steps: 2, history: {history} }}"
    page, turns = watch(text, COFFEE, "-q", "Where?"), ["[[C2]]", "It is in [[B3]].", "[[D1]]"]
    out = sl.load(spec).compile(COFFEE, "Where?")
    page.fill("#reply", turns[0])
    for number in (1, 2):
        expect(page.locator(".turn")).to_have_count(number + 1)
        assert_gives(page.locator(".turn").nth(number), out := out.next(turns[number - 1]))
        page.get_by_label(f"Reply to turn {number + 1}").fill(turns[number])
    expect(page.locator(".decoded").last).to_contain_text(f"answer: {out.next(turns[2]).result.answer}")

    save(spec, text.replace("cols: 4", "cols: 5"))
    out = sl.load(spec).compile(COFFEE, "Where?").next(turns[0]).next(turns[1]).next(turns[2])
    expect(page.locator(".decoded").last).to_contain_text(f"answer: {out.result.answer}")


def test_photos_come_and_go_with_the_folder_and_have_their_own_titles(watch, tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
        (tmp_path / name / "img.jpg").write_bytes(CAT.read_bytes())
    page = watch("dots {}", tmp_path / "a", tmp_path / "b/img.jpg")
    expect(page.locator("h2")).to_have_text(["a/img.jpg", "b/img.jpg"])
    (tmp_path / "a/new.jpg").write_bytes(COFFEE.read_bytes())
    (tmp_path / "a/img.jpg").rename(tmp_path / "a/old.jpg")
    expect(page.locator("h2")).to_have_text(["a/new.jpg", "a/old.jpg", "b/img.jpg"])
    expect(page.locator("#status")).to_have_text("up to date")
    expect(page.locator("img")).to_have_count(3)


def test_a_variant_that_fails_holds_its_own_error(watch, spec):
    page = watch("rows { count: 2 | 3 }")
    save(spec, "rows { count: 100 | 2 | 90, font_size: 90px }")
    expect(page.locator("h2")).to_have_text([f"coffee.jpg · rows.count: {count}" for count in (100, 2, 90)])
    for card, fails in zip(page.locator("article").all(), (True, False, True), strict=True):
        assert (card.locator(".error").count(), card.locator("img").count()) == (fails, not fails)
    expect(page.locator(".error").last).to_contain_text("does not fit")


def test_the_last_good_pictures_last_through_paging(watch, spec):
    page = watch("rows { count: 8..20 }")
    good = shown(page)
    save(spec, "rows { count: 8..20, font_size: 90px }")
    expect(page.locator(".stale .error")).to_have_count(12)
    page.click("#next")
    expect(page.locator(".error")).to_have_count(1)
    page.click("#previous")
    expect(page.locator(".stale .error")).to_have_count(12)
    assert shown(page) == good


def test_a_photo_or_a_variant_can_be_picked_and_a_page_starts_at_its_top(watch, spec):
    page = watch("grid { rows: 2..14 }", COFFEE, CAT)
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    assert page.evaluate("scrollY") > 500
    page.click("#next")
    expect(page.locator("#range")).to_have_text("13\N{EN DASH}24 of 26")
    assert page.evaluate("scrollY") == 0
    page.select_option("#variant", "grid.rows: 5")
    expect(page.locator("h2")).to_have_text(["coffee.jpg · grid.rows: 5", "cat.jpg · grid.rows: 5"])
    page.select_option("#image", "cat.jpg")
    expect(page.locator("h2")).to_have_text(["cat.jpg · grid.rows: 5"])
    save(spec, "grid { rows: 4..6, cols: 7 }")
    expect(page.locator(".prompt")).to_contain_text("5 rows and 7 columns")


def test_a_picture_can_be_enlarged_and_still_gives_its_pixels(watch, spec):
    page = watch("grid { rows: 4, cols: 4, labels: chess }")
    page.click("img")
    save(spec, "grid { rows: 4, cols: 6, labels: chess }")
    expect(page.locator(".prompt")).to_contain_text("6 columns")
    box = page.locator(".enlarged img").bounding_box()
    assert box["width"] > 1200
    page.mouse.move(box["x"] + box["width"] * 450.5 / 600, box["y"] + box["height"] * 150.5 / 400)
    expect(page.locator("#tip")).to_have_text("E2 x 450, y 150")
    page.keyboard.press("Escape")
    expect(page.locator(".enlarged")).to_have_count(0)


def test_many_tabs_stay_live_each_with_its_own_question(watch, context, spec):
    tabs = [watch("dots { rows: 3 }")]
    for number in range(7):
        tabs.append(tab := context.new_page())
        tab.goto(tabs[0].url)
        expect(tab.locator(".prompt")).to_contain_text("3 rows")
        tab.fill("#question", f"Question {number}?")
    tabs.pop(0).close()  # the one that listens for changes
    save(spec, "dots { rows: 5 }")
    for number, tab in enumerate(tabs):
        expect(tab.locator(".prompt")).to_contain_text("5 rows")
        expect(tab.locator(".prompt")).to_contain_text(f"Question {number}?")


def test_box_and_prompt_hold_one_question_after_a_restart(context):
    with socket.create_server(("127.0.0.1", 0)) as free:
        words = "scaffold", COFFEE, "--port", free.getsockname()[1], "-q"
    page = context.new_page()
    with watching(*words, "First?") as url:
        page.goto(url)
        expect(page.locator("#question")).to_have_value("First?")
        page.fill("#question", "Edited?")
    for given, kept in [("First?", "Edited?"), ("Second?", "Second?")]:
        expect(page.locator("#status")).to_contain_text("has stopped")
        with watching(*words, given):
            expect(page.locator("#status")).to_have_text("up to date")
            expect(page.locator(".prompt").last).to_contain_text(kept)
            expect(page.locator("#question")).to_have_value(kept)


def test_regions_are_found_once_for_each_picture(watch, spec, tmp_path, monkeypatch):
    provider.install(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    page = watch("marks { labels: numbers }", COFFEE, "--regions", f"quarters:{tmp_path / 'log'}")
    save(spec, 'marks { labels: letters }\nprompt { system: "Saved." }')
    expect(page.locator(".prompt").first).to_contain_text("Saved.")
    assert_gives(page.locator(".turn"), sl.load(spec).compile(COFFEE, marks=provider.quarters((600, 400))))
    assert (tmp_path / "log").read_text() == "(600, 400)\n"


def test_a_screen_is_given_as_the_file_that_is_sent(watch, context, spec, tmp_path):
    (other := context.new_page()).set_content("<h1>Settings</h1><button>Save</button>")
    other.screenshot(path=tmp_path / "écran.png")
    other.close()
    page = watch("grid {}", tmp_path / "écran.png")
    assert_gives(page.locator(".turn"), sl.load(spec).compile(tmp_path / "écran.png"))
    assert shown(page)[0].startswith(b"\x89PNG")


def test_it_fits_a_phone(watch):
    page = watch('extends "mark_grid"\ngrid { rows: 2..14 }', COFFEE, CAT)
    page.set_viewport_size({"width": 390, "height": 800})
    page.fill("#reply", "[[3]]")
    expect(page.locator(".turn")).to_have_count(24)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390

import asyncio
import io
from concurrent.futures import ThreadPoolExecutor
from html import escape

import pytest
from PIL import Image

import scaffoldlang as sl
from scaffoldlang.core.geometry import Box
from scaffoldlang.regions.page import page_regions
from tests.authoring.watching import _FLAGS, CHROMIUM

# Each click reports the id of the innermost element that has one, from any frame, and does nothing else.
RECORD = """<!doctype html><script>addEventListener("click", event => {
  event.preventDefault(); console.log(event.composedPath().find(each => each.id)?.id ?? "nothing");
}, true)</script>"""
PICTURE = "data:image/svg+xml,<svg xmlns='http://www.w3.org/2000/svg'/>"


def frame(body, style=""):
    return f'<iframe style="{style}" srcdoc="{escape(RECORD + body)}"></iframe>'


CONTROLS = f"""
<form><label>Name <input id=name name=children></label></form>
<label for=secret>Password</label><input id=secret type=password value=hunter2>
<label>Size <select id=size><option>Small<option>Large</select></label>
<input id=send type=submit value=Send>
<button id=close aria-label=Close><span style="cursor:pointer">x</span></button>
<p style="width:200px; font:16px/3 monospace">aaaaaaaaaaaaaaa <a id=wrapped href=#>bbb ccc</a> dd</p>
<div id=card onclick="" style="width:300px; height:90px; display:grid; place-items:center">
  <button id=buy style="width:200px; height:60px">Buy</button></div>
<div onclick="" style="display:inline-flex"><button id=filling>Filling</button></div>
<a id=logo href=#><img alt=Home width=80 height=80 src="{PICTURE}"></a>
<span id=hand style="cursor:pointer"><b>More</b></span> <div id=tab role=tab>Tab</div>
<div id=editor contenteditable><p>Draft</p></div>
<span><template shadowrootmode=open>
  <button id=shadow style="padding:0; border:0"><slot></slot></button></template>Inner</span>
<span><template shadowrootmode=open><slot></slot></template><button id=slotted>Slot</button></span>
<label id=fancy><input type=checkbox style="display:none">Fancy</label>
<svg width=60 height=30><a id=vector href=#><title>Dot</title><circle cx=15 cy=15 r=12 /></a></svg>
<span style="position:relative"><button id=half style="width:120px">Half</button>
  <i style="position:absolute; inset:-9px 35px -9px 0; background:red"></i></span>
{
    frame(
        "<button id=framed>Framed</button>" + frame("<a id=deep href=#>Deep</a>", "width:90px; height:50px"),
        "border:9px solid; padding:7px; transform:scale(0.8)",
    )
}
"""
EXPECTED = {
    "name": ("textbox", "Name"),
    "secret": ("textbox", "Password"),
    "size": ("combobox", "Size"),
    "send": ("button", "Send"),
    "close": ("button", "Close"),
    "wrapped": ("link", "bbb ccc"),
    "card": ("clickable", "Buy"),
    "buy": ("button", "Buy"),
    "filling": ("button", "Filling"),
    "logo": ("link", "Home"),
    "hand": ("clickable", "More"),
    "tab": ("tab", "Tab"),
    "editor": ("textbox", "Draft"),
    "shadow": ("button", "Inner"),
    "slotted": ("button", "Slot"),
    "fancy": ("checkbox", "Fancy"),
    "vector": ("link", "Dot"),
    "half": ("button", "Half"),
    "framed": ("button", "Framed"),
    "deep": ("link", "Deep"),
}


@pytest.fixture
def visit(browser):
    contexts = []

    def opened(body, **options):
        contexts.append(browser.new_context(**{"viewport": {"width": 800, "height": 700}} | options))
        contexts[-1].route("**/*", lambda route: route.fulfill(body=""))  # no request leaves the browser
        page = contexts[-1].new_page()
        page.set_content(RECORD + body)
        return page

    yield opened
    for context in contexts:
        context.close()


def clicked(page, point, scale=1):
    with page.expect_console_message(timeout=20_000) as logged:
        page.mouse.click(round(point[0]) / scale, round(point[1]) / scale)
    return logged.value.text


@pytest.mark.parametrize("scale", [1, 1.5, 2])
def test_each_control_is_named_and_a_click_on_its_label_reaches_it(visit, scale):
    page = visit(CONTROLS, device_scale_factor=scale)
    regions = page_regions(page)
    assert [(each["role"], each["text"]) for each in regions] == list(EXPECTED.values())
    assert "hunter2" not in str(regions)
    out = sl.load("set_of_mark").compile(page.screenshot(), marks=regions)
    points = dict(zip(EXPECTED, (anchor.point for anchor in out.scene.anchors), strict=True))
    points["size"] = points.pop("size")  # last, since its list opens over the page
    assert [clicked(page, point, scale) for point in points.values()] == list(points)


def test_what_cannot_be_seen_or_used_is_left_out(visit):
    page = visit(f"""
        <button id=kept>a</button> <button hidden>b</button> <button style="visibility:hidden">c</button>
        <p style="opacity:0"><button>d</button><input type=checkbox></p> <input type=hidden> <a>e</a>
        <button disabled>f</button> <fieldset disabled><label>g <input></label></fieldset>
        <p inert><button>h</button></p>
        <details style="pointer-events:none"><summary></summary><input></details>
        <button style="position:absolute; left:-999px">i</button>
        <button style="position:absolute; top:2000px">j</button>
        <a href=# style="position:absolute; width:1px; height:1px; overflow:hidden">skip</a>
        <div style="height:30px; overflow:auto"><p style="height:200px"></p><button>k</button></div>
        <div style="position:relative"><button>l</button>{frame("<button>m</button>")}
          <div style="position:absolute; inset:0; background:white"></div></div>
        {frame("<button>n</button>", "display:none")} {frame("<button>o</button>", "opacity:0")}
        <iframe loading=lazy src="http://lazy.test/" style="position:absolute; top:90000px"></iframe>""")
    assert [each.get("id") for each in page_regions(page)] == ["kept"]


def test_the_box_of_a_wrapped_link_holds_no_other_link(visit):
    page = visit(
        '<p style="width:20ch; font:16px monospace"><a href=#>aaaaaaaaaaaaaaa</a> <a href=#>bbb ccc</a>'
    )
    first, wrapped = (Box(*each["box"]) for each in page_regions(page))
    assert not first.overlaps(wrapped)


def test_a_modal_dialog_leaves_only_its_own(visit):
    page = visit("<button>Under</button><div style='height:0; overflow:hidden'><dialog><button>OK</button>")
    page.evaluate("document.querySelector('dialog').showModal()")
    assert [each["text"] for each in page_regions(page)] == ["OK"]


def test_boxes_are_cut_to_what_shows_after_scrolling(visit):
    page = visit("""<body style="margin:0; height:3000px">
        <div style="position:absolute; top:1010px; height:30px; width:90px; overflow:hidden">
          <button id=cut style="display:block; width:300px; height:300px"></button></div>
        <button style="position:absolute; left:100px; top:900px; width:50px; height:120px"></button>""")
    page.evaluate("scrollTo(0, 1000)")
    assert [each["box"] for each in page_regions(page)] == [[0, 10, 90, 40], [100, 0, 150, 20]]


@pytest.mark.parametrize("scale", ["device", "css"])
@pytest.mark.parametrize("meta", ["", '<meta name=viewport content="width=device-width">'])
def test_boxes_match_a_phones_screenshot(visit, meta, scale):
    body = '<a href=# style="position:absolute; left:200px; top:300px; padding:30px 45px; background:#000">'
    page = visit(meta + body, is_mobile=True, device_scale_factor=3, viewport={"width": 390, "height": 700})
    drawn = Image.open(io.BytesIO(page.screenshot(scale=scale))).convert("L").point(lambda grey: grey < 99)
    assert page_regions(page, scale)[0]["box"] == pytest.approx(drawn.getbbox(), abs=1.5)


def test_a_frame_of_another_origin_is_entered(visit):
    inner = frame("<button id=pay>Pay</button>", "margin:40px")
    page = visit(inner.replace("<iframe", "<iframe sandbox=allow-scripts"))
    assert page.evaluate("document.querySelector('iframe').contentDocument") is None
    page.screenshot()  # clicks reach a frame in another process once it has been drawn
    (region,) = page_regions(page)
    assert clicked(page, region["point"]) == "pay"


def test_an_async_page_gives_the_same(visit):
    from playwright.async_api import async_playwright

    async def regions():
        async with async_playwright() as playwright:
            browser = await playwright.chromium.launch(executable_path=CHROMIUM, args=_FLAGS)
            page = await browser.new_page(viewport={"width": 800, "height": 700})
            await page.set_content(RECORD + CONTROLS)
            found = await page_regions(page)
            await page.close()
            with pytest.raises(Exception, match="closed"):
                await page_regions(page)
            await browser.close()
            return found

    with ThreadPoolExecutor(1) as thread:  # the sync API keeps a loop running in this one
        assert thread.submit(asyncio.run, regions()).result() == page_regions(visit(CONTROLS))


def test_only_a_page_is_taken():
    with pytest.raises(sl.InputError, match="takes a Playwright page, not a bytes"):
        page_regions(b"screenshot")

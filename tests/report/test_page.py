import pytest

import scaffoldlang as sl
from tests.runs.studies import Model, photo, rows_of

MARKUP = '</script><script>window.ran=1</script><img src=x onerror="window.ran=1"><!-- <b>{{ 7*7 }}</b> &amp;'


@pytest.fixture
def show(browser):
    page, faults = browser.new_page(), []
    page.on("pageerror", faults.append)
    page.on("console", faults.append)
    page.on("request", lambda request: request.url.endswith("report.html") or faults.append(request.url))

    def show(results):
        page.goto((results.folder / "report.html").as_uri())
        return page

    yield show
    page.close()
    assert not faults


def test_markup_from_any_source_stays_text(tmp_path, show):
    rows = rows_of(tmp_path, 2)
    rows[0] |= {"id": MARKUP, "question": f"Is item 0 {MARKUP}", "answer": MARKUP}
    model = Model(lambda number, marked: sl.Reply("", "failed", MARKUP) if number else MARKUP)
    page = show(sl.run({"plain": "plain", MARKUP: "scaffold"}, rows, model, tmp_path / "out"))
    assert page.locator(".said").all_text_contents() == [MARKUP, MARKUP]
    assert page.locator("#arms tbody th").last.text_content() == MARKUP
    assert MARKUP in page.locator(".question").text_content()
    assert page.evaluate("[window.ran, document.scripts.length, document.images.length]") == [None, 2, 3]


def test_filters_search_and_paging(tmp_path, show):
    def answer(number, marked):
        if number == 29:
            return None
        return "[[no]] Too dark." if number in (range(3, 5) if marked else range(3)) else "[[yes]]"

    page = show(sl.run(["plain", "cot", "scaffold"], rows_of(tmp_path, 30), Model(answer), tmp_path / "out"))
    cards = page.locator(".card")
    assert cards.count() == 20
    page.click("#more")
    assert cards.count() == 30 and page.locator("#more").is_hidden()
    page.click("a[data-arm='2'][data-show='fixed']")
    assert sorted(cards.locator(".question").all_text_contents()) == [f"Is item {n} here?" for n in range(3)]
    assert (
        page.evaluate("Promise.all([...document.images].map(i => i.decode().then(() => i.naturalWidth)))")
        == [320] * 9
    )
    for choice, count in (("broke", 2), ("refused", 1), ("right", 24), ("all", 30)):
        page.select_option("#show", choice)
        assert page.inner_text("#count").startswith(f"{count} of 30 items")
    page.fill("#search", "too DARK")
    assert cards.count() == 5


def test_the_point_and_the_truth_are_drawn_where_they_lie_in_what_was_sent(tmp_path, show):
    spec = sl.parse("canvas { max_side: 400 }\ngrid { rows: 2, cols: 2, labels: chess }")
    rows = [
        {"image": photo(tmp_path / "a.png", 0, (800, 600)), "question": "?", "answer": [40, 60, 140, 160]}
    ]
    page = show(sl.run(spec, rows, lambda messages: "[[B2]]", tmp_path / "out"))
    point, box = page.locator("circle.answer"), page.locator("rect.truth")
    assert [point.get_attribute(name) for name in ("cx", "cy")] == ["300", "225"]
    assert [box.get_attribute(name) for name in ("x", "y", "width")] == ["20", "30", "50"]

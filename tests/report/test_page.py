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


def helped_by_marks(number, marked):
    return "[[yes]]" if marked else "[[no]]"


@pytest.mark.parametrize(
    ("specs", "opening"),
    [
        (["plain"], "plain scores 0.0 in accuracy"),
        (["plain", "scaffold"], "scaffold does better than plain: +100.0 points"),
        (["scaffold", "plain"], "plain does worse than scaffold: -100.0 points"),
        (["plain", "cot"], "cot shows no clear difference from plain"),
        (["plain", "cot", "scaffold"], "scaffold does better than plain, by +100.0 points"),
        (
            ["scaffold", "plain", "cot"],
            "None of the 2 other arms is shown to do better than scaffold; 2 do worse.",
        ),
    ],
)
def test_the_page_opens_with_the_result_against_the_baseline(tmp_path, show, specs, opening):
    page = show(sl.run(specs, rows_of(tmp_path, 8), Model(helped_by_marks), tmp_path / "out", pictures=0))
    assert page.locator("h1 + p").inner_text().startswith(opening)


def test_on_a_phone_the_effect_and_the_verdict_are_in_view(tmp_path, show):
    specs = {"plain": "plain", "a_rather_long_name_of_an_arm": "scaffold"}
    page = show(sl.run(specs, rows_of(tmp_path, 8), Model(helped_by_marks), tmp_path / "out", pictures=0))
    page.set_viewport_size({"width": 390, "height": 800})
    verdict = page.locator("#arms .tag").last.bounding_box()
    assert (
        verdict["x"] + verdict["width"] <= 390
        and page.locator("#arms").get_by_text("+100.0", exact=True).is_visible()
    )


def test_a_filter_is_of_the_chosen_arm_and_starts_at_its_first_card(tmp_path, show):
    def answer(number, marked):
        return sl.Reply("It is", "truncated") if (number < 30) == marked else "[[yes]]"

    page = show(
        sl.run(["plain", "scaffold"], rows_of(tmp_path, 34), Model(answer), tmp_path / "out", pictures=0)
    )
    page.locator(".card").nth(12).scroll_into_view_if_needed()
    page.select_option("#show", "truncated")
    assert page.inner_text("#count").startswith("30 of 34")
    assert 0 < page.locator(".card").first.bounding_box()["y"] < 200
    page.goto("about:blank")
    page.go_back()
    assert (page.input_value("#show"), page.inner_text("#count")[:2]) in (("all", "34"), ("truncated", "30"))


def test_a_search_says_when_texts_are_shortened(tmp_path, show):
    reply = f"{'a' * 15_000} needle {'b' * 15_000} [[yes]]"
    page = show(sl.run("plain", rows_of(tmp_path, 2), lambda _: reply, tmp_path / "out", pictures=0))
    page.fill("#search", "needle")
    assert "shortened" in page.inner_text("#count")


def test_the_drawn_answer_and_truth_can_be_hidden(tmp_path, show):
    rows = [row | {"answer": [40, 60, 44, 64]} for row in rows_of(tmp_path, 1)]
    page = show(sl.run("plain", rows, lambda _: "[[42, 62]]", tmp_path / "out", repeats=2))
    assert page.locator("figure svg").first.is_visible() and page.get_by_text("Repeat 2").is_visible()
    page.uncheck("#places")
    assert page.locator("figure svg").first.is_hidden()

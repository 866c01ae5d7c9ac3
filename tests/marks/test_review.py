import pytest

import scaffoldlang as sl
from benchmarks.screens import Marked, hidden
from scaffoldlang.authoring.review import review
from tests.marks.test_set_of_mark import screen
from tests.support import flat


def reviewed(text, image, marks=None, profile=None):
    spec, profile = sl.parse(text), profile or sl.Profile()
    out = spec.compile(image, marks=marks, profile=profile)
    found = review(spec, out, profile)
    return out, found.frames[0], [finding.code for finding in found.findings]


def test_the_default_marks_pass_on_a_screen():
    _, image, marks = screen()
    _, figures, codes = reviewed("marks {}", image, [*marks, None])
    assert codes == [] and "1 left out" in str(figures)


def test_labels_on_captions_are_reported_by_the_benchmarks_measure():
    _, image, marks = screen()
    out, figures, codes = reviewed("marks { placement: center }", image, marks)
    boxes, regions = zip(*((anchor.label_box, anchor.region) for anchor in out.scene.anchors), strict=True)
    assert codes == ["hidden"]
    assert figures.hidden_content == pytest.approx(
        hidden(image, Marked(out.image, [], boxes, regions)), abs=1e-3
    )


@pytest.mark.parametrize("block", ["dots { rows: 9, cols: 9 }", "grid { rows: 8, cols: 8 }"])
def test_other_marks_that_hide_a_screens_content_are_reported(block):
    assert "hidden" in reviewed(block, screen().image)[2]


def test_labels_in_other_regions_are_reported():
    cells = [{"box": [x, y, x + 8, y + 8]} for x in range(200, 320, 8) for y in range(200, 320, 8)]
    _, figures, codes = reviewed("marks { placement: center }", flat(1000, 800), cells)
    assert "astray" in codes and figures.astray > 20


def test_a_page_that_is_shrunk_past_reading_is_reported():
    _, image, marks = screen(height=6000)
    assert "small" in reviewed("marks {}", image, marks[::9], sl.Profile(max_side=1568))[2]

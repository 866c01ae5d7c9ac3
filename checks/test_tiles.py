"""A real page of 1280 x 9150 with 1,587 controls, cut for models that would shrink it."""

import json

import pytest

import scaffoldlang as sl
from scaffoldlang.backends.profiles import read_profile


@pytest.mark.parametrize("profile", [{}, {"size": [224, 224]}, "llava-1.5", "gpt-5.4", "claude-sonnet-4-5"])
def test_every_control_of_a_tall_page_has_one_label(shared, profile):
    marks = json.loads((shared / "data/screens/tall.marks.json").read_text())
    spec = sl.load("tiled").set({"marks.labels": "numbers"})
    out = spec.compile(
        shared / "data/screens/tall.png", "Click it.", marks=marks, profile=read_profile(profile)
    )
    places = set()
    while not out.done:
        places |= {(anchor.label, anchor.point) for anchor in out.scene.anchors}
        out = out.next("[[1500]]" if out.locate("1500") else "[[not found]]")
    assert len(places) == len(dict(places)) == len(marks)
    assert out.result.answer == pytest.approx(dict(places)["1500"], abs=0.001)

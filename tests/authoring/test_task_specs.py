"""The example specs for three tasks are short, and read the answers that they ask for."""

import pytest
from PIL import Image

import scaffoldlang as sl
from tests.authoring.watching import ROOT


@pytest.mark.parametrize(
    ("name", "replies", "answer"),
    [
        ("chart", ["It reaches [[82.5]]."], 82.5),
        ("click", ["[[8, L]]", "[[7, I]]", "[[4, G]]"], pytest.approx([1857, 1030], abs=15)),
        ("shelf", ["A has 1, B 3, C none and D 4: [[8]]"], 8),
    ],
)
def test_a_task_takes_at_most_fifteen_lines(name, replies, answer):
    path = ROOT / "examples" / f"{name}.scaf"
    assert len(path.read_text(encoding="utf-8").splitlines()) <= 15
    out = sl.load(path).compile(Image.new("RGB", (1920, 1080)), "Which?")
    for reply in replies:
        out = out.next(reply)
    assert out.result.answer == answer

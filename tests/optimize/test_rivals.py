import json

import pytest

import scaffoldlang as sl
from scaffoldlang.evaluation.statistics import holm
from tests.optimize.models import GUIDE, SPACE, Model, items
from tests.runs.studies import lines_of

ACCURACY = {(3, 4): 0.8, (5, 1): 0.1, (5, 2): 1, (5, 3): 0.7}


def rival(cols):
    return sl.parse(f"grid {{ rows: 5, cols: {cols} }}\n{GUIDE}")


def accuracy(variant):
    return ACCURACY.get(variant, 0.4)


def test_the_winner_meets_each_rival_on_the_held_out_items(tmp_path):
    model, data, rivals = Model(accuracy), items(190), list(map(rival, (1, 2, 3, 4)))
    found = sl.search(SPACE, data, model, 1100, tmp_path, against=rivals, holdout=0.55)

    held = {int(line["id"][1:]) for line in lines_of(tmp_path / "items.jsonl")}
    assert (len(found.arms), len(held), found.winner.name) == (6, 100, "best")
    assert len(model.seen) == found.total_calls <= 1100
    assert sorted(number for variant, number in model.seen if variant[0] == 5) == sorted([*held] * 4)

    def alone(baseline):
        return sl.run([baseline, found.best], [data[number] for number in held], Model(accuracy)).arms[1]

    plain = alone("plain")
    assert (found.delta, found.interval, found.p) == (plain.delta, plain.interval, plain.p)
    pairs = list(map(alone, rivals))
    assert [each.delta for each in found.rivals] == pytest.approx([pair.delta for pair in pairs])
    assert [each.p for each in found.rivals] == pytest.approx(holm([pair.p for pair in pairs]))
    assert found.rivals[0].interval == pytest.approx(pairs[0].interval, abs=0.02)
    assert [each.verdict for each in found.rivals] == ["helps", "hurts", "inconclusive", "helps"]

    stored = json.loads((tmp_path / "results.json").read_text())
    assert (stored["best_rival"], stored["rivals"][1]["value"]) == ("spec #2", 1)
    assert "the winner did worse than `spec #2`" in found.notes[-1]
    for name in ("tables.md", "tables.tex", "report.html"):
        assert "Against the best rival, spec" in (tmp_path / name).read_text()


@pytest.mark.parametrize(
    ("winner", "arms"), [("plain", ["plain", "cot"]), ("cot", ["plain", "cot", "cot #2"])]
)
def test_no_overlay_may_win_against_rivals(tmp_path, winner, arms):
    model = Model(lambda variant: 0.95 if variant == winner else 0.2)
    found = sl.search(SPACE, items(90), model, 400, tmp_path, against=["cot", rival(1)])
    assert [arm.name for arm in found.arms] == [*arms, "spec"]
    assert (found.winner.name, found.rivals[1].verdict) == (winner, "helps")
    assert found.conclusion.startswith("No variant did better") == (winner == "plain")


def test_a_search_stopped_among_the_rivals_goes_on(tmp_path):
    def search(model, out=None):
        return sl.search(SPACE, items(60), model, 250, out, against=[rival(1), rival(2)])

    whole = search(Model(accuracy))
    with pytest.raises(OSError, match="killed"):
        search(Model(accuracy, dies_at=whole.calls - 9), tmp_path)
    resumed = search(Model(accuracy), tmp_path)
    assert (resumed.rivals, resumed.calls) == (whole.rivals, 10)


def test_a_rivals_zoom_is_paid_for():
    zooming = sl.parse("grid { rows: 2 }\nzoom { steps: 2, size: 160 }")
    found = sl.search(SPACE, items(90), lambda messages: "[[A1]]", 150, against=zooming, follow_up=False)
    assert (found.arms[-1].turns, found.winner.n, found.cut_short) == (30, 10, False)


@pytest.mark.parametrize("text", ["grid { font_size: 400px }", "answer { type: integer }"])
def test_a_rival_that_cannot_be_used_is_refused_before_any_call(text):
    with pytest.raises(sl.InputError, match=r"does not fit|integer"):
        sl.search(SPACE, items(30), model := Model(), 200, against=sl.parse(text))
    assert not model.seen

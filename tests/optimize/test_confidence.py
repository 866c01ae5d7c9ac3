"""Confidence steadies a race without steering it, and tunes the fallback."""

import json
import random

import numpy as np
import pytest

import scaffoldlang as sl
from scaffoldlang.optimize.scores import softening
from tests.optimize.models import SPACE, items, variant_in
from tests.runs.studies import figures, lines_of, number_in, text_of


def saying(yes):
    return sl.Reply("[[yes]]" if yes > 0.5 else "[[no]]", probabilities={"yes": yes, "no": 1 - yes})


def test_being_surer_of_everything_gains_nothing():
    margins = np.random.default_rng(0).normal(1, 2, 50)
    shifts = softening(np.repeat([0, 1], 50), np.concatenate([margins, 9 * margins]))
    assert shifts[:50] == pytest.approx(shifts[50:])


def test_confidence_takes_luck_out_of_a_comparison():
    rng, variants = np.random.default_rng(0), np.repeat([0, 1], 12)
    hard, soft = [], []
    for _ in range(300):
        margins = np.tile(rng.normal(1, 2, 12), 2) + rng.logistic(size=24) + 0.5 * variants
        for gaps, scores in (
            (hard, 1.0 * (margins > 0)),
            (soft, (margins > 0) + softening(variants, margins)),
        ):
            gaps.append(scores[12:].mean() - scores[:12].mean())
    assert np.mean(soft) / np.std(soft) > 1.1 * np.mean(hard) / np.std(hard)


@pytest.mark.parametrize("seed", [0, 1])
def test_the_most_accurate_variant_wins_and_not_the_surest(seed):
    def model(messages):
        variant = variant_in(messages)
        luck = random.Random(f"{variant} {number_in(messages)}").random()
        if variant == (3, 4):
            return saying(0.52 if luck < 0.85 else 0.01)
        return saying(0.999 if luck < 0.6 else 0.499)

    found = sl.search(SPACE, items(150), model, 700, seed=seed, presets=False)
    assert found.best.variant == {"grid.rows": 3, "grid.cols": 4}


class Doubter:
    """On the whole picture it is unsure of, and wrong on, every fourth item. On a tile it is right."""

    def __init__(self, sure=saying):
        self.sure, self.calls = sure, 0

    def __call__(self, messages):
        self.calls += 1
        if "tile" in text_of(messages):
            return self.sure(0.99)
        return self.sure(0.9 + number_in(messages) / 2000 if number_in(messages) % 4 else 0.3)


TILES = sl.parse('tiles { rows: 2, cols: 2, whole: false }\nprompt { guide: "This is a tile." }')


def noisy(count):
    return [
        row | {"image": np.random.default_rng(n).integers(0, 255, (64, 64, 3), np.uint8)}
        for n, row in enumerate(items(count))
    ]


def test_a_search_tunes_the_fallback_and_says_what_it_saves(tmp_path):
    given = {"budget": 700, "out": tmp_path, "presets": False, "against": "cot", "pictures": 0}
    found = sl.search(TILES, noisy(120), model := Doubter(), **given)
    held = [int(line["id"][1:]) for line in lines_of(tmp_path / "items.jsonl")]
    unsure = sum(number % 4 == 0 for number in held) / len(held)

    assert [arm.name for arm in found.arms] == ["plain", "best", "cot", "fallback"]
    assert (found.best, found.winner.name, [rival.name for rival in found.rivals]) == (TILES, "best", ["cot"])
    assert 0.7 < found.fallback.threshold < 0.96 and found.fallback.costly == TILES
    assert found.saving.delta == 0 and 1 + 4 * unsure <= found.saving.calls < 4
    assert model.calls == found.calls <= 700 and not found.cut_short
    assert [gain["name"] for gain in json.loads((tmp_path / "results.json").read_text())["gains"]][-2:] == [
        "fallback",
        "best",
    ]
    assert f"--fallback plain,best.scaf,{found.fallback.threshold}" in (tmp_path / "report.html").read_text()
    assert figures(sl.rescore(tmp_path, pictures=0)) == figures(found)
    assert sl.search(TILES, noisy(120), Doubter(), **given).saving == found.saving


def test_the_held_out_items_have_no_say_in_the_threshold(tmp_path):
    first = sl.search(TILES, noisy(90), Doubter(), 500, tmp_path, presets=False, pictures=0)
    held = {int(line["id"][1:]) for line in lines_of(tmp_path / "items.jsonl")}

    def changed(messages):
        return saying(0.02) if number_in(messages) in held else Doubter()(messages)

    assert sl.search(TILES, noisy(90), changed, 500, presets=False).fallback == first.fallback is not None


def test_a_model_without_confidence_gets_no_fallback():
    found = sl.search(TILES, noisy(90), Doubter(lambda yes: saying(yes).text), 500, presets=False)
    assert (found.best, found.fallback, found.to_json()["fallback"]) == (TILES, None, None)
    assert "The winner takes 4.0 calls an item, and plain 1.0" in repr(found)

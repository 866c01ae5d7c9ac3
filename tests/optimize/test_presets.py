"""A search starts from the presets, and weighs each variant by its calls."""

import random

import pytest
from PIL import Image

import scaffoldlang as sl
from scaffoldlang.optimize.presets import PRESETS
from tests.optimize.models import SPACE, Model, items
from tests.runs.studies import text_of

WORDING = {
    "viser": "row by row, following",
    "scaffold": "Work by these rules",
    "grounding_rows": "one at a time",
}


def names(found):
    return {standing.name: standing for standing in found.standings}


def guessing(messages):
    return random.Random(str(messages)).choice(["[[yes]]", "[[no]]"])


@pytest.mark.parametrize("preset", PRESETS, ids=lambda preset: preset.name)
def test_a_presets_offspring_begin_with_the_preset_itself(preset):
    parent = sl.load(preset.name)
    first, *others = (variant.settings for variant in parent.set(preset.offspring).variants())
    assert first == parent.settings and others and first not in others


@pytest.mark.parametrize(("preset", "seed"), [("viser", 0), ("scaffold", 1)])
def test_a_preset_that_is_much_the_best_is_found_in_1200_calls(preset, seed):
    def model(messages):
        text = text_of(messages[:1]) + text_of(messages)
        return (
            "[[yes]]"
            if random.Random(text).random() < (0.85 if WORDING[preset] in text else 0.5)
            else "[[no]]"
        )

    found = sl.search("general", items(300), model, 1200, seed=seed, max_calls=2)
    assert WORDING[preset] in str(found.best) and found.verdict == "helps"
    assert found.to_json()["best"]["from"] == preset
    assert len(found.standings) < 1200 / 10


def test_a_winning_preset_is_stored_whole_and_its_offspring_race(tmp_path):
    def model(messages):
        text = text_of(messages)
        return "[[yes]]" if WORDING["viser"] in text and random.Random(text).random() < 0.9 else "[[no]]"

    found = sl.search(SPACE, items(90), model, 400, tmp_path, pictures=0)
    assert {"scaffold", "grounding_rows", "grounding_grid", "viser"} < names(found).keys()
    assert sum(name.startswith("viser[") for name in names(found)) > 2
    assert sl.load(tmp_path / "best.scaf") == found.best == sl.rescore(tmp_path, pictures=0).best
    again = sl.search(SPACE, items(90), model, 400, tmp_path, pictures=0)
    assert (again.calls, again.standings) == (0, found.standings)


@pytest.mark.parametrize(
    ("change", "preset"),
    [
        ({"marks": [{"box": [10, 10, 80, 80]}]}, "set_of_mark"),
        ({"image": [Image.new("RGB", (160, 160), color) for color in ("red", "blue")]}, "scaffold_pair"),
        ({"answer": [0, 0, 80, 80], "task": "click"}, "mark_grid"),
    ],
)
def test_a_preset_races_only_on_data_that_it_suits(change, preset):
    data = [row | change for row in items(24)]
    if "image" in change:
        data = [
            row | {"image": [own["image"], own["image"].rotate(9)]}
            for row, own in zip(data, items(24), strict=True)
        ]
    raced = names(sl.search(SPACE, data, guessing, 200, max_calls=2)).keys()
    assert raced & {"set_of_mark", "scaffold_pair", "mark_grid"} == {preset}


def test_no_preset_is_dearer_than_the_space_unless_the_user_allows_it():
    def raced(**options):
        return {
            name: each.calls
            for name, each in names(sl.search(SPACE, items(45), guessing, 300, **options)).items()
        }

    assert set(raced().values()) == {1}
    allowed = raced(max_calls=5)
    assert allowed["tiled"] == max(allowed.values()) == 5
    assert "viser" not in raced(presets=False)


def test_the_cap_on_calls_counts_the_tiles_of_these_pictures():
    model = sl.model(guessing, profile=sl.Profile(size=(40, 40)))
    found = sl.search(
        sl.parse("variant few { tiles { rows: 2, cols: 2 } }\nvariant many { tiles {} }"),
        items(30),
        model,
        300,
        max_calls=5,
    )
    assert {drop.name for drop in found.dropped if drop.cause == "costly"} == {
        "spec[many]",
        "tiled",
    }
    assert max(standing.calls for standing in found.standings) == 5


def test_a_space_that_is_named_as_a_preset_keeps_its_arms_apart():
    found = sl.search(SPACE.named("viser"), items(30), Model(), 200)
    assert "viser #2" in names(found) and len(names(found)) == len(found.standings)


def test_calls_that_a_cheap_winners_test_does_not_need_go_to_the_race():
    def model(messages):
        return "[[yes]]" if WORDING["viser"] in text_of(messages) else "[[no]]"

    found = sl.search(sl.parse("tiles { at_least: 2..3 }"), items(90), model, 500, cache=False)
    assert found.standings[0].calls == 1 and found.winner.n == 30
    assert sum(each.items * each.calls for each in found.standings) > 400


def test_the_report_says_if_the_budget_gave_dear_variants_little_chance():
    found = sl.search(sl.parse("tiles { at_least: 2 }"), items(90), lambda _: "[[yes]]", 130)
    assert found.course.endswith("a larger budget may find one of those better. The winner is plain.")

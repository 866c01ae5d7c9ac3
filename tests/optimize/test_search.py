import asyncio
import json
import re
import shutil
from pathlib import Path

import pytest

import scaffoldlang as sl
from scaffoldlang.core.message import Reply
from tests.optimize.models import SPACE, Known, Model, items, variant_in
from tests.runs.studies import figures, lines_of, number_in, text_of


def test_finds_the_best_variant_and_tests_it_on_unseen_clusters(tmp_path):
    model, data = Model(), items(180, each=2)
    found = sl.search(SPACE, data=data, model=model, budget=600, out=tmp_path)

    assert found.best.variant == {"grid.rows": 3, "grid.cols": 4}
    assert found.verdict == "helps"
    assert found.interval[0] < 0.5 < found.interval[1]
    assert 550 < len(model.seen) == found.calls <= 600
    held = {int(line["id"][1:]) for line in lines_of(tmp_path / "items.jsonl")}
    race, test = model.seen[: -2 * len(held)], model.seen[-2 * len(held) :]
    assert len(held) == found.winner.n == 60
    assert not {number // 2 for _, number in race} & {number // 2 for number in held}
    assert set(test) == {(variant, number) for variant in ("plain", (3, 4)) for number in held}
    assert {"plain", "cot"} < {variant for variant, _ in race}

    assert sl.load(tmp_path / "best.scaf") == found.best
    assert (tmp_path / "best.scaf").read_text().startswith("// Against plain on 60 held-out items: +")
    assert json.loads((tmp_path / "results.json").read_text())["best"] == found.best.variant
    again = sl.run(["plain", tmp_path / "best.scaf"], [data[number] for number in held], Model())
    assert again.arms[1].delta == found.delta


@pytest.mark.parametrize(
    ("name", "verdict", "best"), [("plain", "inconclusive", {}), ("cot", "helps", {"prompt.cot": "before"})]
)
def test_no_overlay_may_win(tmp_path, name, verdict, best):
    found = sl.search(
        SPACE, items(90), Model(lambda variant: 0.95 if variant == name else 0.3), 250, tmp_path
    )
    assert sl.load(tmp_path / "best.scaf") == found.best == sl.load(name)
    assert (found.verdict, found.to_json()["best"]) == (verdict, best)


def test_a_tie_goes_to_plain():
    assert sl.search(SPACE, items(30), Model(lambda variant: 1), 100).best == sl.load("plain")


def test_the_result_does_not_depend_on_concurrency_or_the_cache():
    def search(seed=0, **options):
        return sl.search(SPACE, items(60), Known(Model()), 200, seed=seed, **options)

    alone, other = search(concurrency=1, cache=False), search(seed=1)
    partly, wholly = search(concurrency=16), search()
    assert figures(alone) == figures(partly) == figures(wholly) != figures(other)
    assert alone.calls > partly.calls > wholly.calls == 0


@pytest.mark.parametrize("dies_at", [2, 70, 185])
def test_a_stopped_search_goes_on_to_the_same_result(tmp_path, dies_at):
    whole = sl.search(SPACE, items(60), Model(), 200)
    with pytest.raises(OSError, match="killed"):
        sl.search(SPACE, items(60), Model(dies_at=dies_at), 200, tmp_path)
    resumed, finished = (sl.search(SPACE, items(60), Model(), 200, tmp_path) for _ in range(2))
    assert figures(whole) == figures(resumed) == figures(finished)
    assert (resumed.calls, finished.calls) == (whole.calls - dies_at + 1, 0)
    assert finished.total_calls == whole.calls + 1


def test_the_budget_holds_over_many_kills_and_the_test_is_still_paid_for(tmp_path):
    calls = 0
    for _ in range(12):
        with pytest.raises(OSError, match="killed"):
            sl.search(SPACE, items(60), Model(dies_at=8), 150, tmp_path, presets=False)
        calls += 8
    found = sl.search(SPACE, items(60), Model(), 150, tmp_path, presets=False)
    assert calls + found.calls == found.total_calls == 150
    assert found.winner.n == 20


def test_zoom_calls_count():
    seen = []

    def model(messages):
        seen.append(text := text_of(messages))
        return "[[A1]]" if "Do not answer yet" in text else "[[yes]]" if "crop" in text else "[[no]]"

    found = sl.search(sl.parse("grid { rows: 2..3 }\nzoom { steps: 0..2, size: 160 }"), items(90), model, 150)
    assert 120 < len(seen) == found.calls <= 150
    assert found.best.settings.zoom.steps > 0
    assert found.verdict == "helps"


def test_judge_calls_and_their_second_tries_count():
    def search(**options):
        asked = []

        def model(messages):
            asked.append("model")
            return f"[[{'a cup' if variant_in(messages) == (2, 2) else 'a bowl'} of {variant_in(messages)}]]"

        def judge(messages):
            asked.append("judge")
            if number_in(messages) % 10 == 0:
                return "Hard to say."
            return "[[1]]" if "a cup" in text_of(messages) else "[[0]]"

        found = sl.search(
            SPACE, items(60, answer="a mug"), model, 400, judge=judge, allow_missing=True, **options
        )
        assert 350 < len(asked) == found.calls <= 400
        assert found.spent.judge_calls == asked.count("judge") > asked.count("model")
        return found

    found = search()
    assert found.best.variant == {"grid.rows": 2, "grid.cols": 2}
    assert not found.complete and found.to_json()["failures"][0]["missing"]
    assert "into a new folder" in "".join(found.notes)


def test_variants_that_cannot_race_are_dropped_and_counted():
    space = sl.parse(
        """
        variant fine { grid { rows: 2..3, cols: 2 } }
        variant huge { grid { font_size: 300px | 400px } }
        variant counting { answer { type: integer } }
        variant unlabelled { answer { coordinates: labels } }
        variant unseen {
          grid { color: red | blue | green }
          prompt { images: [original], guide: "rows=9 cols=9" }
        }
        variant bare {}
        """
    )
    model = Model(lambda variant: 0.5)
    found = sl.search(space, items(30), model, 300)
    assert found.to_json()["dropped"] == {"undrawable": 2, "contradictory": 2, "duplicate": 3}
    assert {standing.variant.get("variant") for standing in found.standings} == {None, "fine", "unseen"}
    assert found.dropped[-1] == ("spec[bare]", "duplicate", "sends the same as plain")


def test_variants_that_differ_only_on_later_pictures_or_turns_are_kept():
    data = items(12)
    for row in data[::2]:
        row["image"] = row["image"].point(lambda level: level // 8 + 224)
    space = sl.parse("grid { color: black | white | binary }\nzoom { radius: 0 | 1 }")
    assert not sl.search(space, data, lambda messages: "[[A1]]", 60).dropped


def test_a_space_with_nothing_to_race_is_refused_before_any_call():
    with pytest.raises(sl.InputError, match=r"no variant of the space can be used(.|\n)*does not fit"):
        sl.search(sl.parse("grid { font_size: 300px | 400px }"), items(30), model := Model(), 300)
    assert not model.seen


def test_a_vast_space_is_sampled():
    space = SPACE.set({"grid.rows": "2..5", "canvas.max_side": "100..4000", "canvas.min_side": "16..240"})
    found = sl.search(space, items(120), Model(lambda variant: 0.9 if variant[0] == 5 else 0.3), 400)
    assert space.variant_count > 10**7
    assert (found.best.variant["grid.rows"], found.verdict) == (5, "helps")


def test_a_variant_that_the_server_rejects_does_not_win():
    def model(messages):
        return Reply("", "failed", "too large") if variant_in(messages)[0] == 4 else Model()(messages)

    assert sl.search(SPACE, items(90), model, 400).best.variant == {"grid.rows": 3, "grid.cols": 4}


def test_a_server_that_rejects_everything_stops_the_search_and_frees_the_folder(tmp_path):
    with pytest.raises(sl.ScaffoldError, match=r"calls in a row were turned down: no such model"):
        sl.search(
            SPACE, items(60), Known(lambda _: Reply("", "failed", "no such model"), "typo"), 200, tmp_path
        )
    found = sl.search(SPACE, items(60), Known(Model()), 200, tmp_path)
    assert found.calls == found.total_calls


def test_an_unreadable_picture_is_left_out():
    data = items(30)
    for row in data[::5]:
        row["image"] = b"not a picture " + row["id"].encode()
    found = sl.search(SPACE, data, model := Model(), 200)
    assert all(number % 5 for _, number in model.seen)
    assert found.winner.n + len(found.excluded) == 10


def test_common_settings_reach_plain_and_cot():
    prompts = []
    sl.search(
        SPACE,
        items(12),
        lambda m: prompts.append(text_of(m)) or "yes",
        60,
        common={"answer.instruction": "none"},
    )
    assert "Is item" in min(prompts, key=len)
    assert not any("[[" in prompt for prompt in prompts)


def test_a_score_function_decides_the_winner():
    def model(messages):
        return f"[[{sum(variant) if isinstance(variant := variant_in(messages), tuple) else 0}]]"

    found = sl.search(SPACE, items(45, answer=8), model, 250, score=lambda answer, truth: answer / 100)
    assert found.best.variant == {"grid.rows": 4, "grid.cols": 4}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"budget": 90}, "its budget is 80"),
        ({"seed": 1}, "its seed is 0"),
        ({"model": Model(lambda variant: 0.5)}, "its replies are from another function"),
        ({"against": "viser"}, "its rivals differ"),
        ({"space": SPACE.set({"grid.rows": 2})}, "its space differs"),
        ({"data": items(21)}, "its data differs"),
        ({"model": Known(Model())}, "it has model = a function"),
        ({"common": {"canvas.max_side": 100}}, "differs|other settings"),
    ],
)
def test_a_folder_holds_one_search(tmp_path, change, message):
    given = {"space": SPACE, "data": items(20), "model": Model(), "budget": 80, "out": tmp_path}
    sl.search(**given)
    before = (tmp_path / "best.scaf").read_bytes()
    with pytest.raises(sl.InputError, match=message):
        sl.search(**given | change)
    assert (tmp_path / "best.scaf").read_bytes() == before


def test_a_race_is_not_resumed_with_another_score(tmp_path):
    given = SPACE, items(20), Model(), 80, tmp_path
    sl.search(*given, score=lambda answer, truth: answer == truth)
    assert sl.search(*given, score=lambda answer, truth: answer == truth).calls == 0
    with pytest.raises(sl.InputError, match="`score` is another function"):
        sl.search(*given, score=lambda answer, truth: answer != truth)


def test_a_run_or_a_users_file_is_not_overwritten(tmp_path):
    sl.run("plain", items(3), Model(), tmp_path / "run")
    (tmp_path / "best.scaf").write_text("dots {}")
    for folder, message in ((tmp_path / "run", "holds a run"), (tmp_path, "holds a best.scaf")):
        with pytest.raises(sl.InputError, match=message):
            sl.search(SPACE, items(20), Model(), 80, folder)
    assert (tmp_path / "best.scaf").read_text() == "dots {}"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"budget": 0}, "`budget` is a whole number"),
        ({"budget": None}, "`budget` is a whole number"),
        ({"budget": 99.5}, "`budget` is a whole number"),
        ({"holdout": 30}, "`holdout` is a share"),
        ({"data": items(20, each=20)}, "all share one picture"),
        ({"common": {"canvas.max_side": "100..200"}}, "takes one value"),
    ],
)
def test_bad_input_is_refused_before_any_call(change, message):
    with pytest.raises(sl.InputError, match=message):
        sl.search(**{"space": SPACE, "data": items(20), "model": (model := Model()), "budget": 80} | change)
    assert not model.seen


def test_too_small_a_budget_is_told_one_that_will_do():
    with pytest.raises(sl.InputError, match="needs at least") as error:
        sl.search(SPACE, items(60, each=6), Model(), 20)
    enough = int(re.search(r"at least (\d+)", str(error.value))[1])
    assert sl.search(SPACE, items(60, each=6), Model(), enough).calls <= enough


def test_a_folder_of_format_1_still_opens(tmp_path):
    out = shutil.copytree(Path(__file__).parent / "format_1", tmp_path / "out")
    found = sl.search(SPACE, items(9), model := Model(), 30, out, same_functions=True)
    assert (found.best.variant, found.total_calls, model.seen) == ({"grid.rows": 2, "grid.cols": 4}, 28, [])


def test_a_kill_cannot_take_the_whole_test_with_it(tmp_path):
    before_test = sl.search(SPACE, items(60), Model(), 120).calls - 40
    model = Model()

    async def dying(messages):
        if len(model.seen) < before_test:
            return model(messages)
        await asyncio.sleep(0.5)
        raise OSError("killed")

    with pytest.raises(OSError, match="killed"):
        sl.search(SPACE, items(60), dying, 120, tmp_path, concurrency=64)
    found = sl.search(SPACE, items(60), Model(), 120, tmp_path, same_functions=True)
    assert (found.total_calls, found.cut_short) == (120, True)
    assert 14 <= found.winner.n < 20
    assert "the test was cut short" in found.notes[-1]


def test_an_unfinished_race_of_format_1_goes_on_from_its_rounds(tmp_path):
    out = shutil.copytree(Path(__file__).parent / "format_1", tmp_path / "out")
    for name in ("items.jsonl", "manifest.json", "records.jsonl"):
        (out / name).unlink()
    rounds = out / "race" / "rounds.jsonl"
    rounds.write_text(rounds.read_text().splitlines(keepends=True)[0])
    (out / "race" / "ledger.jsonl").write_text('{"key": "calls", "value": 22}\n')
    for calls in (6, 0):
        found = sl.search(SPACE, items(9), model := Model(), 30, out, same_functions=True)
        assert (found.best.variant, found.total_calls) == ({"grid.rows": 2, "grid.cols": 4}, 28)
        assert len(model.seen) == calls

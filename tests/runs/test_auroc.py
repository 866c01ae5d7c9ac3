"""AUROC tells a better ranking from a shift towards "yes", and no failure raises it."""

import csv
import json

import numpy as np
import pytest

import scaffoldlang as sl
from scaffoldlang.runs.auroc import Ranked, RankedItem, aurocs
from scaffoldlang.runs.record import Record, RecordKey
from scaffoldlang.runs.replay import replay
from tests.runs.studies import Model, rows_of
from tests.support import COFFEE

COUNT = 40
IS_YES = np.arange(COUNT) % 2 == 0
LOGITS = np.round(np.random.default_rng(0).normal(IS_YES * 1.5 - 2.5), 1)


def by_pairs(scores, is_yes):
    gaps = scores[is_yes][:, None] - scores[~is_yes]
    return (np.sign(gaps).mean() + 1) / 2


def shifted(number, marked):
    yes = 1 / (1 + np.exp(-LOGITS[number] - 1.75 * marked))
    return sl.Reply("yes" if yes > 0.5 else "no", probabilities={"yes": yes})


def run(tmp_path, answer, **options):
    rows = rows_of(tmp_path, COUNT, each=2)
    rows = [row | {"answer": "yes" if truth else "no"} for row, truth in zip(rows, IS_YES, strict=True)]
    return sl.run(["plain", "scaffold"], rows, model=Model(answer), out=tmp_path / "run", **options)


def test_a_shift_towards_yes_changes_accuracy_alone(tmp_path):
    results = run(tmp_path, shifted)
    plain, marked = results.arms
    assert marked.delta > 0.1
    assert plain.auroc.value == marked.auroc.value == pytest.approx(by_pairs(LOGITS, IS_YES))
    assert marked.auroc.interval[0] < marked.auroc.delta == 0 < marked.auroc.interval[1]
    assert "AUROC" in repr(results)
    saved = json.loads((tmp_path / "run" / "results.json").read_text())["arms"][1]["auroc"]
    with (tmp_path / "run" / "results.csv").open(encoding="utf-8-sig") as file:
        row = list(csv.DictReader(file))[1]
    assert [float(row["auroc_low"]), float(row["auroc_high"])] == saved["value_interval"]
    assert sl.rescore(tmp_path / "run").arms[1].auroc == marked.auroc


@pytest.mark.parametrize(
    "fault",
    [
        "I cannot tell",
        None,
        sl.Reply("", "failed", "too large"),
        sl.Reply("", "failed", "down", transient=True),
        "no",
    ],
)
def test_dropping_the_worst_answer_does_not_raise_it(tmp_path, fault):
    worst = np.flatnonzero(IS_YES)[LOGITS[IS_YES].argmin()]
    arms = run(
        tmp_path, lambda number, marked: fault if marked and number == worst else shifted(number, marked)
    ).arms
    assert arms[1].auroc.delta <= 0


def test_an_outage_of_the_baseline_is_no_gain(tmp_path):
    down = sl.Reply("", "failed", "down", transient=True)
    arms = run(
        tmp_path, lambda number, marked: down if number < 3 and not marked else shifted(number, marked)
    ).arms
    assert arms[1].auroc.delta <= 0


def test_an_arm_without_probabilities_has_none(tmp_path):
    plain, marked = run(tmp_path, lambda number, marked: shifted(number, marked) if marked else "no").arms
    assert (plain.auroc, marked.auroc.delta) == (None, None)


def items_of(scores, is_yes, each):
    return [
        RankedItem(str(at // each), bool(truth), [[Ranked(score, score, True)]])
        for at, (score, truth) in enumerate(zip(scores, is_yes, strict=True))
    ]


def test_copies_within_a_cluster_do_not_narrow_the_interval():
    (once,), (copied,) = (aurocs(items_of(LOGITS.repeat(n), IS_YES.repeat(n), n), 0) for n in (1, 5))
    assert copied.value_interval == pytest.approx(once.value_interval)


def test_one_truth_alone_has_none_and_a_perfect_few_are_not_certain():
    assert aurocs(items_of([0.2, 0.9], [True, True], 1), 0) == [None]
    (perfect,) = aurocs(items_of(IS_YES[:8] * 1.0, IS_YES[:8], 1), 0)
    assert perfect.value_interval[0] < 0.8 < perfect.value == 1


def test_a_replay_gives_the_probabilities_back():
    start = sl.load("plain").set({"answer.type": "yes_no"}).compile(COFFEE, "Is there a cup?")
    out = start.next(sl.Reply("yes", probabilities={"yes": 0.7, "no": 0.1}))
    stored = json.loads(json.dumps(Record.of(RecordKey("q", "plain", 0, ""), out).to_json()))
    *_, replayed = replay(start, Record(**stored))
    assert replayed.result.confidence == stored["confidence"] == pytest.approx(0.875)

import itertools
import tracemalloc

import numpy as np
import pytest
from scipy import stats

from benchmarks.calibration import DESIGNS, simulate
from scaffoldlang.core.errors import InputError
from scaffoldlang.evaluation import statistics
from scaffoldlang.evaluation.statistics import compare, compare_on, holm
from scaffoldlang.evaluation.tasks.base import Task, TaskOptions

_, KEYS, ACCURACY = DESIGNS["single"]


def pairs(wins=0, losses=0, both=0, neither=0):
    outcomes = [(0, 1)] * wins + [(1, 0)] * losses + [(1, 1)] * both + [(0, 0)] * neither
    return [[(right, 1) for right in arm] for arm in zip(*outcomes, strict=True)]


def effect(arms, **options):
    return compare(arms, KEYS, ACCURACY, **options)[1].effect


def drawn(name, clusters, lifts):
    draw, keys, formula = DESIGNS[name]
    return draw(np.random.default_rng(1), clusters, np.array(lifts, float)), keys, formula


def test_six_wins_and_three_losses_in_fifty_pairs_prove_nothing():
    baseline, arm = compare(pairs(6, 3, 30, 11), KEYS, ACCURACY)
    assert (baseline.value, arm.value, baseline.effect) == (0.66, 0.72, None)
    assert arm.effect.delta == pytest.approx(0.06)
    assert arm.effect.p == pytest.approx(260 / 512)
    assert arm.effect.interval == pytest.approx((-0.06, 0.18), abs=0.015)
    assert arm.effect.verdict == "inconclusive"


@pytest.mark.parametrize(("wins", "losses"), [(1, 0), (5, 5), (3, 17), (520, 440), (2000, 2100)])
def test_independent_items_get_mcnemars_exact_p(wins, losses):
    found = effect(pairs(wins, losses, both=7))
    assert found.exact
    assert found.p == pytest.approx(stats.binomtest(wins, wins + losses).pvalue)


@pytest.mark.parametrize("name", DESIGNS)
def test_p_matches_trying_every_swap(name, monkeypatch):
    counts, keys, formula = drawn(name, 11, [0, 0.6])

    def gap(swaps):
        first, second = np.where(np.array(swaps)[:, None], counts[::-1], counts).sum(axis=1)
        return abs(
            formula(dict(zip(keys, second, strict=True))) - formula(dict(zip(keys, first, strict=True)))
        )

    gaps = np.array([gap(swaps) for swaps in itertools.product([False, True], repeat=11)])
    expected = np.mean(gaps >= gaps[0] - 1e-12)
    assert compare(counts, keys, formula)[1].effect.p == pytest.approx(expected)
    monkeypatch.setattr(statistics, "MAX_EXACT", 1)
    sampled = compare(counts, keys, formula)[1].effect
    assert not sampled.exact
    assert sampled.p == pytest.approx(expected, abs=0.02)


def test_many_clusters_get_the_plain_paired_bootstrap():
    counts, keys, formula = drawn("clustered", 400, [0, 0.3])
    oracle = stats.bootstrap(
        (counts[1, :, 0] - counts[0, :, 0], counts[0, :, 1]),
        lambda gained, n, axis: gained.sum(axis) / n.sum(axis),
        paired=True,
        method="percentile",
        rng=0,
    )
    found = compare(counts, keys, formula)[1].effect
    assert found.interval == pytest.approx(tuple(oracle.confidence_interval), abs=0.002)


@pytest.mark.parametrize("df", [1, 2, 4, 19, 300, 50_000])
def test_students_percentile(df):
    assert statistics._student(df) == pytest.approx(stats.t.ppf(0.975, df), rel=1e-3)


def test_asking_the_same_question_again_adds_no_evidence():
    once = pairs(4, 0, 10, 6)
    found = effect(np.array(once) * 10)
    assert (found.p, found.verdict) == (pytest.approx(0.125), "inconclusive")
    assert found.interval == pytest.approx(effect(once).interval)
    assert effect(pairs(40, 0, 100, 60)).verdict == "helps"


def test_the_verdict_follows_the_metrics_direction():
    gain, loss = pairs(20, 2, 30), pairs(2, 20, 30)
    assert [effect(arms).verdict for arms in (gain, loss)] == ["helps", "hurts"]
    assert [effect(arms, higher_is_better=False).verdict for arms in (gain, loss)] == ["hurts", "helps"]
    assert effect(gain, higher_is_better=False).delta > 0


def test_holm_steps_down():
    assert holm([0.01, 0.04, 0.03, 0.005, 0.9]) == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.9])
    assert holm([0.6, 0.7]).tolist() == [1, 1]


def test_a_narrow_win_does_not_survive_being_one_of_many():
    baseline, arm = pairs(6, 0, 30, 14)
    assert effect([baseline, arm]).verdict == "helps"
    among = effect([baseline, arm, baseline, baseline])
    assert (among.p_uncorrected, among.p) == pytest.approx((1 / 32, 3 / 32))
    assert among.verdict == "inconclusive"


def test_a_large_effect_is_found_among_more_arms_than_permutations(monkeypatch):
    monkeypatch.setattr(statistics, "PERMUTATIONS", 20)
    counts, keys, formula = drawn("f1", 40, [0, 3, *[0] * 30])
    assert compare(counts, keys, formula)[1].effect.verdict == "helps"


@pytest.mark.parametrize("n", [2, 5, 50, 1000])
def test_no_disagreement_leaves_room_for_some(n):
    arm = compare(pairs(both=n), KEYS, ACCURACY)[1]
    wilson = stats.binomtest(n, n).proportion_ci(method="wilson")
    assert arm.interval == pytest.approx(tuple(wilson))
    assert arm.effect.interval == pytest.approx((wilson.low - 1, 1 - wilson.low))
    assert (arm.effect.delta, arm.effect.p, arm.effect.verdict) == (0, 1, "inconclusive")


def test_a_few_wins_leave_room_for_a_loss():
    for arms in (pairs(1, both=49), pairs(3, both=47), pairs(3, both=1)):
        assert effect(arms).interval[0] < 0
    assert effect(pairs(5)).verdict == "inconclusive"


def test_one_cluster_says_nothing():
    arm = compare([[(0, 500)], [(500, 500)]], KEYS, ACCURACY)[1]
    assert (arm.interval, arm.effect.interval, arm.effect.p) == ((0, 1), (-1, 1), 1)


def test_one_arm_has_an_interval_and_no_effect():
    (only,) = compare(pairs(both=30, neither=20)[:1], KEYS, ACCURACY)
    assert only.interval == pytest.approx((0.46, 0.74), abs=0.015)
    assert only.effect is None


def test_results_follow_the_seed_and_not_the_order_of_clusters():
    counts, keys, formula = drawn("f1", 60, [0, 0.2, 0])
    first = compare(counts, keys, formula, seed=3)
    assert compare(counts[:, ::-1], keys, formula, seed=3) == first
    assert compare(counts, keys, formula, seed=-3) != first


def test_a_task_is_compared_on_its_headline():
    class Errors(Task):
        headline, higher_is_better = "errors", False

        def items(self, row):
            return []

        def formulas(self, totals):
            return {"accuracy": ACCURACY(totals), "errors": 1 - ACCURACY(totals) + totals["absent"]}

    task = Errors(TaskOptions())
    arms = [
        [task.count([{"score": right, "categories": [str(i % 2)]}]) for i, (right, _) in enumerate(arm)]
        for arm in pairs(20, 0, 20, 10)
    ]
    baseline, arm = compare_on(task, arms)
    assert (baseline.value, arm.value, arm.effect.verdict) == (0.6, pytest.approx(0.2), "helps")


@pytest.mark.parametrize(
    ("arms", "message"),
    [
        ([], "nothing to compare"),
        ([[], []], "nothing to compare"),
        ([[(1, 1)], [(1, 1), (0, 1)]], "same clusters"),
        ([[(np.nan, 1)], [(1, 1)]], "finite"),
    ],
)
def test_bad_counts_are_refused(arms, message):
    with pytest.raises(InputError, match=message):
        compare(arms, KEYS, ACCURACY)


def test_memory_does_not_hold_every_resample():
    counts, keys, formula = drawn("f1", 10_000, [0, 0])
    tracemalloc.start()
    compare(counts, keys, formula)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 10_000 * statistics.RESAMPLES / 2


@pytest.mark.parametrize(
    ("name", "arms", "runs"), [("clustered", 2, 400), ("f1", 2, 300), ("single", 25, 40)]
)
def test_with_no_effect_verdicts_are_rare_and_intervals_cover(name, arms, runs):
    rates = simulate(name, 30, arms, runs)
    assert stats.binomtest(round(rates.verdicts * runs), runs, 0.05, alternative="greater").pvalue > 0.05
    assert rates.deltas_covered == pytest.approx(0.95, abs=0.03)
    assert rates.values_covered == pytest.approx(0.95, abs=0.03)

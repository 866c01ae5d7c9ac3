"""The algorithm alone, on scores that cost nothing."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scaffoldlang.evaluation.tasks.base import TaskOptions
from scaffoldlang.evaluation.tasks.registry import task_class
from scaffoldlang.optimize.allocator import Allocator
from scaffoldlang.optimize.scores import worths
from scaffoldlang.optimize.space import Dimension, SearchSpace
from scaffoldlang.optimize.surrogate import Observations, Surrogate


def lineup_of(*sizes):
    return SearchSpace([[Dimension(f"key{at}", size, int) for at, size in enumerate(sizes)]])


def winner(lineup, merit, calls, seed=0, clusters=200, scale=1):
    """`merit(variants)` is in logits."""
    rng = np.random.default_rng(seed)
    race, ease = Allocator(lineup, [1] * clusters, lambda _: 1, calls, seed), rng.normal(0, 1.5, clusters)
    asked, right = np.zeros((0, 2), int), np.zeros(0)
    while pairs := race.next_round(calls - len(asked)):
        variants, met = np.transpose(pairs)
        asked = np.vstack([asked, pairs])
        right = np.append(right, rng.logistic(size=len(pairs)) < merit(variants) + ease[met])
        race.learn(Observations(*asked.T, right * scale))
    return race.standings()[0]


@settings(max_examples=25)
@given(st.lists(st.integers(1, 30), min_size=1, max_size=30), st.integers(0, 600), st.integers(0, 99))
def test_no_pair_is_asked_twice_or_past_the_budget(sizes, calls, seed):
    rng = np.random.default_rng(seed)
    prices = [1, *rng.choice([None, 1, 3], 11)]
    race, asked, left = Allocator(lineup_of(3, 4), sizes, prices.__getitem__, calls, seed, [0]), [], calls
    while pairs := race.next_round(left):
        asked += pairs
        left -= sum(prices[variant] * sizes[cluster] for variant, cluster in pairs)
        race.learn(Observations(*np.transpose(asked), np.sin(np.arange(len(asked)))))
    assert left >= 0
    assert len(set(asked)) == len(asked)


def test_a_large_budget_asks_everything_once_and_stops():
    race, asked = Allocator(lineup_of(5), [1] * 20, lambda _: 1, 10_000), []
    while pairs := race.next_round(10_000 - len(asked)):
        asked += pairs
    assert sorted(asked) == [(variant, cluster) for variant in range(5) for cluster in range(20)]


def test_evidence_reaches_a_variant_that_never_raced():
    belief = Surrogate(lineup_of(2, 2), np.ones(40, int))
    variants, clusters = np.indices((3, 40)).reshape(2, -1)
    belief.update(Observations(variants, clusters, ((variants > 0) & (clusters % 2 > 0)).astype(float)))
    mean, covariance = belief.posterior([0, 1, 2, 3])
    assert mean.argmax() == covariance.diagonal().argmax() == 3


def test_a_variant_gets_no_credit_for_easy_clusters():
    belief = Surrogate(lineup_of(3), np.ones(40, int))
    variants, clusters = np.array([0] * 20 + [1] * 20 + [2] * 40), np.tile(np.arange(40), 2)
    belief.update(Observations(variants, clusters, (clusters < 20).astype(float)))
    assert belief.posterior([0, 1, 2])[0] == pytest.approx([0, 0, 0])


def test_the_best_of_a_billion_is_put_together_from_its_settings():
    def merit(variants):
        return np.isin(np.unravel_index(variants, [4] * 15)[:4], 2).sum(axis=0) - 2.0

    assert merit(np.array([winner(lineup_of(*[4] * 15), merit, 2000)])) == 2


def test_settings_that_matter_only_together_are_found():
    def merit(variants):
        first, second, _ = np.unravel_index(variants, (4, 4, 4))
        return (
            np.where(first == second, np.where(first == 3, 1.5, 0.5), 0) - (first == 3) * (second != 3) * 0.5
        )

    assert [winner(lineup_of(4, 4, 4), merit, 2000, seed) // 4 for seed in range(3)] == [15] * 3


def test_a_lone_good_variant_is_found():
    found = [winner(lineup_of(5, 5, 4), lambda v: (v == 37) * 3.0 - 1, 2000, seed) for seed in range(3)]
    assert found == [37] * 3


def test_the_scale_of_the_scores_changes_nothing():
    assert (
        len({winner(lineup_of(4, 4), lambda v: np.sin(v) / 4, 300, scale=scale) for scale in (1, 1 / 64, 64)})
        == 1
    )


def test_a_race_follows_the_headline_metric_whichever_way_it_runs():
    chair = task_class("chair")(TaskOptions())
    clean, wrong = worths(chair, [{"n": 1, "hallucinating": 0}, {"n": 1, "hallucinating": 1}])
    assert clean - wrong == pytest.approx(1)


def test_a_metric_that_is_no_mean_weighs_clusters_by_their_pull_on_it():
    chair = task_class("chair")(TaskOptions())
    chair.headline = "chair_i"
    long, short, wrong = worths(chair, [{"mentions": 9}, {"mentions": 1}, {"mentions": 2, "hallucinated": 2}])
    assert long > short > 0 > wrong

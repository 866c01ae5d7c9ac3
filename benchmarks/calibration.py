"""Do the intervals and verdicts keep their promises? Simulated runs whose true values are known.

python -m benchmarks.calibration [--runs N] [--metric NAME]
python -m benchmarks.calibration --speed
"""

import argparse
import time
import tracemalloc
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from scaffoldlang.core.progress import progress
from scaffoldlang.evaluation.statistics import Array, Formula, compare
from scaffoldlang.evaluation.tasks.metrics import ratio, retrieval


def _chances(rng: np.random.Generator, clusters: int, lifts: Array) -> Array:
    """Arms x clusters. An image is easy or hard for all arms, and suits some arms more than others."""
    logits = 1 + rng.normal(0, 1.5, clusters) + rng.normal(0, 0.7, (len(lifts), clusters)) + lifts[:, None]
    return np.asarray(1 / (1 + np.exp(-logits)))


def _single(rng: np.random.Generator, clusters: int, lifts: Array) -> Array:
    right = rng.binomial(1, _chances(rng, clusters, lifts))
    return np.stack([right, np.ones(right.shape)], axis=-1)


def _clustered(rng: np.random.Generator, clusters: int, lifts: Array) -> Array:
    sizes = rng.integers(1, 12, clusters)
    right = rng.binomial(sizes, _chances(rng, clusters, lifts))
    return np.stack([right, sizes + np.zeros(right.shape)], axis=-1)


def _scenes(rng: np.random.Generator, clusters: int, lifts: Array) -> Array:
    sizes, chances = rng.integers(10, 31, clusters), _chances(rng, clusters, lifts)
    found = rng.binomial(sizes, chances)
    return np.stack([found, rng.poisson(sizes * (1 - chances) / 2), sizes - found], axis=-1).astype(float)


class Design(NamedTuple):
    draw: Callable[[np.random.Generator, int, Array], Array]
    """Counts as arms x clusters x keys, where each arm's log-odds of a right answer gain its lift."""
    keys: tuple[str, ...]
    formula: Formula


DESIGNS = {
    "single": Design(_single, ("right", "n"), lambda t: ratio(t["right"], t["n"])),
    "clustered": Design(_clustered, ("right", "n"), lambda t: ratio(t["right"], t["n"])),
    "f1": Design(_scenes, ("tp", "fp", "fn"), lambda t: retrieval(t["tp"], t["fp"], t["fn"])["f1"]),
}


class Rates(NamedTuple):
    verdicts: float
    """The share of runs in which any arm was said to help or hurt."""
    deltas_covered: float
    values_covered: float


@cache
def truth(name: str, lift: float) -> float:
    draw, keys, formula = DESIGNS[name]
    totals = draw(np.random.default_rng(0), 2_000_000, np.array([lift]))[0].sum(axis=0)
    return float(formula(dict(zip(keys, totals, strict=True))))


def simulate(name: str, clusters: int, arms: int, runs: int, lift: float = 0) -> Rates:
    draw, keys, formula = DESIGNS[name]
    lifts = [0, *[lift] * (arms - 1)]
    true = [truth(name, each) for each in lifts]
    rng = np.random.default_rng([clusters, arms])
    verdicts, deltas, values = [], [], []
    with progress(runs, "run") as advance:
        for run in range(runs):
            estimates = compare(draw(rng, clusters, np.array(lifts)), keys, formula, seed=run)
            effects = [estimate.effect for estimate in estimates if estimate.effect]
            verdicts.append(any(effect.verdict != "inconclusive" for effect in effects))
            deltas += [e.interval[0] <= true[-1] - true[0] <= e.interval[1] for e in effects]
            values += [e.interval[0] <= t <= e.interval[1] for e, t in zip(estimates, true, strict=True)]
            advance(1)
    return Rates(*(float(np.mean(outcomes)) for outcomes in (verdicts, deltas, values)))


def calibration(names: list[str], runs: int) -> None:
    print("| Data | Clusters | False verdicts, 2 arms | 25 arms | Delta covered | Value covered |", end="")
    print(" True delta | Its coverage | Found |\n" + "|---" * 9 + "|")
    for name in names:
        for clusters in (5, 20, 50, 300):
            null, many = simulate(name, clusters, 2, runs), simulate(name, clusters, 25, runs // 4)
            real = simulate(name, clusters, 2, runs // 2, lift=0.5)
            delta = truth(name, 0.5) - truth(name, 0)
            shares = [null.verdicts, many.verdicts, *null[1:], delta, real.deltas_covered, real.verdicts]
            print(f"| {name} | {clusters} |", " | ".join(f"{share:.1%}" for share in shares), "|", flush=True)


def speed() -> None:
    print("| Data | Clusters | Arms | Seconds | Peak MB |\n" + "|---" * 5 + "|")
    for name, (draw, keys, formula) in DESIGNS.items():
        for clusters, arms in ((500, 2), (5000, 25), (50_000, 25)):
            counts = draw(np.random.default_rng(0), clusters, np.zeros(arms))
            tracemalloc.start()
            start = time.perf_counter()
            compare(counts, keys, formula)
            seconds, peak = time.perf_counter() - start, tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            print(f"| {name} | {clusters:,} | {arms} | {seconds:.2f} | {peak / 1e6:.0f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=2000, help="for two arms with no effect (default: 2000)")
    parser.add_argument("--metric", choices=DESIGNS, action="append", help="(default: all)")
    parser.add_argument("--speed", action="store_true", help="time large comparisons instead")
    args = parser.parse_args()
    if args.speed:
        speed()
    else:
        calibration(args.metric or list(DESIGNS), args.runs)

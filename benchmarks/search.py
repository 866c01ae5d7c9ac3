"""How well `search` spends its calls, on simulated models whose best variant is known.

python -m benchmarks.search curve [--seeds N] [--chart FILE]   points below the best variant, against calls
python -m benchmarks.search worlds [--seeds N]                 the same where settings do not just add up
python -m benchmarks.search confidence [--seeds N]             the curve's start, given confidence
python -m benchmarks.search preset [--seeds N]                 how often it finds a far better preset
python -m benchmarks.search api [--seeds N]                    through `sl.search`, with the time of a call
python -m benchmarks.search null [--seeds N]                   how often it says `helps` when nothing does

The first four drive the product's own race without pictures. The first two need Optuna and SciPy, unless
`--alone` leaves the other methods out.
"""

import argparse
import time
import warnings
from collections import Counter, defaultdict
from tempfile import TemporaryDirectory

import numpy as np

import scaffoldlang as sl
from benchmarks import rivals, simulated
from benchmarks.simulated import ITEMS, KINDS, World

BUDGETS = [1250, 2500, 5000, 10_000]
OURS, OPTUNA, EXHAUSTIVE = "search", "Optuna", "exhaustive"


def regrets(kind: str, budgets: list[int], seeds: int, alone: bool) -> dict[str, np.ndarray]:
    """For each method, seeds x budgets."""
    found = defaultdict(list)
    for seed in range(seeds):
        world = World(KINDS[kind], seed)
        found[OURS].append([world.regret(simulated.race(world, budget, seed)) for budget in budgets])
        if alone:
            continue
        picks = {
            "ridge halving": [rivals.ridge_halving(world, budget, seed) for budget in budgets],
            OPTUNA: rivals.optuna_picks(world, budgets, seed),
            "random": [rivals.random_search(world, budget, seed) for budget in budgets],
            EXHAUSTIVE: [rivals.exhaustive(world)] * len(budgets),
        }
        for method, chosen in picks.items():
            found[method].append([world.regret(pick) for pick in chosen])
    return {method: np.array(rows) for method, rows in found.items()}


def mean(values) -> str:
    return f"{np.mean(values):.2f} ± {np.std(values, ddof=1) / np.sqrt(len(values)):.2f}"


def show(title: str, found: dict[str, np.ndarray], budgets: list[int]) -> None:
    print(f"\n{title:<26}", *(f"{budget:>13,}" for budget in budgets))
    for method, rows in found.items():
        print(f"{method:<26}", *(f"{mean(column):>13}" for column in rows.T))
    for method in list(found)[1:]:
        print(
            f"{f'search less {method}':<26}",
            *(f"{mean(c):>13}" for c in (found[OURS] - found[method]).T),
            flush=True,
        )


def curve(args: argparse.Namespace) -> None:
    found = regrets("additive", BUDGETS, args.seeds or 100, args.alone)
    show("additive", found, BUDGETS)
    if args.alone:
        return
    halved = found[OURS][:, :-1] - found[OPTUNA][:, 1:]
    print(f"{'less Optuna, twice the calls':<26}", *(f"{mean(column):>13}" for column in halved.T))
    if args.chart:
        chart(found, args.chart)


def chart(found: dict[str, np.ndarray], path: str) -> None:
    from matplotlib.figure import Figure

    axes = (figure := Figure((6.4, 3.8), layout="constrained")).subplots()
    for method, rows in found.items():
        if method == EXHAUSTIVE:
            axes.axhline(rows.mean(), color="grey", linestyle="--", label="exhaustive (200,000 calls)")
        else:
            errors = 1.96 * rows.std(axis=0, ddof=1) / np.sqrt(len(rows))
            axes.errorbar(BUDGETS, rows.mean(axis=0), errors, marker="o", capsize=3, label=method)
    axes.set(xscale="log", xlabel="calls", ylabel="points below the best variant", ylim=(0, None))
    axes.set_xticks(BUDGETS, [f"{budget:,}" for budget in BUDGETS])
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(path, dpi=120)


def worlds(args: argparse.Namespace) -> None:
    for kind in ("interacting", "unrelated", "correlated"):
        show(kind, regrets(kind, BUDGETS[-1:], args.seeds or 40, args.alone), BUDGETS[-1:])


def confidence(args: argparse.Namespace) -> None:
    found, budgets = defaultdict(list), BUDGETS[:2]
    for seed in range(args.seeds or 100):
        world = World(KINDS["additive"], seed)
        for method, sure in ((OURS, False), ("with confidence", True)):
            found[method].append([world.regret(simulated.race(world, each, seed, sure)) for each in budgets])
    show("additive", {method: np.array(rows) for method, rows in found.items()}, budgets)


def preset(args: argparse.Namespace) -> None:
    """One preset and its offspring mend 70% of their mistakes, which takes them from 65% to 89%."""
    found = 0
    for seed in range(seeds := args.seeds or 100):
        world, family = World(KINDS["additive"], seed), simulated.FIRST_PRESET
        world.right[family] = np.maximum(world.right[family], np.random.default_rng(seed).random(ITEMS) < 0.7)
        found += simulated.race(world, 1200, seed) in family
    print(f"found in {found} of {seeds} searches of 1,200 calls")


def api(args: argparse.Namespace) -> None:
    """The time is all of `sl.search`, from reading the data to writing the report, on 256 px pictures."""
    data, budget = simulated.rows(), BUDGETS[-1]
    for seed in range(args.seeds or 4):
        world = World(KINDS["additive"], seed)
        with TemporaryDirectory() as out:
            began, cpu = time.perf_counter(), time.process_time()
            pick, verdict, calls = simulated.search(world, budget, seed, data, out)
            wall, cpu = time.perf_counter() - began, time.process_time() - cpu
        print(
            f"seed {seed}: {world.regret(pick):.2f} points below the best ({verdict}), without pictures"
            f" {world.regret(simulated.race(world, budget, seed)):.2f}, exhaustive"
            f" {world.regret(rivals.exhaustive(world)):.2f}; {calls:,} calls at {1000 * wall / calls:.2f} ms"
            f" ({1000 * cpu / calls:.2f} ms of CPU)",
            flush=True,
        )


def null(args: argparse.Namespace) -> None:
    """Eight variants, `plain`, `cot` and the presets all guess, on 90 items."""
    space = sl.parse('prompt { guide: "a" | "b" | "c" | "d" | "e" | "f" | "g" | "h" }')
    data = simulated.rows(side=16)[:90]
    verdicts = Counter()
    for seed in range(seeds := args.seeds or 200):
        rng = np.random.default_rng(seed)
        found = sl.search(space, data, lambda _, rng=rng: rng.choice(["yes", "no"]), 200, seed=seed)
        verdicts[found.verdict] += 1
    print(*(f"{verdict}: {count} of {seeds}" for verdict, count in verdicts.most_common()), sep="\n")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (curve, worlds, confidence, preset, api, null)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--seeds", type=int)
    parser.add_argument("--chart", metavar="FILE")
    parser.add_argument("--alone", action="store_true")
    warnings.filterwarnings("ignore", module="optuna|scipy|benchmarks.rivals")
    arguments = parser.parse_args()
    parts[arguments.part](arguments)

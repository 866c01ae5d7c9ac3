"""Other ways to search a simulated world. None holds items out, and none pays twice for one answer."""

import math

import numpy as np

from benchmarks.simulated import ITEMS, SHAPE, World

VARIANTS = math.prod(SHAPE)
_ITEMS_EACH = 200
_PRUNE_EVERY = 20
_MOST_TRIALS = 400
_RIDGE = 1 / (0.135 * 0.22**2)
"""The true noise over the true effect of a setting, which flatters it."""


def exhaustive(world: World) -> int:
    return int(world.right.mean(axis=1).argmax())


def random_search(world: World, budget: int, seed: int) -> int:
    """As many random variants as the budget pays for, on the same 200 items."""
    tried = np.random.default_rng(seed).permutation(VARIANTS)[: budget // _ITEMS_EACH]
    return int(tried[world.right[tried, :_ITEMS_EACH].mean(axis=1).argmax()])


def ridge_halving(world: World, budget: int, seed: int) -> int:
    """Successive halving, ranked by a ridge regression of the scores on the settings."""
    rng = np.random.default_rng(seed)
    digits = np.indices(SHAPE).reshape(len(SHAPE), -1)
    settings = np.hstack([np.eye(size)[digit] for size, digit in zip(SHAPE, digits, strict=True)])
    features = np.hstack([settings, np.eye(VARIANTS) * 0.1 / 0.22])
    alive, asked, start = rng.permutation(VARIANTS), np.zeros((VARIANTS, ITEMS)), 0
    for rounds_left in range(math.ceil(math.log2(VARIANTS)), 0, -1):
        calls = (budget - int(asked.sum())) // rounds_left
        stop = start + max(1, calls // len(alive))
        asked[alive[:calls], start:stop], start = 1, stop
        right, each = world.right[:VARIANTS] * asked, np.maximum(asked.sum(axis=0), 1)
        precision = np.diag(asked.sum(axis=1)) - asked / each @ asked.T
        pull = right.sum(axis=1) - asked @ (right.sum(axis=0) / each)
        penalty = _RIDGE * np.eye(features.shape[1])
        merit = features @ np.linalg.solve(features.T @ precision @ features + penalty, features.T @ pull)
        alive = alive[np.argsort(-merit[alive])][: -(-len(alive) // 2)]
    return int(alive[0])


def optuna_picks(world: World, budgets: list[int], seed: int) -> list[int]:
    """TPE with the Wilcoxon pruner. Gives its best fully tried variant as each budget runs out."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(
        direction="maximize",
        sampler=optuna.samplers.TPESampler(seed=seed),
        pruner=optuna.pruners.WilcoxonPruner(),
    )
    rng, asked = np.random.default_rng(seed), np.zeros(world.right.shape, bool)
    best, picks, values = None, [], {}
    for _ in range(_MOST_TRIALS):
        trial = study.ask()
        digits = [trial.suggest_categorical(str(key), range(size)) for key, size in enumerate(SHAPE)]
        variant, order = int(np.ravel_multi_index(digits, SHAPE)), rng.permutation(ITEMS)
        right, repeated = world.right[variant], variant in values
        for done in () if repeated else range(_PRUNE_EVERY, ITEMS + 1, _PRUNE_EVERY):
            asked[variant, order[:done]] = True
            picks += [best] * (sum(asked.sum() > budget for budget in budgets) - len(picks))
            if len(picks) == len(budgets):
                return picks
            for item in order[done - _PRUNE_EVERY : done].tolist():
                trial.report(right[item], item)
            if done < ITEMS and trial.should_prune():  # the sampler is told the gap to the best so far
                values[variant] = values[best] + (right - world.right[best])[order[:done]].mean()
                break
        if variant not in values:
            values[variant] = right.mean()
            best = variant if best is None or values[variant] > values[best] else best
        study.tell(trial, values[variant] - 1e-9 * repeated)  # the pruner needs the reports of the best trial
    return picks + [best] * (len(budgets) - len(picks))

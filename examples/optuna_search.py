"""Lets Optuna choose among variants, through the public API alone.

    python examples/optuna_search.py DATA MODEL [TRIALS]

DATA is JSON Lines with `image`, `question` and `answer`, with another picture in each row.
"""

import json
import random
import sys
from pathlib import Path

import optuna

import scaffoldlang as sl

BATCH = 20


def spec_of(trial):
    return sl.load("grounding_rows").set(
        {
            "rows.count": trial.suggest_int("count", 2, 6),
            "rows.labels": trial.suggest_categorical("labels", ["numbers", "letters", "symbols"]),
            "rows.gutter": trial.suggest_categorical("gutter", [False, True]),
        }
    )


def optimise(data, model, trials=20):
    """The best spec, and its results against `plain` on the third of the rows that Optuna never saw."""
    rows = [json.loads(line) for line in Path(data).read_text(encoding="utf-8").splitlines()]
    random.Random(0).shuffle(rows)
    held_out, seen = rows[: len(rows) // 3], rows[len(rows) // 3 :]
    options = {"model": model, "images": Path(data).parent}

    def objective(trial):
        spec, scores = spec_of(trial), []
        for start in range(0, len(seen), BATCH):
            results = sl.run(spec, seen[start : start + BATCH], **options)
            for (score,) in results.comparison.scores.values():
                trial.report(score, len(scores))
                scores.append(score)
            if trial.should_prune():
                raise optuna.TrialPruned
        return sum(scores) / len(scores)

    sampler, pruner = optuna.samplers.TPESampler(seed=0), optuna.pruners.WilcoxonPruner()
    study = optuna.create_study(direction="maximize", sampler=sampler, pruner=pruner)
    study.optimize(objective, n_trials=trials)
    best = spec_of(study.best_trial)
    return best, sl.run({"plain": "plain", "best": best}, held_out, **options)


if __name__ == "__main__":
    best, results = optimise(sys.argv[1], sl.model(sys.argv[2]), *map(int, sys.argv[3:]))
    print(best, results, sep="\n")

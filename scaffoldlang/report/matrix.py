"""The tables of several models on several data sets."""

from collections.abc import Mapping, Sequence

from scaffoldlang.core.wording import points
from scaffoldlang.evaluation.statistics import Effect, Estimate
from scaffoldlang.report.table import Grouped, Table, arm_cells, headline, table_of
from scaffoldlang.runs.compare import ArmResult
from scaffoldlang.runs.results import Results


def matrix_title(runs: Sequence[Results]) -> str:
    gaps = "; ? marks a score with answers missing" * any(not run.complete for run in runs)
    return (
        f"Each arm's score, and its effect against {runs[0].arms[0].name} (* where it helps or hurts{gaps})"
    )


def matrix_table(runs: Sequence[Results], means: Mapping[str, Sequence[Estimate]]) -> Table:
    """Data sets down, and models and arms across. A run that has no results leaves its cells empty."""
    models = list(dict.fromkeys(run.manifest.model.name for run in runs))
    arms, table = [arm.name for arm in runs[0].arms], []
    for data, first in {run.manifest.data.name: run for run in runs}.items():
        row = [data, headline(first.comparison)]
        for model in models:
            run = next(
                (r for r in runs if (r.manifest.model.name, r.manifest.data.name) == (model, data)), None
            )
            row += (
                [_cell(arm.value, arm, _has_gaps(run, arm)) for arm in run.arms] if run else [""] * len(arms)
            )
        table.append(row)
    if means:
        mixed = len({run.comparison.task.higher_is_better for run in runs}) > 1
        row = ["mean", "100 less, where lower is better" if mixed else ""]
        for model in models:
            own = [run for run in runs if run.manifest.model.name == model]
            row += [
                _cell(mean.value, mean.effect, any(_has_gaps(run, run.arms[at]) for run in own))
                for at, mean in enumerate(means.get(model, ()))
            ] or [""] * len(arms)
        table.append(row)
    return [["data", "metric", *(Grouped(model, arm) for model in models for arm in arms)], *table]


def cell_table(runs: Sequence[Results]) -> Table:
    """A row for each cell of the matrix, with its interval, its failures and its cost."""
    rows = [
        {"data": run.manifest.data.name, "model": run.manifest.model.name, **arm_cells(arm)}
        for run in runs
        for arm in run.arms
    ]
    return table_of(rows, {"value": "score"})


def _has_gaps(run: Results, arm: ArmResult) -> bool:
    return bool(arm.missing or run.comparison.unfinished)


def _cell(value: float, effect: ArmResult | Effect | None, has_gaps: bool) -> str:
    score = f"{points(value)}{'?' * has_gaps}"
    if effect is None or effect.delta is None:
        return score
    return f"{score} ({points(effect.delta, signed=True)}{'*' * (effect.verdict != 'inconclusive')})"

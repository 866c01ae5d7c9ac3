"""Several models on several data sets: a run for each pair, and each model's mean over the data sets."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np

from scaffoldlang.core.errors import InputError
from scaffoldlang.core.files import write_whole
from scaffoldlang.core.run_files import FILES, MATRIX
from scaffoldlang.evaluation.statistics import Array, Estimate
from scaffoldlang.runs.compare import effect_fields
from scaffoldlang.runs.estimate import Cost
from scaffoldlang.runs.evidence import CountRange, Evidence
from scaffoldlang.runs.results import FORMAT as RESULTS_FORMAT
from scaffoldlang.runs.results import Results, Spent, total_cost
from scaffoldlang.runs.store import ELSEWHERE, inside, read_versioned

R = TypeVar("R", bound=Results)

FORMAT = 1
KIND = "scaffoldlang runs"


@dataclass(frozen=True, repr=False, kw_only=True)
class MatrixResults(Generic[R]):
    runs: list[R]
    """Model by model, and for each data set by data set."""
    means: dict[str, list[Estimate]]
    """For each model that ran on all of several data sets, each arm's mean headline metric."""
    folder: Path | None = None
    remarks: tuple[str, ...] = ()
    """Why some runs have no results."""

    @property
    def spent(self) -> Spent:
        return Spent.total([run.spent for run in self.runs])

    @property
    def calls(self) -> int:
        return self.spent.calls

    @property
    def complete(self) -> bool:
        return not self.remarks and all(run.complete for run in self.runs)

    @property
    def notes(self) -> list[str]:
        own = (
            f"{run.manifest.model.name} on {run.manifest.data.name}: {n}"
            for run in self.runs
            for n in run.notes
        )
        return [*self.remarks, *own]

    def to_json(self) -> dict[str, Any]:
        means = [
            {
                "model": model,
                "arms": [
                    {"name": arm.name, "value": each.value, "value_interval": each.interval}
                    | effect_fields(each.effect)
                    for arm, each in zip(self.runs[0].arms, estimates, strict=True)
                ],
            }
            for model, estimates in self.means.items()
        ]
        runs = [run.to_json() for run in self.runs]
        return {
            "format": RESULTS_FORMAT,
            **asdict(self.spent),
            "complete": self.complete,
            "runs": runs,
            "means": means,
        }


@dataclass(frozen=True)
class MatrixCost:
    """The dry run of several runs."""

    runs: list[Cost]

    @property
    def calls(self) -> int:
        return sum(run.calls for run in self.runs)

    @property
    def input_tokens(self) -> int:
        return sum(run.input_tokens for run in self.runs)

    @property
    def cost(self) -> float | None:
        return total_cost(run.cost for run in self.runs)

    def to_json(self) -> dict[str, Any]:
        totals = {"calls": self.calls, "input_tokens": self.input_tokens, "cost": self.cost}
        return {"dry_run": True, **totals, "runs": [run.to_json() for run in self.runs]}


def means(runs: Sequence[Results]) -> dict[str, list[Estimate]]:
    """Every data set weighs the same.

    Where only some metrics are better lower, those count as 1 less them.
    """
    by_model: dict[str, list[Evidence]] = {}
    for run in runs:
        by_model.setdefault(run.manifest.model.name, []).append(run.comparison.evidence)
    count = len({run.manifest.data.name for run in runs})
    return {model: _pooled(parts).estimates() for model, parts in by_model.items() if len(parts) == count > 1}


def _pooled(parts: Sequence[Evidence]) -> Evidence:
    """The clusters of all data sets, each with counts in its own data set's columns alone."""
    higher_is_better = any(part.higher_is_better for part in parts)

    def formula(totals: Mapping[str, Array]) -> Array:
        values, present = [], []
        for at, part in enumerate(parts):
            own = {key: totals[f"{at} {key}"] for key in part.keys}
            value = part.formula(own)
            values.append(value if part.higher_is_better == higher_is_better else 1 - value)
            present.append(np.any([total != 0 for total in own.values()], axis=0))  # a resample may miss it
        mean: Array = np.sum(np.array(values) * present, axis=0) / np.maximum(1, np.sum(present, axis=0))
        return mean

    def joined(blocks: Sequence[Array]) -> Array:
        ends = np.cumsum([block.shape[2] for block in blocks])
        widths = (
            ((0, 0), (0, 0), (end - b.shape[2], ends[-1] - end)) for b, end in zip(blocks, ends, strict=True)
        )
        return np.concatenate(
            [np.pad(block, width) for block, width in zip(blocks, widths, strict=True)], axis=1
        )

    def both(ranges: Sequence[CountRange]) -> CountRange:
        worst = joined([each.worst for each in ranges])
        return CountRange(
            worst, worst if all(a is b for a, b in ranges) else joined([each.best for each in ranges])
        )

    keys = [f"{at} {key}" for at, part in enumerate(parts) for key in part.keys]
    finished = both([part.finished for part in parts])
    stopped = any(part.planned is not part.finished for part in parts)
    planned = both([part.planned for part in parts]) if stopped else finished
    return Evidence(keys, formula, higher_is_better, finished, planned, parts[0].seed)


def stored_runs(path: Path) -> list[dict[str, Any]] | None:
    """The `model`, `data` and `folder` of each run that was ever begun in `path`.

    None if it holds no such.
    """
    if not os.path.lexists(path / MATRIX):
        if found := next((name for name in FILES if os.path.lexists(path / name)), None):
            raise InputError(f"{path} holds a {found} that is not of several runs; {ELSEWHERE}")
        return None
    return read_versioned(path / MATRIX, KIND, FORMAT, lambda entry: list(map(dict, entry["runs"])), MATRIX)


def run_folders(path: Path, pairs: Sequence[tuple[str, str]], write: bool) -> list[Path]:
    """The subfolder of each pair of a model and a data set. A pair keeps its folder when others are added."""
    known = {(run["model"], run["data"]): run["folder"] for run in stored_runs(path) or ()}
    for pair in (pair for pair in pairs if pair not in known):
        stem = name = "--".join(re.sub(r"[^\w.]+", "-", part).strip("-.")[-60:] for part in pair)
        for copy in range(2, len(known) + 3):
            if name.lower() in map(str.lower, known.values()):
                name = f"{stem}-{copy}"
        known[pair] = name
    if write:
        runs: list[dict[str, Any]] = [
            {"model": m, "data": d, "folder": name, "current": (m, d) in pairs}
            for (m, d), name in known.items()
        ]
        runs.sort(key=lambda run: pairs.index((run["model"], run["data"])) if run["current"] else len(pairs))
        entry = {"kind": KIND, "format": FORMAT, "runs": runs}
        write_whole(path / MATRIX, json.dumps(entry, indent=2).encode(), follow_links=False)
    return [subfolder(path, known[pair]) for pair in pairs]


def subfolder(path: Path, name: str) -> Path:
    if not re.fullmatch(r"[\w-][\w.-]*", name):
        raise InputError(f"{path / MATRIX} is damaged: `{name}` is no subfolder")
    return inside(path, name)

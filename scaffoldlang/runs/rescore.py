"""Grading the answers in a run folder afresh. It needs neither the model nor the data."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

from scaffoldlang.backends.profiles import read_profile
from scaffoldlang.core.errors import InputError
from scaffoldlang.core.progress import progress
from scaffoldlang.evaluation.data.options import Location
from scaffoldlang.evaluation.data.source import Data, Source
from scaffoldlang.evaluation.item import Item
from scaffoldlang.evaluation.tasks.base import Task
from scaffoldlang.evaluation.tasks.custom import CustomScore
from scaffoldlang.evaluation.tasks.registry import task_class
from scaffoldlang.runs.arm import Conditions
from scaffoldlang.runs.evaluator import Evaluator
from scaffoldlang.runs.experiment import client_for, results_of
from scaffoldlang.runs.grader import Grader
from scaffoldlang.runs.manifest import Manifest, name_of
from scaffoldlang.runs.plan import Planner
from scaffoldlang.runs.results import Results
from scaffoldlang.runs.settings import RunSettings, snapshots
from scaffoldlang.runs.store import RunFolder


def regrade(
    folder: RunFolder, settings: RunSettings, synonyms: Location | None, bem: str | None
) -> tuple[Results, Evaluator]:
    """Only a judge that `settings` names is called, and only for the answers that it has not seen."""
    assert folder.manifest
    old, score, judge = folder.manifest, settings.score, settings.judge
    if old.task.score and not score:
        raise InputError(
            f"{folder.path} was scored by the function `{old.task.score}`; pass one to sl.rescore"
            " as `score`, or"
            " start the run again without it, which calls nothing twice"
        )
    functions = snapshots(None, judge, None)
    changes = {
        "score": score and name_of(score),
        "judge": judge and judge.entry(functions.get("judge")),
        "synonyms": synonyms and Path(synonyms).absolute(),
        "bem": bem,
    }
    entry = old.task.model_copy(update={key: value for key, value in changes.items() if value})
    manifest = old.model_copy(update={"task": entry, "functions": old.functions | functions}).continuing(
        old, False
    )
    task, judged_by = _stored_task(manifest, settings), manifest.task.judge
    if judge and task.judge == "never":
        raise InputError(f"the task `{task.name}` is scored without a judge; leave --judge out")
    client = client_for(judge, judged_by, folder, settings) if judge and judged_by else None
    conditions = Conditions(manifest.seed, read_profile(manifest.model.profile), None, manifest.follow_up)
    grader = Grader(task, folder.verdicts, judged_by.key if judged_by else None, client)
    evaluator = Evaluator(folder, grader, conditions, manifest.repeats)
    with progress(None, "verdict") as advance:
        evaluator.judge(folder.items(), [arm.name for arm in manifest.arms], advance)
    results = results_of(evaluator, manifest)
    if not score and manifest != old:
        folder.save(manifest)
    return results, evaluator


def unchanged_items(evaluator: Evaluator, manifest: Manifest, ids: Collection[str]) -> Iterator[Item]:
    """Those of the stored items with these ids whose picture files are still as they were."""
    planner = Planner([arm.load() for arm in manifest.arms], evaluator.conditions)
    stored = (each for each in evaluator.folder.items(ids) if each[0].images)  # only files are stored
    return (item for item, placement in stored if planner.place(item).input == placement.input)


def _stored_task(manifest: Manifest, settings: RunSettings) -> Task:
    """The run's task, ready to grade. The data file is needed only for the synonyms that lie beside it."""
    entry, data, score = manifest.task, manifest.data, settings.score
    options = replace(entry.options, seed=manifest.seed, score=score, judged=bool(entry.judge and not score))
    task = task_class(entry.name)(options)
    if score:
        return CustomScore(task)
    there: Data = data.path if data.path and data.path.exists() and entry.name != "own" else []
    task.prepare(Source.of(there, columns=data.columns, where=data.where, photos=False))
    return task

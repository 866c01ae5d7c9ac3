"""`sl.run` and `sl.rescore`: a study, and then its report."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, overload

from scaffoldlang.backends import registry
from scaffoldlang.backends.profiles import read_profile
from scaffoldlang.backends.registry import Model
from scaffoldlang.compiler.spec import parse
from scaffoldlang.conversation.cache import CacheSetting
from scaffoldlang.conversation.caller import Caller
from scaffoldlang.core.errors import InputError
from scaffoldlang.core.message import Usage
from scaffoldlang.evaluation.data.source import Data
from scaffoldlang.evaluation.item import Item
from scaffoldlang.evaluation.run.arms import Arm, ArmSources, make_arms
from scaffoldlang.evaluation.run.estimate import Cost
from scaffoldlang.evaluation.run.folder import MANIFEST, RunFolder
from scaffoldlang.evaluation.run.manifest import ModelEntry, name_of
from scaffoldlang.evaluation.run.plan import Planner
from scaffoldlang.evaluation.run.sampling import subset
from scaffoldlang.evaluation.run.scoring import Scoring, stored_task
from scaffoldlang.evaluation.run.study import Study, load_for
from scaffoldlang.evaluation.tasks.base import TaskOptions
from scaffoldlang.evaluation.workers import spread
from scaffoldlang.report.gallery import PICTURED
from scaffoldlang.report.pictures import Studio
from scaffoldlang.report.publish import compare, publish
from scaffoldlang.report.results import Results, Spent

Location = str | os.PathLike[str]
MAX_REPEATS = 1000
MAX_CONCURRENCY = 10_000


@overload
def run(
    specs: ArmSources,
    data: Data,
    model: Model,
    out: Location | None = None,
    *,
    dry_run: Literal[True],
    **options: Any,
) -> Cost: ...
@overload
def run(
    specs: ArmSources, data: Data, model: Model, out: Location | None = None, **options: Any
) -> Results: ...
def run(  # type: ignore[misc]
    specs: ArmSources,
    data: Data,
    model: Model,
    out: Location | None = None,
    *,
    task: str | None = None,
    score: Callable[..., float] | None = None,
    judge: Model | None = None,
    limit: int | None = None,
    repeats: int = 1,
    seed: int = 0,
    concurrency: int | None = None,
    ray: str | None = None,
    cache: CacheSetting = True,
    pictures: int = PICTURED,
    dry_run: bool = False,
    images: Location | None = None,
    columns: Mapping[str, str] | None = None,
    where: Mapping[str, str] | None = None,
    answer_type: str | None = None,
    synonyms: Location | None = None,
    bem: str | None = None,
) -> Results | Cost:
    """Puts every item to `model` in every arm, and compares each arm with the first.

    `specs` are Specs, presets' names or files, or a dict from a name to each; a space gives an arm for each
    variant. The folder `out` gets the records and the report, and a run that is there already is resumed.
    `score(answer, truth)` replaces the task's metric. A `dry_run` only counts, and gives the Cost.
    `ray` is the address of a Ray cluster to work on.
    """
    check_whole("limit", limit, 1)
    check_whole("repeats", repeats, 1, MAX_REPEATS)
    check_whole("concurrency", concurrency, 1, MAX_CONCURRENCY)
    check_whole("pictures", pictures, 0)
    arms, backend = make_arms(specs), registry.model(model)
    judging = None if judge is None else registry.model(judge)
    options = TaskOptions(seed, answer_type, bool(judging), score, Path(synonyms) if synonyms else None, bem)
    dataset = load_for(arms, data, task, options, images=images, columns=columns, where=where)
    study = Study(arms, subset(dataset, limit, seed), len(dataset), backend, judging, seed, repeats)
    with ExitStack() as closing:
        if dry_run:
            return study.cost(closing.enter_context(RunFolder.open(out, write=False)) if out else None)
        folder = closing.enter_context(RunFolder.open(out or closing.enter_context(TemporaryDirectory())))
        backend = closing.enter_context(spread(backend, ray, concurrency))
        study = replace(study, model=backend)
        asked = study.ask(folder, study.plan(folder, save=True), cache, concurrency)
        scoring = Scoring(folder, study.manifest, dataset.task)
        judged = scoring.ask_judge(judging, cache, concurrency) if judging else None
        results = compare(scoring, grader := scoring.grader, spent_by(asked, judged))
        if out:
            publish(scoring, grader, results, Studio(arms, backend.profile, dataset.select), pictures)
        return replace(results, folder=folder.path if out else None)


def rescore(
    out: Location,
    *,
    score: Callable[..., float] | None = None,
    judge: Model | None = None,
    cache: CacheSetting = True,
    pictures: int = PICTURED,
    synonyms: Location | None = None,
    bem: str | None = None,
) -> Results:
    """Scores the replies in the run folder `out` afresh and writes its report. Needs neither model nor data.

    Only a `judge` that is given is called, and only for the replies that it has not seen.
    """
    check_whole("pictures", pictures, 0)
    if not Path(out, MANIFEST).expanduser().is_file():
        raise InputError(f"{out} holds no run")
    judging = None if judge is None else registry.model(judge)
    with RunFolder.open(out) as folder:
        assert folder.manifest
        entry = folder.manifest.task
        if entry.score and not score:
            raise InputError(
                f"{out} was scored by the function `{entry.score}`; pass one to sl.rescore as `score`, or"
                " start the run again without it, which calls nothing twice"
            )
        changes = {
            "score": name_of(score) if score else None,
            "judge": judging and ModelEntry.of(judging),
            "synonyms": synonyms and Path(synonyms).absolute(),
            "bem": bem,
        }
        entry = entry.model_copy(update={key: value for key, value in changes.items() if value})
        manifest = folder.manifest.model_copy(update={"task": entry})
        scoring = Scoring(folder, manifest, stored_task(manifest, score))
        if judging and scoring.task.judge == "never":
            raise InputError(f"the task `{scoring.task.name}` is scored without a judge; leave --judge out")
        judged = scoring.ask_judge(judging, cache) if judging else None
        results = compare(scoring, grader := scoring.grader, spent_by(None, judged))
        if not score and manifest != folder.manifest:
            folder.save(manifest)
        publish(scoring, grader, results, _studio(scoring), pictures)
        return replace(results, folder=folder.path)


def _studio(scoring: Scoring) -> Studio | None:
    """From the stored specs and those image files that are still as they were. None if an arm is no spec."""
    manifest = scoring.manifest
    try:
        arms = [replace(Arm.of(parse(arm.text)), name=arm.name) for arm in manifest.arms]
        profile = read_profile(manifest.model.profile)
    except InputError:
        return None
    planner = Planner(arms, manifest.seed, profile)

    def unchanged(ids: Collection[str]) -> Iterator[Item]:
        stored = (each for each in scoring.folder.items() if each[0].images)  # only files are stored
        return (item for item, placement in stored if item.id in ids and planner.place(item) == placement)

    return Studio(arms, profile, unchanged)


def spent_by(model: Caller | None, judge: Caller | None) -> Spent:
    callers = [caller for caller in (model, judge) if caller]
    return Spent(
        calls=sum(caller.calls for caller in callers),
        judge_calls=judge.calls if judge else 0,
        cache_hits=sum(caller.hits for caller in callers),
        usage=sum((caller.usage for caller in callers), Usage()),
    )


def check_whole(name: str, value: int | None, least: int, most: int | None = None) -> None:
    if value is not None and not (hasattr(value, "__index__") and least <= value <= (most or value)):
        wanted = f"from {least} to {most:,}" if most else f"of at least {least}"
        raise InputError(f"`{name}` is a whole number {wanted}, not {value!r}")

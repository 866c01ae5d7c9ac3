"""`sl.run`: a study, and then its report."""

from contextlib import ExitStack
from dataclasses import replace
from tempfile import TemporaryDirectory
from typing import Any, Literal, overload

from scaffoldlang.backends.registry import Model
from scaffoldlang.evaluation.data.source import Data
from scaffoldlang.evaluation.run.arms import ArmSources, make_arms
from scaffoldlang.evaluation.run.estimate import Cost
from scaffoldlang.evaluation.run.folder import RunFolder
from scaffoldlang.evaluation.run.sampling import subset
from scaffoldlang.evaluation.run.scoring import Scoring
from scaffoldlang.evaluation.workers import spread
from scaffoldlang.experiment.options import Location, Options, check_whole
from scaffoldlang.report.pictures import Studio
from scaffoldlang.report.publish import compare, publish
from scaffoldlang.report.results import Results, Spent

MAX_REPEATS = 1000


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
def run(
    specs: ArmSources,
    data: Data,
    model: Model,
    out: Location | None = None,
    *,
    limit: int | None = None,
    repeats: int = 1,
    dry_run: bool = False,
    **options: Any,
) -> Results | Cost:
    """Puts every item to `model` in every arm, and compares each arm with the first.

    `specs` are Specs, presets' names or files, or a dict from a name to each; a space gives an arm for each
    variant. The folder `out` gets the records and the report, and a run that is there already is resumed.
    A `dry_run` only counts, and gives the Cost. `options` are the fields of `experiment.options.Options`,
    such as `task`, `seed`, `judge`, and `score(answer, truth)`, which replaces the task's metric.
    """
    check_whole("limit", limit, 1)
    check_whole("repeats", repeats, 1, MAX_REPEATS)
    given = Options(**options)
    study = given.study([arm.with_marks(given.marks) for arm in make_arms(specs)], data, model)
    study = replace(study, dataset=subset(study.dataset, limit, given.seed), repeats=repeats)
    with ExitStack() as closing:

        def opened(path: Location) -> RunFolder:
            return closing.enter_context(RunFolder.open(path, not dry_run, given.same_functions))

        if dry_run:
            return study.cost(opened(out) if out else None)
        folder = opened(out or closing.enter_context(TemporaryDirectory()))
        study = study.asking(closing.enter_context(spread(study.model, given.ray, given.concurrency)))
        asked = study.ask(folder, study.plan(folder, save=True), given.cache, given.concurrency)
        scoring = Scoring(folder, study.manifest, study.dataset.task)
        judged = scoring.ask_judge(study.judge, given.cache, given.concurrency) if study.judge else None
        results = compare(scoring, Spent.of(asked, judged))
        if out:
            studio = Studio(study.arms, study.model.profile, study.dataset.select)
            publish(scoring, results, studio, given.pictures)
        return replace(results, folder=folder.path if out else None)

"""`sl.run`: comparing scaffolds on data."""

import logging
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeGuard

from scaffoldlang.backends.registry import Model
from scaffoldlang.client.cache import CacheSetting
from scaffoldlang.core.errors import InputError, ScaffoldError
from scaffoldlang.core.run_files import SEARCH
from scaffoldlang.evaluation.data.options import DataOptions, Location
from scaffoldlang.evaluation.data.source import Data
from scaffoldlang.regions.finder import RegionFinder, RegionSource
from scaffoldlang.report import PICTURED
from scaffoldlang.report.pictures import Originals
from scaffoldlang.report.publish import publish, publish_matrix
from scaffoldlang.report.views import MatrixReport, RunReport
from scaffoldlang.runs.arm import Arm, ArmSources, distinct, make_arms
from scaffoldlang.runs.estimate import Cost, estimate
from scaffoldlang.runs.evaluator import Evaluator
from scaffoldlang.runs.experiment import Experiment, Plan, load_dataset, outcomes
from scaffoldlang.runs.manifest import data_name
from scaffoldlang.runs.matrix import MatrixCost, means, run_folders
from scaffoldlang.runs.sampling import subset
from scaffoldlang.runs.settings import NamedModel, RunSettings, check_whole, run_settings
from scaffoldlang.runs.store import ELSEWHERE, RunFolder

OneData = Data | DataOptions

_log = logging.getLogger(__name__)


def run(
    specs: ArmSources,
    data: OneData | Sequence[OneData] | Mapping[str, OneData],
    model: Model | Sequence[Model] | Mapping[str, Model],
    out: Location | None = None,
    *,
    task: str | None = None,
    images: Location | None = None,
    columns: Mapping[str, str] | None = None,
    where: Mapping[str, str] | None = None,
    answer_type: str | None = None,
    metric: str | None = None,
    box_format: str | None = None,
    synonyms: Location | None = None,
    bem: str | None = None,
    score: Callable[..., float] | None = None,
    judge: Model | None = None,
    marks: Any = None,
    regions: RegionSource | RegionFinder | None = None,
    follow_up: bool | None = None,
    limit: int | None = None,
    repeats: int = 1,
    seed: int = 0,
    max_cost: float | None = None,
    concurrency: int | None = None,
    ray: str | None = None,
    cache: CacheSetting = None,
    pictures: int = PICTURED,
    same_functions: bool = False,
    dry_run: bool = False,
) -> Any:
    """Puts every item to `model` in every arm, and compares each arm with the first. Gives a `RunReport`.

    `specs` are Specs, votes, presets' names or files, or a dict from a name to each; a space gives an arm for
    each variant. The folder `out` gets the records and the report, and a run that is there already goes on.

    A list or a dict of models, or of data sets, gives a `MatrixReport` with a run for each pair. A `dry_run`
    makes no call, and gives a `Cost` or a `MatrixCost`.

    `score(answer, truth)` replaces the task's metric. `same_functions` is your word that Python functions
    which look changed answer as those that the folder began with. The other keywords are the options of
    `scaffoldc run`.
    """
    check_whole("limit", limit, 1)
    check_whole("pictures", pictures, 0)
    arms, models = make_arms(specs), _named_models(model)
    settings = run_settings(
        models,
        judge,
        score,
        marks,
        regions,
        follow_up,
        repeats,
        seed,
        max_cost,
        concurrency,
        ray,
        cache,
        same_functions,
    )
    if settings.regions and not any(arm.labels_regions for arm in arms):
        raise InputError("no spec has a `marks` block, which would label the regions")
    shared = DataOptions((), task, images, columns, where, answer_type, metric, box_format, synonyms, bem)
    several = _is_several(data) or isinstance(model, Mapping | list | tuple)
    loaded = list(_experiments(arms, _named_data(data, shared), models[0], settings, limit, several))
    grid = [[each.of_model(one) for each in loaded] for one in models]

    with ExitStack() as closing:
        root = Path(out or closing.enter_context(TemporaryDirectory())).expanduser()
        pairs = [(each.model.name, each.data_name) for row in grid for each in row]
        paths = iter(run_folders(root, pairs, write=False) if several else [root])
        folders = [[closing.enter_context(_open(next(paths), dry_run, out)) for _ in row] for row in grid]
        if dry_run:
            costs = [
                _dry_run(*pair) for row in zip(grid, folders, strict=True) for pair in zip(*row, strict=True)
            ]
            return MatrixCost(costs) if several else costs[0]
        if not several:
            with grid[0][0].placed() as placed:
                return _finish(*_prepare(placed, folders[0][0]), pictures if out else None)
        for row in zip(grid, folders, strict=True) if ray is None else ():
            for experiment, folder in zip(*row, strict=True):
                experiment.admitted(folder)  # so that none is refused after others are paid for
        run_folders(root, pairs, write=True)
        runs, failures = _run_each(grid, folders, pictures if out else None)
        results = MatrixReport(
            runs=runs, means=means(runs), folder=root if out else None, remarks=tuple(failures)
        )
        if out:
            publish_matrix(results)
        return results


def _is_several(data: object) -> TypeGuard[Sequence[OneData] | Mapping[str, OneData]]:
    """One data set may be a list too, but of rows."""

    def is_one(each: object) -> bool:
        return isinstance(each, str | os.PathLike | DataOptions | list | tuple) or hasattr(each, "iterrows")

    parts = list(data.values()) if isinstance(data, Mapping) else data
    return isinstance(parts, list | tuple) and bool(parts) and all(map(is_one, parts))


def _named_data(data: Any, shared: DataOptions) -> dict[str, DataOptions]:
    if not _is_several(data):
        return {"": shared.with_data(data)}
    if isinstance(data, Mapping):
        return {str(name): shared.with_data(each) for name, each in data.items()}

    def name(at: int, each: DataOptions) -> str:
        own = data_name(Path(each.data)) if isinstance(each.data, str | os.PathLike) else f"data {at}"
        return own + "".join(f", {column}={value}" for column, value in (each.where or {}).items())

    options = list(map(shared.with_data, data))
    return dict(zip(distinct(name(*each) for each in enumerate(options, 1)), options, strict=True))


def _named_models(model: Model | Sequence[Model] | Mapping[str, Model]) -> list[NamedModel]:
    if isinstance(model, Mapping):
        models = [NamedModel.of(each, str(name)) for name, each in model.items()]
    else:
        models = [
            NamedModel.of(each)
            for each in ([model] if isinstance(model, str) or not isinstance(model, Sequence) else model)
        ]
    if not models:
        raise InputError("name at least one model")
    return [
        replace(each, name=name) for each, name in zip(models, distinct(m.name for m in models), strict=True)
    ]


def _experiments(
    arms: Sequence[Arm],
    data: Mapping[str, DataOptions],
    model: NamedModel,
    settings: RunSettings,
    limit: int | None,
    several: bool,
) -> Iterator[Experiment]:
    """One for each data set."""
    for name, options in data.items():
        dataset = load_dataset(options, arms, settings, several)
        experiment = Experiment.of(arms, dataset, model, settings, name)
        yield replace(experiment, dataset=subset(dataset, limit, settings.seed))


@contextmanager
def _open(path: Path, dry_run: bool, out: Location | None) -> Iterator[RunFolder]:
    if os.path.lexists(path / SEARCH):
        raise InputError(f"{out} holds a search; {ELSEWHERE}")
    with RunFolder.open(path, write=not dry_run) as folder:
        yield folder


def _prepare(experiment: Experiment, folder: RunFolder) -> tuple[Experiment, Evaluator, Plan, list[int]]:
    """All that can be checked before the first call."""
    experiment = experiment.admitted(folder)
    plan, evaluator = experiment.plan(folder), experiment.evaluator(folder)
    lacking = experiment.lacking(evaluator, plan)
    experiment.warn(sum(lacking))
    return experiment, evaluator, plan, lacking


def _dry_run(experiment: Experiment, folder: RunFolder) -> Cost:
    experiment, _, plan, lacking = _prepare(experiment, folder)
    return estimate(experiment, plan, lacking)


def _finish(
    experiment: Experiment, evaluator: Evaluator, plan: Plan, lacking: list[int], pictures: int | None
) -> RunReport:
    """Asks, compares and, unless `pictures` is None, writes the report."""
    results = experiment.run(evaluator, plan, sum(lacking))
    report = RunReport.of(results, None if pictures is None else evaluator.folder.path)
    if pictures is not None:
        write_report(report, experiment, evaluator, pictures)
    return report


def write_report(report: RunReport, experiment: Experiment, evaluator: Evaluator, pictures: int) -> None:
    originals = Originals(lambda: experiment.arms, experiment.conditions, experiment.items)
    publish(report, evaluator.folder, partial(outcomes, evaluator, report.manifest), originals, pictures)


def _run_each(
    grid: Sequence[Sequence[Experiment]], folders: Sequence[Sequence[RunFolder]], pictures: int | None
) -> tuple[list[RunReport], list[str]]:
    """Model by model. A run that fails does not stop the others, and is named beside their results."""
    runs, failures = [], []
    for row, own in zip(grid, folders, strict=True):
        with row[0].placed() as placed:
            prepared = [
                _prepare(replace(each, model=placed.model, execute=placed.execute), folder)
                for each, folder in zip(row, own, strict=True)
            ]
            for experiment, evaluator, plan, lacking in prepared:
                _log.info("%s on %s", experiment.model.name, experiment.data_name)
                try:
                    runs.append(_finish(experiment, evaluator, plan, lacking, pictures))
                except InputError:
                    raise
                except ScaffoldError as error:
                    failures.append(f"{experiment.model.name} on {experiment.data_name}: {error}")
        if row is not grid[-1]:
            row[0].model.backend.release()
    if not runs:
        raise ScaffoldError("\n".join(failures))
    return runs, failures

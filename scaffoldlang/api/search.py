"""`sl.search`: finding the best variant of a space within a budget of calls."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from tempfile import TemporaryDirectory
from typing import Any

from scaffoldlang.api.run import write_report
from scaffoldlang.backends.registry import Model
from scaffoldlang.client.cache import CacheSetting
from scaffoldlang.core.errors import InputError
from scaffoldlang.evaluation.data.options import DataOptions, Location
from scaffoldlang.evaluation.data.source import Data
from scaffoldlang.optimize.candidates import PLAIN, Candidates
from scaffoldlang.optimize.search import Search
from scaffoldlang.optimize.split import HOLDOUT
from scaffoldlang.regions.finder import RegionFinder, RegionSource
from scaffoldlang.report import PICTURED
from scaffoldlang.report.publish import publish_winner
from scaffoldlang.report.search import SearchReport
from scaffoldlang.runs.experiment import Experiment, load_dataset
from scaffoldlang.runs.sampling import subset
from scaffoldlang.runs.settings import NamedModel, check_whole, run_settings
from scaffoldlang.strategies.together import SpecSource

MAX_BUDGET = 10_000_000


def search(
    space: SpecSource,
    data: Data | DataOptions,
    model: Model,
    budget: int,
    out: Location | None = None,
    *,
    against: SpecSource | Iterable[SpecSource] = (),
    holdout: float = HOLDOUT,
    common: Mapping[str, Any] | None = None,
    max_calls: int | None = None,
    presets: bool = True,
    propose: Model | None = None,
    allow_missing: bool = False,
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
    seed: int = 0,
    max_cost: float | None = None,
    concurrency: int | None = None,
    ray: str | None = None,
    cache: CacheSetting = None,
    pictures: int = PICTURED,
    same_functions: bool = False,
) -> SearchReport:
    """Finds the best of `plain`, `cot`, the presets and the variants of `space`, in at most `budget` calls.

    A share `holdout` of the clusters is set aside first, and the winner is compared with `plain` on those,
    and with each spec in `against`. `common` holds settings for all competitors, such as
    `{"canvas.max_side": 768}`. None may make more than `max_calls` calls for an item; without it, a preset
    may make as many as the dearest variant of `space`. With `presets=False` none races. The model `propose`
    reads the leaders' failures, and writes further specs for the race.

    An answer that stays missing stops the race, unless `allow_missing` lets it
    count as wrong. The folder `out` gets `best.scaf` and the report, and a search that is there already goes
    on. The other keywords are those of `run`.
    """
    check_whole("budget", budget or 0, 1, MAX_BUDGET)
    check_whole("max_calls", max_calls, 1)
    check_whole("limit", limit, 1)
    check_whole("pictures", pictures, 0)
    if not (isinstance(holdout, float) and 0 < holdout < 1):
        raise InputError(f"`holdout` is a share between 0 and 1, not {holdout!r}")
    candidates, named = Candidates(space, against, common or {}), NamedModel.of(model)
    proposer = None if propose is None else NamedModel.of(propose)
    settings = run_settings(
        [named, *filter(None, [proposer])],
        judge,
        score,
        marks,
        regions,
        follow_up,
        1,
        seed,
        max_cost,
        concurrency,
        ray,
        cache,
        same_functions,
    )
    options = DataOptions((), task, images, columns, where, answer_type, metric, box_format, synonyms, bem)
    dataset = load_dataset(options.with_data(data), list(candidates.typical()), settings)
    whole = Experiment.of([candidates.arm(PLAIN)], dataset, named, settings)
    whole = replace(whole, dataset=subset(dataset, limit, seed))
    planned = Search(candidates, whole, int(budget), holdout, max_calls and int(max_calls), presets, proposer)
    with ExitStack() as closing:
        path = out or closing.enter_context(TemporaryDirectory())
        results, evaluator, test = closing.enter_context(planned.run(path, allow_missing))
        report = SearchReport.of(results, evaluator.folder.path if out else None)
        if out:
            report = publish_winner(report, evaluator.folder)
            write_report(report, test, evaluator, pictures)
        return report

"""`sl.rescore`: new scores and a new report from the replies in a folder."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from scaffoldlang.backends.registry import Model
from scaffoldlang.client.cache import CacheSetting
from scaffoldlang.core.errors import InputError, ScaffoldError
from scaffoldlang.core.run_files import MANIFEST, MATRIX, SEARCH
from scaffoldlang.evaluation.data.options import Location
from scaffoldlang.optimize.results import search_results
from scaffoldlang.optimize.store import SearchFolder
from scaffoldlang.report import PICTURED
from scaffoldlang.report.pictures import Originals
from scaffoldlang.report.publish import publish, publish_matrix
from scaffoldlang.report.search import SearchReport
from scaffoldlang.report.views import MatrixReport, RunReport
from scaffoldlang.runs.experiment import outcomes
from scaffoldlang.runs.matrix import means, stored_runs, subfolder
from scaffoldlang.runs.rescore import regrade, unchanged_items
from scaffoldlang.runs.settings import NamedModel, RunSettings, check_whole
from scaffoldlang.runs.store import RunFolder


def rescore(
    out: Location,
    *,
    score: Callable[..., float] | None = None,
    judge: Model | None = None,
    synonyms: Location | None = None,
    bem: str | None = None,
    cache: CacheSetting = None,
    pictures: int = PICTURED,
) -> Any:
    """Grades the answers in the folder `out` afresh, and writes its report. Needs neither model nor data.

    It gives what the command that made the folder gave: a `RunReport`, a `SearchReport` or a `MatrixReport`.
    Only a `judge` that is given is called, and only for the answers that it has not seen.
    """
    check_whole("pictures", pictures, 0)
    settings = RunSettings(score=score, judge=None if judge is None else NamedModel.of(judge), cache=cache)
    one = partial(_rescore, settings=settings, synonyms=synonyms, bem=bem, pictures=pictures)
    if not os.path.lexists((path := Path(out).expanduser()) / MATRIX):
        return one(path)
    runs, failures = [], []
    for run in (run for run in stored_runs(path) or () if run["current"]):
        try:
            runs.append(one(subfolder(path, run["folder"])))
        except ScaffoldError as error:
            failures.append(f"{run['model']} on {run['data']}: {error}")
    if not runs:
        raise ScaffoldError("\n".join(failures))
    results = MatrixReport(runs=runs, means=means(runs), folder=path, remarks=tuple(failures))
    publish_matrix(results)
    return results


def _rescore(
    path: Path, settings: RunSettings, synonyms: Location | None, bem: str | None, pictures: int
) -> RunReport:
    is_search = os.path.lexists(path / SEARCH)
    if not (path / MANIFEST).is_file():
        raise InputError(
            f"{path} holds {'a search that has not reached its test' if is_search else 'no run'}"
        )
    with RunFolder.open(path) as folder:
        results, evaluator = regrade(folder, settings, synonyms, bem)
        manifest, report = results.manifest, RunReport.of(results, path)
        if is_search:
            with SearchFolder.reopen(folder) as search:
                report = SearchReport.of(search_results(results, search), path)
        originals = Originals(
            lambda: [arm.load() for arm in manifest.arms],
            evaluator.conditions,
            partial(unchanged_items, evaluator, manifest),
        )
        publish(report, folder, partial(outcomes, evaluator, manifest), originals, pictures)
        return report

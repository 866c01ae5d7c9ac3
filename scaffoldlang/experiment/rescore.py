"""`sl.rescore`: new scores and a new report from the replies in a run folder."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from pathlib import Path

from scaffoldlang.backends import registry
from scaffoldlang.backends.profiles import read_profile
from scaffoldlang.backends.registry import Model
from scaffoldlang.client.cache import CacheSetting
from scaffoldlang.compiler.spec import parse
from scaffoldlang.core.errors import InputError
from scaffoldlang.evaluation.item import Item
from scaffoldlang.evaluation.run.arms import Arm
from scaffoldlang.evaluation.run.folder import MANIFEST, RunFolder
from scaffoldlang.evaluation.run.manifest import ModelEntry, name_of
from scaffoldlang.evaluation.run.plan import Planner
from scaffoldlang.evaluation.run.scoring import Scoring, stored_task
from scaffoldlang.experiment.options import Location, check_whole
from scaffoldlang.report.gallery import PICTURED
from scaffoldlang.report.pictures import Studio
from scaffoldlang.report.publish import compare, publish
from scaffoldlang.report.results import Results, Spent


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
        results = compare(scoring, Spent.of(None, judged))
        if not score and manifest != folder.manifest:
            folder.save(manifest)
        publish(scoring, results, _studio(scoring), pictures)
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
        stored = (each for each in scoring.folder.items(ids) if each[0].images)  # only files are stored
        return (item for item, placement in stored if planner.place(item) == placement)

    return Studio(arms, profile, unchanged)

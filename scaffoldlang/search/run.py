"""`sl.search`: hold clusters out, race the variants on the rest, and test the winner once."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from scaffoldlang.backends import registry
from scaffoldlang.backends.base import Backend
from scaffoldlang.backends.registry import Model
from scaffoldlang.conversation.blocking import run_blocking
from scaffoldlang.conversation.budget import BudgetSpentError
from scaffoldlang.conversation.cache import CacheSetting
from scaffoldlang.conversation.caller import Caller
from scaffoldlang.core.errors import InputError
from scaffoldlang.core.files import write_whole
from scaffoldlang.core.progress import progress
from scaffoldlang.evaluation.data.source import Data
from scaffoldlang.evaluation.run.folder import CACHE
from scaffoldlang.evaluation.run.sampling import shuffled
from scaffoldlang.evaluation.run.scoring import Scoring
from scaffoldlang.evaluation.run.study import Study, caller_for, load_for
from scaffoldlang.evaluation.tasks.base import TaskOptions
from scaffoldlang.evaluation.workers import spread
from scaffoldlang.marks.regions import Region
from scaffoldlang.report.gallery import PICTURED
from scaffoldlang.report.pictures import Studio
from scaffoldlang.report.publish import compare, publish
from scaffoldlang.report.run import MAX_CONCURRENCY, Location, check_whole, spent_by
from scaffoldlang.search.contest import Contest
from scaffoldlang.search.entrants import PLAIN, Entrants, SpecSource
from scaffoldlang.search.findings import Findings, Standing
from scaffoldlang.search.folder import BEST, SearchFolder
from scaffoldlang.search.rivals import weigh_rivals
from scaffoldlang.search.screen import Drop
from scaffoldlang.search.split import HOLDOUT, affordable, split
from scaffoldlang.search.track import Track

MAX_BUDGET = 10_000_000


def search(
    space: SpecSource,
    data: Data,
    model: Model,
    budget: int,
    out: Location | None = None,
    *,
    against: SpecSource | Iterable[SpecSource] = (),
    holdout: float = HOLDOUT,
    common: Mapping[str, Any] | None = None,
    marks: Sequence[Region] | None = None,
    task: str | None = None,
    score: Callable[..., float] | None = None,
    judge: Model | None = None,
    seed: int = 0,
    concurrency: int | None = None,
    ray: str | None = None,
    cache: CacheSetting = True,
    pictures: int = PICTURED,
    images: Location | None = None,
    columns: Mapping[str, str] | None = None,
    where: Mapping[str, str] | None = None,
    answer_type: str | None = None,
    synonyms: Location | None = None,
    bem: str | None = None,
) -> Findings:
    """Looks for the best variant of `space`, or `plain` or `cot`, in at most `budget` calls.

    A share `holdout` of the clusters is set aside first, and the winner is compared with `plain` on those,
    and with each spec in `against`; these do not race. `common` holds settings for all competitors, such as
    `{"canvas.max_side": 768}`. The folder `out` gets `best.scaf` and the report, and a search that is there
    already is resumed. The rest is as in `run`.
    """
    check_whole("budget", budget or 0, 1, MAX_BUDGET)
    check_whole("concurrency", concurrency, 1, MAX_CONCURRENCY)
    check_whole("pictures", pictures, 0)
    if not (isinstance(holdout, float) and 0 < holdout < 1):
        raise InputError(f"`holdout` is a share between 0 and 1, not {holdout!r}")
    entrants, backend = Entrants(space, against, common or {}, marks), registry.model(model)
    judging = None if judge is None else registry.model(judge)
    options = TaskOptions(seed, answer_type, bool(judging), score, Path(synonyms) if synonyms else None, bem)
    dataset = load_for(entrants.typical(), data, task, options, images=images, columns=columns, where=where)

    clusters = dataset.clusters
    order = shuffled(clusters, seed)
    sizes, rivals = [len(clusters[name]) for name in order], entrants.rivals
    # What an item of the test costs besides the winner's calls: `plain`, the rivals, and the judge for all.
    besides = 1 + sum(arm.calls for arm in rivals) + (2 + len(rivals)) * bool(judging)
    parts = split(sizes, int(budget), (besides + 1, besides + entrants.most_calls), holdout)

    def testing(winner: int) -> Study:
        """A winner that zooms may be tested on fewer of the held-out clusters than one that does not."""
        count = affordable(sizes[: parts.held], besides + entrants.arm(winner).calls, parts.test_calls)
        held = dataset.select(item for name in order[:count] for item in clusters[name])
        return Study(entrants.tested(winner), held, len(dataset), backend, judging, seed, 1)

    study = testing(PLAIN)
    if rivals:
        study.plan(None, save=False)  # one that cannot be used must not be found out after the race
    scoring = study.manifest.task.model_dump(mode="json")
    terms: dict[str, Any] = {"space": str(entrants.space), "data": dataset.digest, "scoring": scoring}
    terms |= {"budget": int(budget), "holdout": holdout}
    terms["rivals"] = [[arm.name, arm.text] for arm in rivals]

    with ExitStack() as closing:
        path = out or closing.enter_context(TemporaryDirectory())
        backend = closing.enter_context(spread(backend, ray, concurrency))
        folder = closing.enter_context(SearchFolder.open(path, testing(PLAIN).manifest, terms))

        def caller(of: Backend, own_cache: str) -> Caller:
            made = caller_for(of, folder.test.path / own_cache, cache, concurrency)
            made.budget = folder.ledger
            return made

        asking, grading = caller(backend, CACHE), caller(judging, f"{CACHE}/judge") if judging else None
        with progress(budget, "call") as advance:
            track = Track(dataset.task, asking, grading, seed, advance)
            if "finish" not in folder.rounds:
                contest = Contest(entrants, dataset, order[parts.held :][: parts.raced], track)
                folder.ledger.limit = budget - parts.test_calls
                folder.rounds.append({"key": "finish", "value": contest.run(folder, parts.race_calls)})
            finish, folder.ledger.limit = folder.rounds["finish"], budget
            study = testing(winner := finish["standings"][0][0])
            scored = Scoring(folder.test, study.manifest, dataset.task)
            # A kill loses the calls in flight, and must not take most of the test with it.
            asking.concurrency = min(asking.concurrency, -(-parts.test_calls // 4))
            whole = _test(study, scored, track)

        results = compare(scored, grader := scored.grader, spent_by(asking, grading))
        arms = [(entrants.arm(number), items) for number, items in finish["standings"]]
        comparison, weighed = weigh_rivals(results.comparison, len(rivals), seed)
        findings = Findings(
            results.manifest,
            comparison,
            results.spent,
            folder.test.path if out else None,
            best=entrants.spec(winner),
            space=entrants.space,
            rivals=weighed,
            standings=[Standing(arm.name, dict(arm.variant), items) for arm, items in arms],
            dropped=[Drop(*drop) for drop in finish["dropped"]],
            rounds=finish["rounds"],
            budget=int(budget),
            total_calls=folder.ledger.spent,
            cut_short=not whole,
        )
        if out:
            text = f"// {findings.conclusion}\n\n{findings.best}".rstrip()
            write_whole(folder.test.path / BEST, f"{text}\n".encode())
            template = files("scaffoldlang.search").joinpath("search.html").read_text("utf-8")
            studio = Studio(study.arms, backend.profile, dataset.select)
            publish(scored, grader, findings, studio, pictures, template)
        return findings


def _test(study: Study, scoring: Scoring, track: Track) -> bool:
    """An ordinary run on the held-out items. False if the budget ended it."""
    folder, judge = scoring.folder, track.judge

    async def judge_all(judge: Caller) -> None:
        async with judge:
            await scoring.grader.ask_judge(
                judge,
                folder.items(),
                lambda key, verdict: folder.verdicts.append({"key": key, "value": verdict}),
            )

    try:
        track.ask(folder, study.arms, study.dataset, study.plan(folder, save=True), folder)
        if judge:
            run_blocking(judge_all(judge))
    except BudgetSpentError:
        return False
    return True

"""`sl.search`: hold clusters out, race the variants on the rest, and test the winner once."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from importlib.resources import files
from tempfile import TemporaryDirectory
from typing import Any

from scaffoldlang.backends.base import Backend
from scaffoldlang.backends.registry import Model
from scaffoldlang.client.blocking import run_blocking
from scaffoldlang.client.budget import BudgetSpentError
from scaffoldlang.client.client import Client
from scaffoldlang.core.errors import InputError
from scaffoldlang.core.files import write_whole
from scaffoldlang.core.progress import progress
from scaffoldlang.evaluation.data.source import Data
from scaffoldlang.evaluation.run.fingerprint import fingerprint
from scaffoldlang.evaluation.run.folder import CACHE
from scaffoldlang.evaluation.run.manifest import ModelEntry
from scaffoldlang.evaluation.run.sampling import shuffled
from scaffoldlang.evaluation.run.scoring import Scoring
from scaffoldlang.evaluation.run.study import Study, client_for
from scaffoldlang.evaluation.workers import spread
from scaffoldlang.experiment.options import Location, Options, check_whole
from scaffoldlang.report.pictures import Studio
from scaffoldlang.report.publish import compare, publish
from scaffoldlang.report.results import Spent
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
    **options: Any,
) -> Findings:
    """Looks for the best variant of `space`, or `plain` or `cot`, in at most `budget` calls.

    A share `holdout` of the clusters is set aside first, and the winner is compared with `plain` on those,
    and with each spec in `against`; these do not race. `common` holds settings for all competitors, such as
    `{"canvas.max_side": 768}`. The folder `out` gets `best.scaf` and the report, and a search that is there
    already is resumed. The other `options` are those of `run`.
    """
    check_whole("budget", budget or 0, 1, MAX_BUDGET)
    if not (isinstance(holdout, float) and 0 < holdout < 1):
        raise InputError(f"`holdout` is a share between 0 and 1, not {holdout!r}")
    given = Options(**options)
    entrants, seed = Entrants(space, against, common or {}, given.marks), given.seed
    whole = given.study(list(entrants.typical()), data, model)
    dataset, judging = whole.dataset, whole.judge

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
        return replace(whole, arms=entrants.tested(winner), dataset=held)

    if rivals:
        testing(PLAIN).plan(None, save=False)  # one that cannot be used must not be found out after the race
    terms = _terms(entrants, whole) | {"budget": int(budget), "holdout": holdout}

    with ExitStack() as closing:
        path = out or closing.enter_context(TemporaryDirectory())
        whole = whole.asking(closing.enter_context(spread(whole.model, given.ray, given.concurrency)))
        folder = closing.enter_context(
            SearchFolder.open(path, testing(PLAIN).manifest, terms, given.same_functions)
        )

        def client(of: Backend, entry: ModelEntry, own_cache: str) -> Client:
            made = client_for(of, entry, folder.test.path / own_cache, given.cache, given.concurrency)
            made.budget = folder.ledger
            return made

        asking, judge = client(whole.model, whole.model_entry, CACHE), whole.task_entry.judge
        grading = client(judging, judge, f"{CACHE}/judge") if judging and judge else None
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
            finished = _test(study, scored, track)

        results = compare(scored, Spent.of(asking, grading))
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
            cut_short=not finished,
        )
        if out:
            text = f"// {findings.conclusion}\n\n{findings.best}".rstrip()
            write_whole(folder.test.path / BEST, f"{text}\n".encode())
            template = files("scaffoldlang.search").joinpath("search.html").read_text("utf-8")
            studio = Studio(study.arms, study.model.profile, dataset.select)
            publish(scored, findings, studio, given.pictures, template)
        return findings


def _terms(entrants: Entrants, study: Study) -> dict[str, Any]:
    """What a folder must share with this search besides its manifest. The race's scores are stored."""
    task, score = study.task_entry, study.dataset.task.options.score
    functions = [task.judge and task.judge.fingerprint, score and fingerprint(score)]
    return {
        "space": str(entrants.space),
        "rivals": [[arm.name, arm.text] for arm in entrants.rivals],
        "data": study.dataset.digest,
        "scoring": task.model_dump(mode="json", exclude={"judge": {"fingerprint"}}),
        "functions": functions if any(functions) else None,
    }


def _test(study: Study, scoring: Scoring, track: Track) -> bool:
    """An ordinary run on the held-out items. False if the budget ended it."""
    folder, judge = scoring.folder, track.judge

    async def judge_all(judge: Client) -> None:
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

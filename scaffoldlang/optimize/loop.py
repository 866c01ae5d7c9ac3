"""The race on real items: round after round, each written down so that a later start goes on from it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import count, islice
from typing import Any, NotRequired, TypedDict

import numpy as np

from scaffoldlang.client.budget import BudgetSpentError
from scaffoldlang.core.errors import InputError, ScaffoldError
from scaffoldlang.core.wording import counted
from scaffoldlang.evaluation.item import Item
from scaffoldlang.evaluation.statistics import Array
from scaffoldlang.evaluation.tasks.base import Counts, Grade, Task
from scaffoldlang.optimize.allocator import Allocator, Pair
from scaffoldlang.optimize.candidates import COT, PLAIN, Candidates
from scaffoldlang.optimize.screening import SAMPLE, Screening
from scaffoldlang.optimize.store import SearchFolder
from scaffoldlang.optimize.surrogate import Observations
from scaffoldlang.runs.compare import reasons
from scaffoldlang.runs.evaluator import Assignment, Evaluator, Outcome
from scaffoldlang.runs.experiment import Experiment
from scaffoldlang.runs.grader import TRIES
from scaffoldlang.runs.plan import Placement, Planner
from scaffoldlang.runs.replay import check_growth
from scaffoldlang.runs.results import GO_ON

_STEP = 1e-4
_PASSES = 4
"""How often a round asks for what it is missing, while that brings something."""
_VARIANTS_SHOWN = 10


class Round(TypedDict):
    """One round, as the folder stores it."""

    pairs: list[Pair]
    counts: list[Counts]
    """For each pair of a variant and a cluster."""
    turns: int
    """The model's calls behind it, whether they were made or answered by the cache."""
    follow_ups: NotRequired[int]
    """Those of them that went beyond what the variants were priced at."""
    judged: list[str]
    """A digest of each request to the judge."""
    missing: NotRequired[dict[str, int]]
    """By variant, the answers that the user let count as wrong."""


class Finish(TypedDict):
    """How a race ended, as the folder stores it."""

    standings: list[tuple[int, int]]
    """Each variant that raced, the winner first, and how many items it was asked."""
    dropped: list[tuple[str, Any, str]]
    rounds: int
    overhead: NotRequired[float]
    """The calls that were made for each one that was priced, owing to follow-ups."""


class SearchLoop:
    """`clusters` holds the ids of the items in each cluster that may be raced on."""

    def __init__(
        self,
        candidates: Candidates,
        experiment: Experiment,
        clusters: Sequence[list[str]],
        evaluator: Evaluator,
        allow_missing: bool,
    ) -> None:
        self._candidates, self._experiment, self._clusters = candidates, experiment, clusters
        self._evaluator, self._allow_missing = evaluator, allow_missing
        self._plan: dict[str, Placement] = {}
        self._planner = Planner([candidates.arm(PLAIN)], evaluator.conditions)

    def run(self, folder: SearchFolder, calls: int) -> Finish:
        """A round is charged what it would cost with an empty cache, so that the cache decides nothing."""
        candidates, evaluator = self._candidates, self._evaluator
        screening = Screening(candidates, self._sample(), evaluator.conditions)

        def price(variant: int) -> int | None:
            judging = TRIES * bool(evaluator.grader.judge)
            return candidates.arm(variant).calls + judging if screening.admits(variant) else None

        screening.admits(PLAIN), screening.admits(COT)  # a variant that equals one of these is the duplicate
        sizes, seed = list(map(len, self._clusters)), evaluator.conditions.seed
        allocator = Allocator(candidates.search_space, sizes, price, calls, seed, [PLAIN, COT])
        pairs, counts, judged = list[Pair](), list[Counts](), set[str]()
        turns, follow_ups, overhead, checked = 0, 0, 1.0, False
        for rounds in count():
            wanted = allocator.next_round(int((calls - turns - len(judged)) / overhead))
            _check_some_race(screening)
            if not wanted:
                break
            if (key := str(rounds)) not in folder.rounds:
                if not checked:
                    self._check_growth({variant for variant, _ in (*pairs, *wanted)})
                checked = True
                try:
                    folder.rounds[key] = self._play(wanted)
                except BudgetSpentError:
                    if folder.ledger.wasted > folder.ledger.reserved:
                        raise ScaffoldError(f"the judge's second tries used up the budget; {GO_ON}") from None
                    break  # calls were lost, more than there were to spare
            played: Round = folder.rounds[key]
            pairs, counts = pairs + played["pairs"], counts + played["counts"]
            turns, follow_ups = turns + played["turns"], follow_ups + played.get("follow_ups", 0)
            overhead = max(1, turns) / max(1, turns - follow_ups)
            judged.update(played["judged"])
            if pairs:
                variants, clusters = np.transpose(pairs)
                allocator.learn(Observations(variants, clusters, worths(evaluator.grader.task, counts)))
        asked = Counter[int]()
        for variant, cluster in pairs:
            asked[variant] += len(self._clusters[cluster])
        return Finish(
            standings=[(variant, asked[variant]) for variant in allocator.standings() or [PLAIN]],
            dropped=[drop for _, drop in sorted(screening.drops.items()) if drop],
            rounds=rounds,
            overhead=overhead,
        )

    def _play(self, pairs: Sequence[Pair]) -> Round:
        """Raises ScaffoldError if answers stay missing: the next rounds would follow from their absence."""
        variants: dict[int, list[int]] = defaultdict(list)
        for variant, cluster in pairs:
            variants[cluster].append(variant)
        cluster_of = {item: cluster for cluster in variants for item in self._clusters[cluster]}
        assignments = [
            Assignment(
                item, placement, [self._candidates.arm(each) for each in variants[cluster_of[item.id]]]
            )
            for item, placement in self._readable(cluster_of)
        ]
        outcomes = self._outcomes(assignments)
        grades: dict[Pair, list[Grade]] = {pair: [] for pair in pairs}
        played = Round(pairs=[], counts=[], turns=0, follow_ups=0, judged=[])
        missing, judged, grader = Counter[str](), set[str](), self._evaluator.grader
        for outcome in outcomes:
            cluster = cluster_of[outcome.item.id]
            for variant, (record,), (each,) in zip(
                variants[cluster], outcome.records, outcome.graded, strict=True
            ):
                grades[variant, cluster].append(each.grade)
                played["turns"] += len(record.turns)
                played["follow_ups"] += max(0, len(record.turns) - self._candidates.arm(variant).calls)
                missing[record.arm] += each.best is not None
                judged.update(key[:16] for key in [grader.verdict_key(outcome.item, each.response)] if key)
        self._check_answered(outcomes, +missing)
        played["pairs"] = [pair for pair, own in grades.items() if own]
        played["counts"] = [grader.task.tally(own) for own in grades.values() if own]
        played["judged"], played["missing"] = sorted(judged), dict(+missing)
        return played

    def _outcomes(self, assignments: list[Assignment]) -> list[Outcome]:
        evaluator, outcomes, before = self._evaluator, dict[str, Outcome](), None
        for _ in range(_PASSES):
            evaluator.evaluate(assignments)
            for item, placement, arms in assignments:
                outcomes[item.id] = evaluator.outcome(
                    item, placement, [arm.name for arm in arms], may_leave=False
                )
            missing = {
                item: sum(e.best is not None for (e,) in each.graded) for item, each in outcomes.items()
            }
            if sum(missing.values()) in (0, before) or evaluator.grader.is_silent:
                break
            assignments, before = (
                [each for each in assignments if missing[each.item.id]],
                sum(missing.values()),
            )
        return [outcome for outcome in outcomes.values() if not outcome.problem]

    def _check_answered(self, outcomes: Sequence[Outcome], missing: Counter[str]) -> None:
        grader, records = self._evaluator.grader, [record for each in outcomes for (record,) in each.records]
        if records and not any(record.is_answer for record in records):
            commonest = Counter(record.detail for record in records).most_common(1)[0][0]
            raise ScaffoldError(f"all {len(records):,} calls of a round failed: {commonest}")
        if grader.is_silent:
            raise ScaffoldError(
                f"the search stopped, since the judge gives no verdict: {grader.complaint}; {GO_ON}"
            )
        if missing and not self._allow_missing:
            details = {record.arm: record.detail for record in records if record.status == "failed"}
            lines = [
                f"  {name}: {number:,} missing;"
                f" {details.get(name, f'the judge gave no verdict: {grader.complaint}')}"
                for name, number in missing.most_common(_VARIANTS_SHOWN)
            ]
            heading = (
                f"the search stopped with {counted(missing.total(), 'answer')} missing, which could"
                " change it:"
            )
            raise ScaffoldError(
                "\n".join([heading, *lines, f"{GO_ON}; with --allow-missing they count as wrong"])
            )

    def _check_growth(self, variants: Collection[int]) -> None:
        arms = {arm.name: arm for arm in map(self._candidates.arm, variants)}
        check_growth(self._evaluator.folder, arms, self._readable, self._evaluator.conditions)

    def _readable(self, ids: Collection[str]) -> Iterator[tuple[Item, Placement]]:
        """Each variant enlarges a small picture as far as it needs, as it would when used alone."""
        for item in self._experiment.items(ids):
            if item.id not in self._plan:
                self._plan[item.id] = self._planner.place(item)
            if not self._plan[item.id].problem:
                yield item, self._plan[item.id]

    def _sample(self) -> list[Item]:
        order = {ids[0]: at for at, ids in enumerate(islice(self._clusters, 4 * SAMPLE))}
        if not (
            sample := sorted((item for item, _ in self._readable(order)), key=lambda item: order[item.id])
        ):
            problems = {item: placement.problem for item, placement in self._plan.items()}
            raise InputError("\n".join(["no item can be read:", *reasons(problems)]))
        return sample[:SAMPLE]


def _check_some_race(screening: Screening) -> None:
    tried = [drop for number, drop in screening.drops.items() if number > COT]
    if tried and all(drop and drop.cause != "duplicate" for drop in tried):
        why = reasons({drop.name: drop.detail for drop in tried if drop})
        raise InputError("\n".join(["no variant of the space can be used on this data:", *why]))


def worths(task: Task, counts: Sequence[Counts]) -> Array:
    """How far each of `counts` would raise the headline metric, which need not be a mean: F1 is not."""
    columns = {key: np.array([each.get(key, 0.0) for each in counts]) for key in set().union(*counts)}
    ahead, behind = (
        task.metrics({key: column.mean() + step * column for key, column in columns.items()})[task.headline]
        for step in (_STEP, -_STEP)
    )
    return np.round(np.subtract(ahead, behind) / (2 * _STEP), 8) * (1 if task.higher_is_better else -1)

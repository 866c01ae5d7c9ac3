"""The race on real items: round after round, each written down so that a later start goes on from it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import islice

import numpy as np

from scaffoldlang.client.budget import BudgetSpentError
from scaffoldlang.core.errors import InputError, ScaffoldError, SpecError
from scaffoldlang.core.wording import counted
from scaffoldlang.evaluation.item import Item
from scaffoldlang.evaluation.tasks.base import Grade
from scaffoldlang.optimize.allocator import MOST_LISTED, Allocator, Pair
from scaffoldlang.optimize.candidates import COT, PLAIN, Candidates
from scaffoldlang.optimize.course import Course, Finish, Round
from scaffoldlang.optimize.proposer import LEADERS_SHOWN, TIMES, Leader, Proposer, proposed
from scaffoldlang.optimize.scores import margin, race_values
from scaffoldlang.optimize.screening import SAMPLE, Drop, Screening
from scaffoldlang.optimize.split import Split
from scaffoldlang.optimize.store import SearchFolder
from scaffoldlang.optimize.surrogate import Observations
from scaffoldlang.optimize.threshold import tune_threshold
from scaffoldlang.runs.compare import reasons
from scaffoldlang.runs.evaluator import Assignment, Evaluator, Outcome
from scaffoldlang.runs.experiment import Experiment
from scaffoldlang.runs.grader import TRIES
from scaffoldlang.runs.manifest import ArmEntry
from scaffoldlang.runs.plan import Placement, Planner
from scaffoldlang.runs.replay import check_growth
from scaffoldlang.runs.results import GO_ON

_PASSES = 4
"""How often a round asks for what it is missing, while that brings something."""
_VARIANTS_SHOWN = 10


class SearchLoop:
    """`clusters` holds the ids of the items in each cluster that may be raced on.

    A variant may make `most_calls` calls for an item. A round is charged what it would cost with an empty
    cache, so that the cache decides nothing.
    """

    def __init__(
        self,
        candidates: Candidates,
        experiment: Experiment,
        clusters: Sequence[list[str]],
        evaluator: Evaluator,
        folder: SearchFolder,
        most_calls: int,
        allow_missing: bool,
        proposer: Proposer | None,
    ) -> None:
        self._candidates, self._experiment, self._clusters = candidates, experiment, clusters
        self._evaluator, self._folder, self._allow_missing = evaluator, folder, allow_missing
        self._proposer, self._most_calls = proposer, most_calls
        self._plan: dict[str, Placement] = {}
        self._planner = Planner([candidates.arm(PLAIN)], evaluator.conditions)
        self._screening = Screening(candidates, self._sample(), evaluator.conditions, most_calls)
        self._judging = TRIES * bool(evaluator.grader.judge)
        self._course = Course()
        self._proposals: list[int | Drop] = []
        self._is_checked = False

    def run(self, shares: Callable[[int], Split]) -> Finish:
        """`shares` divides the budget for a winner that makes so many calls for an item.

        The test's share is at first what the dearest variant would need. If the leader is cheaper when the
        race's share is spent, the race goes on with the difference, and without the dearer variants.
        """
        candidates, course, parts = self._candidates, self._course, shares(self._most_calls)
        for variant in (seeded := candidates.seeded):  # a variant that equals one of these is the duplicate
            self._screening.admits(variant)
        self._check_some_race()
        sizes, seed = list(map(len, self._clusters)), self._evaluator.conditions.seed
        allocator = Allocator(candidates.search_space, sizes, self._price, parts.race_calls, seed, seeded)
        try:
            self._race(allocator, parts)
            calls = self._screening.calls.get((allocator.standings() or [PLAIN])[0], 1)
            if (cheaper := shares(calls)).race_calls > parts.race_calls:
                allocator.retire(calls + self._judging)
                self._race(allocator, parts := cheaper)
        except BudgetSpentError:  # calls were lost, more than there were to spare
            if self._folder.ledger.wasted > self._folder.ledger.reserved:
                raise ScaffoldError(f"the judge's second tries used up the budget; {GO_ON}") from None
        standings = allocator.standings() or [PLAIN]
        drops = [drop for _, drop in sorted(self._screening.drops.items())] + self._proposals
        return Finish(
            standings=[(variant, course.items[variant]) for variant in standings],
            dropped=[drop for drop in drops if isinstance(drop, Drop)],
            rounds=course.rounds,
            overhead=course.overhead,
            test_calls=parts.test_calls,
            calls=[self._screening.calls.get(variant, 1) for variant in standings],
            guests={
                str(variant): ArmEntry.of(candidates.arm(variant)).model_dump()
                for variant in filter(candidates.is_guest, standings)
            },
            threshold=self._threshold(standings[0]),
            proposed=len(self._proposals),
        )

    def _race(self, allocator: Allocator, parts: Split) -> None:
        """Plays rounds until the race's calls are spent."""
        course, rounds = self._course, self._folder.rounds
        self._folder.ledger.reserved = parts.test_calls
        self._adopt(allocator)
        while True:
            self._propose(allocator, parts.race_calls)
            wanted = allocator.next_round(int((parts.race_calls - course.calls) / course.overhead))
            if not wanted:
                return
            if (key := str(course.rounds)) not in rounds:
                if not self._is_checked:
                    self._check_growth({*course.met, *(variant for variant, _ in wanted)})
                self._is_checked = True
                rounds[key] = self._play(wanted)
            self._learn(allocator, rounds[key])

    def _learn(self, allocator: Allocator, played: Round) -> None:
        self._course.add(played)
        if self._course.pairs:
            variants, clusters = np.transpose(self._course.pairs)
            values = race_values(self._evaluator.grader.task, self._course.scored)
            allocator.learn(Observations(variants, clusters, values))

    def _adopt(self, allocator: Allocator) -> None:
        """Goes through the rounds that format 1 left, which are scored again from their stored replies."""
        rounds = self._folder.rounds
        while (stored := rounds.get(key := str(self._course.rounds))) and (
            stored.get("adopted") or "margins" not in stored
        ):
            pairs = [(variant, cluster) for variant, cluster in stored["pairs"] if self._price(variant)]
            if not stored.get("adopted"):
                self._check_growth({variant for variant, _ in pairs})
                rounds[key] = self._play(pairs) | {"adopted": True}
            allocator.adopt(pairs)
            self._learn(allocator, rounds[key])

    def _price(self, variant: int) -> int | None:
        return self._screening.calls[variant] + self._judging if self._screening.admits(variant) else None

    def _propose(self, allocator: Allocator, calls: int) -> None:
        """Has the proposer's specs enter the race, if its time has come. A stored reply is used again."""
        course, rounds, candidates = self._course, self._folder.rounds, self._candidates
        time = course.proposer_calls
        if not (self._proposer and time < len(TIMES) and TIMES[time] * calls <= course.calls < calls):
            return
        if (key := f"proposal {time + 1}") not in rounds:
            standings = allocator.standings()
            leaders = [Leader(candidates.spec(n), self._raced([n])) for n in standings[:LEADERS_SHOWN]]
            earlier = [self._fate(each, standings) for each in self._proposals]
            rounds[key] = self._proposer.ask(leaders, earlier, time)
        course.proposer_calls += 1
        for each in proposed(rounds[key], time + 1, self._proposer.most_calls):
            try:
                self._proposals.append(each if isinstance(each, Drop) else candidates.invite(each))
            except SpecError as error:
                self._proposals.append(Drop(each.name, "contradictory", error.diagnostics[0].message))
            if isinstance(number := self._proposals[-1], int) and self._screening.admits(number):
                allocator.enter([number])

    def _fate(self, proposal: int | Drop, standings: list[int]) -> str:
        if isinstance(proposal, Drop):
            return f"One could not be read: {proposal.detail}"
        drop, text = self._screening.drops[proposal], f"```scaf\n{self._candidates.spec(proposal)}```\n"
        if proposal in standings:
            return f"{text}It stands in place {standings.index(proposal) + 1} of {len(standings)}."
        return f"{text}It did not race{f': {drop.detail}' if drop else '.'}"

    def _threshold(self, winner: int) -> float | None:
        if self._screening.calls.get(winner, 1) == 1:
            return None
        return tune_threshold(self._evaluator.grader.task, self._raced([PLAIN, winner]))

    def _raced(self, variants: Sequence[int]) -> list[Outcome]:
        """The outcomes of the items that all these variants have met, with no call."""
        clusters = set.intersection(*(self._course.met[variant] for variant in variants))
        names = [self._candidates.arm(variant).name for variant in variants]
        items = self._readable({item for cluster in clusters for item in self._clusters[cluster]})
        outcomes = (self._evaluator.outcome(*each, names, may_leave=False) for each in items)
        return [outcome for outcome in outcomes if not outcome.problem]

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
        margins: dict[Pair, list[float]] = {pair: [] for pair in pairs}
        played = Round(pairs=[], counts=[], scores=[], margins=[], turns=0, follow_ups=0, judged=[])
        missing, judged, grader = Counter[str](), set[str](), self._evaluator.grader
        for outcome in outcomes:
            cluster = cluster_of[outcome.item.id]
            for variant, (record,), (each,) in zip(
                variants[cluster], outcome.records, outcome.graded, strict=True
            ):
                grades[variant, cluster].append(each.grade)
                is_closed = outcome.item.answer.type in ("yes_no", "choice")
                if is_closed and (odds := margin(each.grade["score"], record.confidence)):
                    margins[variant, cluster].append(odds)
                played["turns"] += len(record.turns)
                played["follow_ups"] += max(0, len(record.turns) - self._screening.calls[variant])
                missing[record.arm] += each.best is not None
                judged.update(key[:16] for key in [grader.verdict_key(outcome.item, each.response)] if key)
        self._check_answered(outcomes, +missing)
        played["pairs"] = [pair for pair, own in grades.items() if own]
        played["counts"] = [grader.task.tally(own) for own in grades.values() if own]
        played["scores"] = [[grade["score"] for grade in own] for own in grades.values() if own]
        played["margins"] = [margins[pair] for pair in played["pairs"]]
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

    def _check_some_race(self) -> None:
        """Of a large space, a seeded sample is tried."""
        space, screening, why = self._candidates.search_space, self._screening, {}
        drawn = space.draw(MOST_LISTED, np.random.default_rng(0))
        for number in range(space.size) if space.size <= MOST_LISTED else drawn:
            if number > COT:
                screening.admits(number)
                if not (drop := screening.drops[number]) or drop.cause == "duplicate":
                    return
                why[drop.name] = drop.detail
        raise InputError("\n".join(["no variant of the space can be used on this data:", *reasons(why)]))

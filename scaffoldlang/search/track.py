"""Putting arms to items within the budget, and grading the replies."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict, cast

from scaffoldlang.client.blocking import run_blocking
from scaffoldlang.client.cache import call_key
from scaffoldlang.client.client import Client
from scaffoldlang.core.errors import ScaffoldError
from scaffoldlang.core.message import Reply, Request
from scaffoldlang.evaluation.data.dataset import Dataset
from scaffoldlang.evaluation.item import Item, Response
from scaffoldlang.evaluation.run.arms import Arm
from scaffoldlang.evaluation.run.driver import evaluate
from scaffoldlang.evaluation.run.folder import RunFolder
from scaffoldlang.evaluation.run.plan import Placement
from scaffoldlang.evaluation.run.record import Key, Record
from scaffoldlang.evaluation.tasks.base import Counts, Grade, Task
from scaffoldlang.evaluation.tasks.judging import judge_and_grade


class Played(TypedDict):
    """One round, as the folder stores it."""

    pairs: list[tuple[int, int]]
    counts: list[Counts]
    """For each pair of a variant and a cluster."""
    turns: int
    """The model's calls behind it, whether they were made or answered by the cache."""
    judged: list[str]
    """A digest of each request to the judge, likewise."""


@dataclass(frozen=True)
class Track:
    """`model` and `judge` draw on one budget."""

    task: Task
    model: Client
    judge: Client | None
    seed: int
    advance: Callable[[int], object]

    def ask(
        self,
        folder: RunFolder,
        arms: Sequence[Arm],
        items: Sequence[Item] | Dataset,
        plan: Mapping[str, Placement],
        skipped: Container[Key],
    ) -> None:
        """Adds to `folder` a record of each item in each arm, but for those `skipped`."""

        def keep(record: Record) -> None:
            folder.records.append(record.to_json())
            self.advance(len(record.turns))

        async def ask_all() -> None:
            async with self.model:
                await evaluate(self.model, arms, items, plan, keep, seed=self.seed, done=skipped)

        run_blocking(ask_all())

    def play(
        self,
        folder: RunFolder,
        arms: Mapping[int, Arm],
        clusters: Mapping[int, Sequence[Item]],
        plan: Mapping[str, Placement],
        pairs: Sequence[tuple[int, int]],
    ) -> Played:
        """A reply that could not be had is a wrong answer here, so that what cannot be sent cannot win."""
        jobs = {
            (item.id, arms[variant].name, 0, plan[item.id].input): (at, item)
            for at, (variant, cluster) in enumerate(pairs)
            for item in clusters[cluster]
        }
        items = [item for cluster in clusters.values() for item in cluster]
        self.ask(
            folder, list(arms.values()), items, plan, _AllBut({key for key in jobs if key not in folder})
        )
        records = [folder.records[key] for key in jobs]
        if records and all(record.status == "failed" for record in records):
            commonest = Counter(record.detail for record in records).most_common(1)[0][0]
            raise ScaffoldError(f"all {len(records):,} calls of a round failed: {commonest}")
        answers = [(item, record.response) for (_, item), record in zip(jobs.values(), records, strict=True)]
        grades, judged = self._grade(answers)
        by_pair = defaultdict(list)
        for (at, _), grade in zip(jobs.values(), grades, strict=True):
            by_pair[at].append(grade)
        return Played(
            pairs=[pairs[at] for at in by_pair],
            counts=[self.task.tally(each) for each in by_pair.values()],
            turns=sum(len(record.turns) for record in records),
            judged=sorted(judged),
        )

    def _grade(self, answers: Sequence[tuple[Item, Response]]) -> tuple[list[Grade], set[str]]:
        if not (judge := self.judge):
            return [self.task.grade(*answer) for answer in answers], set()
        grades: dict[int, Grade] = {}
        watched = _Watched(judge)

        async def one(at: int) -> None:
            item, response = answers[at]
            settled = self.task.settle(item, response)
            _, grades[at] = await judge_and_grade(self.task, item, settled, cast("Client", watched))

        async def judge_all() -> None:
            async with judge:
                await judge.each(one, range(len(answers)))

        run_blocking(judge_all())
        return [grades[at] for at in range(len(answers))], watched.asked


@dataclass(frozen=True)
class _AllBut:
    wanted: set[Key]

    def __contains__(self, key: Any) -> bool:
        return key not in self.wanted


class _Watched:
    """Notes what a judge is asked, second tries included."""

    def __init__(self, judge: Client) -> None:
        self._judge, self.asked = judge, set[str]()

    async def complete(self, request: Request) -> Reply:
        self.asked.add(call_key({}, request)[:16])
        return await self._judge.complete(request)

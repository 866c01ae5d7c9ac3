"""From records to grades, through a judge where the task wants one."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from scaffoldlang.client.cache import call_key
from scaffoldlang.client.client import Client
from scaffoldlang.evaluation.item import Item, Response
from scaffoldlang.evaluation.run.plan import Placement
from scaffoldlang.evaluation.run.record import Key, Record
from scaffoldlang.evaluation.tasks.base import Grade, Task
from scaffoldlang.evaluation.tasks.judging import judge_and_grade

NOT_ASKED = "not asked yet"
CALL_FAILED = "a call failed"
NO_VERDICT = "the judge gave no verdict"


class Graded(NamedTuple):
    record: Record
    response: Response
    """As the task reads it."""
    verdict: str | None
    grade: Grade


class Outcome(NamedTuple):
    """One item in all arms."""

    item: Item
    arms: list[list[Graded]]
    """By arm, then by repeat. Empty if there is a `problem`."""
    problem: str = ""

    @property
    def scores(self) -> list[float]:
        """Each arm's mean over the repeats."""
        return [sum(each.grade["score"] for each in repeats) / len(repeats) for repeats in self.arms]


@dataclass(frozen=True)
class Grader:
    task: Task
    arms: Sequence[str]
    repeats: int
    records: Mapping[Key, Record]
    verdicts: Mapping[str, str]
    """A judge's replies, by a digest of the judge and of what it was asked."""
    judge: Mapping[str, Any] | None = None
    """The judge's identity."""
    _grades: dict[str, list[Grade]] = field(default_factory=dict, init=False, repr=False)

    def outcome(self, item: Item, placement: Placement) -> Outcome:
        """An item that lacks a reply or a verdict in any arm is graded in none.

        An item is graded once, however often it is asked for: grading may run a model or a user's function.
        """
        records, problem = self._records(item, placement)
        responses = [self.task.settle(item, record.response) for record in records]
        keys = [self._verdict_key(item, response) for response in responses]
        if problem or any(key and key not in self.verdicts for key in keys):
            return Outcome(item, [], problem or NO_VERDICT)
        verdicts = [self.verdicts[key] if key else None for key in keys]
        if item.id not in self._grades:
            self._grades[item.id] = list(map(partial(self.task.grade, item), responses, verdicts))
        graded = list(map(Graded, records, responses, verdicts, self._grades[item.id]))
        arms = [graded[start : start + self.repeats] for start in range(0, len(graded), self.repeats)]
        return Outcome(item, arms)

    def unjudged(self, items: Iterable[tuple[Item, Placement]]) -> Iterator[tuple[str, Item, Response]]:
        """What the judge has yet to see. Arms that gave the same answer share one verdict."""
        seen = set()
        for item, placement in items:
            for record in self._records(item, placement)[0]:
                response = self.task.settle(item, record.response)
                if (key := self._verdict_key(item, response)) and not (key in self.verdicts or key in seen):
                    seen.add(key)
                    yield key, item, response

    async def ask_judge(
        self, judge: Client, items: Iterable[tuple[Item, Placement]], keep: Callable[[str, str], object]
    ) -> None:
        """Hands `keep` each missing verdict with its key. `judge` must be open."""

        async def one(job: tuple[str, Item, Response]) -> None:
            key, item, response = job
            verdict, _ = await judge_and_grade(self.task, item, response, judge)
            if verdict:
                keep(key, verdict)

        await judge.each(one, self.unjudged(items))

    def _verdict_key(self, item: Item, response: Response) -> str | None:
        request = self.task.judge_request(item, response)
        return call_key(self.judge or {}, request) if request else None

    def _records(self, item: Item, placement: Placement) -> tuple[list[Record], str]:
        if placement.problem:
            return [], placement.problem
        records = []
        for arm in self.arms:
            for repeat in range(self.repeats):
                record = self.records.get((item.id, arm, repeat, placement.input))
                if record is None:
                    return [], NOT_ASKED
                if record.status == "failed":
                    return [], f"{CALL_FAILED}: {record.detail}" if record.turns else record.detail
                records.append(record)
        return records, ""

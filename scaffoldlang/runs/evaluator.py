"""The one place where arms are put to items and graded, and where the rules for failures are.

- What an arm causes (a request that is turned down, a picture that it cannot draw, an unreadable reply) is
  its wrong answer.
- What may pass (an outage, a judge that gives no verdict) is missing. It is never cached, and is asked for
  again.
- Only an item that no arm can take leaves.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, islice, product
from typing import NamedTuple

from scaffoldlang.client.blocking import run_blocking
from scaffoldlang.client.client import Client
from scaffoldlang.core.errors import ScaffoldError
from scaffoldlang.evaluation.item import Item, Response
from scaffoldlang.runs.arm import Arm, Conditions
from scaffoldlang.runs.executors.local import Execute, SharedPictures, Trial, execute
from scaffoldlang.runs.grader import Graded, Grader
from scaffoldlang.runs.plan import Placement
from scaffoldlang.runs.record import Record, RecordKey
from scaffoldlang.runs.sampling import picture_key
from scaffoldlang.runs.store import RunFolder

REJECTIONS_TO_STOP = 20
"""So many equal rejections in a row, across the arms, are the server's doing and no arm's."""
_OF_THE_REQUEST = re.compile(
    r"too (large|long|big|small|many (images|tokens))|context.(length|window|size)|HTTP 413"
    r"|image (size|exceeds)|(invalid|unsupported|corrupt\w*|decode|load) image|\b(pixels|dimensions?)\b",
    re.I,
)
_ARMS_TO_SPAN = 8
_MOST_TOGETHER = 64
_JUDGED_TOGETHER, _JUDGED_TOGETHER_ON_A_LIMIT = 256, 8
"""Items that are asked before the judge has its turn. Few, where a stop must not leave all unjudged."""


class Assignment(NamedTuple):
    """One item, and the arms that it is put to."""

    item: Item
    placement: Placement
    arms: Sequence[Arm]


class Outcome(NamedTuple):
    """One item in several arms."""

    item: Item
    records: list[list[Record]]
    """By arm, then by repeat. Empty if there is a `problem`."""
    graded: list[list[Graded]]
    """In the same order."""
    problem: str = ""
    """Why the item leaves, if it does."""
    unfinished: bool = False
    """Some arm has not been asked yet."""

    @property
    def scores(self) -> list[float]:
        """Each arm's mean over the repeats."""
        return [sum(each.grade["score"] for each in repeats) / len(repeats) for repeats in self.graded]


@dataclass
class Evaluator:
    """Keeps answers and verdicts in `folder`. With no `model`, it only grades what is there."""

    folder: RunFolder
    grader: Grader
    conditions: Conditions = field(default_factory=Conditions)
    repeats: int = 1
    model: Client | None = None
    execute: Execute = execute
    advance: Callable[[Record], object] = lambda _: None
    _graded: dict[RecordKey, Graded] = field(default_factory=dict, init=False)
    _rejections: list[Record] = field(default_factory=list, init=False)
    _has_answers: bool = field(default=False, init=False)

    def into(self, folder: RunFolder) -> "Evaluator":
        """One with the same clients and budget, and another store."""
        return replace(self, folder=folder, grader=replace(self.grader, verdicts=folder.verdicts))

    def evaluate(self, assignments: Iterable[Assignment]) -> None:
        """Gets the answers and the verdicts that the folder lacks.

        Items with one picture should be neighbours.
        """
        run_blocking(self._evaluate(iter(assignments)))

    def judge(
        self, items: Iterable[tuple[Item, Placement]], arms: Sequence[str], advance: Callable[[int], object]
    ) -> None:
        """Gets the verdicts that the folder's answers lack."""
        answers = (answer for item, placement in items for answer in self._answers(item, placement, arms))
        run_blocking(self.grader.ask_judge(answers, advance))

    def lacking(self, item: str, placement: Placement, arm: str) -> list[RecordKey]:
        """The records of one arm that are still to be asked for."""
        if placement.problem or arm in placement.undrawable:
            return []
        return [key for key in self._keys(item, placement, arm) if not self.folder.has_answer(key)]

    def outcome(
        self, item: Item, placement: Placement, arms: Sequence[str], may_leave: bool = True
    ) -> Outcome:
        """Unless it `may_leave`, an item that all these arms fail on is a wrong answer of each."""
        if placement.problem:
            return Outcome(item, [], [], placement.problem)
        records = [self._records(item, placement, arm) for arm in arms]
        every = [record for repeats in records for record in repeats]
        invalid = next((record for record in every if record.status == "invalid"), None)
        if invalid or (may_leave and len(arms) > 1 and all(map(_was_never_taken, every))):
            return Outcome(item, [], [], (invalid or every[0]).detail)
        graded = [[self._grade(item, record) for record in repeats] for repeats in records]
        unfinished = any(r.status == "failed" and r.key not in self.folder.records for r in every)
        return Outcome(item, records, graded, unfinished=unfinished)

    def _keys(self, item: str, placement: Placement, arm: str) -> Iterator[RecordKey]:
        return (RecordKey(item, arm, repeat, placement.input) for repeat in range(self.repeats))

    def _records(self, item: Item, placement: Placement, arm: str) -> list[Record]:
        keys = self._keys(item.id, placement, arm)
        if arm in placement.undrawable:
            return [Record.without_call(key, "rejected", placement.undrawable[arm]) for key in keys]
        return [self.folder.records.get(k) or Record.without_call(k, "failed", "not asked yet") for k in keys]

    def _answers(
        self, item: Item, placement: Placement, arms: Iterable[str]
    ) -> Iterator[tuple[Item, Response]]:
        records = (record for arm in arms for record in self._records(item, placement, arm))
        return ((item, record.response) for record in records if record.is_answer)

    def _grade(self, item: Item, record: Record) -> Graded:
        """An answer is graded once: grading may run a model or a user's function."""
        if graded := self._graded.get(record.key):
            return graded._replace(response=self.grader.task.settle(item, record.response))
        graded = self.grader.grade(item, record.response)
        if record.is_answer and graded.best is None:
            self._graded[record.key] = graded._replace(response=_FORGOTTEN)
        return graded

    async def _evaluate(self, assignments: Iterator[Assignment]) -> None:
        if not (judge := self.grader.judge):
            await self._ask(assignments)
            return
        size = _JUDGED_TOGETHER_ON_A_LIMIT if judge.cost_limit or judge.budget.limit else _JUDGED_TOGETHER
        while batch := list(islice(assignments, size)):
            await self._ask(batch)
            await self.grader.ask_judge(
                answer
                for item, placement, arms in batch
                for answer in self._answers(item, placement, (arm.name for arm in arms))
            )

    async def _ask(self, assignments: Iterable[Assignment]) -> None:
        arms: set[str] = set()

        def keep(record: Record) -> None:
            known = self.folder.records.get(record.key)
            self.folder.records[record.key] = record
            self.advance(record)
            if not (known and known.status == record.status == "rejected"):
                self._watch_rejections(record, min(len(arms), _ARMS_TO_SPAN))

        def trials() -> Iterator[Trial]:
            """Neighbours with one picture decode it once, and share a model's prefix cache in each arm."""
            for _, neighbours in groupby(
                assignments, lambda each: (picture_key(each.item.images), each.arms)
            ):
                while together := list(islice(neighbours, _MOST_TOGETHER)):
                    pictures = SharedPictures(together[0].item.images)
                    arms.update(arm.name for arm in together[0].arms)
                    for arm, (item, placement, _) in product(together[0].arms, together):
                        for key in self.lacking(item.id, placement, arm.name):
                            yield Trial(key, arm, item, pictures, placement.enlarge)

        if self.model:
            async with self.model:
                await self.execute(self.model, trials(), keep, self.conditions)

    def _watch_rejections(self, record: Record, arms: int) -> None:
        row = self._rejections
        if record.status != "rejected" or (row and _gist(row[0]) != _gist(record)):
            row.clear()
        self._has_answers = self._has_answers or record.is_answer
        if record.status == "rejected" and record.turns and not self._is_its_own_fault(record):
            row.append(record)
        if len(row) >= REJECTIONS_TO_STOP and len({each.arm for each in row}) >= arms:
            for each in row:
                self.folder.records[each.key] = replace(each, status="failed")
            raise ScaffoldError(
                f"stopped after {len(row)} calls in a row were turned down: {record.detail} (start again "
                f"once the server takes them, or leave out the items from `{row[0].item}` on that"
                " it cannot take)"
            )

    def _is_its_own_fault(self, record: Record) -> bool:
        """The complaint is of the request's size or picture, and the server does take other requests."""
        if not _OF_THE_REQUEST.search(record.detail):
            return False
        self._has_answers = self._has_answers or bool(self.folder.answered_arms())
        return self._has_answers


_FORGOTTEN = Response("ok")
"""Stands in a kept grade for the reply, which stays on disk."""


def _was_never_taken(record: Record) -> bool:
    """Once the model has replied to a turn, what fails later is no fault of the item's."""
    return record.status == "rejected" and all(turn.get("status") == "failed" for turn in record.turns)


def _gist(record: Record) -> str:
    """The message without its numbers and request ids."""
    return re.sub(r"\w*\d\w*", "", record.detail)

"""The grading half of the evaluator: from an answer to its grade, through a judge if need be."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from scaffoldlang.client.cache import call_key
from scaffoldlang.client.client import Client
from scaffoldlang.compiler.rereading import rereading_request
from scaffoldlang.core.message import Reply, Request
from scaffoldlang.evaluation.item import Item, Response
from scaffoldlang.evaluation.tasks.base import Grade, Task
from scaffoldlang.runs.journal import Journal

TRIES = 3
"""How often a judge is asked for one verdict in one start."""
SILENCE = 10
"""A judge that gives no verdict on so many answers, and has given none before, is asked no more."""


class Graded(NamedTuple):
    response: Response
    """As the task reads it."""
    grade: Grade
    """That of a wrong answer, if the answer or its verdict is missing."""
    verdict: str | None = None
    best: Grade | None = None
    """If the answer or its verdict is missing, the best grade that it could have."""
    unjudged: bool = False


@dataclass
class Grader:
    task: Task
    verdicts: Journal[str, str] | dict[str, str]
    """A judge's replies, by a digest of the judge and of what it was asked."""
    judge_identity: Mapping[str, Any] | None = None
    judge: Client | None = None
    """None where no call is to be made."""
    complaint: str = ""
    """Why the judge last gave no verdict."""
    _silences: int = 0

    def grade(self, item: Item, response: Response, verdict: str | None = None) -> Graded:
        """A `verdict` that came with the reply is used in place of the judge's."""
        if response.status == "failed":
            return Graded(response, self.task.grade(item, response), best=self.task.best_grade(item))
        response = self.task.settle(item, response)
        key = self.verdict_key(item, response) if verdict is None else None
        if key is None or (verdict := self.verdicts.get(key)) is not None:
            grade = self.task.grade(item, response, verdict)
            if "unjudged" not in grade:
                return Graded(response, grade, verdict)
        wrong = self.task.grade(item, Response("failed")) | {"unjudged": 1}
        return Graded(response, wrong, verdict, self.task.best_grade(item), unjudged=True)

    def verdict_key(self, item: Item, response: Response) -> str | None:
        """None if the settled `response` needs no judge. Equal answers to one item share a verdict."""
        request = self.task.judge_request(item, response)
        return call_key(self.judge_identity or {}, request) if request else None

    async def ask_judge(
        self, answers: Iterable[tuple[Item, Response]], advance: Callable[[int], object] = lambda _: None
    ) -> None:
        """Adds the verdicts that these answers lack.

        Only one that can be read is kept, here or in a cache.
        """
        if not (judge := self.judge):
            return

        async def ask(lacking: tuple[str, Item, Response, Request]) -> None:
            key, item, response, request = lacking

            def usable(reply: Reply) -> bool:
                return reply.status == "ok" and self._is_readable(item, response, reply.text)

            for repeat in range(TRIES):
                if usable(reply := await judge.complete(replace(request, repeat=repeat), usable)):
                    self.verdicts[key] = reply.text
                    break
                self.complaint = reply.detail or "its reply holds none that can be read"
                if reply.status == "failed":  # the client has tried again already
                    break
            self._silences += key not in self.verdicts
            advance(1)

        async with judge:
            await judge.each(ask, self._lacking(answers))

    async def reread(
        self, unread: Iterable[tuple[Item, Response]], advance: Callable[[int], object]
    ) -> dict[str, Response]:
        """What the judge makes of unreadable replies, by item. It is not told the truth."""
        assert self.judge
        judge, responses = self.judge, {}

        async def read(answer: tuple[Item, Response]) -> None:
            item, response = answer
            request = rereading_request(item.answer, item.question, item.choices, response.reply)
            if (reply := await judge.complete(request, lambda reply: reply.status == "ok")).status == "ok":
                reading = self.task.read(item, reply.text)
                responses[item.id] = Response(reading.status, reading.value, response.reply)
            else:
                responses[item.id] = Response("failed", None, response.reply)
            advance(1)

        async with judge:
            await judge.each(read, unread)
        return responses

    @property
    def is_silent(self) -> bool:
        return self._silences >= SILENCE and not self.verdicts

    def _lacking(
        self, answers: Iterable[tuple[Item, Response]]
    ) -> Iterator[tuple[str, Item, Response, Request]]:
        seen = set()
        for item, response in answers:
            if self.is_silent:
                return
            response = self.task.settle(item, response)
            request = self.task.judge_request(item, response)
            if request and (key := call_key(self.judge_identity or {}, request)) not in seen:
                seen.add(key)
                if not (key in self.verdicts and self._is_readable(item, response, self.verdicts[key])):
                    yield key, item, response, request

    def _is_readable(self, item: Item, response: Response, verdict: str) -> bool:
        return "unjudged" not in self.task.grade(item, response, verdict)

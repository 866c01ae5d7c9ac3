"""EgoThink (Cheng et al. 2024): open questions about first-person frames, rated 0, 0.5 or 1 by a judge."""

from collections.abc import Iterator

from scaffoldlang.core.message import Request
from scaffoldlang.evaluation.data.row import Row
from scaffoldlang.evaluation.data.source import Source
from scaffoldlang.evaluation.item import Item, Response
from scaffoldlang.evaluation.tasks.base import TEXT, Grade, Task
from scaffoldlang.evaluation.tasks.judging import rated, rating_request


class EgoThink(Task):
    judge = "required"

    def rows(self, source: Source) -> Iterator[Row]:
        return source.rows("**/annotations.json")

    def items(self, row: Row) -> Iterator[Item]:
        yield Item(
            id=row.id,
            question=row.text("question"),
            answer=TEXT,
            truth=row.text("answer"),
            images=row.images(),
        )

    def judge_request(self, item: Item, response: Response) -> Request | None:
        return rating_request(item, response, halves=True) if response.ok else None

    def assess(self, item: Item, response: Response, verdict: str | None) -> Grade:
        return rated(verdict or "", halves=True) if response.ok else {"score": 0.0}

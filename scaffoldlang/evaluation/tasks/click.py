"""Clicking: the answer is right if its point lies in the target's box."""

from collections.abc import Iterator
from typing import Any

from scaffoldlang.compiler.answers import Answer
from scaffoldlang.core.geometry import Box
from scaffoldlang.evaluation.data.cells import RowError, as_numbers, shown
from scaffoldlang.evaluation.data.row import Row
from scaffoldlang.evaluation.item import Item, Response
from scaffoldlang.evaluation.tasks.base import Grade, Task
from scaffoldlang.evaluation.tasks.own import ANSWER_COLUMNS, own_item
from scaffoldlang.evaluation.tasks.pointing import read_coordinates

_POINT, _BOX = Answer(type="point"), Answer(type="box")


class Click(Task):
    def items(self, row: Row) -> Iterator[Item]:
        box = as_numbers(value := row.need(*ANSWER_COLUMNS), 4)
        if box is None or box[0] >= box[2] or box[1] >= box[3]:
            raise RowError(
                f"the answer {shown(value)} is not a box [x0, y0, x1, y1] with x0 < x1 and y0 < y1"
            )
        if max(box) <= 1:
            raise RowError(f"the box {shown(value)} is in shares of the image; give it in pixels")
        yield own_item(row, _BOX if self.options.answer_type == "box" else _POINT, box)

    def parse(self, item: Item, reply: str) -> Any:
        found = {tuple(numbers) for numbers in read_coordinates(reply)}
        return list(numbers) if len(found) == 1 and len(numbers := found.pop()) in (2, 4) else None

    def assess(self, item: Item, response: Response, verdict: str | None) -> Grade:
        if not response.ok:
            return {"score": 0.0}
        x, y = Box(*response.answer).center if len(response.answer) == 4 else response.answer
        return {"score": float(Box(*item.truth).holds((x, y)))}

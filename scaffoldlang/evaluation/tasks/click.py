"""Pointing at a target. A point is right if it lies in the target's box, and a box is graded by IoU."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from scaffoldlang.compiler.answers import Answer
from scaffoldlang.core.errors import InputError
from scaffoldlang.core.geometry import Box, Size
from scaffoldlang.evaluation.data.boxes import WORDS, WrittenBox, as_box, corners, infer_format
from scaffoldlang.evaluation.data.cells import RowError, shown
from scaffoldlang.evaluation.data.row import Row
from scaffoldlang.evaluation.data.sizes import row_size
from scaffoldlang.evaluation.data.source import Source
from scaffoldlang.evaluation.item import Item, Response
from scaffoldlang.evaluation.tasks.base import Counts, Grade, Task, TaskOptions
from scaffoldlang.evaluation.tasks.metrics import Number, means, sums
from scaffoldlang.evaluation.tasks.own import OwnFormat, answered
from scaffoldlang.evaluation.tasks.scorers import IOU_THRESHOLD, iou

_POINT, _BOX = Answer(type="point"), Answer(type="box")


class Grounding(Task):
    """A task whose truth is a box, as corners in pixels. Without IoU, a box counts as its centre."""

    metric_names = ("exact", "iou")
    has_boxes = needs_sizes = True

    def __init__(self, options: TaskOptions) -> None:
        super().__init__(options)
        self._by_iou = options.metric == "iou" or (not options.metric and options.answer_type == "box")
        self._answer = _BOX if self._by_iou or options.answer_type == "box" else _POINT
        if self._by_iou and options.answer_type == "point":
            raise InputError("IoU compares boxes, but the answer type is `point`")

    def describe(self) -> str:
        boxes = WORDS[self.options.box_format or "xyxy"]
        rule = f"an IoU of at least {IOU_THRESHOLD}" if self._by_iou else "whether the point is in the box"
        return f"task {self.name}, answer type {self._answer.type}, boxes as {boxes}, graded by {rule}"

    def truth_of(
        self, row: Row, value: Any, under: Sequence[str] = ("images",)
    ) -> tuple[list[float], Size | None]:
        """The box in `value`, and the picture's size where the box or a saved reply may need it."""
        box_format = self.options.box_format or "xyxy"
        size = row_size(row, under) if row.folder is None or box_format.endswith("fraction") else None
        return corners(value, box_format, size), size

    def assess(self, item: Item, response: Response, verdict: str | None) -> Grade:
        target, numbers = Box(*item.truth), response.answer if response.ok else ()
        if self._by_iou:
            overlap = iou(Box(*numbers), target) if len(numbers) == 4 else 0.0
            return {"score": float(overlap >= IOU_THRESHOLD), "iou": overlap}
        if not numbers:
            return {"score": 0.0}
        x, y = Box(*numbers).center if len(numbers) == 4 else numbers
        return {"score": float(target.holds((x, y)))}

    def best_grade(self, item: Item) -> Grade:
        return self.grade(item, Response("ok", item.truth))

    def tally(self, grades: Sequence[Grade]) -> Counts:
        return super().tally(grades) | (sums(grades, "iou") if self._by_iou else {})

    def formulas(self, totals: Mapping[str, Number]) -> dict[str, Number]:
        return super().formulas(totals) | (means(totals, "iou") if self._by_iou else {})


class Click(OwnFormat, Grounding):
    def prepare(self, source: Source) -> None:
        super().prepare(source)
        if not self.options.box_format and (found := self._box_format()) != "xyxy":
            self.options = replace(self.options, box_format=found)

    def _box_format(self) -> str:
        """A few rows of x, y, width and height can pass for corners, so rows that `where` drops count too."""
        whole = replace(self._source, where={k: v for k, v in self._source.where.items() if k == "sheet"})
        kept = [(row.where, box) for row, box in self._boxes(self._source)]
        if all(box.layout or box.may_be_corners for _, box in kept):
            if whole.where != self._source.where and (found := self._extents_in(whole)):
                raise InputError(
                    f"{found} is no box of corners, though the chosen rows may be;"
                    " give --box-format xyxy or xywh"
                )
            return infer_format(kept, [])
        return infer_format(kept, [_size(row) for row, _ in self._boxes(replace(self._source, sizes=True))])

    def _extents_in(self, source: Source) -> str | None:
        boxes = ((row, box) for row, box in self._boxes(source) if not box.layout and not box.may_be_corners)
        return next((f"{r.where}: {shown(b.numbers)}" for r, b in boxes if b.may_be_extents(None)), None)

    def _boxes(self, source: Source) -> Iterable[tuple[Row, WrittenBox]]:
        return ((row, box) for row, value in answered(source, self._columns) if (box := as_box(value)))

    def items(self, row: Row) -> Iterator[Item]:
        box, size = self.truth_of(row, self._columns.answer_of(row))
        yield self.item(row, self._answer, box).of_size(size)


def _size(row: Row) -> Size | None:
    with suppress(RowError):  # reported when the items are read
        return row_size(row)
    return None

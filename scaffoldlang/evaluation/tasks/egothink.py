"""EgoThink (Cheng et al. 2024): open questions about first-person frames, rated 0, 0.5 or 1 by a judge."""

import os
from collections.abc import Iterator, Mapping

from scaffoldlang.core.message import Request
from scaffoldlang.evaluation.data.row import Row
from scaffoldlang.evaluation.data.source import Source
from scaffoldlang.evaluation.item import Item, Response
from scaffoldlang.evaluation.tasks.base import TEXT, Grade, Task
from scaffoldlang.evaluation.tasks.judging import rated, rating_request
from scaffoldlang.evaluation.tasks.metrics import Number, mean_of_parts

_FILES = ("**/annotations.json", "*/test-*.parquet")


class EgoThink(Task):
    judge = "required"

    def prepare(self, source: Source) -> None:
        """Each dimension has a folder, such as `Localization/spatial` or `Localization_spatial`."""
        folders = {file.parent for file in source.glob(*_FILES)}
        top = os.path.commonpath(folders) if len(folders) > 1 else None
        self._dimensions = {f: "_".join(f.relative_to(top).parts).lower() for f in folders} if top else {}

    def rows(self, source: Source) -> Iterator[Row]:
        return source.rows(*_FILES)

    def items(self, row: Row) -> Iterator[Item]:
        folder = self._dimensions.get(row.file.parent, "") if row.file else ""
        dimension = folder or row.text("dimension", "category", default="")
        yield Item(
            id=f"{folder}:{row.id}" if folder and "id" in row.cells else row.id,  # each file counts anew
            question=row.text("question"),
            answer=TEXT,
            truth=row.text("answer"),
            images=row.images(),
            categories=(dimension,) if dimension else (),
        )

    def judge_request(self, item: Item, response: Response) -> Request | None:
        return rating_request(item, response, halves=True) if response.ok else None

    def assess(self, item: Item, response: Response, verdict: str | None) -> Grade:
        return rated(verdict or "", halves=True) if response.ok else {"score": 0.0}

    def metrics(self, totals: Mapping[str, Number]) -> dict[str, Number]:
        metrics = super().metrics(totals)
        return metrics | mean_of_parts(metrics, "mean_accuracy", ".+/accuracy")

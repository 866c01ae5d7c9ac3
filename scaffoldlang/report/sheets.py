"""CSV files that a spreadsheet opens as data, whatever a model or a data set wrote."""

import codecs
import csv
import io
import json
from collections.abc import Sequence
from itertools import chain
from typing import Any

from scaffoldlang.runs.auroc import Auroc
from scaffoldlang.runs.compare import STATUSES, Comparison
from scaffoldlang.runs.evaluator import Outcome

_LONGEST_CELL = 32_000
"""A spreadsheet breaks the row at a longer one."""


class CsvFile:
    def __init__(self, *header: str) -> None:
        self._bytes = io.BytesIO(codecs.BOM_UTF8)  # without it, Excel does not read UTF-8
        self._bytes.seek(0, io.SEEK_END)
        self._text = io.TextIOWrapper(self._bytes, "utf-8", "replace", newline="", write_through=True)
        self._writer = csv.writer(self._text, quoting=csv.QUOTE_NONNUMERIC)
        self.add(*header)

    def add(self, *cells: Any) -> None:
        self._writer.writerow(map(_cell, cells))

    def __bytes__(self) -> bytes:
        return self._bytes.getvalue()


def as_text(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _cell(value: Any) -> Any:
    if isinstance(value, int | float):
        return value
    text = as_text(value).replace("\0", "")[:_LONGEST_CELL]
    is_formula = text.startswith(("\t", "\r")) or text.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{text}" if is_formula else text


def arm_rows(comparison: Comparison) -> list[dict[str, Any]]:
    """A row for each arm."""
    rows = []
    for arm in comparison.arms:
        low, high = arm.interval or (None, None)
        row = {"arm": arm.name, "n": arm.n, "headline": comparison.task.headline, "value": arm.value}
        row |= dict(zip(("value_low", "value_high"), arm.value_interval, strict=True))
        row |= {"delta": arm.delta, "delta_low": low, "delta_high": high, "p": arm.p, "verdict": arm.verdict}
        row |= {"fixed": arm.fixed, "broke": arm.broke, **{key: arm.statuses[key] for key in STATUSES}}
        row |= {"missing": arm.missing, "turns": arm.turns, **vars(arm.usage), "cost": arm.cost}
        row |= {"latency": arm.latency, **(_auroc_columns(arm.auroc) if arm.auroc else {})}
        rows.append({**row, **arm.metrics, **arm.variant})
    return rows


def _auroc_columns(auroc: Auroc) -> dict[str, float | None]:
    values = auroc.value, *auroc.value_interval, auroc.delta, *(auroc.interval or (None, None))
    names = "auroc", "auroc_low", "auroc_high", "auroc_delta", "auroc_delta_low", "auroc_delta_high"
    return dict(zip(names, values, strict=True))


def arm_sheet(rows: Sequence[dict[str, Any]]) -> CsvFile:
    columns = list(dict.fromkeys(column for row in rows for column in row))
    sheet = CsvFile(*columns)
    for row in rows:
        sheet.add(*map(row.get, columns))
    return sheet


class AnswerSheet(CsvFile):
    """A row for each item, arm and repeat."""

    def __init__(self) -> None:
        super().__init__(
            "id",
            "cluster",
            "arm",
            "repeat",
            "question",
            "truth",
            "answer",
            "score",
            "status",
            "reply",
            "confidence",
        )

    def add_outcome(self, outcome: Outcome) -> None:
        item = outcome.item
        for record, (response, grade, *_, unjudged) in zip(
            chain(*outcome.records), chain(*outcome.graded), strict=True
        ):
            asked = item.id, item.cluster, record.arm, record.repeat, item.question, item.truth
            self.add(
                *asked,
                response.answer,
                grade["score"],
                "unjudged" if unjudged else response.status,
                response.reply,
                response.confidence,
            )

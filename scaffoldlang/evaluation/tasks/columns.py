"""Which columns of users' own data hold the question and the answer."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import Any, NamedTuple

from scaffoldlang.evaluation.data.boxes import box_names
from scaffoldlang.evaluation.data.cells import RowError, as_structure, as_text, check_nesting, is_empty
from scaffoldlang.evaluation.data.numbers import readings
from scaffoldlang.evaluation.data.row import Row
from scaffoldlang.evaluation.data.source import Source

QUESTION_COLUMNS = ("question", "text", "prompt", "instruction")
ANSWER_COLUMNS = ("answer", "label", "answers", "answer_text", "answer_index")
MAX_ENTRIES = 10_000
_BOX_COLUMNS = ("bbox", "box")
_LIKE_AN_ANSWER = re.compile(r"answer|truth|solution|correct|expected|(^|_)(gt|gold|target)(_|$)")
_SAMPLE = 1000


class ChosenColumns(NamedTuple):
    """One choice for all rows, so that an empty cell is never made up for from another column."""

    question: str = "question"
    answer: tuple[str, ...] = ("answer",)
    """One column, or the four that hold the numbers of a box."""

    @classmethod
    def of(cls, source: Source) -> "ChosenColumns":
        """Of each kind, the first column that is filled in any of the early rows."""
        present: set[str] = set()
        filled: set[str] = set()
        for row in islice(filter(source.keeps, source.rows()), _SAMPLE):
            present.update(row.cells)
            filled.update(name for name, value in row.cells.items() if not is_empty(value))
            if {"question", "answer"} <= filled:
                break

        def first(names: Sequence[str]) -> tuple[str, ...]:
            return next(((name,) for among in (filled, present) for name in names if name in among), ())

        answer = first(ANSWER_COLUMNS)
        if not answer and not any(map(_LIKE_AN_ANSWER.search, present)):
            answer = first(_BOX_COLUMNS) or box_names(dict.fromkeys(filled))
        return cls((first(QUESTION_COLUMNS) or ("question",))[0], answer or ("answer",))

    def has_answer(self, row: Row) -> bool:
        return row.get(*self.answer) is not None

    def answer_of(self, row: Row) -> Any:
        """The row's answer cell. Raises RowError if it is empty, or too large to be an answer."""
        if len(self.answer) > 1:
            return {name: row.need(name) for name in self.answer}
        check_nesting(value := row.need(*self.answer))
        if isinstance(parts := as_structure(value), list | dict) and len(parts) > MAX_ENTRIES:
            raise RowError(f"the answer has more than the limit of {MAX_ENTRIES:,} entries")
        return value


def listed(value: Any) -> list[str]:
    """A list answer, flat or per label, as one list of texts."""
    if isinstance(value, dict):
        value = list(value.values())
    return [text for part in value for text in listed(part)] if isinstance(value, list) else [as_text(value)]


def accepted(value: Any, *, bars: bool = False) -> list[Any]:
    """The answers in a cell that holds one or several. With `bars`, `sofa|couch` is two.

    VQA keeps each annotator's answer in an object, under `answer`.
    """
    parts = value if readings(value) else as_structure(value)  # `(1,200)` is one number
    if not isinstance(parts, list):
        parts = value.split("|") if bars and isinstance(value, str) else [value]
    answers = [part.get("answer", part) if isinstance(part, dict) else part for part in parts]
    if not (answers := [answer for answer in answers if not is_empty(answer)]):
        raise RowError("the list of answers is empty")
    return answers

"""What kind of answers users' own data has, judged from the answer column as a whole."""

import re
from contextlib import suppress
from typing import Any

from scaffoldlang.core.errors import InputError
from scaffoldlang.evaluation.data.cells import (
    RowError,
    as_integer,
    as_numbers,
    as_structure,
    as_yes_no,
    shown,
)
from scaffoldlang.evaluation.data.numbers import in_doubt, readings
from scaffoldlang.evaluation.data.source import Source
from scaffoldlang.evaluation.tasks.base import TaskOptions
from scaffoldlang.evaluation.tasks.choices import letter_of, read_choices
from scaffoldlang.evaluation.tasks.own import ANSWER_COLUMNS, QUESTION_COLUMNS, column_mark

_NAMED_IN_DATA = ("scene", "click", "spot_difference")
_COUNTING = re.compile(r"\bhow many\b|^count\b|^what\b.{0,20}\b(number|count)\b", re.IGNORECASE)
_TALLYING = re.compile(r"\bhow many\b|\b(each|every|per) (row|column|cell)\b", re.IGNORECASE)
_INLINE_OPTIONS = re.compile(r"\bA[.):].{0,2000}?\bB[.):]", re.DOTALL)


def infer(source: Source, options: TaskOptions) -> tuple[str, str]:
    """The task, and the answer type of the rows that have no choices."""
    fitting = ["yes_no", "integer", "number", "choice", "point", "points", "list", "text"]
    tasks, counting, only_digits, answers = set(), set(), True, 0
    doubt = ""
    for row in filter(source.keeps, source.rows()):
        name = row.text("task", default="").lower()
        tasks.add(name if name in _NAMED_IN_DATA else "own")
        with suppress(RowError):  # reported when the items are read
            if (value := row.get(*ANSWER_COLUMNS)) is not None and not read_choices(row):
                question = " ".join(row.text(*QUESTION_COLUMNS, default="").split())
                fitting = [kind for kind in fitting if _fits(kind, value, question)]
                answers += 1
                if not doubt and "number" in fitting and "." in str(value) and in_doubt(value):
                    doubt = f"{row.where}: the point in {shown(value)} may mark decimals or thousands"
                if only_digits := only_digits and "yes_no" in fitting and as_integer(value) is not None:
                    counting.add(bool(_COUNTING.search(question)))
    if len(tasks) > 1:
        raise InputError(f"{source}: the `task` column names several tasks; pick one with --where task=NAME")
    kind = options.answer_type or (fitting[0] if answers else "text")
    if not options.answer_type and doubt and "number" in fitting and not column_mark(source):
        raise InputError(f"{doubt}; give --answer-type number or integer")
    if not options.answer_type and kind == "yes_no" and only_digits and True in counting:
        if False in counting:
            raise InputError(
                f"{source}: every answer is 0 or 1, and only some questions ask for a count;"
                " write yes and no for the others, or give --answer-type yes_no or integer"
            )
        kind = "integer"
    if tasks - {"own"}:
        return tasks.pop(), kind
    if answers and fitting[0] == "points" and kind in ("points", "list"):
        return "spot_difference", "list"
    return "click" if kind in ("point", "box") else "own", kind


def _fits(kind: str, value: Any, question: str) -> bool:
    match kind:
        case "yes_no":
            return as_yes_no(value) is not None
        case "integer":
            return isinstance(next(iter(readings(value).values()), None), int)
        case "number":
            return bool(readings(value))
        case "choice":
            return bool(letter_of(value) and _INLINE_OPTIONS.search(question))
        case "point":
            # "Counts per row?" may well have four numbers for an answer.
            return as_numbers(value, 4) is not None and not _TALLYING.search(question)
        case "points":
            points = as_structure(value)
            return isinstance(points, list) and bool(points) and all(as_numbers(p, 2) for p in points)
        case "list":
            return isinstance(as_structure(value), list)
    return True

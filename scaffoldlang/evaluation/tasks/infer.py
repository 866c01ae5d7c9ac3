"""What kind of answers users' own data has, judged from the answer column as a whole."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from itertools import combinations
from typing import Any

from scaffoldlang.core.errors import InputError
from scaffoldlang.evaluation.data.boxes import as_box
from scaffoldlang.evaluation.data.cells import (
    RowError,
    as_integer,
    as_numbers,
    as_structure,
    as_text,
    as_yes_no,
    folded,
    shown,
)
from scaffoldlang.evaluation.data.numbers import in_doubt, readings
from scaffoldlang.evaluation.data.problems import Problems
from scaffoldlang.evaluation.data.source import Source
from scaffoldlang.evaluation.tasks.base import TaskOptions
from scaffoldlang.evaluation.tasks.choices import letter_of, read_choices
from scaffoldlang.evaluation.tasks.columns import ChosenColumns, accepted
from scaffoldlang.evaluation.tasks.matching import words
from scaffoldlang.evaluation.tasks.own import column_mark

_NAMED_IN_DATA = ("scene", "click", "spot_difference")
_KINDS = ("yes_no", "integer", "number", "choice", "point", "points", "list", "text")
_NOUNS = {"yes_no": "yes or no", "number": "numbers", "point": "boxes"}
_COUNTING = re.compile(r"\bhow many\b|^count\b|^what\b.{0,20}\b(number|count)\b", re.IGNORECASE)
_TALLYING = re.compile(r"\bhow many\b|\b(each|every|per) (row|column|cell)\b", re.IGNORECASE)
_INLINE_OPTIONS = re.compile(r"\bA[.):].{0,2000}?\bB[.):]", re.DOTALL)
_PLACEHOLDER = re.compile(
    r"#?n[./]?a\.?|nan|-?inf(inity)?|null|nil|tb[acd]|todo|missing|[-\u2013\u2014?.]{1,3}"
)
_BRACKETED = re.compile(r"\([\d.,]+\)")
_MAX_MISFITS = 200
_ANNOTATORS = 10


class _Survey:
    """What one pass over the answers shows."""

    def __init__(self) -> None:
        self.answers = 0
        self.misfits: dict[str, list[tuple[str, Any]]] = {kind: [] for kind in _KINDS}
        """For each kind, the places and answers that are not of it, up to a number that rules it out."""
        self.counting: set[bool] = set()
        """Whether the questions ask for a count."""
        self.only_digits = self.only_bracketed = True
        self.doubtful_point = self.alternatives = self.words_listed = ""
        """The first place and value of each of these kinds of doubt."""
        self.lists: Counter[str] = Counter()

    def add(self, where: str, value: Any, question: str) -> None:
        self.answers += 1
        for kind, misfits in self.misfits.items():
            if len(misfits) < (_MAX_MISFITS if kind in _NOUNS else 1) and not _fits(kind, value, question):
                misfits.append((where, value))
        if not self.misfits["number"]:
            if not self.doubtful_point and "." in str(value) and in_doubt(value):
                self.doubtful_point = f"{where}: the point in {shown(value)} may mark decimals or thousands"
            self.only_bracketed = self.only_bracketed and bool(_BRACKETED.fullmatch(as_text(value)))
        if self.only_digits and not self.misfits["yes_no"]:
            self.only_digits = as_integer(value) is not None
            self.counting.add(bool(_COUNTING.search(question)))
        if isinstance(as_structure(value), list) and len(entries := accepted(value)) > 1:
            annotated = len(entries) == _ANNOTATORS
            self.lists.update(all=1, annotated=annotated)
            if not self.words_listed and all(isinstance(entry, str) for entry in entries):
                self.words_listed = f"{where}: {shown(value)}"
            if (annotated or not _TALLYING.search(question)) and _are_alternatives(entries):
                self.lists.update(alternatives=1)
                self.alternatives = self.alternatives or f"{where}: {shown(value)}"

    @property
    def kind(self) -> str:
        """The first kind that all answers are of."""
        return next(kind for kind in _KINDS if not self.misfits[kind]) if self.answers else "text"


def infer(source: Source, options: TaskOptions) -> tuple[str, TaskOptions]:
    """The task, and the options with the metric and the answer type of the rows that have no choices."""
    columns, survey, tasks = ChosenColumns.of(source), _Survey(), set()
    for row in filter(source.keeps, source.rows()):
        name = row.text("task", default="").lower()
        tasks.add(name if name in _NAMED_IN_DATA else "own")
        with suppress(RowError):  # reported when the items are read
            if columns.has_answer(row) and not read_choices(row):
                question = " ".join(row.text(columns.question, default="").split())
                survey.add(row.where, columns.answer_of(row), question)
    if len(tasks) > 1:
        raise InputError(f"{source}: the `task` column names several tasks; pick one with --where task=NAME")
    kind, metric = options.answer_type, options.metric
    if metric == "iou":
        kind = kind or "box"
    if named := tasks - {"own"}:
        return named.pop(), replace(options, answer_type=kind or survey.kind)
    if not metric and kind != "list" and not options.score:
        metric = _metric(survey, columns, kind)
    if not kind and options.box_format:
        kind = "point"
    elif not kind and metric not in (None, "exact"):
        kind = "text"
    if not kind and not options.score and survey.kind in ("text", "list"):
        _check_strays(survey)
    kind = kind or _answer_type(survey, source, columns)
    if survey.kind == "points" and kind in ("points", "list"):
        return "spot_difference", replace(options, answer_type="list")
    return "click" if kind in ("point", "box") else "own", replace(options, answer_type=kind, metric=metric)


def _metric(survey: _Survey, columns: ChosenColumns, kind: str | None) -> str | None:
    """The metric for cells that hold several accepted answers. None where each holds one."""
    lists = survey.lists
    if kind in ("point", "box"):
        return None
    if columns.answer == ("answers",):
        return "vqa" if lists["annotated"] == survey.answers > 0 else "any_of"
    if kind:
        return "any_of" if survey.kind == "list" else None
    alike = survey.kind == "list" and 3 * lists["alternatives"] >= lists["all"] > 0
    if alike or (survey.kind == "text" and survey.words_listed):  # the latter are lists among single answers
        raise InputError(
            f"{survey.alternatives or survey.words_listed} may be several accepted answers, or a list to"
            " reproduce; for the first give --metric any_of, vqa or anls, and for the second"
            " --answer-type list"
        )
    return None


def _answer_type(survey: _Survey, source: Source, columns: ChosenColumns) -> str:
    """Raises InputError where the answers leave it in doubt."""
    kind = survey.kind
    if kind in ("integer", "number") and survey.only_bracketed:
        if column_mark(source, columns) == ",":  # pairs, such as (3,4)
            return "list"
        raise InputError(
            f"{source}: every answer is a number in brackets, which may mean that it is negative;"
            " give --answer-type number if so, or else list, or write the answers without brackets"
        )
    if survey.doubtful_point and not survey.misfits["number"] and not column_mark(source, columns):
        raise InputError(f"{survey.doubtful_point}; give --answer-type number or integer")
    if kind == "yes_no" and survey.only_digits and True in survey.counting:
        if False in survey.counting:
            raise InputError(
                f"{source}: every answer is 0 or 1, and only some questions ask for a count;"
                " write yes and no for the others, or give --answer-type yes_no or integer"
            )
        return "integer"
    return kind


def _check_strays(survey: _Survey) -> None:
    """A few gaps such as `n/a`, or one slip, must not turn a whole column into text."""
    problems = Problems()
    for kind, noun in _NOUNS.items():
        misfits = survey.misfits[kind]
        fitting = survey.answers - len(misfits)
        gaps = all(_has_gap(value) for _, value in misfits)
        damaged = any(re.search(r"\d", as_text(value)) for _, value in misfits)
        slip = len(misfits) == 1 and fitting >= (4 if damaged else 9) and kind != "yes_no"
        if fitting and len(misfits) < _MAX_MISFITS and (gaps or slip):
            for where, value in misfits:
                problems.add(
                    where,
                    f"the answer is {shown(value)}, but the others are {noun};"
                    f" mend or remove the row, or give --answer-type {survey.kind}",
                )
            problems.check()


def _has_gap(value: Any) -> bool:
    """Whether the answer, or a number of its box, is only a placeholder."""
    box = as_structure(value)
    parts = box if isinstance(box, list) and len(box) == 4 else [value]
    return any(part is None or _PLACEHOLDER.fullmatch(folded(part)) for part in parts)


def _are_alternatives(entries: list[Any]) -> bool:
    """Whether a list looks like one answer in several wordings, or like the answers of VQA's annotators."""
    if not all(isinstance(entry, str) for entry in entries):
        return False
    counts = Counter(entries)
    if len(entries) == _ANNOTATORS and 2 * max(counts.values()) >= _ANNOTATORS:
        return not all(len(text) == 1 for text in counts) or len(counts) < 3
    wordings = [words(text) for text in list(counts)[:_ANNOTATORS]]
    return any(
        set(a) <= set(b) or set(b) <= set(a) or "".join(a) == "".join(b) for a, b in combinations(wordings, 2)
    )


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
            return as_box(value) is not None and not _TALLYING.search(question)
        case "points":
            points = as_structure(value)
            return isinstance(points, list) and bool(points) and all(as_numbers(p, 2) for p in points)
        case "list":
            return isinstance(as_structure(value), list)
    return True

"""Users' own data: `image`, `question`, `answer`, and optionally `id`, `choices`, `group`, `marks`..."""

import re
from collections import Counter
from collections.abc import Container, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any

from scaffoldlang.compiler.answers import Answer
from scaffoldlang.core.errors import InputError
from scaffoldlang.core.message import Request
from scaffoldlang.core.picture import ImageSource
from scaffoldlang.evaluation.data.cells import (
    RowError,
    as_structure,
    as_text,
    as_yes_no,
    check_nesting,
    folded,
    shown,
)
from scaffoldlang.evaluation.data.marks import row_marks
from scaffoldlang.evaluation.data.numbers import decimal_mark, in_doubt, readings
from scaffoldlang.evaluation.data.row import IMAGE_COLUMNS, Row
from scaffoldlang.evaluation.data.source import Source
from scaffoldlang.evaluation.item import Item, Response
from scaffoldlang.evaluation.tasks.base import CHOICE, Grade, Task, TaskOptions
from scaffoldlang.evaluation.tasks.choices import (
    EMPTY,
    choice_naming,
    letter_of,
    position,
    read_choices,
    right_letter,
)
from scaffoldlang.evaluation.tasks.columns import ChosenColumns, accepted, listed
from scaffoldlang.evaluation.tasks.matching import ShortAnswers, relaxed_match, words
from scaffoldlang.evaluation.tasks.metrics import Number
from scaffoldlang.evaluation.tasks.scorers import anls, vqa_accuracy
from scaffoldlang.reading.markup import without_markup
from scaffoldlang.reading.numbers import NUMBER
from scaffoldlang.reading.statements import find_statement

_FAILED_FORMULAS = {"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "NaN"}
# Columns that hold the answer, the way to it, or a file name, which often names the class.
_TELLING = re.compile(
    r"answer|label|truth|solution|explanation|rationale|reasoning|correct|expected|reference|"
    r"(^|_)(gt|gold|b?box(es)?|points?|images?|img|file|filename|path)(_|\d|$)"
)
_METRIC_WORDS = {
    "exact": "exact match",
    "any_of": "a match with any accepted answer",
    "vqa": "VQA accuracy",
    "anls": "ANLS",
    "relaxed": "relaxed accuracy",
}
_THREE_DIGITS = re.compile(r"\d[.,]\d{3}\b")
_LEAST_ANNOTATORS = 4
"""With fewer, no answer can reach a VQA accuracy of 1."""


def own_item(
    row: Row,
    answer: Answer,
    truth: Any,
    choices: tuple[str, ...] | None = None,
    hide: Container[str] = (),
    asked_in: str = "question",
) -> Item:
    """An item from the columns that all of users' own data shares. No template sees the columns in `hide`."""
    question, cells = row.text(asked_in), row.cells
    if row.get("hint") and row.get("index") is not None:  # as VLMEvalKit asks it
        question = f"{row.text('hint')}\n{question}"
    return Item(
        id=row.id,
        question=question,
        answer=answer,
        truth=truth,
        images=_images(row) if row.folder else (),
        choices=choices,
        marks=row_marks(row),
        fields={k: cells[k] for k in _harmless(*cells) if k not in hide and _is_shown(k, cells[k])},
        group=row.text("group", default="") or None,
    )


def _is_shown(name: str, value: Any) -> bool:
    if name == "marks" and not isinstance(value, str | float | None):  # arrays and masks are only for drawing
        return isinstance(value, list) and all(isinstance(m, dict) and "mask" not in m for m in value)
    check_nesting(value)
    return not isinstance(value, bytes)


@lru_cache(maxsize=64)
def _harmless(*columns: str) -> list[str]:
    return [name for name in columns if not _TELLING.search(name)]


@lru_cache(maxsize=64)
def _numbered_images(*columns: str) -> list[str]:
    return sorted(filter(re.compile(r"image_[1-9]\d?").fullmatch, columns), key=lambda name: int(name[6:]))


def _images(row: Row) -> tuple[ImageSource, ...]:
    first = next((name for name in IMAGE_COLUMNS if row.get(name) is not None), "image")
    images = row.images(first)
    for name in _numbered_images(*row.cells):
        if name != first and row.get(name) is not None:
            images += row.images(name)
    return images


def answered(source: Source, columns: ChosenColumns) -> Iterator[tuple[Row, Any]]:
    """The rows that count, with their answers. Unusable ones are reported when the items are read."""
    for row in filter(source.keeps, source.rows()):
        try:
            value = columns.answer_of(row)
        except RowError:
            continue
        yield row, value


def column_mark(source: Source, columns: ChosenColumns) -> str | None:
    """The decimal mark that the answers show."""
    return decimal_mark(value for _, value in answered(source, columns))


class OwnFormat(Task):
    """A task that reads the columns of users' own data."""

    def prepare(self, source: Source) -> None:
        self._source = replace(source, photos=False)
        self._columns = ChosenColumns.of(self._source)
        self._hidden = self._find_copies() | set(self._columns.answer)

    def _find_copies(self) -> set[str]:
        """The columns that repeat the answer in every row, in any case. In two rows that may be chance."""
        copies: set[str] = set()
        count = 0
        for count, (row, value) in enumerate(answered(self._source, self._columns), 1):
            same, answer = set(), folded(value)
            for name in _harmless(*row.cells) if count == 1 else copies:
                with suppress(RowError):
                    check_nesting(cell := row.cells.get(name, ""))
                    if folded(cell) == answer:
                        same.add(name)
            if not (copies := same):
                break
        return copies if count > 2 else set()

    def item(self, row: Row, answer: Answer, truth: Any, choices: tuple[str, ...] | None = None) -> Item:
        return own_item(row, answer, truth, choices, self._hidden, self._columns.question)


class OwnData(OwnFormat, ShortAnswers):
    """With any metric but `exact`, an item's truth is the list of its accepted answers."""

    metric_names = tuple(_METRIC_WORDS)

    def __init__(self, options: TaskOptions) -> None:
        super().__init__(options)
        self._metric = options.metric or "exact"
        self._answer = Answer.model_validate({"type": options.answer_type or "text"})
        self._types: set[str] = set()
        self.headline = "anls" if self._metric == "anls" else "accuracy"
        if options.judged and self._metric not in ("exact", "any_of"):
            raise InputError(f"the metric `{self._metric}` is scored without a judge; leave --judge out")
        if self._metric != "exact" and self._answer.type == "list":
            raise InputError(f"the metric `{self._metric}` takes one answer, but the answer type is `list`")

    def describe(self) -> str:
        """Rows with choices have the type `choice`, so the line is complete once the items have been read."""
        types = " and ".join(sorted(self._types)) or self._answer.type
        return f"task own, answer type {types}, graded by {_METRIC_WORDS[self._metric]}"

    @cached_property
    def _naming(self) -> str:
        """How the answers name the right choice."""

        def cases() -> Iterator[tuple[Any, tuple[str, ...]]]:
            for row, value in answered(self._source, self._columns):
                with suppress(RowError):  # reported when the items are read
                    if choices := read_choices(row, gaps=True):
                        yield from ((each, choices) for each in self._answers(value))

        try:
            return choice_naming(cases(), self._columns.answer[0])
        except RowError as error:
            raise InputError(f"{self._source}: {error}") from None

    def _answers(self, value: Any) -> list[Any]:
        return [value] if self._metric == "exact" else accepted(value, bars=self._metric == "any_of")

    def items(self, row: Row) -> Iterator[Item]:
        choices = read_choices(row, gaps=True)
        self._types.add("choice" if choices else self._answer.type)
        if self.options.score and not self._columns.has_answer(row):  # a custom score may need no truth
            yield self.item(row, CHOICE if choices else self._answer, None, read_choices(row))
            return
        answers = self._answers(self._columns.answer_of(row))
        if choices:
            # Letters and texts may be mixed in one column. Numbers are never guessed at.
            ways = (self._naming, "letter", "text")
            by = [next((w for w in ways if position(a, choices, w) is not None), ways[0]) for a in answers]
            if EMPTY in choices and set(by) == {"text"}:  # no answer counts on the empty ones' places
                choices = read_choices(row) or choices
            truths = [right_letter(answer, choices, way) for answer, way in zip(answers, by, strict=True)]
        else:
            truths = list(map(self._truth, answers))
            if self._metric == "vqa" and len(truths) < _LEAST_ANNOTATORS:
                raise RowError(
                    f"VQA accuracy needs the answers of {_LEAST_ANNOTATORS} or more annotators, usually ten;"
                    " for a list of accepted answers, give --metric any_of"
                )
        truth = truths[0] if self._metric == "exact" else truths
        yield self.item(row, CHOICE if choices else self._answer, truth, choices)

    def _truth(self, value: Any) -> Any:
        kind = self._answer.type
        truth: Any = as_text(value)
        if truth in _FAILED_FORMULAS:
            raise RowError(f"the answer {shown(value)} is what a failed formula leaves")
        if kind == "yes_no":
            if (truth := as_yes_no(value)) is None:
                raise RowError(f"the answer {shown(value)} is neither yes nor no")
        elif kind in ("integer", "number"):
            truth = self._number(value, whole=kind == "integer")
        elif kind == "choice":
            truth = letter_of(value)
        elif kind == "record":  # a custom score may take a truth of any form
            parts = as_structure(value)
            truth = parts if isinstance(parts, dict) or self.options.score else None
        elif kind == "list":
            parts = as_structure(value)
            truth = listed(parts if isinstance(parts, list | dict) else re.split("[,;|]", truth))
        if truth is None:
            raise RowError(f"the answer {shown(value)} does not fit the answer type `{kind}`")
        return truth

    def _number(self, value: Any, whole: bool) -> float | None:
        found = readings(value)
        number = next(iter(found.values()), None)
        if len(set(found.values())) > 1:
            number = found[self._decimal_mark or ("," if whole and "." in value else ".")]
        return None if whole and not isinstance(number, int) else number

    @cached_property
    def _decimal_mark(self) -> str | None:
        return column_mark(self._source, self._columns)

    def _references(self, item: Item) -> list[Any]:
        return item.truth if isinstance(item.truth, list) and item.answer.type != "list" else [item.truth]

    def matches(self, item: Item, answer: Any) -> bool:
        if item.answer.type == "list":
            return Counter(map(words, listed(answer))) == Counter(map(words, item.truth))
        return any(self.same(item, answer, reference) for reference in self._references(item))

    def judge_request(self, item: Item, response: Response) -> Request | None:
        if self._metric == "any_of" and response.ok and not self.matches(item, response.answer):
            item = replace(item, truth=" or ".join(map(as_text, self._references(item))))
        return super().judge_request(item, response)

    def assess(self, item: Item, response: Response, verdict: str | None) -> Grade:
        if self._is_written_as_the_column(item, response):
            return {"score": 1.0}
        if self._metric in ("exact", "any_of") or item.answer.type == "choice" or not response.ok:
            return super().assess(item, response, verdict)
        answer, references = response.answer, self._references(item)
        if isinstance(answer, dict):  # counted label by label
            answer = sum(answer.values())
        if self._metric == "relaxed":
            return {"score": float(any(relaxed_match(answer, reference) for reference in references))}
        scorer = vqa_accuracy if self._metric == "vqa" else anls
        return {"score": scorer(as_text(answer), list(map(as_text, references)))}

    def _is_written_as_the_column(self, item: Item, response: Response) -> bool:
        """Whether the reply is right in the data's notation, as `1,250` is for 1.25 among decimal commas."""
        if item.answer.type not in ("integer", "number") or self._metric not in ("exact", "any_of"):
            return False
        if response.status not in ("ok", "unparsed") or not _THREE_DIGITS.search(response.reply):
            return False
        statement = find_statement(response.reply, NUMBER)
        written = {statement.text} if statement.marked is None else set(statement.marked)
        text = without_markup(written.pop()).strip(". ") if len(written) == 1 else ""
        return in_doubt(text) and self._number(text, item.answer.type == "integer") in self._references(item)

    def best_grade(self, item: Item) -> Grade:
        """Where VQA's annotators disagree, no answer earns full marks."""
        if self._metric != "vqa":
            return super().best_grade(item)
        grades = (self.grade(item, Response("ok", reference)) for reference in self._references(item))
        return max(grades, key=lambda grade: grade["score"])

    def formulas(self, totals: Mapping[str, Number]) -> dict[str, Number]:
        return {self.headline: super().formulas(totals)["accuracy"]}

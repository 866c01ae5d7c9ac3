"""Users' own data: `image`, `question`, `answer`, and optionally `id`, `choices`, `group`, `marks`..."""

import re
from collections import Counter
from collections.abc import Container, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any

from scaffoldlang.compiler.answers import Answer
from scaffoldlang.core.errors import InputError
from scaffoldlang.core.picture import ImageSource
from scaffoldlang.evaluation.data.cells import RowError, as_structure, as_text, shown
from scaffoldlang.evaluation.data.numbers import decimal_mark, readings
from scaffoldlang.evaluation.data.row import IMAGE_COLUMNS, Row
from scaffoldlang.evaluation.data.source import Source
from scaffoldlang.evaluation.item import Item
from scaffoldlang.evaluation.tasks.base import CHOICE
from scaffoldlang.evaluation.tasks.choices import letter_of, position, read_choices, right_letter
from scaffoldlang.evaluation.tasks.matching import ShortAnswers, words

QUESTION_COLUMNS = ("question", "text", "prompt", "instruction")
ANSWER_COLUMNS = ("answer", "label")
_FAILED_FORMULAS = {"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "NaN"}
_NAMINGS = ("letter", "text", "from_0", "from_1")
# Columns that hold the answer, the way to it, or a file name, which often names the class.
_TELLING = re.compile(
    r"answer|label|truth|solution|explanation|rationale|reasoning|correct|expected|reference|"
    r"(^|_)(gt|gold|b?box(es)?|points?|images?|img|file|filename|path)(_|\d|$)"
)


def own_item(
    row: Row, answer: Answer, truth: Any, choices: tuple[str, ...] | None = None, hide: Container[str] = ()
) -> Item:
    """An item from the columns that all of users' own data shares. No template sees the columns in `hide`."""
    question, cells = row.text(*QUESTION_COLUMNS), row.cells
    if row.get("hint") and row.get("index") is not None:  # as VLMEvalKit asks it
        question = f"{row.text('hint')}\n{question}"
    return Item(
        id=row.id,
        question=question,
        answer=answer,
        truth=truth,
        images=_images(row) if row.folder else (),
        choices=choices,
        marks=_marks(row),
        fields={k: cells[k] for k in _harmless(*cells) if k not in hide and not isinstance(cells[k], bytes)},
        group=row.text("group", default="") or None,
    )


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


def _marks(row: Row) -> list[dict[str, Any]] | None:
    if (marks := as_structure(row.get("marks"))) is None:
        return None
    if not isinstance(marks, list) or not all(isinstance(mark, dict) for mark in marks):
        raise RowError('`marks` must be a JSON list such as [{"box": [10, 10, 50, 50]}]')
    # Parquet gives every mark all the keys that any has.
    return [{key: value for key, value in mark.items() if value is not None} for mark in marks]


def listed(value: Any) -> list[str]:
    """A list answer, flat or per label, as one list of texts."""
    if isinstance(value, dict):
        value = list(value.values())
    return [text for part in value for text in listed(part)] if isinstance(value, list) else [as_text(value)]


def column_mark(source: Source) -> str | None:
    """The decimal mark that the answers show."""
    return decimal_mark(row.get(*ANSWER_COLUMNS) for row in filter(source.keeps, source.rows()))


class OwnData(ShortAnswers):
    def prepare(self, source: Source) -> None:
        self._answer = Answer.model_validate({"type": self.options.answer_type or "text"})
        self._source = replace(source, photos=False)
        self._copies = self._find_copies()

    def _answered(self) -> Iterator[tuple[Row, str]]:
        for row in filter(self._source.keeps, self._source.rows()):
            if value := row.text(*ANSWER_COLUMNS, default=""):
                yield row, value

    def _find_copies(self) -> set[str]:
        """The columns that repeat the answer in every row. In two rows that may be chance."""
        copies: set[str] = set()
        count = 0
        for count, (row, value) in enumerate(self._answered(), 1):
            same = {name for name in _harmless(*row.cells) if row.text(name, default="") == value}
            if not (copies := same if count == 1 else copies & same):
                break
        return copies if count > 2 else set()

    @cached_property
    def _naming(self) -> str:
        """How the answers name the right choice."""
        fits: Counter[str] = Counter()
        for row, value in self._answered():
            with suppress(RowError):  # reported when the items are read
                if choices := read_choices(row):
                    fits.update(by for by in _NAMINGS if position(value, choices, by) is not None)
        naming = max(_NAMINGS, key=lambda by: fits[by])
        if naming == "from_0" and fits["from_0"] == fits["from_1"]:
            raise InputError(
                f"{self._source}: the answers number the choices, but may count from 0 or from 1;"
                " write letters (A, B...) or the choices' text"
            )
        return naming

    def items(self, row: Row) -> Iterator[Item]:
        choices = read_choices(row)
        if self.options.score and row.get(*ANSWER_COLUMNS) is None:  # a custom score may need no truth
            truth = None
        elif choices:
            value = row.need(*ANSWER_COLUMNS)
            # Letters and texts may be mixed in one column. Numbers are never guessed at.
            ways = (self._naming, "letter", "text")
            by = next((way for way in ways if position(value, choices, way) is not None), self._naming)
            truth = right_letter(value, choices, by)
        else:
            truth = self._truth(row)
        yield own_item(row, CHOICE if choices else self._answer, truth, choices, self._copies)

    def _truth(self, row: Row) -> Any:
        value, kind = row.need(*ANSWER_COLUMNS), self._answer.type
        truth: Any = as_text(value)
        if truth in _FAILED_FORMULAS:
            raise RowError(f"the answer {shown(value)} is what a failed formula leaves")
        if kind == "yes_no":
            truth = row.yes_no(*ANSWER_COLUMNS)
        elif kind in ("integer", "number"):
            truth = self._number(value, whole=kind == "integer")
        elif kind == "choice":
            truth = letter_of(value)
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
        return column_mark(self._source)

    def matches(self, item: Item, answer: Any) -> bool:
        if item.answer.type == "list":
            return Counter(map(words, listed(answer))) == Counter(map(words, item.truth))
        return super().matches(item, answer)

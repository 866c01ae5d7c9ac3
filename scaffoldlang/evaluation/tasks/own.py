"""Users' own data: `image`, `question`, `answer`, and optionally `id`, `choices`, `group`, `marks`..."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from scaffoldlang.compiler.answers import Answer
from scaffoldlang.core.errors import InputError
from scaffoldlang.evaluation.data.cells import RowError, as_decimal, as_integer, as_structure, as_text, shown
from scaffoldlang.evaluation.data.row import IMAGE_COLUMNS, Row
from scaffoldlang.evaluation.data.source import Source
from scaffoldlang.evaluation.item import Item
from scaffoldlang.evaluation.tasks.base import CHOICE
from scaffoldlang.evaluation.tasks.choices import letter_of, position, read_choices, right_letter
from scaffoldlang.evaluation.tasks.matching import ShortAnswers, words

QUESTION_COLUMNS = ("question", "text", "prompt", "instruction")
ANSWER_COLUMNS = ("answer", "label")
_NAMINGS = ("letter", "text", "from_0", "from_1")
# Columns that hold the answer, the way to it, or a file name, which often names the class.
_TELLING = re.compile(
    r"answer|label|truth|solution|explanation|rationale|reasoning|correct|expected|reference|"
    r"(^|_)(gt|gold|b?box(es)?|points?|images?|img|file|filename|path)(_|\d|$)"
)


def own_item(row: Row, answer: Answer, truth: Any, choices: tuple[str, ...] | None = None) -> Item:
    """An item from the columns that all of users' own data shares."""
    question = row.text(*QUESTION_COLUMNS)
    further = sorted(int(name[6:]) for name in row.cells if re.fullmatch(r"image_[1-9]\d?", name))
    first = next((name for name in IMAGE_COLUMNS if row.get(name) is not None), "image")
    columns = [
        name for name in (f"image_{n}" for n in further) if name != first and row.get(name) is not None
    ]
    return Item(
        id=row.id,
        question=f"{row.text('hint')}\n{question}"
        if row.get("hint") and row.get("index") is not None
        else question,
        answer=answer,
        truth=truth,
        images=tuple(image for name in (first, *columns) for image in row.images(name)),
        choices=choices,
        marks=_marks(row),
        fields={k: v for k, v in row.cells.items() if not _TELLING.search(k) and not isinstance(v, bytes)},
        group=row.text("group", default="") or None,
    )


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


class OwnData(ShortAnswers):
    name = "own"

    def prepare(self, source: Source) -> None:
        """Finds how the answers name the right choice, and which other columns merely repeat them."""
        self._answer = Answer.model_validate({"type": self.options.answer_type or "text"})
        fits: Counter[str] = Counter()
        copies: Counter[str] = Counter()
        rows = 0
        for row in filter(source.keeps, replace(source, photos=False).rows()):
            with suppress(RowError):
                value = row.text(*ANSWER_COLUMNS)
                rows += 1
                copies.update(
                    k for k, v in row.cells.items() if isinstance(v, str | int) and as_text(v) == value
                )
                if choices := read_choices(row):
                    fits.update(by for by in _NAMINGS if position(value, choices, by) is not None)
        self._copies = {name for name, count in copies.items() if count == rows > 2}
        self._naming = max(_NAMINGS, key=lambda by: fits[by])
        if self._naming == "from_0" and fits["from_0"] == fits["from_1"]:
            raise InputError(
                f"{source}: the answers number the choices, but may count from 0 or from 1;"
                " write letters (A, B...) or the choices' text"
            )

    def items(self, row: Row) -> Iterator[Item]:
        item = self._item(row)
        if copies := self._copies.intersection(item.fields):
            item = replace(item, fields={k: v for k, v in item.fields.items() if k not in copies})
        yield item

    def _item(self, row: Row) -> Item:
        choices = read_choices(row)
        if self.options.score and row.get(*ANSWER_COLUMNS) is None:  # a custom score may need no truth
            return own_item(row, CHOICE if choices else self._answer, None, choices)
        if choices:
            value = row.need(*ANSWER_COLUMNS)
            # Letters and texts may be mixed in one column. Numbers are never guessed at.
            ways = (self._naming, "letter", "text")
            by = next((way for way in ways if position(value, choices, way) is not None), self._naming)
            return own_item(row, CHOICE, right_letter(value, choices, by), choices)
        return own_item(row, self._answer, self._truth(row))

    def _truth(self, row: Row) -> Any:
        value, kind = row.need(*ANSWER_COLUMNS), self._answer.type
        truth: Any = as_text(value)
        if kind == "yes_no":
            truth = row.yes_no(*ANSWER_COLUMNS)
        elif kind == "integer":
            truth = as_integer(value)
        elif kind == "number":
            truth = as_decimal(value)
        elif kind == "choice":
            truth = letter_of(value)
        elif kind == "list":
            parts = as_structure(value)
            truth = listed(parts if isinstance(parts, list | dict) else re.split("[,;|]", truth))
        if truth is None:
            raise RowError(f"the answer {shown(value)} does not fit the answer type `{kind}`")
        return truth

    def matches(self, item: Item, answer: Any) -> bool:
        if item.answer.type == "list":
            return Counter(map(words, listed(answer))) == Counter(map(words, item.truth))
        return super().matches(item, answer)

"""The options of a multiple-choice question."""

import re
from collections.abc import Sequence
from itertools import takewhile
from random import Random
from string import ascii_lowercase, ascii_uppercase
from typing import Any

from scaffoldlang.evaluation.data.cells import (
    RowError,
    as_integer,
    as_structure,
    as_text,
    folded,
    is_empty,
    shown,
)
from scaffoldlang.evaluation.data.row import Row

_LETTERED = re.compile(r"\(?([A-Za-z])[.):]\s+(.+)", re.DOTALL)
_LETTER = re.compile(r"\(?([A-Za-z])[.)]?")


def read_choices(row: Row) -> tuple[str, ...] | None:
    """From a `choices` cell (a list, or text between `|`, lines, `;` or `,`), or from columns A, B..."""
    cell = as_structure(row.get("choices", "options"))
    if cell is None:
        if "a" not in row.cells:
            return None
        cell = list(takewhile(lambda value: not is_empty(value), map(row.cells.get, ascii_lowercase)))
        if len(cell) < 2:
            return None
    elif isinstance(cell, dict):
        cell = list(cell.values())
    elif not isinstance(cell, list):
        text = as_text(cell)
        cell = text.split(next((mark for mark in "|\n;" if mark in text), ","))
    choices = [as_text(choice) for choice in cell if not is_empty(choice)]
    if not cell:
        return None
    if not 2 <= len(choices) <= len(ascii_uppercase):
        raise RowError(f'needs 2 to 26 choices, as in ["red", "blue"] or red|blue, not {len(choices)}')
    return unlettered(choices) or tuple(choices)


def unlettered(lines: Sequence[str]) -> tuple[str, ...] | None:
    """`(A) red`, `(B) blue` without their letters. None unless all are lettered in order."""
    found = [match for line in lines if (match := _LETTERED.fullmatch(line.strip()))]
    if "".join(match[1] for match in found).upper() != ascii_uppercase[: len(lines)]:
        return None
    return tuple(match[2] for match in found)


def letter_of(value: Any) -> str | None:
    match = _LETTER.fullmatch(as_text(value))
    return match[1].upper() if match else None


def right_letter(value: Any, choices: Sequence[str], by: str) -> str:
    """`by` says how the answer names the right choice: `letter`, `text`, `from_0` or `from_1`."""
    if (index := position(value, choices, by)) is None:
        raise RowError(f"the answer {shown(value)} is none of the choices {shown(' | '.join(choices))}")
    return ascii_uppercase[index]


def position(value: Any, choices: Sequence[str], by: str) -> int | None:
    if by == "letter":
        index = ascii_uppercase.find(letter_of(value) or "?")
    elif by == "text":
        text, plain = folded(value), list(map(folded, choices))
        if text not in plain and (match := _LETTERED.fullmatch(text)):
            text = match[2]
        index = plain.index(text) if text in plain else -1
    else:
        number = as_integer(value)
        index = -1 if number is None else number - (by == "from_1")
    return index if 0 <= index < len(choices) else None


def shuffled(choices: Sequence[str], right: int, seed: int, item_id: str) -> tuple[tuple[str, ...], str]:
    """The choices in an order that depends on the seed and the item alone, and the right one's letter."""
    rng = Random(f"{seed} {item_id}")
    order = sorted(range(len(choices)), key=lambda _: rng.random())  # `random` alone is stable across Pythons
    return tuple(choices[i] for i in order), ascii_uppercase[order.index(right)]

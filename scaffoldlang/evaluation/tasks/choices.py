"""The options of a multiple-choice question."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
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

EMPTY = "(empty)"
"""Stands for an empty choice before others, whose letters would otherwise move."""
_NUMBERINGS = ("from_0", "from_1")
_NAMINGS = {"answer_text": ("text",), "answer_index": _NUMBERINGS}
_LETTERED = re.compile(r"\(?([A-Za-z])[.):]\s+(.+)", re.DOTALL)
_LETTER = re.compile(r"\(?([A-Za-z])[.)]?")


def read_choices(row: Row, *, gaps: bool = False) -> tuple[str, ...] | None:
    """From a `choices` cell (a list, or text between `|`, lines, `;` or `,`), or from one column for each.

    Empty choices are dropped. With `gaps`, those that stand before another keep their place, as `EMPTY`.
    """
    cell = as_structure(row.get("choices", "options"))
    if cell is None:
        cell = [row.cells[name] for name in _choice_columns(*row.cells)]
        if sum(not is_empty(choice) for choice in cell) < 2:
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
    plain = unlettered(choices) or tuple(choices)
    if not gaps or len(choices) == len(cell) or plain != tuple(choices):
        return plain
    last = max(place for place, choice in enumerate(cell) if not is_empty(choice))
    placed = tuple(EMPTY if is_empty(choice) else as_text(choice) for choice in cell[: last + 1])
    return placed if len(placed) <= len(ascii_uppercase) else plain


@lru_cache(maxsize=64)
def _choice_columns(*columns: str) -> list[str]:
    """`A`, `B`...; `option_a`, `option_b`...; `choice1`, `choice2`..., as far as they run."""
    present = set(columns)
    for prefix in ("", "option_", "choice_", "option", "choice"):
        for marks in (ascii_lowercase, range(26), range(1, 27)) if prefix else (ascii_lowercase,):
            if len(names := list(takewhile(present.__contains__, (f"{prefix}{m}" for m in marks)))) > 1:
                return names
    return []


def unlettered(lines: Sequence[str]) -> tuple[str, ...] | None:
    """`(A) red`, `(B) blue` without their letters. None unless all are lettered in order."""
    found = [match for line in lines if (match := _LETTERED.fullmatch(line.strip()))]
    if "".join(match[1] for match in found).upper() != ascii_uppercase[: len(lines)]:
        return None
    return tuple(match[2] for match in found)


def letter_of(value: Any) -> str | None:
    match = _LETTER.fullmatch(as_text(value))
    return match[1].upper() if match else None


def choice_naming(cases: Iterable[tuple[Any, Sequence[str]]], column: str) -> str:
    """The way in which most answers, each given with its choices, name the right one.

    Raises RowError if two ways fit as well and pick different choices.
    """
    ways = _NAMINGS.get(column, ("letter", "text", *_NUMBERINGS))
    fits: Counter[str] = Counter()
    unlike_text: set[str] = set()
    only_places = True
    for value, choices in cases:
        places = {way: position(value, choices, way) for way in ways}
        fits.update(way for way, place in places.items() if place is not None)
        unlike_text.update(way for way, place in places.items() if place != places.get("text"))
        only_places = only_places and all(as_integer(c) in range(len(choices) + 1) for c in choices)
    naming = max(ways, key=lambda way: fits[way])
    tied = {way for way in _NUMBERINGS if fits[way] == fits[naming] > 0}
    # In a row or two, a number may name a place by chance.
    if naming == "text" and tied and tied <= unlike_text and (only_places or fits["text"] > 2):
        raise RowError(
            "the answers may be the choices themselves or their places; write letters (A, B...), or give"
            " --column answer_text=answer or --column answer_index=answer"
        )
    if naming == "from_0" and "from_1" in tied and column != "answer_index":
        raise RowError(
            "the answers number the choices, but may count from 0 or from 1; write letters (A, B...) or the"
            " choices' text, or give --column answer_index=answer if they count from 0"
        )
    return naming


def right_letter(value: Any, choices: Sequence[str], by: str) -> str:
    """`by` says how the answer names the right choice: `letter`, `text`, `from_0` or `from_1`."""
    if (index := position(value, choices, by)) is None:
        raise RowError(f"the answer {shown(value)} is none of the choices {shown(' | '.join(choices))}")
    if choices[index] == EMPTY:
        raise RowError(f"the answer {shown(value)} names a choice that is empty")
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

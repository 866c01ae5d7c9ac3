"""What a cell means, however a spreadsheet, pandas or a person spelled it."""

import ast
import json
import re
import unicodedata
from typing import Any

import numpy as np

_YES_NO = dict.fromkeys(("yes", "y", "true", "1"), "yes") | dict.fromkeys(("no", "n", "false", "0"), "no")
_INTEGER = re.compile(r"([+-]?\d{1,18})(?:[.,]0{1,2})?")
_DECIMAL = re.compile(r"-?\d+(\.\d+)?")
MAX_NESTING = 20
_TOO_DEEP = f"a cell is nested deeper than the limit of {MAX_NESTING} levels"
# Python's parser takes some 500 bytes of memory for each character.
_PARSERS = ("JSON", json.loads, 10_000_000), ("a Python literal", ast.literal_eval, 300_000)


class RowError(Exception):
    """One row is unusable. The reader adds its place and goes on to the next."""


def column_name(name: str) -> str:
    """`Image 2`, `image2` and ` IMAGE_2` are all `image_2`."""
    plain = re.sub(r"[\s_-]+", "_", name.strip().lower())
    return re.sub(r"^image(\d+)$", r"image_\1", plain)


def is_empty(value: Any) -> bool:
    if isinstance(value, str):
        return not value or value.isspace()
    return value is None or (isinstance(value, float) and value != value)


def as_text(value: Any) -> str:
    """Whole numbers lose the `.0` that pandas gives them."""
    if type(value) is str:
        return value.strip()
    check_nesting(value)
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def folded(value: Any) -> str:
    """For comparing: without case, and with one spelling of accents and of spaces."""
    return " ".join(unicodedata.normalize("NFC", as_text(value).casefold()).split())


def as_integer(value: Any) -> int | None:
    match = _INTEGER.fullmatch(as_text(value))
    return int(match[1]) if match else None


def as_yes_no(value: Any) -> str | None:
    return _YES_NO.get(as_text(value).lower().rstrip(".")) or _YES_NO.get(str(as_integer(value)))


def as_structure(value: Any) -> Any:
    """The list or mapping that a cell holds as JSON or as a Python literal. Other cells stay as they are."""
    if isinstance(value, np.ndarray):
        return value.tolist()
    if isinstance(value, str) and value.lstrip()[:1] in ("[", "{", "("):
        for name, parse, limit in _PARSERS:
            if len(value) > limit:
                raise RowError(f"a cell is longer than the limit of {limit:,} characters for {name}")
            try:
                parsed = parse(value.strip())
            except RecursionError:
                raise RowError(_TOO_DEEP) from None
            except (ValueError, SyntaxError, TypeError, MemoryError):
                continue
            if isinstance(parsed, list | tuple | dict):
                value = parsed
                break
    check_nesting(value)
    return list(value) if isinstance(value, tuple) else value


def check_nesting(value: Any) -> None:
    """Raises RowError for lists that are nested too deeply to be printed, compared or stored."""
    if not isinstance(value, list | tuple | dict):
        return
    level: list[Any] = [value]
    for _ in range(MAX_NESTING + 1):
        nested = {id(each): each for each in level if isinstance(each, list | tuple | dict)}.values()
        if not nested:
            return
        level = [part for each in nested for part in (each.values() if isinstance(each, dict) else each)]
    raise RowError(_TOO_DEEP)


def as_numbers(value: Any, count: int) -> list[float] | None:
    """A point or a box."""
    numbers = as_structure(value)
    if not isinstance(numbers, list) or len(numbers) != count:
        return None
    numbers = [float(n) if isinstance(n, str) and _DECIMAL.fullmatch(n.strip()) else n for n in numbers]
    if all(isinstance(n, int | float | np.number) and -1e9 < n < 1e9 for n in numbers):
        return [n.item() if isinstance(n, np.number) else n for n in numbers]
    return None


def shown(value: Any) -> str:
    """A user's value as a message quotes it: short, and with no control codes."""
    text = "".join(c if c.isprintable() else " " for c in str(value)[:201])
    return f"`{text[:200]}{'...' if len(text) > 200 else ''}`"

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
_MAX_LITERAL = 10_000_000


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
    if isinstance(value, str) and value.lstrip()[:1] in ("[", "{", "(") and len(value) <= _MAX_LITERAL:
        for parse in (json.loads, ast.literal_eval):
            try:
                parsed = parse(value.strip())
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
            if isinstance(parsed, list | tuple | dict):
                value = parsed
                break
    return list(value) if isinstance(value, tuple) else value


def as_numbers(value: Any, count: int) -> list[float] | None:
    """A point or a box."""
    numbers = as_structure(value)
    if not isinstance(numbers, list) or len(numbers) != count:
        return None
    numbers = [float(n) if isinstance(n, str) and _DECIMAL.fullmatch(n) else n for n in numbers]
    if all(isinstance(n, int | float | np.number) and -1e9 < n < 1e9 for n in numbers):
        return [n.item() if isinstance(n, np.number) else n for n in numbers]
    return None


def shown(value: Any) -> str:
    """A user's value as a message quotes it: short, and with no control codes."""
    text = "".join(c if c.isprintable() else " " for c in str(value)[:201])
    return f"`{text[:200]}{'...' if len(text) > 200 else ''}`"

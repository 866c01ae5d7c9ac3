"""Numbers as spreadsheets write them. `1.200` is two numbers, and only its column can tell which."""

import re
from collections.abc import Iterable
from typing import Any

from scaffoldlang.evaluation.data.cells import as_text

_SPELLINGS = str.maketrans("\u2212\uff0d\uff0e\uff0c\u00a0\u202f\u2019", "--.,'''")
_BY_MARK = {
    mark: re.compile(
        rf"([+-]?(?:\d{{1,18}}|[1-9]\d{{0,2}}(?:[{other}']\d{{3}}){{1,5}}))"
        rf"(?:[{mark}](\d+))?([eE][+-]\d\d?)?"
    )
    for mark, other in (".,", ",.")
}


def readings(value: Any) -> dict[str, float]:
    """The number that a cell is, by each decimal mark that it can be read with, the point first."""
    text, found = as_text(value).translate(_SPELLINGS), {}
    for mark, pattern in _BY_MARK.items():
        if match := pattern.fullmatch(text):
            whole, fraction, exponent = re.sub("[.,']", "", match[1]), match[2] or "", match[3] or ""
            number = float(f"{whole}.{fraction}{exponent}") if fraction or exponent else int(whole)
            found[mark] = int(number) if number % 1 == 0 else number
            if not isinstance(value, str):  # a float is no spelling, and leaves no doubt
                break
    return found


def in_doubt(value: Any) -> bool:
    return len(set(readings(value).values())) > 1


def decimal_mark(column: Iterable[Any]) -> str | None:
    """The one mark that the cells show, as `0,5` and `1.200.000` do."""
    shown = {next(iter(found)) for cell in column if len(found := readings(cell)) == 1}
    return shown.pop() if len(shown) == 1 else None

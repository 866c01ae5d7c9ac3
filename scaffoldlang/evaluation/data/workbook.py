"""Excel workbooks."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Collection, Iterator
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache
from pathlib import Path
from typing import Any

from scaffoldlang.core.errors import InputError, one_of, suggest
from scaffoldlang.evaluation.data.cells import as_text, is_empty
from scaffoldlang.evaluation.data.table import HEADER_WITHIN, header_names, header_rank

MAX_UNPACKED = 500_000_000
_LITERALS = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')
_FIXED = re.compile(r"[^#0?,.]*+[#0?,]*[#0?](?:\.(?P<decimals>[#0?]{0,30}))?[^#0?,./]*+")
_Sheet = list[tuple[int, list[Any]]]
"""The rows that are not empty, each with its number."""


def read_workbook(path: Path, known: Collection[str], sheet: str | None) -> Iterator[tuple[str, Any]]:
    """Each row's place and cells, from the named `sheet` or else the one with most of the `known` columns."""
    status = path.stat()
    sheets = _sheets(path, status.st_mtime_ns, status.st_size)
    headers = {name: _find_header(rows, known) for name, rows in sheets.items() if rows}
    if not headers:
        raise InputError(f"{path}: the workbook is empty")
    best = max(rank for rank, _ in headers.values())
    named = [name for name in headers if sheet and name.lower() == sheet.lower()]
    fitting = named or [name for name, (rank, _) in headers.items() if rank == best]
    if len(fitting) > 1:
        choose = suggest(sheet, fitting) if sheet else f"pick {one_of(fitting)} with --where sheet=NAME"
        raise InputError(f"{path}: several sheets hold data; {choose}")
    rows, start = sheets[fitting[0]], headers[fitting[0]][1]
    written = rows[start][1]
    header = header_names(_texts(written), path)
    for number, cells in rows[start + 1 :]:
        if cells != written:  # the header again, where tables were joined
            row = dict.fromkeys(header) | dict(zip(header, cells, strict=False))
            row.pop("", None)
            yield f"row {number}", {"sheet": fitting[0], **row} if named else row


def _texts(cells: list[Any]) -> list[str]:
    return ["" if cell is None else as_text(cell) for cell in cells]


def _find_header(rows: _Sheet, known: Collection[str]) -> tuple[tuple[int, bool], int]:
    """How well the best of the early rows serves as a header, and its position."""
    ranks = [header_rank(_texts(cells), known) for _, cells in rows[:HEADER_WITHIN]]
    return max(ranks), ranks.index(max(ranks))


@lru_cache(maxsize=2)
def _sheets(path: Path, mtime: int, size: int) -> dict[str, _Sheet]:
    """The visible sheets. They are kept, since data is read several times and a workbook is slow to parse."""
    try:
        import openpyxl  # type: ignore[import-untyped]
    except ImportError:
        raise InputError('Excel needs the `excel` extra: pip install ".[excel]" in the project') from None
    try:
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(entry.file_size for entry in archive.infolist())
        if unpacked <= MAX_UNPACKED:
            # Its warnings are about styles and extensions, none of which hold data.
            with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
                book = openpyxl.load_workbook(file, read_only=True, data_only=True)
                return {s.title: _rows(s) for s in book.worksheets if s.sheet_state == "visible"}
    except Exception as error:  # noqa: BLE001 (a damaged part fails in whichever parser meets it)
        raise InputError(f"{path}: not a readable Excel workbook ({error})") from None
    raise InputError(f"{path}: unpacks to more than the limit of {MAX_UNPACKED // 10**6} MB; save it as CSV")


def _rows(sheet: Any) -> _Sheet:
    sheet.reset_dimensions()  # some writers state a size that leaves rows out
    rows = ((number, list(map(_value, row))) for number, row in enumerate(sheet.iter_rows(), 1))
    return [(number, cells) for number, cells in rows if not all(map(is_empty, cells))]


def _value(cell: Any) -> Any:
    """The cell as its author sees it, so 0.45 in the per cent format is `45%`."""
    value = cell.value
    if isinstance(value, str):
        return value.replace("_x000D_", "")  # how a carriage return is stored
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        return str(value).removesuffix(" 00:00:00")
    if not isinstance(value, int | float) or isinstance(value, bool):
        return value
    sections = _LITERALS.sub("", cell.number_format).split(";")
    form = sections[1] if value < 0 and len(sections) > 1 else sections[0]
    if "%" in form:
        text = f"{_rounded(100 * value, form):.15g}"
        return f"{text}0%" if len(text.partition(".")[2]) == 3 else f"{text}%"  # 1.125 might be thousands
    return _rounded(value, form) if isinstance(value, float) else value


def _rounded(value: float, form: str) -> float:
    """The value to the decimals that the number format shows. Excel keeps 15 digits, and rounds halves up."""
    number = Decimal(f"{value:.15g}")
    if (digits := _FIXED.fullmatch(form)) and abs(value) < 1e15:
        step = Decimal(1).scaleb(-len(digits["decimals"] or ""))
        number = number.quantize(step, ROUND_HALF_UP, Context(prec=50))
    return float(number)

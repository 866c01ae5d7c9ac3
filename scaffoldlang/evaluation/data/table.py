"""CSV and TSV as spreadsheets save them, and VLMEvalKit's TSV."""

import csv
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import IO, Any

from scaffoldlang.core.errors import InputError
from scaffoldlang.evaluation.data.cells import column_name, shown

MAX_CELL = 256 * 2**20
MAX_COLUMNS = 10_000
HEADER_WITHIN = 50
_MAX_REFERENCE = 64
"""VLMEvalKit: an `image` this short is the `index` of the row that holds the image."""


def read_table(
    path: Path, known: Collection[str], *, images: bool, errors: str = "strict"
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each row's place and cells. The header is the early line that has most of the `known` columns."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL))
    with _open(path, errors) as file:
        skip, delimiter = _find_header(file, known)
        file.seek(0)
        for _ in range(skip):
            file.readline()
        records = _records(file, delimiter, path, skip)
        _, written = next(records, (0, []))
        header = header_names(written, path)
        held: dict[str, int] = {}
        if images and {"index", "image"} <= set(header):
            columns = header.index("index"), header.index("image")
            held = _held_images(path, path.stat().st_mtime_ns, file.tell(), delimiter, columns)
        last, width = ("", ""), len(header)
        for line, cells in records:
            if len(cells) < width:
                cells += [""] * (width - len(cells))
            elif any(map(str.strip, cells[width:])):
                raise InputError(
                    f"{path}, line {line}: more cells than the header has columns;"
                    f" put quotes around text that holds {delimiter!r}"
                )
            if cells[1:] == written[1:] and column_name(cells[0][:100].lstrip("\ufeff")) == header[0]:
                continue  # the header again, where files were joined
            row = dict(zip(header, cells, strict=False))
            row.pop("", None)
            if held and len(row["image"]) <= _MAX_REFERENCE and (index := row["image"].strip()) in held:
                if last[0] != index:
                    last = index, _record_at(path, held[index], delimiter)[header.index("image")]
                row["image"] = last[1]
            yield f"line {line}", row


def header_names(written: Sequence[str], path: Path) -> list[str]:
    """The columns' names, of which no two may be the same."""
    if sum(map(bool, written)) > MAX_COLUMNS:
        raise InputError(f"{path}: more than the limit of {MAX_COLUMNS:,} columns")
    header = list(map(column_name, written))
    if twice := [name for name, count in Counter(header).items() if name and count > 1]:
        raise InputError(f"{path}: two columns are called {shown(twice[0])}")
    return header


def header_rank(cells: Sequence[str], known: Collection[str]) -> tuple[int, bool]:
    """The header is the first line of the highest rank: most known columns, or else just several cells."""
    names = {column_name(cell[:100]) for cell in cells} - {""}
    return len(names.intersection(known)), len(names) > 1


def _open(path: Path, errors: str = "strict") -> IO[str]:
    return path.open(encoding="utf-8-sig", newline="", errors=errors)


def _find_header(file: IO[str], known: Collection[str]) -> tuple[int, str]:
    """How many lines stand above the header, and the delimiter."""
    best, found = (0, 0), (0, ",")
    for number, line in enumerate(islice(file, HEADER_WITHIN)):
        for delimiter in ",\t;|":
            cells = next(csv.reader([line[:20_000]], delimiter=delimiter, skipinitialspace=True), [])
            if (rank := header_rank(cells, known)) > best:
                best, found = rank, (number, delimiter)
    return found


def _records(file: IO[str], delimiter: str, path: Path, skipped: int) -> Iterator[tuple[int, list[str]]]:
    """The records that are not empty, each with its first line. `file.tell()` stays usable."""
    reader = csv.reader(iter(file.readline, ""), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = skipped + 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield line, cells
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}; check the quotes in this row") from None


@lru_cache(maxsize=4)
def _held_images(
    path: Path, mtime: int, start: int, delimiter: str, columns: tuple[int, int]
) -> dict[str, int]:
    """Where each row that holds an image starts, by its index: images are fetched again, never kept."""
    index, image = columns
    held = {}
    with _open(path) as file:
        file.seek(start)
        for _, cells in _records(file, delimiter, path, 1):
            if len(cells) > max(columns) and len(cells[image]) > _MAX_REFERENCE:
                held[cells[index].strip()] = start
            start = file.tell()
    return held


def _record_at(path: Path, position: int, delimiter: str) -> list[str]:
    with _open(path) as file:
        file.seek(position)
        return next(_records(file, delimiter, path, 0))[1]

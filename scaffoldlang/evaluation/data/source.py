"""Where rows come from: a file, a folder or Python dicts."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from scaffoldlang.core.errors import InputError, one_of, suggest
from scaffoldlang.core.run_files import is_of_a_run
from scaffoldlang.evaluation.data.cells import column_name, is_empty, shown
from scaffoldlang.evaluation.data.records import read_json, read_parquet, reading
from scaffoldlang.evaluation.data.row import IMAGE_COLUMNS, KEY_COLUMNS, Row
from scaffoldlang.evaluation.data.table import MAX_COLUMNS, read_table
from scaffoldlang.evaluation.data.workbook import read_workbook

Data = str | os.PathLike[str] | Iterable[Mapping[str, Any]]

_TABLES = (".csv", ".tsv", ".txt", ".tab")
_JSON = (".json", ".jsonl", ".ndjson")
_WORKBOOKS = (".xlsx", ".xlsm")
_IN_A_FOLDER = (
    *("data.jsonl", "*.parquet", "data/*.parquet", "metadata.*"),
    *("*.jsonl", "*.[ct]sv", "*.json", "[!~]*.xlsx"),  # Excel locks an open workbook with ~$NAME.xlsx
)
_KNOWN = {
    *IMAGE_COLUMNS,
    *KEY_COLUMNS,
    *("question", "instruction", "answer", "answers", "label", "caption"),
    *("reply", "response", "prediction"),
}


@dataclass(frozen=True)
class Source:
    data: Path | Iterable[Mapping[str, Any]]
    images: Path | None = None
    """What image paths are relative to, if not to the data file."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """Our name for a column, and the name that it has in the data."""
    where: Mapping[str, str] = field(default_factory=dict)
    """Only the rows with these values count."""
    photos: bool = True
    """Whether images are wanted. Scoring saved replies needs none."""
    sizes: bool = False
    """Whether images that the data file holds are read for their sizes, even where `photos` is off."""

    @classmethod
    def of(
        cls,
        data: Data,
        images: str | os.PathLike[str] | None = None,
        columns: Mapping[str, str] | None = None,
        where: Mapping[str, str] | None = None,
        photos: bool = True,
    ) -> "Source":
        """From what a user passes. An iterator can be read only once, so it is kept as a list."""
        rows: Any = data
        if isinstance(data, str | os.PathLike):
            rows = Path(data).expanduser()
        elif hasattr(data, "iterrows"):  # a pandas DataFrame
            rows = rows.to_dict("records")
        elif isinstance(data, Iterator):
            rows = list(data)
        elif isinstance(data, Mapping) or not isinstance(data, Iterable):
            raise InputError(f"expected a path or a list of dicts, not {type(data).__name__}")
        folder = Path(images).expanduser() if images else None
        if folder and photos and not folder.is_dir():
            raise InputError(f"{folder}: no such folder of images")
        names = {column_name(ours): column_name(theirs) for ours, theirs in (columns or {}).items()}
        wanted = {column_name(name): str(value) for name, value in (where or {}).items()}
        return cls(rows, folder, names, wanted, photos)

    def __str__(self) -> str:
        return str(self.data) if isinstance(self.data, Path) else "the data"

    @property
    def path(self) -> Path | None:
        return self.data if isinstance(self.data, Path) else None

    @property
    def folder(self) -> Path:
        """The folder that was given, or that holds the file."""
        return Path() if not self.path else self.path if self.path.is_dir() else self.path.parent

    def glob(self, *patterns: str) -> list[Path]:
        """If a folder was given: the files of the first pattern that any match."""
        for pattern in patterns if self.path and self.path.is_dir() else ():
            found = (f for f in self.folder.glob(pattern) if f.is_file() and not f.name.startswith("."))
            if files := [file for file in found if not is_of_a_run(file)]:
                return sorted(files)
        return []

    def rows(self, *patterns: str, errors: str = "strict") -> Iterator[Row]:
        """All rows. In a folder, `patterns` are a benchmark's own files."""
        if isinstance(self.data, Path):
            files = self.glob(*patterns) or self._files(self.data)
            records = ((f, place, record) for f in files for place, record in self._read(f, errors))
            return self.numbered(records)
        return self.numbered((None, f"row {n}", record) for n, record in enumerate(self.data, 1))

    def numbered(self, records: Iterable[tuple[Path | None, str, Any]]) -> Iterator[Row]:
        """Makes rows of records, each given with its file and its place there."""
        number, unseen = 0, set(self.columns.values())
        folder_of = cache(lambda file: self.images or (file.parent if file else Path()))
        for file, place, record in records:
            if not isinstance(record, Mapping):
                raise InputError(
                    f"{file or self}, {place}: expected an object with keys, not {shown(record)}"
                )
            if len(record) > MAX_COLUMNS:
                raise InputError(f"{file or self}, {place}: more than the limit of {MAX_COLUMNS:,} columns")
            cells = dict(zip(_column_names(*record), record.values(), strict=True))
            if all(map(is_empty, cells.values())):
                continue
            number += 1
            unseen.difference_update(cells)
            home, renamed = folder_of(file), self._renamed(cells) if self.columns else cells
            yield Row(renamed, number, file, place, home if self.photos else None, home)
        if unseen and number:
            raise InputError(f"{self}: no column {shown(min(unseen))}; {suggest(min(unseen), cells)}")

    def keeps(self, row: Row) -> bool:
        """A cell that lists several values between commas has each of them."""
        return not self.where or all(
            value.lower() in (text := row.text(name, default="").lower(), *map(str.strip, text.split(",")))
            for name, value in self.where.items()
        )

    def _renamed(self, cells: dict[str, Any]) -> dict[str, Any]:
        gone = {*self.columns, *self.columns.values()}
        kept = {name: value for name, value in cells.items() if name not in gone}
        return kept | {ours: cells[theirs] for ours, theirs in self.columns.items() if theirs in cells}

    def _files(self, path: Path) -> list[Path]:
        if not path.is_dir():
            return [path]
        files = self.glob(*_IN_A_FOLDER)
        if not files:
            raise InputError(f"{path}: no data file in this folder")
        # Only the shards of one split, `test-00000-of-00002.parquet`, belong together.
        splits = {f.name.rpartition("-of-")[0].rpartition("-")[0] or f.name for f in files}
        if len(splits) > 1:
            raise InputError(
                f"{path}: holds several data sets; give one of {one_of(f.name for f in files[:10])}"
            )
        return files

    def _read(self, path: Path, errors: str) -> Iterator[tuple[str, Any]]:
        suffix = path.suffix.lower()
        with reading(path):
            if not path.stat().st_size:
                raise InputError(f"{path}: the file is empty")
            known, images = {*_KNOWN, *self.columns.values()}, self.photos or self.sizes
            if suffix in _TABLES:
                yield from read_table(path, known, images=images, errors=errors)
            elif suffix in _JSON:
                yield from read_json(path, known)
            elif suffix in _WORKBOOKS:
                yield from read_workbook(path, known, self.where.get("sheet"))
            elif suffix == ".parquet":
                yield from read_parquet(path, images=images)
            else:
                raise InputError(
                    f"{path}: not a known format; save it as .csv, .tsv, .xlsx, .jsonl, .json or .parquet"
                )


@lru_cache(maxsize=64, typed=True)
def _column_names(*names: object) -> list[str]:
    return [column_name(str(name)) for name in names]

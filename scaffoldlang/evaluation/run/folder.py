"""The run folder: a manifest, the items as they were asked, and journals of replies and verdicts."""

import json
import logging
import os
from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import fields
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock, Timeout

from scaffoldlang.compiler.answers import Answer
from scaffoldlang.compiler.prompt import plain_item
from scaffoldlang.core.errors import InputError, ScaffoldError
from scaffoldlang.core.files import write_whole
from scaffoldlang.evaluation.item import Item
from scaffoldlang.evaluation.run.journal import Journal
from scaffoldlang.evaluation.run.manifest import FORMAT, KIND, Manifest
from scaffoldlang.evaluation.run.plan import Placement
from scaffoldlang.evaluation.run.record import Key, Record

V = TypeVar("V")

MANIFEST, ITEMS, RECORDS, VERDICTS = "manifest.json", "items.jsonl", "records.jsonl", "verdicts.jsonl"
PICTURES, RESULTS, ARM_SHEET, ANSWER_SHEET = "pictures.jsonl", "results.json", "results.csv", "answers.csv"
PAGE, CACHE, MARKDOWN, LATEX = "report.html", "cache", "tables.md", "tables.tex"
_OURS = (
    MANIFEST,
    ITEMS,
    RECORDS,
    VERDICTS,
    PICTURES,
    RESULTS,
    ARM_SHEET,
    ANSWER_SHEET,
    PAGE,
    MARKDOWN,
    LATEX,
)
ELSEWHERE = "name another folder with -o"

_log = logging.getLogger(__name__)


class RunFolder:
    def __init__(self, path: Path, closing: ExitStack, same_functions: bool) -> None:
        self.path, self._closing, self.same_functions = path, closing, same_functions
        self.manifest = _read_manifest(path)
        """None until a run has begun here."""
        self.records = self._closed(Journal(path / RECORDS, _read_record))
        self.verdicts: Journal[str, str] = self.journal(VERDICTS)

    @classmethod
    @contextmanager
    def open(
        cls, out: str | os.PathLike[str], write: bool = True, same_functions: bool = False
    ) -> Iterator["RunFolder"]:
        """To `write`, the folder is made if need be, and locked until the block or the process ends."""
        path = Path(out).expanduser()
        _read_manifest(path)  # so that a stranger's folder gets no lock file
        with ExitStack() as closing:
            try:
                if write:
                    path.mkdir(parents=True, exist_ok=True)
                    closing.enter_context(FileLock(path / ".lock", timeout=0))
                folder = cls(path, closing, same_functions)
            except Timeout:
                raise ScaffoldError(f"another run is writing to {path}; wait, or {ELSEWHERE}") from None
            except OSError as error:
                raise ScaffoldError(f"cannot use {error.filename or path}: {error.strerror}") from None
            yield folder

    def journal(self, name: str) -> Journal[str, Any]:
        """A file of `{"key", "value"}` lines."""
        return self._closed(Journal(self.path / name, lambda entry: (entry["key"], entry["value"])))

    def _closed(self, journal: Journal[Any, V]) -> Journal[Any, V]:
        self._closing.callback(journal.close)
        return journal

    def __contains__(self, key: object) -> bool:
        """Whether the model has answered this. A failed call is to be made again."""
        return key in self.records and self.records[key].status != "failed"

    def admit(self, manifest: Manifest, asked: Mapping[str, int] | None = None) -> None:
        """Raises InputError if replies of another run are here. A run may grow, but not change or shrink.

        `asked` is the `wording` of each item of the new run.
        """
        if not self.manifest or not any(key in self for key in self.records):
            return
        conflict = self.manifest.conflict(manifest, self.same_functions)
        for item, _ in self.items() if asked and not conflict else ():
            if asked and asked.get(item.id) != wording(item):
                conflict = (
                    f"its item `{item.id}` {'asks something else' if item.id in asked else 'is left out'}"
                )
                break
        if conflict:
            raise InputError(f"{self.path} holds a different run: {conflict}; {ELSEWHERE}")
        if asked and self.manifest.model.identity is None and not self.same_functions:
            note = "%s: keeping the replies of `%s`; if the model behind it has changed, use a new folder"
            _log.warning(note, self.path, self.manifest.model.name)

    def save(self, manifest: Manifest, items: bytes | None = None) -> None:
        """`items` are lines made by `item_line`."""
        write_whole(self.path / MANIFEST, json.dumps(manifest.model_dump(), indent=2, default=str).encode())
        self.manifest = manifest
        if items is not None:
            write_whole(self.path / ITEMS, items)

    def items(self, ids: Container[str] | None = None) -> Iterator[tuple[Item, Placement]]:
        """All, or those with these `ids`. Of their images, only those that are files are known."""
        if not (path := self.path / ITEMS).exists():
            return
        with path.open("rb") as lines:
            for number, line in enumerate(lines, 1):
                try:
                    entry = json.loads(line)
                    if ids is None or entry["id"] in ids:
                        yield _read_item(entry)
                except (ValueError, TypeError, KeyError, AttributeError):
                    raise InputError(
                        f"{path}, line {number}: damaged; delete the file and run again"
                    ) from None


def wording(item: Item) -> int:
    return hash((item.question, item.choices))


def item_line(item: Item, placement: Placement) -> bytes:
    paths = [os.path.abspath(image) for image in item.images if isinstance(image, Path)]  # noqa: PTH100
    entry = {field.name: getattr(item, field.name) for field in fields(item)} | {
        "images": paths if len(paths) == len(item.images) else [],
        "answer": item.answer.model_dump(exclude_unset=True),
        "fields": plain_item(item.fields),
    }
    return json.dumps(entry | placement._asdict(), default=str).encode() + b"\n"


def _read_item(entry: dict[str, Any]) -> tuple[Item, Placement]:
    placement = Placement(*map(entry.pop, Placement._fields))
    entry["images"], entry["categories"] = tuple(map(Path, entry["images"])), tuple(entry["categories"])
    entry["choices"] = entry["choices"] and tuple(entry["choices"])
    entry["answer"] = _answer(tuple(entry["answer"].items()))
    return Item(**entry), placement


@lru_cache(maxsize=64)
def _answer(settings: tuple[tuple[str, Any], ...]) -> Answer:
    return Answer.model_validate(dict(settings))


def _read_record(entry: Mapping[str, Any]) -> tuple[Key, Record]:
    record = Record(**entry)
    return record.key, record


def _read_manifest(folder: Path) -> Manifest | None:
    if os.path.lexists(folder) and not os.path.isdir(folder):  # noqa: PTH112 (never raises)
        raise InputError(f"{folder} is not a folder; {ELSEWHERE}")
    if not (present := [name for name in _OURS if os.path.lexists(folder / name)]):
        return None
    return read_versioned(folder / MANIFEST, KIND, FORMAT, Manifest.model_validate, present[0])


def read_versioned(file: Path, kind: str, newest: int, read: Callable[[Any], V], found: str) -> V:
    """A JSON file that says what its folder holds. `found` is the file that looked like ours."""
    problem = f"holds a {found} but no {kind.split()[-1]} that can be read; {ELSEWHERE}"
    with suppress(OSError, ValueError, TypeError, KeyError):
        entry = json.loads(file.read_bytes())
        if entry["kind"] == kind:
            if entry["format"] <= newest:
                return read(entry)
            problem = "was written by a newer scaffoldlang; upgrade to open it"
    raise InputError(f"{file.parent} {problem}")

"""The run folder: a manifest, the items as they were asked, and journals of replies and verdicts."""

import io
import json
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
from scaffoldlang.core.run_files import FILES, ITEMS, MANIFEST, MATRIX, RECORDS, VERDICTS
from scaffoldlang.evaluation.item import Item
from scaffoldlang.runs.journal import Journal
from scaffoldlang.runs.manifest import FORMAT, KIND, Manifest
from scaffoldlang.runs.migration import read_manifest
from scaffoldlang.runs.plan import Placement, as_json
from scaffoldlang.runs.record import Record, RecordKey

V = TypeVar("V")

ELSEWHERE = "name another folder with -o"


class RunFolder:
    def __init__(self, path: Path, closing: ExitStack, writable: bool) -> None:
        self.path, self._closing, self.writable = path, closing, writable
        self.manifest = _read_manifest(path)
        """None until a run has begun here."""
        self.records = self._journal(RECORDS, _read_record, lambda _, record: record.to_json())
        self.verdicts: Journal[str, str] = self.journal(VERDICTS)
        self._staged: bytes | None = None

    @classmethod
    @contextmanager
    def open(cls, out: str | os.PathLike[str], write: bool = True) -> Iterator["RunFolder"]:
        """To `write`, the folder is made if need be, and locked until the block or the process ends."""
        path = Path(out).expanduser()
        _read_manifest(path)  # so that a folder which is not ours gets no lock file
        with ExitStack() as closing:
            try:
                if write:
                    path.mkdir(parents=True, exist_ok=True)
                    closing.enter_context(FileLock(inside(path, ".lock"), timeout=0))
                folder = cls(path, closing, write)
            except Timeout:
                raise ScaffoldError(f"another run is writing to {path}; wait, or {ELSEWHERE}") from None
            except OSError as error:
                raise ScaffoldError(f"cannot use {error.filename or path}: {error.strerror}") from None
            yield folder

    def journal(self, name: str) -> Journal[str, Any]:
        """A file of `{"key", "value"}` lines."""
        return self._journal(
            name,
            lambda entry: (entry["key"], entry["value"]),
            lambda key, value: {"key": key, "value": value},
        )

    def _journal(
        self, name: str, read: Callable[[Any], tuple[Any, V]], write: Callable[[Any, V], object]
    ) -> Journal[Any, V]:
        journal = Journal(inside(self.path, name), read, write)
        self._closing.callback(journal.close)
        return journal

    def has_answer(self, key: RecordKey) -> bool:
        return key in self.records and self.records[key].is_answer

    def answered_arms(self) -> set[str]:
        """The arms that the model has answered. A start that got no reply has no claim on the folder."""
        arms: set[str] = set()
        for key in self.records:
            if key.arm not in arms and self.has_answer(key):
                arms.add(key.arm)
        return arms

    def write(self, name: str, data: bytes) -> None:
        write_whole(self.path / name, data, follow_links=False)

    def save(self, manifest: Manifest) -> None:
        self.write(MANIFEST, json.dumps(manifest.model_dump(), indent=2, default=str).encode())
        self.manifest = manifest

    def stage(self, items: bytes) -> None:
        """Makes these lines of `item_line` the folder's items. They reach the disk with `commit`."""
        self._staged = items

    def commit(self, manifest: Manifest) -> None:
        self.save(manifest)
        if self._staged is not None:
            self.write(ITEMS, self._staged)
            self._staged = None

    def items(self, ids: Container[str] | None = None) -> Iterator[tuple[Item, Placement]]:
        """All, or those with these `ids`. Of their images, only those that are files are known."""
        path = self.path / ITEMS
        if self._staged is None and not path.exists():
            return
        with path.open("rb") if self._staged is None else io.BytesIO(self._staged) as lines:
            for number, line in enumerate(lines, 1):
                try:
                    entry = json.loads(line)
                    if ids is None or entry["id"] in ids:
                        yield _read_item(entry)
                except (ValueError, TypeError, KeyError, AttributeError):
                    raise InputError(
                        f"{path}, line {number}: damaged; delete the file and run again"
                    ) from None


def inside(folder: Path, name: str) -> Path:
    """A file or subfolder that is written in place, and so must not lead out of `folder`."""
    if (path := folder / name).is_symlink():
        raise InputError(f"{path} is a symbolic link, and a run writes only inside its folder; copy it in")
    return path


def item_line(item: Item, placement: Placement) -> bytes:
    paths = [os.path.abspath(image) for image in item.images if isinstance(image, Path)]  # noqa: PTH100
    entry = {field.name: getattr(item, field.name) for field in fields(item)} | {
        "images": paths if len(paths) == len(item.images) else [],
        "answer": item.answer.model_dump(exclude_unset=True),
        "fields": plain_item(item.fields),
    }
    return json.dumps(entry | placement._asdict(), default=as_json).encode() + b"\n"


def _read_item(entry: dict[str, Any]) -> tuple[Item, Placement]:
    placement = Placement(**{name: entry.pop(name) for name in Placement._fields if name in entry})
    entry["images"], entry["categories"] = tuple(map(Path, entry["images"])), tuple(entry["categories"])
    entry["choices"] = entry["choices"] and tuple(entry["choices"])
    entry["answer"] = _answer(tuple(entry["answer"].items()))
    return Item(**entry), placement


@lru_cache(maxsize=64)
def _answer(settings: tuple[tuple[str, Any], ...]) -> Answer:
    return Answer.model_validate(dict(settings))


def _read_record(entry: Mapping[str, Any]) -> tuple[RecordKey, Record]:
    record = Record(**entry)
    return record.key, record


def _read_manifest(folder: Path) -> Manifest | None:
    if os.path.lexists(folder) and not os.path.isdir(folder):  # noqa: PTH112 (never raises)
        raise InputError(f"{folder} is not a folder; {ELSEWHERE}")
    if os.path.lexists(folder / MATRIX):
        raise InputError(f"{folder} holds runs of several models or data sets; name them all, or {ELSEWHERE}")
    if not (present := [name for name in FILES if os.path.lexists(folder / name)]):
        return None
    return read_versioned(folder / MANIFEST, KIND, FORMAT, read_manifest, present[0])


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

"""JSON, JSON Lines and Parquet, a record at a time."""

import codecs
import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from scaffoldlang.core.errors import InputError
from scaffoldlang.evaluation.data.cells import column_name

_LIST_KEYS = ("questions", "data", "items", "rows", "sentences", "results", "details")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns what can go wrong in reading `path` into a message."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None
    except UnicodeDecodeError:
        raise InputError(f'{path}: not UTF-8 text; save it as UTF-8 ("CSV UTF-8" in a spreadsheet)') from None


def json_at(path: Path, prefix: str) -> Iterator[Any]:
    """Streams the values under an ijson `prefix`, such as `annotations.item`, from a file of any size."""
    return _stream(path, "items", prefix)


def json_keys(path: Path) -> Iterator[str]:
    """The keys of the file's top object under which an array stands."""
    return (at for at, event, _ in _stream(path, "parse") if event == "start_array" and "." not in at)


def _stream(path: Path, parser: str, *prefix: str) -> Iterator[Any]:
    import ijson

    with reading(path), path.open("rb") as file:
        file.seek(3 if file.read(3) == codecs.BOM_UTF8 else 0)
        try:
            yield from getattr(ijson, parser)(file, *prefix, use_float=True)
        except ijson.JSONError as error:
            reason = error.args[0] if isinstance(error.args[0], str) else "not UTF-8 text"
            raise InputError(f"{path}: not valid JSON ({reason.partition(chr(10))[0]})") from None


def read_json(path: Path, known: Collection[str]) -> Iterator[tuple[str, Any]]:
    """An array of records, an object that holds them, or JSON Lines: the content decides, not the suffix.

    An object that has one of the `known` columns as a key is a record itself.
    """
    with path.open(encoding="utf-8-sig") as file:
        lines = (line for line in iter(lambda: file.readline(2**16), "") if line.strip())
        first = next(lines, "").strip()
    records: Iterator[Any]
    if first.startswith("["):
        records = json_at(path, "item")
    elif path.suffix.lower() == ".json" and (members := _members(path)):
        records = _in_object(path, members, known)
    else:
        yield from _read_lines(path)
        return
    for number, record in enumerate(records, 1):
        yield f"row {number}", record


def _members(path: Path) -> dict[str, str]:
    """What the file's one object holds under each key: `records`, a `record` or a `value`.

    It stops at a key that is known to hold the records. JSON Lines has no members.
    """
    members: dict[str, str] = {}
    key, depth, last = "", 0, ""
    with suppress(InputError):  # JSON Lines is not one JSON value, and is read next
        for _, event, value in _stream(path, "parse"):
            if depth == 1 and event == "map_key":
                members[key := value] = "value"
            elif depth == 1 and event == "start_array" and key in _LIST_KEYS:
                return {key: "records"}
            elif event == "start_map" and (depth == 1 or (depth == 2 and last == "start_array")):
                members[key] = "record" if depth == 1 else "records"
            depth += event.startswith("start_") - event.startswith("end_")
            last = event
        return members
    return {}


def _in_object(path: Path, members: dict[str, str], known: Collection[str]) -> Iterator[Any]:
    """The records of `{"data": [...]}`, `{"val": [...], "test": [...]}`, `{ID: {...}}` or `{ID: reply}`."""
    lists = [key for key, kind in members.items() if kind == "records"]
    if len(lists) == 1 and lists[0] in _LIST_KEYS:
        yield from json_at(path, f"{lists[0]}.item")
    elif any(column_name(key) in known for key in members):
        yield from json_at(path, "")
    elif lists:
        for key in lists:
            for record in json_at(path, f"{key}.item"):
                yield {"split": key, **record} if len(lists) > 1 and isinstance(record, dict) else record
    else:
        keyed = "record" in members.values()
        for key, value in _stream(path, "kvitems", ""):
            if isinstance(value, dict) or not keyed:
                yield {"id": key, **value} if keyed else {"id": key, "reply": value}


def _read_lines(path: Path) -> Iterator[tuple[str, Any]]:
    with path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(file, 1):
            if line.isspace():
                continue
            try:
                record = json.loads(line)
            except (ValueError, RecursionError) as error:
                reason = getattr(error, "msg", "nested too deeply, or a number too long")
                hint = "give an array of objects, or one object a line"
                raise InputError(f"{path}, line {number}: not valid JSON ({reason}); {hint}") from None
            yield f"line {number}", record


def read_parquet(path: Path, *, images: bool) -> Iterator[tuple[str, Any]]:
    """Reads a few rows at a time. Without `images`, the columns that hold bytes are not read at all."""
    try:
        import pyarrow
        from pyarrow import parquet
    except ImportError:
        raise InputError(
            'Parquet needs the `parquet` extra: pip install ".[parquet]" in the project'
        ) from None
    try:
        with parquet.ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file:
            heavy = {column.name for column in file.schema_arrow if "binary" in str(column.type)}
            columns = [name for name in file.schema_arrow.names if images or name not in heavy]
            batches = file.iter_batches(16 if images and heavy else 1024, columns=columns, use_threads=False)
            records = (record for batch in batches for record in batch.to_pylist())
            for number, record in enumerate(records, 1):
                yield f"row {number}", dict.fromkeys(heavy) | record
    except pyarrow.ArrowException as error:
        raise InputError(f"{path}: not a readable Parquet file ({error})") from None

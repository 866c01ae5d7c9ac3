"""An append-only JSON Lines file that reads like a dict and survives a kill or a full disk."""

import json
import logging
import os
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Generic, TypeVar

from scaffoldlang.core.errors import ScaffoldError

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

_log = logging.getLogger(__name__)


class Journal(Mapping[K, V], Generic[K, V]):
    """`read` gives a line's key and value, and `write` the line for them. A later line replaces an earlier.

    Memory holds only the keys. It is used by one thread at a time, and written by one process.
    """

    def __init__(
        self, path: Path, read: Callable[[Any], tuple[K, V]], write: Callable[[K, V], object]
    ) -> None:
        self.path, self._read, self._write = path, read, write
        self._offsets: dict[K, int] = {}
        self._end = 0
        """Where the last whole line ends. What follows it is torn."""
        self._writer: int | None = None
        self._reader = path.open("rb") if path.exists() else None
        damaged = 0
        for line in self._reader or ():
            if line.endswith(b"\n"):
                try:
                    self._offsets[read(json.loads(line))[0]] = self._end
                except (ValueError, TypeError, KeyError):
                    damaged += bool(line.strip())
                self._end += len(line)
        if damaged:
            _log.warning("%s: %d damaged %s skipped", path, damaged, "line" if damaged == 1 else "lines")
        self._torn = bool(self._reader and self._reader.tell() > self._end)

    def __setitem__(self, key: K, value: V) -> None:
        line = json.dumps(self._write(key, value)).encode() + b"\n"
        try:
            if self._writer is None:
                flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND | getattr(os, "O_BINARY", 0)
                self._writer = os.open(self.path, flags, 0o666)
            if self._torn:
                os.ftruncate(self._writer, self._end)
                self._close_reader()  # its buffer holds the torn bytes
            self._torn, written = True, 0
            while written < len(line):
                written += os.write(self._writer, line[written:])
            self._torn = False
        except OSError as error:
            raise ScaffoldError(
                f"cannot write {self.path}: {error.strerror}; what is written is safe, and the same command"
                " goes on from there"
            ) from None
        self._offsets[key] = self._end
        self._end += len(line)

    def __getitem__(self, key: K) -> V:
        offset = self._offsets[key]
        self._reader = self._reader or self.path.open("rb")
        self._reader.seek(offset)
        return self._read(json.loads(self._reader.readline()))[1]

    def __contains__(self, key: object) -> bool:
        return key in self._offsets

    def __iter__(self) -> Iterator[K]:
        return iter(self._offsets)

    def __len__(self) -> int:
        return len(self._offsets)

    def close(self) -> None:
        self._close_reader()
        if self._writer is not None:
            with suppress(OSError):  # not every file system can
                os.fsync(self._writer)
            os.close(self._writer)
            self._writer = None

    def _close_reader(self) -> None:
        if self._reader:
            self._reader.close()
            self._reader = None

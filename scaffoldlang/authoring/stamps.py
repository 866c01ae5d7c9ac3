"""Noticing that files have changed. Polling sees every way of saving, on network drives too."""

import threading
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from scaffoldlang.core.sources import file_of

POLL_SECONDS = 0.01
_PATIENCE = 0.15
"""Editors empty or remove a file just before they write it. One that stays so this long is meant to be."""

Stamp = tuple[int, ...] | None
"""A file's size, times and inode. None if it is missing."""
StampedFile = tuple[Path, Stamp]


class FileWatcher:
    """Remembers how files were just before they were read. Any thread may use it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._stamps: dict[Path, Stamp] = {}

    def watch(self, paths: Sequence[Path]) -> tuple[StampedFile, ...]:
        """Call it before reading, so that no save can slip between the two. A file keeps its first stamp."""
        now = _stamps(paths)
        with self._lock:
            self._stamps = now | self._stamps
            return tuple((path, self._stamps[path]) for path in paths)

    def has_changed(self) -> bool:
        """Whether a file differs from its stamp. If one does, this waits for the save to end."""
        with self._lock:
            known = dict(self._stamps)
        if (stamps := _stamps(known)) == known:
            return False
        deadline = time.monotonic() + _PATIENCE
        while time.monotonic() < deadline:
            time.sleep(POLL_SECONDS / 2)
            before, stamps = stamps, _stamps(known)
            written = (stamp and stamp[0] for path, stamp in stamps.items() if stamp != known[path])
            if stamps == before and all(written):
                break
        return True


def _stamps(paths: Iterable[Path]) -> dict[Path, Stamp]:
    return {path: _stamp(path) for path in paths}


def _stamp(path: Path) -> Stamp:
    try:
        status = file_of(path).stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino

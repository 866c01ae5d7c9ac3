"""The regions that have been found: in memory, and one file for each picture beside the call cache."""

import json
import logging
import threading
from pathlib import Path
from typing import Any

from scaffoldlang.client.cache import CacheSetting, CallCache
from scaffoldlang.core.errors import ScaffoldError
from scaffoldlang.core.files import write_whole
from scaffoldlang.marks.regions import read_regions

FORMAT = 1
"""Covers both how keys are made and what an entry holds."""
MAX_MEMORY_BYTES = 200_000_000

Entry = list[dict[str, Any]]

_log = logging.getLogger(__name__)


class RegionCache:
    """A pickled copy has the same folder, and nothing in memory."""

    def __init__(self, setting: CacheSetting | None) -> None:
        calls = CallCache.open(True if setting is None else setting)
        self._root = calls.folder.parent if calls else None
        self._memory: dict[str, bytes] = {}
        self._bytes, self._warned = 0, False
        self.filling = threading.Lock()
        """Held from a miss until its `put`, so that no picture is worked on twice."""

    def __reduce__(self) -> tuple[Any, ...]:
        return RegionCache, (self._root or False,)

    def get(self, key: str, on_disk: bool) -> Entry | None:
        """None if there is no entry, or a damaged one, which the next regions replace."""
        if (data := self._memory.get(key)) is not None:
            return list(json.loads(data))
        if not (on_disk and self._root):
            return None
        try:
            entry = json.loads(_path(self._root, key).read_bytes())
            return [region.to_json() for region in read_regions(entry)] if isinstance(entry, list) else None
        except (OSError, ValueError):
            return None

    def put(self, key: str, regions: Entry, on_disk: bool) -> Entry:
        """Returns the regions as `get` will. A folder that cannot be written costs only a warning."""
        self._memory[key] = data = json.dumps(regions).encode()
        self._bytes += len(data)
        while self._bytes > MAX_MEMORY_BYTES:
            self._bytes -= len(self._memory.pop(next(iter(self._memory))))
        if on_disk and self._root:
            path = _path(self._root, key)
            try:
                path.parents[1].mkdir(mode=0o700, parents=True, exist_ok=True)
                write_whole(path, data)
            except (OSError, ScaffoldError) as error:
                if not self._warned:
                    _log.warning("regions are not being cached: %s", error)
                self._warned = True
        return list(json.loads(data))


def _path(root: Path, key: str) -> Path:
    return root / f"regions-v{FORMAT}" / key[:2] / f"{key[2:]}.json"

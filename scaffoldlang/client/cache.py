"""The call cache: one small file for each reply, named after all that decided it.

Files are renamed into place, so processes and machines share a folder with no lock (which network
file systems honour badly), and a kill leaves a whole entry or none.
"""

import hashlib
import json
import logging
import os
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from scaffoldlang.core.errors import InputError, ScaffoldError
from scaffoldlang.core.files import write_whole
from scaffoldlang.core.message import Reply, Request, Usage

FORMAT = 1
"""Covers both how keys are made and what an entry holds."""

CacheSetting = bool | str | os.PathLike[str] | None
"""False for no cache, True for the usual folder, or a folder.

None, the default, is the usual folder too, but keeps the replies of a self-hosted server out of it.
"""

_NO_CONTENT = "the reply has no content"
"""The first release kept this fault of a server's as a refusal."""

_log = logging.getLogger(__name__)


def call_key(identity: Mapping[str, Any], request: Request) -> str:
    """A digest of the model, the text, the pixels, the repeat number, and any seed and settings.

    Candidates count only where nothing but their probabilities is asked for: they change no text.
    """
    messages = [
        [m.role, [part if isinstance(part, str) else {"pixels": part.digest} for part in m.parts]]
        for m in request
    ]
    decisive = [dict(identity), messages, request.repeat]
    decisive += [request.seed, dict(request.settings)] if request.seed or request.settings else []
    decisive += [{"scores": request.candidates}] if request.scores_only else []
    return hashlib.sha256(json.dumps(decisive, sort_keys=True).encode()).hexdigest()


class CallCache:
    def __init__(self, folder: Path) -> None:
        if os.path.isfile(folder):  # noqa: PTH113 (Path.is_file raises where it may not look)
            raise InputError(f"{folder}: the cache must be a folder, and this is a file")
        self.folder = folder / f"calls-v{FORMAT}"
        self._warned = False

    @classmethod
    def open(cls, setting: CacheSetting) -> "CallCache | None":
        """The cache that `setting` asks for. True and None leave the choice to SCAFFOLDLANG_CACHE."""
        if setting is True or setting is None:
            from platformdirs import user_cache_dir

            setting = os.environ.get("SCAFFOLDLANG_CACHE") or user_cache_dir("scaffoldlang", appauthor=False)
        if not setting or str(setting).lower() in ("off", "0", "false", "no", "none"):
            return None
        return cls(Path(setting).expanduser().absolute())

    def get(self, key: str) -> Reply | None:
        """None if there is no entry, or a damaged or empty one, which the next reply replaces."""
        try:
            entry = json.loads(self._path(key).read_bytes())
            if entry["detail"] == _NO_CONTENT or (entry["status"] == "ok" and not entry["text"].strip()):
                return None
            return Reply(
                entry["text"],
                entry["status"],
                entry["detail"],
                Usage(**entry["usage"]),
                seconds=entry.get("seconds"),
                probabilities=entry.get("probabilities"),
            )
        except (InputError, OSError, ValueError, KeyError, TypeError):
            return None

    def put(self, key: str, reply: Reply) -> None:
        """Keeps any reply but a failure. A full disk must not cost a reply that is paid for, so it warns."""
        if reply.status == "failed":
            return
        entry = {name: value for name, value in asdict(reply).items() if name != "transient"}
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_whole(self._path(key), json.dumps(entry).encode(), follow_links=False)
        except (OSError, ScaffoldError) as error:
            if not self._warned:
                _log.warning("replies are not being cached: %s", error)
            self._warned = True

    def _path(self, key: str) -> Path:
        return self.folder / key[:2] / f"{key[2:]}.json"

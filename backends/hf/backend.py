"""The `hf:` backend: concurrent calls are queued, and one worker thread answers them in batches."""

import asyncio
import threading
from collections import deque
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scaffoldlang.backends.base import Backend
from scaffoldlang.backends.hf.calls import PendingCall
from scaffoldlang.backends.hf.memo import Facts, remembered
from scaffoldlang.backends.hf.settings import LocalSettings
from scaffoldlang.backends.hf.versions import current_version
from scaffoldlang.core.errors import InputError, ScaffoldError
from scaffoldlang.core.message import Reply, Request
from scaffoldlang.core.profile import Profile

if TYPE_CHECKING:
    from scaffoldlang.backends.hf.checkpoint import Checkpoint
    from scaffoldlang.backends.hf.engine import Engine

_NEEDED = ("torch", "torchvision", "transformers", "accelerate")


class HFBackend(Backend):
    """A model by its name on the Hugging Face Hub, or in a folder. See docs/local-models.md for settings."""

    gives_probabilities = True

    def __init__(self, name: str, /, **settings: Any) -> None:
        if missing := [package for package in _NEEDED if find_spec(package) is None]:
            raise InputError(
                f"`hf:` models need the `local` extra ({missing[0]} is missing): "
                'pip install ".[local]" in the project'
            )
        if not name:
            raise InputError(
                "`hf:` needs a model's name or folder, as in hf:HuggingFaceTB/SmolVLM-500M-Instruct"
            )
        folder = Path(name).expanduser() if name.startswith("~/") else Path(name)
        self.name = str(folder.resolve()) if folder.is_dir() else name
        self._given, self._settings = settings, LocalSettings.read(settings)
        # Two batches, so that the next is ready when this one ends.
        self.concurrency = self._settings.concurrency or 2 * self._settings.batch_size
        self.samples, self.gpus = self._settings.samples, self._settings.gpus
        self._lock = threading.RLock()
        self._version = ""
        self._checkpoint: Checkpoint | None = None
        self._engine: Engine | None = None
        self._waiting: deque[PendingCall] = deque()
        self._worker = ThreadPoolExecutor(1, thread_name_prefix="scaffoldlang-hf")

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process loads its own copy."""
        return partial(type(self), self.name, **self._given), ()

    @property
    def version(self) -> str:
        """Is looked up once, so that the identity and the weights are of one state."""
        with self._lock:
            self._version = self._version or current_version(self.name, self._settings.revision)
            return self._version

    @property
    def checkpoint(self) -> "Checkpoint":
        """Reads the processor, but not the weights."""
        from scaffoldlang.backends.hf.checkpoint import Checkpoint

        with self._lock:
            self._checkpoint = self._checkpoint or Checkpoint(self.name, self.version, self._settings)
            return self._checkpoint

    @property
    def identity(self) -> Mapping[str, Any]:
        return self._facts.identity

    @cached_property
    def profile(self) -> Profile:
        return self._settings.profile_or(self._facts.profile)

    @cached_property
    def _facts(self) -> Facts:
        def read() -> Facts:
            from scaffoldlang.backends.hf.profiles import read_profile

            return Facts(self.checkpoint.identity, read_profile(self.checkpoint))

        return remembered(self.name, self.version, self._settings, read)

    async def complete(self, request: Request) -> Reply:
        call = PendingCall(request)
        self._waiting.append(call)
        reply = asyncio.wrap_future(call)
        # Calls that start in the same turn of the event loop are all queued before the worker wakes.
        asyncio.get_running_loop().call_soon(self._worker.submit, self._work)
        try:
            return await reply
        except ScaffoldError:
            raise
        except Exception as error:
            raise ScaffoldError(f"`{self.name}` failed: {type(error).__name__}: {error}") from error

    def release(self) -> None:
        self._worker.submit(self._unload).result()

    def _unload(self) -> None:
        """Runs in the worker thread, and so between batches."""
        with self._lock:
            device = self._checkpoint.device if self._checkpoint else None
            self._checkpoint = self._engine = None
        if device:
            from scaffoldlang.backends.hf.hardware import release_memory

            release_memory(device)

    def _work(self) -> None:
        try:
            while self._waiting:
                if self._waiting[0].done():
                    self._waiting.popleft()
                else:
                    self._load().step(self._waiting)
        except Exception as error:  # noqa: BLE001 - raised again in each caller
            while self._waiting:
                self._waiting.popleft().settle(error)

    def _load(self) -> "Engine":
        from scaffoldlang.backends.hf.engine import Engine

        self._engine = self._engine or Engine(self.checkpoint)
        return self._engine

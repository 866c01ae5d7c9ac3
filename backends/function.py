"""Any Python function of OpenAI chat messages as a model."""

import asyncio
import contextvars
import inspect
from collections.abc import Awaitable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from scaffoldlang.backends.base import Backend, ModelFunction, Returned, TransientError
from scaffoldlang.backends.settings import BackendSettings
from scaffoldlang.core.errors import InputError
from scaffoldlang.core.message import Reply, Request, to_openai
from scaffoldlang.core.probabilities import by_candidate
from scaffoldlang.core.profile import Profile

_MOST_THREADS = 1024  # threads start on demand, so the caller's concurrency is the real bound


class FunctionBackend(Backend):
    """Calls `function(messages)`. A plain function gets one call at a time, as it may not be thread-safe.

    TransientError, ConnectionError and TimeoutError are retried; any other exception is the user's to see.
    """

    def __init__(self, function: ModelFunction, /, **settings: Any) -> None:
        self.function = function
        self._settings = BackendSettings.read(settings)
        self._profile = self._settings.profile_or(Profile())
        self._threads: dict[asyncio.AbstractEventLoop, ThreadPoolExecutor] = {}
        is_async = any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))
        self.concurrency = self._settings.concurrency or (Backend.concurrency if is_async else 1)
        self.max_retries = self._settings.max_retries

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_threads": {}}

    @property
    def identity(self) -> None:
        return None

    @property
    def profile(self) -> Profile:
        return self._profile

    async def prepare(self, request: Request) -> None:
        await self._settings.encode_ahead(request)

    async def complete(self, request: Request) -> Reply:
        if request.settings:
            name = next(iter(request.settings))
            raise InputError(f"a model function gets only the messages, so it cannot follow `{name}`")
        loop = asyncio.get_running_loop()
        if loop not in self._threads:
            self._threads[loop] = ThreadPoolExecutor(_MOST_THREADS, "scaffoldlang-model")
        try:
            context = contextvars.copy_context()
            returned = await loop.run_in_executor(self._threads[loop], context.run, self._call, request)
            reply = await returned if inspect.isawaitable(returned) else returned
        except (ConnectionError, TimeoutError) as error:
            raise TransientError(f"the model function raised {error!r}") from error
        if reply is None:
            return Reply("", "refused", "the model function returned None")
        if not isinstance(reply, str | Reply):
            raise InputError(f"a model function must return the reply's text, not {type(reply).__name__}")
        if isinstance(reply, str):
            return Reply(reply)
        return replace(reply, probabilities=by_candidate(reply.probabilities, request.candidates))

    def _call(self, request: Request) -> Returned | Awaitable[Returned]:
        try:
            return self.function(to_openai(request, self._settings.image_format))
        except StopIteration as error:  # a future cannot carry it, and would wait for ever
            raise RuntimeError("the model function raised StopIteration") from error

    async def aclose(self) -> None:
        if threads := self._threads.pop(asyncio.get_running_loop(), None):
            threads.shutdown(wait=False)

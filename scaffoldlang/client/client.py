"""The driver: everything between a compiled conversation and a backend."""

import asyncio
import os
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Self, TypeVar

from scaffoldlang.backends import registry
from scaffoldlang.client.budget import Budget
from scaffoldlang.client.cache import CacheSetting, CallCache, call_key
from scaffoldlang.client.retry import Retrier
from scaffoldlang.core.errors import InputError
from scaffoldlang.core.message import Reply, Request, Usage

if TYPE_CHECKING:
    from scaffoldlang.compiler.compiled import Compiled

T = TypeVar("T")

_READ_AHEAD = 8

# How many clients are using each backend on each loop: the last to leave closes its connections.
_users: Counter[tuple[int, asyncio.AbstractEventLoop]] = Counter()


class Client:
    """A model behind the call cache, a budget, retries and a bound on concurrency.

        async with Client("openai:NAME", budget=Budget(2000)) as client:
            out = await client.converse(spec.compile(image, question, profile=client.profile))

    A fault of one request is a `failed` reply. What no call can survive (a bad key, a spent quota or
    budget, a server that stays down) is raised as a ScaffoldError.

    A model with no identity, such as a function, never uses `cache`. Its replies are kept in
    `private_cache`, if given: a folder that serves this one model in one run.
    """

    def __init__(
        self,
        model: registry.Model,
        *,
        cache: CacheSetting = True,
        private_cache: str | os.PathLike[str] | None = None,
        budget: Budget | None = None,
        concurrency: int | None = None,
    ) -> None:
        self.backend = registry.model(model)
        self.profile = self.backend.profile
        self.budget = budget or Budget()
        self.concurrency = self.backend.concurrency if concurrency is None else concurrency
        if self.concurrency < 1:
            raise InputError("concurrency must be at least 1")
        self.calls = 0
        """Requests that went to the model."""
        self.hits = 0
        """Requests that the cache answered."""
        self.usage = Usage()
        """The tokens of `calls`. A reply from the cache still carries what it once cost."""
        identity = self.backend.identity
        self._identity = identity or {}
        self._cache = CallCache.open(private_cache or False if identity is None else cache)

    async def __aenter__(self) -> Self:
        self._slots = asyncio.Semaphore(self.concurrency)
        self._retrier = Retrier(self.backend)
        self._in_flight: dict[str, asyncio.Event] = {}
        _users[id(self.backend), asyncio.get_running_loop()] += 1
        return self

    async def __aexit__(self, *error: object) -> None:
        use = id(self.backend), asyncio.get_running_loop()
        _users[use] -= 1
        if not _users[use]:
            del _users[use]
            await self.backend.aclose()

    async def converse(self, out: "Compiled", repeat: int = 0) -> "Compiled":
        """Takes `out` through its remaining turns, drawing off the event loop."""
        while not out.done:
            request = await asyncio.to_thread(getattr, out, "request")
            out = await asyncio.to_thread(out.next, await self.complete(replace(request, repeat=repeat)))
        return out

    async def complete(self, request: Request) -> Reply:
        """The reply to one request. Each `repeat` number is a separate sample in the cache."""
        if not self._cache:
            return await self._call(request)
        key = await asyncio.to_thread(call_key, self._identity, request)
        while twin := self._in_flight.get(key):  # equal requests share one call
            await twin.wait()
        if reply := self._cache.get(key):
            self.hits += 1
            return reply
        self._in_flight[key] = asyncio.Event()
        try:
            reply = await self._call(request)
            self._cache.put(key, reply)
            return reply
        finally:
            self._in_flight.pop(key).set()

    async def each(self, work: Callable[[T], Awaitable[object]], items: Iterable[T]) -> None:
        """Awaits `work(item)` for every item, taking only as many at a time as keep the model busy.

        After an error no item is begun. Those begun are finished, being paid for, and then it is raised.
        """
        waiting = iter(items)
        errors: list[Exception] = []

        async def worker() -> None:
            try:
                for item in waiting:
                    if errors:
                        return
                    await work(item)
            except Exception as error:  # noqa: BLE001
                errors.append(error)

        count = self.concurrency + min(self.concurrency, _READ_AHEAD)
        workers = [asyncio.create_task(worker()) for _ in range(count)]
        try:
            await asyncio.gather(*workers)
        finally:
            for task in workers:
                task.cancel()
        if errors:
            raise errors[0]

    async def _call(self, request: Request) -> Reply:
        await self.backend.prepare(request)
        async with self._slots:  # held while waiting to retry, which eases a rate limit
            self._retrier.check()
            self.budget.spend()
            self.calls += 1
            reply = await self._retrier.complete(request)
        self.usage += reply.usage
        return reply

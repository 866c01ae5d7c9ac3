"""The client: everything between a compiled conversation and a backend."""

import asyncio
import os
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Self, TypeVar

from scaffoldlang.backends import registry
from scaffoldlang.client.budget import Budget, CostLimit
from scaffoldlang.client.cache import CacheSetting, CallCache, call_key
from scaffoldlang.client.prices import price_of
from scaffoldlang.client.retry import Retrier
from scaffoldlang.core.errors import InputError
from scaffoldlang.core.message import Reply, Request, Usage
from scaffoldlang.core.price import Price

if TYPE_CHECKING:  # scoring saved replies needs no compiler
    from scaffoldlang.compiler.conversation import Conversation

C = TypeVar("C", bound="Conversation")
T = TypeVar("T")

_READ_AHEAD = 8
_LEAST_TOGETHER = 9
"""So many requests of one turn are drawn and sent at once, however many conversations are open."""

# How many clients are using each backend on each loop: the last to leave closes its connections.
_users: Counter[tuple[int, asyncio.AbstractEventLoop]] = Counter()


class Client:
    """A model behind the call cache, a budget, retries and a bound on concurrency.

        async with Client("openai:NAME", budget=Budget(2000)) as client:
            out = await client.converse(spec.compile(image, question, profile=client.profile))

    A fault of one request is a `failed` reply. What no call can survive (a bad key, a spent quota or
    budget, a server that stays down) is raised as a ScaffoldError.

    The shared `cache` serves only a model that is known to be the same each time. A function never is, and a
    self-hosted server is if the user asks for that cache. All other replies are kept in `own_cache`, if it is
    given: a folder that serves this one model in one run.
    """

    def __init__(
        self,
        model: registry.Model,
        *,
        cache: CacheSetting = None,
        own_cache: str | os.PathLike[str] | None = None,
        budget: Budget | None = None,
        cost_limit: CostLimit | None = None,
        concurrency: int | None = None,
    ) -> None:
        self.backend = registry.model(model)
        self.profile = self.backend.profile
        self.budget, self.cost_limit = budget or Budget(), cost_limit
        self.concurrency = self.backend.concurrency if concurrency is None else concurrency
        if self.concurrency < 1:
            raise InputError("concurrency must be at least 1")
        self.calls = 0
        """Requests that went to the model."""
        self.hits = 0
        """Requests that the cache answered."""
        self.usage = Usage()
        """The tokens of `calls`. A reply from the cache still carries what it once cost."""
        self._conversations = 0
        identity = self.backend.identity
        self._identity = identity or {}
        is_known = identity is not None and not (self.backend.self_hosted and cache is None)
        self._cache = (CallCache.open(cache) if is_known else None) or CallCache.open(own_cache or False)

    @cached_property
    def price(self) -> Price | None:
        return price_of(self.backend)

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

    async def converse(self, out: C, repeat: int = 0, seed: int = 0) -> C:
        """Takes `out` through its remaining turns, drawing off the event loop.

        The requests of a turn go out together, but no more are drawn than keep the model busy.
        """
        self._conversations += 1
        try:
            while not out.done:
                share = max(_LEAST_TOGETHER, self.concurrency // self._conversations)
                requests = await asyncio.to_thread(_first_requests, out, share)
                replies = await self._complete_all(replace(r, repeat=repeat, seed=seed) for r in requests)
                out = await asyncio.to_thread(out.next_all, replies)
        finally:
            self._conversations -= 1
        return out

    async def _complete_all(self, requests: Iterable[Request]) -> list[Reply]:
        """An error is raised only when the other calls, which are being paid for, have ended."""
        if self.concurrency == 1:  # a model that takes one call at a time gets them in their order
            return [await self.complete(request) for request in requests]
        replies = []
        for outcome in await asyncio.gather(*map(self.complete, requests), return_exceptions=True):
            if isinstance(outcome, BaseException):
                raise outcome
            replies.append(outcome)
        return replies

    async def complete(self, request: Request, usable: Callable[[Reply], bool] = lambda _: True) -> Reply:
        """The reply to one request.

        One that is not `usable` is neither put in the cache nor taken from it.
        """
        if not self._cache:
            return await self._call(request, usable)
        sample = request if self.backend.samples else replace(request, seed=0)
        key = await asyncio.to_thread(call_key, self._identity, sample)
        while twin := self._in_flight.get(key):  # equal requests share one call
            await twin.wait()
        if (reply := self._cache.get(key)) and usable(reply):
            self.hits += 1
            return reply
        self._in_flight[key] = asyncio.Event()
        try:
            if usable(reply := await self._call(request, usable)):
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

    async def _call(self, request: Request, usable: Callable[[Reply], bool]) -> Reply:
        charged = 0.0

        def affords_retry(billed: Usage) -> bool:
            nonlocal charged
            if not (self.cost_limit and self.price and (cost := self.price.of(billed))):
                return True
            charged += cost
            return self.cost_limit.charge(cost)

        await self.backend.prepare(request)
        async with self._slots:  # held while waiting to retry, which eases a rate limit
            if self.cost_limit:
                await self.cost_limit.begin()
            cost: float | None = 0
            try:
                self._retrier.check()
                self.budget.spend()
                self.calls += 1
                reply = await self._retrier.complete(request, affords_retry)
                if self.cost_limit and reply.status != "failed":
                    cost = self.price.of(reply.usage) if self.price else None
                    cost = cost and cost - charged
            finally:
                if self.cost_limit:
                    self.cost_limit.end(cost)
        if reply.status == "failed":
            self.budget.refund()
        elif not usable(reply):
            self.budget.waste()
        self.usage += reply.usage
        return reply


def _first_requests(out: "Conversation", most: int) -> list[Request]:
    return list(islice(out.requests(), most))

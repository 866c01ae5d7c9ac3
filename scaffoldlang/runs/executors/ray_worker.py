"""The actor that holds one model."""

import asyncio
import pickle
import uuid
from collections.abc import AsyncIterator, Callable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from scaffoldlang.backends.base import Backend
from scaffoldlang.client.client import Client
from scaffoldlang.core.cluster import check_version
from scaffoldlang.core.message import Message, Reply, Request
from scaffoldlang.core.picture import Picture
from scaffoldlang.core.profile import Profile
from scaffoldlang.runs.arm import Conditions
from scaffoldlang.runs.executors.local import Trial, execute
from scaffoldlang.runs.record import Record


class HeldModel(NamedTuple):
    identity: Mapping[str, Any] | None
    profile: Profile
    samples: bool


class Wanted(NamedTuple):
    """A request that waits on its worker for a reply."""

    ticket: str
    outline: Request
    """With digests in place of pictures, which is all that the cache looks at."""


class _Digest(Picture):
    """A picture of which only the digest travels."""

    def __init__(self, digest: str) -> None:
        vars(self)["digest"] = digest


class StoppedError(Exception):
    """The Client refused a request, and knows why."""


class Worker:
    def __init__(self, version: str, model: bytes, concurrency: int) -> None:
        self._version, self._pickled, self.concurrency = version, model, concurrency
        self.slots = asyncio.Semaphore(concurrency)
        self.waiting: dict[str, tuple[Request, asyncio.Future[Reply | None]]] = {}

    @cached_property
    def model(self) -> Backend:
        """Not made in the constructor, whose errors reach the driver as text only."""
        check_version(self._version)
        model: Backend = pickle.loads(self._pickled)
        return model

    async def describe(self) -> HeldModel:
        return HeldModel(self.model.identity, self.model.profile, self.model.samples)

    async def evaluate(self, batch: bytes, conditions: Conditions) -> AsyncIterator[Wanted | Record]:
        trials: list[Trial] = pickle.loads(batch)
        events = asyncio.Queue[Wanted | Record | None]()
        task = asyncio.create_task(execute(_Relay(self, events), iter(trials), events.put_nowait, conditions))
        task.add_done_callback(lambda _: events.put_nowait(None))
        try:
            while event := await events.get():
                yield event
            await task
        except StoppedError:
            pass
        finally:
            task.cancel()

    async def attempt(self, ticket: str) -> Reply:
        return await self.model.complete(self.waiting[ticket][0])

    async def settle(self, ticket: str, reply: Reply | None) -> None:
        if ticket in self.waiting and not (future := self.waiting[ticket][1]).done():
            future.set_result(reply)


class _Relay(Client):
    """Leaves every request to the Client in the user's process."""

    def __init__(self, worker: Worker, events: asyncio.Queue[Wanted | Record | None]) -> None:
        super().__init__(worker.model, cache=False, concurrency=worker.concurrency)
        self._worker, self._events = worker, events

    async def complete(self, request: Request, usable: Callable[[Reply], bool] = lambda _: True) -> Reply:
        worker, ticket = self._worker, uuid.uuid4().hex
        outline = await asyncio.to_thread(_outline, request)
        await self.backend.prepare(request)
        async with worker.slots:
            worker.waiting[ticket] = request, (settled := asyncio.get_running_loop().create_future())
            try:
                self._events.put_nowait(Wanted(ticket, outline))
                reply: Reply | None = await settled
            finally:
                del worker.waiting[ticket]
        if reply is None:
            raise StoppedError
        return reply


def _outline(request: Request) -> Request:
    def outlined(part: str | Picture) -> str | Picture:
        return part if isinstance(part, str) else _Digest(part.digest)

    messages = tuple(Message(message.role, tuple(map(outlined, message.parts))) for message in request)
    return replace(request, messages=messages)

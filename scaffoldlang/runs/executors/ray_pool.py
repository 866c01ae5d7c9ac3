"""The workers as one backend, seen from the user's process. Ray places them, and restarts those that die."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import replace
from itertools import islice
from pickle import PicklingError
from typing import Any

import ray
from ray import cloudpickle
from ray.exceptions import RayError, RayTaskError

from scaffoldlang.backends.base import Backend, TransientError
from scaffoldlang.backends.openai_chat import OpenAIBackend
from scaffoldlang.client.client import Client
from scaffoldlang.client.prices import price_of
from scaffoldlang.core.cluster import MOST_LOSSES, gist
from scaffoldlang.core.errors import InputError, ScaffoldError
from scaffoldlang.core.message import Reply, Request
from scaffoldlang.core.profile import Profile
from scaffoldlang.core.version import __version__
from scaffoldlang.runs.arm import Conditions
from scaffoldlang.runs.executors.local import Trial
from scaffoldlang.runs.executors.ray_worker import HeldModel, Wanted, Worker
from scaffoldlang.runs.record import Record

_BATCHES_EACH = 3
"""In a worker's hands at once, so that its model is busy while one ends and the next arrives."""
_LEAST_BATCH = 8
_PATIENCE_SECONDS = 60

_log = logging.getLogger(__name__)
_asking = ContextVar[tuple[Any, str]]("asking")
"""The worker and the ticket of the request that this task is putting to the Client."""


class RayPool(Backend):
    def __init__(self, model: Backend, nodes: Sequence[Mapping[str, float]], concurrency: int | None) -> None:
        served = isinstance(model, OpenAIBackend)
        count, resources = placement(nodes, local=not served, gpus=model.gpus)
        self.max_retries, self.price = model.max_retries, price_of(model)
        self.self_hosted = model.self_hosted
        # A server's limits do not grow with the cluster.
        self.concurrency = concurrency or model.concurrency * (1 if served else count)
        self._each = -(-self.concurrency // count)
        pickled = _pickled(model, "the model")
        actor: Any = ray.remote(Worker)
        actor = actor.options(max_restarts=-1, max_concurrency=2 * self._each + 100, **resources)
        self._workers = [actor.remote(__version__, pickled, self._each) for _ in range(count)]

    def meet(self) -> None:
        """Waits for one worker, whose model is the one that counts: it may have a GPU where we have none."""
        answers = [_describe(worker) for worker in self._workers]
        while not (ready := ray.wait(answers, timeout=_PATIENCE_SECONDS)[0]):
            _log.warning("waiting for Ray to start a worker; `ray status` shows what the cluster has free")
        try:
            self._held: HeldModel = ray.get(ready[0])
            self.samples = self._held.samples
        except RayError as error:
            raise _cannot_start(error) from None

    def close(self) -> None:
        for worker in self._workers:
            ray.kill(worker)

    @property
    def identity(self) -> Mapping[str, Any] | None:
        return self._held.identity

    @property
    def profile(self) -> Profile:
        return self._held.profile

    async def complete(self, request: Request) -> Reply:
        worker, ticket = _asking.get()
        try:
            reply: Reply = await worker.attempt.remote(ticket)
        except RayTaskError as error:
            raise _raised(error) from None
        except RayError:  # if it died, this task is cancelled while it waits to try again
            raise TransientError("a Ray worker does not answer") from None
        return reply

    async def execute(
        self,
        client: Client,
        trials: Iterator[Trial],
        keep: Callable[[Record], object],
        conditions: Conditions,
    ) -> None:
        """Each worker takes a batch whenever it has room. What a dead one left undone goes to the next."""
        size = max(_LEAST_BATCH, self._each)
        lost = deque[tuple[list[Trial], int]]()
        errors: list[Exception] = []
        finished, busy = asyncio.Event(), 0

        async def feed(worker: Any) -> None:
            nonlocal busy
            await self._await(worker)
            while not errors:
                batch, losses = lost.popleft() if lost else (list(islice(trials, size)), 0)
                if not batch:
                    if not busy:
                        return
                    await asyncio.sleep(0.02)  # a busy worker may yet die
                    if lost:
                        await self._await(worker)  # it may have been this one
                    continue
                busy += 1
                try:
                    left = await _ask(worker, client, batch, keep, conditions, errors, losses)
                finally:
                    busy -= 1
                if left and not errors:
                    lost.append((left, losses + 1))
                    await self._await(worker)

        async def watch(worker: Any) -> None:
            try:
                await feed(worker)
            except Exception as error:  # noqa: BLE001
                errors.append(error)
            if not busy:
                finished.set()

        feeding = [asyncio.create_task(watch(each)) for _ in range(_BATCHES_EACH) for each in self._workers]
        try:
            await finished.wait()
        finally:
            for task in feeding:
                task.cancel()
        if errors:
            raise errors[0]

    async def _await(self, worker: Any) -> None:
        """Until it has started, or started again."""
        try:
            theirs: HeldModel = await _describe(worker)
        except RayError as error:
            raise _cannot_start(error) from None
        if theirs != self._held:
            raise ScaffoldError(
                f"the workers hold different models: {self.identity} and {theirs.identity};"
                " give every node the same checkpoint, and name a `dtype`"
            )


def placement(nodes: Sequence[Mapping[str, float]], local: bool, gpus: int = 1) -> tuple[int, dict[str, Any]]:
    """How many workers, and what each reserves: a local model gets its `gpus`, or else a node's cores."""
    if local and (most := max(node.get("GPU", 0) for node in nodes)) >= 1:
        if most < gpus:
            raise InputError(
                f"the model takes {gpus} GPUs, and no node of the cluster has more than {most:g}"
            )
        copies = [(node, count) for node in nodes if (count := int(node.get("GPU", 0) // gpus))]
        cores = min(int(node.get("CPU", 0) // count) for node, count in copies)
        return sum(count for _, count in copies), {"num_gpus": gpus, "num_cpus": cores}
    counts = [int(node["CPU"]) for node in nodes if node.get("CPU", 0) >= 1]
    if not counts:
        raise ScaffoldError("the Ray cluster has no node with a core to work on")
    return len(counts), {"num_cpus": min(counts) if local else 1, "scheduling_strategy": "SPREAD"}


async def _ask(
    worker: Any,
    client: Client,
    batch: Sequence[Trial],
    keep: Callable[[Record], object],
    conditions: Conditions,
    errors: list[Exception],
    losses: int,
) -> list[Trial]:
    """Sees one batch through on one worker, and gives the trials that got no record."""
    left = {trial.key: trial for trial in batch}
    serving: set[asyncio.Task[None]] = set()

    async def serve(wanted: Wanted) -> None:
        reply = None
        _asking.set((worker, wanted.ticket))
        try:
            reply = None if errors else await client.complete(wanted.outline)
        except Exception as error:  # noqa: BLE001
            errors.append(error)
        worker.settle.options(max_task_retries=-1).remote(wanted.ticket, reply)

    bare = [trial._replace(item=replace(trial.item, images=(), truth=None, hidden={})) for trial in batch]
    pickled = await asyncio.to_thread(_pickled, bare, "the arms or the items")  # reads the pictures' files
    events = worker.evaluate.remote(pickled, conditions)
    try:
        async for reference in events:
            if isinstance(event := await reference, Wanted):
                serving.add(asyncio.create_task(serve(event)))
            else:
                keep(event)
                del left[event.key]
    except RayTaskError as error:
        raise _raised(error) from None
    except RayError as error:
        if losses >= MOST_LOSSES:
            raise ScaffoldError(f"workers keep dying on item {batch[0].item.id}: {gist(error)}") from None
    finally:
        for task in serving:
            task.cancel()
        if left:
            ray.cancel(events)  # a worker that was only out of reach must not hold its slots
    return list(left.values())


def _pickled(thing: object, name: str) -> bytes:
    try:
        return bytes(cloudpickle.dumps(thing))  # type: ignore[no-untyped-call]
    except (TypeError, PicklingError) as error:
        raise InputError(f"{name} cannot be sent to Ray's workers: {error}") from None


def _describe(worker: Any) -> Any:
    return worker.describe.options(max_task_retries=-1).remote()


def _raised(error: RayTaskError) -> BaseException:
    """What the worker raised. A user's own exception keeps the traceback that it had there."""
    cause: BaseException = error.cause
    if not isinstance(cause, ScaffoldError):
        cause.add_note(str(error))
    return cause


def _cannot_start(error: RayError) -> ScaffoldError:
    kind = InputError if isinstance(getattr(error, "cause", None), InputError) else ScaffoldError
    return kind(f"a Ray worker cannot load the model: {gist(error)}")

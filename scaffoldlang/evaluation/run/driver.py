"""Putting items to arms."""

import asyncio
import os
import threading
from abc import abstractmethod
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from itertools import groupby, islice, product
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from scaffoldlang.backends.base import Backend
from scaffoldlang.client.client import Client
from scaffoldlang.core.cluster import Parcel
from scaffoldlang.core.errors import InputError
from scaffoldlang.core.picture import ImageSource, Picture, read_picture
from scaffoldlang.evaluation.item import Item
from scaffoldlang.evaluation.run.arms import Arm, Conversation
from scaffoldlang.evaluation.run.plan import Placement, why_not
from scaffoldlang.evaluation.run.record import Key, Record
from scaffoldlang.evaluation.run.sampling import picture_key

if TYPE_CHECKING:
    from scaffoldlang.compiler.compiled import Compiled

_MOST_TOGETHER = 64


class Job(NamedTuple):
    key: Key
    arm: Arm
    item: Item
    pictures: "_Shared"
    enlarge: float


class Spread(Backend):
    """A model whose copies are in other processes, which run `work_through` themselves."""

    held: Backend
    """What they hold."""

    @abstractmethod
    async def work_through(
        self, client: Client, jobs: Iterator[Job], keep: Callable[[Record], object], seed: int
    ) -> None: ...


async def evaluate(
    client: Client,
    arms: Sequence[Arm],
    items: Iterable[Item],
    plan: Mapping[str, Placement],
    keep: Callable[[Record], object],
    *,
    seed: int = 0,
    repeats: int = 1,
    done: Container[Key] = (),
) -> None:
    """Hands `keep` a record of each item in each arm and repeat, as it ends. `client` must be open.

    Items that `plan` has a problem with are skipped, and so are the records that are `done`. Neighbouring
    items with the same pictures decode them once and go to each arm together, for the model's prefix cache.
    """

    def work() -> Iterator[Job]:
        drawable = (item for item in items if not plan[item.id].problem)
        for _, neighbours in groupby(drawable, lambda item: picture_key(item.images)):
            while together := list(islice(neighbours, _MOST_TOGETHER)):
                shared = _Shared(together[0].images)
                for arm, item, repeat in product(arms, together, range(repeats)):
                    if (key := (item.id, arm.name, repeat, plan[item.id].input)) not in done:
                        yield Job(key, arm, item, shared, plan[item.id].enlarge)

    through = client.backend.work_through if isinstance(client.backend, Spread) else work_through
    await through(client, work(), keep, seed)


async def work_through(
    client: Client, jobs: Iterable[Job], keep: Callable[[Record], object], seed: int
) -> None:
    def start(job: Job) -> Conversation:
        out = job.arm.start(job.item, job.pictures.read(), seed, client.profile, job.enlarge)
        out.request  # noqa: B018 (draws here, where a fault is this item's alone)
        return out

    async def answer(job: Job) -> None:
        key, arm = job.key, job.arm
        try:
            out = await asyncio.to_thread(start, job)
        except InputError as error:
            keep(Record(*key, "failed", detail=why_not(arm, error)))
        else:
            keep(Record.of(key, await client.converse(cast("Compiled", out), key[2])))

    await client.each(answer, jobs)


class _Shared:
    """Pictures that the first thread to want them decodes for all."""

    def __init__(self, images: Sequence[ImageSource | Parcel]) -> None:
        self._images, self._lock = images, threading.Lock()
        self._pictures: list[Picture] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _Shared, (list(map(_portable, self._images)),)

    def read(self) -> list[Picture]:
        with self._lock:
            if self._pictures is None:
                self._pictures = [
                    each.read() if isinstance(each, Parcel) else read_picture(each) for each in self._images
                ]
            return self._pictures


def _portable(image: ImageSource | Parcel) -> ImageSource | Parcel:
    """Another machine may not see our files, and a pickled Pillow image loses its format's orientation."""
    if isinstance(image, str | os.PathLike):
        return Parcel.of(image)
    return image if isinstance(image, bytes | Parcel) else read_picture(image)

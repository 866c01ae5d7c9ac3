"""Putting items to arms."""

import asyncio
import threading
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from itertools import groupby, islice, product
from typing import TYPE_CHECKING, cast

from scaffoldlang.conversation.caller import Caller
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


async def evaluate(
    caller: Caller,
    arms: Sequence[Arm],
    items: Iterable[Item],
    plan: Mapping[str, Placement],
    keep: Callable[[Record], object],
    *,
    seed: int = 0,
    repeats: int = 1,
    done: Container[Key] = (),
) -> None:
    """Hands `keep` a record of each item in each arm and repeat, as it ends. `caller` must be open.

    Items that `plan` has a problem with are skipped, and so are the records that are `done`. Neighbouring
    items with the same pictures decode them once and go to each arm together, for the model's prefix cache.
    """

    def work() -> Iterator[tuple[Key, Arm, Item, _Shared]]:
        drawable = (item for item in items if not plan[item.id].problem)
        for _, neighbours in groupby(drawable, lambda item: picture_key(item.images)):
            while together := list(islice(neighbours, _MOST_TOGETHER)):
                shared = _Shared(together[0].images)
                for arm, item, repeat in product(arms, together, range(repeats)):
                    if (key := (item.id, arm.name, repeat, plan[item.id].input)) not in done:
                        yield key, arm, item, shared

    def start(arm: Arm, item: Item, shared: _Shared) -> Conversation:
        out = arm.start(item, shared.read(), seed, caller.profile, plan[item.id].enlarge)
        out.request  # noqa: B018 (draws here, where a fault is this item's alone)
        return out

    async def answer(job: tuple[Key, Arm, Item, _Shared]) -> None:
        key, arm, item, shared = job
        try:
            out = await asyncio.to_thread(start, arm, item, shared)
        except InputError as error:
            keep(Record(*key, "failed", detail=why_not(arm, error)))
        else:
            keep(Record.of(key, await caller.converse(cast("Compiled", out), key[2])))

    await caller.each(answer, work())


class _Shared:
    """Pictures that the first thread to want them decodes for all."""

    def __init__(self, images: Sequence[ImageSource]) -> None:
        self._images, self._lock = images, threading.Lock()
        self._pictures: list[Picture] | None = None

    def read(self) -> list[Picture]:
        with self._lock:
            if self._pictures is None:
                self._pictures = [read_picture(image) for image in self._images]
            return self._pictures

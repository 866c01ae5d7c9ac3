"""Running trials in this process. A cluster's workers do just the same."""

import asyncio
import os
import threading
from collections.abc import Awaitable, Callable, Iterator, Sequence
from typing import Any, NamedTuple

from scaffoldlang.client.client import Client
from scaffoldlang.compiler.conversation import Conversation
from scaffoldlang.core.cluster import Parcel
from scaffoldlang.core.errors import InputError, PictureError
from scaffoldlang.core.picture import ImageSource, Picture, read_picture
from scaffoldlang.evaluation.item import Item
from scaffoldlang.runs.arm import Arm, Conditions
from scaffoldlang.runs.plan import why_not
from scaffoldlang.runs.record import Failure, Record, RecordKey


class Trial(NamedTuple):
    """One item, put to one arm, once."""

    key: RecordKey
    arm: Arm
    item: Item
    pictures: "SharedPictures"
    enlarge: float


Execute = Callable[[Client, Iterator[Trial], Callable[[Record], object], Conditions], Awaitable[None]]


async def execute(
    client: Client, trials: Iterator[Trial], keep: Callable[[Record], object], conditions: Conditions
) -> None:
    """Hands `keep` the record of each trial as it ends. `client` must be open."""

    def start(trial: Trial) -> Conversation:
        out = trial.arm.start(trial.item, trial.pictures.read(), conditions, trial.enlarge)
        out.request  # noqa: B018 (draws here, where a fault is this trial's alone)
        return out

    async def answer(trial: Trial) -> None:
        try:
            out = await asyncio.to_thread(start, trial)
        except InputError as error:
            status: Failure = "invalid" if isinstance(error, PictureError) else "rejected"
            keep(Record.without_call(trial.key, status, why_not(error)))
        else:
            keep(Record.of(trial.key, await client.converse(out, trial.key.repeat, conditions.seed)))

    await client.each(answer, trials)


class SharedPictures:
    """Pictures that the first thread to want them decodes for all."""

    def __init__(self, images: Sequence[ImageSource | Parcel]) -> None:
        self._images, self._lock = images, threading.Lock()
        self._pictures: list[Picture] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return SharedPictures, (list(map(_portable, self._images)),)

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

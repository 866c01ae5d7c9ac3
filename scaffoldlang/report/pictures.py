"""Small copies of the pictures that were sent, made by taking a conversation through its replies again."""

import base64
import hashlib
import io
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from PIL import Image

from scaffoldlang.compiler.conversation import Conversation
from scaffoldlang.core.errors import InputError
from scaffoldlang.core.geometry import Transform
from scaffoldlang.core.parallel import cores, parallel_map
from scaffoldlang.core.picture import Picture
from scaffoldlang.core.progress import progress
from scaffoldlang.evaluation.item import Item
from scaffoldlang.runs.arm import Arm, Conditions
from scaffoldlang.runs.executors.local import SharedPictures
from scaffoldlang.runs.journal import Journal
from scaffoldlang.runs.record import Record, RecordKey
from scaffoldlang.runs.replay import replay, sends_the_same
from scaffoldlang.runs.store import RunFolder

LONGEST_SIDE = 640
_QUALITY = 60
_MOST_THREADS = 8

Thumbnail = dict[str, Any]
"""A data `url`, the `size` that was sent, and the `transform` from source pixels to that."""


@dataclass(frozen=True)
class Originals:
    """What it takes to draw a run's pictures again."""

    arms: Callable[[], Sequence[Arm]]
    conditions: Conditions
    items: Callable[[Collection[str]], Iterable[Item]]
    """The items with these ids, with their images as they were sent."""


def album_key(record: Record) -> str:
    earlier = [turn["reply"] for turn in record.turns[:-1]]
    return hashlib.sha256(ascii((record.arm, record.input, earlier)).encode()).hexdigest()[:24]


def fill_album(
    album: Journal[str, Any],
    folder: RunFolder,
    names: Sequence[str],
    originals: Originals,
    wanted: Mapping[str, set[int]],
) -> dict[tuple[str, int], str]:
    """Adds the thumbnails of these arms of these items, where they can still be drawn as they were sent.

    They are kept in the run folder, so that a later report has them even if the data is gone.
    Gives the key of each item and arm.
    """
    keys: dict[tuple[str, int], str] = {}
    lacking: dict[str, tuple[float, list[tuple[int, Record]]]] = {}
    for item, placement in folder.items(wanted):
        records = {
            at: folder.records.get(RecordKey(item.id, names[at], 0, placement.input))
            for at in wanted[item.id]
        }
        keys |= {(item.id, at): album_key(record) for at, record in records.items() if record}
        if own := [(at, r) for at, r in records.items() if r and r.turns and album_key(r) not in album]:
            lacking[item.id] = placement.enlarge, own
    try:
        arms, items = (originals.arms(), list(originals.items(lacking))) if lacking else ([], [])
    except InputError:  # as when a mark's plug-in is gone
        return keys

    def draw(item: Item) -> dict[str, list[list[Thumbnail]]]:
        (enlarge, own), pictures, drawn = lacking[item.id], SharedPictures(item.images), {}
        for at, record in own:
            with suppress(InputError):
                turns = list(
                    replay(arms[at].start(item, pictures.read(), originals.conditions, enlarge), record)
                )
                if sends_the_same(arms[at], turns, record):
                    drawn[album_key(record)] = list(map(_thumbnails, turns[: len(record.turns)]))
        return drawn

    with progress(len(items), "picture") as advance:
        for drawn in parallel_map(draw, items, min(cores(), _MOST_THREADS)):
            for key, thumbnails in drawn.items():
                album[key] = thumbnails
            advance(1)
    return keys


def _thumbnails(out: Conversation) -> list[Thumbnail]:
    """Of the pictures that this turn adds."""
    frames, pictures = out.scene.frames, out.request[-1].pictures
    return [_thumbnail(picture, frames[at % len(frames)].transform) for at, picture in enumerate(pictures)]


def _thumbnail(picture: Picture, transform: Transform) -> Thumbnail:
    image, buffer = picture.image, io.BytesIO()
    if (scale := LONGEST_SIDE / max(image.size)) < 1:
        size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
        image = image.resize(size, Image.Resampling.BICUBIC, reducing_gap=2)
    image.save(buffer, "jpeg", quality=_QUALITY)
    url = f"data:image/jpeg;base64,{base64.b64encode(buffer.getvalue()).decode()}"
    return {"url": url, "size": list(picture.size), "transform": list(transform)}


def places(value: Any) -> Iterator[Sequence[float]]:
    """The points and boxes in an answer or a truth."""
    if not isinstance(value, list | tuple):
        return
    if len(value) in (2, 4) and all(isinstance(number, int | float) for number in value):
        yield value
    else:
        for part in value:
            yield from places(part)

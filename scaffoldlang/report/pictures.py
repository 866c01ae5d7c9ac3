"""Small copies of the pictures that were sent, made by taking a conversation through its replies again."""

import base64
import hashlib
import io
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from PIL import Image

from scaffoldlang.core.errors import InputError
from scaffoldlang.core.geometry import Transform
from scaffoldlang.core.message import Reply
from scaffoldlang.core.parallel import cores, parallel_map
from scaffoldlang.core.picture import Picture, read_picture
from scaffoldlang.core.profile import Profile
from scaffoldlang.core.progress import progress
from scaffoldlang.evaluation.item import Item
from scaffoldlang.evaluation.run.arms import Arm, Conversation
from scaffoldlang.evaluation.run.journal import Journal
from scaffoldlang.evaluation.run.record import Record
from scaffoldlang.evaluation.run.scoring import Scoring

LONGEST_SIDE = 640
_QUALITY = 60
_MOST_THREADS = 8

Thumbnail = dict[str, Any]
"""A data `url`, the `size` that was sent, and the `transform` from source pixels to that."""


@dataclass(frozen=True)
class Studio:
    """What it takes to draw a run's pictures again."""

    arms: Sequence[Arm]
    profile: Profile
    items: Callable[[Collection[str]], Iterable[Item]]
    """The items with these ids, with their images as they were sent."""


def album_key(record: Record) -> str:
    earlier = [turn["reply"] for turn in record.turns[:-1]]
    return hashlib.sha256(ascii((record.arm, record.input, earlier)).encode()).hexdigest()[:24]


def fill_album(
    album: Journal[str, Any], scoring: Scoring, studio: Studio, wanted: Mapping[str, set[int]]
) -> None:
    """Adds the thumbnails of these arms of these items. A picture that cannot be read now is left out.

    They are kept in the run folder, so that a later report has them even if the data is gone.
    """
    records = scoring.folder.records
    jobs: dict[str, tuple[float, list[tuple[Arm, Record]]]] = {}
    for item, placement in scoring.folder.items(wanted):
        arms = [studio.arms[arm] for arm in wanted[item.id]]
        shown = [(arm, records[item.id, arm.name, 0, placement.input]) for arm in arms]
        if lacking := [(arm, record) for arm, record in shown if album_key(record) not in album]:
            jobs[item.id] = placement.enlarge, lacking

    def draw(item: Item) -> list[dict[str, Any]]:
        enlarge, lacking = jobs[item.id]
        try:
            given = item, list(map(read_picture, item.images)), scoring.manifest.seed, studio.profile, enlarge
            return [{"key": album_key(r), "value": _replay(arm.start(*given), r)} for arm, r in lacking]
        except InputError:
            return []

    items = list(studio.items(jobs)) if jobs else []
    with progress(len(items), "picture") as advance:
        for entries in parallel_map(draw, items, min(cores(), _MOST_THREADS)):
            for entry in entries:
                album.append(entry)
            advance(1)


def _replay(out: Conversation, record: Record) -> list[list[Thumbnail]]:
    """The pictures that each turn added."""
    turns = []
    for number, turn in enumerate(record.turns, 1):
        frames, pictures = out.scene.frames, out.request[-1].pictures
        turns.append([_thumbnail(p, frames[i % len(frames)].transform) for i, p in enumerate(pictures)])
        if number == len(record.turns) or (out := out.next(Reply(turn["reply"]))).done:
            break
    return turns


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

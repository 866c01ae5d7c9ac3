"""The pictures to probe with, and the objects in them: generated, or from a data file."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from scaffoldlang.core.codec import encode
from scaffoldlang.core.errors import InputError
from scaffoldlang.core.geometry import Box
from scaffoldlang.core.picture import ImageSource
from scaffoldlang.core.profile import Profile
from scaffoldlang.evaluation.data.cells import RowError, as_structure, as_text, is_empty
from scaffoldlang.evaluation.data.dataset import Dataset
from scaffoldlang.evaluation.data.problems import Problems
from scaffoldlang.evaluation.data.row import Row
from scaffoldlang.evaluation.data.source import Source
from scaffoldlang.evaluation.synth import Synthetic
from scaffoldlang.evaluation.tasks.base import DESCRIPTION
from scaffoldlang.evaluation.tasks.choices import read_choices
from scaffoldlang.evaluation.tasks.columns import QUESTION_COLUMNS
from scaffoldlang.evaluation.tasks.own import own_item
from scaffoldlang.marks.regions import read_regions
from scaffoldlang.runs.sampling import picture_key

_DESCRIBE = "Describe this picture in detail."


class Thing(NamedTuple):
    box: Box
    """In source pixels."""
    traits: Mapping[str, str]
    """Its `colour` and `shape`, or its `name`."""

    @property
    def name(self) -> str:
        return " ".join(self.traits.values())


@dataclass(frozen=True, eq=False)
class Sample:
    id: str
    image: ImageSource
    question: str
    things: tuple[Thing, ...] = ()
    choices: tuple[str, ...] | None = None
    marks: list[dict[str, Any]] | None = None
    fields: Mapping[str, Any] = field(default_factory=dict)


def mention(name: str) -> str:
    """The pattern that finds `name` in a reply."""
    return rf"(?i)(?<!\w){re.escape(name)}(?:e?s)?(?!\w)"


def generated(kind: str, objects: int, profile: Profile, seed: int, count: int) -> list[Sample]:
    """Scenes that the model takes as they are. An object fills one patch, or a square of small ones."""
    patch = profile.patch or 28
    size = profile.fit((11 * patch, 12 * patch))
    patch *= max(1, min(size) // patch // 12)
    try:
        scenes = Synthetic(kind, objects=objects, seed=seed, size=size, patch=patch)
    except InputError as error:  # the model sets the size
        raise InputError(str(error).replace("raise --size or ", "")) from None
    records = map(scenes.record, range(count))
    # As files, a hundred scenes of 2048 px take a few megabytes, not a gigabyte.
    return [
        Sample(each["id"], encode(each["image"], "png"), each["question"], _things(each["boxes"]))
        for each in records
    ]


def from_data(data: Source | Dataset, count: int) -> list[Sample]:
    """The first `count` pictures. Further questions about a picture would not be independent of the first."""
    found: dict[object, Sample] = {}
    for sample in _samples(data):
        found.setdefault(picture_key([sample.image]), sample)
        if len(found) == count:
            break
    if not found:
        raise InputError(f"{data if isinstance(data, Source) else data.source}: no rows")
    return list(found.values())


def _samples(data: Source | Dataset) -> Iterator[Sample]:
    if isinstance(data, Dataset):
        for item in data:
            if len(item.images) != 1:
                raise InputError(f"{item.where}: a probe takes one picture an item, not {len(item.images)}")
            yield Sample(item.id, item.images[0], item.question, (), item.choices, item.marks, item.fields)
        return
    for row in filter(data.keeps, data.rows()):
        problems = Problems()
        with problems.at(row.where):
            sample = _from_row(row)
        problems.check()
        yield sample


def _from_row(row: Row) -> Sample:
    cells = {**row.cells, "question": row.text(*QUESTION_COLUMNS, default=_DESCRIBE)}
    item = own_item(replace(row, cells=cells), DESCRIPTION, None)
    if len(item.images) != 1:
        raise RowError(f"a probe takes one picture an item, not {len(item.images)}")
    things = _things(as_structure(row.get("boxes")) or [])
    return Sample(item.id, item.images[0], item.question, things, read_choices(row), item.marks, item.fields)


def _things(boxes: Any) -> tuple[Thing, ...]:
    form = '`boxes` is a list such as [{"box": [10, 10, 50, 50], "name": "cup"}]'
    try:
        regions = read_regions(boxes)
    except InputError as error:
        raise RowError(f"{form}; {error}") from None
    things = []
    for region, box in zip(regions, boxes, strict=True):
        said = {
            str(key).lower().replace("color", "colour"): as_text(value).lower()
            for key, value in box.items()
            if isinstance(value, str) and not is_empty(value)
        }
        keys = ("colour", "shape") if {"colour", "shape"} <= said.keys() else ("name",)
        if not said.keys() >= set(keys):
            raise RowError(f"{form}; each needs a `name`, or a `color` and a `shape`")
        things.append(Thing(region.bounds, {key: said[key] for key in keys}))
    return tuple(things)

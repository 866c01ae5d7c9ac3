"""Which items a run takes, and in what order."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from scaffoldlang.core.picture import ImageSource
from scaffoldlang.evaluation.data.dataset import Dataset
from scaffoldlang.evaluation.item import Item

_HELD_BYTES = 64_000_000


def shuffled(clusters: Iterable[str], seed: int) -> list[str]:
    """An order that depends on the seed and the names alone."""
    return sorted(clusters, key=lambda name: hashlib.sha256(ascii((seed, name)).encode()).digest())


def subset(dataset: Dataset, limit: int | None, seed: int) -> Dataset:
    """Whole clusters, taken in a seeded order until the next would pass `limit` items.

    A cluster that alone is larger than the limit is passed over; if all are, the first is cut short.
    """
    if limit is None or limit >= len(dataset):
        return dataset
    clusters = dataset.clusters
    order = [clusters[name] for name in shuffled(clusters, seed)]
    chosen: list[str] = []
    for ids in (ids for ids in order if len(ids) <= limit):
        if len(chosen) + len(ids) > limit:
            break
        chosen += ids
    return dataset.select(chosen or (order[0] if dataset.task.scores_groups else order[0][:limit]))


def picture_key(images: Iterable[ImageSource]) -> tuple[object, ...]:
    """Equal for items that show the same files or objects, while those items exist."""
    return tuple(image if isinstance(image, Path | str | bytes) else id(image) for image in images)


def by_picture(dataset: Dataset) -> Iterator[Item]:
    """The items, with those that share a picture side by side, as far as bounded memory allows."""
    left = Counter(dataset.cluster_of.values())
    waiting: dict[str, list[Item]] = {}
    held = 0
    for item in dataset:
        waiting.setdefault(item.cluster, []).append(item)
        held += item.weight
        left[item.cluster] -= 1
        while waiting and (held > _HELD_BYTES or (item.cluster in waiting and not left[item.cluster])):
            together: dict[tuple[object, ...], list[Item]] = {}
            for each in waiting.pop(next(iter(waiting)) if held > _HELD_BYTES else item.cluster):
                held -= each.weight
                together.setdefault(picture_key(each.images), []).append(each)
            yield from (each for items in together.values() for each in items)

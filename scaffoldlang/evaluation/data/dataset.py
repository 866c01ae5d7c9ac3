"""A task's items: checked once, then streamed from their files as often as they are wanted."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import tee
from typing import NamedTuple

from scaffoldlang.core.errors import InputError
from scaffoldlang.core.progress import progress
from scaffoldlang.evaluation.data.cells import RowError, shown
from scaffoldlang.evaluation.data.clusters import Linker
from scaffoldlang.evaluation.data.problems import Problems
from scaffoldlang.evaluation.data.sizes import check_pixels
from scaffoldlang.evaluation.data.source import Data, Source
from scaffoldlang.evaluation.item import Item
from scaffoldlang.evaluation.tasks.base import Task, TaskOptions
from scaffoldlang.evaluation.tasks.registry import make_task

_KEPT_BYTES = 32_000_000


class _Entry(NamedTuple):
    row: int
    weight: int


@dataclass(frozen=True)
class Dataset:
    """Iterating reads the data again, in its order. If the items take little memory, it does so once."""

    task: Task
    source: Source
    cluster_of: Mapping[str, str]
    """Each item's id, in the data's order, and its cluster, which is named after its first item."""
    digest: str
    """Of all ids, questions, choices and truths, before any `select`. Images are not part of it."""
    _entries: Mapping[str, _Entry] = field(repr=False)
    _kept: list[Item] = field(default_factory=list, repr=False, compare=False)
    """All of the items, or none."""

    @classmethod
    def read(cls, task: Task, source: Source) -> "Dataset":
        problems, linker, digest = Problems(), Linker(), hashlib.sha256()
        entries: dict[str, _Entry] = {}
        with progress(None, "row") as advance:
            for row in filter(source.keeps, task.rows(source)):
                try:
                    for item in task.items(row):
                        if item.id in entries:
                            raise RowError(f"an earlier row has the id {shown(item.id)} too")
                        check_pixels(item.images)
                        linker.add(item)
                        entries[item.id] = _Entry(row.number, item.weight)
                        digest.update(ascii((item.id, item.question, item.choices, item.truth)).encode())
                except RowError as error:
                    problems.add(row.where, str(error))
                advance(1)
        problems.check()
        if not entries:
            wanted = " and ".join(f"`{name}` = {shown(value)}" for name, value in source.where.items())
            raise InputError(f"{source}: no rows{f' with {wanted}' if wanted else ''}")
        names = list(entries)
        cluster_of = {name: names[root] for name, root in zip(names, linker.roots(), strict=True)}
        return cls(task, source, cluster_of, digest.hexdigest(), entries)

    def __len__(self) -> int:
        return len(self.cluster_of)

    def __iter__(self) -> Iterator[Item]:
        if self._kept or not self.cluster_of:
            yield from self._kept
        elif sum(self._entries[item].weight for item in self.cluster_of) > _KEPT_BYTES:
            yield from self._stream()
        else:
            items, again = tee(self._stream())
            yield from items
            self._kept[:] = again

    def _stream(self) -> Iterator[Item]:
        left, wanted = len(self), {self._entries[item].row for item in self.cluster_of}
        for row in (row for row in self.task.rows(self.source) if row.number in wanted):
            try:
                items = [item for item in self.task.items(row) if item.id in self.cluster_of]
            except RowError as error:
                raise InputError(f"{row.where}: {error}") from None
            for item in items:
                keys = {**row.keys, **item.keys}
                yield replace(item, cluster=self.cluster_of[item.id], where=row.where, keys=keys)
            if not (left := left - len(items)):
                return
        raise InputError(f"{self.source} changed while it was being read")

    @property
    def clusters(self) -> dict[str, list[str]]:
        """The ids in each cluster."""
        clusters: dict[str, list[str]] = {}
        for item, cluster in self.cluster_of.items():
            clusters.setdefault(cluster, []).append(item)
        return clusters

    def select(self, ids: Iterable[str]) -> "Dataset":
        """The same data with only these items."""
        wanted = set(ids)
        cluster_of = {item: cluster for item, cluster in self.cluster_of.items() if item in wanted}
        return replace(self, cluster_of=cluster_of, _kept=[item for item in self._kept if item.id in wanted])


def load_data(
    data: Data,
    task: str | None = None,
    *,
    images: str | os.PathLike[str] | None = None,
    columns: Mapping[str, str] | None = None,
    where: Mapping[str, str] | None = None,
    options: TaskOptions | None = None,
    photos: bool = True,
) -> Dataset:
    """Reads `data` through, and raises one InputError that lists every row that cannot be used.

    `columns` maps our names to the data's, `where` keeps the rows with the given values, and without
    `photos` no image is needed. A task of points and boxes then still reads the sizes of those that it finds.
    """
    source = Source.of(data, images, columns, where, photos)
    try:
        chosen = make_task(task, source, options or TaskOptions())
        return Dataset.read(chosen, replace(source, sizes=chosen.needs_sizes))
    except RowError as error:  # of a cell that was read before its row's items were
        raise InputError(f"{source}: {error}") from None

"""Finds the items that are linked, directly or through others, by a shared image or group."""

import hashlib
from collections import defaultdict
from pathlib import Path

from scaffoldlang.core.errors import PictureError
from scaffoldlang.core.picture import ImageSource, read_picture
from scaffoldlang.core.sources import file_of
from scaffoldlang.evaluation.data.cells import RowError
from scaffoldlang.evaluation.data.records import reading
from scaffoldlang.evaluation.item import Item


class Linker:
    """A union-find over items in the order in which they are added."""

    def __init__(self) -> None:
        self._parents: list[int] = []
        self._first: dict[str | bytes, int] = {}
        self._files: dict[int, list[str]] = defaultdict(list)

    def add(self, item: Item) -> None:
        keys = [self._key(image) for image in item.images]
        index = len(self._parents)
        self._parents.append(index)
        for key in keys if item.group is None else [*keys, f"group {item.group}"]:
            self._link(key, index)

    def roots(self) -> list[int]:
        """For each item, the first item of its cluster."""
        # Copies of one file under several names are one image. Only files of equal size can be copies.
        for names in self._files.values():
            for name in names if len(names) > 1 else ():
                with reading(Path(name)):
                    self._link(_digest(Path(name).read_bytes()), self._first[f"file {name}"])
        return [self._root(index) for index in range(len(self._parents))]

    def _key(self, image: ImageSource) -> str | bytes:
        if isinstance(image, bytes):
            return _digest(image)
        if isinstance(image, Path):
            image = file_of(image)  # the pages of a document are one cluster, as are the frames of a video
            if (key := f"file {image}") not in self._first:
                self._files[image.stat().st_size].append(str(image))
            return key
        try:
            return read_picture(image).digest
        except PictureError as error:
            raise RowError(str(error)) from None

    def _link(self, key: str | bytes, index: int) -> None:
        first, second = sorted((self._root(self._first.setdefault(key, index)), self._root(index)))
        self._parents[second] = first

    def _root(self, index: int) -> int:
        parents = self._parents
        while parents[index] != index:
            parents[index] = parents[parents[index]]
            index = parents[index]
        return index


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:16]

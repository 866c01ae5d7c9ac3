"""One record of a data file, and the images that it names or holds."""

import base64
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from scaffoldlang.core.errors import PictureError
from scaffoldlang.core.picture import ImageSource, parts_of
from scaffoldlang.core.sources import file_of
from scaffoldlang.evaluation.data.cells import RowError, as_structure, as_text, as_yes_no, is_empty, shown

IMAGE_COLUMNS = (
    "image",
    "image_1",
    "images",
    "image_path",
    "image_name",
    "file_name",
    "filename",
    "img_filename",
    "img_path",
)
KEY_COLUMNS = ("id", "question_id", "question_index", "index", "image_id", "pid", "idx")
# How JPEG, PNG, GIF, WebP, BMP, TIFF and AVIF files begin in base64.
_BASE64 = re.compile(r"data:image/[\w.+-]+;base64,|(?=(?:/9j/|iVBOR|R0lGOD|UklGR|Qk|SUkq|TU0A|AAAA)[^.]{60})")


@dataclass(frozen=True, slots=True)
class Row:
    cells: Mapping[str, Any]
    """By `column_name`."""
    number: int
    """Counts the records of the whole data from 1. Titles, headers and empty rows do not count."""
    file: Path | None = None
    place: str = ""
    """Where a user finds the row in its file: `line 7` or `row 7`."""
    folder: Path | None = None
    """What image paths are relative to. None if the images are not wanted."""
    home: Path | None = None
    """What image paths are relative to, whether or not the images are wanted."""

    @property
    def where(self) -> str:
        return f"{self.file}, {self.place}" if self.file and self.place else str(self.file or self.place)

    @property
    def id(self) -> str:
        return self.text("id", "index", default=str(self.number)).removesuffix(".0")  # as pandas writes it

    @property
    def keys(self) -> dict[str, str]:
        """What may identify the row: its id columns, and the name and the path of its image."""
        keys = {
            name: as_text(value).removesuffix(".0")
            for name in KEY_COLUMNS
            if name in self.cells and not is_empty(value := self.cells[name])
        }
        for image in map(self.get, filter(self.cells.__contains__, IMAGE_COLUMNS)):
            image = os.fspath(image) if isinstance(image, os.PathLike) else image
            if isinstance(image, str) and len(image) < 1000 and "." in image:
                path = image.strip().replace("\\", "/")
                keys["image"] = path.rpartition("/")[2].rpartition(".")[0]
                keys["image_path"] = path
                break
        return keys

    def get(self, *names: str) -> Any:
        """The first of these cells that is not empty, or None."""
        for name in names:
            if name in self.cells and not is_empty(value := self.cells[name]):
                return value
        return None

    def need(self, *names: str) -> Any:
        if (value := self.get(*names)) is not None:
            return value
        if present := [name for name in names if name in self.cells]:
            raise RowError(f"`{present[0]}` is empty")
        found = ", ".join(shown(name) for name in list(self.cells)[:20])
        raise RowError(f"no `{names[0]}` column among {found}; name it with --column {names[0]}=NAME")

    def text(self, *names: str, default: str | None = None) -> str:
        value = self.need(*names) if default is None else self.get(*names)
        return (default or "") if value is None else as_text(value)

    def yes_no(self, *names: str) -> str:
        if word := as_yes_no(value := self.need(*names)):
            return word
        raise RowError(f"the answer {shown(value)} is neither yes nor no")

    def images(self, *names: str, under: Sequence[str] = ("images",)) -> tuple[ImageSource, ...]:
        """The image, or list of images, in the first of the columns `names`.

        A path that is not found as it stands is tried in each of the subfolders `under`.
        """
        if self.folder is None:
            return ()
        value = self.need(*(names or IMAGE_COLUMNS))
        if isinstance(value, str) and value.lstrip().startswith("["):
            value = re.findall(r"['\"]([^'\"]+)['\"]", value) if len(value) > 10_000 else as_structure(value)
        values = value if isinstance(value, list | tuple) else [value]
        if not values:
            raise RowError("the list of images is empty")
        images = [self._image(each, under) for each in values]
        try:
            return tuple(
                part for each in images for part in (parts_of(each) if isinstance(each, Path) else [each])
            )
        except PictureError as error:
            raise RowError(str(error)) from None

    def find_image(self, *paths: str) -> Path:
        """The first of `paths` that is a file."""
        folder = self.folder or Path()
        for path in paths:
            if os.path.isfile(file_of(found := _joined(folder, path))):  # noqa: PTH113 (never raises)
                return found
        if re.match(r"https?://", paths[0]):
            raise RowError(f"the image {shown(paths[0])} is a URL; download it and give its path")
        raise RowError(f"no image {shown(folder / paths[0])}")

    def _image(self, value: Any, under: Sequence[str]) -> Any:
        if isinstance(value, Mapping):  # as Hugging Face stores one
            value = value.get("bytes") or value.get("path")
        if is_empty(value):
            raise RowError("the image is empty")
        if not isinstance(value, str | os.PathLike | int | float):
            return value
        text = as_text(value)
        if start := _BASE64.match(text):
            try:
                return base64.b64decode(text[start.end() :])
            except ValueError:
                raise RowError("the image's base64 is damaged or cut short") from None
        return self.find_image(text, *(f"{folder}/{text}" for folder in under))


@lru_cache(maxsize=256)
def _joined(folder: Path, path: str) -> Path:
    """Making a Path takes longer than looking for its file, and nearby rows often name the same."""
    return folder / path.replace("\\", "/")

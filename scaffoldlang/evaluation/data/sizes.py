"""The sizes of a row's pictures, from the data's own columns or from the files' headers."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from scaffoldlang.core.errors import PictureError
from scaffoldlang.core.geometry import Size
from scaffoldlang.core.picture import MAX_PIXELS, ImageSource, Unread
from scaffoldlang.core.sources import file_of
from scaffoldlang.evaluation.data.cells import RowError, as_numbers, as_structure, shown
from scaffoldlang.evaluation.data.row import Row

MAX_ITEM_PIXELS = 300_000_000
NO_SIZE = "give the images with --images DIR, or a column `image_size` of [width, height]"
_SIDES = ("image_width", "image_height"), ("img_width", "img_height")


def picture_size(image: ImageSource) -> Size:
    """Raises PictureError."""
    if isinstance(image, Path):
        with suppress(OSError):
            return _file_size(image, file_of(image).stat().st_mtime_ns)
    return Unread(image).size


@lru_cache(maxsize=16_384)
def _file_size(path: Path, mtime: int) -> Size:
    return Unread(path).size


def stated_size(row: Row) -> Size | None:
    """The size of the row's picture, if its columns give one."""
    value = as_structure(row.get("image_size", "img_size"))
    if isinstance(value, dict):
        value = [value.get("width"), value.get("height")]
    elif isinstance(value, str):
        value = [side.strip() for side in value.lower().replace("\u00d7", "x").split("x")]
    elif value is None:
        value = next(([row.get(w), row.get(h)] for w, h in _SIDES if row.get(w) is not None), None)
    if value is None:
        return None
    if (size := as_numbers(value, 2)) is None or min(size) < 1:
        raise RowError(f"the image's size {shown(value)} is not [width, height]")
    return round(size[0]), round(size[1])


def row_size(row: Row, under: Sequence[str] = ("images",)) -> Size | None:
    """The size of the row's first picture. None if no column states it and the picture cannot be read.

    The picture is looked for even where the images themselves are not wanted.
    """
    if size := stated_size(row):
        return size
    with suppress(RowError, PictureError):
        return picture_size(replace(row, folder=row.folder or row.home or Path()).images(under=under)[0])
    return None


def check_pixels(images: Sequence[ImageSource]) -> None:
    """An item's pictures are in memory together, so they have a limit together."""
    pixels = 0
    for image in images if len(images) * MAX_PIXELS > MAX_ITEM_PIXELS else ():
        with suppress(PictureError):  # a damaged picture fails when it is drawn on
            width, height = picture_size(image)
            pixels += width * height
        if pixels > MAX_ITEM_PIXELS:
            raise RowError(
                f"its {len(images):,} images are together larger than the limit of"
                f" {MAX_ITEM_PIXELS // 10**6} megapixels"
            )

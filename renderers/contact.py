"""The contact sheet: small copies of several pictures, each under a caption."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from PIL import Image, ImageDraw

from scaffoldlang.core.font import can_draw, face

_THUMBNAIL = 480
_GAP = 12
_FONT = 14
_LINE = 17
_LETTERS = 40


class Thumbnail(NamedTuple):
    image: Image.Image
    caption: tuple[str, ...]


def thumbnail(image: Image.Image, caption: Sequence[str]) -> Thumbnail:
    """Shrunk by a whole factor, which is many times quicker than by any other."""
    lines = [line if len(line) <= _LETTERS else line[: _LETTERS - 1] + "…" for line in caption]
    return Thumbnail(
        image.reduce(math.ceil(max(image.size) / _THUMBNAIL)),
        tuple("".join(letter if can_draw(letter) else " " for letter in line) for line in lines),
    )


def contact_sheet(thumbnails: Sequence[Thumbnail]) -> Image.Image:
    columns = math.ceil(math.sqrt(len(thumbnails)))
    caption = _LINE * max(len(each.caption) for each in thumbnails) + 4
    letters = max((len(line) for each in thumbnails for line in each.caption), default=0)
    width = max(letters * _FONT * 3 // 5, *(each.image.width for each in thumbnails))
    step_x, step_y = width + _GAP, caption + max(each.image.height for each in thumbnails) + _GAP
    size = columns * step_x + _GAP, math.ceil(len(thumbnails) / columns) * step_y + _GAP
    sheet = Image.new("RGB", size, "#eeeeee")
    for index, each in enumerate(thumbnails):
        x, y = _GAP + index % columns * step_x, _GAP + index // columns * step_y
        for row, line in enumerate(each.caption):
            sheet.paste("black", (x, y + row * _LINE), _lettered(line))
        sheet.paste(each.image, (x, y + caption))
    return sheet


@lru_cache(maxsize=1024)
def _lettered(line: str) -> Image.Image:
    """A mask; the sheets of a batch share their captions."""
    mask = Image.new("L", (math.ceil(face(_FONT).getlength(line)) + 1, _LINE))
    ImageDraw.Draw(mask).text((0, 0), line, 255, face(_FONT))
    return mask

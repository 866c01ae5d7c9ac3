"""The contact sheet: small copies of several pictures, each under a caption."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from PIL import Image, ImageDraw

from scaffoldlang.core.font import can_draw, face

_TILE = 400
_GAP = 12
_FONT = 14
_LINE = 17
_LETTERS = 52


class Tile(NamedTuple):
    image: Image.Image
    caption: tuple[str, ...]


def tile(image: Image.Image, caption: Sequence[str]) -> Tile:
    scale = min(1, _TILE / max(image.size))
    size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
    lines = [line if len(line) <= _LETTERS else line[: _LETTERS - 1] + "…" for line in caption]
    return Tile(
        image.resize(size, Image.Resampling.HAMMING, reducing_gap=1.5),
        tuple("".join(letter if can_draw(letter) else " " for letter in line) for line in lines),
    )


def contact_sheet(tiles: Sequence[Tile]) -> Image.Image:
    columns = math.ceil(math.sqrt(len(tiles)))
    caption = _LINE * max(len(each.caption) for each in tiles) + 4
    step_x, step_y = _TILE + _GAP, caption + max(each.image.height for each in tiles) + _GAP
    size = columns * step_x + _GAP, math.ceil(len(tiles) / columns) * step_y + _GAP
    sheet = Image.new("RGB", size, "#eeeeee")
    pen = ImageDraw.Draw(sheet)
    for index, each in enumerate(tiles):
        x, y = _GAP + index % columns * step_x, _GAP + index // columns * step_y
        for row, line in enumerate(each.caption):
            pen.text((x, y + row * _LINE), line, "black", face(_FONT))
        sheet.paste(each.image, (x, y + caption))
    return sheet

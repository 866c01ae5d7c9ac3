"""The one bundled font, and where each letter of a label goes.

Letters are placed here, at whole pixels and with no kerning, so that all renderers agree on them.
"""

import io
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any, NamedTuple

from PIL import ImageFont

from scaffoldlang.core.geometry import Box


class Lettering(NamedTuple):
    """A line of text, measured from the top left corner of its ink."""

    width: int
    height: int
    pens: tuple[int, ...]
    """The x of each letter's origin."""
    baseline: int


@cache
def _font_file() -> bytes:
    return files("scaffoldlang.core").joinpath("fonts/LiberationSans-Regular.ttf").read_bytes()


@lru_cache(maxsize=32)
def face(size: int) -> ImageFont.FreeTypeFont:
    # The basic layout does not depend on whether libraqm is installed.
    return ImageFont.truetype(io.BytesIO(_font_file()), size, layout_engine=ImageFont.Layout.BASIC)


@cache
def outlines() -> Any:
    """The font as a fontTools TTFont."""
    from fontTools.ttLib import TTFont

    font = TTFont(io.BytesIO(_font_file()))
    font.getBestCmap()
    font.getGlyphSet()  # tables load on first use, which is not safe between threads
    return font


def can_draw(letter: str) -> bool:
    return letter.isprintable() and (letter.isascii() or ord(letter) in outlines().getBestCmap())


@lru_cache(maxsize=4096)
def _metrics(letter: str, size: int) -> tuple[int, Box]:
    font = face(size)
    # At small sizes a comma runs into the next digit, and "(4,6)" is read as "(4.6)".
    space = max(1, size // 14) if letter == "," else 0
    return round(font.getlength(letter)) + space, Box(*font.getbbox(letter, anchor="ls"))


@lru_cache(maxsize=16384)
def measure(text: str, size: int) -> Lettering:
    pens, inks, x = [], [], 0
    for letter in text:
        advance, ink = _metrics(letter, size)
        pens.append(x)
        inks.append(Box(ink.x0 + x, ink.y0, ink.x1 + x, ink.y1))
        x += advance
    left, top, right, bottom = Box.union(inks).pixels()
    return Lettering(right - left, bottom - top, tuple(pen - left for pen in pens), -top)

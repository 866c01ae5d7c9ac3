"""The one bundled font, and where each letter of a label goes.

Letters are placed here, at whole pixels and with no kerning, so that all renderers agree on them.
"""

import io
from functools import cache, lru_cache
from importlib.resources import files
from itertools import accumulate
from operator import add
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
def _metrics(letter: str, size: int) -> tuple[int, int, int, int, int]:
    """The advance, and the box of the ink."""
    font = face(size)
    # At small sizes a comma runs into the next digit, and "(4,6)" is read as "(4.6)".
    space = max(1, size // 14) if letter == "," else 0
    return round(font.getlength(letter)) + space, *Box(*font.getbbox(letter, anchor="ls")).pixels()


@lru_cache(maxsize=16384)
def measure(text: str, size: int) -> Lettering:
    advances, lefts, tops, rights, bottoms = zip(*[_metrics(letter, size) for letter in text], strict=True)
    pens = [0, *accumulate(advances[:-1])]
    left, top = min(map(add, pens, lefts)), min(tops)
    width = max(map(add, pens, rights)) - left
    return Lettering(width, max(bottoms) - top, tuple([pen - left for pen in pens]), -top)

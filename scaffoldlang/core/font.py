"""The one bundled typeface, and where each letter of a label goes.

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
def _font_file(bold: bool) -> bytes:
    weight = "Bold" if bold else "Regular"
    return files("scaffoldlang.core").joinpath(f"fonts/LiberationSans-{weight}.ttf").read_bytes()


@lru_cache(maxsize=32)
def face(size: int, bold: bool = False) -> ImageFont.FreeTypeFont:
    # The basic layout does not depend on whether libraqm is installed.
    return ImageFont.truetype(io.BytesIO(_font_file(bold)), size, layout_engine=ImageFont.Layout.BASIC)


@cache
def outlines(bold: bool = False) -> Any:
    """The font as a fontTools TTFont."""
    from fontTools.ttLib import TTFont

    font = TTFont(io.BytesIO(_font_file(bold)))
    font.getBestCmap()
    font.getGlyphSet()  # tables load on first use, which is not safe between threads
    return font


def can_draw(letter: str) -> bool:
    return letter.isprintable() and (letter.isascii() or ord(letter) in outlines().getBestCmap())


@lru_cache(maxsize=4096)
def _metrics(letter: str, size: int, bold: bool) -> tuple[int, int, int, int, int]:
    """The advance, and the box of the ink."""
    font = face(size, bold)
    # At small sizes a comma runs into the next digit, and "(4,6)" is read as "(4.6)".
    space = max(1, size // 14) if letter == "," else 0
    return round(font.getlength(letter)) + space, *Box(*font.getbbox(letter, anchor="ls")).pixels()


@lru_cache(maxsize=16384)
def measure(text: str, size: int, bold: bool = False) -> Lettering:
    advances, lefts, tops, rights, bottoms = zip(
        *[_metrics(letter, size, bold) for letter in text], strict=True
    )
    pens = [0, *accumulate(advances[:-1])]
    left, top = min(map(add, pens, lefts)), min(tops)
    width = max(map(add, pens, rights)) - left
    return Lettering(width, max(bottoms) - top, tuple([pen - left for pen in pens]), -top)

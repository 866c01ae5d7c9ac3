"""Self-contained SVG. Letters are outlines, so no font need be installed."""

from collections.abc import Iterable
from functools import cache
from html import escape

from scaffoldlang.core.font import measure, outlines
from scaffoldlang.core.geometry import Point
from scaffoldlang.core.scene import Frame
from scaffoldlang.core.shapes import Bars, Disc, Line, Shape, Text


def to_svg(frame: Frame, photo: bool = True) -> str:
    """Without the `photo`, the marks lie on a transparent canvas of the same size."""
    width, height = frame.size
    letters = sorted(
        {(letter, shape.bold) for shape in frame.shapes if isinstance(shape, Text) for letter in shape.text}
    )
    parts = [
        '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" '
        f'width="{width}" height="{height}" viewBox="0 0 {width} {height}">',
        "<defs>",
        *(f'<path id="{_id(*letter)}" d="{_outline(*letter)}"/>' for letter in letters),
        "</defs>",
    ]
    if photo:
        parts.append(f'<image width="{width}" height="{height}" xlink:href="{frame.prepared.data_url()}"/>')
    return "\n".join([*parts, *map(_element, frame.shapes), "</svg>\n"])


def _element(shape: Shape) -> str:
    color = "#" + bytes(shape.color).hex()
    if isinstance(shape, Text):
        return _text(shape, color)
    if isinstance(shape, Disc):
        return f'<circle cx="{shape.x + 0.5}" cy="{shape.y + 0.5}" r="{shape.radius:g}" fill="{color}"/>'
    if isinstance(shape, Line):
        return f'<path d="{_path(shape.points)}" fill="none" {_stroke(color, shape.width)}/>'
    rings = [box.corners for box in shape.boxes] if isinstance(shape, Bars) else [shape.points]
    rule = "nonzero" if isinstance(shape, Bars) else "evenodd"
    data = "".join(f"{_path(ring)}Z" for ring in rings)
    return f'<path d="{data}" fill="{color}" fill-rule="{rule}" fill-opacity="{shape.opacity:g}"/>'


def _path(points: Iterable[Point]) -> str:
    return "M" + "L".join(f"{round(x, 2)} {round(y, 2)}" for x, y in points)


def _stroke(color: str, width: float) -> str:
    return f'stroke="{color}" stroke-width="{width:g}" stroke-linejoin="round" stroke-linecap="round"'


def _text(text: Text, color: str) -> str:
    lettering = measure(text.text, text.size, text.bold)
    scale = text.size / outlines()["head"].unitsPerEm
    uses = "".join(
        f'<use xlink:href="#{_id(letter, text.bold)}" x="{pen / scale:.1f}"/>'
        for letter, pen in zip(text.text, lettering.pens, strict=True)
    )
    stroke = f" {_stroke(color, 2 * text.spread / scale)}" if text.spread else ""
    place = f"matrix({scale:.7f} 0 0 {-scale:.7f} {text.x} {text.y + lettering.baseline})"
    return f'<g aria-label="{escape(text.text)}" transform="{place}" fill="{color}"{stroke}>{uses}</g>'


def _id(letter: str, bold: bool) -> str:
    return f"{'b' if bold else 'u'}{ord(letter):x}"


@cache
def _outline(letter: str, bold: bool) -> str:
    from fontTools.pens.svgPathPen import SVGPathPen

    glyphs = outlines(bold).getGlyphSet()
    pen = SVGPathPen(glyphs)
    glyphs[outlines(bold).getBestCmap()[ord(letter)]].draw(pen)
    return str(pen.getCommands())

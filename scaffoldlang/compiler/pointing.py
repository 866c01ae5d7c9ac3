"""A picture of where an answer points."""

from PIL import Image

from scaffoldlang.compiler.answers import Answer
from scaffoldlang.compiler.result import Result
from scaffoldlang.core.geometry import Box
from scaffoldlang.core.picture import Picture
from scaffoldlang.core.shapes import WHITE, Disc, Line, Shape
from scaffoldlang.renderers.raster import draw

_RED = (230, 25, 60)


def point_out(source: Picture, index: int, result: Result, answer: Answer) -> Image.Image:
    """The source of that index, with a box round each of its matches and a dot on each point."""
    matches = [match for match in result.matches if match.frame == index]
    boxes, points = [match.region for match in matches], [match.point for match in matches]
    if matches and answer.type == "point":
        points = [result.answer]
    elif matches and answer.type == "box":
        boxes, points = [Box(*result.answer)], []
    width = max(2, round(max(source.size) / 300))
    shapes: list[Shape] = []
    for color, extra in ((WHITE, max(1, width // 2)), (_RED, 0)):
        shapes += (Line((*box.corners, box.corners[0]), width + 2 * extra, color) for box in boxes)
        shapes += (Disc(int(x), int(y), 2.5 * width + extra, color) for x, y in points)
    return draw(source.image, shapes)

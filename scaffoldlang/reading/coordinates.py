"""Reading points and boxes that are written as numbers."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from scaffoldlang.core.profile import Coordinates, Order
from scaffoldlang.reading.fields import Sought
from scaffoldlang.reading.markup import without_emphasis
from scaffoldlang.reading.notations import digits_of, stated_notations

COORDINATES = Sought(
    frozenset(
        {
            "x",
            "y",
            "xmin",
            "ymin",
            "xmax",
            "ymax",
            "left",
            "top",
            "right",
            "bottom",
            "width",
            "height",
            "w",
            "h",
        }
        | {"point", "coordinate", "coord", "position", "location", "center", "centre", "box", "bbox", "click"}
        | {"target", "image", "frame"}
    ),
    action=True,
    keeps_keys=True,
)

_NUMBER = r"-?(?:\d{1,9}+(?:\.\d{1,20}+)?|\.\d{1,20}+)"
_UNIT = r"(?: ?(?:px|%))?"
_SERIES = re.compile(rf"(?<![\w.$€£]){_NUMBER}{_UNIT}(?:(?:\s{{0,20}},\s{{0,20}}| ){_NUMBER}{_UNIT})++")
_NAMED = re.compile(
    r"\b(x|y|left|top|right|bottom|width|height|w|h)(?:_?\d|_?min|_?max|[- ]coordinate)?"
    rf"[\"']?(?: ?[=:]| is) ?[\"']?([1-9],\d{{3}}(?!\d)|{_NUMBER})( ?%)?",
    re.I,
)
_AXES = {"left": "x", "right": "x", "top": "y", "bottom": "y", "width": "w", "height": "h"}
_THOUSANDS = re.compile(r"(?<![\d,.])([1-9]),(\d{3})(?!,?\d)")
_INTRODUCED = re.compile(
    r"(?:[(\[>]|^\W{0,4}|\b(?:at|coordinates?|position|point|location|box|click|height|h)(?: is"
    r"| are)?:? )\s{0,20}$",
    re.I,
)
_NO_POSITION = re.compile(
    r"\b(?:rgba?|(?:image|screen) size|resolution|origin(?: at)?)(?: is| of)?\W{0,4}$", re.I
)
_POINT_TAG = re.compile(r"<points?\s([^<>]{1,20000})>")
_OTHER_SCALE = re.compile(r"\bnormali[sz]ed\b|\b0 ?(?:-|to) ?1,?000\b|\bout of 1,?000\b", re.I)
_TRAINED = re.compile(r"\b(?:point|bbox)_2d\b|<\|box_start\|>|<box>|<point>|\bstart_box\b")


class Position(NamedTuple):
    """A point or a box as the reply writes it."""

    numbers: tuple[float, ...]
    """Two for a point and four for a box, after the image's number if it is given."""
    order: Order | None = None
    """Set if the notation says which number is which."""
    scale: Coordinates | None = None
    """Set if the notation says what the numbers count."""
    adjoins: bool = False
    """It follows the one before as the corners of Qwen2-VL's boxes do: `(x,y),(x,y)`."""


def find_positions(text: str, several_images: bool = False, reply: str = "") -> list[Position]:
    """The positions in the text. Numbers that merely follow each other in a sentence are none.

    The `reply` that the text is a part of may say which number is which.
    """
    if tagged := [position for tag in _POINT_TAG.findall(text) for position in _molmo(tag, several_images)]:
        return tagged
    return list(_named(text)) or list(_series(text, several_images, reply))


def in_trained_notation(text: str) -> bool:
    """Whether the text has keys or tags that models use only with the coordinates they were trained in."""
    return bool(_TRAINED.search(text) or _POINT_TAG.search(text))


def speaks_of_another_scale(text: str) -> bool:
    """Whether the text says that its numbers are normalised."""
    return bool(_OTHER_SCALE.search(text))


def _molmo(attributes: str, several_images: bool) -> Iterator[Position]:
    """Molmo writes per cent with one decimal. Molmo 2 writes an image's number, then numbered points."""
    if coords := re.search(r'coords="([^"]*)"', attributes):
        for frame in re.split(r"[;\t:]", coords[1]):
            image, *rest = [float(number) for number in re.findall(_NUMBER, frame)] or [0]
            for x, y in zip(rest[1::3], rest[2::3], strict=True) if len(rest) % 3 == 0 else ():
                yield Position((image, x, y) if several_images else (x, y), "xy", "thousand")
        return
    pairs = re.findall(rf'\bx\d*="\s?({_NUMBER})"\s{{1,4}}y\d*="\s?({_NUMBER})"', attributes)
    percent = all(re.fullmatch(r"\d\d?\.\d|100\.0", number) for pair in pairs for number in pair)
    for x, y in pairs:
        yield Position((float(x), float(y)), "xy", "percent" if percent else None)


def _named(text: str) -> Iterator[Position]:
    """Numbers with names: `x=1, y=2`, `x1` to `y2`, the four edges, or a corner with a width and height."""
    found = list(_NAMED.finditer(text))
    values: dict[str, list[float]] = {"x": [], "y": [], "w": [], "h": []}
    for each in found:
        values[_AXES.get(each[1].lower(), each[1].lower())].append(float(each[2].replace(",", "")))
    xs, ys, widths, heights = values.values()
    scale: Coordinates | None = "percent" if found and all(each[3] for each in found) else None
    edges = any(each[1].lower() in _AXES for each in found)  # alone, "top" and "left" are ordinary words
    if not xs or len(xs) != len(ys) or (edges and len(found) < 4 and not (widths or heights)):
        return
    if len(widths) == len(heights) == len(xs):
        for x, y, width, height in zip(xs, ys, widths, heights, strict=True):
            yield Position((x, y, x + width, y + height), "xy", scale)
    elif len(xs) == 2 and not any(re.match(r"[xy]\b", each[0], re.I) for each in found):
        yield Position((xs[0], ys[0], xs[1], ys[1]), "xy", scale)
    else:
        yield from (Position(point, "xy", scale) for point in zip(xs, ys, strict=True))


def _series(text: str, several_images: bool, reply: str) -> Iterator[Position]:
    notations, notation = stated_notations(without_emphasis(reply or text), _SERIES), None
    gemini, end = "box_2d" in text.replace("bbox_2d", ""), 0
    for run in _SERIES.finditer(text):
        before = text[max(0, run.start() - 40) : run.start()]
        notation = notations.get(digits_of(run), notation)
        if _NO_POSITION.search(before):
            continue
        if _INTRODUCED.search(before) or (end and re.fullmatch(r"[;\n ]{1,4}", text[end : run.start()][:5])):
            numbers = tuple(map(float, re.findall(_NUMBER, run[0])))
            # Where a comma and a space divide the numbers, a comma alone groups thousands.
            grouped = tuple(map(float, re.findall(_NUMBER, _THOUSANDS.sub(r"\1\2", run[0]))))
            if len(grouped) == run[0].count(", ") + 1 > 1 and not several_images:
                numbers = grouped
            order: Order | None = None
            if notation and not gemini:
                numbers, order = notation.applied(numbers)
            scale: Coordinates | None = "thousand" if gemini else "percent" if "%" in run[0] else None
            yield Position(numbers, "yx" if gemini else order, scale, text[end : run.start()][:4] == "),(")
            end = run.end()

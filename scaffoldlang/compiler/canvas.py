"""The size of the canvas, and where on it the picture and the gutters lie."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from scaffoldlang.compiler.blocks import Canvas
from scaffoldlang.core.geometry import Box, Size
from scaffoldlang.core.picture import MAX_PIXELS
from scaffoldlang.core.profile import Profile
from scaffoldlang.marks.surface import Crowded, Edge, Unfit

MAX_ADDED_PIXELS = 32_000_000
"""A canvas may be this much larger than twice its picture."""
Gutters = Mapping[tuple[str, Edge], int]
_EDGES: tuple[Edge, ...] = ("left", "top", "right", "bottom")


class Arrangement(NamedTuple):
    size: Size
    view: Box
    gutters: dict[tuple[str, Edge], Box]


def wanted_scale(window: Box, canvas: Canvas, scale: float) -> float:
    return (
        scale if canvas.min_side == "none" else max(scale, canvas.min_side / min(window.width, window.height))
    )


def arrange(window: Box, scale: float, canvas: Canvas, profile: Profile, gutters: Gutters) -> Arrangement:
    """Gutters lie next to the picture, in the order given, and the margin outside them."""
    if canvas.max_side != "none":
        scale = min(scale, canvas.max_side / max(window.width, window.height))
    inner = _scaled((window.width, window.height), scale)
    inner = _contain(inner, profile.fit(inner)) if profile.crops else profile.fit(inner)
    margin = round(canvas.margin.pixels(inner[0]))
    left, top, right, bottom = (
        margin + sum(depth for (_, at), depth in gutters.items() if at == edge) for edge in _EDGES
    )
    pad_x, pad_y = left + right, top + bottom

    def less_padding(size: Size) -> Size:
        if size[0] > pad_x and size[1] > pad_y:
            return size[0] - pad_x, size[1] - pad_y
        if gutters:
            raise Crowded(next(iter(gutters))[0])
        raise Unfit(
            "canvas", "margin", f"the margin leaves no room for the picture on {size[0]} x {size[1]} px"
        )

    if canvas.max_side != "none" and (pad_x or pad_y):
        room = less_padding((canvas.max_side, canvas.max_side))
        inner = _scaled(inner, min(1, room[0] / inner[0], room[1] / inner[1]))
    size = profile.fit((inner[0] + pad_x, inner[1] + pad_y))
    room = less_padding(size)
    inner = _contain(inner, room) if profile.crops else room
    if math.prod(size) > min(1.2 * MAX_PIXELS, 2 * window.width * window.height + MAX_ADDED_PIXELS):
        message = f"the canvas would be {size[0]} x {size[1]} px, which is past the limit for this picture"
        raise Unfit(
            "canvas", "min_side", message, "lower `min_side`, the margins or `zoom.size`, or set `max_side`"
        )
    x0, y0 = left + (room[0] - inner[0]) // 2, top + (room[1] - inner[1]) // 2
    view = Box(x0, y0, x0 + inner[0], y0 + inner[1])
    return Arrangement(size, view, _strips(view, gutters))


def _scaled(size: tuple[float, float], scale: float) -> Size:
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def _contain(size: Size, room: Size) -> Size:
    return _scaled(size, min(room[0] / size[0], room[1] / size[1]))


def _strips(view: Box, gutters: Gutters) -> dict[tuple[str, Edge], Box]:
    reached, strips = list(view), {}
    for (kind, edge), depth in gutters.items():
        at = _EDGES.index(edge)
        strip = list(view)
        strip[(at + 2) % 4] = reached[at]
        strip[at] = reached[at] = reached[at] + (depth if at >= 2 else -depth)
        strips[kind, edge] = Box(*strip)
    return strips

"""What marks with straight lines share."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Annotated, Literal

from pydantic import Field

from scaffoldlang.core.geometry import Axis, Box
from scaffoldlang.core.settings import Share, Stroke, Switch
from scaffoldlang.core.shapes import Bars, Shape
from scaffoldlang.marks.base import Drawing, Mark
from scaffoldlang.marks.ink import Backdrop, Ink
from scaffoldlang.marks.surface import Surface

LineWidth = Annotated[Literal["auto"] | Stroke, Field(description="`auto` is 1/400 of the longer side.")]


def span(box: Box, axis: Axis) -> tuple[float, float]:
    return (box.x0, box.x1) if axis == "x" else (box.y0, box.y1)


def with_span(box: Box, axis: Axis, start: float, end: float) -> Box:
    return Box(start, box.y0, end, box.y1) if axis == "x" else Box(box.x0, start, box.x1, end)


def line_pixels(width: LineWidth, surface: Surface) -> int:
    return max(1, round(max(surface.size) / 400 if width == "auto" else width.pixels(surface.size[0])))


class Ruled(Mark):
    lines: Switch = Field(default=True, description="Whether the lines are drawn.")
    line_width: LineWidth = "auto"
    opacity: Share = Field(default=1, description="Of the lines. Labels are always opaque.")

    def thickness(self, surface: Surface) -> int:
        return line_pixels(self.line_width, surface) if self.lines else 0

    def rules(self, surface: Surface, axis: Axis, places: Iterable[float], over: Box) -> tuple[Box, ...]:
        """Lines across `over`, at those `places` along `axis` that are in view."""
        width, (low, high) = line_pixels(self.line_width, surface), span(surface.view, axis)
        starts = (round(place) - width // 2 for place in places if low <= place <= high)
        return tuple(with_span(over, axis, max(low, at), min(high, at + width)) for at in starts)

    def underlay(self, drawing: Drawing, backdrop: Backdrop, inks: Sequence[Ink]) -> Iterable[Shape]:
        if not drawing.bars:
            return
        ink = self.ink(backdrop, drawing.bars, drawing.bars[0].center)
        if casing := self.casing_width(drawing.surface, drawing.font) or int(ink.busy):
            canvas = Box(0, 0, *backdrop.size)
            yield Bars(
                tuple(bar.grow(casing, casing).clip(canvas) for bar in drawing.bars), ink.back, self.opacity
            )
        yield Bars(drawing.bars, ink.color, self.opacity)


class Partition(Ruled):
    """Lines that cut the picture into equal parts."""

    snap: Switch = Field(
        default=False, description="Moves lines to the nearest patch boundary, if the model's is known."
    )

    def cuts(self, surface: Surface, axis: Axis, parts: int) -> list[float]:
        """The edges of the parts, both ends included."""
        start, end = span(surface.area, axis)
        inner = [start + (end - start) * index / parts for index in range(1, parts)]
        if self.snap and surface.patch and surface.area == surface.view:
            snapped = [start, *(round(cut / surface.patch) * surface.patch for cut in inner), end]
            if all(a < b for a, b in pairwise(snapped)):
                return snapped
        return [start, *inner, end]


def in_view(region: Box, surface: Surface) -> bool:
    """A sliver that a crop leaves of a neighbouring part does not count."""
    shown = region.clip(surface.view)
    return all(
        seen > min(whole, view) / 4
        for seen, whole, view in (
            (shown.width, region.width, surface.view.width),
            (shown.height, region.height, surface.view.height),
        )
    )

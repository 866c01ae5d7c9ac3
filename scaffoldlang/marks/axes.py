"""`axes`: ticks and values along the top and left edges."""

import math
from collections.abc import Iterator
from itertools import pairwise

from pydantic import Field

from scaffoldlang.core.geometry import Axis, Box
from scaffoldlang.core.profile import FULL_SCALE
from scaffoldlang.core.settings import Count, Switch
from scaffoldlang.marks.base import Drawing, labels_field
from scaffoldlang.marks.labels import SCHEMES, Labels, Site, in_frame
from scaffoldlang.marks.ruled import Ruled, span, with_span
from scaffoldlang.marks.surface import Edge, Surface, spot, within

_MEANING = {
    "pixels": "in pixels",
    "unit": "as a fraction of the image's width and height",
    "percent": "in per cent of the image's width and height",
    "thousand": "in thousandths of the image's width and height",
}


class Axes(Ruled):
    """Ticks along the top and left edges.

    With `labels: pixel` they show round values in the units of `answer.coordinates`, counted on the canvas.
    Their anchors are then named like `x=100`.
    """

    kind = "axes"
    noun = "tick"
    order = "along the top edge, then down the left edge"

    labels: Labels = labels_field("pixel")
    lines: Switch = Field(default=False, description="Continues each tick across the picture.")
    count: Count = Field(default=10, description="The most steps along a side.")
    gutter: Switch = Field(
        default=True, description="Puts ticks and values in an added margin, where they hide nothing."
    )

    def _ticks(self, surface: Surface, axis: Axis) -> Iterator[tuple[float, str]]:
        """Each tick's place on the canvas, and its value."""
        side = surface.size[axis == "y"]
        full = FULL_SCALE.get(surface.units, side)
        least = max(full / self.count, 1 if surface.units == "pixels" else 0)
        power = 10.0 ** math.floor(math.log10(least))
        step = next(power * n for n in (1, 2, 5, 10) if power * n >= least * 0.999)
        start, end = span(surface.view, axis)
        for index in range(int(full / step * 1.0001) + 1):
            if start <= (place := min(side, index * step * side / full)) <= end and index:
                yield place, f"{index * step:g}"

    def _sites(self, surface: Surface) -> Iterator[tuple[Site, str, str]]:
        """Each tick with its name and the text that is drawn."""
        number = 0
        axes: tuple[Axis, Axis] = "x", "y"
        for axis in axes:
            ticks = list(self._ticks(surface, axis))
            start, end = span(surface.view, axis)
            edges = [start, *((a[0] + b[0]) / 2 for a, b in pairwise(ticks)), end]
            for index, (place, value) in enumerate(ticks):
                number += 1
                point = with_span(surface.view, axis, place, place).center
                region = with_span(surface.view, axis, edges[index], edges[index + 1])
                row, col = (1, index + 2) if axis == "x" else (index + 2, 1)
                site = Site(number, row, col, point, region, axis)
                if self.labels == "pixel":
                    yield site, f"{axis}={value}", value
                else:
                    yield site, self.name(site), in_frame(self.name(site), surface.t)

    def gutters(self, surface: Surface, font: int) -> dict[Edge, int]:
        if not self.gutter:
            return {}
        texts = [text for _, _, text in self._sites(surface)] or ["0"]
        widths, heights = zip(*(self.label_size(text, surface, font) for text in texts), strict=True)
        # The margins lengthen the canvas, so a value may gain a digit.
        spare = round(font * 0.6) if self.labels == "pixel" and surface.units == "pixels" else 0
        return {"left": max(widths) + spare + font // 3, "top": max(heights) + font // 3}

    def lay_out(self, surface: Surface, font: int) -> Drawing:
        view, tick, canvas = surface.view, max(1, font // 3), Box(0, 0, *surface.size)
        top, left = surface.gutters.get((self.kind, "top")), surface.gutters.get((self.kind, "left"))
        x0, y0 = (left.x1 - tick, top.y1 - tick) if top and left else (view.x0, view.y0)
        over = {
            "x": Box(x0, y0, view.x1, view.y1 if self.lines else y0 + tick),
            "y": Box(x0, y0, view.x1 if self.lines else x0 + tick, view.y1),
        }
        tags, bars = [], list[Box]()
        for site, name, text in self._sites(surface):
            (x, y), size = site.point, self.label_size(text, surface, font)
            if site.axis == "x":
                box = spot(x, y0, size, 0.5, 1) if top else spot(x, y0 + tick, size, 0.5, 0)
            else:
                box = spot(x0, y, size, 1, 0.5) if left else spot(x0 + tick, y, size, 0, 0.5)
            tags.append(self.place(surface, site, name, [within(box, canvas)], text))
            assert site.axis
            bars += self.rules(surface, site.axis, [site.point[site.axis == "y"]], over[site.axis])
        cell = view.width / self.count, view.height / self.count
        return Drawing(self, surface, font, tags, cell, bars=tuple(bars))

    @property
    def names_places(self) -> bool:
        return self.labels not in ("pixel", "none")

    def directions(self, drawing: Drawing) -> str:
        return SCHEMES["pixel"].directions if self.labels == "pixel" else super().directions(drawing)

    def in_sequence(self, drawing: Drawing) -> bool:
        return False

    def explain(self, drawing: Drawing) -> str:
        if self.labels != "pixel":
            return f"Ticks run along the top and left edges. {self.explain_labels(drawing)}"
        return (
            "Ticks along the top edge give x, and ticks along the left edge give y, "
            f"{_MEANING[drawing.surface.units]}. {self.directions(drawing)}"
        )

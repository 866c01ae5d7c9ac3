"""`dots`: SCAFFOLD's matrix of labelled dots (Lei et al., 2024)."""

import math
import random
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, product
from typing import Annotated, Literal

from pydantic import Field

from scaffoldlang.core.geometry import Box, Point
from scaffoldlang.core.settings import Stroke, Takes
from scaffoldlang.core.shapes import Disc, Shape
from scaffoldlang.marks.base import Drawing, Tag, count, labels_field
from scaffoldlang.marks.ink import Backdrop, Ink
from scaffoldlang.marks.labels import Labels, Site
from scaffoldlang.marks.lattice import Lattice
from scaffoldlang.marks.surface import Crowded, Surface, spot

_REACH = 0.48
"""How far a dot may stray, in steps. Below a half, it stays in its own region and in order."""
_REDRAWS = 20


class Dots(Lattice):
    """A matrix of labelled dots. A dot's region is all that is nearest to its place before jitter."""

    kind = "dots"
    noun = "dot"
    extra_steps = 1

    labels: Labels = labels_field("cartesian")
    radius: Literal["auto"] | Stroke = Field(
        default="auto", description="`auto` is a sixth of the font size."
    )
    jitter: Annotated[float, Field(strict=True, ge=0, le=0.5), Takes("a number from 0 to 0.5")] = Field(
        default=0,
        description="The sigma of a Gaussian shift of each dot, as a share of the spacing. Shifts are "
        "cut off just short of half a spacing, so that dots stay in order.",
    )

    @property
    def is_random(self) -> bool:
        return self.jitter > 0

    def _radius(self, surface: Surface, font: int) -> float:
        return max(1, font / 6 if self.radius == "auto" else self.radius.pixels(surface.size[0]))

    def _rim(self, surface: Surface, font: int) -> int:
        return self.casing_width(surface, font) or int(self.color == "auto")

    def _gap(self, surface: Surface, font: int) -> int:
        """From a dot's centre to its label."""
        return max(3, math.ceil(self._radius(surface, font)))

    def fits(self, surface: Surface, font: int) -> bool:
        (rows, cols), (across, down) = self.shape(surface.area), self.step(surface.area)
        last = Site(rows * cols, rows, cols, (surface.area.x1 - across, surface.area.y1 - down), surface.area)
        width, height = self.room_for(last, surface, font)
        gap = self._gap(surface, font)
        return across >= width + 2 * gap and down >= max(height, gap) + gap

    def lay_out(self, surface: Surface, font: int) -> Drawing:
        area, (rows, cols), step = surface.area, self.shape(surface.area), self.step(surface.area)
        xs = [area.x0 + area.width * col // (cols + 1) for col in range(1, cols + 1)]
        ys = [area.y0 + area.height * row // (rows + 1) for row in range(1, rows + 1)]
        lefts = [area.x0, *((a + b) / 2 for a, b in pairwise(xs)), area.x1]
        tops = [area.y0, *((a + b) / 2 for a, b in pairwise(ys)), area.y1]
        noise = _Noise(self.jitter, rows * cols, surface.random(self.kind)) if self.jitter else None
        gap, reach = self._gap(surface, font), math.ceil(self._radius(surface, font) - 0.5)
        tags = []
        for index, (row, col) in enumerate(product(range(rows), range(cols))):
            region = Box(lefts[col], tops[row], lefts[col + 1], tops[row + 1])
            points = noise.around((xs[col], ys[row]), index, step, region) if noise else [(xs[col], ys[row])]
            for point in points:
                if not surface.view.holds(point):
                    break
                site = Site(index + 1, row + 1, col + 1, point, region)
                if tag := self._place(surface, font, site, gap, reach):
                    tags.append(tag)
                    break
            else:
                raise Crowded(self.kind)
        if noise and not noise.is_true():
            raise Crowded(self.kind)
        return Drawing(self, surface, font, tags, step, {"rows": rows, "cols": cols})

    def _place(self, surface: Surface, font: int, site: Site, gap: int, reach: int) -> Tag | None:
        x, y = int(site.point[0]), int(site.point[1])
        dot = Box(x - reach, y - reach, x + reach + 1, y + reach + 1)
        if not surface.occupancy.is_free(dot):
            return None
        size = self.room_for(site, surface, font)
        # At the canvas's edge, the label turns to the other side of its dot.
        left, up = x + gap + size[0] > surface.size[0], y + size[1] > surface.size[1]
        try:
            tag = self.place(
                surface, site, self.name(site), [spot(x - gap if left else x + gap, y, size, left, up)]
            )
        except Crowded:
            return None
        surface.occupancy.take(dot)
        return tag

    def probe(self, tag: Tag) -> Point:
        return tag.site.point

    def underlay(self, drawing: Drawing, backdrop: Backdrop, inks: Sequence[Ink]) -> Iterable[Shape]:
        radius, rim = self._radius(drawing.surface, drawing.font), self._rim(drawing.surface, drawing.font)
        for tag, ink in zip(drawing.tags, inks, strict=True):
            x, y = int(tag.site.point[0]), int(tag.site.point[1])
            if rim:
                yield Disc(x, y, radius + rim, ink.back)
            yield Disc(x, y, radius, ink.color)

    def explain(self, drawing: Drawing) -> str:
        rows, cols = count(drawing.facts["rows"], "row"), count(drawing.facts["cols"], "column")
        spread = "roughly in" if self.jitter else "in"
        return f"Dots are spread over the picture {spread} {rows} and {cols}. {self.explain_labels(drawing)}"


class _Noise:
    """Gaussian shifts, in steps, scaled so that their spread on each axis is `sigma` despite the cut-off."""

    def __init__(self, sigma: float, dots: int, rng: random.Random) -> None:
        self.sigma, self.rng = sigma, rng
        self.shifts = list(zip(self._draw(dots), self._draw(dots), strict=True))

    def _draw(self, dots: int) -> list[float]:
        shifts = [self.rng.gauss(0, self.sigma) for _ in range(dots)]
        for _ in range(12):
            gain = self.sigma / (_spread(shifts) or 1)
            shifts = [_cut(shift * gain) for shift in shifts]
        return shifts

    def around(self, home: Point, index: int, step: Point, region: Box) -> Iterator[Point]:
        """A dot's place, then the places it is redrawn at. Mirror images come first: they keep the spread."""
        dx, dy = self.shifts[index]
        mirrored = [(dx, dy), (-dx, dy), (dx, -dy), (-dx, -dy)]
        for attempt in range(_REDRAWS):
            if attempt < len(mirrored):
                dx, dy = mirrored[attempt]
            else:
                dx, dy = (_cut(self.rng.gauss(0, self.sigma)) for _ in "xy")
            x, y = region.grow(-0.1, -0.1).nearest((home[0] + dx * step[0], home[1] + dy * step[1]))
            self.shifts[index] = (x - home[0]) / step[0], (y - home[1]) / step[1]
            yield x, y

    def is_true(self) -> bool:
        """Redrawing has left the spread as it was asked for."""
        spreads = (_spread(axis) for axis in zip(*self.shifts, strict=True))
        return all(abs(spread - self.sigma) <= 0.12 * self.sigma + 1e-9 for spread in spreads)


def _cut(shift: float) -> float:
    return max(-_REACH, min(_REACH, shift))


def _spread(shifts: Sequence[float]) -> float:
    return math.hypot(*shifts) / math.sqrt(len(shifts))

"""`marks`: Set-of-Mark (Yang et al., 2023), on regions that come with the image."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import product
from typing import Literal

from pydantic import Field

from scaffoldlang.core.geometry import Box, Point, Size
from scaffoldlang.core.settings import Share, Switch
from scaffoldlang.core.shapes import BLACK, Area, Bars, Disc, Line, Rgb, Shape
from scaffoldlang.marks.base import Drawing, Mark, Tag, count
from scaffoldlang.marks.ink import Backdrop, Ink, rgb
from scaffoldlang.marks.labels import Labels, Site, check_labels, in_frame
from scaffoldlang.marks.regions import Region
from scaffoldlang.marks.ruled import LineWidth, line_pixels
from scaffoldlang.marks.sheet import Sheet, Unfit, spot, within

_PALETTE = ("#ffe119", "#42d4f4", "#f032e6", "#3cdc4b", "#ff8c1a", "#dcbeff", "#ff5c70", "#aaffc3")
_DOT = 3


class SetOfMark(Mark):
    """Labels the boxes, points or polygons that come with the image (`--marks FILE`), in the order given.

    A label stands at its region's deepest point. If it would hide the region or another label, it moves aside
    and a line leads back.
    """

    kind = "marks"
    noun = "region"
    order = "in no spatial order"

    labels: Labels | Literal["ids"] = Field(  # type: ignore[assignment]
        default="numbers", description="How the labels are named. `ids` shows each region's own `id`."
    )
    plate: Literal["auto"] | Switch = Field(default=True, description="A filled box behind each label.")
    outline: Switch = Field(
        default=True, description="Draws each box or polygon; in its own colour if `color` is `auto`."
    )
    line_width: LineWidth = "auto"
    fill: Share = Field(default=0, description="The opacity of a tint over each region.")

    def name(self, site: Site) -> str:
        if self.labels != "ids":
            return super().name(site)
        try:
            return check_labels(["" if site.id is None else site.id])[0]
        except ValueError as error:
            message = f"the `id` of mark {site.number} cannot be its label: {error}"
            raise Unfit(self.kind, "labels", message, "use `labels: numbers`") from None

    def lay_out(self, sheet: Sheet, font: int) -> Drawing:
        if sheet.regions is None:
            hint = 'pass `--marks FILE` (`marks=` in Python): a JSON list like [{"box": [x0, y0, x1, y1]}]'
            raise Unfit(self.kind, "", "`marks` needs regions to label, and none came with the image", hint)
        sites = []
        for number, region in enumerate(sheet.regions, 1):
            bounds = sheet.transform.box(region.bounds)
            if bounds.overlaps(sheet.view) or sheet.view.encloses(bounds):
                shown = bounds.clip(sheet.view)
                point = shown.nearest(sheet.transform.point(region.point)) if region.rings else shown.center
                sites.append(Site(number, 1, number, point, shown, id=region.id))
        # Labels stray far only once they cannot get smaller.
        rings = 10 if font <= self.font_range(sheet.size)[1] else 2
        tags = []
        for site in sorted(sites, key=lambda site: site.region.width * site.region.height):
            spots = _spots(site, self.room_for(site, sheet, font), sheet.view, rings)
            tags.append(self.place(sheet, site, self.name(site), spots))
        tags.sort(key=lambda tag: tag.site.number)
        cell = sheet.view.width / 8, sheet.view.height / 8
        return Drawing(self, sheet, font, tags, cell, {"count": len(tags)})

    def underlay(self, drawing: Drawing, backdrop: Backdrop, inks: Sequence[Ink]) -> Iterable[Shape]:
        sheet, width = drawing.sheet, line_pixels(self.line_width, drawing.sheet)
        casing = self.casing_width(sheet, drawing.font) or int(self.color == "auto")
        for tag, ink in zip(drawing.tags, inks, strict=True):
            if self.color == "auto":
                ink = Ink(rgb(_PALETTE[(tag.site.number - 1) % len(_PALETTE)]), BLACK)
            region = (sheet.regions or ())[tag.site.number - 1]
            rings = [tuple(map(sheet.transform.point, ring)) for ring in region.rings]
            if self.fill and not region.is_point:
                yield from (Area(ring, ink.color, self.fill) for ring in rings or [tag.site.region.corners])
            for color, extra in [(ink.back, casing)] * bool(casing) + [(ink.color, 0)]:
                yield from self._strokes(tag, region, rings, color, width, extra)

    def _strokes(
        self,
        tag: Tag,
        region: Region,
        rings: Sequence[tuple[Point, ...]],
        color: Rgb,
        width: int,
        extra: int,
    ) -> Iterator[Shape]:
        point = tag.site.point
        if region.is_point:
            yield Disc(int(point[0]), int(point[1]), max(_DOT, width) + extra, color)
        elif self.outline and rings:
            yield from (Line((*ring, ring[0]), width + 2 * extra, color) for ring in rings)
        elif self.outline:
            x0, y0, x1, y1 = Box(*tag.site.region.pixels()).grow(extra, extra)
            depth = width + 2 * extra
            sides = (
                (x0, y0, x1, y0 + depth),
                (x0, y1 - depth, x1, y1),
                (x0, y0, x0 + depth, y1),
                (x1 - depth, y0, x1, y1),
            )
            yield Bars(tuple(Box(*side) for side in sides), color)
        if tag.box and not tag.box.holds(point):
            boxed = self.outline and not rings and not region.is_point
            start = tag.site.region.nearest(tag.box.center) if boxed else point
            yield Line((start, tag.box.nearest(start)), 1 + 2 * extra, color)

    def directions(self, drawing: Drawing) -> str:
        return ""

    def explain(self, drawing: Drawing) -> str:
        if not drawing.tags:
            return "No region of the picture is marked."
        marked = f"The picture has {count(len(drawing.tags), 'marked region')}."
        if not drawing.labelled:
            return marked
        names = [in_frame(tag.name, drawing.sheet.t and "t") for tag in drawing.tags]
        unbroken = drawing.tags[-1].site.number == len(names) > 6 and self.labels in ("numbers", "letters")
        listed = f"{names[0]} to {names[-1]}" if unbroken else ", ".join(names)
        return f"{marked} Each has a label on it, beside it, or at the end of a line from it: {listed}."


def _spots(site: Site, size: Size, view: Box, rings: int) -> Iterator[Box]:
    """On the region if that leaves most of it in sight; then beside it; then ever further off."""
    (x, y), region = site.point, site.region
    if region.width * region.height >= 3 * size[0] * size[1]:
        inside = (spot(x + dx * size[0], y + dy * size[1], size, 0.5, 0.5) for dx, dy in _steps(2))
        yield within(spot(x, y, size, 0.5, 0.5), view)
        yield from filter(region.encloses, inside)
    near = region if region.width or region.height else region.grow(_DOT + 1, _DOT + 1)
    beside = (x, near.y0, 0.5, 1), (x, near.y1, 0.5, 0), (near.x1, y, 0, 0.5), (near.x0, y, 1, 0.5)
    yield from filter(
        view.encloses, (spot(at_x, at_y, size, across, down) for at_x, at_y, across, down in beside)
    )
    for dx, dy in _steps(rings):
        yield within(spot(x + dx * (size[0] + 1), y + dy * (size[1] + 1), size, 0.5, 0.5), view)


@cache
def _steps(rings: int) -> list[tuple[int, int]]:
    """Offsets in label widths and heights, nearest first."""
    steps = product(range(-rings, rings + 1), repeat=2)
    return sorted(
        ((dx, dy) for dx, dy in steps if dx or dy), key=lambda step: 2 * step[0] ** 2 + step[1] ** 2
    )

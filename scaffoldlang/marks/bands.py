"""`rows` and `columns`: labelled bands, as in VISER (Izadi et al., 2025) and Grounding IDs (2025)."""

from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from pydantic import Field

from scaffoldlang.core.geometry import Axis, Box, Size
from scaffoldlang.core.length import Length
from scaffoldlang.core.settings import Conflict, Count, Gap, Switch
from scaffoldlang.marks import base
from scaffoldlang.marks.base import Drawing, labels_field
from scaffoldlang.marks.labels import Labels, Site, in_frame
from scaffoldlang.marks.ruled import Partition, in_view, span, with_span
from scaffoldlang.marks.surface import Edge, Surface, spot

_INSET = 5
"""From the edge of the picture to a label's ink."""


def _side_field(default: Edge) -> Any:
    return Field(default=default, description="The edge that the labels stand at.")


class Bands(Partition):
    axis: ClassVar[Axis]
    """The coordinate that a band fixes."""
    if TYPE_CHECKING:
        side: Edge

    count: Count | Literal["auto"] = Field(
        default="auto", description="How many. `auto` is the length of a list of `labels`, or else 4."
    )
    gutter: Switch | Gap = Field(
        default=False,
        description="Puts the labels in an added margin, where they hide nothing: `true`, or its width.",
    )
    shuffle: Switch = Field(
        default=False, description="Deals the labels out in an order drawn from the seed and image."
    )

    @property
    def _count(self) -> int:
        if self.count != "auto":
            return self.count
        return len(self.labels) if isinstance(self.labels, tuple) else 4

    @property
    def is_random(self) -> bool:
        return self.shuffle

    def conflicts(self) -> Iterator[Conflict]:
        yield from self.label_conflicts(self._count)
        if self.shuffle and self.labels in ("pixel", "cartesian", "chess"):
            yield Conflict("shuffle", f"`{self.labels}` labels state a position, so they cannot be shuffled")

    def _sites(self, surface: Surface) -> list[Site]:
        sites = []
        for number, edges in enumerate(pairwise(self.cuts(surface, self.axis, self._count)), 1):
            band = with_span(surface.area, self.axis, *edges)
            row, col = (number, 1) if self.axis == "y" else (1, number)
            sites.append(Site(number, row, col, band.center, band, self.axis))
        return sites

    def gutters(self, surface: Surface, font: int) -> dict[Edge, int]:
        if isinstance(self.gutter, Length):
            return {self.side: round(self.gutter.pixels(surface.size[0]))} if self.gutter.value else {}
        if not self.gutter or self.labels == "none":
            return {}
        depth = max(self.room_for(site, surface, font)[self.axis == "x"] for site in self._sites(surface))
        return {self.side: depth + max(4, font // 2) + (font if self.labels == "pixel" else 0)}

    def fits(self, surface: Surface, font: int) -> bool:
        start, end = span(surface.area, self.axis)
        return (end - start) / self._count >= 2 * self.thickness(surface) + 1

    def lay_out(self, surface: Surface, font: int) -> Drawing:
        sites = self._sites(surface)
        names = [self.name(site) for site in sites]
        if self.shuffle:
            surface.random(self.kind).shuffle(names)
        strip = surface.gutters.get((self.kind, self.side))
        tags = []
        for site, name in zip(sites, names, strict=True):
            if in_view(site.region, surface):
                size = self.label_size(in_frame(name, surface.t), surface, font)
                tags.append(self.place(surface, site, name, self._spots(surface, site, size, font, strip)))
        cuts = [span(site.region, self.axis)[0] for site in sites[1:]] if self.lines else []
        bars = self.rules(surface, self.axis, cuts, Box.union([surface.view, strip or surface.view]))
        cell = sites[0].region.width, sites[0].region.height
        return Drawing(self, surface, font, tags, cell, {"count": self._count}, bars)

    def _spots(self, surface: Surface, site: Site, size: Size, font: int, strip: Box | None) -> Iterator[Box]:
        """The middle of the band's end; failing that, a little to either side."""
        across: Axis = "x" if self.axis == "y" else "y"
        start, end = span(site.region.clip(surface.view), self.axis)
        lane = with_span(strip or surface.view, self.axis, start, end)
        near, far = span(lane, across)
        inset = max(0, _INSET - self.padding(surface, font))
        depth, share = (far - inset, 1.0) if self.side in ("right", "bottom") else (near + inset, 0.0)
        if strip:
            depth, share = (near + far) / 2, 0.5
        for shift in (0, -1, 1, -2, 2):
            middle = (start + end) / 2 + shift * size[self.axis == "y"]
            box = (
                spot(depth, middle, size, share, 0.5)
                if self.axis == "y"
                else spot(middle, depth, size, 0.5, share)
            )
            if lane.encloses(box):
                yield box

    def in_sequence(self, drawing: Drawing) -> bool:
        return super().in_sequence(drawing) and not self.shuffle

    def explain(self, drawing: Drawing) -> str:
        bands = base.count(self._count, self.noun)
        lines = "Horizontal" if self.axis == "y" else "Vertical"
        how = f"{lines} lines divide the picture into" if drawing.bars else "Think of the picture as"
        where = f" in the {self.side} margin" if self.gutter else f" at the {self.side} edge"
        return f"{how} {bands}. {self.explain_labels(drawing, where)}"


class Rows(Bands):
    """Horizontal bands, each with a label."""

    kind = "rows"
    noun = "row"
    order = "from top to bottom"
    axis = "y"

    labels: Labels = labels_field("letters")
    side: Literal["left", "right"] = _side_field("left")


class Columns(Bands):
    """Vertical bands, each with a label. Together with `rows`, a reply such as `B3` names their crossing."""

    kind = "columns"
    noun = "column"
    order = "from left to right"
    axis = "x"

    side: Literal["top", "bottom"] = _side_field("top")

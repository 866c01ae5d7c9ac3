"""`corners`: a mark that the product lacks. `test_new_kind.py` installs it as another package would."""

from collections.abc import Iterable, Sequence
from itertools import product

from pydantic import Field

from scaffoldlang.plugins import (
    Backdrop,
    Box,
    Disc,
    Drawing,
    Ink,
    Length,
    Mark,
    Shape,
    Site,
    Stroke,
    Surface,
    spot,
)


class Corners(Mark):
    """A labelled pin in each quarter of the picture."""

    kind = "corners"
    noun = "pin"

    head: Stroke = Field(default=Length(4, "px"), description="The radius of a pin's head.")

    def lay_out(self, surface: Surface, font: int) -> Drawing:
        (left, top, *_), width, height = surface.area, surface.area.width / 2, surface.area.height / 2
        tags = []
        for number, (row, col) in enumerate(product((1, 2), repeat=2), 1):
            x, y = left + col * width, top + row * height
            quarter = Box(x - width, y - height, x, y)
            site = Site(number, row, col, quarter.center, quarter)
            if surface.view.holds(site.point):
                beside = spot(site.point[0] + 10, site.point[1], self.room_for(site, surface, font))
                tags.append(self.place(surface, site, self.name(site), [beside]))
        return Drawing(self, surface, font, tags, (width, height))

    def underlay(self, drawing: Drawing, backdrop: Backdrop, inks: Sequence[Ink]) -> Iterable[Shape]:
        for tag, ink in zip(drawing.tags, inks, strict=True):
            x, y = map(int, tag.site.point)
            yield Disc(x, y, self.head.pixels(drawing.surface.size[0]), ink.color)

    def explain(self, drawing: Drawing) -> str:
        return f"Each quarter of the picture has a pin. {self.explain_labels(drawing)}"

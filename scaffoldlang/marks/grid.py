"""`grid`: labelled cells."""

from itertools import product
from typing import Literal

from pydantic import Field

from scaffoldlang.core.geometry import Box
from scaffoldlang.marks.base import Drawing, count, labels_field
from scaffoldlang.marks.labels import Labels, Site
from scaffoldlang.marks.lattice import Lattice, LatticeCount, count_field
from scaffoldlang.marks.ruled import Partition, in_view
from scaffoldlang.marks.surface import Surface, spot

_CORNERS = [(0, 0), (1, 0), (0, 1), (1, 1)]


class Grid(Lattice, Partition):
    """Labelled cells. A cell's point is its centre."""

    kind = "grid"
    noun = "cell"
    extra_steps = 0

    rows: LatticeCount = count_field(4, "rows")
    cols: LatticeCount = count_field(4, "columns")
    labels: Labels = labels_field("chess")
    position: Literal["corner", "center"] = Field(
        default="corner", description="Where a label stands in its cell. It gives way to other marks' labels."
    )

    def _inset(self, surface: Surface) -> int:
        return (self.thickness(surface) + 1) // 2 + 1

    def fits(self, surface: Surface, font: int) -> bool:
        (rows, cols), (across, down) = self.shape(surface.area), self.step(surface.area)
        last = Site(
            rows * cols, rows, cols, (surface.area.x1 - across / 2, surface.area.y1 - down / 2), surface.area
        )
        width, height = self.room_for(last, surface, font)
        return across >= width + 2 * self._inset(surface) and down >= height + 2 * self._inset(surface)

    def lay_out(self, surface: Surface, font: int) -> Drawing:
        rows, cols = self.shape(surface.area)
        xs, ys = self.cuts(surface, "x", cols), self.cuts(surface, "y", rows)
        inset = self._inset(surface)
        places = [(0.5, 0.5), *_CORNERS] if self.position == "center" else [*_CORNERS, (0.5, 0.5)]
        tags = []
        for index, (row, col) in enumerate(product(range(rows), range(cols))):
            cell = Box(xs[col], ys[row], xs[col + 1], ys[row + 1])
            if not in_view(cell, surface):
                continue
            site = Site(index + 1, row + 1, col + 1, cell.center, cell)
            size, inner = self.room_for(site, surface, font), cell.clip(surface.view).grow(-inset, -inset)
            spots = (
                spot(inner.x0 + inner.width * a, inner.y0 + inner.height * d, size, a, d) for a, d in places
            )
            tags.append(self.place(surface, site, self.name(site), filter(cell.encloses, spots)))
        bars = self.rules(surface, "x", xs[1:-1], surface.view) + self.rules(
            surface, "y", ys[1:-1], surface.view
        )
        facts = {"rows": rows, "cols": cols}
        return Drawing(self, surface, font, tags, self.step(surface.area), facts, bars if self.lines else ())

    def explain(self, drawing: Drawing) -> str:
        rows, cols = count(drawing.facts["rows"], "row"), count(drawing.facts["cols"], "column")
        how = "Lines divide the picture into" if drawing.bars else "Think of the picture as"
        return f"{how} a grid of {rows} and {cols}. {self.explain_labels(drawing)}"

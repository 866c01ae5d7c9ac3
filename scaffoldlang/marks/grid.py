"""`grid`: labelled cells."""

from itertools import product
from typing import Literal

from pydantic import Field

from scaffoldlang.core.geometry import Box
from scaffoldlang.marks.base import Drawing, count, labels_field
from scaffoldlang.marks.labels import Labels, Site
from scaffoldlang.marks.lattice import Lattice, LatticeCount, count_field
from scaffoldlang.marks.ruled import Partition, in_view
from scaffoldlang.marks.sheet import Sheet, spot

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

    def _inset(self, sheet: Sheet) -> int:
        return (self.thickness(sheet) + 1) // 2 + 1

    def fits(self, sheet: Sheet, font: int) -> bool:
        (rows, cols), (across, down) = self.shape(sheet.area), self.step(sheet.area)
        last = Site(
            rows * cols, rows, cols, (sheet.area.x1 - across / 2, sheet.area.y1 - down / 2), sheet.area
        )
        width, height = self.room_for(last, sheet, font)
        return across >= width + 2 * self._inset(sheet) and down >= height + 2 * self._inset(sheet)

    def lay_out(self, sheet: Sheet, font: int) -> Drawing:
        rows, cols = self.shape(sheet.area)
        xs, ys = self.cuts(sheet, "x", cols), self.cuts(sheet, "y", rows)
        inset = self._inset(sheet)
        places = [(0.5, 0.5), *_CORNERS] if self.position == "center" else [*_CORNERS, (0.5, 0.5)]
        tags = []
        for index, (row, col) in enumerate(product(range(rows), range(cols))):
            cell = Box(xs[col], ys[row], xs[col + 1], ys[row + 1])
            if not in_view(cell, sheet):
                continue
            site = Site(index + 1, row + 1, col + 1, cell.center, cell)
            size, inner = self.room_for(site, sheet, font), cell.clip(sheet.view).grow(-inset, -inset)
            spots = (
                spot(inner.x0 + inner.width * a, inner.y0 + inner.height * d, size, a, d) for a, d in places
            )
            tags.append(self.place(sheet, site, self.name(site), filter(cell.encloses, spots)))
        bars = self.rules(sheet, "x", xs[1:-1], sheet.view) + self.rules(sheet, "y", ys[1:-1], sheet.view)
        facts = {"rows": rows, "cols": cols}
        return Drawing(self, sheet, font, tags, self.step(sheet.area), facts, bars if self.lines else ())

    def explain(self, drawing: Drawing) -> str:
        rows, cols = count(drawing.facts["rows"], "row"), count(drawing.facts["cols"], "column")
        how = "Lines divide the picture into" if drawing.bars else "Think of the picture as"
        return f"{how} a grid of {rows} and {cols}. {self.explain_labels(drawing)}"

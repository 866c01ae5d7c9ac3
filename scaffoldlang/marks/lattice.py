"""What marks of rows by columns share."""

import math
from collections.abc import Iterator
from typing import ClassVar, Literal

from pydantic import Field

from scaffoldlang.core.geometry import Box
from scaffoldlang.core.settings import Conflict, Count
from scaffoldlang.marks.base import Mark

LatticeCount = Count | Literal["auto"]


def count_field(default: int, what: str) -> LatticeCount:
    description = f"How many {what}. `auto` follows the picture's aspect ratio."
    return Field(default=default, description=description)


class Lattice(Mark):
    extra_steps: ClassVar[int]
    """A side with n places is cut into n + `extra_steps` steps."""

    rows: LatticeCount = count_field(6, "rows")
    cols: LatticeCount = count_field(6, "columns")

    def conflicts(self) -> Iterator[Conflict]:
        if self.rows != "auto" and self.cols != "auto":
            yield from self.label_conflicts(self.rows * self.cols)

    def shape(self, area: Box) -> tuple[int, int]:
        """Rows and columns. `auto` makes steps about square; on both sides, it keeps the default number."""
        aspect, extra = area.width / area.height, self.extra_steps
        if self.rows != "auto":
            return self.rows, _bounded(
                (self.rows + extra) * aspect - extra
            ) if self.cols == "auto" else self.cols
        if self.cols != "auto":
            return _bounded((self.cols + extra) / aspect - extra), self.cols
        usual: int = type(self).model_fields["rows"].default
        rows = min(usual**2, _bounded(usual / math.sqrt(aspect)))
        return rows, _bounded(usual**2 / rows)

    def step(self, area: Box) -> tuple[float, float]:
        rows, cols = self.shape(area)
        return area.width / (cols + self.extra_steps), area.height / (rows + self.extra_steps)


def _bounded(number: float) -> int:
    return max(1, min(100, round(number)))

"""The mark kinds. A new kind is one module and one entry in `KINDS`."""

from scaffoldlang.marks.axes import Axes
from scaffoldlang.marks.bands import Columns, Rows
from scaffoldlang.marks.base import Mark
from scaffoldlang.marks.dots import Dots
from scaffoldlang.marks.grid import Grid
from scaffoldlang.marks.set_of_mark import SetOfMark

# In the order of layout: those whose labels can move least come first.
KINDS: dict[str, type[Mark]] = {mark.kind: mark for mark in (Dots, Axes, Rows, Columns, Grid, SetOfMark)}

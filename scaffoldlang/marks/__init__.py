"""The kinds of mark. A new one is a module and an entry here, or an entry point of another package."""

from scaffoldlang.core.errors import InputError
from scaffoldlang.core.plugins import Registry
from scaffoldlang.marks.axes import Axes
from scaffoldlang.marks.bands import Columns, Rows
from scaffoldlang.marks.base import Mark
from scaffoldlang.marks.dots import Dots
from scaffoldlang.marks.grid import Grid
from scaffoldlang.marks.set_of_mark import SetOfMark


class MarkRegistry(Registry[type[Mark]]):
    def __getitem__(self, name: str) -> type[Mark]:
        mark = super().__getitem__(name)
        if not (isinstance(mark, type) and issubclass(mark, Mark) and getattr(mark, "kind", None) == name):
            raise InputError(
                f"the entry point `{name}` of {self.group} must be a Mark whose `kind` is `{name}`"
            )
        return mark


OWN_KINDS: tuple[type[Mark], ...] = (Dots, Axes, Rows, Columns, Grid, SetOfMark)
"""In the order of layout: those whose labels can move least come first."""
KINDS = MarkRegistry("scaffoldlang.marks", {mark.kind: mark for mark in OWN_KINDS})


def layout_order(mark: Mark) -> tuple[bool, int, str]:
    """Ours come first, then other packages' by name, and last those that are placed by the pixels."""
    return mark.reads_pixels, (*OWN_KINDS, type(mark)).index(type(mark)), mark.kind

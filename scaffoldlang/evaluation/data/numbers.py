"""The numbers in a column. `1.200` is two numbers, and only its column can tell which."""

from collections.abc import Iterable
from typing import Any

from scaffoldlang.evaluation.data.cells import as_text
from scaffoldlang.reading.quantities import Quantity, read_quantity


def as_quantity(value: Any) -> Quantity | None:
    """None unless the whole cell is one number."""
    if isinstance(value, list | tuple | dict) or not (quantity := read_quantity(as_text(value))):
        return None
    if isinstance(value, str | int):
        return quantity
    quantity.readings.pop(",", None)  # a float is no spelling, and leaves no doubt
    return quantity if quantity.readings else None


def readings(value: Any) -> dict[str, float]:
    """The cell's `Quantity.readings`, which are none if it is no number."""
    quantity = as_quantity(value)
    return quantity.readings if quantity else {}


def in_doubt(value: Any) -> bool:
    return len(set(readings(value).values())) > 1


def decimal_mark(column: Iterable[Any]) -> str | None:
    """The one mark that the cells show, as `0,5` and `1.200.000` do."""
    shown = {next(iter(found)) for cell in column if len(found := readings(cell)) == 1}
    return shown.pop() if len(shown) == 1 else None

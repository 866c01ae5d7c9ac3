"""Collects what is wrong with rows, to report it all at once."""

from collections.abc import Iterator
from contextlib import contextmanager

from scaffoldlang.core.errors import InputError
from scaffoldlang.evaluation.data.cells import RowError

_MESSAGES_SHOWN = 100
_PLACES_SHOWN = 10


class Problems:
    def __init__(self) -> None:
        self._places: dict[str, list[str]] = {}
        self._count = 0

    def add(self, where: str, message: str) -> None:
        self._count += 1
        if message in self._places or len(self._places) < _MESSAGES_SHOWN:
            self._places.setdefault(message, []).append(where)

    @contextmanager
    def at(self, where: str) -> Iterator[None]:
        try:
            yield
        except RowError as error:
            self.add(where, str(error))

    def check(self) -> None:
        """Raises InputError if there are any: one line a problem, with the rows that have it."""
        if not self._count:
            return
        lines = [f"{self._count:,} {'row' if self._count == 1 else 'rows'} cannot be used:"]
        for message, (first, *others) in self._places.items():
            file = first.rpartition(", ")[0] + ", "
            places = ", ".join([first, *(other.removeprefix(file) for other in others[: _PLACES_SHOWN - 1])])
            more = f" and {rest:,} more" if (rest := len(others) + 1 - _PLACES_SHOWN) > 0 else ""
            lines.append(f"  {places}{more}: {message}")
        if rest := self._count - sum(map(len, self._places.values())):
            lines.append(f"  and {rest:,} more")
        if any(message.startswith("no image ") for message in self._places):
            lines.append("  hint: image paths are relative to the data file, or to --images DIR")
        raise InputError("\n".join(lines))

"""The syntax tree. Every node remembers where it was written."""

from dataclasses import dataclass
from typing import Any, Literal

from scaffoldlang.core.errors import SourceText, Span

FIELD = "field"
"""The one block that takes a name, as in `field target { ... }`."""

ValueKind = Literal["number", "length", "word", "string", "color", "list", "range"]


@dataclass(frozen=True)
class Value:
    kind: ValueKind
    data: Any
    """A number, a Length, a str, a `range`, or a tuple of Values."""
    span: Span

    @property
    def plain(self) -> Any:
        """The value with no trace of syntax."""
        return tuple(item.plain for item in self.data) if self.kind == "list" else self.data


@dataclass(frozen=True)
class Setting:
    """`key: a | b`. The span runs from the key to the last option."""

    key: str
    options: tuple[Value, ...]
    span: Span
    label: str | None = None
    """The name in `field NAME: none`."""


@dataclass(frozen=True)
class Extends:
    target: Value
    span: Span


@dataclass(frozen=True)
class Group:
    """`name label { entries }`."""

    name: str
    label: str | None
    entries: tuple["Entry", ...]
    span: Span


Entry = Setting | Extends | Group


@dataclass(frozen=True)
class Tree:
    source: SourceText
    entries: tuple[Entry, ...]
    comments: tuple[Span, ...]

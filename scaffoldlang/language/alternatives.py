"""The variants of a document, counted and picked by number, so that none need be listed."""

import math
from bisect import bisect_right
from dataclasses import replace
from itertools import accumulate
from typing import Any, NamedTuple

from scaffoldlang.core.errors import SourceText, Span
from scaffoldlang.core.length import Length
from scaffoldlang.language.document import Document, Layer
from scaffoldlang.language.syntax import Setting, Value


class Axis(NamedTuple):
    """A key with alternatives."""

    kind: str
    setting: Setting
    ends: list[int]
    """How many values the options give, summed up to each option."""

    @property
    def name(self) -> str:
        return f"{self.kind}.{self.setting.key}"

    @property
    def size(self) -> int:
        return self.ends[-1]

    def value(self, index: int) -> Value:
        at = bisect_right(self.ends, index)
        option = self.setting.options[at]
        if option.kind != "range":
            return option
        return Value("number", option.data[index - self.ends[at]], option.span)


class Branch(NamedTuple):
    """A named variant (or the whole of a document without any), with its inline alternatives."""

    name: str | None
    layer: Layer
    axes: list[Axis]

    @property
    def size(self) -> int:
        return math.prod(axis.size for axis in self.axes)


class Space:
    """Variants are numbered in the order written, with the last key changing fastest."""

    def __init__(self, document: Document) -> None:
        known: dict[int, Axis] = {}
        self.branches = [
            Branch(name, layer, _axes(layer, known)) for name, layer in document.layers().items()
        ]
        self._ends = list(accumulate(branch.size for branch in self.branches))
        self.size = self._ends[-1]

    def pick(self, index: int) -> tuple[dict[str, Any], Layer]:
        """What variant `index` chose, as JSON values, and its blocks."""
        at = bisect_right(self._ends, index)
        name, blocks, axes = self.branches[at]
        index -= self._ends[at - 1] if at else 0
        layer, chosen = dict(blocks), {}
        for axis in reversed(axes):
            index, digit = divmod(index, axis.size)
            value, section = axis.value(digit), layer[axis.kind]
            setting = replace(axis.setting, options=(value,))
            layer[axis.kind] = replace(section, settings={**section.settings, setting.key: setting})
            chosen[axis.name] = _json(value)
        return ({"variant": name} if name else {}) | dict(reversed(chosen.items())), layer

    @property
    def widest(self) -> Span:
        """The place to blame for the size of the space."""
        axes = [axis for branch in self.branches for axis in branch.axes]
        if axes:
            return max(axes, key=lambda axis: axis.size).setting.span
        spans = (section.span for branch in reversed(self.branches) for section in branch.layer.values())
        return next(spans, Span(SourceText("<spec>", ""), 0, 0))


def _axes(layer: Layer, known: dict[int, Axis]) -> list[Axis]:
    """`known` spares each named variant from counting the base's alternatives again."""
    axes = []
    for kind, section in layer.items():
        for setting in section.settings.values():
            if len(setting.options) > 1 or setting.options[0].kind == "range":
                if id(setting) not in known:
                    sizes = (len(option.data) if option.kind == "range" else 1 for option in setting.options)
                    known[id(setting)] = Axis(kind, setting, list(accumulate(sizes)))
                axes.append(known[id(setting)])
    return axes


def _json(value: Value) -> Any:
    if value.kind == "list":
        return [_json(item) for item in value.data]
    if value.kind == "word" and value.data in ("true", "false"):
        return value.data == "true"
    return str(value.data) if isinstance(value.data, Length) else value.data

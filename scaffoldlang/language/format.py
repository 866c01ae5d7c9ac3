"""Trees and documents back to text."""

import json
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from scaffoldlang.language.document import Document, Layer, as_written, in_force
from scaffoldlang.language.parse import dedent
from scaffoldlang.language.syntax import Entry, Extends, Group, Setting, Tree, Value

_INDENT = "  "
_WIDTH = 100
Node = TypeVar("Node", bound=Entry | Value)


def format_value(value: Value, indent: str = "") -> str:
    """On one line, except for a string of several lines."""
    if value.kind == "list":
        return f"[{', '.join(format_value(item, indent) for item in value.data)}]"
    if value.kind == "range":
        return f"{value.data.start}..{value.data.stop - 1}"
    if value.kind != "string":
        return str(value.data)
    text: str = value.data
    if "\n" in text or value.span.text.startswith('"""'):
        body = "".join(f"{indent}{_INDENT}{line}\n" if line else "\n" for line in text.split("\n"))
        raw = f"\n{body}{indent}"
        if dedent(raw) == text and '"""' not in text and "\r" not in text:
            return f'"""{raw}"""'
    return json.dumps(text, ensure_ascii=False)


def _setting(setting: Setting, indent: str) -> str:
    return f"{_head(setting)}: {' | '.join(format_value(option, indent) for option in setting.options)}"


def format_document(document: Document) -> str:
    """A file that stands alone and means what `document` means."""

    def blocks(layer: Layer, indent: str) -> Iterator[str]:
        for name, section in layer.items():
            kind, inner = as_written(name), indent + _INDENT
            lines = "".join(f"{inner}{_setting(setting, inner)}\n" for setting in section.settings.values())
            if section.removed:
                yield f"{indent}{kind}: none\n"
            else:
                yield f"{indent}{kind} {{\n{lines}{indent}}}\n" if lines else f"{indent}{kind} {{}}\n"

    parts = list(blocks(in_force(document.base), ""))
    for name, layer in document.variants.items():
        body = "".join(blocks(layer, _INDENT))
        parts.append(f"variant {name} {{\n{body}}}\n" if body else f"variant {name} {{}}\n")
    return "\n".join(parts)


def format_tree(tree: Tree) -> str:
    """The file in standard form. Comments, single blank lines and short one-line blocks are kept."""
    printer = _Printer(tree)
    printer.sequence(tree.entries, printer.entry, "", len(tree.source.text))
    return "".join(f"{''.join(line)}\n" for line in printer.lines)


class _Printer:
    def __init__(self, tree: Tree) -> None:
        self.text = tree.source.text
        self.comments = deque(tree.comments)
        self.lines: list[list[str]] = []
        """Each in pieces, so that adding to a long one does not copy it."""
        self.fresh = True
        """Nothing has been written yet in the current block or list."""
        self.commented = False
        """The last line ends in a comment."""

    def sequence(
        self, nodes: Iterable[Node], write: Callable[[Node, str], None], indent: str, end: int
    ) -> None:
        self.fresh = True
        for node in nodes:
            self.flush(node.span.start, indent)
            self.begin(node.span.start, indent)
            write(node, indent)
        self.flush(end, indent)

    def add(self, text: str) -> None:
        self.lines[-1].append(text)

    def before(self, position: int) -> str:
        return self.text[max(0, position - 200) : position]

    def begin(self, position: int, indent: str) -> None:
        if not self.fresh and re.search(r"\n[ \t]*\n[ \t]*\Z", self.before(position)):
            self.lines.append([])
        self.lines.append([indent])
        self.fresh = self.commented = False

    def flush(self, position: int, indent: str) -> None:
        while self.comments and self.comments[0].start < position:
            comment = self.comments.popleft()
            if self.lines and not self.commented and self.before(comment.start).rpartition("\n")[2].strip():
                self.add(" ")
            else:
                self.begin(comment.start, indent)
            self.add(comment.text)
            self.commented = True

    def close(self, indent: str, bracket: str) -> None:
        self.lines.append([indent, bracket])
        self.fresh = self.commented = False

    def entry(self, entry: Entry, indent: str) -> None:
        if isinstance(entry, Setting):
            self.add(f"{_head(entry)}: ")
            for at, option in enumerate(entry.options):
                self.add(" | " if at else "")
                self.value(option, indent)
            return
        short = _one_line(entry)
        if isinstance(entry, Extends) or not (
            "\n" in entry.span.text or "\n" in short or len(indent + short) > _WIDTH
        ):
            self.add(short)
            return
        self.add(f"{_head(entry)} {{")
        self.sequence(entry.entries, self.entry, indent + _INDENT, entry.span.end)
        self.close(indent, "}")

    def value(self, value: Value, indent: str) -> None:
        several = value.kind == "list" and "\n" in value.span.text + format_value(value)
        if not several:
            self.add(format_value(value, indent))
            return
        self.add("[")
        self.sequence(value.data, self.item, indent + _INDENT, value.span.end)
        self.close(indent, "]")

    def item(self, value: Value, indent: str) -> None:
        self.value(value, indent)
        self.add(",")


def _head(entry: Group | Setting) -> str:
    name = entry.name if isinstance(entry, Group) else entry.key
    return f"{name} {entry.label}" if entry.label else name


def _one_line(entry: Entry) -> str:
    if isinstance(entry, Setting):
        return _setting(entry, "")
    if isinstance(entry, Extends):
        return f"extends {json.dumps(entry.target.data, ensure_ascii=False)}"
    body = ", ".join(map(_one_line, entry.entries))
    return f"{_head(entry)} {{ {body} }}" if body else f"{_head(entry)} {{}}"

"""The errors that users see, and the places in a spec that they point to."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from scaffoldlang.core.lazy import lazy

MAX_DIAGNOSTICS = 50


@dataclass(frozen=True)
class SourceText:
    """A text that a spec was read from: a file, a preset or a `--set` argument."""

    name: str
    text: str = field(repr=False)

    @lazy
    def line_starts(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer("\n", self.text))]


@dataclass(frozen=True)
class Span:
    """The characters `start` to `end` of a source."""

    source: SourceText
    start: int
    end: int

    @property
    def line(self) -> int:
        """Counts from 1."""
        return bisect_right(self.source.line_starts, self.start)

    @property
    def column(self) -> int:
        """Counts characters from 1."""
        return self.start - self.source.line_starts[self.line - 1] + 1

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]


@dataclass(frozen=True)
class Diagnostic:
    """One problem in a spec."""

    message: str
    span: Span | None = None
    hint: str | None = None
    severity: Literal["error", "warning"] = "error"

    def __str__(self) -> str:
        lines = [f"{self.severity}: {self.message}"]
        if span := self.span:
            lines[0] = f"{span.source.name}:{span.line}:{span.column}: {lines[0]}"
            skipped = max(0, span.column - 80)
            shown = span.source.text[span.start - span.column + 1 + skipped :][:120].partition("\n")[0]
            lines.append(f"  {span.line} | {shown}")
            lines.append(f"  {' ' * len(str(span.line))} | {' ' * (span.column - 1 - skipped)}^")
        if self.hint:
            lines.append(f"  hint: {self.hint}")
        return "\n".join(map(_printable, lines))


def _printable(line: str) -> str:
    """A stranger's spec must not be able to flood the terminal, or send it control codes."""
    short = line if len(line) <= 600 else f"{line[:300]} ... {line[-200:]}"
    return "".join(c if c.isprintable() else " " for c in short)


class ScaffoldError(Exception):
    """The work failed. The command line prints the message and exits with 1."""


class InputError(ScaffoldError, ValueError):
    """What the user gave is wrong. The command line prints the message and exits with 2."""


class PictureError(InputError):
    """An image cannot be read."""


class SpecError(InputError):
    """The first problems in a spec."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        self.diagnostics = tuple(dict.fromkeys(diagnostics))[:MAX_DIAGNOSTICS]
        super().__init__("\n".join(map(str, self.diagnostics)))

    def in_variant(self, name: str) -> "SpecError":
        """The same error, saying which variant of a space it arose in."""
        named = (replace(each, message=f"{each.message} (in {name})") for each in self.diagnostics)
        return type(self)(*named) if name else self

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self.diagnostics


class LayoutError(SpecError):
    """A valid spec cannot be drawn on this image."""


def one_of(words: Iterable[str]) -> str:
    """Joins words as "a, b or c"."""
    *head, last = words
    return f"{', '.join(head)} or {last}" if head else last


def suggest(word: str, known: Iterable[str]) -> str:
    """A hint for a name that is not known: the nearest one, or else all of them."""
    from difflib import get_close_matches

    names = list(known)
    if close := get_close_matches(word.lower()[:100], names, n=1, cutoff=0.7):
        return f"did you mean `{close[0]}`?"
    return f"use {one_of(f'`{name}`' for name in names[:40])}" if names else "there is none to choose from"

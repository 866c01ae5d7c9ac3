"""Where the cursor stands in a spec that may be half-typed, found from the grammar's own tokens."""

import re
from dataclasses import dataclass, field
from functools import cache

from scaffoldlang.language.parse import scaf_parser

_UNCLOSED = {"OPEN_RAW_STRING": r'"""[\s\S]*', "OPEN_STRING": r'"[^\n]*'}


@dataclass
class Scope:
    """The top level, a variant or a block."""

    name: str = ""
    entries: dict[str, int] = field(default_factory=dict)
    """The names set in it, and where each first starts."""


@dataclass
class Cursor:
    text: str
    offset: int
    scope: Scope
    key: str | None
    """The key whose value is due here, or `extends`. None where a name is due."""
    start: int
    end: int
    """The word, string or comment that the cursor is in or right after. Empty if there is none."""
    kind: str = ""
    """The type of that token."""
    leads: bool = False
    """Nothing of its entry comes before it."""

    @property
    def word(self) -> str:
        return self.text[self.start : self.end]

    @property
    def in_string(self) -> bool:
        return self.kind.endswith("STRING")


@cache
def _token() -> re.Pattern[str]:
    """Unlike Lark's lexer, searching with this goes on after a character that it does not know."""
    lark = scaf_parser()
    terminals = sorted(lark.terminals, key=lambda each: (-each.priority, -each.pattern.max_width))
    patterns = {
        each.name: each.pattern.to_regexp() for each in terminals if each.name not in lark.lexer_conf.ignore
    }
    return re.compile("|".join(f"(?P<{name}>{pattern})" for name, pattern in (patterns | _UNCLOSED).items()))


def cursor_at(text: str, offset: int) -> Cursor:
    scopes, entry, lists = [Scope()], list[str](), 0
    cursor: Cursor | None = None
    for token in _token().finditer(f"{text}\n"):
        word, kind, (start, end) = token[0], token.lastgroup or "", token.span()
        is_word = kind in ("NAME", "NUMBER", "LENGTH", "COLOR") or kind in _UNCLOSED
        if cursor is None and (offset < end or (is_word and offset == end)):
            key = entry[0] if entry[:1] == ["extends"] or entry[1:2] == [":"] else None
            here = (start <= offset and is_word) or start < offset
            span = (start, min(end, len(text)), kind) if here else (offset, offset, "")
            cursor = Cursor(text, offset, scopes[-1], key, *span, leads=not entry)
        # The rest is read too, for the entries that follow the cursor in its scope.
        if word == "{":
            scopes.append(Scope(entry[0] if entry else "?"))
            entry, lists = [], 0
        elif word == "}":
            scopes, entry, lists = scopes[:-1] or scopes, [], 0
        elif word == ":" and lists:  # the list before this key was never closed
            entry, lists = [entry[-1], word], 0
        elif word != "," and kind != "_NEWLINE":
            if not entry:
                scopes[-1].entries.setdefault(word, start)
            entry.append(word)
            lists = max(0, lists + (word == "[") - (word == "]"))
        elif not lists and entry[-1:] != ["|"]:
            entry = []
    return cursor or Cursor(text, offset, scopes[-1], None, offset, offset)

"""Syntax errors, explained by what people really type."""

import re
from collections.abc import Sequence

from scaffoldlang.core.errors import Diagnostic, SourceText, Span

# What stands before the error on its line, what stands from the error on, and the hint. First match wins.
_HABITS = [
    (r"[\[,]\s*", r"(#[,\]\s]|[&@$%+*!?])", 'put symbols in quotes: `["&", "#"]`'),
    (r"", r"(#|/\*|--)", "comments start with `//`"),
    (r"#\w+\s*", r"", "comments start with `//`"),
    (r"", r"[\u201c\u201d\u2018\u2019\u201e]", 'use straight quotes, "like these", not curly ones'),
    (r"", r"'", 'strings take double quotes: "text"'),
    (r"", r'"""', 'close this string with `"""`'),
    (r"\d\s+", r"(px\b|%)", "write the unit right after the number: `2px`, `2.5%`"),
    (r"\d", r"x\d", "set the two numbers apart: `rows: 6, cols: 6`"),
    (r"\d", r"[A-Za-z]", "the units are `px` and `%`"),
    (r"\d\s*", r"(-\s*\d|to\b)", "a range has two dots: `3..7`"),
    (r":\s*\d+,", r"\d", "decimals take a point (`0.25`); alternatives take a bar (`3 | 4`)"),
    (r"(px|%)", r"\.\.", "a range takes whole numbers; list lengths as `2px | 4px`"),
    (r"extends\s*", r"[:=]", 'write `extends "name"`, with no colon'),
    (r"extends\s+[\w-]*", r"[./]", 'put the path in quotes: `extends "base.scaf"`'),
    (r"", r"=", "write `key: value`"),
    (r"", r";", "end an entry with a new line or a comma"),
    (r"^\s*[A-Za-z_]+", r"\.\w", "keys go inside their block: `dots { rows: 4 }`"),
    (r":\s*", r"\{", "a block takes no colon: `dots { rows: 4 }`"),
    (r":\s*", r"\(", "lists take square brackets, colours are written `#rrggbb`, and text goes in quotes"),
    (r"^\s*\w+:\s*", r"(//.*)?$", "give a value on the same line; blocks take braces: `dots { rows: 4 }`"),
    (r":\s*\S.*\s", r"\w+\s*:", "end an entry with a new line or a comma"),
    (r"^\s*\w+( \w+)?\s*", r"(//.*)?$", "write `key: value`, or open the block with `{` on the same line"),
    (r"(^|[{,])\s*\w+\s+", r'([\d\["]|#\w)', "put a colon after the key: `key: value`"),
    (r"", r'"([^"\\]|\\.)*$', 'close this string on its line, or use """ for several lines'),
    (r":\s*\w+\s*", r"[\w.,?]", 'put text in quotes: "like this"'),
]


def explain_syntax_error(source: SourceText, position: int, unclosed: Sequence[Span]) -> Diagnostic:
    """`unclosed` holds the brackets that were open at `position`."""
    text = source.text
    if unclosed and not text[position:].strip():
        bracket = unclosed[-1]
        closer = "}" if bracket.text == "{" else "]"
        return Diagnostic(f"this `{bracket.text}` is never closed", bracket, f"add `{closer}`")
    before = text[max(text.rfind("\n", 0, position) + 1, position - 200) : position]
    after = text[position : position + 200].partition("\n")[0]
    found = re.match(r'\w{1,30}|"""|\S', after)
    what = f"`{found[0]}`" if found and not after.startswith("//") else "end of line"
    if found and not found[0].isprintable():
        what = f"character U+{ord(found[0]):04X}"
    hints = (hint for head, tail, hint in _HABITS if re.search(f"{head}$", before) and re.match(tail, after))
    hint = next(hints, None)
    if unclosed and unclosed[-1].text == "[" and what in ("`}`", "`:`"):
        hint = f"close the list on line {unclosed[-1].line} with `]`"
    return Diagnostic(
        f"unexpected {what}", Span(source, position, position + len(found[0] if found else "")), hint
    )

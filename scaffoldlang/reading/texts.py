"""Reading a text, and the entries of a list."""

import re
from collections.abc import Callable
from typing import TypeVar

from scaffoldlang.marks.labels import SYMBOLS
from scaffoldlang.reading.markup import without_emphasis
from scaffoldlang.reading.prose import Prose
from scaffoldlang.reading.stance import cannot_tell, gives_up, is_nothing
from scaffoldlang.reading.statements import Sought, Statement

T = TypeVar("T")

TEXT = Sought()
LIST = Sought(frozenset({"item", "object", "list", "result", "value", "choice", "option", "number"}))

_ANSWER_LINE = re.compile(r"\W{0,4}(?:final )?answer ?: ?(\S.*)", re.I)
_HEADING = re.compile(r"```\w*|^[^\n,]{0,200}:[ *]*$", re.M)
_BULLET = re.compile(r"^\s*(?:[-*•]\s|\d+[.)]\s|and\s)")
_LABEL = re.compile(
    rf"^\W{{0,2}}?(?:(?i:row|column|cell|region|dot|mark) \S{{1,8}}?|[{re.escape(SYMBOLS)}]{{1,3}})\**:\**\s"
)
_COMMA = r",(?!\s?\w{1,32}(?:,\s?\w{1,32})?\))"  # a comma within (3,4) divides nothing
_GROUPED = re.compile(r"(?<![\d,.])\d{1,3}(?:,\d{3}){1,4}(?!,?\d)")


def read_text(statement: Statement) -> str | None:
    """What is marked, or what a closing line gives after "Answer:", or else the whole reply."""
    if statement.marked is None:
        last = _ANSWER_LINE.fullmatch(without_emphasis(statement.text.rpartition("\n")[2]))
        return (last[1].strip() if last else statement.text) or None
    parts = list(dict.fromkeys(without_emphasis(part) if "\\" in part else part for part in statement.marked))
    return None if statement.either and len(parts) > 1 else ", ".join(parts) or None


def read_list(statement: Statement, read_entry: Callable[[Statement], T | None]) -> list[T] | None:
    """The list's entries, if every one of them can be read."""
    if statement.marked is None:
        text = "" if gives_up(statement.text) else statement.text
        declared = Prose(text).declared if "\n" not in text else ""
        parts = [declared or text] if text else []
    else:
        parts = distinct_parts(statement)
    if not parts or any(map(cannot_tell, parts)):
        return None
    entries = [entry for part in parts if not is_nothing(part) for entry in split_entries(part)]
    values = [read_entry(Statement(entry, (entry,))) for entry in entries]
    if values and values[-1] is None:  # as in "A, C and D"
        values[-1:] = [read_entry(Statement(entry, (entry,))) for entry in entries[-1].split(" and ", 1)]
    return None if None in values else [value for value in values if value is not None]


def distinct_parts(statement: Statement) -> list[str]:
    """The marked parts of a list. A list that is said twice counts once, and alternatives not at all."""
    parts = list(statement.marked or ())
    if len(set(parts)) == 1 and ("," in parts[0] or statement.either):
        return parts[:1]
    return [] if statement.either else parts


def split_entries(text: str) -> list[str]:
    """The entries of a list, on one line or many, without headings, labels, bullets and quotes."""
    text = _HEADING.sub("", text)
    if re.search(r"[,;]\s|\n|[$€£]", text):  # then a comma with no space after it groups thousands
        text = _GROUPED.sub(lambda number: number[0].replace(",", "\0"), text)
    entries = (_BULLET.sub("", entry).replace("\0", ",") for entry in re.split(rf"[;\n]|{_COMMA}", text))
    unlabelled = ((entry, _LABEL.sub("", entry.strip())) for entry in entries)
    kept = (rest for entry, rest in unlabelled if rest == entry.strip() or not is_nothing(rest))
    cleaned = (entry.lstrip(" \t\"'`*[").rstrip(" \t\r.\"'`*]") for entry in kept)
    return [entry for entry in cleaned if entry]

"""Reading a text, and the entries of a list."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from scaffoldlang.marks.labels import SYMBOLS
from scaffoldlang.reading.fields import Sought
from scaffoldlang.reading.markup import without_emphasis
from scaffoldlang.reading.prose import Prose, clauses_of, sentences_of
from scaffoldlang.reading.revisions import split_at_second_thoughts, takes_back
from scaffoldlang.reading.stance import cannot_tell, denies, gives_up, is_nothing, says_there_is_none
from scaffoldlang.reading.statements import Statement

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
_QUOTED = r"""\"(?:[^"\\\n]|\\.){0,500}+"|'(?:[^'\\\n]|\\.){0,500}+'"""
_QUOTED_ENTRIES = re.compile(rf"[\s\[]*+(?:(?:{_QUOTED})[\s,]*+)++[\s\].]*+")
_ARRAY = re.compile(rf"\[\s*+(?:(?:{_QUOTED})[\s,]*+)++\]")
_GLOSS = re.compile(
    r"^(\s{0,8}(?:[-*•]|\d+[.)]) (?!\W{0,2}(?i:row|column|cell) )[^\n]{1,60}?) [-\u2014] [a-z].*"
)
_COURTESY = re.compile(
    r"\W{0,4}(?:(?:I )?hope (?:this|that)|let me know|feel free|enjoy!|thanks[!.]|please let|would you like"
    r"|do you (?:want"
    r"|need)"
    r"|is there anything|if you (?:need|want|have)|(?:sure|certainly|of course)[!.]$|here (?:is"
    r"|are)\b[^:,]*$|note:)",
    re.I,
)
_SPEAKS = re.compile(r"\b(?:is|are|was|were|I (?:can |also )?(?:see|found)|shows|contains|includes?)\b")
_LEAD = re.compile(
    r"(?:[Tt]here (?:is|are)|I (?:can )?(?:see|found)|[^,]{1,80}?\b(?:(?P<is>is|was)|are|were|shows|contains"
    r"|includes?))(?:[^,:]{0,60}:)? "
)
_TITLE = re.compile(r"^\W{0,2}[A-Za-z ]{1,30}s\W{0,2}:\W{0,2} (?=[^:]*$)")
_SCENE = re.compile(r" (?:visible )?(?:in|on) (?:the|this) (?:image|picture|photo|screen)\W*$")
_GROUPED = re.compile(r"(?<![\d,.])\d{1,3}(?:,\d{3}){1,4}(?!,?\d)")


def _unescaped(text: str) -> str:
    with suppress(ValueError):
        return str(json.loads(f'"{text}"'))
    return text.replace("\\'", "'")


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
        entries = _listed(statement.text)
    elif (parts := distinct_parts(statement)) and not any(map(cannot_tell, parts)):
        entries = [entry for part in parts if not _is_empty(part) for entry in split_entries(part)]
    else:
        entries = None
    if entries is None:
        return None
    values = [read_entry(Statement(entry, (entry,))) for entry in entries]
    if values and values[-1] is None:  # as in "A, C and D"
        values[-1:] = [read_entry(Statement(entry, (entry,))) for entry in entries[-1].split(" and ", 1)]
    if len(values) == 1 and isinstance(values[0], int) and re.search(r"\d \d", entries[0]):
        return None  # `100 200` may be one number or two
    return None if None in values else [value for value in values if value is not None]


def _is_empty(text: str) -> bool:
    """Whether the text is only "none", or one clause such as "There are no fruits"."""
    return is_nothing(text) or (says_there_is_none(text) and len(clauses_of(text)) == 1 and "," not in text)


def _listed(text: str) -> list[str] | None:
    """The entries of a reply that marks none: those of its array, its bullets, its lines or its sentence."""
    if not text or cannot_tell(text):
        return None
    if _is_empty(text):
        return []
    rest = split_at_second_thoughts(text)[1]
    if gives_up(text) or (rest and takes_back(f". {rest}")):
        return None
    if len(arrays := _ARRAY.findall(text)) == 1:
        return split_entries(arrays[0])
    lines = [line for line in _HEADING.sub("", text).splitlines() if line.strip()]
    if last := _ANSWER_LINE.fullmatch(without_emphasis(lines[-1]) if lines else ""):
        return [] if _is_empty(last[1]) else _in_words(last[1])
    bullets = [line for line in lines if _BULLET.match(line) or _LABEL.match(line.strip())]
    if bullets and (len(bullets) > 1 or _BULLET.match(bullets[0])):
        return split_entries("\n".join(_GLOSS.sub(r"\1", line) for line in bullets))
    if declared := (Prose(text).declared if len(lines) == 1 else ""):
        return _in_words(declared)
    said = [each for each in sentences_of("\n".join(lines)) if not _COURTESY.match(each)]
    spoken = [each for each in said if _SPEAKS.search(each)]
    if not spoken:
        whole = "\n".join(line for line in lines if not _COURTESY.match(line))
        if len(said) == 1 and "," in said[0]:
            return _in_words(said[0] if bullets else _TITLE.sub("", said[0]))
        return split_entries(whole if len(said) != 1 else said[0]) if said else None
    if len(spoken) < len(said):  # bare entries, with a sentence about them
        bare = [line for line in lines if not _SPEAKS.search(line) and not _COURTESY.match(line)]
        return split_entries("\n".join(bare)) if len(bare) > 1 or (bare and "," in bare[0]) else None
    lead = _LEAD.match(said[0]) if len(said) == 1 and not denies(said[0]) else None
    if not lead:
        return None
    entries = _in_words(_SCENE.sub("", said[0][lead.end() :]))
    # "The picture is too blurry" has the form of a list of one.
    return None if (lead["is"] and len(entries) < 2) or any(map(_SPEAKS.search, entries)) else entries


def _in_words(text: str) -> list[str]:
    """The entries of a list in a sentence, whose last two are joined by "and"."""
    entries = split_entries(text)
    if not entries or ", and " in text or _ARRAY.search(text):
        return entries
    return [*entries[:-1], *entries[-1].split(" and ", 1)]


def distinct_parts(statement: Statement) -> list[str]:
    """The marked parts of a list. A list that is said twice counts once, and alternatives not at all."""
    parts = list(statement.marked or ())
    if len(set(parts)) == 1 and ("," in parts[0] or statement.either):
        return parts[:1]
    return [] if statement.either else parts


def split_entries(text: str) -> list[str]:
    """The entries of a list, on one line or many, without headings, labels, bullets and quotes."""
    text = _HEADING.sub("", text)
    if _QUOTED_ENTRIES.fullmatch(text):  # then a comma within quotes divides nothing
        return [entry for quoted in re.findall(_QUOTED, text) if (entry := _unescaped(quoted[1:-1]).strip())]
    if re.search(r"[,;]\s|\n|[$€£]", text):  # then a comma with no space after it groups thousands
        text = _GROUPED.sub(lambda number: number[0].replace(",", "\0"), text)
    entries = (_BULLET.sub("", entry).replace("\0", ",") for entry in re.split(rf"[;\n]|{_COMMA}", text))
    unlabelled = ((entry, _LABEL.sub("", entry.strip())) for entry in entries)
    kept = (rest for entry, rest in unlabelled if rest == entry.strip() or not is_nothing(rest))
    cleaned = (entry.lstrip(" \t\"'`*[").rstrip(" \t\r.\"'`*]") for entry in kept)
    return [entry for entry in cleaned if entry]

"""The second stage of reading: where a reply states its answer."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from scaffoldlang.reading.markup import plain_punctuation
from scaffoldlang.reading.prose import clauses_of, is_conditional, sentences_of
from scaffoldlang.reading.records import JsonRecord, find_records, key_words, objects_in
from scaffoldlang.reading.stance import NO_ANSWER, NOT_FOUND, denies
from scaffoldlang.reading.thinking import without_thinking

T = TypeVar("T")

MAX_REPLY = 200_000
"""Of a longer reply, this many characters at the end are read."""

_ECHO = re.compile(r"\[\[[.\u2026][.\u2026, ]{0,12}\]\]")
_TAGS = (
    ("<answer>", "</answer>"),
    ("<|begin_of_box|>", "<|end_of_box|>"),
    ("<final_answer>", "</final_answer>"),
)
_BOX_OR_BRACE = re.compile(r"\\(?:boxed|fbox) ?\{|[{}]")
_REJECTS = re.compile(
    r"(?:\bnot|n't|\bnever|\binstead of|\brather than)(?: (?:be|choose|pick|select))?[\s*$(\\]{0,4}$", re.I
)
_OR = re.compile(r"\bor\b|^\W*/\W*$", re.I)
_SETTLES = re.compile(r"\b(answer|final|finally|actually|so|therefore|thus|wait|correct\w*)\b", re.I)
_REVISES = re.compile(r"\b(total|sum|but|instead|again)\b|=|->", re.I)
_RECALLS = re.compile(
    r"\b(?:previous(?:ly)?|earlier|last (?:step|action|time)|example|I (?:did|tried))\b", re.I
)
_TAKES_BACK = re.compile(
    r"(?:^|[.!\n])\W{0,8}(?:actually|wait[,.!]|no[,.!]|instead|correction|sorry|oops"
    r"|on second thought|or\b|if\b)",
    re.I,
)
COMMENTARY = frozenset(
    key_words(
        "analysis reason reasoning rationale thought thinking explanation description observation summary "
        "note comment confidence probability score step page alternative previous image unit question"
    )
)
_PRESENCE = frozenset(key_words("found visible present exists"))


class Sought(NamedTuple):
    """What the second stage has to know of the type of answer."""

    keys: frozenset[str] = frozenset()
    """Words in the names of the fields that hold such an answer, besides `answer`."""
    action: bool = False
    """The answer is a place, which will be acted on, so any doubt leaves it unread."""
    keeps_keys: bool = False
    """The fields' names carry meaning, as `x` and `y` do, so an object is passed on whole."""


class Statement(NamedTuple):
    """Where a reply states its answer."""

    text: str
    """The whole reply, less its thinking."""
    marked: tuple[str, ...] | None = None
    """What markers or fields set apart as the answer. None for prose, and empty if all was taken back."""
    either: bool = False
    """The marked answers are alternatives, not the entries of a list."""

    def agreed(self, read: Callable[[str], T | None]) -> T | None:
        """The value that every marked answer has."""
        return only(map(read, dict.fromkeys(self.marked or ())))


class _Marker(NamedTuple):
    start: int
    end: int
    content: str


def only(values: Iterable[T]) -> T | None:
    """The value, if all are the same."""
    distinct = set(values)
    return distinct.pop() if len(distinct) == 1 else None


def spoken(reply: str) -> str:
    """What is read of a reply: its end, without thinking or an echo of the instruction's blank."""
    text = plain_punctuation(without_thinking(reply)[-MAX_REPLY:])
    return _ECHO.sub("", text.replace("\\[\\[", "[[").replace("\\]\\]", "]]")).strip()


def find_statement(reply: str, sought: Sought) -> Statement:
    """The most explicit statement of the answer: a tool call, a marker, a JSON field, or else the prose."""
    text = spoken(reply)
    statement = _explicit(text, sought) or Statement(text)
    if any(part.lower().strip(". ") == NO_ANSWER for part in statement.marked or ()):
        return Statement(text, ())
    return statement


def bracketed(text: str) -> list[str]:
    """What stands in each `[[...]]`."""
    return [marker.content for marker in _brackets(text)]


def _explicit(text: str, sought: Sought, depth: int = 0) -> Statement | None:
    records = find_records(text)
    calls = [record for record in records if record.tool]
    if fields := _fields(calls, sought, whole=False):
        return _narrowed(Statement(text, fields), sought, depth)
    markers = _markers(text)
    outside = _outside(markers, records)
    # In a reply that is mostly JSON, the words of the other fields are no prose to be read.
    whole = 2 * sum(record.end - record.start for record in records) > len(text)
    whole |= "<tool_call>" in text or (bool(calls) and sought.action)
    if not outside and (fields := _fields(records, sought, whole)):
        return _narrowed(Statement(text, fields), sought, depth)
    if markers:
        return _narrowed(_final(text, outside or markers, sought.action), sought, depth)
    return Statement(text, ()) if whole else None


def _narrowed(statement: Statement, sought: Sought, depth: int) -> Statement:
    """One marker may hold another, as in `<answer>It is [[3]]</answer>`."""
    if depth >= 2:
        return statement
    marked, either = list[str](), statement.either
    for part in statement.marked or ():
        inner = _explicit(part, sought, depth + 1) if re.search(r"[{<=]|\[\[", part) else None
        marked += (inner.marked or ()) if inner and (inner.marked or sought.keys) else [part]
        either |= bool(inner and inner.either)
    return Statement(statement.text, tuple(marked), either)


# Markers.


def _markers(text: str) -> list[_Marker]:
    """The outermost of our brackets, LaTeX's boxes and answer tags, in order."""
    found = [*_brackets(text), *_boxes(text), *(marker for tag in _TAGS for marker in _tagged(text, *tag))]
    markers: list[_Marker] = []
    for marker in sorted(found):
        if not markers or marker.start >= markers[-1].end:
            markers.append(marker)
    return markers


def _brackets(text: str) -> Iterator[_Marker]:
    position = 0
    while (close := text.find("]]", position)) >= 0:
        if (start := text.rfind("[[", position, close)) >= 0:
            while start > position and text[start - 1] == "[":
                start -= 1
            unclosed = text.count("[", start + 2, close) - text.count("]", start, close)
            while unclosed > 0 and text.startswith("]", close + 2):  # as in [[a[0]]]
                close, unclosed = close + 1, unclosed - 1
            yield _Marker(start, close + 2, text[start + 2 : close].strip())
        position = close + 2


def _boxes(text: str) -> Iterator[_Marker]:
    depth, opening = 0, None
    for token in _BOX_OR_BRACE.finditer(text) if "box" in text else ():
        if opening is None:
            opening, depth = (token if len(token[0]) > 1 else None), 1
        elif (depth := depth + (-1 if token[0] == "}" else 1)) == 0:
            yield _Marker(opening.start(), token.end(), text[opening.end() : token.start()].strip())
            opening = None


def _tagged(text: str, opening: str, closing: str) -> Iterator[_Marker]:
    position = 0
    while (close := text.find(closing, position)) >= 0:
        if (start := text.rfind(opening, position, close)) >= 0:
            yield _Marker(start, close + len(closing), text[start + len(opening) : close].strip())
        position = close + len(closing)


def _outside(markers: Sequence[_Marker], records: Sequence[JsonRecord]) -> list[_Marker]:
    """The markers that are no part of a record, as the `[[` of a nested JSON list is."""
    kept, index = [], 0
    for marker in markers:
        while index < len(records) and records[index].end <= marker.start:
            index += 1
        if index == len(records) or marker.start < records[index].start:
            kept.append(marker)
    return kept


def _final(text: str, markers: Sequence[_Marker], action: bool) -> Statement:
    """The last marker, with those before it that it does not replace.

    Markers that follow each other closely belong together, so "[[3]] or [[5]]" is not read as 5. Of an
    action, every marker counts until a word such as "actually" replaces it.
    """
    run: list[str] = []
    either = was_alone = False
    for index, marker in enumerate(markers):
        before = text[markers[index - 1].end if index else 0 : marker.start]
        after = text[marker.end : markers[index + 1].start if index + 1 < len(markers) else None]
        lead = (sentences_of(before[-300:] + "@") or [""])[-1]
        rest = (sentences_of("@" + after[:300]) or [""])[0]
        if _REJECTS.search(before[-30:]) or (action and _is_denied(lead, rest)):
            continue
        alone = not re.search(r"\w", lead + rest) and ("\n" in before or not index)
        if run and (is_conditional(lead) or (len(before) <= 80 and _OR.search(before))):
            either = True
        elif (alone and not was_alone) or _replaces(before, lead, rest, action):
            run, either = [], False
        run.append(marker.content)
        was_alone = alone
    return Statement(text, tuple(run), either)


def _replaces(before: str, lead: str, rest: str, action: bool) -> bool:
    """Whether a marker replaces the earlier ones. `before` is all the text since the last of them."""
    if action:
        return bool(_SETTLES.search(lead)) and not re.search(r"\w", rest)
    return len(before) > 30 or bool(_SETTLES.search(before) or _REVISES.search(before))


def is_disowned(before: str, after: str) -> bool:
    """Whether the words round an action deny it, only quote it, make it conditional or take it back."""
    lead = (sentences_of(before[-300:] + "@") or [""])[-1]
    rest = (sentences_of("@" + after[:300]) or [""])[0]
    recalled = _RECALLS.search(clauses_of(lead)[-1])
    return _is_denied(lead, rest) or is_conditional(lead) or bool(recalled or _TAKES_BACK.search(after))


def _is_denied(lead: str, rest: str) -> bool:
    """Whether the clause that holds a marker denies it. `lead` ends, and `rest` starts, at the marker."""
    return denies(clauses_of(lead)[-1].rpartition(": ")[2]) or bool(
        re.match(r"@\W{0,3}(is|does) ?n[o']t", rest)
    )


# Fields.


def _fields(records: Sequence[JsonRecord], sought: Sought, whole: bool) -> tuple[str, ...]:
    """The values of the fields that hold the answer, as text. If `whole`, a lone field of any name does."""
    objects = [each for record in records for each in objects_in(record.fields, COMMENTARY)]
    entries = [(key, value) for each in objects for key, value in each.items()]
    if sought.action and any(value is False and key_words(key) & _PRESENCE for key, value in entries):
        return (NOT_FOUND,)
    for words in ({"answer"}, sought.keys):
        chosen = [{key: value for key, value in each.items() if key_words(key) & words} for each in objects]
        values = [value for each in chosen for value in each.values()]
        if values and all(value is None for value in values):
            return (NOT_FOUND if sought.action else NO_ANSWER,)
        if values and sought.keeps_keys and words is sought.keys:
            return tuple(_as_text(each) for each in chosen if each)
        if values:
            return tuple(_as_text(value) for value in values if value is not None)
    lone = whole and len(entries) == 1 and sought.keys and not sought.action
    return (NO_ANSWER if entries[0][1] is None else _as_text(entries[0][1]),) if lone else ()


def _as_text(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{key}: {_as_text(entry)}" for key, entry in value.items())
    if isinstance(value, list) and any(isinstance(entry, list) for entry in value):
        return ", ".join(map(_as_text, value))
    return value.strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

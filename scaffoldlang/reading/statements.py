"""The second stage of reading: where a reply states its answer."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar

from scaffoldlang.reading.fields import Sought, answer_fields, does_something_else
from scaffoldlang.reading.markers import Marker, brackets, find_markers
from scaffoldlang.reading.markup import plain_punctuation
from scaffoldlang.reading.prose import clauses_of, is_conditional, sentences_of
from scaffoldlang.reading.records import JsonRecord, find_records
from scaffoldlang.reading.rejections import lacks_target, only_describes, rules_out
from scaffoldlang.reading.revisions import is_supposed, takes_back
from scaffoldlang.reading.stance import NO_ANSWER, cannot_find, denies
from scaffoldlang.reading.thinking import without_thinking

T = TypeVar("T")

MAX_REPLY = 200_000
"""Of a longer reply, this many characters at the end are read."""

_ECHO = re.compile(r"\[\[[.\u2026][.\u2026, ]{0,12}\]\]")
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


class Statement(NamedTuple):
    """Where a reply states its answer."""

    text: str
    """The whole reply, less its thinking."""
    marked: tuple[str, ...] | None = None
    """What markers or fields set apart as the answer. None for prose, and empty if all was taken back."""
    either: bool = False
    """The marked answers are alternatives, not the entries of a list. With none, the reply may mean one."""

    def agreed(self, read: Callable[[str], T | None]) -> T | None:
        """The value that every marked answer has."""
        return only(map(read, dict.fromkeys(self.marked or ())))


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
    return [marker.content for marker in brackets(text)]


def _explicit(text: str, sought: Sought, depth: int = 0) -> Statement | None:
    records = find_records(text)
    calls = [record for record in records if record.tool]
    markers = find_markers(text)
    outside = _outside(markers, records)
    if sought.action and records:
        if all(map(does_something_else, records)) and not outside:
            return Statement(text, ())
        calls = [record for record in calls if not does_something_else(record)]
    if fields := answer_fields(calls, sought, whole=False):
        return _narrowed(Statement(text, fields), sought, depth)
    # In a reply that is mostly JSON, the words of the other fields are no prose to be read.
    whole = 2 * sum(record.end - record.start for record in records) > len(text)
    whole |= "<tool_call>" in text or (bool(calls) and sought.action)
    if not outside and (fields := answer_fields(records, sought, whole)):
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


def _outside(markers: Sequence[Marker], records: Sequence[JsonRecord]) -> list[Marker]:
    """The markers that are no part of a record, as the `[[` of a nested JSON list is."""
    kept, index = [], 0
    for marker in markers:
        while index < len(records) and records[index].end <= marker.start:
            index += 1
        if index == len(records) or marker.start < records[index].start:
            kept.append(marker)
    return kept


def _final(text: str, markers: Sequence[Marker], action: bool) -> Statement:
    """The last marker, with those before it that it does not replace.

    Markers that follow each other closely belong together, so "[[3]] or [[5]]" is not read as 5. Of an
    action, every marker counts until a word such as "actually" replaces it.
    """
    run: list[str] = []
    either = was_alone = False
    absent = action and lacks_target(_outside_text(text, markers))
    for index, marker in enumerate(markers):
        before = text[markers[index - 1].end if index else 0 : marker.start]
        after = text[marker.end : markers[index + 1].start if index + 1 < len(markers) else None]
        lead, rest, following = words_around(before, after)
        sentence = lead + rest[1:]
        if _REJECTS.search(before[-30:]) or (action and _is_denied(lead, rest)):
            continue
        is_place = action and not cannot_find(marker.content)
        if is_place and rules_out(sentence, following):
            continue
        if is_place and absent and only_describes(lead, rest):
            # A marker that ends the reply may be meant after all, so the model is worth asking again.
            either |= not run and marker is markers[-1] and not re.search(r"\w", after)
            continue
        if index == len(markers) - 1 and takes_back(after):
            return Statement(text, ())
        alone = not re.search(r"\w", lead + rest) and ("\n" in before or not index)
        if run and (is_supposed(sentence) or (len(before) <= 80 and _OR.search(before))):
            either = True
        elif (alone and not was_alone) or _replaces(before, lead, rest, action):
            run, either = [], False
        run.append(marker.content)
        was_alone = alone
    return Statement(text, tuple(run), either)


def _outside_text(text: str, markers: Sequence[Marker]) -> str:
    starts, ends = [0, *(each.end for each in markers)], [*(each.start for each in markers), len(text)]
    return "0".join(text[start:end] for start, end in zip(starts, ends, strict=True))


def words_around(before: str, after: str) -> tuple[str, str, str]:
    """A marker's sentence up to it and from it on, with `@` for the marker, and the next sentence."""
    rest, following, *_ = [*sentences_of("@" + after[:300]), ""]
    return sentences_of(before[-300:] + "@")[-1], rest, following


def _replaces(before: str, lead: str, rest: str, action: bool) -> bool:
    """Whether a marker replaces the earlier ones. `before` is all the text since the last of them."""
    if action:
        return bool(_SETTLES.search(lead)) and not re.search(r"\w", rest)
    return len(before) > 30 or bool(_SETTLES.search(before) or _REVISES.search(before))


def is_disowned(before: str, after: str) -> bool:
    """Whether the words round an action deny it, only quote it, make it conditional or take it back."""
    lead, rest, _ = words_around(before, after)
    recalled = _RECALLS.search(clauses_of(lead)[-1])
    return _is_denied(lead, rest) or is_conditional(lead) or bool(recalled or _TAKES_BACK.search(after))


def _is_denied(lead: str, rest: str) -> bool:
    """Whether the clause that holds a marker denies it. `lead` ends, and `rest` starts, at the marker."""
    return denies(clauses_of(lead)[-1].rpartition(": ")[2]) or bool(
        re.match(r"@\W{0,3}(is|does) ?n[o']t", rest)
    )

"""The named values that a reply gives for a record: as JSON, as a call, or as `name: value` lines."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from scaffoldlang.reading.fields import COMMENTARY
from scaffoldlang.reading.markup import plain_punctuation
from scaffoldlang.reading.records import JsonRecord, find_records, key_words, opens_a_record
from scaffoldlang.reading.statements import MAX_REPLY, bracketed, is_disowned
from scaffoldlang.reading.thinking import without_thinking

MAX_RECORDS = 16
"""A reply may repeat its record this often."""
_REMARKS = COMMENTARY - {"image", "page", "step", "unit", "alternative"} | key_words("plan goal memory")
_LINE = re.compile(r"[ \t>#*`-]{0,12}(?:\d\. )?[*`]{0,2}([A-Za-z_][\w ]{0,40})[*`]{0,2} ?:(?:\*\*)?(.*)")
_QUOTED = re.compile(r'"([^"]*)"|\'([^\']*)\'|`([^`]*)`')
_COMMAND = re.compile(
    r"(?P<verb>\w+)(?: ?\((?P<called>[^\n]*)\)| \[(?P<boxed>[^\n\]]*)\]| (?P<bare>[\w+]+))?\.?"
)
_FENCE = re.compile(r"^[ \t]*```\w*[ \t]*$", re.M)
_BLANKS = ("", "null", "none", "n/a", "-")


class Vocabulary(NamedTuple):
    """The names that a record is known by, as `folded` writes them."""

    names: Collection[str]
    objects: Collection[str]
    """Those of the names whose values may be objects themselves."""
    verbs: Collection[str]
    """The words that say which action it is, and so may be the name of a call."""
    verb_names: Collection[str]
    """The names of the field that holds such a word."""


class NamedValues(NamedTuple):
    """What a reply gives for one record, before any value is read."""

    values: list[tuple[str, Any]]
    """By folded name, less the model's remarks. A name may be repeated."""
    verb: str | None = None
    """The name of the call."""
    argument: str | None = None
    """The one value of a call that names none, as in `click(3)`."""


class Offered(NamedTuple):
    """All that a reply puts forward."""

    records: list[NamedValues]
    aside: NamedValues = NamedValues([])
    """Lines that stand beside JSON, and must not contradict it."""
    flaw: str = ""
    """Why none of it can be relied on."""


def folded(name: str) -> str:
    """A name, however its case and its spaces are written."""
    return re.sub(r"[\s_-]+", "", name).casefold()


def find_named_values(reply: str, vocabulary: Vocabulary) -> Offered:
    """Texts are kept as they were written, since one may be typed into a form."""
    # A reply that is one object has no thinking round it, though a text in it may hold such a tag.
    text = reply.strip()[-MAX_REPLY:]
    found = find_records(text)
    if any(_gaps(text, found)):
        found = find_records(text := without_thinking(reply)[-MAX_REPLY:])
        if any(text[each.start : each.end] not in reply for each in found[:MAX_RECORDS]):
            return Offered([], flaw="thinking stands inside it")
    if not found and (found := find_records(plain := plain_punctuation(text))):
        text = plain
    own = [(each, named) for each in found if (named := list(_in_object(each.fields, each.tool, vocabulary)))]
    if not own:
        return _in_words(text, vocabulary)
    if any(map(opens_a_record, _gaps(text, found))):  # what was found may be only a part of that
        return Offered([], flaw="some of its JSON cannot be read")
    gaps = _gaps(text, [each for each, _ in own])
    if is_disowned(gaps[-2], gaps[-1]):
        return Offered([], flaw="its words deny the record, or put it in doubt")
    aside = NamedValues(_lines("\n".join(gaps).splitlines(), vocabulary)[0])
    return Offered([values for _, named in own for values in named], aside)


def _gaps(text: str, records: list[JsonRecord]) -> list[str]:
    starts, ends = [0, *(each.end for each in records)], [*(each.start for each in records), len(text)]
    return [text[start:end] for start, end in zip(starts, ends, strict=True)]


def _is_remark(name: str, vocabulary: Vocabulary) -> bool:
    return folded(name) not in vocabulary.names and bool(key_words(name) & _REMARKS)


def _in_object(fields: dict[str, Any], verb: str | None, vocabulary: Vocabulary) -> Iterator[NamedValues]:
    """The object itself, or what it only wraps, as `{"answer": {...}}` and `{"click": {...}}` do."""
    values = [(folded(name), value) for name, value in fields.items() if not _is_remark(name, vocabulary)]
    verb = verb and folded(verb.rpartition(".")[2])
    if len(values) == 1 and values[0][0] not in vocabulary.objects and verb not in vocabulary.verbs:
        name, value = values[0]
        inner = value if isinstance(value, list) else [value]
        if inner and all(isinstance(each, dict) for each in inner):
            for each in inner:
                yield from _in_object(each, name if name in vocabulary.verbs else None, vocabulary)
            return
    if verb in vocabulary.verbs or any(name in vocabulary.names for name, _ in values):
        yield NamedValues(values, verb)


def _in_words(text: str, vocabulary: Vocabulary) -> Offered:
    blocks = bracketed(text)
    passage = blocks[0] if len(blocks) == 1 and text.endswith("]]") else text
    for each in dict.fromkeys([text, passage][::-1]):
        lines = _FENCE.sub("", each).strip().splitlines()
        values, flaw = _lines(lines, vocabulary)
        # One line may hold a whole command, alone or as in `Action: click(3)`.
        said = lines[0] if len(lines) == 1 and not values else None
        if len(values) == 1 and values[0][0] in vocabulary.verb_names:
            said = values[0][1]
        command = _COMMAND.fullmatch(said.strip("`* ")) if said else None
        if command and folded(command["verb"]) in vocabulary.verbs and not flaw:
            argument = (command["called"] or command["boxed"] or command["bare"] or "").strip()
            return Offered([NamedValues([], folded(command["verb"]), argument or None)])
        if values:
            return Offered([NamedValues(values)], flaw=flaw)
    return Offered([])


def _lines(lines: list[str], vocabulary: Vocabulary) -> tuple[list[tuple[str, Any]], str]:
    """The values from the first field's line on, and why they cannot be relied on, if so."""
    heads = [_LINE.fullmatch(line) for line in lines]
    known = [at for at, head in enumerate(heads) if head and folded(head[1]) in vocabulary.names]
    if not known:
        return [], ""
    values: list[tuple[str, Any]] = []
    flaw, in_remark = "", False
    for line, head in zip(lines[known[0] :], heads[known[0] :], strict=True):
        if head and not (in_remark := _is_remark(head[1], vocabulary)):
            values += _split(head[1], head[2], vocabulary) if len(known) == 1 else [(head[1], head[2])]
        elif line.strip() and not in_remark:
            flaw = "it is not clear where the last value ends"
    if is_disowned("\n".join(lines[: known[0]]) + "\n", ""):
        flaw = "its words deny the record, or put it in doubt"
    return [(folded(name), _plain(value)) for name, value in values], flaw


def _split(name: str, rest: str, vocabulary: Vocabulary) -> Iterator[tuple[str, str]]:
    """The entries of a line such as `action: click, target: 3`."""
    start = 0
    for each in re.finditer(r'"[^"]{0,2000}"|[,;|] ?(\w{1,40}) ?:', rest):
        if each[1] and folded(each[1]) in vocabulary.names:
            yield name, rest[start : each.start()]
            name, start = each[1], each.end()
    yield name, rest[start:]


def _plain(value: str) -> str | None:
    value = value.strip()
    inner = unquoted_value(value)
    return None if value.lower() in _BLANKS else value if inner is None else inner


def unquoted_value(value: str) -> str | None:
    """What stands between the quotes, if all of the value does."""
    if value.startswith('"'):
        with suppress(ValueError):
            return str(json.loads(value))
    quoted = _QUOTED.fullmatch(value)
    return quoted and quoted[quoted.lastindex or 0]

"""The fields of a JSON object or a tool call that hold the answer."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from scaffoldlang.reading.records import JsonRecord, key_words, objects_in
from scaffoldlang.reading.rejections import OTHER_ACTIONS
from scaffoldlang.reading.stance import NO_ANSWER, NOT_FOUND, cannot_find

COMMENTARY = frozenset(
    key_words(
        "analysis reason reasoning rationale thought thinking explanation description observation summary "
        "note comment confidence probability score step page alternative previous image unit question"
    )
)
_PRESENCE = frozenset(key_words("found visible present exists located detected"))
_OUTCOME = frozenset(key_words("error status message result"))
_FINE = re.compile(r"\bno (?:problem|error|issue)s?\b", re.I)
_VERB = frozenset(key_words("action type name command operation"))


class Sought(NamedTuple):
    """What the second stage has to know of the type of answer."""

    keys: frozenset[str] = frozenset()
    """Words in the names of the fields that hold such an answer, besides `answer`."""
    action: bool = False
    """The answer is a place, which will be acted on, so any doubt leaves it unread."""
    keeps_keys: bool = False
    """The fields' names carry meaning, as `x` and `y` do, so an object is passed on whole."""


def answer_fields(records: Sequence[JsonRecord], sought: Sought, whole: bool) -> tuple[str, ...]:
    """The values of the fields that hold the answer, as text. If `whole`, a lone field of any name does."""
    objects = [each for record in records for each in objects_in(record.fields, COMMENTARY)]
    entries = [(key, value) for each in objects for key, value in each.items()]
    if sought.action and any(_reports_absence(key, value) for key, value in entries):
        return (NOT_FOUND,)
    if sought.action and any(key.lower() == "error" and not _is_blank(value) for key, value in entries):
        return (NO_ANSWER,)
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


def _is_blank(value: Any) -> bool:
    return not value or str(value).lower() in ("false", "no", "none", "null")


def _reports_absence(key: str, value: Any) -> bool:
    """Whether the field is like `"found": false` or `"error": "not found"`."""
    words = key_words(key)
    if (words & _PRESENCE or key == "success") and value is not None:
        return bool(value) if "not" in words else isinstance(value, int | str) and _is_blank(value)
    return bool(words & _OUTCOME) and isinstance(value, str) and cannot_find(_FINE.sub("", value))


def _names_the_action(key: str) -> bool:
    return key != "name" and key_words(key) <= _VERB


def does_something_else(record: JsonRecord) -> bool:
    """Whether the record is an action such as scrolling, which does not point at the target."""
    entries = (entry for each in objects_in(record.fields, COMMENTARY) for entry in each.items())
    verbs = [value for key, value in entries if _names_the_action(key) and isinstance(value, str)]
    names = [verb for verb in (record.tool, *verbs) if verb and " " not in verb and "bar" not in verb.lower()]
    return any(key_words(name) & OTHER_ACTIONS for name in names)


def _as_text(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{key}: {_as_text(entry)}" for key, entry in value.items())
    if isinstance(value, list) and any(isinstance(entry, list) for entry in value):
        return ", ".join(map(_as_text, value))
    return value.strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

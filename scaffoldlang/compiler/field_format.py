"""How one field of a record is asked for, typed in a JSON schema, and read."""

import json
import math
import re
import string
from collections import Counter
from dataclasses import dataclass
from typing import Any

from scaffoldlang.compiler.answers import Format, Reading
from scaffoldlang.compiler.records import RecordField
from scaffoldlang.core.errors import one_of
from scaffoldlang.reading.markup import plain_punctuation
from scaffoldlang.reading.named_values import folded
from scaffoldlang.reading.statements import Statement
from scaffoldlang.reading.texts import split_entries

_FORMS = {
    "text": ("a string", "strings"),
    "yes_no": ('"yes" or "no"', ""),
    "choice": ("the letter of the right option", "the letters of the right options"),
    "integer": ("a whole number", "whole numbers"),
    "number": ("a number", "numbers"),
}
_ROUND_LABELS = "the label mark region element id box cell dot tick row col column number and"
"""The words that may stand beside a label in a field."""


@dataclass(frozen=True)
class FieldFormat:
    """A field, with the format that it would have as an answer of its own."""

    field: RecordField
    alone: Format

    @property
    def _entry(self) -> str:
        return self.field.of if self.field.type == "list" else self.field.type

    def explain(self) -> str:
        """The value's form and its meaning, in sentences."""
        field = self.field
        form = {"auto": self._form(), "none": ""}.get(field.instruction, field.instruction)
        parts = (part.strip() for part in (form, field.description) if part.strip())
        return " ".join(part if part[-1] in ".?!" else f"{part}." for part in parts)

    def _form(self) -> str:
        field, listed = self.field, self.field.type == "list"
        if field.options:
            words = one_of(json.dumps(word, ensure_ascii=False) for word in field.options)
            return f"a list of any of {words}" if listed else words
        if field.is_spatial:
            # A reply would copy round brackets, which JSON does not have.
            what = self.alone.what()
            what = what.translate(str.maketrans("()", "[]")) if self.alone.in_numbers else what
            if self.alone.in_numbers and not listed:
                return what
            return f"a list with {what}" if listed or self.alone.by_extremes else f"{what}, as a string"
        form = f"a list of {_FORMS[self._entry][1]}" if listed else _FORMS[self._entry][0]
        nouns = " and ".join(self.alone.nouns)
        return f"an object that gives {form} for the label of each {nouns}" if self.alone.per_label else form

    def schema(self) -> dict[str, Any]:
        """Labels are not listed, so that an agent's schema stays the same from step to step."""
        field, alone, kind = self.field, self.alone, self._entry
        letters = string.ascii_uppercase[: len(alone.choices or ())] if kind == "choice" else ()
        words = list(field.options or (("yes", "no") if kind == "yes_no" else letters))
        schema: dict[str, Any] = {"type": kind if kind in ("integer", "number") else "string"}
        if words:
            schema["enum"] = words
        if field.is_spatial and alone.in_numbers:
            schema = {"type": "array", "items": {"type": "number"}}
        if field.type == "list" or alone.by_extremes:
            schema = {"type": "array", "items": schema}
        if alone.per_label:
            return object_schema({anchor.label: schema for anchor in alone.anchors if anchor.label_box})
        return schema

    def read(self, value: Any, reply: str) -> Reading:
        """`value` is a JSON value, or the text of a line. `reply` may tell the scale of its coordinates."""
        if self.alone.per_label:
            if not isinstance(value, dict):
                return self.alone.read(value) if isinstance(value, str) else Reading(None)
            lines = (f"{label}: {_spelt(entry, ', ') or 'none'}" for label, entry in value.items())
            return self.alone.read("\n".join(lines))
        if self.field.is_spatial:
            return self._places(value, reply)
        if self.field.type != "list":
            return Reading(self._value(value))
        if isinstance(value, str) and not self.field.options:
            return Reading(self.alone.read_value(Statement(value, (value,))))
        entries = (
            value if isinstance(value, list) else split_entries(value) if isinstance(value, str) else [value]
        )
        values = list(map(self._value, entries))
        return Reading(None if None in values else values)

    def _value(self, value: Any) -> Any:
        kind = self._entry
        if isinstance(value, list | dict | None) or (
            isinstance(value, bool) and kind in ("integer", "number")
        ):
            return None
        if kind in ("integer", "number") and isinstance(value, int | float):
            whole = isinstance(value, int) or value.is_integer()
            return int(value) if whole else value if kind == "number" and math.isfinite(value) else None
        text = value if isinstance(value, str) else json.dumps(value)
        if self.field.options:
            spellings = (folded(text), folded(text.strip("*`. ")))
            named = (word for each in spellings for word in self.field.options if folded(word) == each)
            return next(named, None)
        if kind == "text":
            return None if re.search("[\ud800-\udfff]", text) else text  # half a character cannot be written
        text = plain_punctuation(text)
        entry = Format(self.field.model_copy(update={"type": kind}), self.alone.choices)
        return entry.read_value(Statement(text, (text,)))

    def _places(self, value: Any, reply: str) -> Reading:
        alone = self.alone
        if value == [] and self.field.type == "list":
            return Reading([])
        text = plain_punctuation(_spelt(value))
        reading = alone.read_places(Statement(reply, (text,)))
        if reading.value is None or alone.in_numbers or alone.pixel_labels:
            return reading
        # A caption such as "2 Items" is no label, and the pixel [5, 5] is not region 5.
        own = [f"{each.label} {each.text} {each.role}" for each in reading.matches]
        spare = Counter(_words(text)) - Counter(_words(" ".join(own * (4 if alone.by_extremes else 1))))
        return reading if set(spare) <= set(_words(_ROUND_LABELS)) else Reading(None)


def _words(text: str) -> list[str]:
    return re.findall(r"\d+|[^\W\d_]+", text.casefold())


def _spelt(value: Any, joined_by: str | None = None) -> str:
    """A JSON value as a reply would write it between brackets. A list of numbers keeps its own."""
    if isinstance(value, dict):
        return ", ".join(f"{key}: {_spelt(entry)}" for key, entry in value.items())
    if isinstance(value, list):
        text = (joined_by or ", ").join(map(_spelt, value))
        return text if joined_by or not all(isinstance(each, int | float) for each in value) else f"[{text}]"
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def object_schema(properties: dict[str, Any]) -> dict[str, Any]:
    """OpenAI's strict mode wants every property required, and no others allowed."""
    required = list(properties)
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}

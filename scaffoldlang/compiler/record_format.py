"""A record's instruction, JSON schema and reader. All three come from its fields, so they cannot disagree."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import Any

from scaffoldlang.compiler.answers import Format, Reading
from scaffoldlang.compiler.field_format import FieldFormat, object_schema
from scaffoldlang.compiler.records import RecordAnswer, RecordField, verb_field
from scaffoldlang.core.errors import one_of
from scaffoldlang.core.lazy import lazy
from scaffoldlang.core.scene import Anchor
from scaffoldlang.reading.named_values import (
    MAX_RECORDS,
    NamedValues,
    Vocabulary,
    find_named_values,
    folded,
    unquoted_value,
)
from scaffoldlang.reading.stance import NOT_FOUND, cannot_find
from scaffoldlang.reading.statements import bracketed, spoken

_NO_PLACE = ("none", "null", "n/a")


@dataclass(frozen=True, eq=False)
class RecordFormat(Format):
    """A record is `ok` only as a whole: with each value that it needs, and none that cannot be read."""

    answer: RecordAnswer

    @lazy
    def _fields(self) -> dict[str, RecordField]:
        return self.answer.fields

    @lazy
    def _formats(self) -> dict[str, FieldFormat]:
        shared = Format(**{each.name: getattr(self, each.name) for each in fields(Format)})
        formats = {}
        for name, field in self._fields.items():
            inherits = (field.coordinates, field.order) == (self.answer.coordinates, self.answer.order)
            convention = self.convention if inherits else field.convention(self.profile)
            formats[name] = FieldFormat(field, replace(shared, answer=field, convention=convention))
        return formats

    @lazy
    def _verb(self) -> str | None:
        """The field that says which action the record is. None if the record is no action."""
        is_action = any(field.required_for for field in self._fields.values())
        return verb_field(self._fields) if is_action else None

    # The instruction and the schema.

    def instruction(self) -> str:
        sizes = (each.alone.sizes() for each in self._formats.values() if each.field.is_spatial)
        return " ".join(filter(None, [next(filter(None, sizes), ""), self.form()]))

    def form(self) -> str:
        lines = (f'- "{name}": {self._explain(name)}'.rstrip(": ") for name in self._fields)
        return "\n".join(["End your reply with one JSON object that has these keys:", *lines])

    def _explain(self, name: str) -> str:
        field, need = self._fields[name], ""
        if field.required_for:
            words = one_of(json.dumps(word, ensure_ascii=False) for word in field.required_for)
            need = f'Required if "{self._verb}" is {words}; otherwise it may be null.'
        elif field.optional:
            need = "It may be null."
        elif field.is_spatial and field.type != "list":
            need = "If the target is not there, it is null."
        return " ".join(filter(None, [self._formats[name].explain(), need]))

    @property
    def schema(self) -> dict[str, Any]:
        properties = {}
        for name, field in self._fields.items():
            schema = self._formats[name].schema()
            if field.optional or field.required_for or (field.is_spatial and field.type != "list"):
                schema = {"anyOf": [schema, {"type": "null"}]}
            properties[name] = schema | {"description": self._explain(name)}
        return object_schema(properties)

    # The reply.

    @lazy
    def _names(self) -> dict[str, str]:
        """The field that each folded name or alias stands for."""
        aliases = {folded(alias): name for name, field in self._fields.items() for alias in field.aliases}
        return aliases | {folded(name): name for name in self._fields}

    @lazy
    def _vocabulary(self) -> Vocabulary:
        nested = {name for name, field in self._fields.items() if field.is_spatial or field.per_label}
        objects = {key for key, name in self._names.items() if name in nested}
        verbs = self._fields[self._verb].options if self._verb else ()
        heads = {key for key, name in self._names.items() if name == self._verb}
        return Vocabulary(self._names, objects, set(map(folded, verbs)), heads)

    def locate(self, text: str) -> list[Anchor]:
        if find_named_values(text, self._vocabulary).records:
            return list(dict.fromkeys(self.read(text).matches))
        return super().locate(text)

    def read(self, reply: str) -> Reading:
        offered, text = find_named_values(reply, self._vocabulary), spoken(reply)
        if offered.flaw or not offered.records:
            return Reading(None, not_found=not offered.flaw and self._says_not_found(text), flaw=offered.flaw)
        first, *others = (self._record(each, text) for each in offered.records[:MAX_RECORDS])
        if len(offered.records) > MAX_RECORDS or any(other.value != first.value for other in others):
            return Reading(None, flaw="it gives several that differ")
        for key, value in offered.aside.values if first.value else ():
            name = self._names.get(key, "") if value is not None else ""
            if name and self._formats[name].read(value, text).value not in (None, first.value.get(name)):
                return Reading(None, flaw=f"it gives two values for `{name}`")
        return first

    def _says_not_found(self, text: str) -> bool:
        """A reply that goes on, as in "It is not visible, so scroll down", may hold an answer."""
        if not self.answer.has_places:
            return False
        return bracketed(text) == [NOT_FOUND] or (
            cannot_find(text) and not re.search(r"[,;:]|\bso\b|\.\s+\w", text)
        )

    def _record(self, named: NamedValues, text: str) -> Reading:
        given: dict[str, list[Any]] = {name: [] for name in self._fields}
        nulls = set()
        for key, value in self._with_corner_joined(named.values):
            name = self._names.get(key)
            if value is None or self._is_blank(name, value):
                nulls.add(name)
            elif name:
                given[name].append(value)
            elif self._verb:  # such as `button: right`, without which it would be another action
                return Reading(None, flaw=f"`{key[:40]}` is none of its fields")
        verb = None
        if self._verb:
            if named.verb in self._vocabulary.verbs:
                given[self._verb].append(named.verb)
            verb = self._agreed(self._verb, given[self._verb], text).value
        required = [
            name
            for name, field in self._fields.items()
            if (verb in field.required_for if field.required_for else not field.optional)
        ]
        if flaw := self._fill_gaps(given, required, named.argument):
            return Reading(None, flaw=flaw)
        return self._completed(given, required, nulls, text)

    def _is_blank(self, name: str | None, value: Any) -> bool:
        field = self._fields.get(name or "")
        if value == "" or (value == [] and not (field and field.type == "list")):
            return True
        if not (field and isinstance(value, str) and value.lower() in _NO_PLACE) or field.type == "list":
            return False
        return (field.type != "text" or bool(field.options)) and self._formats[name or ""].read(
            value, ""
        ).value is None

    def _with_corner_joined(self, values: list[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
        """A loose `x` and `y` are the first point that is asked for in numbers."""
        points = (
            n for n, each in self._formats.items() if each.field.type == "point" and each.alone.in_numbers
        )
        loose = [(key, value) for key, value in values if key in ("x", "y") and key not in self._names]
        if sorted(key for key, _ in loose) == ["x", "y"] and (name := next(points, None)):
            yield folded(name), dict(loose)
            values = [each for each in values if each not in loose]
        yield from values

    def _fill_gaps(self, given: dict[str, list[Any]], required: list[str], argument: str | None) -> str:
        """Gives a missing field the value that can only be meant for it. Returns why it cannot, if so."""
        missing = [name for name in required if not given[name]]
        if argument is not None:
            field, quoted = self._fields[missing[0]] if len(missing) == 1 else None, unquoted_value(argument)
            if not field or (quoted is None and field.type == "text" and not field.options):
                return "it is not clear which field the call's argument is"
            given[missing[0]].append(argument if quoted is None else quoted)
            return ""
        for name in missing:
            for alias in self._fields[name].aliases:
                if alias in given and alias not in required:  # as `text` may hold the name of a key
                    given[name], given[alias] = given[name] + given[alias], []
        return ""

    def _agreed(self, name: str, values: list[Any], text: str) -> Reading:
        """The one value that all that is given for the field amounts to."""
        first, *others = [self._formats[name].read(value, text) for value in values] or [Reading(None)]
        return first if all(other.value == first.value for other in others) else Reading(None)

    def _completed(
        self, given: dict[str, list[Any]], required: list[str], nulls: set[str | None], text: str
    ) -> Reading:
        record: dict[str, Any] = {}
        matches: list[Anchor] = []
        absent = False
        for name, field in self._fields.items():
            if not given[name]:
                # The instruction offers null for a place that is always required.
                if name in required and name in nulls and field.is_spatial and not field.required_for:
                    absent = True
                elif name in required:
                    return Reading(None, flaw=f"`{name}` is missing")
                continue
            reading = self._agreed(name, given[name], text)
            if reading.not_found:
                absent |= name in required or bool(self._verb)
                continue
            if reading.value is None:
                shown = " and ".join(json.dumps(value)[:60] for value in given[name][:2])
                return Reading(None, doubt=reading.doubt, flaw=f"`{name}` cannot be {shown}")
            record[name] = reading.value
            matches += reading.matches
            ids = [match.id for match in reading.matches]
            if (
                field.with_id
                and any(each is not None for each in ids)
                and (field.type == "list" or len(ids) == 1)
            ):
                record[f"{name}_id"] = ids if field.type == "list" else ids[0]
        return Reading(None, not_found=True) if absent else Reading(record, matches)

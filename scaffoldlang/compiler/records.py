"""The `field` block, and the answer that is a record of such fields."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from scaffoldlang.compiler.answers import Answer, Format, ValueType
from scaffoldlang.core.errors import suggest
from scaffoldlang.core.settings import Conflict, Switch, Takes
from scaffoldlang.language.syntax import FIELD
from scaffoldlang.reading.named_values import folded

MAX_FIELDS = 32
MAX_WORDS = 200
_INHERITED = ("coordinates", "order", "extremes")


def _words(value: object) -> object:
    words = (value,) if isinstance(value, str) else value
    if isinstance(words, tuple | list) and all(isinstance(word, str) for word in words):
        if not all(0 < len(folded(word)) <= len(word) <= 100 for word in words):
            raise ValueError("each word has 1 to 100 characters")
        if len(set(map(folded, words))) < len(words):
            raise ValueError("a word is listed twice")
    return words


Words = Annotated[
    tuple[str, ...],
    Field(max_length=MAX_WORDS),
    BeforeValidator(_words),
    Takes(f"a list of up to {MAX_WORDS} words or strings"),
]
Sentence = Annotated[str, Field(max_length=2000), Takes("text of up to 2,000 characters")]


class RecordField(Answer):
    """`field NAME { ... }` is one value of a [record](answers.md#records), asked for in the order written.

    It has the `coordinates`, `order` and `extremes` of `answer`, unless it sets its own.
    """

    kind = FIELD
    templates = ()

    type: ValueType = Field(default="text", description="What the value is.")
    instruction: Literal["auto", "none"] | Sentence = Field(
        default="auto", description="What the model is told about the value's form. It is no template."
    )
    description: Sentence = Field(default="", description="What the model is told about the value's meaning.")
    options: Words = Field(
        default=(), description="The only words that a `text` or a `choice`, or a list of them, may hold."
    )
    optional: Switch = Field(default=False, description="Whether the record is complete without the value.")
    required_for: Words = Field(
        default=(),
        description="Makes the value required for just these `options` of the first field that has any. "
        "Such a record is an action.",
    )
    aliases: Words = Field(default=(), description="Other names under which a reply may give the value.")
    with_id: Switch = Field(
        default=False, description="Adds `NAME_id` to the record: the `id` of the region that a place names."
    )

    def conflicts(self) -> Iterator[Conflict]:
        yield from super().conflicts()
        entry = self.of if self.type == "list" else self.type
        if "of" in self.model_fields_set and "type" not in self.model_fields_set:
            yield Conflict("of", "`of` says what a list holds, but the type is `text`", "set `type: list`")
        if self.options and (entry not in ("text", "choice") or self.per_label):
            what = "is given per label" if self.per_label else f"holds a `{entry}`"
            yield Conflict("options", f"`options` are words, but the field {what}")
        if self.with_id and not self.is_spatial:
            yield Conflict("with_id", "only a point or a box has a region", "set `type: point`")


def verb_field(fields: Mapping[str, RecordField]) -> str | None:
    """The name of the field whose options `required_for` lists."""
    return next((name for name, each in fields.items() if each.options and each.type != "list"), None)


def field_conflicts(fields: Mapping[str, RecordField]) -> Iterator[tuple[str, Conflict]]:
    """What is wrong with the fields together, each with the name of the field to blame."""
    verb, names, aliased = verb_field(fields), dict[str, str](), dict[str, str]()
    for name, field in fields.items():
        if (first := names.setdefault(folded(name), name)) != name:
            yield name, Conflict("", f"a reply could not tell `{name}` from `{first}`", "rename one")
        if field.with_id and f"{name}_id" in fields:
            yield name, Conflict("with_id", f"there is a field `{name}_id` already", "rename that field")
        for alias in field.aliases:
            if (first := aliased.setdefault(folded(alias), name)) != name:
                yield name, Conflict("aliases", f"`{alias}` is an alias of `{first}` already")
        if field.required_for and verb in (None, name):
            hint = "add one, as in `field action { options: [click, done] }`"
            yield name, Conflict("required_for", "`required_for` needs another field with `options`", hint)
        elif verb:
            for word in field.required_for:
                if word not in (options := fields[verb].options):
                    message = f"`{word}` is not among the options of `{verb}`"
                    yield name, Conflict("required_for", message, suggest(word, options))


class RecordAnswer(Answer):
    """An answer of the type `record`, with its fields."""

    members: tuple[tuple[str, RecordField], ...] = ()

    @property
    def fields(self) -> dict[str, RecordField]:
        """By name, and with what they inherit from the answer."""
        given = self.model_fields_set.intersection(_INHERITED)
        return {
            name: each.model_copy(update={key: getattr(self, key) for key in given - each.model_fields_set})
            for name, each in self.members
        }

    @property
    def has_places(self) -> bool:
        return any(each.is_spatial for _, each in self.members) or self.is_spatial

    def format(self, **context: Any) -> Format:
        from scaffoldlang.compiler.record_format import RecordFormat

        # A turn that asks where to zoom has another type.
        return RecordFormat(self, **context) if self.type == "record" else Format(self, **context)


def record_of(answer: Answer, fields: Mapping[str, RecordField]) -> RecordAnswer:
    return RecordAnswer(**answer.model_dump(exclude_unset=True), members=tuple(fields.items()))

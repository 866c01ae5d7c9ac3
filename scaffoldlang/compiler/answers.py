"""Answer formats. One format yields both the instruction and its parser, so they cannot disagree."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

from pydantic import Field

from scaffoldlang.compiler.decoder import PIXELS, Convention, Decoder, Viewport
from scaffoldlang.core.errors import InputError
from scaffoldlang.core.geometry import Box, Size, tidy
from scaffoldlang.core.lazy import lazy
from scaffoldlang.core.profile import Profile
from scaffoldlang.core.scene import Anchor
from scaffoldlang.core.settings import Block, Conflict, Switch, Template
from scaffoldlang.reading.choices import CHOICE, read_choice
from scaffoldlang.reading.fields import Sought
from scaffoldlang.reading.labels import Found, crossing
from scaffoldlang.reading.numbers import NUMBER, read_integer, read_number
from scaffoldlang.reading.records import only_object
from scaffoldlang.reading.stance import NOT_FOUND, gives_up, is_nothing
from scaffoldlang.reading.statements import Statement, bracketed, find_statement, spoken
from scaffoldlang.reading.texts import LIST, TEXT, read_list, read_text
from scaffoldlang.reading.yes_no import YES_NO, read_yes_no

ValueType = Literal["text", "yes_no", "choice", "integer", "number", "list", "point", "box"]
_FIXED_BY_TASK = ("type", "of")
_UNITS = {
    "pixels": "in pixels",
    "unit": "as fractions from 0 to 1 of the image's size",
    "percent": "as percentages from 0 to 100 of the image's size",
    "thousand": "scaled from 0 to 1000 across the image",
}


class _Value(NamedTuple):
    """A kind of answer that is no place: how it is read, and how one or several are asked for."""

    sought: Sought
    read: Callable[[Statement, Sequence[str] | None], Any]
    one: str
    several: str = ""


_VALUES = {
    "text": _Value(TEXT, lambda said, _: read_text(said), "the answer", "the items"),
    "yes_no": _Value(YES_NO, lambda said, _: read_yes_no(said), "yes or no"),
    "choice": _Value(
        CHOICE, read_choice, "the letter of the right option", "the letters of the right options"
    ),
    "integer": _Value(NUMBER, lambda said, _: read_integer(said), "the number", "the numbers"),
    "number": _Value(NUMBER, lambda said, _: read_number(said), "the number alone", "the numbers"),
    # A task that knows no fields takes any object.
    "record": _Value(TEXT, lambda said, _: only_object(said.text), "the answer as a JSON object"),
}


class Reading(NamedTuple):
    """A reply's value (None if it has none) and the places that it names."""

    value: Any
    matches: Sequence[Anchor] = ()
    not_found: bool = False
    """The reply says that the target is not there."""
    doubt: str = ""
    """Why the scale of the reply's coordinates is in doubt, if it is."""
    flaw: str = ""
    """What is wrong with a record that the reply gives."""

    @property
    def status(self) -> Literal["ok", "not_found", "unparsed"]:
        return "not_found" if self.not_found else "unparsed" if self.value is None else "ok"

    @property
    def worth_asking(self) -> bool:
        """Whether the model or a judge could state the answer. To repeat doubtful numbers settles nothing."""
        return self.status == "unparsed" and not self.doubt


class Answer(Block):
    """The form of the answer. In a run the task supplies it, and a spec may refine but not contradict it."""

    kind = "answer"
    templates: ClassVar[tuple[str, ...]] = ("instruction",)

    type: Literal[ValueType, "record"] = Field(
        default="text",
        description="What the answer is. Points and boxes come back in source pixels. "
        "A `record` holds a value for each `field`.",
    )
    of: Literal["text", "integer", "number", "choice", "point", "box"] = Field(
        default="text", description="What a `list` holds."
    )
    per_label: Switch = Field(default=False, description="Asks for one answer for each label, a line each.")
    instruction: Literal["auto", "none"] | Template = Field(
        default="auto", description="What the model is told about the form. `auto` asks for it in `[[...]]`."
    )
    coordinates: Literal["auto", "labels", "pixels", "unit", "percent", "thousand"] = Field(
        default="auto",
        description="How the model names places: by label, in canvas pixels, or from 0 to 1, 100 or 1000. "
        "`auto` is `labels` where any are drawn, or else the model's own convention, or else `pixels`.",
    )
    order: Literal["xy", "yx"] = Field(
        default="xy",
        description="Which number comes first, when places are numbers. "
        "Unless it is set, a model's own convention has its own order.",
    )
    extremes: Switch = Field(
        default=False,
        description="Asks for a point as the labels at the target's four extremes, "
        "and takes the middle of their box.",
    )

    def conflicts(self) -> Iterator[Conflict]:
        if "of" in self.model_fields_set and "type" in self.model_fields_set and self.type != "list":
            yield Conflict(
                "of", f"`of` says what a list holds, but the type is `{self.type}`", "set `type: list`"
            )
        if self.per_label and self.is_spatial:
            yield Conflict("per_label", "points and boxes cannot be given per label")
        if self.per_label and self.type == "record":
            yield Conflict("per_label", "a record cannot be given per label", "set it on a field")

    @property
    def is_spatial(self) -> bool:
        return (self.of if self.type == "list" else self.type) in ("point", "box")

    @property
    def has_places(self) -> bool:
        """Whether it is a place, or is a record that holds one."""
        return self.is_spatial

    def format(self, **context: Any) -> "Format":
        """How it is asked for and read. `context` holds the other attributes of `Format`."""
        return Format(self, **context)

    def contradictions(self, task: "Answer") -> Iterator[Conflict]:
        for key in _FIXED_BY_TASK:
            ours, theirs = getattr(self, key), getattr(task, key)
            if key in self.model_fields_set and ours != theirs:
                message = f"the spec's answer has `{key}: {ours}`, but the task needs `{key}: {theirs}`"
                yield Conflict(key, message, f"leave `{key}` out: the task supplies it")
        if self.per_label and task.type not in ("list", "integer"):
            message = f"the task needs one `{task.type}` answer, not one for each label"
            yield Conflict("per_label", message, "only lists and counts can be put together again")

    def refined_by(self, other: "Answer") -> "Answer":
        keys = {key: getattr(each, key) for each in (self, other) for key in each.model_fields_set}
        # A record with fields is of a class of its own, which is kept.
        return (other if isinstance(other, type(self)) else self).model_copy(update=keys)

    def convention(self, profile: Profile) -> Convention:
        """How the model of that profile is asked for positions in numbers."""
        units = (
            (profile.coordinates or "pixels") if self.coordinates in ("auto", "labels") else self.coordinates
        )
        own_order = units == (profile.coordinates or units) and "order" not in self.model_fields_set
        return Convention(units, (profile.order or "xy") if own_order else self.order)

    def parse(
        self,
        reply: str,
        choices: Sequence[str] | None = None,
        *,
        size: Size | None = None,
        profile: Profile | None = None,
    ) -> Any:
        """The value of a reply about a picture with no overlay; None if it has none.

        Points and boxes come back in pixels of a source of that `size`, which the model of that `profile`
        resized. With neither, the reply's numbers are taken to be source pixels.
        """
        return self.read(reply, choices, size=size, profile=profile).value

    def read(
        self,
        reply: str,
        choices: Sequence[str] | None = None,
        *,
        size: Size | None = None,
        profile: Profile | None = None,
    ) -> Reading:
        """As `parse`, and with the reason where there is no value."""
        if not self.has_places:
            return self.format(choices=choices).read(reply)
        profile = profile or Profile()
        convention = self.convention(profile)
        if not size and (profile.resizes or convention.units != "pixels"):
            raise InputError("this model's coordinates cannot be read without the picture's size")
        viewport = Viewport.of_source(size, profile)
        context = {"viewports": (viewport,), "convention": convention, "profile": profile}
        return self.format(choices=choices, **context).read(reply)


@dataclass(frozen=True, eq=False)
class Format:
    """An answer format, for one scene and one model."""

    answer: Answer
    choices: Sequence[str] | None = None
    anchors: Sequence[Anchor] = ()
    viewports: Sequence[Viewport] = ()
    nouns: tuple[str, ...] = ()
    """What the scene's labelled marks are called."""
    pixel_labels: bool = False
    convention: Convention = PIXELS
    profile: Profile = Profile()
    asked_for: bool = True
    """False if the spec asks for no answer. The reply is then its own answer, unless it has `[[...]]`."""

    @property
    def per_label(self) -> bool:
        return self.answer.per_label and bool(self.nouns)

    @property
    def in_numbers(self) -> bool:
        """Places are asked for as coordinates, and not by their labels."""
        return not (self.answer.coordinates in ("auto", "labels") and self.nouns)

    @property
    def by_extremes(self) -> bool:
        """One place is asked for as the labels at its four extremes."""
        kind = self.answer.type
        spans = kind == "box" or (kind == "point" and self.answer.extremes)
        return spans and not self.in_numbers and self.nouns != ("region",)

    @lazy
    def decoder(self) -> Decoder:
        asked = self.convention if self.in_numbers else None
        return Decoder(self.anchors, self.viewports, asked, self.profile, self.pixel_labels)

    @property
    def schema(self) -> dict[str, Any] | None:
        """The JSON schema of a record's fields. Other answers have none."""
        return None

    # The instruction.

    def instruction(self) -> str:
        """The whole request for the answer."""
        if not self.answer.is_spatial:
            return self.form()
        if self.answer.type == "list":
            absent = "If there are none, end with [[none]]."
        else:
            absent = f"If the target is not there, end with [[{NOT_FOUND}]]."
        return " ".join(filter(None, [self.sizes(), self.form(), absent]))

    def what(self) -> str:
        """What is to be given, as a phrase."""
        answer = self.answer
        if answer.type == "list":
            return self._place(answer.of, "each target") if answer.is_spatial else _VALUES[answer.of].several
        return self._place(answer.type, "the target") if answer.is_spatial else _VALUES[answer.type].one

    def form(self) -> str:
        """The sentence that says what to put in brackets."""
        what, form = self.what(), "..."
        if self.answer.type == "list":
            what, form = f"{what}, separated by commas", "..., ..."
        if self.per_label:
            return (
                f"Write one line for each {' and '.join(self.nouns)}: its label, a colon, then {what}. "
                "Put all the lines in one pair of double square brackets: [[...]]."
            )
        return f"End your reply with {what}{',' * (',' in what)} in double square brackets: [[{form}]]."

    def sizes(self) -> str:
        """The size of each picture, unless it is known what the model's numbers count."""
        units = self.convention.units
        known = units == self.profile.coordinates and (self.profile.resizes or units != "pixels")
        if known or not self.in_numbers:
            return ""
        sizes = {each.frame + 1: "{} x {} pixels".format(*each.size) for each in self.viewports}
        if len(sizes) == 1:
            return f"The image is {sizes.popitem()[1]}."
        return " ".join(f"Image {number} is {size}." for number, size in sizes.items())

    def _place(self, shape: str, target: str) -> str:
        if self.in_numbers:
            x, y = self.convention.order
            numbers = f"{x}, {y}" if shape == "point" else f"{x}_min, {y}_min, {x}_max, {y}_max"
            image = "image number, " if len(self.viewports) > 1 else ""
            what = "position" if shape == "point" else "bounding box"
            return f"the {what} of {target} as ({image}{numbers}), {_UNITS[self.convention.units]}"
        crossed = set(self.nouns) == {"row", "column"}
        noun = "row and the column" if crossed else " or ".join(self.nouns)
        if self.by_extremes:
            return f"the label of the {noun} at each extreme of {target} (left, top, right and bottom)"
        relation = "nearest to" if noun in ("dot", "tick") else "containing"
        return f"the label{'s' * crossed} of the {noun} {relation} {target}"

    # The reply.

    @property
    def _shape(self) -> str:
        answer = self.answer
        return "box" if "box" in (answer.type, answer.of) else "points" if answer.type == "list" else "point"

    def locate(self, text: str) -> list[Anchor]:
        """Every place that `text` names, each once."""
        shape = self._shape if self.answer.is_spatial else "points"
        places = list(dict.fromkeys(self.decoder.named(self.decoder.statement(text), shape).places))
        return [met] if (met := crossing(places)) and self.answer.is_spatial else places

    def read(self, reply: str) -> Reading:
        kind = self.answer.type
        if self.per_label:
            return self._read_lines(spoken(reply))
        if self.answer.is_spatial:
            return self.read_places(self.decoder.statement(reply))
        statement = find_statement(reply, LIST if kind == "list" else _VALUES[kind].sought)
        if kind == "text" and not (self.asked_for or bracketed(statement.text)):
            statement, value = Statement(statement.text), statement.text or None
        elif kind == "text" and statement.marked == () and not bracketed(statement.text):
            value = statement.text  # JSON with no field for the answer
        else:
            value = self.read_value(statement)
        if not (self.nouns and kind == "text" and value):
            return Reading(value)
        named = [] if statement.marked is None and gives_up(value) else self.decoder.labels.read(value).places
        return Reading(value, list(dict.fromkeys(named)))

    def read_value(self, statement: Statement) -> Any:
        if self.answer.type == "list":
            return read_list(statement, lambda entry: _VALUES[self.answer.of].read(entry, self.choices))
        return _VALUES[self.answer.type].read(statement, self.choices)

    def _read_lines(self, text: str) -> Reading:
        """One value for each label, from the one pair of brackets or else from the whole reply."""
        blocks = bracketed(text)
        text = blocks[0] if len(blocks) == 1 else text.replace("[[", "").replace("]]", "")
        values, matches = dict[str, Any](), list[Anchor]()
        for line in re.split(r"[\n;]|,(?=[^,:()\n]{1,40}:)", text):
            head, colon, rest = line.strip(" \t{}").partition(":")
            named = self.decoder.labels.read(head.strip(' -*"')).places if colon else []
            if len(named) == 1:
                values[named[0].label] = self.read_value(Statement(rest, (rest.strip(),)))
                matches += named
        # A label that is left out of a list has nothing; of a count, it leaves the count unknown.
        asked = sum(anchor.mark == matches[0].mark for anchor in self.anchors) if matches else 0
        whole = self.answer.type == "list" or len(values) >= asked
        return Reading(values, matches) if values and whole and None not in values.values() else Reading(None)

    def read_places(self, statement: Statement) -> Reading:
        named = False
        for found in self.decoder.answered(statement, self._shape):
            if found.doubt:
                return Reading(None, doubt=found.doubt)
            if (reading := self._settled(found, statement)).value is not None:
                return reading
            named |= bool(found.places)
        if named or not self.decoder.says_not_found(statement):
            return Reading(None)
        if self.answer.type == "list" and all(map(is_nothing, statement.marked or [statement.text])):
            return Reading([])
        return Reading(None, not_found=True)

    def _settled(self, found: Found, statement: Statement) -> Reading:
        """The answer that the places amount to, if they are of the kind and the number asked for."""
        answer, boxes = self.answer, self._shape == "box"
        distinct = list(dict.fromkeys(found.places))
        met = crossing(distinct)
        places = [met] if met else found.places if answer.type == "list" else distinct
        if found.stray or not places or (statement.either and len(places) > 1):
            return Reading(None)
        if boxes and self.in_numbers and not all(place.region.width for place in places):
            return Reading(None)  # a point, where a box was asked for
        if not boxes and {"row", "column"} <= set(self.nouns) and len(places) == 1 and places[0].axis:
            return Reading(None)  # a row without its column
        values = [tidy(place.region if boxes else place.point) for place in places]
        if answer.type == "list":
            return Reading(None) if found.ranged else Reading(values, places)
        if len(places) == 1:
            return Reading(values[0], places)
        alternatives = re.search(r"\bor\b", " ".join(statement.marked or [statement.text]), re.I)
        if self.in_numbers or not (boxes or answer.extremes) or alternatives:
            return Reading(None)
        if len({place.frame for place in places}) > 1:
            return Reading(None)
        return Reading(tidy(span_of(places) if boxes else span_of(places).center), places)


def span_of(places: Sequence[Anchor]) -> Box:
    """The box round all `places`; where they are rows and columns, the part that both cover."""
    rows, columns = ([place.region for place in places if place.axis == axis] for axis in "yx")
    if rows and columns and len(rows) + len(columns) == len(places):
        return Box.union(columns).clip(Box.union(rows))
    return Box.union(place.region for place in places)

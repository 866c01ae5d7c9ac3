"""Answer formats. One format yields both the instruction and its parser, so they cannot disagree."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, NamedTuple, cast

from pydantic import Field

from scaffoldlang.compiler import replies
from scaffoldlang.compiler.decoder import Decoder, crossing
from scaffoldlang.compiler.said import Said, what_is_said
from scaffoldlang.core.geometry import Box, Size, tidy
from scaffoldlang.core.lazy import lazy
from scaffoldlang.core.profile import Profile
from scaffoldlang.core.scene import Anchor, Frame, Scene
from scaffoldlang.core.settings import Block, Conflict, Switch, Template
from scaffoldlang.marks.sheet import Units

_FIXED_BY_TASK = ("type", "of")
_UNITS = {
    "pixels": "in pixels",
    "unit": "as fractions from 0 to 1 of the image's size",
    "thousand": "scaled from 0 to 1000 across the image",
}


class _Value(NamedTuple):
    """A kind of answer that is no place: how it is read, and how one or several are asked for."""

    read: Callable[[Said, Sequence[str] | None], Any]
    one: str
    several: str = ""


_VALUES = {
    "text": _Value(lambda said, _: replies.read_text(said), "the answer", "the items"),
    "yes_no": _Value(lambda said, _: replies.read_yes_no(said), "yes or no"),
    "choice": _Value(
        replies.read_choice, "the letter of the right option", "the letters of the right options"
    ),
    "integer": _Value(lambda said, _: replies.read_integer(said), "the number", "the numbers"),
    "number": _Value(lambda said, _: replies.read_number(said), "the number alone", "the numbers"),
}


class Reading(NamedTuple):
    """A reply's value (None if it is unreadable) and the places that it names."""

    value: Any
    matches: Sequence[Anchor] = ()


class Answer(Block):
    """The form of the answer. In a run the task supplies it, and a spec may refine but not contradict it."""

    kind = "answer"
    templates = ("instruction",)

    type: Literal["text", "yes_no", "choice", "integer", "number", "list", "point", "box"] = Field(
        default="text", description="What the answer is. Points and boxes come back in source pixels."
    )
    of: Literal["text", "integer", "number", "choice", "point", "box"] = Field(
        default="text", description="What a `list` holds."
    )
    per_label: Switch = Field(default=False, description="Asks for one answer for each label, a line each.")
    instruction: Literal["auto", "none"] | Template = Field(
        default="auto", description="What the model is told about the form. `auto` asks for it in `[[...]]`."
    )
    coordinates: Literal["auto", "labels", "pixels", "unit", "thousand"] = Field(
        default="auto",
        description="How the model names places: by label, in canvas pixels, from 0 to 1, or from 0 to 1000. "
        "`auto` is `labels` where any are drawn, or else `pixels`.",
    )
    order: Literal["xy", "yx"] = Field(
        default="xy", description="Which number comes first, when places are numbers."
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

    @property
    def is_spatial(self) -> bool:
        return (self.of if self.type == "list" else self.type) in ("point", "box")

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
        return self.model_copy(update={key: getattr(other, key) for key in other.model_fields_set})

    def parse(
        self,
        reply: str,
        choices: Sequence[str] | None = None,
        *,
        size: Size | None = None,
        profile: Profile | None = None,
    ) -> Any:
        """The value of a reply about a picture with no overlay; None if it is unreadable.

        Points and boxes come back in pixels of a source of that `size`, which the model of that `profile`
        resized. With neither, the reply's numbers are taken to be source pixels.
        """
        if not self.is_spatial:
            return Format(self, Scene(()), (), choices).read(reply).value
        profile, size = profile or Profile(), size or (10**6, 10**6)
        canvas, unused = profile.fit(size), cast(Any, None)
        frame = Frame(0, unused, Box(0, 0, *size), canvas, Box(0, 0, *canvas), unused, (), unused)
        own = {"coordinates": profile.coordinates or "pixels", "order": profile.order or self.order}
        answer = self.model_copy(update=own) if self.coordinates == "auto" else self
        return Format(answer, Scene((frame,)), ()).read(reply).value


class Format:
    """An answer format, for one scene. `nouns` are what its labelled marks are called."""

    def __init__(
        self,
        answer: Answer,
        scene: Scene,
        nouns: Sequence[str],
        choices: Sequence[str] | None = None,
        pixel_labels: bool = False,
    ) -> None:
        self.answer, self.scene, self.nouns, self.choices = answer, scene, nouns, choices
        self.per_label = answer.per_label and bool(nouns)
        by_label = answer.coordinates in ("auto", "labels") and nouns
        self.units = None if by_label else units_of(answer)
        self._pixel_labels = pixel_labels

    @lazy
    def decoder(self) -> Decoder:
        return Decoder(self.scene, self.units, self.answer.order, self._pixel_labels)

    def instruction(self) -> str:
        answer, form = self.answer, "..."
        if answer.type == "list":
            entries = (
                self._place(answer.of, "each target") if answer.is_spatial else _VALUES[answer.of].several
            )
            what, form = f"{entries}, separated by commas", "..., ..."
        else:
            what = self._place(answer.type, "the target") if answer.is_spatial else _VALUES[answer.type].one
        if self.per_label:
            return (
                f"Write one line for each {' and '.join(self.nouns)}: its label, a colon, then {what}. "
                "Put all the lines in one pair of double square brackets: [[...]]."
            )
        return f"End your reply with {what}{',' * (',' in what)} in double square brackets: [[{form}]]."

    def _place(self, shape: str, target: str) -> str:
        if self.units:
            x, y = self.answer.order
            numbers = f"{x}, {y}" if shape == "point" else f"{x}_min, {y}_min, {x}_max, {y}_max"
            image = "image number, " if len(self.scene.frames) > 1 else ""
            what = "position" if shape == "point" else "bounding box"
            return f"the {what} of {target} as ({image}{numbers}), {_UNITS[self.units]}"
        crossed = set(self.nouns) == {"row", "column"}
        noun = "row and the column" if crossed else " or ".join(self.nouns)
        if (
            self.answer.type != "list"
            and (shape == "box" or self.answer.extremes)
            and self.nouns != ("region",)
        ):
            return f"the label of the {noun} at each extreme of {target} (left, top, right and bottom)"
        relation = "nearest to" if noun in ("dot", "tick") else "containing"
        return f"the label{'s' * crossed} of the {noun} {relation} {target}"

    def locate(self, text: str) -> list[Anchor]:
        """Every place that `text` names."""
        said, decoder = what_is_said(text), self.decoder
        places = decoder.read(said, boxes="box" in (self.answer.type, self.answer.of)).places
        if not places and not said.declines:
            places = decoder.labels.read(said).places
        return [met] if (met := crossing(places)) and self.answer.is_spatial else places

    def read(self, reply: str) -> Reading:
        said = what_is_said(reply, every_bracket=self.per_label)
        if self.per_label:
            return self._read_lines(said)
        if self.answer.is_spatial:
            return self._read_places(said)
        value = self._read_value(said, self.answer.type)
        wordy = self.nouns and self.answer.type == "text" and value is not None
        return Reading(value, self.decoder.labels.read(said).places if wordy and not said.declines else ())

    def _read_value(self, said: Said, kind: str) -> Any:
        if kind != "list":
            return _VALUES[kind].read(said, self.choices)
        if said.declines or not (said.text or said.bracketed):
            return None
        entries = [] if replies.is_nothing(said.text) else replies.split_items(said.text)
        values = [self._read_value(Said(entry, True, False), self.answer.of) for entry in entries]
        return None if None in values else values

    def _read_lines(self, said: Said) -> Reading:
        labels, values, matches = self.decoder.labels, dict[str, Any](), []
        for line in re.split(r"[\n;]|,(?=[^,:()\n]{1,40}:)", said.text):
            head, colon, rest = line.strip(" \t{}").partition(":")
            named = labels.read(Said(head.strip(' -*"'), True, False)).places if colon else []
            if len(named) == 1:
                values[named[0].label] = self._read_value(Said(rest.strip(), True, False), self.answer.type)
                matches += named
        # A label that is left out of a list has nothing; of a count, it leaves the count unknown.
        asked = sum(anchor.mark == matches[0].mark for anchor in self.scene.anchors) if matches else 0
        whole = self.answer.type == "list" or len(values) >= asked
        return Reading(values, matches) if values and whole and None not in values.values() else Reading(None)

    def _read_places(self, said: Said) -> Reading:
        answer = self.answer
        shape = answer.of if answer.type == "list" else answer.type
        if answer.type == "list" and (said.bracketed or said.text) and replies.is_nothing(said.text):
            named = self.decoder.read(said).places  # a symbol is a label, not nothing
            if not named:
                return Reading([])
        said = said.affirmed
        found = self.decoder.read(said, boxes=shape == "box")
        places = [met] if (met := crossing(found.places)) else found.places
        if found.stray or not places:
            return Reading(None)
        if shape == "box" and self.units and not all(place.region.width for place in places):
            return Reading(None)  # a point, where a box was asked for
        if shape == "point" and {"row", "column"} <= set(self.nouns) and len(places) == 1 and places[0].axis:
            return Reading(None)  # a row without its column
        if answer.type == "list" and not self.units and re.search(r"[\w)](-| to )\(?[A-Z\d]", said.text):
            return Reading(None)  # a range, whose middle is not named
        if answer.type == "list":
            return Reading(
                [tidy(place.point if shape == "point" else place.region) for place in places], places
            )
        if len(places) == 1:
            return Reading(tidy(places[0].point if shape == "point" else places[0].region), places)
        box = (
            None if self.units or (shape == "point" and not answer.extremes) else _spanned(found.places, said)
        )
        return Reading(tidy(box.center if shape == "point" else box), places) if box else Reading(None)


def units_of(answer: Answer) -> Units:
    return "pixels" if answer.coordinates in ("auto", "labels") else answer.coordinates


def _spanned(places: Sequence[Anchor], said: Said) -> Box | None:
    """The box that several labels span, unless they are offered as alternatives."""
    if re.search(r"\bor\b", said.text, re.I) or len({place.frame for place in places}) > 1:
        return None
    return span_of(places)


def span_of(places: Sequence[Anchor]) -> Box:
    """The box round all `places`; where they are rows and columns, the part that both cover."""
    rows, columns = ([place.region for place in places if place.axis == axis] for axis in "yx")
    if rows and columns and len(rows) + len(columns) == len(places):
        return Box.union(columns).clip(Box.union(rows))
    return Box.union(place.region for place in places)

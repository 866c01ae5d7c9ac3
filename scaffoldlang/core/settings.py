"""The base of every block of a spec, and the types of their keys."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, get_args, get_origin

from PIL import ImageColor
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, PlainValidator

from scaffoldlang.core.errors import one_of
from scaffoldlang.core.length import Length

MAX_TEMPLATE = 20_000


@dataclass(frozen=True)
class Takes:
    """Says what a type accepts, for error messages and the reference."""

    phrase: str = ""
    """Left out where the words are all that it takes."""
    words: tuple[str, ...] = ()


class Conflict(NamedTuple):
    """Keys that are each valid, but not together."""

    key: str
    message: str
    hint: str | None = None


class Block(BaseModel):
    """Every key has a default, and a description that becomes the language reference."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)
    kind: ClassVar[str]
    templates: ClassVar[tuple[str, ...]] = ()
    """The keys that hold template text."""

    def conflicts(self) -> Iterator[Conflict]:
        return iter(())

    @classmethod
    def takes(cls, key: str) -> Takes:
        """What `key` accepts: in a phrase, and the words among it."""
        parts = list(_accepted(cls.model_fields[key].rebuild_annotation()))
        phrases = dict.fromkeys(part.phrase for part in parts)
        return Takes(one_of(phrases), tuple(word for part in parts for word in part.words))


def _accepted(annotation: Any) -> Iterator[Takes]:
    arguments = get_args(annotation)
    said = [argument for argument in arguments if isinstance(argument, Takes)]
    if said and said[-1].phrase:
        yield said[-1]
    elif said or get_origin(annotation) is Literal:
        yield from (Takes(f"`{word}`", (word,)) for word in (said[-1].words if said else arguments))
    else:
        for argument in arguments:
            yield from _accepted(argument)


def whole(low: int, high: int) -> Any:
    """For `Annotated[int, ...]`, with `Takes` beside it."""
    return Field(strict=True, ge=low, le=high)


def _length(most_px: float, most_share: float, zero: bool = False) -> PlainValidator:
    def check(value: object) -> Length:
        if zero and value == 0:
            return Length(0, "px")
        if not isinstance(value, Length) or (value.value == 0 and not zero):
            raise ValueError
        if not 0 <= value.value <= (most_px if value.unit == "px" else most_share):
            raise ValueError
        return value

    return PlainValidator(check)


def _switch(value: object) -> bool:
    if value is True or value in ("true", "yes", "on"):
        return True
    if value is False or value in ("false", "no", "off", "none"):
        return False
    raise ValueError


def _color(value: str) -> str:
    if value.lower() not in ImageColor.colormap and not (value.startswith("#") and len(value) in (4, 7)):
        raise ValueError
    ImageColor.getrgb(value)
    return value.lower()


def _percent(value: object) -> object:
    return value.value / 100 if isinstance(value, Length) and value.unit == "%" else value


def _whole_pixels(value: object) -> object:
    if isinstance(value, Length) and value.unit == "px" and value.value % 1 == 0:
        return int(value.value)
    return value


Switch = Annotated[bool, PlainValidator(_switch), Takes(words=("true", "false"))]
Count = Annotated[int, whole(1, 100), Takes("a whole number from 1 to 100")]
Share = Annotated[
    float,
    Field(strict=True, ge=0, le=1),
    BeforeValidator(_percent),
    Takes("a number from 0 to 1, or up to 100%"),
]
Side = Annotated[
    int, whole(16, 16384), BeforeValidator(_whole_pixels), Takes("a number of pixels from 16 to 16384")
]
Stroke = Annotated[Length, _length(100, 5), Takes("a length above 0 and up to 100px or 5%")]
Gap = Annotated[Length, _length(1000, 50, zero=True), Takes("a length up to 1000px or 50%")]
FontSize = Annotated[Length, _length(500, 25), Takes("a length above 0 and up to 500px or 25%")]
Color = Annotated[
    str,
    AfterValidator(_color),
    Takes("a colour (`#rrggbb` or a CSS name)", ("black", "white", "red", "green", "blue", "yellow", "gray")),
]
Template = Annotated[str, Field(max_length=MAX_TEMPLATE), Takes(f"text of up to {MAX_TEMPLATE:,} characters")]

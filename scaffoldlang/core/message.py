"""What is sent to a model and what comes back. Pictures stay pixels until the edge."""

import math
import reprlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal, get_args, overload

from scaffoldlang.core.errors import InputError, one_of
from scaffoldlang.core.parallel import cores, parallel_map
from scaffoldlang.core.picture import Picture, WireFormat

_WORTH_THREADS = 4_000_000
"""Pixels in one request."""


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant"]
    parts: tuple[str | Picture, ...]

    @property
    def text(self) -> str:
        return "\n".join(part for part in self.parts if isinstance(part, str))

    @property
    def pictures(self) -> list[Picture]:
        return [part for part in self.parts if isinstance(part, Picture)]


@dataclass(frozen=True)
class Request(Sequence[Message]):
    """All that one call asks of a model. It is the sequence of its messages."""

    messages: tuple[Message, ...]
    repeat: int = 0
    """Which sample this is, of a model that samples."""
    seed: int = 0
    """The run's seed. With another one, a model that samples gives other samples."""
    settings: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """Settings of the model, such as `temperature`, that hold for this call alone."""
    candidates: tuple[str, ...] = ()
    """The answers whose probabilities are wanted, such as `("yes", "no")`, letters or labels."""
    scores_only: bool = False
    """Only the probabilities of the candidates are needed, as the reply's first word.

    A model that gives probabilities then writes nothing, and the reply's text is the likeliest candidate.
    """

    @overload
    def __getitem__(self, index: int) -> Message: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[Message, ...]: ...
    def __getitem__(self, index: int | slice) -> Message | tuple[Message, ...]:
        return self.messages[index]

    def __iter__(self) -> Iterator[Message]:
        return iter(self.messages)

    def __len__(self) -> int:
        return len(self.messages)


@dataclass(frozen=True)
class Usage:
    """Tokens spent. Zero where the model does not say."""

    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    """The part of `input_tokens` that was read from a prefix cache."""

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cached_tokens + other.cached_tokens,
        )


ReplyStatus = Literal["ok", "refused", "truncated", "failed"]


@dataclass(frozen=True)
class Reply:
    """What came back for one request. A `failed` reply is no answer of the model's, and is never cached."""

    text: str
    status: ReplyStatus = "ok"
    detail: str = ""
    """Why the status is not `ok`."""
    usage: Usage = Usage()
    transient: bool = False
    """The call `failed` through no fault of its request, as in an outage, so its answer is missing.

    Any other `failed` reply was turned down for what the request holds, and counts against its arm.
    """
    seconds: float | None = field(default=None, compare=False)
    """How long the model took, as the client measured it."""
    probabilities: Mapping[str, float] | None = field(default=None, hash=False)
    """Of each of the request's candidates, summing to 1. None if the model gives none."""

    def __post_init__(self) -> None:
        if self.status not in get_args(ReplyStatus):
            raise InputError(f"a reply's status is {one_of(get_args(ReplyStatus))}, not {self.status!r}")
        if not isinstance(self.text, str):
            raise InputError(f"a reply's text is a str, not {type(self.text).__name__}")
        if self.probabilities is not None:
            object.__setattr__(self, "probabilities", _checked(self.probabilities))


def _checked(probabilities: Any) -> dict[str, float]:
    """A copy in plain floats, since numbers of NumPy and torch cannot be written as JSON."""
    with suppress(AttributeError, OverflowError, TypeError, ValueError):
        checked = {name: float(value) for name, value in probabilities.items()}
        if all(isinstance(name, str) and 0 <= value <= 1 + 1e-6 for name, value in checked.items()):
            return checked
    raise InputError(
        'a reply\'s probabilities are numbers from 0 to 1 by answer, as in {"yes": 0.8, "no": 0.2}, '
        f"not {reprlib.repr(probabilities)}"
    )


def data_urls(request: Sequence[Message], image_format: WireFormat = "auto") -> dict[Picture, str]:
    """Each picture of the request, encoded afresh as a data URL."""
    pictures = list(dict.fromkeys(picture for message in request for picture in message.pictures))
    threads = cores() if sum(math.prod(picture.size) for picture in pictures) > _WORTH_THREADS else 1
    encoded = parallel_map(lambda picture: picture.data_url(image_format), pictures, threads)
    return dict(zip(pictures, encoded, strict=True))


def to_openai(request: Sequence[Message], image_format: WireFormat = "auto") -> list[dict[str, Any]]:
    """The request as OpenAI chat messages, with each picture as a data URL."""
    urls = data_urls(request, image_format)

    def content(part: str | Picture) -> dict[str, Any]:
        if isinstance(part, str):
            return {"type": "text", "text": part}
        return {"type": "image_url", "image_url": {"url": urls[part]}}

    return [
        {"role": m.role, "content": [content(part) for part in m.parts] if m.pictures else m.text}
        for m in request
    ]

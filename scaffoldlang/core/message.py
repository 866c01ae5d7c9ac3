"""What is sent to a model and what comes back. Pictures stay pixels until the edge."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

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


Request = tuple[Message, ...]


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


@dataclass(frozen=True)
class Reply:
    text: str
    status: Literal["ok", "refused", "truncated", "failed"] = "ok"
    detail: str = ""
    """Why the status is not `ok`."""
    usage: Usage = Usage()


def to_openai(request: Sequence[Message], image_format: WireFormat = "jpeg") -> list[dict[str, Any]]:
    """The request as OpenAI chat messages, with each picture encoded afresh as a data URL."""
    pictures = list(dict.fromkeys(picture for message in request for picture in message.pictures))
    threads = cores() if sum(math.prod(picture.size) for picture in pictures) > _WORTH_THREADS else 1
    encoded = parallel_map(lambda picture: picture.data_url(image_format), pictures, threads)
    urls = dict(zip(pictures, encoded, strict=True))

    def content(part: str | Picture) -> dict[str, Any]:
        if isinstance(part, str):
            return {"type": "text", "text": part}
        return {"type": "image_url", "image_url": {"url": urls[part]}}

    return [
        {"role": m.role, "content": [content(part) for part in m.parts] if m.pictures else m.text}
        for m in request
    ]

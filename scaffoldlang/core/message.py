"""What is sent to a model and what comes back. Pictures stay pixels until the edge."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from scaffoldlang.core.picture import Picture, WireFormat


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

    def content(part: str | Picture) -> dict[str, Any]:
        if isinstance(part, str):
            return {"type": "text", "text": part}
        return {"type": "image_url", "image_url": {"url": part.data_url(image_format)}}

    return [
        {"role": m.role, "content": [content(part) for part in m.parts] if m.pictures else m.text}
        for m in request
    ]

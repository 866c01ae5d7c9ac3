"""A request in the shape that each provider's SDK takes. No SDK is imported."""

import base64
from collections.abc import Callable, Sequence
from typing import Any, Literal

from scaffoldlang.core.errors import InputError, suggest
from scaffoldlang.core.message import Message, data_urls, to_openai
from scaffoldlang.core.picture import Picture, WireFormat

Sdk = Literal["openai", "responses", "anthropic", "gemini"]
Arguments = dict[str, Any]


def messages_for(request: Sequence[Message], sdk: Sdk, image_format: WireFormat = "auto") -> Arguments:
    """The keyword arguments that carry `request` in one SDK's call. The caller adds the model.

    | `sdk` | The call |
    |---|---|
    | `openai` | `client.chat.completions.create` |
    | `responses` | `client.responses.create` |
    | `anthropic` | `client.messages.create` |
    | `gemini` | `client.models.generate_content` |
    """
    if not isinstance(sdk, str) or sdk not in _SHAPES:
        raise InputError(f"there is no request shape `{sdk}`; {suggest(str(sdk), _SHAPES)}")
    return _SHAPES[sdk](request, image_format)


def _responses(request: Sequence[Message], image_format: WireFormat) -> Arguments:
    urls = data_urls(request, image_format)

    def content(part: str | Picture) -> Arguments:
        if isinstance(part, str):
            return {"type": "input_text", "text": part}
        return {"type": "input_image", "image_url": urls[part], "detail": "auto"}

    # An assistant's turn may not hold `input_text`, but any turn may be a plain string.
    turns = [
        {"role": m.role, "content": m.text if m.role == "assistant" else list(map(content, m.parts))}
        for m in _turns(request)
    ]
    return {"input": turns} | ({"instructions": system} if (system := _system(request)) else {})


def _anthropic(request: Sequence[Message], image_format: WireFormat) -> Arguments:
    urls = data_urls(request, image_format)

    def content(part: str | Picture) -> Arguments:
        if isinstance(part, str):
            return {"type": "text", "text": part}
        media_type, data = _split(urls[part])
        return {"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}

    turns = [{"role": m.role, "content": list(map(content, m.parts))} for m in _turns(request)]
    return {"messages": turns} | ({"system": system} if (system := _system(request)) else {})


def _gemini(request: Sequence[Message], image_format: WireFormat) -> Arguments:
    urls = data_urls(request, image_format)

    def content(part: str | Picture) -> Arguments:
        if isinstance(part, str):
            return {"text": part}
        media_type, data = _split(urls[part])
        return {"inline_data": {"mime_type": media_type, "data": base64.b64decode(data)}}

    turns = [
        {"role": "model" if m.role == "assistant" else "user", "parts": list(map(content, m.parts))}
        for m in _turns(request)
    ]
    system = _system(request)
    return {"contents": turns} | ({"config": {"system_instruction": system}} if system else {})


def _system(request: Sequence[Message]) -> str:
    return "\n\n".join(message.text for message in request if message.role == "system")


def _turns(request: Sequence[Message]) -> list[Message]:
    """All but the system's messages. Blank text is left out, since Anthropic and Gemini refuse it."""
    turns = (
        Message(m.role, tuple(part for part in m.parts if isinstance(part, Picture) or part.strip()))
        for m in request
        if m.role != "system"
    )
    return [turn for turn in turns if turn.parts]


def _split(url: str) -> tuple[str, str]:
    """A data URL's media type, and its base64."""
    head, _, data = url.partition(";base64,")
    return head.removeprefix("data:"), data


_SHAPES: dict[str, Callable[[Sequence[Message], WireFormat], Arguments]] = {
    "openai": lambda request, image_format: {"messages": to_openai(request, image_format)},
    "responses": _responses,
    "anthropic": _anthropic,
    "gemini": _gemini,
}

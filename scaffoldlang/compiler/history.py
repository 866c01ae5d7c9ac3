"""Earlier turns, from what an agent has at hand to the messages that go before a question."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from scaffoldlang.compiler.result import Result
from scaffoldlang.core.errors import InputError
from scaffoldlang.core.message import Message, Reply
from scaffoldlang.core.picture import Picture, read_picture
from scaffoldlang.reading.thinking import without_thinking

History = Iterable[Result | Sequence[str | Result | Reply] | Mapping[str, Any]]
"""Each entry is a `Result`, a pair of a question and its reply or `Result`, or an OpenAI chat message."""

_USAGE = "`history` is a list of Results, of (question, reply) pairs or of OpenAI chat messages"
_EARLIER = "This was an earlier step."
_LEFT_OUT = "(A picture is left out here.)"
_ROLES = {"system": "system", "developer": "system", "user": "user", "tool": "user", "assistant": "assistant"}
_MAX_CAPTION = 100


class _Url(NamedTuple):
    """A picture that is read only if it is kept."""

    url: str


_Entry = tuple[Any, list[str | _Url]]
"""A role, and the parts of its message."""


def read_history(history: History | None, pictures: int = 0) -> tuple[Message, ...]:
    """The messages of `history`, with only its last `pictures` pictures."""
    if not isinstance(pictures, int) or pictures < 0:
        raise InputError(f"`history_pictures` is a whole number from 0 up, not {pictures!r}")
    if history is None:
        return ()
    if isinstance(history, str | bytes | Mapping) or not isinstance(history, Iterable):
        raise InputError(f"{_USAGE}, not a {type(history).__name__}")
    entries = [entry for number, turn in enumerate(history, 1) for entry in _entries(turn, number)]
    surplus = sum(isinstance(part, _Url) for _, parts in entries for part in parts) - pictures
    messages = []
    for role, parts in entries:
        kept: list[str | Picture] = []
        for part in parts:
            if isinstance(part, str):
                kept += [part] * bool(part.strip())
            else:
                kept.append(_LEFT_OUT if surplus > 0 else _picture(part.url))
                surplus -= 1
        # Some APIs turn down a message with no text.
        messages.append(Message(role, tuple(kept) or ("...",)))
    return tuple(messages)


def after_history(history: Sequence[Message], own: Sequence[Message]) -> tuple[Message, ...]:
    """A first turn's messages with the earlier ones. One system message leads, and then roles alternate."""
    if not history:
        return tuple(own)
    system = dict.fromkeys(each.text for each in (*own, *history) if each.role == "system")
    joined = [Message("system", ("\n\n".join(system),))] if system else []
    turns = [each for each in (*history, *own) if each.role != "system"]
    for message in [Message("user", (_EARLIER,))] * (turns[0].role == "assistant") + turns:
        earlier = joined.pop().parts if joined and joined[-1].role == message.role else ()
        joined.append(Message(message.role, earlier + message.parts))
    return tuple(joined)


def _entries(turn: Any, number: int) -> list[_Entry]:
    if hasattr(turn, "model_dump"):  # a message as OpenAI's SDK returns it
        turn = turn.model_dump()
    match turn:
        case Result():
            return _exchange(_EARLIER, turn)
        case [str() as question, str() | Reply() | Result() as reply]:
            return _exchange(question, reply)
        case {"role": str() as role} if role in _ROLES:
            return [(_ROLES[role], list(_parts(turn, number)))]
    raise InputError(f"{_USAGE}; entry {number} is none of these")


def _exchange(question: str, reply: str | Reply | Result) -> list[_Entry]:
    """Labels change from one picture to the next, so the question says what those of a result stood for."""
    notes = []
    if isinstance(reply, Result):
        notes = [
            f"In its picture, {match.label} was the {match.role or 'region'} "
            f"{json.dumps(match.text[:_MAX_CAPTION], ensure_ascii=False)}."
            for match in dict.fromkeys(reply.matches)
            if match.text
        ]
        if reply.status != "ok":
            notes.append("The reply to it could not be used.")
    text = reply if isinstance(reply, str) else reply.text if isinstance(reply, Reply) else reply.reply
    return [("user", [" ".join([question, *notes])]), ("assistant", [without_thinking(text)])]


def _parts(message: Mapping[str, Any], number: int) -> Iterator[str | _Url]:
    content = message.get("content") or message.get("refusal") or []
    for part in content if isinstance(content, list | tuple) else [content]:
        match part:
            case str(text) | {"type": "text", "text": str(text)}:
                yield text
            case {"type": "image_url", "image_url": {"url": str(url)} | str(url)}:
                yield _Url(url)
            case _:
                raise InputError(f"entry {number} of `history` holds a part that is no `text` or `image_url`")
    for call in message.get("tool_calls") or ():
        match call:
            case {"function": {"name": str(name), "arguments": str(arguments)}}:
                yield f"{name}({arguments})"
            case _:
                raise InputError(f"entry {number} of `history` holds a tool call that is no function's")


def _picture(url: str) -> Picture:
    if not url.startswith("data:"):
        raise InputError("a picture of `history` is kept only if it is a data URL; none is fetched")
    return read_picture(url)

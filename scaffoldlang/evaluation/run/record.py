"""What one arm made of one item, once. It holds no score."""

from dataclasses import asdict, dataclass, field
from typing import Any

from scaffoldlang.evaluation.item import Response
from scaffoldlang.evaluation.run.arms import Conversation

Key = tuple[str, str, int, str]
"""A record's item, arm, repeat and input."""


@dataclass(frozen=True, slots=True)
class Record:
    item: str
    arm: str
    repeat: int
    input: str
    """The item's `Placement.input` when it was asked."""
    status: str
    """`failed` means that it could not be drawn or sent, and is no answer of the model's."""
    answer: Any = None
    detail: str = ""
    turns: list[dict[str, str]] = field(default_factory=list)
    """Each call's `prompt` and `reply`."""
    usage: dict[str, int] = field(default_factory=dict)
    deciding: int = -1
    """The turn whose reply holds the answer, counted from the end. In a vote it may not be the last."""

    @classmethod
    def of(cls, key: Key, out: Conversation) -> "Record":
        turns = []
        for request, reply in out.turns:
            said = [message for message in request[:-1] if message.role == "system"] + [request[-1]]
            turns.append({"prompt": "\n\n".join(message.text for message in said), "reply": reply.text})
        result = out.result
        deciding = max((at for at in range(-len(turns), 0) if turns[at]["reply"] == result.reply), default=-1)
        return cls(*key, result.status, result.answer, result.detail, turns, asdict(result.usage), deciding)

    @property
    def key(self) -> Key:
        return self.item, self.arm, self.repeat, self.input

    @property
    def response(self) -> Response:
        return Response(self.status, self.answer, self.turns[self.deciding]["reply"] if self.turns else "")

    def to_json(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__slots__}

"""What one arm made of one item, once. It holds no score."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal, NamedTuple

from scaffoldlang.client.cache import call_key
from scaffoldlang.compiler.conversation import Conversation
from scaffoldlang.core.message import Request
from scaffoldlang.core.version import __version__
from scaffoldlang.evaluation.item import Response

FIRST_RELEASE = "0.1.0"
"""Its records name no version."""
Failure = Literal["failed", "rejected", "invalid"]


class RecordKey(NamedTuple):
    item: str
    arm: str
    repeat: int
    input: str
    """The item's `Placement.input` when it was asked."""


@dataclass(frozen=True, slots=True)
class Record:
    item: str
    arm: str
    repeat: int
    input: str
    status: str
    """That of the conversation's result, or one of three failures, which are no answer of the model's.

    `failed` may pass, as an outage does. `rejected` is the arm's own doing: a request that was turned down,
    or a picture that it cannot draw. `invalid` is an item whose picture cannot be read.
    """
    answer: Any = None
    detail: str = ""
    turns: list[dict[str, Any]] = field(default_factory=list)
    """Each call's `prompt` and `reply` and a digest of its `request`; any `probabilities` of the reply, and
    its `status` if that is not `ok`."""
    usage: dict[str, int] = field(default_factory=dict)
    deciding: int = -1
    """The turn whose reply holds the answer, counted from the end. In a vote it may not be the last."""
    seconds: float | None = None
    """What its calls took, one after another."""
    version: str = FIRST_RELEASE
    """Of the scaffoldlang that asked and read it."""
    confidence: float | None = None
    probabilities: dict[str, float] | None = None

    @classmethod
    def of(cls, key: RecordKey, out: Conversation) -> "Record":
        turns = [
            describe(request)
            | {"reply": reply.text}
            | ({} if reply.status == "ok" else {"status": reply.status})
            | ({"probabilities": dict(reply.probabilities)} if reply.probabilities else {})
            for request, reply in out.turns
        ]
        result, times = out.result, [reply.seconds for _, reply in out.turns if reply.seconds is not None]
        rejected = result.status == "failed" and not out.turns[-1].reply.transient
        return cls(
            *key,
            status="rejected" if rejected else result.status,
            answer=result.answer,
            detail=result.detail,
            turns=turns,
            usage=asdict(result.usage),
            deciding=max(
                (at for at in range(-len(turns), 0) if turns[at]["reply"] == result.reply), default=-1
            ),
            seconds=round(sum(times), 3) if len(times) == len(turns) else None,
            version=__version__,
            confidence=result.confidence,
            probabilities=dict(result.probabilities) if result.probabilities else None,
        )

    @classmethod
    def without_call(cls, key: RecordKey, status: Failure, detail: str) -> "Record":
        return cls(*key, status, detail=detail, version=__version__)

    @property
    def key(self) -> RecordKey:
        return RecordKey(self.item, self.arm, self.repeat, self.input)

    @property
    def is_answer(self) -> bool:
        """Whether the model has had its say. Any other record is asked for again at the next start."""
        return self.status not in ("failed", "rejected", "invalid")

    @property
    def response(self) -> Response:
        reply = self.turns[self.deciding]["reply"] if self.turns else ""
        return Response(self.status, self.answer, reply, self.confidence, self.probabilities)

    def to_json(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__slots__}


def describe(request: Request) -> dict[str, str]:
    """What a record keeps of a request: its new text, and a digest of all its text and pixels."""
    new = [message for message in request[:-1] if message.role == "system"] + [request[-1]]
    digest = call_key({}, Request(request.messages))[:16]
    return {"prompt": "\n\n".join(message.text for message in new), "request": digest}

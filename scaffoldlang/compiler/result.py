"""What a conversation came to."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from scaffoldlang.core.message import Usage
from scaffoldlang.core.scene import Anchor

Status = Literal["ok", "not_found", "unparsed", "refused", "truncated", "failed"]


@dataclass(frozen=True)
class Result:
    status: Status
    answer: Any
    """None unless the status is `ok`. Points and boxes are in pixels of the upright source."""
    reply: str
    """The model's last reply, as it came."""
    matches: tuple[Anchor, ...] = ()
    """The places that the answer names."""
    detail: str = ""
    """Why the status is not `ok`. Beside an answer, it says that a scan had no probabilities to go by."""
    usage: Usage = Usage()
    """Summed over all turns."""
    confidence: float | None = None
    """The probability of the answer. None if the model gives none, or the question has no candidates."""
    probabilities: Mapping[str, float] | None = field(default=None, hash=False)
    """Of each answer that the question can have (`yes` and `no`, letters or labels), summing to 1."""

    def to_json(self) -> dict[str, Any]:
        return {
            "status": self.status,
            "answer": self.answer,
            "confidence": self.confidence,
            "probabilities": self.probabilities and dict(self.probabilities),
            "reply": self.reply,
            "matches": [match.to_json() for match in self.matches],
            "detail": self.detail,
            "usage": asdict(self.usage),
        }

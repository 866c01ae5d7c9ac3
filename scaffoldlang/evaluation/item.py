"""One question to a model, and what the model made of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from scaffoldlang.compiler.answers import Answer
from scaffoldlang.core.geometry import Size
from scaffoldlang.core.picture import ImageSource
from scaffoldlang.reading.thinking import without_thinking


@dataclass(frozen=True, slots=True, kw_only=True)
class Item:
    """`images`, `question`, `choices`, `marks`, `answer` and `fields` are what `Spec.compile` takes."""

    id: str
    """Unique in its data set, and the same on every reading."""
    question: str
    answer: Answer
    """The format in which to ask for the answer."""
    truth: Any
    """The right answer, as JSON. Never shown to the model."""
    images: tuple[ImageSource, ...] = field(default=(), repr=False)
    """Paths or files' bytes, not yet decoded. There may be none."""
    choices: tuple[str, ...] | None = None
    marks: list[dict[str, Any]] | None = None
    fields: Mapping[str, Any] = field(default_factory=dict)
    """What a template sees as `item`: nothing that gives the answer away."""
    hidden: Mapping[str, Any] = field(default_factory=dict)
    """What grading needs besides `truth`."""
    group: str | None = None
    """Items of one group are scored together."""
    categories: tuple[str, ...] = ()
    """The parts of a benchmark that this item counts in. Each part also gets metrics of its own."""
    keys: Mapping[str, str] = field(default_factory=dict)
    """The columns by which a saved reply may name this item, such as `question_id`."""
    cluster: str = ""
    """Set by `Dataset`: the same for all items that are linked by a shared image or group."""
    where: str = ""
    """The file and row, for messages."""

    def of_size(self, size: Size | None) -> "Item":
        """The item with its picture's size noted, for reading saved replies without the picture."""
        return replace(self, hidden={**self.hidden, "size": list(size)}) if size else self

    @property
    def weight(self) -> int:
        """Roughly the bytes that it takes to keep in memory."""
        marks = len(repr(self.marks)) if self.marks else 0
        return 2000 + marks + sum(len(image) for image in self.images if isinstance(image, bytes))


@dataclass(frozen=True, slots=True)
class Response:
    """The part of a conversation's result that is graded."""

    status: str
    """`ok`, `unparsed`, `not_found`, `refused`, `rejected`, `truncated`, `failed` or `missing`."""
    answer: Any = None
    reply: str = ""
    confidence: float | None = None
    """The probability of the answer, if the model gave one."""
    probabilities: Mapping[str, float] | None = field(default=None, hash=False)
    """Of each answer that the question can have: `yes` and `no`, letters or labels."""

    @property
    def ok(self) -> bool:
        return self.status == "ok" and self.answer is not None

    @property
    def said(self) -> str:
        """The reply without its thinking, which is never graded."""
        return without_thinking(self.reply)

    @property
    def description(self) -> str | None:
        """Free text as far as it goes: a caption cut off at the token limit is still a caption."""
        return (self.said or None) if self.status in ("ok", "truncated") else None

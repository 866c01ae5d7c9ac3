"""Answering cheaply, and again in a costlier spec only where the model is unsure. It does no I/O."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

from scaffoldlang.compiler.call import Turn
from scaffoldlang.compiler.compiled import Compiled
from scaffoldlang.compiler.result import Result
from scaffoldlang.compiler.spec import Spec, load
from scaffoldlang.core.errors import InputError
from scaffoldlang.core.message import Reply, Request
from scaffoldlang.core.picture import ImageSource
from scaffoldlang.strategies.together import JointConversation, SpecSource, compile_together

THRESHOLD = 0.9
_NO_ANSWER = ("unparsed", "refused", "truncated")


@dataclass(frozen=True)
class Fallback:
    """Stands wherever a spec does in `ask` and `run`."""

    name: str
    cheap: Spec
    costly: Spec
    threshold: float

    def compile(
        self, image: ImageSource | Sequence[ImageSource], question: str = "", **options: Any
    ) -> "Escalation":
        """Takes what `Spec.compile` takes. Both specs are laid out now, so neither fails after a call."""
        (cheap, costly), _ = compile_together(self.name, (self.cheap, self.costly), image, question, options)
        return Escalation(cheap, costly, self.threshold)


def fallback(
    cheap: SpecSource, costly: SpecSource, threshold: float = THRESHOLD, *, name: str | None = None
) -> Fallback:
    """Asks in `cheap`, and in `costly` if the answer is unreadable or its confidence is below `threshold`.

    An answer that has no confidence stands.
    """
    if isinstance(threshold, bool) or not (isinstance(threshold, Real) and 0 <= float(threshold) <= 1):
        raise InputError(f"a fallback's threshold is a confidence from 0 to 1, not {threshold!r}")
    first, second = load(cheap), load(costly)
    for spec in (first, second):
        spec.limit_variants(1, "a fallback takes two single specs")
    if first == second:
        raise InputError("a fallback needs two different specs; one would give the same answer twice")
    threshold = float(threshold)
    return Fallback(name or f"{first.name}, then {second.name} below {threshold}", first, second, threshold)


def is_unsure(status: str, confidence: float | None, threshold: float) -> bool:
    """Whether a cheap answer calls for the costly one."""
    return status in _NO_ANSWER or (confidence is not None and confidence < threshold)


def cheap_stands(cheap: str, costly: str) -> bool:
    """By the statuses of two answers, whether the unsure cheap one is kept, since the other is none."""
    return costly in _NO_ANSWER and cheap not in _NO_ANSWER


@dataclass(frozen=True, eq=False, repr=False)
class Escalation(JointConversation):
    """A fallback on one input. It is driven like `Compiled`."""

    cheap: Compiled
    costly: Compiled
    threshold: float

    @property
    def fell_back(self) -> bool:
        """Whether the cheap answer is in, and was not sure enough."""
        result = self.cheap.result if self.cheap.done else None
        return result is not None and is_unsure(result.status, result.confidence, self.threshold)

    @property
    def _current(self) -> Compiled:
        return self.costly if self.fell_back else self.cheap

    @property
    def enlarged(self) -> float:
        return max(self.cheap.enlarged, self.costly.enlarged)

    def requests(self) -> Iterator[Request]:
        return self._current.requests()

    @property
    def most_calls(self) -> int:
        return 0 if self.done else self.cheap.most_calls + self.costly.most_calls

    @property
    def turns(self) -> tuple[Turn, ...]:
        return (*self.cheap.turns, *self.costly.turns)

    @property
    def done(self) -> bool:
        return self._current.done

    def next(self, reply: str | Reply | None) -> "Escalation":
        return self._with(self._current.next(reply))

    def next_all(self, replies: Sequence[str | Reply | None]) -> "Escalation":
        return self._with(self._current.next_all(replies))

    def _with(self, current: Compiled) -> "Escalation":
        return replace(self, costly=current) if self.fell_back else replace(self, cheap=current)

    @property
    def result(self) -> Result:
        """A call that fails ends it: the call is to be made again, not replaced by the other answer."""
        last = self._current.result
        if not self.fell_back:
            return last
        first = self.cheap.result
        kept = first if cheap_stands(first.status, last.status) else last
        return replace(kept, usage=first.usage + last.usage)

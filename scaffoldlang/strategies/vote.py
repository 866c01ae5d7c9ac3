"""Putting one question in several scaffolds, and voting. It does no I/O, and is driven like `Compiled`."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from scaffoldlang.compiler.answers import Answer
from scaffoldlang.compiler.call import Turn
from scaffoldlang.compiler.compiled import Compiled
from scaffoldlang.compiler.confidence import pooled_confidence
from scaffoldlang.compiler.result import Result
from scaffoldlang.compiler.spec import Spec, load
from scaffoldlang.core.errors import InputError
from scaffoldlang.core.message import Reply, Request, Usage
from scaffoldlang.core.picture import ImageSource
from scaffoldlang.strategies.agreement import agree
from scaffoldlang.strategies.together import JointConversation, SpecSource, compile_together

MAX_VOTERS = 32


@dataclass(frozen=True)
class Vote:
    """Stands wherever a spec does in `ask` and `run`."""

    name: str
    voters: tuple[Spec, ...]

    def compile(
        self, image: ImageSource | Sequence[ImageSource], question: str = "", **options: Any
    ) -> "Poll":
        """Takes what `Spec.compile` takes. Every voter is laid out now, so none fails after a call."""
        ballots, answer = compile_together(self.name, self.voters, image, question, options)
        if answer.type == "record":
            raise InputError(f"`{self.name}` asks for a record, on which no vote is taken; ask with one spec")
        return Poll(ballots, answer)

    def __str__(self) -> str:
        return "\n".join(f"voter {voter.name}\n{voter}" for voter in self.voters)


def vote(specs: SpecSource | Iterable[SpecSource], *more: SpecSource, name: str | None = None) -> Vote:
    """A vote of these specs. Each variant of a space is a voter."""
    loaded = [
        load(each) for each in (*([specs] if isinstance(specs, Spec | str | os.PathLike) else specs), *more)
    ]
    if not 2 <= (count := sum(spec.variant_count for spec in loaded)) <= MAX_VOTERS:
        raise InputError(f"a vote takes 2 to {MAX_VOTERS} specs or variants, not {count:,}")
    voters = tuple(variant for spec in loaded for variant in spec.variants())
    if len(set(voters)) < len(voters):
        raise InputError("a spec stands twice in the vote, and would give the same answer twice")
    names = ", ".join(dict.fromkeys(spec.space_name for spec in loaded))
    return Vote(name or f"vote of {count} ({names})", voters)


@dataclass(frozen=True, eq=False, repr=False)
class Poll(JointConversation):
    """A vote on one input. `request` is that of the first voter that has not ended; `requests` has all."""

    ballots: tuple[Compiled, ...]
    """Each voter's own conversation."""
    _answer: Answer

    @property
    def _current(self) -> Compiled:
        return next((ballot for ballot in self.ballots if not ballot.done), self.ballots[-1])

    @property
    def enlarged(self) -> float:
        return max(ballot.enlarged for ballot in self.ballots)

    def requests(self) -> Iterator[Request]:
        return (request for ballot in (() if self.done else self.ballots) for request in ballot.requests())

    @property
    def most_calls(self) -> int:
        return 0 if self.done else sum(ballot.most_calls for ballot in self.ballots)

    @property
    def turns(self) -> tuple[Turn, ...]:
        """Voter by voter, in whatever order they were asked, up to a call that failed."""
        turns = [turn for ballot in self.ballots for turn in ballot.turns]
        failed = (at for at, turn in enumerate(turns, 1) if turn.reply.status == "failed")
        return tuple(turns[: next(failed, None)])

    @property
    def done(self) -> bool:
        """A call that fails ends the vote: it is to be made again, not outvoted."""
        return self._current.done or any(turn.reply.status == "failed" for turn in self.turns)

    def next(self, reply: str | Reply | None) -> "Poll":
        if self.done:
            raise InputError("the conversation is over; read `result`")
        current = self._current
        return replace(self, ballots=tuple(b.next(reply) if b is current else b for b in self.ballots))

    def next_all(self, replies: Sequence[str | Reply | None]) -> "Poll":
        """What follows `replies` to the first of `requests()`, in their order."""
        ballots, left = [], list(replies)
        for ballot in self.ballots:
            count = 0 if self.done else ballot.waiting
            ballots.append(ballot.next_all(left[:count]))
            del left[:count]
        if left:
            raise InputError(f"there are {len(replies)} replies to {len(replies) - len(left)} requests")
        return replace(self, ballots=tuple(ballots))

    @property
    def result(self) -> Result:
        """A voter whose reply cannot be read abstains. If all do, the result is the first one's.

        The target is `not_found` if more voters say so than give a place.
        """
        if not self.done:
            return self._current.result  # which raises, and says what to do
        results = [ballot.result for ballot in self.ballots if ballot.done]
        counted, absent = ([each for each in results if each.status == kind] for kind in ("ok", "not_found"))
        result = results[0]
        if self.turns[-1].reply.status == "failed":
            result = next(b.result for b in self.ballots if b.turns and b.turns[-1] is self.turns[-1])
        elif len(absent) > len(counted):
            result = absent[0]
        elif counted:
            result = agree(
                counted, self._answer, [frame.source.size for frame in self.ballots[0].scene.frames]
            )
        if result.status == "ok":
            result = pooled_confidence(result, counted)
        return replace(result, usage=sum((each.usage for each in results), Usage()))

"""What every way of asking has in common, so that one loop can drive them all."""

from collections.abc import Iterator, Sequence
from typing import Protocol, Self

from scaffoldlang.compiler.call import Turn
from scaffoldlang.compiler.result import Result
from scaffoldlang.core.message import Reply, Request
from scaffoldlang.core.scene import Scene


class Conversation(Protocol):
    """One question on its way to an answer. `Compiled` is one, and so is a vote of several."""

    @property
    def enlarged(self) -> float: ...
    @property
    def prompt(self) -> str: ...
    @property
    def scene(self) -> Scene: ...
    @property
    def request(self) -> Request: ...
    @property
    def turns(self) -> tuple[Turn, ...]: ...
    @property
    def done(self) -> bool: ...
    @property
    def result(self) -> Result: ...
    @property
    def most_calls(self) -> int:
        """The most calls that are still to come, besides follow-ups."""

    def next(self, reply: Reply) -> Self:
        """What follows the reply to `request`."""

    def requests(self) -> Iterator[Request]:
        """All the requests that can be sent now, `request` first."""

    def next_all(self, replies: Sequence[Reply]) -> Self:
        """What follows the replies to the first of `requests()`. `next` would leave the same `turns`."""

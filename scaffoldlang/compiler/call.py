"""One call to a model, and the state of a conversation that waits for some."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from typing import NamedTuple, Protocol

from PIL import Image

from scaffoldlang.compiler.inputs import Inputs
from scaffoldlang.compiler.layout import Laid, Shot, Stage
from scaffoldlang.compiler.prompt import Wording
from scaffoldlang.compiler.result import Result
from scaffoldlang.core.geometry import Size
from scaffoldlang.core.lazy import lazy
from scaffoldlang.core.message import Message, Reply, Request
from scaffoldlang.core.picture import Picture
from scaffoldlang.core.scene import Anchor, Scene


class Turn(NamedTuple):
    request: Request
    reply: Reply


@dataclass(frozen=True, eq=False)
class Call(ABC):
    """What one request shows and says. Its fields hold no new pixels, and `replace` drops those it drew."""

    inputs: Inputs
    shots: Sequence[Shot]
    stage: Stage

    @lazy
    def laid(self) -> tuple[Laid, ...]:
        """Raises LayoutError."""
        return self.inputs.lay_out(self.shots, self.stage)

    @lazy
    def scene(self) -> Scene:
        return Scene(tuple(each.frame for each in self.laid))

    @lazy
    def wording(self) -> Wording:
        with self.inputs.blaming_the_spec():
            return self.write()

    @lazy
    def request(self) -> Request:
        return self.compose()

    @abstractmethod
    def write(self) -> Wording: ...

    @abstractmethod
    def compose(self) -> Request: ...

    def locate(self, text: str) -> list[Anchor]:
        """The places that `text` names."""
        return []

    def without_pixels(self) -> Request:
        """An equal request whose pictures are drawn again whenever their pixels are asked for."""
        blank, numbers = replace(self), count()

        def light(part: str | Picture) -> str | Picture:
            return part if isinstance(part, str) else _Redrawn(part, partial(_draw, blank, next(numbers)))

        messages = (Message(each.role, tuple(map(light, each.parts))) for each in self.request)
        return replace(self.request, messages=tuple(messages))


class Progress(Protocol):
    """A conversation between two replies."""

    @property
    def calls(self) -> Sequence[Call]:
        """The calls that can be made together. `next` takes the first away, and may add some at the end."""

    @property
    def most_calls(self) -> int:
        """The most calls that are still to come, besides follow-ups."""

    def next(self, reply: Reply) -> "Progress | Result":
        """What follows a reply to the first of `calls`. That reply is not a `failed` one."""


class _Redrawn(Picture):
    """A picture of which only the size and the digest are kept."""

    def __init__(self, picture: Picture, draw: Callable[[], Image.Image]) -> None:
        self._size, self._draw = picture.size, draw
        vars(self)["digest"] = picture.digest

    @property
    def image(self) -> Image.Image:
        return self._draw()

    @property
    def size(self) -> Size:
        return self._size


def _draw(call: Call, number: int) -> Image.Image:
    return [picture for message in replace(call).request for picture in message.pictures][number].image

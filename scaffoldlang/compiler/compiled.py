"""A spec compiled for one input: one turn's overlay, prompt and decoder, and the way to the next."""

import html
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from PIL import Image

from scaffoldlang.compiler.answers import Answer
from scaffoldlang.compiler.blocks import Zoom
from scaffoldlang.compiler.call import Call, Progress, Turn
from scaffoldlang.compiler.inputs import Inputs
from scaffoldlang.compiler.layout import Shot
from scaffoldlang.compiler.pointing import point_out
from scaffoldlang.compiler.question import Question
from scaffoldlang.compiler.result import Result
from scaffoldlang.compiler.scan import Scan
from scaffoldlang.compiler.tiling import Tiling
from scaffoldlang.compiler.zoom import zoom_in
from scaffoldlang.core.errors import InputError
from scaffoldlang.core.files import write_whole
from scaffoldlang.core.lazy import lazy
from scaffoldlang.core.message import Reply, Request, Usage, to_openai
from scaffoldlang.core.picture import Picture, WireFormat
from scaffoldlang.core.scene import Anchor, Scene
from scaffoldlang.core.sdks import Sdk, messages_for
from scaffoldlang.renderers.formats import format_of, to_bytes
from scaffoldlang.renderers.raster import overlay


@dataclass(frozen=True, eq=False, repr=False)
class Compiled:
    """Immutable, and safe to share between threads. Pixels and text are made when first asked for.

    Where a turn holds several requests, the overlay, the prompt and `next` are those of the first.
    """

    _inputs: Inputs
    _shots: Sequence[Shot]
    """What the conversation is about."""
    _progress: Progress
    turns: tuple[Turn, ...] = ()
    """The calls that have been answered."""
    _result: Result | None = None

    @classmethod
    def start(cls, inputs: Inputs, shots: Sequence[Shot]) -> "Compiled":
        """Raises LayoutError if the marks do not fit."""
        zoom, tiles = inputs.settings.zoom, inputs.settings.tiles
        if shots and tiles:
            return cls(inputs, shots, Tiling.start(inputs, shots, tiles))
        if shots and zoom and zoom.by == "score" and zoom.steps:
            return cls(inputs, shots, Scan.start(inputs, shots, zoom))
        question = Question(inputs, shots, inputs.stage)
        question.laid  # noqa: B018
        return cls(inputs, shots, question)

    @lazy
    def _call(self) -> Call:
        return self._progress.calls[0]

    # The picture.

    @property
    def scene(self) -> Scene:
        return self._call.scene

    @property
    def enlarged(self) -> float:
        """By how much the pictures had to be enlarged for their labels to fit."""
        return max((each.enlarged for each in self._call.laid), default=1)

    @lazy
    def images(self) -> list[Image.Image]:
        """The overlay of each image. They are yours to change: the messages hold their own."""
        return [overlay(frame) for frame in self.scene.frames]

    @property
    def image(self) -> Image.Image:
        """The overlay of the first image."""
        return self.images[self._frame(0)]

    def _frame(self, frame: int) -> int:
        if not 0 <= frame < (count := len(self.scene.frames)):
            raise InputError(f"there is no frame {frame}: this input has {count}, counted from 0")
        return frame

    def encode(self, file_format: str, frame: int = 0, photo: bool = True) -> bytes:
        """One overlay as a `png`, `jpeg`, `webp`, `svg` or `pdf` file."""
        return to_bytes(self.scene.frames[self._frame(frame)], file_format, photo)

    def svg(self, frame: int = 0, photo: bool = True) -> str:
        """One overlay as self-contained SVG; without the `photo`, the marks alone."""
        return self.encode("svg", frame, photo).decode()

    def save(self, path: str | os.PathLike[str], frame: int = 0, photo: bool = True) -> None:
        """Writes one overlay in the format that the suffix names."""
        write_whole(Path(path), self.encode(format_of(Path(path)), frame, photo))

    # The prompt.

    @property
    def prompt(self) -> str:
        """This turn's text: the system message, if any, then the user's."""
        return "\n\n".join(filter(None, self._call.wording))

    @property
    def request(self) -> Request:
        """The messages of this turn, with pictures as pixels."""
        return self._call.request

    def requests(self) -> Iterator[Request]:
        """All the requests that can be sent now, `request` first. Each is drawn when it is reached."""
        return (call.request for call in (() if self.done else self._progress.calls))

    @property
    def waiting(self) -> int:
        """How many `requests()` there are."""
        return 0 if self.done else len(self._progress.calls)

    @property
    def most_calls(self) -> int:
        """The most calls that are still to come, besides follow-ups."""
        return 0 if self.done else self._progress.most_calls

    @property
    def messages(self) -> list[dict[str, Any]]:
        """The request as OpenAI chat messages."""
        return to_openai(self.request)

    def messages_for(self, sdk: Sdk, image_format: WireFormat = "auto") -> dict[str, Any]:
        """The request as keyword arguments for one SDK: `openai`, `responses`, `anthropic` or `gemini`."""
        return messages_for(self.request, sdk, image_format)

    @property
    def schema(self) -> dict[str, Any] | None:
        """The JSON schema, for structured output or a tool, if this turn asks for a record."""
        return self._call.format.schema if isinstance(self._call, Question) else None

    # The reply.

    def locate(self, text: str) -> list[Anchor]:
        """The places that `text` names, in pixels of the upright source."""
        return self._call.locate(text)

    @property
    def done(self) -> bool:
        return self._result is not None

    @property
    def result(self) -> Result:
        if self._result is None:
            raise InputError("there is no result yet: call `out = out.next(reply)` until `out.done`")
        return self._result

    def next(self, reply: str | Reply | None) -> "Compiled":
        """The turn that follows the model's `reply` to this one. None counts as a refusal."""
        if self.done:
            raise InputError("the conversation is over; read `result`")
        if not isinstance(reply, str | Reply | None):
            raise InputError(f"a reply is the model's text, not a {type(reply).__name__}")
        if not isinstance(reply, Reply):
            reply = Reply("", "refused", "the reply has no text") if reply is None else Reply(reply)
        one_of_many = not isinstance(self._progress, Question)
        turns = (*self.turns, Turn(self._call.without_pixels() if one_of_many else self.request, reply))
        following: Progress | Result
        if reply.status != "failed":
            following = self._progress.next(reply)
        elif not reply.transient and isinstance(self._call, Question) and self._call.following_up:
            assert self._call.continues  # the model has had its say, and it stands
            following = self._progress.next(self._call.continues.reply)
        else:
            following = Result("failed", None, reply.text, detail=reply.detail)
        if not isinstance(following, Result):
            return replace(self, turns=turns, _progress=following)
        usage = sum((turn.reply.usage for turn in turns), Usage())
        return replace(self, turns=turns, _result=replace(following, usage=usage))

    def next_all(self, replies: Sequence[str | Reply | None]) -> "Compiled":
        """The turn that follows `replies` to the first of `requests()`, in their order."""
        if len(replies) > self.waiting:
            raise InputError(f"there are {len(replies)} replies to {self.waiting} requests")
        out = self
        for reply in replies:
            out = out if out.done else out.next(reply)
        return out

    def cropped(self, places: Sequence[Anchor], radius: float | None = None) -> "Compiled":
        """Starts a conversation on a crop round `places`, with fresh marks, that asks for the answer.

        The crop's size, and by default its radius, are those of the spec's `zoom` block, if it has one.
        """
        settings = self._inputs.settings
        own = settings.zoom or Zoom()
        zoom = Zoom(size=own.size, radius=own.radius if radius is None else radius)
        inputs = replace(self._inputs, settings=replace(settings, zoom=None, tiles=None))
        return Compiled.start(inputs, zoom_in(self._shots, places, zoom))

    def pointed(self) -> Image.Image:
        """The source image, with the places that the result names drawn on it."""
        matches = self.result.matches
        index = matches[0].frame if matches else self.scene.frames[self._frame(0)].index
        return point_out(self._inputs.pictures[index], index, self.result, self._inputs.answer or Answer())

    def __repr__(self) -> str:
        sizes = ", ".join("{} x {}".format(*frame.size) for frame in self.scene.frames)
        return f"<Compiled {sizes}: {len(self.scene.anchors)} anchors{', done' * self.done}>"

    def _repr_html_(self) -> str:
        tags = "".join(f'<img alt="overlay" src="{Picture(image).data_url()}">' for image in self.images)
        return f'<div>{tags}<pre style="white-space: pre-wrap">{html.escape(self.prompt)}</pre></div>'

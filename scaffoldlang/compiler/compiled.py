"""A spec compiled for one input: one turn's overlay, prompt and decoder, and the way to the next."""

import html
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from scaffoldlang.compiler.answers import Answer, Format, Reading
from scaffoldlang.compiler.blocks import Settings, Zoom
from scaffoldlang.compiler.confidence import candidates_of, with_confidence
from scaffoldlang.compiler.decoder import PIXELS, Convention, Viewport
from scaffoldlang.compiler.guide import mark_facts, write_guide
from scaffoldlang.compiler.history import after_history
from scaffoldlang.compiler.layout import Laid, Shot, Stage, lay_out
from scaffoldlang.compiler.pointing import point_out
from scaffoldlang.compiler.prompt import PromptFault, Script, Wording
from scaffoldlang.compiler.resolve import place_of, template_diagnostic
from scaffoldlang.compiler.result import Result
from scaffoldlang.compiler.zoom import zoom_in
from scaffoldlang.core.errors import Diagnostic, InputError, LayoutError, SpecError
from scaffoldlang.core.files import write_whole
from scaffoldlang.core.lazy import lazy
from scaffoldlang.core.message import Message, Reply, Request, Usage, to_openai
from scaffoldlang.core.picture import Picture, WireFormat
from scaffoldlang.core.scene import Anchor, Scene
from scaffoldlang.core.sdks import Sdk, messages_for
from scaffoldlang.language.document import Layer
from scaffoldlang.marks.surface import Unfit
from scaffoldlang.renderers.formats import format_of, to_bytes
from scaffoldlang.renderers.raster import overlay

_LOOK_FIRST = (
    "Do not answer yet. First find the part of the picture that matters, so that it can be enlarged."
)
_CROPPED = "Here is an enlarged crop of the part of the picture that matters."
FOLLOW_UP = (
    "Give only what my last message asked for, with no explanation, in double square brackets: [[...]]."
)
"""What is asked after a reply that cannot be read. It is the same in every arm, so that it favours none."""
_FOLLOW_UP_RECORD = "Give only the one JSON object that my last message asked for, with no explanation."


@dataclass(frozen=True)
class Inputs:
    """What stays the same through all turns."""

    layer: Layer
    settings: Settings
    pictures: Sequence[Picture]
    stage: Stage
    answer: Answer | None
    question: str
    choices: tuple[str, ...] | None
    item: Mapping[str, Any]
    follow_up: bool = False
    """Whether an unreadable reply is followed, once, by a turn that asks for the answer alone."""
    convention: Convention = PIXELS
    history: tuple[Message, ...] = ()
    """Earlier turns, which go before the question."""

    def lay_out(self, shots: Sequence[Shot], stage: Stage) -> tuple[Laid, ...]:
        with self.blaming_the_spec():
            return tuple(lay_out(self.pictures[shot.index], shot, stage) for shot in shots)

    @contextmanager
    def blaming_the_spec(self) -> Iterator[None]:
        """Turns what the layers below raise into errors with a place."""
        try:
            yield
        except Unfit as unfit:
            place = place_of(self.layer, unfit.kind, unfit.key)
            raise LayoutError(Diagnostic(unfit.message, place, unfit.hint)) from None
        except PromptFault as failed:
            if (section := self.layer.get(failed.kind)) and failed.key in section.settings:
                raise SpecError(
                    template_diagnostic(section.settings[failed.key].options[0], failed.fault)
                ) from None
            raise InputError(failed.fault.message) from None


class Turn(NamedTuple):
    request: Request
    reply: Reply


@dataclass(frozen=True, eq=False, repr=False)
class Compiled:
    """Immutable, and safe to share between threads. Pixels and text are made when first asked for."""

    _inputs: Inputs
    _laid: tuple[Laid, ...]
    _marked: tuple[Laid, ...]
    """The latest layout with marks, for templates to read when a crop has none."""
    _step: int = 0
    turns: tuple[Turn, ...] = ()
    """The turns that have been answered."""
    _result: Result | None = None
    _continues: Turn | None = None
    """The turn whose messages are sent again before this one's."""
    _following_up: bool = False
    """This turn asks again for what the last one asked."""
    _followed_up: bool = False
    """Some turn of the conversation has done so."""

    @classmethod
    def start(cls, inputs: Inputs, shots: Sequence[Shot]) -> "Compiled":
        laid = inputs.lay_out(shots, inputs.stage)
        return cls(inputs, laid, laid)

    # The picture.

    @lazy
    def scene(self) -> Scene:
        return Scene(tuple(each.frame for each in self._laid))

    @property
    def enlarged(self) -> float:
        """By how much the pictures had to be enlarged for their labels to fit."""
        return max((each.enlarged for each in self._laid), default=1)

    @lazy
    def images(self) -> list[Image.Image]:
        """The overlay of each image. They are yours to change: the messages hold their own."""
        return [overlay(frame) for frame in self.scene.frames]

    @property
    def image(self) -> Image.Image:
        """The overlay of the first image."""
        return self.images[self._frame(0)]

    def _frame(self, frame: int) -> int:
        if not 0 <= frame < len(self._laid):
            raise InputError(f"there is no frame {frame}: this input has {len(self._laid)}, counted from 0")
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
    def _locating(self) -> bool:
        """This turn asks where to zoom."""
        zoom = self._inputs.settings.zoom
        return bool(zoom and self._laid and self._step < zoom.steps)

    @lazy
    def _format(self) -> Format:
        answer = self._inputs.answer or Answer()
        named = [d.mark for each in self._laid for d in each.drawings if d.mark.names_places and d.tags]
        nouns = tuple(dict.fromkeys(mark.noun for mark in named))
        if self._locating and answer.type not in ("point", "box"):
            answer = answer.model_copy(update={"type": "list", "of": "point", "per_label": False})
        return answer.format(
            choices=self._inputs.choices,
            anchors=self.scene.anchors,
            viewports=[Viewport.of(frame) for frame in self.scene.frames],
            nouns=nouns,
            pixel_labels=any(mark.labels == "pixel" for mark in named),
            convention=self._inputs.convention,
            profile=self._inputs.stage.profile,
            asked_for=self._inputs.answer is not None,
        )

    @lazy
    def _wording(self) -> Wording:
        inputs, zoom = self._inputs, self._inputs.settings.zoom
        if self._following_up:
            return Wording("", _FOLLOW_UP_RECORD if self._format.answer.type == "record" else FOLLOW_UP)
        instruction, own, look = "", None, None
        if zoom and self._locating:
            # Only where the answer is a place is there a target that may be missing.
            spatial = inputs.answer and inputs.answer.is_spatial
            instruction = f"{_LOOK_FIRST} {self._format.instruction() if spatial else self._format.form()}"
            look = None if zoom.look == "auto" else zoom.look
        elif inputs.answer:
            instruction = self._format.instruction()
            own = {"auto": None, "none": ""}.get(inputs.answer.instruction, inputs.answer.instruction)
        script = Script(
            prompt=inputs.settings.prompt,
            question=inputs.question,
            choices=inputs.choices,
            item=inputs.item,
            facts=mark_facts(self._marked),
            guide=write_guide(self._laid, inputs.settings.prompt.images),
            instruction=instruction,
            own_instruction=own,
            look=look,
            opening=_CROPPED if self._step else "",
            continues=bool(self._step and zoom and zoom.history),
        )
        with inputs.blaming_the_spec():
            return script.write()

    @property
    def prompt(self) -> str:
        """This turn's text: the system message, if any, then the user's."""
        return "\n\n".join(filter(None, self._wording))

    @lazy
    def request(self) -> Request:
        """The messages of this turn, with pictures as pixels."""
        wanted, frames, (system, user) = self._inputs.settings.prompt.images, self.scene.frames, self._wording
        wanted = () if self._following_up else wanted
        marked = any(each.drawings for each in self._laid)
        parts: list[str | Picture] = []
        if "original" in wanted or (wanted and not marked):
            parts += [frame.prepared for frame in frames]
        if "overlay" in wanted and marked:
            parts += [Picture(overlay(frame)) for frame in frames]
        earlier: tuple[Message, ...] = (Message("system", (system,)),) if system else ()
        if last := self._continues:
            # Some APIs turn down a message with no text.
            earlier = (*last.request, Message("assistant", (last.reply.text or "...",)))
        asked = Message("user", (*parts, user) if user else tuple(parts))
        messages = after_history(() if self._continues else self._inputs.history, (*earlier, asked))
        return Request(messages, candidates=() if self._locating else candidates_of(self._format))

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
        return self._format.schema

    # The reply.

    def locate(self, text: str) -> list[Anchor]:
        """The places that `text` names, in pixels of the upright source."""
        return self._format.locate(text)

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
        turns = (*self.turns, Turn(self.request, reply))
        ending = Result(
            reply.status, None, reply.text, (), reply.detail, sum((t.reply.usage for t in turns), Usage())
        )
        if reply.status != "ok":
            return replace(self, turns=turns, _result=ending)
        reading = self._format.read(reply.text)
        if self._locating and reading.matches:
            try:
                return self._zoomed(reading.matches, turns)
            except LayoutError as error:
                ending = replace(ending, status="failed", detail=error.diagnostics[0].message)
        elif reading.worth_asking and self._inputs.follow_up and not self._followed_up:
            return replace(self, turns=turns, _continues=turns[-1], _following_up=True, _followed_up=True)
        else:
            ending = with_confidence(self._ended(ending, reading), reply, self.request.candidates)
        return replace(self, turns=turns, _result=ending)

    def _ended(self, ending: Result, reading: Reading) -> Result:
        asked = self._inputs.answer
        if self._locating and reading.value == [] and asked and asked.type == "list" and asked.is_spatial:
            return replace(ending, answer=[])  # there is no target to enlarge, and that is the answer
        if reading.not_found or (self._locating and reading.value == []):
            return replace(ending, status="not_found", detail="the reply says that the target is not there")
        if reading.doubt:
            detail = (
                f"the scale of the reply's coordinates is in doubt, since {reading.doubt}; "
                "set `answer.coordinates`, or give the model's profile"
            )
            return replace(ending, status="unparsed", detail=detail)
        if self._locating or reading.value is None:
            what = "place to zoom in on" if self._locating else f"readable {self._format.answer.type} answer"
            return replace(
                ending,
                status="unparsed",
                detail=": ".join(filter(None, [f"the reply gives no {what}", reading.flaw])),
            )
        return replace(ending, answer=reading.value, matches=tuple(reading.matches))

    def _zoomed(self, places: Sequence[Anchor], turns: tuple[Turn, ...]) -> "Compiled":
        inputs, zoom, step = self._inputs, self._inputs.settings.zoom, self._step + 1
        assert zoom
        bare = zoom.show == "plain" and step == zoom.steps
        stage = replace(inputs.stage, enlarge=1, marks=() if bare else inputs.stage.marks)
        laid = inputs.lay_out(zoom_in([each.shot for each in self._laid], places, zoom), stage)
        return Compiled(
            inputs,
            laid,
            self._marked if bare else laid,
            step,
            turns,
            _continues=turns[-1] if zoom.history else None,
            _followed_up=self._followed_up,
        )

    def cropped(self, places: Sequence[Anchor], radius: float | None = None) -> "Compiled":
        """Starts a conversation on a crop round `places`, with fresh marks, that asks for the answer.

        The crop's size, and by default its radius, are those of the spec's `zoom` block, if it has one.
        """
        settings = self._inputs.settings
        own = settings.zoom or Zoom()
        zoom = Zoom(size=own.size, radius=own.radius if radius is None else radius)
        inputs = replace(self._inputs, settings=replace(settings, zoom=None, tiles=None))
        return Compiled.start(inputs, zoom_in([each.shot for each in self._laid], places, zoom))

    def pointed(self) -> Image.Image:
        """The source image, with the places that the result names drawn on it."""
        self._frame(0)
        return point_out(self.scene, self.result, self._format.answer)

    def __repr__(self) -> str:
        sizes = ", ".join("{} x {}".format(*frame.size) for frame in self.scene.frames)
        return f"<Compiled {sizes}: {len(self.scene.anchors)} anchors{', done' * self.done}>"

    def _repr_html_(self) -> str:
        tags = "".join(f'<img alt="overlay" src="{Picture(image).data_url()}">' for image in self.images)
        return f'<div>{tags}<pre style="white-space: pre-wrap">{html.escape(self.prompt)}</pre></div>'

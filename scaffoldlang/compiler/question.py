"""The call that puts the question, with those that it leads to: a named zoom's steps and a follow-up."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from scaffoldlang.compiler.answers import Answer, Format, Reading
from scaffoldlang.compiler.call import Call, Turn
from scaffoldlang.compiler.confidence import candidates_of, with_confidence
from scaffoldlang.compiler.decoder import Viewport
from scaffoldlang.compiler.guide import mark_facts, write_guide
from scaffoldlang.compiler.history import after_history
from scaffoldlang.compiler.prompt import Script, Wording
from scaffoldlang.compiler.result import Result
from scaffoldlang.compiler.zoom import zoom_in
from scaffoldlang.core.errors import LayoutError
from scaffoldlang.core.lazy import lazy
from scaffoldlang.core.message import Message, Reply, Request
from scaffoldlang.core.picture import Picture
from scaffoldlang.core.scene import Anchor
from scaffoldlang.reading.stance import NOT_FOUND, gives_up
from scaffoldlang.reading.statements import bracketed, spoken
from scaffoldlang.renderers.raster import overlay

_LOOK_FIRST = (
    "Do not answer yet. First find the part of the picture that matters, so that it can be enlarged."
)
CROPPED = "Here is an enlarged crop of the part of the picture that matters."
_CROPPED_APART = "Here are enlarged crops of the parts of the picture that matter."
_MAY_ABSTAIN = f"If this picture does not show what the question is about, end with [[{NOT_FOUND}]]."
FOLLOW_UP = (
    "Give only what my last message asked for, with no explanation, in double square brackets: [[...]]."
)
"""What is asked after a reply that cannot be read. It is the same in every arm, so that it favours none."""
_FOLLOW_UP_RECORD = "Give only the one JSON object that my last message asked for, with no explanation."


@dataclass(frozen=True, eq=False)
class Question(Call):
    """It is its own `Progress`, with one call at a time."""

    step: int = 0
    """How many steps of the zoom lie behind it."""
    opening: str = ""
    """What is said before the spec's own words."""
    may_abstain: bool = False
    """The model is told that it may answer `not found`, whatever the answer's type."""
    facts: Mapping[str, Any] | None = None
    """What templates read of the marks, if this picture has none."""
    continues: Turn | None = None
    """The turn whose messages are sent again before this one's."""
    following_up: bool = False
    """This call asks again for what the last one asked."""
    followed_up: bool = False
    """Some call of the conversation has done so."""

    @property
    def calls(self) -> Sequence[Call]:
        return (self,)

    @property
    def most_calls(self) -> int:
        zoom = self.inputs.settings.zoom
        return 1 + (zoom.steps - self.step if zoom and self._locating else 0)

    @property
    def _locating(self) -> bool:
        """This call asks where to zoom."""
        zoom = self.inputs.settings.zoom
        return bool(zoom and self.shots and self.step < zoom.steps)

    @property
    def _facts(self) -> Mapping[str, Any]:
        return mark_facts(self.laid) if self.facts is None else self.facts

    @lazy
    def format(self) -> Format:
        answer = self.inputs.answer or Answer()
        named = [d.mark for each in self.laid for d in each.drawings if d.mark.names_places and d.tags]
        nouns = tuple(dict.fromkeys(mark.noun for mark in named))
        if self._locating and answer.type not in ("point", "box"):
            answer = answer.model_copy(update={"type": "list", "of": "point", "per_label": False})
        return answer.format(
            choices=self.inputs.choices,
            anchors=self.scene.anchors,
            viewports=[Viewport.of(each.frame)._replace(frame=each.shot.number - 1) for each in self.laid],
            nouns=nouns,
            pixel_labels=any(mark.labels == "pixel" for mark in named),
            convention=self.inputs.convention,
            profile=self.stage.profile,
            asked_for=self.inputs.answer is not None,
        )

    # The request.

    def write(self) -> Wording:
        inputs, zoom = self.inputs, self.inputs.settings.zoom
        if self.following_up:
            return Wording("", _FOLLOW_UP_RECORD if self.format.answer.type == "record" else FOLLOW_UP)
        instruction, own, look = "", None, None
        if zoom and self._locating:
            # Only where the answer is a place is there a target that may be missing.
            spatial = inputs.answer and inputs.answer.is_spatial
            instruction = f"{_LOOK_FIRST} {self.format.instruction() if spatial else self.format.form()}"
            look = None if zoom.look == "auto" else zoom.look
        else:
            if inputs.answer:
                instruction = self.format.instruction()
                own = {"auto": None, "none": ""}.get(inputs.answer.instruction, inputs.answer.instruction)
            if self.may_abstain:
                instruction = f"{instruction} {_MAY_ABSTAIN}".strip()
        return Script(
            prompt=inputs.settings.prompt,
            question=inputs.question,
            choices=inputs.choices,
            item=inputs.item,
            facts=self._facts,
            guide=write_guide(self.laid, inputs.settings.prompt.images),
            instruction=instruction,
            own_instruction=own,
            look=look,
            opening=self.opening,
            continues=self.continues is not None,
        ).write()

    def compose(self) -> Request:
        wanted, frames, (system, user) = self.inputs.settings.prompt.images, self.scene.frames, self.wording
        wanted = () if self.following_up else wanted
        marked = any(each.drawings for each in self.laid)
        parts: list[str | Picture] = []
        if "original" in wanted or (wanted and not marked):
            parts += [frame.prepared for frame in frames]
        if "overlay" in wanted and marked:
            parts += [Picture(overlay(frame)) for frame in frames]
        earlier: tuple[Message, ...] = (Message("system", (system,)),) if system else ()
        if last := self.continues:
            # Some APIs turn down a message with no text.
            earlier = (*last.request, Message("assistant", (last.reply.text or "...",)))
        asked = Message("user", (*parts, user) if user else tuple(parts))
        messages = after_history(() if self.continues else self.inputs.history, (*earlier, asked))
        return Request(messages, candidates=() if self._locating else candidates_of(self.format))

    # The reply.

    def locate(self, text: str) -> list[Anchor]:
        return self._on_sources(self.format.locate(text))

    def _on_sources(self, places: Sequence[Anchor]) -> list[Anchor]:
        """A position in numbers names a picture of the request, which may be one of a source's crops."""
        sources = {shot.number - 1: shot.index for shot in self.shots}
        return [place if place.mark else place._replace(frame=sources[place.frame]) for place in places]

    def next(self, reply: Reply) -> "Question | Result":
        ending = Result(reply.status, None, reply.text, detail=reply.detail)
        if reply.status != "ok":
            return ending
        reading = self._read(reply.text)
        if self._locating and reading.matches:
            try:
                return self._zoomed(reading.matches, Turn(self.request, reply))
            except LayoutError as error:
                return replace(ending, status="failed", detail=error.diagnostics[0].message)
        if reading.worth_asking and self.inputs.follow_up and not self.followed_up:
            return replace(self, continues=Turn(self.request, reply), following_up=True, followed_up=True)
        return with_confidence(self._ended(ending, reading), reply, self.request.candidates)

    def _read(self, text: str) -> Reading:
        reading = self.format.read(text)
        if self.may_abstain and not self._locating:
            said = (bracketed(spoken(text)) or [spoken(text)])[-1]
            said = reading.value if isinstance(reading.value, str) else said
            if isinstance(reading.value, str | None) and gives_up(said):
                return Reading(None, not_found=True)
        return reading._replace(matches=self._on_sources(reading.matches))

    def _ended(self, ending: Result, reading: Reading) -> Result:
        asked = self.inputs.answer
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
            what = "place to zoom in on" if self._locating else f"readable {self.format.answer.type} answer"
            detail = ": ".join(filter(None, [f"the reply gives no {what}", reading.flaw]))
            return replace(ending, status="unparsed", detail=detail)
        return replace(ending, answer=reading.value, matches=tuple(reading.matches))

    def _zoomed(self, places: Sequence[Anchor], turn: Turn) -> "Question":
        zoom, step = self.inputs.settings.zoom, self.step + 1
        assert zoom
        bare = zoom.show == "plain" and step == zoom.steps
        # For one point or box, several labels are the extremes of one target.
        shots = zoom_in(self.shots, places, zoom, apart=self.format.answer.type == "list")
        apart = any(shot.place for shot in shots)
        marks = () if bare else self.stage.marks
        following = replace(
            self,
            shots=shots,
            stage=replace(self.stage, enlarge=1, marks=marks, several=self.inputs.stage.several or apart),
            step=step,
            opening=_CROPPED_APART if apart else CROPPED,
            facts=self._facts if bare else None,
            continues=turn if zoom.history else None,
            following_up=False,
        )
        following.laid  # noqa: B018 (raises here, where it ends only this conversation)
        return following

"""`zoom.by: score`: each cell's crop is asked whether it holds the target, and the likeliest is cut again.

A zoom that is led by a model's confidence is the idea of ZoomEye (Shen et al., 2024).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from scaffoldlang.compiler.answers import Answer
from scaffoldlang.compiler.blocks import Zoom
from scaffoldlang.compiler.call import Call
from scaffoldlang.compiler.cells import Cell, ScoredCell, likeliest, next_cells
from scaffoldlang.compiler.confidence import YES_OR_NO
from scaffoldlang.compiler.guide import mark_facts
from scaffoldlang.compiler.inputs import Inputs
from scaffoldlang.compiler.intent import named_target, target_of, with_article
from scaffoldlang.compiler.layout import Shot
from scaffoldlang.compiler.prompt import Wording, render
from scaffoldlang.compiler.question import CROPPED, Question
from scaffoldlang.compiler.result import Result
from scaffoldlang.compiler.template import compile_template
from scaffoldlang.compiler.zoom import crop
from scaffoldlang.core.errors import LayoutError
from scaffoldlang.core.geometry import tidy
from scaffoldlang.core.message import Message, Reply, Request
from scaffoldlang.core.probabilities import by_candidate
from scaffoldlang.core.scene import Anchor

RATED = "the model gave no probabilities, so the crops were scored by its words and its ratings from 0 to 100"
_NAME_IT = '"{question}"\nWhat object is mentioned in this sentence? Answer with a single word or phrase.'
_IS_THERE = "Is there {thing} in the image?"
_IS_IT_THERE = 'Here is a question: "{question}"\nIs the thing that it asks about in the image?'
_YES_OR_NO = "Answer yes or no."
_RATE = (
    "Give a rating from 0 (certainly not) to 100 (certainly). "
    "End your reply with the number in double square brackets: [[...]]."
)
_SUREST = 1e-6
"""No probability is taken to be nearer than this to 0 or 1."""
_SUREST_RATING = 0.02
_WORDS = {"yes": 0.9, "no": 0.03}
"""The probabilities that bare words stand for."""
_ABSENT = 0.1
"""The target is not there if no crop is likelier than this to hold it."""


@dataclass(frozen=True, eq=False)
class _Naming(Call):
    """Asks what to look for. It sends no picture."""

    def write(self) -> Wording:
        return Wording("", _NAME_IT.format(question=self.inputs.question))

    def compose(self) -> Request:
        return Request((Message("user", (self.wording.user,)),))


@dataclass(frozen=True, eq=False)
class _Look(Call):
    """Asks whether one crop holds the target."""

    target: str | None
    rated: bool

    @property
    def cell(self) -> Cell:
        return Cell(self.shots[0].index, self.shots[0].window)

    def write(self) -> Wording:
        inputs, zoom = self.inputs, self.inputs.settings.zoom
        assert zoom
        if zoom.look != "auto":
            names = {
                "question": inputs.question,
                "item": inputs.item,
                "target": self.target or inputs.question,
            }
            text = render("zoom", "look", zoom.look, names)
            return Wording("", f"{text}\n\nDo not answer in words. {_RATE}" if self.rated else text)
        if self.target:
            text = _IS_THERE.format(thing=with_article(self.target))
        else:
            text = _IS_IT_THERE.format(question=inputs.question)
        return Wording("", f"{text} {_RATE if self.rated else _YES_OR_NO}")

    def compose(self) -> Request:
        message = Message("user", (self.scene.frames[0].prepared, self.wording.user))
        return Request((message,), candidates=() if self.rated else YES_OR_NO, scores_only=not self.rated)

    def read(self, reply: Reply) -> tuple[float | None, bool]:
        """The probability that the crop holds the target, and whether the model gave it as such."""
        if not self.rated and (given := by_candidate(reply.probabilities, YES_OR_NO)):
            return given["yes"], True
        if reply.status == "refused":
            return None, False
        rating = Answer(type="number").parse(reply.text) if self.rated else None
        if rating is not None and 0 <= rating <= 100:
            share = rating if 0 < rating < 1 else rating / 100
            return min(max(share, _SUREST_RATING), 1 - _SUREST_RATING), False
        return _WORDS.get(Answer(type="yes_no").parse(reply.text)), False


@dataclass(frozen=True, eq=False)
class Scan:
    inputs: Inputs
    shots: Sequence[Shot]
    zoom: Zoom
    calls: Sequence[Call]
    target: str | None = None
    steps: tuple[tuple[ScoredCell, ...], ...] = ()
    """The steps that have ended."""
    heard: tuple[tuple[Cell, float | None], ...] = ()
    """The probability of each cell of this step so far. None if its reply could not be read."""
    rated: bool = False
    """The model gives no probabilities, and is now asked for ratings."""
    measured: bool = False
    """The model has given a probability."""
    question: Question | None = None
    """The call that follows the last step, once that has ended."""

    @classmethod
    def start(cls, inputs: Inputs, shots: Sequence[Shot], zoom: Zoom) -> "Scan":
        scan = cls(inputs, shots, zoom, ())
        if not scan._points:  # a fault in the last call's marks or templates must show before the first call
            scan._asking(next_cells(scan._wholes, (), zoom)[0]).wording  # noqa: B018
        if zoom.target in ("auto", "ask"):
            target = target_of(inputs.question) if zoom.target == "auto" else None
        else:
            with inputs.blaming_the_spec():
                target = render(
                    "zoom", "target", zoom.target, {"question": inputs.question, "item": inputs.item}
                )
        looking = replace(scan, target=target)._looking()
        looking.calls[0].wording  # noqa: B018
        if target or (zoom.look != "auto" and not compile_template(zoom.look).reads("target")):
            return looking
        return replace(scan, calls=(_Naming(inputs, shots, replace(inputs.stage, marks=())),))

    @property
    def most_calls(self) -> int:
        if self.question:
            return 1
        naming = isinstance(self.calls[0], _Naming)
        steps = range(len(self.steps) + (not naming), self.zoom.steps)
        later = sum(self.zoom.most_cells(step, len(self.shots)) for step in steps)
        return len(self.calls) + later + (not self._points)

    @property
    def _points(self) -> bool:
        """The scan itself gives the answer."""
        answer = self.inputs.answer
        unmarked = self.zoom.show == "plain" or not self.inputs.stage.marks
        return bool(answer and answer.type == "point" and unmarked)

    @property
    def _wholes(self) -> list[Cell]:
        return [Cell(shot.index, shot.window) for shot in self.shots]

    def _crop(self, cell: Cell) -> Shot:
        return crop(next(shot for shot in self.shots if shot.index == cell.frame), cell.window, self.zoom)

    def _looking(self, cells: Sequence[Cell] = ()) -> "Scan":
        """Asks these cells, or else those of the next step."""
        stage = replace(self.inputs.stage, marks=(), enlarge=1)
        cells = cells or next_cells(self._wholes, self.steps, self.zoom)
        looks = (_Look(self.inputs, (self._crop(cell),), stage, self.target, self.rated) for cell in cells)
        return replace(self, calls=tuple(looks))

    def _asking(self, cell: Cell) -> Question:
        inputs, bare = self.inputs, self.zoom.show == "plain"
        return Question(
            inputs,
            (self._crop(cell),),
            replace(inputs.stage, enlarge=1, marks=() if bare else inputs.stage.marks),
            step=self.zoom.steps,
            opening=CROPPED,
            facts=mark_facts(inputs.lay_out(self.shots, inputs.stage)) if bare else None,
        )

    def next(self, reply: Reply) -> "Scan | Result":
        if self.question:
            following = self.question.next(reply)
            if isinstance(following, Result):
                return self._noted(following)
            return replace(self, question=following, calls=(following,))
        call = self.calls[0]
        if not isinstance(call, _Look):
            named = Answer(type="text").parse(reply.text) if reply.status == "ok" else None
            return replace(self, target=named_target(named or "", self.inputs.question))._looking()
        probability, measured = call.read(reply)
        heard = (*self.heard, (call.cell, probability))
        scan = replace(self, calls=self.calls[1:], heard=heard, measured=self.measured or measured)
        return scan if scan.calls else scan._step_ended(reply)

    def _step_ended(self, reply: Reply) -> "Scan | Result":
        heard = dict(self.heard)
        if not (self.measured or self.rated):
            # Bare words tie. The cells that do are asked for a rating, as all later ones are.
            top = max(probability or 0 for probability in heard.values())
            tied = [cell for cell, probability in heard.items() if probability in (top, None)]
            if len(tied) > 1:
                return replace(self, rated=True)._looking(tied)
        for cell, probability in self.heard:  # a rating that cannot be read leaves the word
            heard[cell] = probability if heard[cell] is None else heard[cell]
        if not (step := tuple(ScoredCell(cell, _log_odds(p)) for cell, p in heard.items() if p is not None)):
            status = "unparsed" if reply.status == "ok" else reply.status
            detail = reply.detail or "the replies do not say whether the crops hold the target"
            return Result(status, None, reply.text, detail=detail)
        scan = replace(self, steps=(*self.steps, step), heard=(), rated=not self.measured)
        return scan._looking() if len(scan.steps) < self.zoom.steps else scan._found(reply)

    def _found(self, reply: Reply) -> "Scan | Result":
        cell, point = likeliest(self._wholes, self.steps)
        if not self._points:
            question = self._asking(cell)
            try:
                question.laid  # noqa: B018
            except LayoutError as error:
                return Result("failed", None, reply.text, detail=error.diagnostics[0].message)
            return replace(self, question=question, calls=(question,))
        scored = [each for step in self.steps for each in step]
        if max(each.log_odds for each in scored) <= _log_odds(_ABSENT):
            return Result("not_found", None, reply.text, detail="the model sees the target in no crop")
        step = (cell.window.width, cell.window.height)
        match = Anchor("", point, cell.window, None, "", cell.frame, step)
        odds = max(each.log_odds for each in self.steps[-1])
        confidence = 1 / (1 + math.exp(-odds)) if self.measured else None
        return self._noted(Result("ok", tidy(point), reply.text, (match,), confidence=confidence))

    def _noted(self, result: Result) -> Result:
        return result if self.measured or result.status != "ok" else replace(result, detail=RATED)


def _log_odds(probability: float) -> float:
    bounded = min(max(probability, _SUREST), 1 - _SUREST)
    return math.log(bounded / (1 - bounded))

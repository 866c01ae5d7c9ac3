"""`tiles`: the question is put to each tile, and perhaps to the whole picture."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from scaffoldlang.compiler.answers import Answer
from scaffoldlang.compiler.blocks import Tiles
from scaffoldlang.compiler.call import Call
from scaffoldlang.compiler.combine import Part, combine
from scaffoldlang.compiler.inputs import Inputs
from scaffoldlang.compiler.intent import asks_for_a_count
from scaffoldlang.compiler.layout import Shot
from scaffoldlang.compiler.question import Question
from scaffoldlang.compiler.result import Result
from scaffoldlang.compiler.tiles import Tile, count_tiles, cut_between_objects, cut_evenly, shot_of
from scaffoldlang.core.errors import LayoutError
from scaffoldlang.core.message import Reply


@dataclass(frozen=True, eq=False)
class Tiling:
    answer: Answer
    counts: bool
    """The answer is a count."""
    views: tuple[tuple[Tile, ...], ...]
    """For each conversation, its tile of each picture. That of the whole has none."""
    waiting: tuple[tuple[int, Question], ...]
    """Those that have not ended, by their number."""
    ended: tuple[tuple[int, Result], ...] = ()

    @classmethod
    def start(cls, inputs: Inputs, shots: Sequence[Shot], tiles: Tiles) -> "Tiling | Question":
        """Several pictures are cut alike, and their matching tiles are sent together. Raises LayoutError."""
        answer, stage = inputs.answer or Answer(), inputs.stage
        counts = answer.type == "integer" and (
            asks_for_a_count(inputs.question) if tiles.counts == "auto" else tiles.counts
        )
        views = _cut(inputs, shots, tiles, counts)
        questions = []
        if len(views) == 1 or (tiles.whole and not counts and answer.type != "list"):
            whole = Question(inputs, shots, stage)
            with suppress(*[LayoutError] * (len(views) > 1)):
                whole.laid  # noqa: B018
                questions.append(whole)
            if len(views) == 1:
                return whole
        # Any other type of answer has its own way to say that a tile shows nothing.
        may_abstain = not (counts or answer.is_spatial or answer.type in ("yes_no", "list"))
        of_whole = ((),) * len(questions)
        for view in views:
            parts = [shot_of(shot, tile, counts) for shot, tile in zip(shots, view, strict=True)]
            questions.append(Question(inputs, parts, stage, may_abstain=may_abstain))
            questions[-1].wording  # noqa: B018 (lays it out and tries the templates, before the first call)
        return cls(answer, counts, (*of_whole, *views), tuple(enumerate(questions)))

    @property
    def calls(self) -> Sequence[Call]:
        return [question for _, question in self.waiting]

    @property
    def most_calls(self) -> int:
        return sum(question.most_calls for _, question in self.waiting)

    def next(self, reply: Reply) -> "Tiling | Result":
        (number, question), others = self.waiting[0], self.waiting[1:]
        following = question.next(reply)
        if isinstance(following, Question):
            return replace(self, waiting=(*others, (number, following)))
        if following.status == "failed":
            return following
        ended = (*self.ended, (number, following))
        if others:
            return replace(self, waiting=others, ended=ended)
        results = dict(ended)
        return combine(
            [Part(results[at], view) for at, view in enumerate(self.views)], self.answer, self.counts
        )


def _cut(inputs: Inputs, shots: Sequence[Shot], tiles: Tiles, counts: bool) -> list[tuple[Tile, ...]]:
    largest = max(shot.size[0] for shot in shots), max(shot.size[1] for shot in shots)
    rows, cols = count_tiles(largest, tiles, inputs.stage)
    rows, cols = min(rows, *(shot.size[1] for shot in shots)), min(cols, *(shot.size[0] for shot in shots))
    overlap, is_list = 0 if counts else tiles.overlap, bool(inputs.answer and inputs.answer.type == "list")
    if (counts or is_list) and len(shots) == 1 and rows * cols > 1:
        return [(tile,) for tile in cut_between_objects(inputs.pictures[0], rows, cols, overlap)]
    return list(zip(*(cut_evenly(shot.window, rows, cols, overlap) for shot in shots), strict=True))

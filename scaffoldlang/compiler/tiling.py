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

_ATTEMPTS = ((64, 1.0), (256, 1.0), (256, 1.5), (1024, 2.5))
"""Until the marks fit, `auto` tries these: the most tiles, and by how much each can be enlarged."""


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
        answer = inputs.answer or Answer()
        counts = answer.type == "integer" and (
            asks_for_a_count(inputs.question) if tiles.counts == "auto" else tiles.counts
        )
        largest = max(shot.size[0] for shot in shots), max(shot.size[1] for shot in shots)

        def attempt(limit: int, room: float) -> "Tiling | Question":
            limit = limit if tiles.max_tiles == "auto" else tiles.max_tiles
            rows, cols = count_tiles(largest, tiles, inputs.stage, limit, room)
            return cls._of(
                inputs, shots, _cut(inputs, shots, rows, cols, 0 if counts else tiles.overlap), counts
            )

        for limit, room in _ATTEMPTS[:-1]:
            with suppress(LayoutError):
                return attempt(limit, room)
        return attempt(*_ATTEMPTS[-1])

    @classmethod
    def _of(
        cls, inputs: Inputs, shots: Sequence[Shot], views: list[tuple[Tile, ...]], counts: bool
    ) -> "Tiling | Question":
        answer, stage, tiles = inputs.answer or Answer(), inputs.stage, inputs.settings.tiles
        assert tiles
        if answer.is_spatial and [mark.kind for mark in stage.marks] == ["marks"]:
            views = [view for view in views if _has_regions(shots, view)] or views
        whole, questions = Question(inputs, shots, stage), []
        if [tile.window for tile in views[0]] == [shot.window for shot in shots]:
            whole.laid  # noqa: B018
            return whole
        if tiles.whole and not counts and answer.type != "list":
            with suppress(LayoutError):
                whole.laid  # noqa: B018
                questions.append(whole)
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


def _cut(
    inputs: Inputs, shots: Sequence[Shot], rows: int, cols: int, overlap: float
) -> list[tuple[Tile, ...]]:
    rows, cols = min(rows, *(shot.size[1] for shot in shots)), min(cols, *(shot.size[0] for shot in shots))
    if inputs.answer and inputs.answer.type in ("integer", "list") and len(shots) == 1 and rows * cols > 1:
        return [(tile,) for tile in cut_between_objects(inputs.pictures[0], rows, cols, overlap)]
    return list(zip(*(cut_evenly(shot.window, rows, cols, overlap) for shot in shots), strict=True))


def _has_regions(shots: Sequence[Shot], view: Sequence[Tile]) -> bool:
    pairs = zip(shots, view, strict=True)
    return any(region.shows_in(tile.window) for shot, tile in pairs for region in shot.regions or ())

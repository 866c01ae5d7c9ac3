"""Spotting Differences (Lei et al. 2024): point to where two pictures differ, to within 50 px."""

import math
from collections.abc import Iterator, Mapping, Sequence

from scaffoldlang.compiler.answers import Answer
from scaffoldlang.evaluation.data.cells import RowError, as_numbers, as_structure, shown
from scaffoldlang.evaluation.data.row import Row
from scaffoldlang.evaluation.data.sizes import row_size
from scaffoldlang.evaluation.item import Item, Response
from scaffoldlang.evaluation.tasks.base import Counts, Grade
from scaffoldlang.evaluation.tasks.metrics import Number, means, retrieval, sums
from scaffoldlang.evaluation.tasks.own import OwnFormat

RADIUS = 50
_POINTS = Answer(type="list", of="point")
_METRICS = ("f1", "precision", "accuracy")


class SpotDifference(OwnFormat):
    headline = "f1"  # the paper's accuracy alone would reward naming every dot
    needs_sizes = True

    def items(self, row: Row) -> Iterator[Item]:
        value = as_structure(self._columns.answer_of(row))
        points = [as_numbers(point, 2) for point in value] if isinstance(value, list) else []
        if not points or None in points:
            raise RowError(f"the answer {shown(value)} is not a list of points such as [[10, 20], [30, 40]]")
        yield self.item(row, _POINTS, points).of_size(None if row.folder else row_size(row))

    def assess(self, item: Item, response: Response, verdict: str | None) -> Grade:
        given = response.answer if response.ok else []
        if isinstance(given, dict):
            given = [point for points in given.values() for point in points]
        points = list(dict.fromkeys(map(tuple, given)))  # one place may be named in both pictures
        found = _most_pairs(points, item.truth)
        scores = retrieval(found, len(points) - found, len(item.truth) - found)
        return {"score": scores["f1"], "accuracy": scores.pop("recall"), **scores}

    def best_grade(self, item: Item) -> Grade:
        return self.grade(item, Response("ok", item.truth))

    def tally(self, grades: Sequence[Grade]) -> Counts:
        return sums(grades, *_METRICS)

    def formulas(self, totals: Mapping[str, Number]) -> dict[str, Number]:
        return means(totals, *_METRICS)


def _most_pairs(points: Sequence[Sequence[float]], truths: Sequence[Sequence[float]]) -> int:
    """How many differences can each be given a point of their own: a maximum bipartite matching."""
    near = [[i for i, point in enumerate(points) if math.dist(point, truth) < RADIUS] for truth in truths]
    owner: dict[int, int] = {}

    def assign(truth: int, tried: set[int]) -> bool:
        for point in sorted(near[truth], key=owner.__contains__):
            if point not in tried:
                tried.add(point)
                if point not in owner or assign(owner[point], tried):
                    owner[point] = truth
                    return True
        return False

    return sum(assign(truth, set()) for truth in range(len(truths)))

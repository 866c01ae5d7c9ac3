"""Scene description: name every object by its colour and shape. The answer is compared as a multiset."""

import re
from collections.abc import Iterator, Mapping, Sequence

from scaffoldlang.compiler.answers import Answer
from scaffoldlang.evaluation.data.cells import RowError, as_structure, shown
from scaffoldlang.evaluation.data.row import Row
from scaffoldlang.evaluation.item import Item, Response
from scaffoldlang.evaluation.tasks.base import Counts, Grade
from scaffoldlang.evaluation.tasks.columns import listed
from scaffoldlang.evaluation.tasks.matching import words
from scaffoldlang.evaluation.tasks.metrics import Number, means, overlap, ratio, retrieval, sums
from scaffoldlang.evaluation.tasks.own import OwnFormat
from scaffoldlang.reading.stance import is_nothing

_LIST = Answer(type="list")
_METRICS = ("precision", "recall", "f1", "accuracy")
_COUNTS = {
    word: count
    for count, name in enumerate(("one", "two", "three", "four", "five", "six", "seven", "eight", "nine"), 1)
    for word in (name, str(count))
} | {"no": 0}
# A row's label before a colon, a bullet or list number before an object, and a remark in brackets after it.
_AROUND = re.compile(r"^.*:|^\s*(?:[-*\u2022]|\d+[.)])\s|\([^()]*\)(?=\W{0,40}$)")


class SceneDescription(OwnFormat):
    headline = "f1"

    def items(self, row: Row) -> Iterator[Item]:
        objects = as_structure(self._columns.answer_of(row))
        if not isinstance(objects, list | dict) or not objects:
            raise RowError(f'the answer {shown(objects)} is not a list such as ["red circle", "blue star"]')
        yield self.item(row, _LIST, listed(objects))

    def assess(self, item: Item, response: Response, verdict: str | None) -> Grade:
        width = max(len(words(name)) for name in item.truth)
        given = listed(response.answer) if response.ok else []
        counts = overlap(_objects(given, width), _objects(item.truth, width))
        scores = retrieval(**counts)
        return {
            "score": scores["f1"],
            **scores,
            "accuracy": ratio(counts["tp"], sum(counts.values())),
            **counts,
        }

    def best_grade(self, item: Item) -> Grade:
        return self.grade(item, Response("ok", item.truth))

    def tally(self, grades: Sequence[Grade]) -> Counts:
        return sums(grades, *_METRICS, "tp", "fp", "fn")

    def formulas(self, totals: Mapping[str, Number]) -> dict[str, Number]:
        return means(totals, *_METRICS)


def _objects(entries: Sequence[str], width: int) -> Iterator[tuple[str, ...]]:
    """`Row A: I see two red circles and a blue star` is three objects, each of at most `width` words."""
    for entry in entries:
        for part in re.split(r"[,;\n]|\band\b", entry):
            if is_nothing(phrase := _AROUND.sub("", part)):
                continue
            *head, last = words(phrase)
            said = (*head, re.sub(r"(?<=ss)es$|(?<=x)es$|(?<![su])s$", "", last))
            before = said[-width - 1] if len(said) > width else ""
            yield from [said[-width:]] * _COUNTS.get(before, 1)

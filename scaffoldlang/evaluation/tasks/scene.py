"""Scene description: name every object by its colour and shape. The answer is compared as a multiset."""

import re
from collections.abc import Iterator, Mapping, Sequence

from scaffoldlang.compiler.answers import Answer
from scaffoldlang.evaluation.data.cells import RowError, as_structure, shown
from scaffoldlang.evaluation.data.row import Row
from scaffoldlang.evaluation.item import Item, Response
from scaffoldlang.evaluation.tasks.base import Counts, Grade, Task
from scaffoldlang.evaluation.tasks.matching import words
from scaffoldlang.evaluation.tasks.metrics import Number, means, overlap, ratio, retrieval, sums
from scaffoldlang.evaluation.tasks.own import ANSWER_COLUMNS, listed, own_item

_LIST = Answer(type="list")
_METRICS = ("precision", "recall", "f1", "accuracy")
_COUNTS = {
    word: count
    for count, name in enumerate(("one", "two", "three", "four", "five", "six", "seven", "eight", "nine"), 1)
    for word in (name, str(count))
}
_NOTHING = {(), ("",), ("none",), ("nothing",), ("empty",), ("no", "object")}
# A row's label before a colon, a bullet or list number before an object, and a remark in brackets after it.
_AROUND = re.compile(r"^.*:|^\s*(?:[-*\u2022]|\d+[.)])\s|\([^()]*\)(?=\W*$)")


class Scene(Task):
    name = "scene"
    headline = "f1"

    def items(self, row: Row) -> Iterator[Item]:
        objects = as_structure(row.need(*ANSWER_COLUMNS))
        if not isinstance(objects, list | dict) or not objects:
            raise RowError(f'the answer {shown(objects)} is not a list such as ["red circle", "blue star"]')
        yield own_item(row, _LIST, listed(objects))

    def assess(self, item: Item, response: Response, verdict: str | None) -> Grade:
        counts = overlap(_objects(listed(response.answer) if response.ok else []), _objects(item.truth))
        scores = retrieval(**counts)
        return {
            "score": scores["f1"],
            **scores,
            "accuracy": ratio(counts["tp"], sum(counts.values())),
            **counts,
        }

    def tally(self, grades: Sequence[Grade]) -> Counts:
        return sums(grades, *_METRICS, "tp", "fp", "fn")

    def formulas(self, totals: Mapping[str, Number]) -> dict[str, Number]:
        return means(totals, *_METRICS)


def _objects(entries: Sequence[str]) -> Iterator[tuple[str, ...]]:
    """`Row A: two red circles and a blue star` is three objects."""
    for entry in entries:
        for part in re.split(r"[,;\n]|\band\b", entry):
            *head, last = words(_AROUND.sub("", part) or part.rpartition(":")[2])
            name = (*head, re.sub(r"(?<=ss)es$|(?<=x)es$|(?<![su])s$", "", last))
            count = _COUNTS.get(name[0], 0) if head else 0
            if name not in _NOTHING:
                yield from [name[1:]] * count if count else [name]

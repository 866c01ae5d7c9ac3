"""A user's own scoring function in place of a task's metric."""

import inspect
from collections.abc import Iterable, Iterator, Mapping, Sequence

from scaffoldlang.compiler.answers import Reading
from scaffoldlang.core.errors import InputError
from scaffoldlang.evaluation.data.replies import SavedReply
from scaffoldlang.evaluation.data.row import Row
from scaffoldlang.evaluation.data.source import Source
from scaffoldlang.evaluation.item import Item, Response
from scaffoldlang.evaluation.tasks.base import Counts, Grade, Task
from scaffoldlang.evaluation.tasks.metrics import Number, means, ratio, sums

_USAGE = "score must be a function (answer, truth) that returns a bool or a number from 0 to 1"


class CustomScore(Task):
    """The items of another task, graded by `options.score`.

    A parameter called `answer`, `truth`, `reply` or `item` gets just that. Otherwise the first is the
    answer and the second the truth.
    """

    headline = "score"

    def __init__(self, task: Task) -> None:
        super().__init__(task.options)
        self.inner = task
        self.scores_subset, self.words_questions = task.scores_subset, task.words_questions
        self.needs_sizes = task.needs_sizes
        if not callable(task.options.score):
            raise InputError(_USAGE)
        self._function = task.options.score
        self._arguments = []
        for place, parameter in enumerate(inspect.signature(self._function).parameters.values()):
            if parameter.name in ("answer", "truth", "reply", "item"):
                self._arguments.append((parameter, parameter.name))
            elif parameter.default is parameter.empty and parameter.kind != parameter.VAR_KEYWORD:
                if place > 1:
                    raise InputError(f"{_USAGE}; there is nothing to pass as `{parameter.name}`")
                self._arguments.append((parameter, ("answer", "truth")[place]))
        given = [name for _, name in self._arguments]
        if len(set(given)) < len(given) or (len(given) > 1 and not {"truth", "item"} & set(given)):
            raise InputError(f"{_USAGE}; `answer` is the model's, so call the right answer `truth`")

    def prepare(self, source: Source) -> None:
        self.inner.prepare(source)
        self.options = self.inner.options

    def describe(self) -> str:
        return f"{self.inner.describe().rpartition(', graded by ')[0]}, graded by your function"

    def rows(self, source: Source) -> Iterator[Row]:
        return self.inner.rows(source)

    def items(self, row: Row) -> Iterable[Item]:
        return self.inner.items(row)

    def saved_replies(self, source: Source) -> Iterator[SavedReply]:
        return self.inner.saved_replies(source)

    def read(self, item: Item, reply: str) -> Reading:
        return self.inner.read(item, reply)

    def settle(self, item: Item, response: Response) -> Response:
        return self.inner.settle(item, response)

    def assess(self, item: Item, response: Response, verdict: str | None) -> Grade:
        if not response.ok:
            return {"score": 0.0}
        values = {"answer": response.answer, "truth": item.truth, "reply": response.reply, "item": item}
        score = self._function(
            *(values[name] for p, name in self._arguments if p.kind == p.POSITIONAL_ONLY),
            **{p.name: values[name] for p, name in self._arguments if p.kind != p.POSITIONAL_ONLY},
        )
        if not hasattr(score, "__float__") or not 0 <= float(score) <= 1:
            raise InputError(f"{_USAGE}; it returned {score!r} for the item `{item.id}`")
        return {"score": float(score), "right": int(float(score) == 1)}

    def best_grade(self, item: Item) -> Grade:
        return super().best_grade(item) | {"right": 1}

    def tally(self, grades: Sequence[Grade]) -> Counts:
        return sums(grades, "score", "right")

    def formulas(self, totals: Mapping[str, Number]) -> dict[str, Number]:
        return means(totals, "score") | {"accuracy": ratio(totals["right"], totals["n"])}

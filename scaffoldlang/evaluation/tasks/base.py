"""What a task is: how rows become items, how an answer is graded, and how grades become metrics.

    grade  = task.grade(item, response, verdict)     # one item; small and JSON-able
    counts = task.count(grades of one cluster)       # numbers that add up across clusters
    task.metrics(sum of counts)                      # floats, or arrays of resampled totals

A response that is not `ok` is a wrong answer.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar, Literal

from scaffoldlang.compiler.answers import Answer, Reading
from scaffoldlang.core.errors import InputError
from scaffoldlang.core.message import Request
from scaffoldlang.core.profile import Profile
from scaffoldlang.evaluation.data.replies import SavedReply, saved_replies
from scaffoldlang.evaluation.data.row import Row
from scaffoldlang.evaluation.data.sizes import NO_SIZE, picture_size
from scaffoldlang.evaluation.data.source import Source
from scaffoldlang.evaluation.item import Item, Response
from scaffoldlang.evaluation.tasks.metrics import Number, ratio, sums
from scaffoldlang.reading.thinking import without_thinking

Grade = dict[str, Any]
"""Always holds `score`, from 0 (wrong) to 1 (right), whichever way the task's headline metric runs.

Holds `unjudged` if the judge's reply was needed and could not be read.
"""
Counts = dict[str, float]
"""A key that a cluster lacks counts as zero."""

YES_NO = Answer(type="yes_no")
CHOICE = Answer(type="choice")
INTEGER = Answer(type="integer")
NUMBER = Answer(type="number")
TEXT = Answer(type="text")
DESCRIPTION = Answer(type="text", instruction="none")

_SHORT = 100
_read_short = lru_cache(maxsize=1024)(Answer.read)
"""Short replies, such as "Yes.", come again and again."""


@dataclass(frozen=True)
class TaskOptions:
    seed: int = 0
    """Shuffles the options of V* Bench and Winoground."""
    answer_type: str | None = None
    """The answer type of users' own data, where a spec or an option sets one."""
    judged: bool = False
    """A judge is at hand."""
    score: Callable[..., float] | None = None
    """A user's own `score(answer, truth)`."""
    synonyms: Path | None = None
    """CHAIR's synonym file, or the folder of Mementos' synonym graphs."""
    bem: str | None = None
    """The name or folder of the answer-equivalence model for WHOOPS!."""
    metric: str | None = None
    """How users' own data is graded: one of `registry.METRICS`. Otherwise it follows from the answers."""
    box_format: str | None = None
    """How the data writes its boxes: one of `registry.BOX_FORMATS`. Otherwise it follows from the boxes."""
    profile: Profile | None = None
    """The model, or the convention, whose coordinates saved replies are in. Otherwise they are pixels."""


class Task(ABC):
    name: ClassVar[str]
    """The name under which it is registered."""
    headline: str = "accuracy"
    """The metric on which arms are compared."""
    higher_is_better: bool = True
    judge: ClassVar[Literal["never", "optional", "required"]] = "never"
    scores_subset: bool = False
    """Saved replies choose the items that are scored. Otherwise an item with no reply is wrong."""
    scores_groups: bool = False
    """A metric asks whether all items of a group are right, so a group is used whole or not at all."""
    words_questions: bool = False
    """The wording of the questions is ours, so the questions in a result file will differ."""
    metric_names: ClassVar[tuple[str, ...]] = ()
    """The values of `options.metric` that it follows. A benchmark has its own metrics, and takes none."""
    has_boxes: ClassVar[bool] = False
    """Whether it follows `options.box_format`."""
    needs_sizes: bool = False
    """Its answers are places, so the pictures' sizes are read even where the pictures are not wanted."""

    def __init_subclass__(cls) -> None:
        cls.name = cls.__module__.rpartition(".")[2]  # until the registry gives it another

    def __init__(self, options: TaskOptions) -> None:
        self.options = options

    def prepare(self, source: Source) -> None:  # noqa: B027
        """Called once, before any item is read: learns what takes the whole data, or another file."""

    def describe(self) -> str:
        """One line that says how the data is read and graded, to be shown before any call."""
        return f"task {self.name}, graded by {self.headline}"

    def rows(self, source: Source) -> Iterator[Row]:
        return source.rows()

    @abstractmethod
    def items(self, row: Row) -> Iterable[Item]:
        """The questions of one row. Raises RowError."""

    def saved_replies(self, source: Source) -> Iterator[SavedReply]:
        """Reads a result file in the benchmark's own format."""
        return saved_replies(source.rows())

    def read(self, item: Item, reply: str) -> Reading:
        """The answer in a saved reply, read with no overlay.

        Raises InputError if its coordinates are a model's own and the picture's size cannot be had.
        """
        if not item.answer.is_spatial:
            return (_read_short if len(reply) <= _SHORT else Answer.read)(item.answer, reply, item.choices)
        profile, size = self.options.profile, item.hidden.get("size")
        size = size or (picture_size(item.images[0]) if item.images else None)
        if not size and profile and (profile.resizes or profile.coordinates not in (None, "pixels")):
            raise InputError(f"{item.where}: the model's coordinates need the size of the image; {NO_SIZE}")
        return item.answer.read(reply, size=size and (size[0], size[1]), profile=profile)

    def settle(self, item: Item, response: Response) -> Response:
        """The response as it is graded. Knowing its questions, a task may read an `unparsed` reply."""
        return response

    def judge_request(self, item: Item, response: Response) -> Request | None:
        """What to ask the judge, whose reply is `grade`'s verdict. None if there is nothing to ask."""
        return None

    def grade(self, item: Item, response: Response, verdict: str | None = None) -> Grade:
        grade = self.assess(item, self.settle(item, response), verdict and without_thinking(verdict))
        return {**grade, "categories": list(item.categories)} if item.categories else grade

    def best_grade(self, item: Item) -> Grade:
        """The grade of a perfect answer, which bounds what a missing one could add to the headline metric."""
        return self.grade(item, Response("failed")) | {"score": 1.0}

    def count(self, grades: Sequence[Grade]) -> Counts:
        """Folds the grades of one cluster, each item once, into numbers that add up across clusters."""
        parts: dict[str, list[Grade]] = defaultdict(list)
        for grade in grades:
            for category in grade.get("categories", ()):
                parts[category].append(grade)
        counts = self._tally(grades)
        for category, part in parts.items():
            counts |= {f"{category}/{key}": value for key, value in self._tally(part).items()}
        return counts

    def metrics(self, totals: Mapping[str, Number]) -> dict[str, Number]:
        """The metrics of summed counts; with several categories, also each one's as `category/metric`."""
        parts: dict[str, dict[str, Number]] = defaultdict(lambda: defaultdict(float))
        for key, total in totals.items():
            category, _, name = key.rpartition("/")
            parts[category][name] = total
        metrics = self._formulas(parts.pop("", defaultdict(float)))
        for category in sorted(parts) if len(parts) > 1 else ():
            metrics |= {f"{category}/{key}": value for key, value in self._formulas(parts[category]).items()}
        return metrics

    def _tally(self, grades: Sequence[Grade]) -> Counts:
        return self.tally(grades) | ({} if self.judge == "never" else sums(grades, "unjudged"))

    def _formulas(self, totals: Mapping[str, Number]) -> dict[str, Number]:
        metrics = self.formulas(totals)
        if self.judge == "required" or self.options.judged:
            metrics["unjudged_rate"] = ratio(totals["unjudged"], totals["n"])
        return metrics

    # The three steps that a task overrides. By default: is the answer the truth, and how often?

    def assess(self, item: Item, response: Response, verdict: str | None) -> Grade:
        return {"score": float(response.ok and response.answer == item.truth)}

    def tally(self, grades: Sequence[Grade]) -> Counts:
        return {"n": len(grades), "right": sum(grade["score"] for grade in grades)}

    def formulas(self, totals: Mapping[str, Number]) -> dict[str, Number]:
        return {"accuracy": ratio(totals["right"], totals["n"])}

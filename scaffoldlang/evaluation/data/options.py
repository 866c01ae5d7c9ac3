"""Data as the user names it: where it is, and how it is to be read."""

import os
from collections.abc import Mapping, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from scaffoldlang.core.errors import InputError
from scaffoldlang.evaluation.data.dataset import Dataset, load_data
from scaffoldlang.evaluation.data.source import Data
from scaffoldlang.evaluation.tasks.base import TaskOptions
from scaffoldlang.evaluation.tasks.custom import CustomScore
from scaffoldlang.evaluation.tasks.registry import JudgeUnusedError

Location = str | os.PathLike[str]


@dataclass(frozen=True)
class DataOptions:
    """Data with the options for reading it, which are the keywords of `sl.run` of the same names.

    It lets each of several data sets have options of its own. Those that it leaves out are the run's.
    """

    data: Data
    task: str | None = None
    images: Location | None = None
    columns: Mapping[str, str] | None = None
    where: Mapping[str, str] | None = None
    answer_type: str | None = None
    metric: str | None = None
    box_format: str | None = None
    synonyms: Location | None = None
    bem: str | None = None

    def with_data(self, data: "Data | DataOptions") -> "DataOptions":
        """`data`, read with these options where it has none of its own."""
        own: dict[str, Any] = vars(data) if isinstance(data, DataOptions) else {"data": data}
        return replace(self, **{name: value for name, value in own.items() if value is not None})

    def load_for_any_judge(
        self, options: TaskOptions, named: Set[str] = frozenset(), photos: bool = True
    ) -> Dataset:
        """As `load`, where a judge that this task has no use for may serve another purpose."""
        try:
            return self.load(options, named, photos)
        except JudgeUnusedError:
            return self.load(replace(options, judged=False), named, photos)

    def load(self, options: TaskOptions, named: Set[str] = frozenset(), photos: bool = True) -> Dataset:
        """Where the data leaves the answer type open (free text, a click), specs may have `named` one."""
        load = partial(
            load_data,
            task=self.task,
            images=self.images,
            columns=self.columns,
            where=self.where,
            photos=photos,
        )
        synonyms = Path(self.synonyms) if self.synonyms else None
        options = replace(
            options, answer_type=self.answer_type, metric=self.metric, box_format=self.box_format
        )
        dataset = load(self.data, options=(options := replace(options, synonyms=synonyms, bem=self.bem)))
        task = dataset.task.inner if isinstance(dataset.task, CustomScore) else dataset.task
        is_text = task.options.answer_type == "text" and named != {"text"}
        is_open = is_text or (task.name == "click" and named in ({"box"}, {"list"}))
        is_open |= named == {"record"} and bool(options.score)  # such a function takes a truth of any form
        if len(named) == 1 and is_open and not options.answer_type:
            with suppress(InputError):  # the layout will point at the spec that contradicts the data
                dataset = load(dataset.source.data, options=replace(options, answer_type=min(named)))
        return dataset

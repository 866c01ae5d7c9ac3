"""The keywords that `sl.run` and `sl.search` share, and the study that they describe."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from scaffoldlang.backends import registry
from scaffoldlang.backends.registry import Model
from scaffoldlang.client.cache import CacheSetting
from scaffoldlang.core.errors import InputError
from scaffoldlang.evaluation.data.dataset import Dataset, load_data
from scaffoldlang.evaluation.data.source import Data
from scaffoldlang.evaluation.run.arms import Arm
from scaffoldlang.evaluation.run.manifest import ModelEntry, TaskEntry
from scaffoldlang.evaluation.run.study import Study
from scaffoldlang.evaluation.tasks.base import TaskOptions
from scaffoldlang.marks.regions import Region
from scaffoldlang.report.gallery import PICTURED

Location = str | os.PathLike[str]
MAX_CONCURRENCY = 10_000


@dataclass(frozen=True, kw_only=True)
class Options:
    """Those with no text of their own are the command line's options of the same name."""

    task: str | None = None
    images: Location | None = None
    columns: Mapping[str, str] | None = None
    where: Mapping[str, str] | None = None
    answer_type: str | None = None
    marks: Sequence[Region] | None = None
    score: Callable[..., float] | None = None
    """`score(answer, truth)` replaces the task's metric."""
    judge: Model | None = None
    synonyms: Location | None = None
    bem: str | None = None
    seed: int = 0
    concurrency: int | None = None
    ray: str | None = None
    cache: CacheSetting = True
    pictures: int = PICTURED
    same_functions: bool = False
    """The user's word that functions which look changed answer as those that the folder began with."""

    def __post_init__(self) -> None:
        check_whole("concurrency", self.concurrency, 1, MAX_CONCURRENCY)
        check_whole("pictures", self.pictures, 0)

    def study(self, arms: Sequence[Arm], data: Data, model: Model) -> Study:
        """Of all the data, asked once."""
        backend = registry.model(model)
        judge = None if self.judge is None else registry.model(self.judge)
        dataset = self._load(arms, data)
        entries = ModelEntry.of(backend), TaskEntry.of(dataset.task, judge)
        return Study(arms, dataset, len(dataset), backend, judge, *entries, self.seed)

    def _load(self, arms: Sequence[Arm], data: Data) -> Dataset:
        """Where the data leaves the answer type open (free text, or a click), the specs may name one."""
        load = partial(load_data, task=self.task, images=self.images, columns=self.columns, where=self.where)
        synonyms = Path(self.synonyms) if self.synonyms else None
        options = TaskOptions(
            self.seed, self.answer_type, self.judge is not None, self.score, synonyms, self.bem
        )
        dataset = load(data, options=options)
        named = {arm.answer_type for arm in arms} - {None}
        is_text = dataset.task.options.answer_type == "text" and named != {"text"}
        is_open = is_text or (dataset.task.name == "click" and named in ({"box"}, {"list"}))
        if len(named) == 1 and is_open and not options.answer_type:
            with suppress(InputError):  # the layout will point at the spec that contradicts the data
                dataset = load(dataset.source.data, options=replace(options, answer_type=named.pop()))
        if dataset.task.judge == "required" and not options.judged:
            raise InputError(f"the task `{dataset.task.name}` needs a judge; name one with --judge MODEL")
        return dataset


def check_whole(name: str, value: int | None, least: int, most: int | None = None) -> None:
    if value is not None and not (hasattr(value, "__index__") and least <= value <= (most or value)):
        wanted = f"from {least} to {most:,}" if most else f"of at least {least}"
        raise InputError(f"`{name}` is a whole number {wanted}, not {value!r}")

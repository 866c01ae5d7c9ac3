"""What the user chose for a run or a search, checked, and the data and models that it names."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from scaffoldlang.backends import registry
from scaffoldlang.backends.base import Backend
from scaffoldlang.backends.function import FunctionBackend
from scaffoldlang.client.budget import CostLimit
from scaffoldlang.client.cache import CacheSetting
from scaffoldlang.client.prices import price_of
from scaffoldlang.core.errors import InputError
from scaffoldlang.marks.regions import Region, read_regions
from scaffoldlang.regions.finder import RegionFinder, RegionSource, finder_for
from scaffoldlang.runs.manifest import ModelEntry, name_of
from scaffoldlang.runs.snapshot import Snapshot, take_snapshot

MAX_CONCURRENCY = 10_000
MAX_REPEATS = 1000


@dataclass(frozen=True)
class NamedModel:
    """A model, under the name that tables give it."""

    name: str
    backend: Backend
    function: object | None
    """What stands for it, if it has no identity."""

    @classmethod
    def of(cls, model: registry.Model, name: str = "") -> "NamedModel":
        backend = registry.model(model)
        function = backend.function if isinstance(backend, FunctionBackend) else backend
        identity = backend.identity
        known = (
            identity and {"backend", "model"} <= identity.keys() and "{backend}:{model}".format(**identity)
        )
        stand_in = function if isinstance(backend, FunctionBackend) else backend.complete
        return cls(name or known or name_of(function), backend, stand_in if identity is None else None)

    def entry(self, snapshot: Snapshot | None) -> ModelEntry:
        entry = ModelEntry.of(self.backend, self.name, snapshot)
        return entry.model_copy(update={"price": price_of(self.backend)})


@dataclass(frozen=True, kw_only=True)
class RunSettings:
    """The keywords of `sl.run` and `sl.search` that hold for every model and data set."""

    seed: int = 0
    repeats: int = 1
    marks: Sequence[Region] | None = None
    regions: RegionFinder | None = None
    follow_up: bool | None = None
    """None is what the folder began with, or else True."""
    score: Callable[..., float] | None = None
    judge: NamedModel | None = None
    concurrency: int | None = None
    ray: str | None = None
    cache: CacheSetting = None
    cost_limit: CostLimit | None = None
    same_functions: bool = False
    """The user's word that functions which look changed answer as those that the folder began with."""

    def __post_init__(self) -> None:
        check_whole("repeats", self.repeats, 1, MAX_REPEATS)
        check_whole("concurrency", self.concurrency, 1, MAX_CONCURRENCY)


def snapshots(model: NamedModel | None, judge: NamedModel | None, score: object) -> dict[str, Snapshot]:
    """Of those of the three that are Python functions, by their role."""
    functions = {"model": model and model.function, "judge": judge and judge.function, "score": score}
    return {role: take_snapshot(function) for role, function in functions.items() if function is not None}


def run_settings(
    models: Sequence[NamedModel],
    judge: registry.Model | None,
    score: Callable[..., float] | None,
    marks: object,
    regions: RegionSource | RegionFinder | None,
    follow_up: bool | None,
    repeats: int,
    seed: int,
    max_cost: float | None,
    concurrency: int | None,
    ray: str | None,
    cache: CacheSetting,
    same_functions: bool,
) -> RunSettings:
    """From the keywords as the user gave them."""
    judging = None if judge is None else NamedModel.of(judge)
    return RunSettings(
        seed=seed,
        repeats=repeats,
        marks=None if marks is None else read_regions(marks),
        regions=finder_for(regions, marks, cache),
        follow_up=follow_up,
        score=score,
        judge=judging,
        concurrency=concurrency,
        ray=ray,
        cache=cache,
        cost_limit=_cost_limit(max_cost, [*models, judging]),
        same_functions=same_functions,
    )


def _cost_limit(dollars: float | None, models: Sequence[NamedModel | None]) -> CostLimit | None:
    """A limit that all these models draw on. It can be kept only if each has a price."""
    if dollars is None:
        return None
    if not (isinstance(dollars, int | float) and 0 < dollars < math.inf):
        raise InputError(f"`max_cost` is a number of dollars above 0, not {dollars!r}")
    for model in filter(None, models):
        if price_of(model.backend) is None:
            raise InputError(
                f"--max-cost needs a price, and none is known for {model.name}; give the dollars"
                " for a million"
                " input and output tokens, as in --param price=1.25,10"
            )
    return CostLimit(dollars)


def check_whole(name: str, value: int | None, least: int, most: int | None = None) -> None:
    if value is not None and not (hasattr(value, "__index__") and least <= value <= (most or value)):
        wanted = f"from {least} to {most:,}" if most else f"of at least {least}"
        raise InputError(f"`{name}` is a whole number {wanted}, not {value!r}")

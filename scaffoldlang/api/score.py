"""`sl.score`: grading replies that were made elsewhere."""

import logging
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from scaffoldlang.backends import registry
from scaffoldlang.backends.profiles import read_profile
from scaffoldlang.backends.registry import Model
from scaffoldlang.client.cache import CacheSetting
from scaffoldlang.client.client import Client
from scaffoldlang.core.profile import Coordinates, Order, Profile
from scaffoldlang.evaluation.data.options import DataOptions, Location
from scaffoldlang.evaluation.data.source import Data
from scaffoldlang.evaluation.tasks.base import TaskOptions
from scaffoldlang.runs.score import Scores, grade_saved, saved_source

_log = logging.getLogger(__name__)


def score(
    data: Data | None = None,
    replies: Data | Iterable[str] = (),
    task: str | None = None,
    *,
    images: Location | None = None,
    columns: Mapping[str, str] | None = None,
    where: Mapping[str, str] | None = None,
    reply_column: str | None = None,
    answer_type: str | None = None,
    metric: str | None = None,
    box_format: str | None = None,
    synonyms: Location | None = None,
    bem: str | None = None,
    score: Callable[..., float] | None = None,
    model: Model | None = None,
    coordinates: Coordinates | None = None,
    order: Order | None = None,
    judge: Model | None = None,
    follow_up: bool = True,
    cache: CacheSetting = None,
    seed: int = 0,
) -> Scores:
    """Scores `replies` (a result file, dicts, or texts in the data's order) against `data`.

    `data` may be left out where the result file holds the right answers too. Places are read in the
    convention of the `model` that wrote them, which is not called, or in `coordinates` and `order`; they then
    need the pictures' sizes. Unless `follow_up` is off, a `judge` also says what answer an unreadable reply
    gives.
    """
    saved = saved_source(replies, reply_column)
    given = saved.data if data is None else data
    options = TaskOptions(
        seed, judged=judge is not None, score=score, profile=_profile(model, coordinates, order)
    )
    described = DataOptions(
        given, task, images, columns, where, answer_type, metric, box_format, synonyms, bem
    )
    dataset = described.load_for_any_judge(options, photos=False)
    _log.info("%s", dataset.task.describe())
    client = None if judge is None else Client(judge, cache=cache)
    return grade_saved(dataset, saved, client, follow_up, one_file=data is None)


def _profile(model: Model | None, coordinates: Coordinates | None, order: Order | None) -> Profile | None:
    """A model's bare name, with no backend before it, is enough to find its profile."""
    if model is None and not (coordinates or order):
        return None
    is_bare = isinstance(model, str) and model.partition(":")[0].lower() not in registry.BACKENDS
    known = read_profile(model) if is_bare else Profile() if model is None else registry.model(model).profile
    given = read_profile(
        {key: value for key, value in (("coordinates", coordinates), ("order", order)) if value}
    )
    return replace(
        known, coordinates=given.coordinates or known.coordinates, order=given.order or known.order
    )

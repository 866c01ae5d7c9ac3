"""Grades replies that were made elsewhere."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scaffoldlang.core.errors import InputError
from scaffoldlang.core.progress import progress
from scaffoldlang.evaluation.data.dataset import Dataset, load_data
from scaffoldlang.evaluation.data.replies import LAST_RESORT, SavedReply, pair
from scaffoldlang.evaluation.data.source import Data, Source
from scaffoldlang.evaluation.item import Item, Response
from scaffoldlang.evaluation.tasks.base import Counts, Grade, Task, TaskOptions
from scaffoldlang.evaluation.tasks.judging import judge_and_grade

if TYPE_CHECKING:
    from scaffoldlang.backends.registry import Model
    from scaffoldlang.client.cache import CacheSetting


@dataclass(frozen=True)
class Scores:
    task: str
    n: int
    headline: str
    metrics: dict[str, float]
    counts: Counts
    """The totals that the metrics are computed from."""
    statuses: dict[str, int]
    """How many replies are `ok`, `unparsed` and `missing`."""
    reply_column: str
    grades: list[dict[str, Any]] = field(repr=False)
    """Each item's `id`, `status`, `answer`, `truth` and grade."""

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "grades"}


def total(task: Task, clusters: Iterable[Sequence[Grade]]) -> Counts:
    """The counts of all clusters, each given as its grades, added up."""
    totals: Counts = defaultdict(int)
    for grades in clusters:
        for key, count in task.count(grades).items():
            totals[key] += count
    return {key: int(count) if float(count).is_integer() else count for key, count in totals.items()}


def score(
    data: Data | None = None,
    replies: Data | Iterable[str] = (),
    task: str | None = None,
    *,
    columns: Mapping[str, str] | None = None,
    where: Mapping[str, str] | None = None,
    reply_column: str | None = None,
    answer_type: str | None = None,
    score: Callable[..., float] | None = None,
    judge: "Model | None" = None,
    cache: "CacheSetting" = True,
    synonyms: str | os.PathLike[str] | None = None,
    bem: str | None = None,
    seed: int = 0,
) -> Scores:
    """Scores `replies` (a result file, dicts, or texts in the data's order) against `data`. Needs no images.

    `data` may be left out where the result file holds the right answers too.
    """
    rows: Any = replies
    if not isinstance(replies, str | os.PathLike) and not hasattr(replies, "iterrows"):
        # The row number keeps an empty reply from being dropped as an empty row.
        rows = [r if isinstance(r, Mapping) else {"reply": r, "#": n} for n, r in enumerate(replies)]
    saved = Source.of(rows, columns={"reply": reply_column} if reply_column else None, photos=False)
    options = TaskOptions(
        seed, answer_type, judge is not None, score, Path(synonyms) if synonyms else None, bem
    )
    given = saved.data if data is None else data
    dataset = load_data(given, task, columns=columns, where=where, options=options, photos=False)
    items, paired = _paired(dataset, saved)
    column = next((reply.column for reply in paired.values()), "")
    if column in LAST_RESORT and (data is None or _repeats_the_data(dataset, saved, column)):
        raise InputError(
            f"{saved}: `{column}` is the data's own column; name the replies with --reply-column"
        )
    chosen = dataset.task
    responses = {item.id: _response(chosen, item, paired.get(item.id)) for item in items}
    grades, unjudged = {}, []
    with progress(len(items), "item") as advance:
        for item in items:
            verdict = paired[item.id].verdict if item.id in paired else None
            if verdict is None and chosen.judge_request(item, responses[item.id]):
                unjudged.append(item)
            else:
                grades[item.id] = chosen.grade(item, responses[item.id], verdict)
            advance(1)
    if unjudged:
        if judge is None:
            raise InputError(f"the task `{chosen.name}` needs a judge; name one with --judge MODEL")
        grades |= _judged(chosen, unjudged, responses, judge, cache)
    clusters = defaultdict(list)
    for item in items:
        clusters[item.cluster].append(grades[item.id])
    counts = total(chosen, clusters.values())
    return Scores(
        task=chosen.name,
        n=len(items),
        headline=chosen.headline,
        metrics={name: float(value) for name, value in chosen.metrics(counts).items()},
        counts=counts,
        statuses=dict(Counter(response.status for response in responses.values())),
        reply_column=reply_column or column,
        grades=[
            {"id": item.id, "status": r.status, "answer": r.answer, "truth": item.truth, **grades[item.id]}
            for item, r in zip(items, responses.values(), strict=True)
        ],
    )


def _paired(dataset: Dataset, saved: Source) -> tuple[list[Item], dict[str, SavedReply]]:
    """The items to score, and their replies."""
    task, source = dataset.task, dataset.source
    replies = list(task.saved_replies(saved))
    if not replies:
        raise InputError(f"{saved}: no replies")
    if task.words_questions:
        replies = [replace(reply, question="") for reply in replies]
    items = list(dataset)
    if source.where and len(replies) > len(items):  # the replies are to all of the data
        paired = pair(list(Dataset.read(task, replace(source, where={}))), replies)
    else:
        paired = pair(items, replies)
    return [item for item in items if item.id in paired or not task.scores_subset], paired


def _repeats_the_data(dataset: Dataset, saved: Source, column: str) -> bool:
    """Whether the result file is the data with a further column, which must then be the replies."""
    ours, theirs = next(dataset.task.rows(dataset.source)), next(saved.rows("*.jsonl"))
    same = all(theirs.text(name, default="") == ours.text(name, default="") for name in ours.cells)
    one_file = saved.path is not None and saved.path == dataset.source.path
    return same and column in ours.cells and (one_file or len(theirs.cells) > len(ours.cells))


def _response(task: Task, item: Item, reply: SavedReply | None) -> Response:
    if reply is None:
        return Response("missing")
    if not reply.text:  # a file of scores or verdicts may hold no text
        return Response("unparsed" if reply.verdict is None else "ok")
    answer = task.parse(item, reply.text)
    return task.settle(item, Response("unparsed" if answer is None else "ok", answer, reply.text))


def _judged(
    task: Task,
    items: Sequence[Item],
    responses: Mapping[str, Response],
    judge: "Model",
    cache: "CacheSetting",
) -> dict[str, Grade]:
    from scaffoldlang.client.blocking import run_blocking
    from scaffoldlang.client.client import Client

    grades: dict[str, Grade] = {}

    async def judge_all(advance: Callable[[int], object]) -> None:
        async def judge_one(item: Item) -> None:
            _, grades[item.id] = await judge_and_grade(task, item, responses[item.id], client)
            advance(1)

        async with Client(judge, cache=cache) as client:
            await client.each(judge_one, items)

    with progress(len(items), "verdict") as advance:
        run_blocking(judge_all(advance))
    return grades

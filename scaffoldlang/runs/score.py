"""Grades replies that were made elsewhere."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from scaffoldlang.client.blocking import run_blocking
from scaffoldlang.client.client import Client
from scaffoldlang.core.errors import InputError
from scaffoldlang.core.progress import progress
from scaffoldlang.core.wording import counted
from scaffoldlang.evaluation.data.dataset import Dataset
from scaffoldlang.evaluation.data.replies import LAST_RESORT, SavedReply, pair
from scaffoldlang.evaluation.data.source import Data, Source
from scaffoldlang.evaluation.item import Item, Response
from scaffoldlang.evaluation.tasks.base import Counts, Task
from scaffoldlang.evaluation.tasks.metrics import add_up
from scaffoldlang.runs.grader import Grader


@dataclass(frozen=True)
class Scores:
    task: str
    n: int
    headline: str
    metrics: dict[str, float]
    counts: Counts
    """The totals that the metrics are computed from."""
    statuses: dict[str, int]
    """How many replies are `ok`, `unparsed`, `not_found` and `missing`."""
    reply_column: str
    grades: list[dict[str, Any]] = field(repr=False)
    """Each item's `id`, `status`, `answer`, `truth` and grade."""
    missing: list[str] = field(default_factory=list)
    """What the judge failed to give. Each metric is then the worst that it could be."""

    @property
    def complete(self) -> bool:
        return not self.missing

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "grades"} | {
            "complete": self.complete
        }


def saved_source(replies: Data | Iterable[str], column: str | None) -> Source:
    """A result file, dicts, or texts in the data's order."""
    rows: Any = replies
    if not isinstance(replies, str | os.PathLike) and not hasattr(replies, "iterrows"):
        # The row number keeps an empty reply from being dropped as an empty row.
        rows = [r if isinstance(r, Mapping) else {"reply": r, "#": n} for n, r in enumerate(replies)]
    return Source.of(rows, columns={"reply": column} if column else None, photos=False)


def grade_saved(
    dataset: Dataset, saved: Source, judge: Client | None, follow_up: bool, one_file: bool
) -> Scores:
    """With `one_file`, the right answers were read from the result file too."""
    items, paired = _paired(dataset, saved)
    column, task = next((reply.column for reply in paired.values()), ""), dataset.task
    if column in LAST_RESORT and (one_file or _repeats_the_data(dataset, saved, column)):
        raise InputError(
            f"{saved}: `{column}` is the data's own column; name the replies with --reply-column"
        )
    responses = {item.id: _response(task, item, paired.get(item.id)) for item in items}
    verdicts = {item: reply.verdict for item, reply in paired.items()}
    grader = Grader(task, {}, None, judge)
    if judge and follow_up:
        unread = [i for i in items if verdicts.get(i.id) is None and _is_unread(task, i, responses[i.id])]
        with progress(len(unread), "reply") as advance:
            responses |= run_blocking(grader.reread([(item, responses[item.id]) for item in unread], advance))
    if unjudged := [
        i for i in items if verdicts.get(i.id) is None and task.judge_request(i, responses[i.id])
    ]:
        if judge is None:
            raise InputError(f"the task `{task.name}` needs a judge; name one with --judge MODEL")
        with progress(len(unjudged), "verdict") as advance:
            run_blocking(grader.ask_judge(((item, responses[item.id]) for item in unjudged), advance))
    clusters, grades = defaultdict(list), []
    with progress(len(items), "item") as advance:
        for item in items:
            response, grade, *_ = grader.grade(item, responses[item.id], verdicts.get(item.id))
            clusters[item.cluster].append(grade)
            grades.append(
                {
                    "id": item.id,
                    "status": response.status,
                    "answer": response.answer,
                    "truth": item.truth,
                    **grade,
                }
            )
            advance(1)
    counts = add_up(map(task.count, clusters.values()))
    statuses, missing = Counter(response.status for response in responses.values()), []
    if statuses["failed"]:
        missing.append(f"the judge could not be asked to read {counted(statuses['failed'], 'answer')}")
    if count := int(counts.get("unjudged", 0)):
        why = f" ({grader.complaint})" * bool(grader.complaint)
        missing.append(f"the judge gave no verdict on {counted(count, 'answer')}{why}")
    return Scores(
        task=task.name,
        n=len(items),
        headline=task.headline,
        metrics={name: float(value) for name, value in task.metrics(counts).items()},
        counts={key: int(count) if float(count).is_integer() else count for key, count in counts.items()},
        statuses=dict(statuses),
        reply_column=saved.columns.get("reply", column),
        grades=grades,
        missing=missing,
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
    reading = task.read(item, reply.text)
    return task.settle(item, Response(reading.status, reading.value, reply.text))


def _is_unread(task: Task, item: Item, response: Response) -> bool:
    """Whether a judge's reading could make an answer of it. Some tasks have the judge grade it as it is."""
    unreadable = response.status == "unparsed" and response.reply and not task.judge_request(item, response)
    return bool(unreadable and task.read(item, response.reply).worth_asking)

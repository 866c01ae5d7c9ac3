"""Scoring the records of a run folder. Only a judge that has not seen a reply yet is ever called."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from scaffoldlang.backends.base import Backend
from scaffoldlang.client.blocking import run_blocking
from scaffoldlang.client.cache import CacheSetting
from scaffoldlang.client.client import Client
from scaffoldlang.core.progress import progress
from scaffoldlang.evaluation.data.source import Data, Source
from scaffoldlang.evaluation.run.folder import RunFolder
from scaffoldlang.evaluation.run.grading import Grader
from scaffoldlang.evaluation.run.manifest import Manifest
from scaffoldlang.evaluation.tasks.base import Task, TaskOptions
from scaffoldlang.evaluation.tasks.custom import CustomScore
from scaffoldlang.evaluation.tasks.registry import task_class


@dataclass(frozen=True)
class Scoring:
    folder: RunFolder
    manifest: Manifest
    task: Task

    @cached_property
    def grader(self) -> Grader:
        manifest, judge = self.manifest, self.manifest.task.judge
        return Grader(
            self.task,
            [arm.name for arm in manifest.arms],
            manifest.repeats,
            self.folder.records,
            self.folder.verdicts,
            (judge.identity or {"function": judge.fingerprint}) if judge else None,
        )

    def ask_judge(self, judge: Backend, cache: CacheSetting, concurrency: int | None = None) -> Client:
        """Adds the verdicts that the folder lacks. The client that is returned has counted the calls."""
        client, grader = Client(judge, cache=cache, concurrency=concurrency), self.grader

        async def judge_all(advance: Callable[[int], object]) -> None:
            def keep(key: str, verdict: str) -> None:
                self.folder.verdicts.append({"key": key, "value": verdict})
                advance(1)

            async with client:
                await grader.ask_judge(client, self.folder.items(), keep)

        with progress(sum(1 for _ in grader.unjudged(self.folder.items())), "verdict") as advance:
            run_blocking(judge_all(advance))
        return client


def stored_task(manifest: Manifest, score: Callable[..., float] | None) -> Task:
    """The run's task, ready to grade. The data file is needed only for the synonyms that lie beside it."""
    entry, data = manifest.task, manifest.data
    judged = entry.judge is not None and not score
    task = task_class(entry.name)(
        TaskOptions(manifest.seed, entry.answer_type, judged, score, entry.synonyms, entry.bem)
    )
    if score:
        return CustomScore(task)
    there: Data = data.path if data.path and data.path.exists() and entry.name != "own" else []
    task.prepare(Source.of(there, columns=data.columns, where=data.where, photos=False))
    return task

"""The asking in a run: its manifest, the layout of every item, and the calls that are missing."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from scaffoldlang.backends.base import Backend
from scaffoldlang.client.blocking import run_blocking
from scaffoldlang.client.cache import CacheSetting, CallCache
from scaffoldlang.client.client import Client
from scaffoldlang.core.errors import InputError
from scaffoldlang.core.progress import progress
from scaffoldlang.core.version import __version__
from scaffoldlang.evaluation.data.dataset import Dataset
from scaffoldlang.evaluation.run.arms import Arm
from scaffoldlang.evaluation.run.driver import evaluate
from scaffoldlang.evaluation.run.estimate import ArmCost, Cost, mean_tokens
from scaffoldlang.evaluation.run.folder import CACHE, RunFolder, item_line, wording
from scaffoldlang.evaluation.run.manifest import ArmEntry, DataEntry, Manifest, ModelEntry, TaskEntry
from scaffoldlang.evaluation.run.plan import Placement, Planner
from scaffoldlang.evaluation.run.record import Record
from scaffoldlang.evaluation.run.results import reasons
from scaffoldlang.evaluation.run.sampling import by_picture, shuffled

_SAMPLED_REQUESTS = 60

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Study:
    arms: Sequence[Arm]
    dataset: Dataset
    """After any limit."""
    total: int
    """Items before any limit."""
    model: Backend
    judge: Backend | None
    model_entry: ModelEntry
    """This and the next are made before the first call, which may change a function's state."""
    task_entry: TaskEntry
    seed: int
    repeats: int = 1

    def asking(self, model: Backend) -> "Study":
        """With the model as a cluster's workers hold it."""
        return self if model is self.model else replace(self, model=model, model_entry=ModelEntry.of(model))

    @property
    def manifest(self) -> Manifest:
        source = self.dataset.source
        return Manifest(
            version=__version__,
            model=self.model_entry,
            arms=[ArmEntry(name=arm.name, variant=dict(arm.variant), text=arm.text) for arm in self.arms],
            data=DataEntry(
                path=source.path and source.path.absolute(),
                columns=dict(source.columns),
                where=dict(source.where),
                items=self.total,
            ),
            task=self.task_entry,
            seed=self.seed,
            repeats=self.repeats,
        )

    def plan(self, folder: RunFolder | None, save: bool) -> dict[str, Placement]:
        """Lays every item out, and makes sure that `folder` holds no other run."""
        manifest, planner = self.manifest, Planner(self.arms, self.seed, self.model.profile)
        if folder:
            folder.admit(manifest)
        plan, asked, lines = {}, {}, bytearray()
        with progress(len(self.dataset), "item") as advance:
            for item in self.dataset:
                plan[item.id], asked[item.id] = planner.place(item), wording(item)
                lines += item_line(item, plan[item.id]) if save else b""
                advance(1)
        problems = {item: placement.problem for item, placement in plan.items() if placement.problem}
        if len(problems) == len(plan):
            raise InputError("\n".join(["no item can be drawn in every arm:", *reasons(problems)]))
        if folder:
            folder.admit(manifest, asked)
        if folder and save:
            folder.save(manifest, bytes(lines))
            if problems:
                _log.warning("%d of %d items cannot be drawn, and leave every arm", len(problems), len(plan))
        return plan

    def ask(
        self, folder: RunFolder, plan: Mapping[str, Placement], cache: CacheSetting, concurrency: int | None
    ) -> Client:
        """Adds the records that the folder lacks. The client that is returned has counted the calls."""
        client = client_for(self.model, self.model_entry, folder.path / CACHE, cache, concurrency)

        async def ask_all(advance: Callable[[int], object]) -> None:
            def keep(record: Record) -> None:
                folder.records.append(record.to_json())
                advance(1)

            async with client:
                items = by_picture(self.dataset)
                await evaluate(
                    client, self.arms, items, plan, keep, seed=self.seed, repeats=self.repeats, done=folder
                )

        if missing := sum(self._missing(folder, plan)):
            with progress(missing, "reply") as advance:
                run_blocking(ask_all(advance))
        return client

    def cost(self, folder: RunFolder | None) -> Cost:
        plan = self.plan(folder, save=False)
        excluded = {item: placement.problem for item, placement in plan.items() if placement.problem}
        drawable = shuffled(plan.keys() - excluded.keys(), self.seed)
        sample = self.dataset.select(drawable[: max(3, _SAMPLED_REQUESTS // len(self.arms))])
        means = mean_tokens(self.arms, sample, plan, self.seed, self.model.profile)
        missing = self._missing(folder, plan)
        arms = [
            ArmCost(arm.name, len(drawable), count * arm.calls, round(count * arm.calls * tokens))
            for arm, count, tokens in zip(self.arms, missing, means, strict=True)
        ]
        calls, tokens = sum(arm.calls for arm in arms), sum(arm.input_tokens for arm in arms)
        return Cost(len(drawable), calls, sum(missing) if self.judge else 0, tokens, excluded, arms)

    def _missing(self, folder: RunFolder | None, plan: Mapping[str, Placement]) -> list[int]:
        """How many records each arm lacks."""
        return [
            sum(
                not (folder and (item, arm.name, repeat, placement.input) in folder)
                for item, placement in plan.items()
                if not placement.problem
                for repeat in range(self.repeats)
            )
            for arm in self.arms
        ]


def client_for(
    model: Backend, entry: ModelEntry, own_cache: Path, cache: CacheSetting, concurrency: int | None
) -> Client:
    """Replies that may not go to the shared cache go to the run's own, so that a kill loses none."""
    own_cache /= entry.fingerprint or ""
    shared = cache if CallCache.open(cache) else own_cache
    return Client(model, cache=shared, private_cache=own_cache, concurrency=concurrency)

"""One model on one data set: what is to be asked, and the folder's part in it."""

import logging
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

from scaffoldlang.client.budget import Budget, CostLimitError
from scaffoldlang.client.client import Client
from scaffoldlang.core.errors import InputError, PictureError, ScaffoldError
from scaffoldlang.core.progress import progress
from scaffoldlang.core.run_files import CACHE, RESULTS
from scaffoldlang.core.version import __version__
from scaffoldlang.evaluation.data.dataset import Dataset
from scaffoldlang.evaluation.data.options import DataOptions
from scaffoldlang.evaluation.item import Item
from scaffoldlang.evaluation.tasks.base import TaskOptions
from scaffoldlang.runs.ablation import ablate
from scaffoldlang.runs.arm import Arm, Conditions
from scaffoldlang.runs.compare import compare_arms, reasons
from scaffoldlang.runs.evaluator import Assignment, Evaluator, Outcome
from scaffoldlang.runs.executors import executor
from scaffoldlang.runs.executors.local import Execute, execute
from scaffoldlang.runs.grader import Grader
from scaffoldlang.runs.manifest import ArmEntry, DataEntry, Manifest, ModelEntry, TaskEntry, data_name
from scaffoldlang.runs.plan import Placement, Planner, digest_of
from scaffoldlang.runs.replay import check_growth
from scaffoldlang.runs.results import Results, Spent
from scaffoldlang.runs.sampling import by_picture
from scaffoldlang.runs.settings import NamedModel, RunSettings, snapshots
from scaffoldlang.runs.snapshot import Snapshot, without_state
from scaffoldlang.runs.store import ELSEWHERE, RunFolder, inside, item_line

Plan = dict[str, Placement]

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Experiment:
    arms: Sequence[Arm]
    dataset: Dataset
    """The items to ask."""
    whole: Dataset
    """The data before any limit."""
    data_name: str
    model: NamedModel
    settings: RunSettings
    functions: dict[str, Snapshot]
    """Taken before the first call, which may change a function's state."""
    execute: Execute = execute
    inherited: Manifest | None = None
    """The manifest of the run that this one goes on from."""
    _found: dict[str, list[dict[str, object]]] = field(default_factory=dict, repr=False)
    """The regions that were found for each item."""

    @classmethod
    def of(
        cls, arms: Sequence[Arm], dataset: Dataset, model: NamedModel, settings: RunSettings, name: str = ""
    ) -> "Experiment":
        functions = snapshots(model, settings.judge if dataset.task.options.judged else None, settings.score)
        return cls(arms, dataset, dataset, name or data_name(dataset.source.path), model, settings, functions)

    def of_model(self, model: NamedModel) -> "Experiment":
        """The same experiment for another model."""
        if model is self.model:
            return self
        return replace(self, model=model, functions=snapshots(model, self.judge, self.settings.score))

    @property
    def judge(self) -> NamedModel | None:
        return self.settings.judge if self.dataset.task.options.judged else None

    @cached_property
    def manifest(self) -> Manifest:
        source, settings, old = self.dataset.source, self.settings, self.inherited
        functions = self.functions
        marks = None if settings.marks is None else [region.to_json() for region in settings.marks]
        return Manifest(
            version=__version__,
            model=self.model.entry(functions.get("model")),
            arms=list(map(ArmEntry.of, self.arms)),
            data=DataEntry(
                name=self.data_name,
                path=source.path and source.path.absolute(),
                columns=dict(source.columns),
                where=dict(source.where),
                items=len(self.whole),
            ),
            task=TaskEntry.of(
                self.dataset.task, self.judge.entry(functions.get("judge")) if self.judge else None
            ),
            seed=settings.seed,
            repeats=settings.repeats,
            marks=None if marks is None else digest_of(marks),
            follow_up=(old.follow_up if old else True) if settings.follow_up is None else settings.follow_up,
            functions=functions,
        )

    @property
    def conditions(self) -> Conditions:
        settings = self.settings
        return Conditions(settings.seed, self.model.backend.profile, settings.marks, self.manifest.follow_up)

    def items(self, ids: Collection[str] | None = None) -> Iterator[Item]:
        """Those to ask, or any with these `ids`. Items that share a picture come together."""
        return map(self._with_regions, by_picture(self.dataset if ids is None else self.whole.select(ids)))

    def _with_regions(self, item: Item) -> Item:
        if not self.settings.regions or item.marks is not None:
            return item
        if item.id not in self._found:
            try:
                self._found[item.id] = self.settings.regions(item.images)
            except PictureError:  # the plan will say so
                return item
        return replace(item, marks=self._found[item.id])

    @contextmanager
    def placed(self) -> Iterator["Experiment"]:
        """The same experiment, with its model where it runs: here, or on a cluster's workers."""
        with executor(self.model.backend, self.settings.ray, self.settings.concurrency) as (backend, execute):
            yield replace(self, model=replace(self.model, backend=backend), execute=execute)

    def admitted(self, folder: RunFolder, kind: str = "run") -> "Experiment":
        """The experiment as it goes on in `folder`. Raises InputError if that holds another's replies."""
        if not (old := folder.manifest) or not (answered := folder.answered_arms()):
            return self
        resumed = replace(self, inherited=old)
        if conflict := old.conflict(resumed.manifest, answered, self.settings.same_functions):
            raise InputError(f"{folder.path} holds a different {kind}: {conflict}; {ELSEWHERE}")
        return resumed

    @cached_property
    def stored(self) -> Manifest:
        """The manifest as the folder is to hold it."""
        old = self.inherited
        return self.manifest.continuing(old, self.settings.same_functions) if old else self.manifest

    def plan(self, folder: RunFolder | None = None) -> Plan:
        """Lays every item out, and stages the items in `folder`, unless that holds other questions."""
        planner, plan, asked, lines = Planner(self.arms, self.conditions), Plan(), {}, bytearray()
        with progress(len(self.dataset), "item") as advance:
            for item in map(self._with_regions, self.dataset):
                plan[item.id], asked[item.id] = planner.place(item), hash((item.question, item.choices))
                lines += item_line(item, plan[item.id]) if folder and folder.writable else b""
                advance(1)
        self._check_usable(plan)
        if folder:
            self._check_same_items(folder, asked)
            folder.stage(bytes(lines))
        return plan

    def _check_same_items(self, folder: RunFolder, asked: Mapping[str, int]) -> None:
        for item, _ in folder.items() if self.inherited else ():
            if asked.get(item.id, wording := hash((item.question, item.choices))) != wording:
                conflict = "asks something else"
            elif item.id not in self.whole.cluster_of:
                conflict = "is left out"
            else:
                continue
            raise InputError(
                f"{folder.path} holds a different run: its item `{item.id}` {conflict}; {ELSEWHERE}"
            )

    def _check_usable(self, plan: Plan) -> None:
        problems = {item: placement.problem for item, placement in plan.items() if placement.problem}
        if len(problems) == len(plan):
            raise InputError("\n".join(["no item can be drawn:", *reasons(problems)]))
        failures = Counter(arm for each in plan.values() if not each.problem for arm in each.undrawable)
        for arm in (arm for arm, count in failures.items() if count + len(problems) == len(plan)):
            why = {item: each.undrawable[arm] for item, each in plan.items() if not each.problem}
            raise InputError("\n".join([f"no item can be drawn in `{arm}`:", *reasons(why)]))

    def evaluator(self, folder: RunFolder, budget: Budget | None = None) -> Evaluator:
        settings, stored = self.settings, self.stored
        model = client_for(self.model, stored.model, folder, settings, budget)
        judge = stored.task.judge
        grading = client_for(self.judge, judge, folder, settings, budget) if self.judge and judge else None
        grader = Grader(self.dataset.task, folder.verdicts, judge.key if judge else None, grading)
        return Evaluator(folder, grader, self.conditions, settings.repeats, model, self.execute)

    def lacking(self, evaluator: Evaluator, plan: Plan) -> list[int]:
        """How many answers each arm still needs.

        Raises InputError if some are, and the folder cannot grow.
        """
        counts = [sum(len(evaluator.lacking(*each, arm.name)) for each in plan.items()) for arm in self.arms]
        if any(counts) and self.inherited:

            def placed(ids: Collection[str]) -> Iterator[tuple[Item, Placement]]:
                return ((item, plan[item.id]) for item in self.items(plan.keys() & set(ids)))

            check_growth(evaluator.folder, {arm.name: arm for arm in self.arms}, placed, self.conditions)
        return counts

    def ask(self, evaluator: Evaluator, plan: Mapping[str, Placement]) -> None:
        """Gets what the folder lacks.

        A result that it has stands until this ends, so a stop cannot lose it.
        """
        folder, old = evaluator.folder, self.inherited
        if old and (folder.path / RESULTS).exists():
            others = [arm for arm in (*self.stored.other_arms, *self.stored.arms) if arm not in old.arms]
            folder.save(old.model_copy(update={"other_arms": others, "functions": self.stored.functions}))
        else:
            folder.commit(self.stored)
        with self.learning_state(folder):
            evaluator.evaluate(Assignment(item, plan[item.id], self.arms) for item in self.items())

    @contextmanager
    def learning_state(self, folder: RunFolder) -> Iterator[None]:
        """However the calls end, the folder forgets the values of a function that changed meanwhile."""
        try:
            yield
        finally:
            if folder.manifest and (before := self.functions):
                after = snapshots(self.model, self.judge, self.settings.score)
                kept = folder.manifest.functions.items()
                functions = {role: without_state(own, before[role], after[role]) for role, own in kept}
                with suppress(ScaffoldError):  # a full disk has its own error
                    folder.save(folder.manifest.model_copy(update={"functions": functions}))

    def conclude(self, evaluator: Evaluator, remarks: Sequence[str]) -> Results:
        """Compares the arms, and makes this experiment the one that the folder holds."""
        folder = evaluator.folder
        with self.learning_state(folder):
            results = results_of(evaluator, self.stored, remarks)
        assert folder.manifest
        folder.commit(self.stored.model_copy(update={"functions": folder.manifest.functions}))
        return results

    def run(self, evaluator: Evaluator, plan: Plan, lacking: int) -> Results:
        remarks = []
        with progress(lacking, "reply") as advance:
            evaluator.advance = lambda _: advance(1)
            try:
                self.ask(evaluator, plan)
            except CostLimitError as error:
                remarks.append(f"stopped, since {error}")
        return self.conclude(evaluator, remarks)

    def warn(self, lacking: int) -> None:
        """Says what the user should know before calls are paid for."""
        backend, settings = self.model.backend, self.settings
        if settings.repeats > 1 and lacking and not backend.samples:
            note = (
                "%s does not sample, so %d repeats pay for one answer %d times; give it a temperature above 0"
            )
            _log.warning(note, self.model.name, settings.repeats, settings.repeats)
        if (
            self.inherited
            and (backend.identity is None or backend.self_hosted)
            and not settings.same_functions
        ):
            note = (
                "keeping the replies that `%s` gave earlier; if the model behind it has changed, use"
                " a new folder"
            )
            _log.warning(note, self.model.name)


def load_dataset(
    data: DataOptions, arms: Sequence[Arm], settings: RunSettings, several: bool = False
) -> Dataset:
    """Among `several` data sets, the judge is for those that can use one."""
    judged = settings.judge is not None
    load = data.load_for_any_judge if several else data.load
    dataset = load(
        TaskOptions(settings.seed, judged=judged, score=settings.score),
        {kind for arm in arms if (kind := arm.answer_type)},
    )
    if dataset.task.judge == "required" and not judged:
        raise InputError(f"the task `{dataset.task.name}` needs a judge; name one with --judge MODEL")
    _log.info("%s: %s", dataset.source, dataset.task.describe())
    return dataset


def client_for(
    model: NamedModel,
    entry: ModelEntry,
    folder: RunFolder,
    settings: RunSettings,
    budget: Budget | None = None,
) -> Client:
    """Replies that may not go to the shared cache go to the folder's own, so that a kill loses none."""
    return Client(
        model.backend,
        cache=settings.cache,
        own_cache=inside(folder.path, CACHE) / (entry.fingerprint or ""),
        budget=budget,
        cost_limit=settings.cost_limit,
        concurrency=settings.concurrency,
    )


def outcomes(
    evaluator: Evaluator, manifest: Manifest, ids: Collection[str] | None = None
) -> Iterator[Outcome]:
    """Of the folder's items, or those with these ids."""
    arms = [arm.name for arm in manifest.arms]
    with progress(None if ids is None else len(ids), "item") as advance:
        for item, placement in evaluator.folder.items(ids):
            yield evaluator.outcome(item, placement, arms)
            advance(1)


def results_of(evaluator: Evaluator, manifest: Manifest, remarks: Sequence[str] = ()) -> Results:
    grader = evaluator.grader
    comparison = compare_arms(grader.task, manifest, outcomes(evaluator, manifest), remarks)
    if grader.complaint and any(arm.unjudged for arm in comparison.arms):
        remarks = [*remarks, f"the judge did not always give a verdict: {grader.complaint}"]
    spent = Spent.of(evaluator.model, grader.judge)
    return Results(
        manifest=manifest,
        comparison=comparison,
        ablation=ablate(comparison),
        spent=spent,
        remarks=tuple(remarks),
    )

"""What a run is: its model, arms, data and task, as the run folder stores them."""

import os
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from scaffoldlang.backends.base import Backend
from scaffoldlang.compiler.spec import parse
from scaffoldlang.core.price import Price
from scaffoldlang.evaluation.tasks.base import Task, TaskOptions
from scaffoldlang.evaluation.tasks.custom import CustomScore
from scaffoldlang.runs.arm import Arm, Strategy
from scaffoldlang.runs.snapshot import Snapshot, digest, first_change

FORMAT = 2
"""Covers the manifest, the items, the records and the verdicts. `migration` reads format 1."""
KIND = "scaffoldlang run"
UNLESS_SAME = " (if the change alters no reply, pass same_functions=True)"
UNKNOWN = "unknown"
"""Stands for a digest that format 1 did not keep."""


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True)


class ModelEntry(_Stored):
    name: str
    identity: dict[str, Any] | None
    """None for a function."""
    fingerprint: str | None = None
    """Names a function's replies within the folder."""
    profile: dict[str, Any]
    price: Price | None = None

    @classmethod
    def of(cls, backend: Backend, name: str, snapshot: Snapshot | None) -> "ModelEntry":
        entry = cls(
            name=name,
            identity=None if backend.identity is None else dict(backend.identity),
            fingerprint=digest(ascii(snapshot)) if snapshot else None,
            profile={key: value for key, value in vars(backend.profile).items() if value},
        )
        return cls.model_validate_json(entry.model_dump_json())  # as it will be read back

    @property
    def key(self) -> dict[str, Any]:
        """What a judge's verdicts are filed under."""
        return self.identity or {"function": self.fingerprint}


class ArmEntry(_Stored):
    name: str
    space: str
    variant: dict[str, Any]
    strategy: Strategy
    specs: list[str]
    """The text of each."""
    threshold: float | None = None

    @classmethod
    def of(cls, arm: Arm) -> "ArmEntry":
        return cls.model_validate(
            vars(arm) | {"variant": dict(arm.variant), "specs": list(map(str, arm.specs))}
        )

    @property
    def text(self) -> str:
        if self.strategy == "fallback":
            return f"\n// Below a confidence of {self.threshold}:\n".join(self.specs)
        return "\n// The next voter.\n".join(self.specs)

    @property
    def settings(self) -> object:
        """All that decides its answers."""
        return self.strategy, self.specs, self.threshold

    def load(self) -> Arm:
        return Arm(
            self.name, self.space, self.variant, tuple(map(parse, self.specs)), self.strategy, self.threshold
        )


class DataEntry(_Stored):
    name: str
    """What tables call it."""
    path: Path | None
    """None for data that came from Python."""
    columns: dict[str, str]
    where: dict[str, str]
    items: int
    """In all of the data, before any limit."""


class TaskEntry(_Stored):
    name: str
    answer_type: str | None = None
    metric: str | None = None
    box_format: str | None = None
    synonyms: Path | None = None
    bem: str | None = None
    score: str | None = None
    """The name of the user's scoring function."""
    judge: ModelEntry | None = None

    @classmethod
    def of(cls, task: Task, judge: ModelEntry | None) -> "TaskEntry":
        options = task.options
        return cls(
            name=(task.inner if isinstance(task, CustomScore) else task).name,
            answer_type=options.answer_type,
            metric=options.metric,
            box_format=options.box_format,
            synonyms=options.synonyms and options.synonyms.absolute(),
            bem=options.bem,
            score=name_of(options.score) if options.score else None,
            judge=judge,
        )

    @property
    def options(self) -> TaskOptions:
        stored = self.model_dump(exclude={"name", "score", "judge"})
        return TaskOptions(judged=self.judge is not None, **stored)


class Manifest(_Stored):
    kind: str = KIND
    format: int = FORMAT
    version: str
    """Of the scaffoldlang that began the run."""
    model: ModelEntry
    arms: list[ArmEntry]
    other_arms: list[ArmEntry] = []
    """Those of other starts, whose replies the folder holds too."""
    data: DataEntry
    task: TaskEntry
    seed: int
    repeats: int
    marks: str | None = None
    """A digest of the regions that serve the items with none of their own."""
    follow_up: bool = False
    functions: dict[str, Snapshot] = {}
    """The settings of the `model`, the `judge` and the `score`, where these are Python functions."""

    def changed_function(self, role: str, new: "Manifest") -> str | None:
        """What tells the function that `new` has in this role from ours, if anything does."""
        if role not in self.functions:
            return (
                "the release that began it, which kept too little to tell" if role in new.functions else None
            )
        return first_change(self.functions[role], new.functions.get(role, {}))

    def conflict(self, new: "Manifest", answered_arms: set[str], same_functions: bool) -> str | None:
        """What makes `new` another run. Other arms or repeats, or other scoring, do not."""
        old_model, new_model = self._model_settings, new._model_settings
        if "coordinates" not in self.model.profile and self.version != new.version:  # it had none to record
            new_model["profile"] = {
                k: v for k, v in new.model.profile.items() if k not in ("coordinates", "order")
            }
        for key in dict.fromkeys(["model", *old_model, *new_model]):
            if old_model.get(key) != new_model.get(key):
                return f"it has {key} = {old_model.get(key)}, not {new_model.get(key)}"
        if not same_functions and (change := self.changed_function("model", new)):
            return (
                f"its replies are from another function, `{self.model.name}`, going by {change}{UNLESS_SAME}"
            )
        asked = {arm.name: arm for arm in (*self.other_arms, *self.arms) if arm.name in answered_arms}
        for arm in new.arms:
            if (old := asked.get(arm.name)) and old.settings != arm.settings:
                return f"its arm `{arm.name}` has other settings"
        if self.marks != new.marks and not (self.marks == UNKNOWN and new.marks):
            return "it has other marks"
        if self.follow_up != new.follow_up:
            return f"it asks {'a' if self.follow_up else 'no'} follow-up after an unreadable reply"
        if self.task.name != new.task.name:
            return f"its task is `{self.task.name}`"
        return f"its seed is {self.seed}" if self.seed != new.seed else None

    def continuing(self, old: "Manifest", same_functions: bool) -> "Manifest":
        """This manifest with what it inherits from the run that its folder holds."""
        kept = {role for role in self.functions if not old.changed_function(role, self)}
        task = self.task
        if task.judge and old.task.judge and ("judge" in kept or (same_functions and not old.functions)):
            judge = task.judge.model_copy(update={"fingerprint": old.task.judge.fingerprint})
            task = task.model_copy(update={"judge": judge})
        names = {arm.name for arm in self.arms}
        inherited = {
            "version": old.version,
            "model": old.model.model_copy(update={"name": self.model.name, "price": self.model.price}),
            "other_arms": [arm for arm in (*old.other_arms, *old.arms) if arm.name not in names],
            "task": task,
            "marks": old.marks,
            "functions": self.functions | {role: old.functions[role] for role in kept},
        }
        return self.model_copy(update=inherited)

    @property
    def _model_settings(self) -> dict[str, Any]:
        return {**(self.model.identity or {"model": "a function"}), "profile": self.model.profile}


def name_of(function: object) -> str:
    return str(getattr(function, "__name__", type(function).__name__))


def data_name(path: Path | None) -> str:
    """What tables call the data at `path`. A file that is just called `data` goes by its folder."""
    if path is None:
        return "this data"
    path = Path(os.path.abspath(path))  # noqa: PTH100 (follows no link)
    return "/".join(path.parts[-2 if path.stem == "data" else -1 :])

"""What a run is: its model, arms, data and task, as the run folder stores them."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from scaffoldlang.backends.base import Backend
from scaffoldlang.backends.function import FunctionBackend
from scaffoldlang.evaluation.run.driver import Spread
from scaffoldlang.evaluation.run.fingerprint import fingerprint
from scaffoldlang.evaluation.tasks.base import Task
from scaffoldlang.evaluation.tasks.custom import CustomScore

FORMAT = 1
"""Covers the manifest, the items, the records and the verdicts."""
KIND = "scaffoldlang run"
UNLESS_SAME = " (if the change alters no reply, pass same_functions=True)"


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True)


class ModelEntry(_Stored):
    name: str
    identity: dict[str, Any] | None
    """None for a function."""
    fingerprint: str | None = None
    """Of a function."""
    profile: dict[str, Any]

    @classmethod
    def of(cls, backend: Backend) -> "ModelEntry":
        identity, own = backend.identity, backend.held if isinstance(backend, Spread) else backend
        function = own.function if isinstance(own, FunctionBackend) else None
        name = name_of(own if function is None else function)
        if identity and {"backend", "model"} <= identity.keys():
            name = f"{identity['backend']}:{identity['model']}"
        entry = cls(
            name=name,
            identity=None if identity is None else dict(identity),
            fingerprint=fingerprint(function or own.complete) if identity is None else None,
            profile={key: value for key, value in vars(backend.profile).items() if value},
        )
        return cls.model_validate_json(entry.model_dump_json())  # as it will be read back


class ArmEntry(_Stored):
    name: str
    variant: dict[str, Any]
    text: str


class DataEntry(_Stored):
    path: Path | None
    """None for data that came from Python."""
    columns: dict[str, str]
    where: dict[str, str]
    items: int
    """In all of the data, before any limit."""


class TaskEntry(_Stored):
    name: str
    answer_type: str | None = None
    synonyms: Path | None = None
    bem: str | None = None
    score: str | None = None
    """The name of the user's scoring function."""
    judge: ModelEntry | None = None

    @classmethod
    def of(cls, task: Task, judge: Backend | None) -> "TaskEntry":
        options = task.options
        return cls(
            name=(task.inner if isinstance(task, CustomScore) else task).name,
            answer_type=options.answer_type,
            synonyms=options.synonyms and options.synonyms.absolute(),
            bem=options.bem,
            score=name_of(options.score) if options.score else None,
            judge=ModelEntry.of(judge) if judge else None,
        )


class Manifest(_Stored):
    kind: str = KIND
    format: int = FORMAT
    version: str
    """Of scaffoldlang."""
    model: ModelEntry
    arms: list[ArmEntry]
    data: DataEntry
    task: TaskEntry
    seed: int
    repeats: int

    def conflict(self, new: "Manifest", same_functions: bool) -> str | None:
        """What makes `new` another run. More arms or repeats, or other scoring, do not."""
        old_model, new_model = (
            {**(model.identity or {"model": "a function"}), "profile": model.profile}
            for model in (self.model, new.model)
        )
        for key in dict.fromkeys(["model", *old_model, *new_model]):
            if old_model.get(key) != new_model.get(key):
                return f"it has {key} = {old_model.get(key)}, not {new_model.get(key)}"
        if self.model.fingerprint != new.model.fingerprint and not same_functions:
            return f"its replies are from another function, `{self.model.name}`{UNLESS_SAME}"
        texts = {arm.name: arm.text for arm in new.arms}
        for arm in self.arms:
            if texts.get(arm.name) != arm.text:
                return f"its arm `{arm.name}` {'has other settings' if arm.name in texts else 'is left out'}"
        if self.task.name != new.task.name:
            return f"its task is `{self.task.name}`"
        if self.seed != new.seed:
            return f"its seed is {self.seed}"
        return f"it has {self.repeats} repeats" if self.repeats > new.repeats else None


def name_of(function: object) -> str:
    return str(getattr(function, "__name__", type(function).__name__))

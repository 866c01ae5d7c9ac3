"""Finding the task that a name stands for, or that users' own data needs."""

import pkgutil
import re
from dataclasses import replace
from typing import TYPE_CHECKING

from scaffoldlang.compiler.answers import Answer
from scaffoldlang.core.errors import InputError, suggest

if TYPE_CHECKING:
    from scaffoldlang.evaluation.data.source import Source
    from scaffoldlang.evaluation.tasks.base import Task, TaskOptions

# A task is the class of this name in the module named after the task.
TASKS = {
    "own": "OwnData",
    "chair": "Chair",
    "clevr": "Clevr",
    "click": "Click",
    "egothink": "EgoThink",
    "hallusionbench": "HallusionBench",
    "mementos": "Mementos",
    "mme": "Mme",
    "pope": "Pope",
    "scene": "SceneDescription",
    "spot_difference": "SpotDifference",
    "vsr": "Vsr",
    "vstar": "VStar",
    "whoops": "Whoops",
    "winoground": "Winoground",
}
ANSWER_TYPES = Answer.takes("type").words


def task_class(name: str) -> type["Task"]:
    """Takes names as papers spell them, too: `WHOOPS!`, `V*`."""
    plain = re.sub(r"[\s-]+", "_", name.strip().lower()).replace("*", "star").rstrip("!")
    if plain not in TASKS:
        raise InputError(f"unknown task `{name}`; {suggest(plain, TASKS)}")
    found: type[Task] = pkgutil.resolve_name(f"scaffoldlang.evaluation.tasks.{plain}:{TASKS[plain]}")
    return found


def make_task(name: str | None, source: "Source", options: "TaskOptions") -> "Task":
    """The task, ready to read `source`. With no name, the data decides."""
    from scaffoldlang.evaluation.tasks.custom import CustomScore
    from scaffoldlang.evaluation.tasks.infer import infer

    if options.answer_type not in (None, *ANSWER_TYPES):
        raise InputError(f"unknown answer type; {suggest(str(options.answer_type), ANSWER_TYPES)}")
    if name is None or task_class(name).name == "own":
        name, answer_type = infer(replace(source, photos=False), options)
        options = replace(options, answer_type=answer_type)
    task = task_class(name)(options)
    if options.score:
        task = CustomScore(task)
    if options.judged and task.judge == "never":
        raise InputError(f"the task `{task.name}` is scored without a judge; leave --judge out")
    task.prepare(source)
    return task

"""Finding the task that a name stands for, or that users' own data needs."""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING

from scaffoldlang.compiler.answers import Answer
from scaffoldlang.core.errors import InputError, one_of, suggest
from scaffoldlang.core.plugins import Registry

if TYPE_CHECKING:
    from scaffoldlang.evaluation.data.source import Source
    from scaffoldlang.evaluation.tasks.base import Task, TaskOptions

# Each of our tasks is the class of this name in the module that is named after the task.
_CLASSES = {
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
    "screenspot": "ScreenSpot",
    "spot_difference": "SpotDifference",
    "vsr": "Vsr",
    "vstar": "VStar",
    "whoops": "Whoops",
    "winoground": "Winoground",
}
TASKS: Registry[type["Task"]] = Registry(
    "scaffoldlang.tasks", {name: f"{__package__}.{name}:{cls}" for name, cls in _CLASSES.items()}
)
ANSWER_TYPES = Answer.takes("type").words
METRICS = ("exact", "any_of", "vqa", "anls", "relaxed", "iou")
BOX_FORMATS = ("xyxy", "xywh", "xyxy_fraction", "xywh_fraction")
_SPELLINGS = {
    "exact_match": "exact",
    "em": "exact",
    "any": "any_of",
    "anyof": "any_of",
    "vqa_score": "vqa",
    "relaxed_correctness": "relaxed",
    "corners": "xyxy",
    "coco": "xywh",
    "fraction": "xyxy_fraction",
    "xyxyn": "xyxy_fraction",
}


class JudgeUnusedError(InputError):
    """A judge was named for a task that is graded without one."""


def task_class(name: str) -> type["Task"]:
    """Takes names as papers spell them, too: `WHOOPS!`, `V*`."""
    from scaffoldlang.evaluation.tasks.base import Task

    plain = _plain(name).replace("*", "star").rstrip("!")
    plain = re.sub(r"^screenspot_?(v[12]|pro)$", "screenspot", plain)
    key = name if plain not in TASKS.own and name in TASKS else plain
    if key not in TASKS:
        raise InputError(f"unknown task `{name}`; {suggest(plain, TASKS)}")
    found: object = TASKS[key]
    if not isinstance(found, type) or not issubclass(found, Task):
        raise InputError(f"`{key}` is registered as a task, but is no subclass of `Task`")
    if found.name not in TASKS or TASKS[found.name] is not found:
        found.name = key
    return found


def make_task(name: str | None, source: "Source", options: "TaskOptions") -> "Task":
    """The task, ready to read `source`. With no name, the data decides."""
    from scaffoldlang.evaluation.tasks.custom import CustomScore
    from scaffoldlang.evaluation.tasks.infer import infer

    if options.answer_type not in (None, *ANSWER_TYPES):
        raise InputError(f"unknown answer type; {suggest(str(options.answer_type), ANSWER_TYPES)}")
    options = replace(
        options,
        metric=_listed_name("metric", options.metric, METRICS),
        box_format=_listed_name("box format", options.box_format, BOX_FORMATS),
    )
    if name is None or task_class(name).name == "own":
        name, options = infer(replace(source, photos=False), options)
    kind = task_class(name)
    if options.metric not in (None, *kind.metric_names):
        takes = f"it takes {one_of(kind.metric_names)}" if kind.metric_names else "it has metrics of its own"
        raise InputError(f"the task `{kind.name}` is not graded by `{options.metric}`; {takes}")
    if options.box_format and not kind.has_boxes:
        raise InputError(f"the answers of the task `{kind.name}` are not boxes; leave --box-format out")
    task = kind(options)
    if options.score:
        task = CustomScore(task)
    if options.judged and task.judge == "never":
        raise JudgeUnusedError(f"the task `{task.name}` is scored without a judge; leave --judge out")
    task.prepare(source)
    return task


def _plain(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip().lower())


def _listed_name(kind: str, name: str | None, names: Collection[str]) -> str | None:
    """The one of `names` that a spelling such as `VQA accuracy` or `any-of` stands for."""
    if name is None:
        return None
    plain = re.sub(r"_acc(uracy)?$|(?<=fraction)s$", "", _plain(name))
    if (plain := _SPELLINGS.get(plain, plain)) not in names:
        raise InputError(f"unknown {kind} `{name}`; {suggest(plain, names)}")
    return plain

"""Grades saved replies through the tasks' own interface."""

from scaffoldlang.evaluation.data.dataset import load_data
from scaffoldlang.evaluation.data.replies import pair
from scaffoldlang.evaluation.data.source import Source
from scaffoldlang.evaluation.item import Response
from scaffoldlang.evaluation.tasks.base import TaskOptions


def load(data, task=None, *, images=None, where=None, columns=None, **options):
    options = TaskOptions(**options)
    return load_data(data, task, images=images, where=where, columns=columns, photos=False, options=options)


def with_answers(answers, question="What?", **cells):
    return [{"question": question, "answer": answer, **cells} for answer in answers]


def truths(data, **options):
    return [item.truth for item in load(data, **options)]


def paired(dataset, replies):
    """Each item's reply, or None."""
    if isinstance(replies, list):
        replies = [r if isinstance(r, dict) else {"reply": r, "#": n} for n, r in enumerate(replies)]
    found = pair(list(dataset), list(dataset.task.saved_replies(Source.of(replies, photos=False))))
    return [found[item.id].text if item.id in found else None for item in dataset]


def metrics(dataset, replies):
    task, grades = dataset.task, []
    for item, text in zip(dataset, paired(dataset, replies), strict=True):
        answer = task.read(item, text).value if text else None
        grades.append(task.grade(item, Response("unparsed" if answer is None else "ok", answer, text or "")))
    return task.metrics(task.count(grades))

"""Which answers a question can have, and how likely the model found the one that it gave."""

import string
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from scaffoldlang.compiler.answers import Format
from scaffoldlang.compiler.result import Result
from scaffoldlang.core.message import Reply
from scaffoldlang.core.probabilities import by_candidate

YES_OR_NO = ("yes", "no")


def candidates_of(form: Format) -> tuple[str, ...]:
    """All that the answer can be, if it is yes or no, the letter of an option, or one label."""
    answer = form.answer
    if form.per_label:
        return ()
    if answer.type == "yes_no":
        return YES_OR_NO
    if answer.type == "choice":  # with no `choices`, the options stand in the question
        return tuple(string.ascii_uppercase[: len(form.choices) if form.choices else None])
    one_label = answer.type == "point" or (answer.type == "box" and form.nouns == ("region",))
    if not one_label or form.in_numbers or answer.extremes or any(anchor.axis for anchor in form.anchors):
        return ()
    return tuple(dict.fromkeys(anchor.label for anchor in form.anchors))


def with_confidence(result: Result, reply: Reply, candidates: tuple[str, ...]) -> Result:
    """`result`, which was read from `reply`, with the probabilities of that reply."""
    answer = result.matches[0].label if len(result.matches) == 1 else result.answer
    probabilities = by_candidate(reply.probabilities, candidates)
    if result.status != "ok" or not probabilities or answer not in candidates:
        return result
    return replace(result, confidence=probabilities[answer], probabilities=probabilities)


def pooled_confidence(result: Result, votes: Sequence[Result]) -> Result:
    """`result`, which `votes` agreed on, with the mean of their probabilities if each has some.

    A label stands for another place in each scaffold, so a vote on a place has none.
    """
    given = [vote.probabilities or {} for vote in votes]
    if not isinstance(result.answer, str) or not all(result.answer in each for each in given):
        return replace(result, confidence=None, probabilities=None)
    mean = {name: fmean(each.get(name, 0) for each in given) for name in given[0]}
    return replace(result, confidence=mean[result.answer], probabilities=mean)

"""The probabilities of candidate answers, from those of the tokens that a model wrote and passed over."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from scaffoldlang.core.message import Reply
from scaffoldlang.core.probabilities import normalised, spelled_as

TOP_TOKENS = 20
"""How many tokens are weighed at each step. It is the most that OpenAI's API gives."""

_NEGLIGIBLE = 1e-3
_END_OF_THINKING = re.compile(r".*/(?:seed:)?(?:think|thought|reasoning)\w*[>\]\u25b7]", re.I | re.S)
_BEFORE_ANSWER = re.compile(r"(?:\A|\[\[|\\boxed\{|\banswer(?: is)?\W)\W{0,12}(?=\w)", re.I)
_GOES_ON = re.compile(r"\w|[.,]\d")
_ENGLISH_WORD = re.compile(r"[AI] [a-z]|I'")


class TokenStep(NamedTuple):
    """One token of a reply."""

    text: str
    """Empty for the token that ends the reply."""
    likeliest: Sequence[tuple[str, float]]
    """The text and the probability of the likeliest tokens at this step, and of the one that was written."""


def scored(reply: Reply, steps: Sequence[TokenStep], candidates: Sequence[str]) -> Reply:
    """What a request for scores alone gets, of which `reply` is the one token that the model wrote."""
    probabilities = at_first_token(steps[0], candidates) if steps else None
    text = max(probabilities, key=probabilities.__getitem__) if probabilities else reply.text
    return Reply(text, usage=reply.usage, probabilities=probabilities)


def at_first_token(step: TokenStep, candidates: Sequence[str]) -> dict[str, float] | None:
    """The probability of each candidate as the reply's first word.

    None if one token does not tell the candidates apart, or if the model means to begin in another way.
    """
    blank = sum(probability for text, probability in step.likeliest if text.isspace())
    weights = _weights([TokenStep("", step.likeliest)], candidates)
    return normalised(weights) if weights and sum(weights.values()) > max(blank, _NEGLIGIBLE) else None


def at_answer(steps: Sequence[TokenStep], candidates: Sequence[str]) -> dict[str, float] | None:
    """The probability of each candidate at the token where the reply states its answer.

    An answer is stated at the start, after the word "answer", or in `[[...]]`. Where the final answer is
    stated several times the first counts, since the others copy it.
    """
    text = "".join(step.text for step in steps)
    start = thinking.end() if (thinking := _END_OF_THINKING.match(text)) else 0
    places = [start + found.end() for found in _BEFORE_ANSWER.finditer(text[start:])]
    stated = [
        (place, named[0])
        for place in places
        if not _ENGLISH_WORD.match(text, place)
        and len(named := _begun_by(text[place : place + 200] + "\n", candidates)) == 1
    ]
    if not stated:
        return None
    first = next(place for place, candidate in stated if candidate == stated[-1][1])
    ends = list(accumulate(len(step.text) for step in steps))
    weights = _weights(steps[bisect_right(ends, first) :], candidates)
    return normalised(weights) if weights and weights[stated[-1][1]] else None


def _weights(steps: Sequence[TokenStep], candidates: Sequence[str]) -> dict[str, float] | None:
    """Follows the written tokens until one candidate is left, and credits each token that was passed over.

    What would have followed such a token is not known. If it begins several candidates, as `1` begins `1`
    and `12`, and is not negligible, there are no weights.
    """
    weights, undecided = dict.fromkeys(candidates, 0.0), 0.0
    written, reached = "", 1.0
    for step in steps:
        onward = 0.0
        for text, probability in step.likeliest:
            begun = _begun_by(written + (text or "\n"), candidates)
            if len(begun) == 1:
                weights[begun[0]] += reached * probability
            elif begun and text == step.text:
                onward += reached * probability
            elif begun:
                undecided += reached * probability
        written, reached = written + step.text, onward
        if not reached:
            break
    return weights if undecided + reached <= _NEGLIGIBLE * sum(weights.values()) else None


def _begun_by(text: str, candidates: Sequence[str]) -> list[str]:
    """The candidates that `text` is the start of, or that it opens with as a whole word."""
    text = _bare(text)
    return [
        candidate
        for candidate, word in _by_initial(tuple(candidates)).get(text[:1].lower(), ())
        if word.startswith(spelled_as(text[: len(word)], word)) and not _GOES_ON.match(text, len(word))
    ]


@lru_cache(64)
def _by_initial(candidates: tuple[str, ...]) -> dict[str, list[tuple[str, str]]]:
    """Each candidate and its bare text, by the first character of that text in lower case."""
    found: dict[str, list[tuple[str, str]]] = {}
    for candidate in candidates:
        if word := re.sub(r"\W+$", "", _bare(candidate)):
            found.setdefault(word[0].lower(), []).append((candidate, word))
    return found


def _bare(text: str) -> str:
    """Brackets and spaces before an answer, and spaces after its commas, are no part of it."""
    return re.sub(r"^\W+|(?<=\d,) ", "", text)

"""The probabilities of candidate answers, from those of a model's tokens or from a function's own."""

import math
from collections.abc import Mapping, Sequence


def spelled_as(text: str, candidate: str) -> str:
    """`text` in the case of `candidate`, if that is a word. A letter keeps its case: `a` is no option."""
    if len(candidate) > 1 and candidate.isalpha() and text.lower() == candidate.lower()[: len(text)]:
        return candidate[: len(text)]
    return text


def by_candidate(given: Mapping[str, float] | None, candidates: Sequence[str]) -> dict[str, float] | None:
    """Probabilities that a user gave, with spellings pooled, summing to 1 over `candidates`.

    Candidates that are not named share what the others leave of 1. None if no candidate is named.
    """
    weights: dict[str, float] = {}
    exact, folded = set(candidates), {candidate.lower(): candidate for candidate in candidates}
    for text, weight in (given or {}).items():
        word = text.strip()
        if (candidate := word if word in exact else spelled_as(word, folded.get(word.lower(), ""))) in exact:
            weights[candidate] = weights.get(candidate, 0) + weight
    if not given or not weights:
        return None
    rest = max(0, 1 - math.fsum(given.values())) / max(1, len(candidates) - len(weights))
    return normalised({candidate: weights.get(candidate, rest) for candidate in candidates})


def normalised(weights: Mapping[str, float]) -> dict[str, float] | None:
    """The weights as shares of their sum. Doing it twice changes nothing, so a replay is exact."""
    total = math.fsum(weights.values())
    if math.isclose(total, 1, abs_tol=1e-12):
        return dict(weights)
    return {name: weight / total for name, weight in weights.items()} if total > 0 else None

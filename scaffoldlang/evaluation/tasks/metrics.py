"""Formulas that tasks share. Each works on floats and on arrays of resampled totals alike."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Number = float | NDArray[np.float64]


def ratio(part: Number, whole: Number) -> Number:
    """`part / whole`, and zero where `whole` is zero."""
    if isinstance(whole, np.ndarray):
        return np.divide(part, whole, out=np.zeros(whole.shape), where=whole != 0)
    return part / whole if whole else part * 0.0


def retrieval(tp: Number, fp: Number, fn: Number) -> dict[str, Number]:
    return {
        "precision": ratio(tp, tp + fp),
        "recall": ratio(tp, tp + fn),
        "f1": ratio(2 * tp, 2 * tp + fp + fn),
    }


def overlap(given: Iterable[Hashable], truth: Iterable[Hashable]) -> dict[str, int]:
    """Compares two multisets."""
    ours, theirs = Counter(given), Counter(truth)
    tp = (ours & theirs).total()
    return {"tp": tp, "fp": ours.total() - tp, "fn": theirs.total() - tp}


def sums(grades: Sequence[Mapping[str, Any]], *keys: str) -> dict[str, float]:
    """The number of grades as `n`, and the sum of each of `keys`."""
    return {"n": len(grades), **{key: sum(grade.get(key, 0) for grade in grades) for key in keys}}


def means(totals: Mapping[str, Number], *keys: str) -> dict[str, Number]:
    return {key: ratio(totals[key], totals["n"]) for key in keys}


def mean_of_parts(metrics: Mapping[str, Number], name: str, pattern: str) -> dict[str, Number]:
    """As `name`, the plain mean of the categories' metrics that match `pattern`. Nothing if none does."""
    parts = [value for key, value in metrics.items() if re.fullmatch(pattern, key)]
    return {name: sum(parts[1:], parts[0]) / len(parts)} if parts else {}


def whole_groups(grades: Iterable[Mapping[str, Any]], key: str, name: str) -> dict[str, float]:
    """Groups the grades by their `key`. Counts the groups as `name`, and those with no wrong answer."""
    right: dict[str, bool] = {}
    for grade in grades:
        if key in grade:
            right[grade[key]] = right.get(grade[key], True) and grade["score"] == 1
    return {name: len(right), f"{name}_right": sum(right.values())}


def add_up(parts: Iterable[Mapping[str, float]]) -> dict[str, float]:
    totals: dict[str, float] = {}
    for part in parts:
        for key, count in part.items():
            totals[key] = totals.get(key, 0) + count
    return totals

"""Attention between partitions, within the picture and from the reply to it (Section 3, Figure 2)."""

from collections.abc import Sequence

import numpy as np
import torch

from scaffoldlang.backends.hf.patches import Tokens
from scaffoldlang.evaluation.statistics import Array
from scaffoldlang.probes.context import ARMS, ProbeContext
from scaffoldlang.probes.descriptions import Description, descriptions
from scaffoldlang.probes.estimates import SHARE, average, contrast, means
from scaffoldlang.probes.panels import Matrix
from scaffoldlang.probes.result import ProbeResult
from scaffoldlang.probes.tracer import Tracer

_KINDS = {"image": "Within the picture", "text": "Named objects to picture"}


def between(weights: Array, start: int, queries: Sequence[Tokens], keys: Sequence[Tokens]) -> Array:
    """The mean weight from each group of `queries` to each group of `keys`. Row 0 is token `start`'s.

    Only pairs whose key comes first count: a later key is masked, and a token is always in its own partition.
    """
    asking, asked = _members(queries, len(weights), start), _members(keys, weights.shape[1])
    sums = asking @ np.tril(weights, start - 1) @ asked.T
    earlier = asked.cumsum(1) - asked
    with np.errstate(invalid="ignore"):
        return np.asarray(sums / (asking @ earlier[:, start:].T))


def _members(groups: Sequence[Tokens], count: int, start: int = 0) -> Array:
    """groups x the `count` tokens from `start` on: how often each is in each."""
    return np.array([np.bincount(tokens - start, minlength=count) for tokens in groups], np.float32)


def dominance(matrix: Array) -> float:
    """The diagonal's mean, as a share of itself plus the other cells' mean. Even attention gives 0.5."""
    on, off = average(matrix.diagonal()), average(matrix[~np.eye(len(matrix), dtype=bool)])
    return float(on / (on + off)) if on + off > 0 else np.nan


def _matrices(tracer: Tracer, told: Description, layers: range) -> dict[str, Array]:
    view = told.view
    partitions, homes, start = view.partitions, view.homes, int(view.picture_tokens.min())
    named = [
        np.array(
            [token for thing, tokens in told.things.items() if homes[thing] == home for token in tokens], int
        )
        for home in range(len(partitions))
    ]
    totals = dict.fromkeys(_KINDS, np.zeros((len(partitions), len(partitions))))

    def reduce(layer: int, weights: torch.Tensor) -> None:
        if layer in layers:
            strongest = weights.amax(0).float().cpu().numpy()
            for kind, queries in (("image", partitions), ("text", named)):
                totals[kind] = totals[kind] + between(strongest, start, queries, partitions) / len(layers)

    tracer.read(
        told.whole,
        start,
        max([view.end, *(int(own[-1]) + 1 for own in told.things.values())]),
        attention=reduce,
    )
    return totals


def measure(context: ProbeContext) -> ProbeResult:
    finding = ProbeResult(context.layers())
    found: dict[str, dict[str, list[Array]]] = {kind: {arm: [] for arm in ARMS} for kind in _KINDS}
    for arm, told in descriptions(context, finding):
        for kind, matrix in _matrices(context.tracer, told, finding.layers).items():
            found[kind][arm].append(matrix)
    names = finding.detail["partitions"] = context.names(told.view)
    rows = finding.figures[""] = []
    noun = context.mark.noun
    for kind, arms in found.items():
        scores = {arm: [dominance(matrix) for matrix in arms[arm]] for arm in ARMS}
        finding.summary[f"{kind}_dominance"] = contrast(scores, SHARE)
        matrices = finding.detail[kind] = means(arms, SHARE)
        scale = [each.value for each in matrices.values()]
        axes = f"{noun} attended to", f"{noun} that attends"
        rows.append(
            [
                Matrix(f"{_KINDS[kind]}: {arm}", *axes, matrices[arm].value, names, names, scale)
                for arm in ARMS
            ]
        )
    return finding

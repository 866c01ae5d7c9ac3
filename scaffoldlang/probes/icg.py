"""Are patches of one partition more alike than patches of two? (Appendix A.3, Figure 13)."""

from collections.abc import Sequence

import numpy as np
import torch

from scaffoldlang.backends.hf.patches import Tokens
from scaffoldlang.evaluation.statistics import Array
from scaffoldlang.probes.context import ARMS, ProbeContext
from scaffoldlang.probes.estimates import average, contrast, means
from scaffoldlang.probes.panels import Curves
from scaffoldlang.probes.result import ProbeResult
from scaffoldlang.probes.token_map import TokenMap
from scaffoldlang.probes.tracer import Tracer

_BOUNDS = (-2.0, 2.0)


def score(states: torch.Tensor, partitions: Sequence[Tokens]) -> float:
    """The mean cosine within partitions less that across them. No patch is compared with itself."""
    units = torch.nn.functional.normalize(states.float(), dim=-1).cpu().numpy()
    sizes = np.array([len(tokens) for tokens in partitions])
    sums = np.array([units[tokens].sum(0, dtype=float) for tokens in partitions])
    cosines, pairs = sums @ sums.T - np.diag(sizes), np.outer(sizes, sizes) - np.diag(sizes)
    matrix = np.divide(cosines, pairs, out=np.full(pairs.shape, np.nan), where=pairs > 0)
    return float(average(matrix.diagonal()) - matrix[~np.eye(len(matrix), dtype=bool)].mean())


def _by_layer(tracer: Tracer, view: TokenMap) -> Array:
    partitions, scores = view.partitions, []
    tracer.read(view.prompt, end=view.end, states=lambda _, states: scores.append(score(states, partitions)))
    return np.array(scores)


def measure(context: ProbeContext) -> ProbeResult:
    finding = ProbeResult(context.layers())
    curves: dict[str, list[Array]] = {arm: [] for arm in ARMS}
    for views in context.each_views():
        for arm, view in views.items():
            curves[arm].append(_by_layer(context.tracer, view))
    finding.summary["icg"] = contrast(
        {arm: np.array(curves[arm])[:, finding.layers].mean(1) for arm in ARMS}, _BOUNDS
    )
    by_layer = finding.detail["by_layer"] = means(curves, _BOUNDS)
    noun = context.mark.noun
    if not by_layer["scaffold"]:
        finding.notes.append(f"Each {noun} is a single patch, so there is no similarity within one.")
    finding.figures[""] = [
        [Curves(f"Similarity within {noun}s, less across them", "layer", "ICG score", by_layer, 0)]
    ]
    return finding

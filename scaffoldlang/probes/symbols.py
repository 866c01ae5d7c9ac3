"""Do objects differ as their labels do? (Section 4.2, Figure 6)."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
import torch

from scaffoldlang.evaluation.statistics import Array
from scaffoldlang.probes.context import ProbeContext, counted
from scaffoldlang.probes.estimates import COSINE, Estimates, average, statistic
from scaffoldlang.probes.panels import Matrix
from scaffoldlang.probes.result import ProbeResult
from scaffoldlang.probes.token_map import TokenMap
from scaffoldlang.probes.tracer import Tracer

Pair = tuple[int, int]
_MOST_LABELS = 8
"""The matrix grows with the fourth power of their number."""


class Spaces:
    """The labels' and the objects' mean states, by label, under any weighting of the scenes."""

    def __init__(self, symbols: Array, objects: Array) -> None:
        """Each is scenes x labels x width, with NaN where a label has no object."""
        both = np.concatenate([symbols, objects], axis=1)
        self._labels, self._seen = symbols.shape[1], ~np.isnan(both[..., 0])
        # Only dot products matter, and those of the scenes are fewer than the states' numbers.
        states = np.nan_to_num(both).transpose(1, 0, 2)
        self._dots = np.array([states @ own.T for own in states])

    def cosines(self, weights: Array, cells: Sequence[tuple[Pair, Pair]]) -> Array:
        """For each cell, between the first pair's difference of labels and the second's of objects."""
        own = weights[..., None, :] * self._seen.T
        own = own / np.maximum(own.sum(-1, keepdims=True), 1e-9)
        known: dict[Pair, Array] = {}

        def dot(a: int, b: int) -> Array:
            if (a, b) not in known:
                known[a, b] = known[b, a] = (own[..., b, :] @ self._dots[a, b] * own[..., a, :]).sum(-1)
            return known[a, b]

        def product(x: Pair, y: Pair) -> Array:
            return dot(x[0], y[0]) - dot(x[0], y[1]) - dot(x[1], y[0]) + dot(x[1], y[1])

        shifted = [(x, (y[0] + self._labels, y[1] + self._labels)) for x, y in cells]
        return np.array(
            [product(x, y) / np.sqrt(np.maximum(product(x, x) * product(y, y), 1e-18)) for x, y in shifted]
        )

    def mean_cosine(self, cells: Sequence[tuple[Pair, Pair]]) -> Estimates:
        scenes = [str(number) for number in range(len(self._seen))]

        def formula(totals: Mapping[str, Array]) -> Array:
            return np.asarray(self.cosines(np.stack([totals[key] for key in scenes], -1), cells).mean(0))

        return statistic(np.eye(len(scenes)) if cells else [], scenes, formula, COSINE)


def _states(tracer: Tracer, view: TokenMap, layers: range) -> Array:
    """2 x partitions x width: the mean state of each partition's label, and of its objects."""
    groups = [[view.tokens_of(box)] if box else [] for box in view.label_boxes] + [[] for _ in view.labels]
    labelled = view.grid.tokens[view.label_patches(view.grid)]
    for box, home in zip(view.boxes, view.homes, strict=True):
        groups[len(view.labels) + home].append(np.setdiff1d(view.tokens_of(box), labelled))
    found = []

    def keep(layer: int, states: torch.Tensor) -> None:
        if layer in layers:
            values = states.float().cpu().numpy()
            found.append([average(values[[token for own in group for token in own]], 0) for group in groups])

    tracer.read(view.prompt, end=view.end, states=keep)
    return average(found, 0).reshape(2, len(view.labels), -1)


def measure(context: ProbeContext) -> ProbeResult:
    context.require_labels()
    finding, samples = ProbeResult(context.layers()), context.samples("rows", things=True)
    labels = [anchor.label for anchor in context.anchors(context.compile(context.spec, samples[0]))]
    by_place, deals = [], []
    for sample in counted(samples, len(samples)):
        deals.append(deal := context.random(sample).sample(range(len(labels)), len(labels)))
        by_place.append(
            _states(context.tracer, context.relabelled(sample, [labels[at] for at in deal]), finding.layers)
        )
    # A label and its objects share a place. In a small sample that would not average out, so it is taken off.
    centred = np.array(by_place) - average(by_place, 0)
    by_label = np.array([scene[:, np.argsort(deal)] for scene, deal in zip(centred, deals, strict=True)])
    usable = np.flatnonzero(np.nan_to_num(by_label).any(axis=(0, 3)).all(axis=0)).tolist()
    if len(usable) < len(labels):
        finding.notes.append(
            f"{len(labels) - len(usable)} of the {len(labels)} labels had too few objects; raise --n."
        )
    if len(usable) > _MOST_LABELS:
        held = (~np.isnan(by_label[:, 1, :, 0])).sum(0)
        usable = sorted(sorted(usable, key=lambda label: -held[label])[:_MOST_LABELS])
        finding.notes.append(f"Only the {_MOST_LABELS} labels that most often had an object are compared.")
    labels, by_label = [labels[at] for at in usable], by_label[:, :, usable]
    spaces, pairs = Spaces(by_label[:, 0], by_label[:, 1]), list(combinations(range(len(labels)), 2))
    finding.summary["cosine"] = {
        "same_pair": spaces.mean_cosine([(pair, pair) for pair in pairs]),
        "disjoint_pairs": spaces.mean_cosine([(x, y) for x in pairs for y in pairs if not {*x} & {*y}]),
    }
    names = [f"{labels[a]}\u2212{labels[b]}" for a, b in pairs]
    matrix = spaces.cosines(np.ones(len(samples)), [(x, y) for x in pairs for y in pairs]).reshape(
        len(pairs), len(pairs)
    )
    same = Estimates.stack([spaces.mean_cosine([(pair, pair)]) for pair in pairs])
    finding.detail |= {"pairs": names, "matrix": matrix, "same_pair": same}
    axes = "difference of the labels' objects", "difference of the labels"
    panel = Matrix(
        f"Cosine similarity, {finding.where}", *axes, matrix, names, names, signed=True, inches=(3.6, 3)
    )
    finding.figures[""] = [[panel]]
    return finding

"""The logit lens over the labels, patch by patch (Appendix A.2, Figure 12)."""

import numpy as np
import torch

from scaffoldlang.evaluation.statistics import Array
from scaffoldlang.probes.context import ARMS, ProbeContext
from scaffoldlang.probes.estimates import SHARE, average, contrast, means
from scaffoldlang.probes.panels import Heat, Panel
from scaffoldlang.probes.result import ProbeResult
from scaffoldlang.probes.token_map import TokenMap
from scaffoldlang.probes.tracer import Tracer

_ACROSS, _MOST_DRAWN = 4, 16


def label_maps(tracer: Tracer, view: TokenMap, layers: range) -> Array:
    """labels x rows x columns: a softmax over the labels. A label's logit is the mean of its tokens'."""
    spellings, maps = [tracer.encode(label) for label in view.labels], []
    tokens = [token for spelling in spellings for token in spelling]

    def project(layer: int, states: torch.Tensor) -> None:
        if layer in layers:
            every = tracer.logits(states[torch.as_tensor(view.grid.tokens)], tokens)
            logits = torch.stack([own.mean(-1) for own in torch.split(every, [*map(len, spellings)], -1)])
            maps.append(logits.softmax(0).cpu().numpy())

    tracer.read(view.prompt, end=view.end, states=project)
    return average(maps, 0)


def own_label(view: TokenMap, maps: Array, without: TokenMap) -> Array:
    """The probability of a partition's label on its patches, apart from those where `without` has a label."""
    free = ~without.label_patches(without.grid) if without.grid.tokens.shape == maps.shape[1:] else True
    return average(
        [
            average(own[view.grid.centred_in(region) & free])
            for own, region in zip(maps, view.regions, strict=True)
        ]
    )


def measure(context: ProbeContext) -> ProbeResult:
    context.require_labels()
    finding = ProbeResult(context.layers(0))
    maps: dict[str, list[Array]] = {arm: [] for arm in ARMS}
    scores: dict[str, list[Array]] = {arm: [] for arm in ARMS}
    first: dict[str, TokenMap] = {}
    for views in context.each_views():
        for arm, view in views.items():
            found = label_maps(context.tracer, view, finding.layers)
            scores[arm].append(own_label(view, found, views["scaffold"]))
            # Pictures of other shapes are stretched to the first one's patches.
            shape = first.setdefault(arm, view).grid.tokens.shape
            rows, cols = (
                (np.arange(n) * 2 + 1) * own // (2 * n) for n, own in zip(shape, found.shape[1:], strict=True)
            )
            maps[arm].append(found[:, rows][:, :, cols])
    finding.summary["own_label"] = contrast(scores, SHARE)
    names, mean_maps = context.names(view), means(maps, SHARE)
    finding.detail |= {"partitions": names, "chance": 1 / len(names), "maps": mean_maps}
    if long := [label for label in view.labels if len(context.tracer.encode(label)) > 1]:
        finding.notes.append(
            f"{len(long)} labels, such as {long[0]}, are several tokens: their logits were averaged."
        )
    if len(names) > _MOST_DRAWN:
        finding.notes.append(f"The figure shows the first {_MOST_DRAWN} of the {len(names)} labels.")
    high, figure = max(each.value.max() for each in mean_maps.values()), list[list[Panel]]()
    for arm, view in first.items():
        panels = [
            Heat(f"{arm}: {name}", view.picture.image, view.grid.area, values, high, region)
            for name, values, region in zip(names, mean_maps[arm].value, view.regions, strict=True)
        ][:_MOST_DRAWN]
        for row in (panels[at : at + _ACROSS] for at in range(0, len(panels), _ACROSS)):
            row[-1].key = "probability"
            figure.append([*row])
    finding.figures[""] = figure
    return finding

"""The modality gap: how alike a thing's patches and its name are, layer by layer (Section 3, Figure 3)."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch

from scaffoldlang.backends.hf.patches import Tokens
from scaffoldlang.backends.hf.prompts import TokenizedPrompt
from scaffoldlang.evaluation.statistics import Array
from scaffoldlang.probes.context import ARMS, ProbeContext
from scaffoldlang.probes.descriptions import descriptions
from scaffoldlang.probes.estimates import COSINE, average, contrast, mean, means
from scaffoldlang.probes.panels import BarChart, Curves
from scaffoldlang.probes.result import ProbeResult
from scaffoldlang.probes.tracer import Tracer


def similarities(tracer: Tracer, prompt: TokenizedPrompt, pairs: Sequence[tuple[Tokens, Tokens]]) -> Array:
    """pairs x layers: the mean cosine between a token of a pair's first group and one of its second."""
    found = np.zeros((len(pairs), tracer.depth))
    if pairs:
        used = np.concatenate([tokens for pair in pairs for tokens in pair])
        start = int(used.min())

        def compare(layer: int, states: torch.Tensor) -> None:
            units = torch.nn.functional.normalize(states.float(), dim=-1).cpu().numpy()
            found[:, layer] = [units[a - start].mean(0) @ units[b - start].mean(0) for a, b in pairs]

        tracer.read(prompt, start, int(used.max()) + 1, states=compare)
    return found


def measure(context: ProbeContext) -> ProbeResult:
    finding = ProbeResult(context.layers())
    curves, parts = defaultdict(list), defaultdict(list)
    for arm, told in descriptions(context, finding):
        view, homes = told.view, told.view.homes
        pairs = [(view.tokens_of(view.boxes[thing]), name) for thing, name in told.things.items()]
        pairs += [
            (view.tokens_of(box), told.labels[at])
            for at, box in enumerate(view.label_boxes)
            if box and at in told.labels
        ]
        objects, symbols = np.split(similarities(context.tracer, told.whole, pairs), [len(told.things)])
        series = {f"objects, {arm}": (objects, [homes[thing] for thing in told.things])}
        if arm == "scaffold":
            series["symbols"] = symbols, list(told.labels)
        for name, (values, places) in series.items():
            curves[name].append(average(values, 0))
            late = values[:, finding.layers]
            parts[name].append([average(late[np.equal(places, at)]) for at in range(len(view.labels))])
    scores = {name: np.array(scenes)[:, finding.layers].mean(1) for name, scenes in curves.items()}
    finding.summary["objects"] = contrast({arm: scores[f"objects, {arm}"] for arm in ARMS}, COSINE)
    finding.summary["symbols"] = {"scaffold": mean(scores["symbols"], COSINE)}
    if not finding.summary["symbols"]["scaffold"]:
        finding.notes.append(
            "No label is both drawn and named after the picture, so symbols were not measured."
        )
    names, by_layer, by_partition = context.names(view), means(curves, COSINE), means(parts, COSINE)
    finding.detail |= {"partitions": names, "by_layer": by_layer, "by_partition": by_partition}
    finding.figures[""] = [
        [
            Curves("Patches against their names", "layer", "cosine similarity", by_layer),
            BarChart(f"By {context.mark.noun}, {finding.where}", "cosine similarity", names, by_partition),
        ]
    ]
    return finding

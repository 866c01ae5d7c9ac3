"""Which partition the model looks at, step by step, and where as it names an object (Appendix A.1)."""

from collections.abc import Sequence

import numpy as np

from scaffoldlang.backends.hf.patches import Tokens
from scaffoldlang.evaluation.statistics import Array
from scaffoldlang.probes.context import ARMS, ProbeContext
from scaffoldlang.probes.descriptions import Description, descriptions
from scaffoldlang.probes.estimates import COSINE, SHARE, average, by_step, contrast, means
from scaffoldlang.probes.panels import Heat, Matrix, Panel
from scaffoldlang.probes.result import ProbeResult

_OBJECTS_SHOWN = 4


def shares(weights: Array, partitions: Sequence[Tokens]) -> Array:
    """steps x partitions: the mean weight on a partition's tokens, scaled so that each step adds up to 1."""
    each = np.stack([weights[:, tokens].mean(1) for tokens in partitions], axis=1)
    with np.errstate(invalid="ignore"):
        return np.asarray(each / each.sum(1, keepdims=True))


def progression(steps: Array) -> float:
    """The correlation of the step with the partition that attention centres on. Reading in order gives 1."""
    centres = steps @ np.arange(steps.shape[1])
    return (
        float(np.corrcoef(centres, np.arange(len(steps)))[0, 1])
        if len(steps) > 2 and np.ptp(centres)
        else np.nan
    )


def _heat_maps(arm: str, told: Description, weights: Array) -> list[Heat]:
    view, maps = told.view, []
    for thing in sorted(told.things, key=lambda thing: told.things[thing][0])[:_OBJECTS_SHOWN]:
        values = weights[told.things[thing] - told.start].mean(0)[view.grid.tokens]
        title = f"{arm}: {view.sample.things[thing].name}"
        maps.append(
            Heat(title, view.picture.image, view.grid.area, values / values.max(), 1, view.boxes[thing])
        )
    for last in maps[-1:]:
        last.key = "share of the peak"
    return maps


def measure(context: ProbeContext) -> ProbeResult:
    finding = ProbeResult(context.layers(1 / 2))
    paths: dict[str, list[Array]] = {arm: [] for arm in ARMS}
    own: dict[str, list[Array]] = {arm: [] for arm in ARMS}
    maps: dict[str, list[Heat]] = {arm: [] for arm in ARMS}
    for arm, told in descriptions(context, finding):
        weights, homes = told.attention(context.tracer, finding.layers), told.view.homes
        paths[arm].append(path := shares(weights, told.view.partitions))
        own[arm].append(
            average([path[name - told.start, homes[thing]].mean() for thing, name in told.things.items()])
        )
        maps[arm] = max(maps[arm], _heat_maps(arm, told, weights), key=len)
    finding.summary["progression"] = contrast({arm: [*map(progression, paths[arm])] for arm in ARMS}, COSINE)
    finding.summary["share_on_named_objects_partition"] = contrast(own, SHARE)
    names, steps = context.names(told.view), means({arm: by_step(paths[arm]) for arm in ARMS}, SHARE)
    heat = {each.title: each.values for arm in ARMS for each in maps[arm]}
    finding.detail |= {"partitions": names, "by_step": steps, "heat_maps": heat}
    scale, axes = [each.value for each in steps.values()], ("token of the reply", context.mark.noun)
    rows: list[list[Panel]] = [
        [
            Matrix(
                f"Share of the attention to the picture: {arm}",
                *axes,
                steps[arm].value.T,
                None,
                names,
                scale,
                inches=(6.4, 1.1 + 0.12 * min(len(names), 16)),
            )
        ]
        for arm in ARMS
    ]
    finding.figures = {"": rows, "-objects": [[*maps[arm]] for arm in ARMS]}
    return finding

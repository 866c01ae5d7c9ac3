"""Attention to the picture along the reply (Section 5, Figure 7)."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from scaffoldlang.evaluation.statistics import Array, Interval
from scaffoldlang.probes.context import ARMS, ProbeContext
from scaffoldlang.probes.descriptions import descriptions
from scaffoldlang.probes.estimates import ANY, SHARE, average, by_step, contrast, means
from scaffoldlang.probes.panels import Curves
from scaffoldlang.probes.result import ProbeResult


def windowed(shares: Array, window: int) -> Array:
    """The maximum in each window, with a stride of 1."""
    return sliding_window_view(shares, window).max(-1) if len(shares) >= window else shares[:0]


def measure(context: ProbeContext) -> ProbeResult:
    finding, window = ProbeResult(context.layers(1)), context.options.window
    curves: dict[str, list[Array]] = {arm: [] for arm in ARMS}
    for arm, told in descriptions(context, finding):
        shares = told.attention(context.tracer, finding.layers)[:, told.view.picture_tokens].sum(1)
        curves[arm].append(windowed(shares, window))
    measures: dict[str, tuple[Callable[[Array], Any], Interval]] = {
        "first_window": (lambda curve: average(curve[:1]), SHARE),
        "whole_reply": (average, SHARE),
        "slope_per_100_tokens": (lambda curve: 100 * _slope(curve) if len(curve) > window else np.nan, ANY),
    }
    for name, (score, bounds) in measures.items():
        finding.summary[name] = contrast({arm: [*map(score, curves[arm])] for arm in ARMS}, bounds)
    if short := sum(len(curve) <= window for own in curves.values() for curve in own):
        finding.notes.append(
            f"{short} replies are shorter than two windows of {window} tokens, and give no slope."
        )
    steps = finding.detail["by_step"] = means({arm: by_step(curves[arm]) for arm in ARMS}, SHARE)
    title = f"Attention to the picture (window of {window})"
    finding.figures[""] = [[Curves(title, "token of the reply", "share of attention", steps)]]
    return finding


def _slope(curve: Array) -> float:
    return float(np.polyfit(np.arange(len(curve)), curve, 1)[0])

"""What a probe found: numbers, remarks, and the panels of its figures."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from scaffoldlang.probes.estimates import Estimates
from scaffoldlang.probes.panels import Panel

_DIGITS = 5


@dataclass
class ProbeResult:
    layers: range
    """Those that the summary is taken over."""
    summary: dict[str, dict[str, Estimates]] = field(default_factory=dict)
    """Single numbers, by measure and condition."""
    detail: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    figures: dict[str, list[list[Panel]]] = field(default_factory=dict)
    """Rows of panels, by the end of the file's name."""

    @property
    def where(self) -> str:
        first, last = self.layers[0], self.layers[-1]
        return f"layer {first}" if first == last else f"layers {first} to {last}"

    def to_json(self) -> dict[str, Any]:
        parts = {
            "layers": [*self.layers],
            "summary": self.summary,
            "notes": self.notes,
            "detail": self.detail,
        }
        return {key: _plain(value) for key, value in parts.items()}


def _plain(value: Any) -> Any:
    """What is not a finite number becomes null."""
    if isinstance(value, Estimates):
        return _plain(value.to_json())
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, Mapping):
        return {key: _plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(entry) for entry in value]
    if isinstance(value, float):
        return float(f"{value:.{_DIGITS}g}") if math.isfinite(value) else None
    return value

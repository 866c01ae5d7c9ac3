"""Lengths with a unit."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Length:
    """Pixels on the canvas, or a percentage of its width."""

    value: float
    unit: Literal["px", "%"]

    def pixels(self, width: float) -> float:
        return self.value if self.unit == "px" else self.value * width / 100

    def __str__(self) -> str:
        return f"{int(self.value) if self.value % 1 == 0 else self.value}{self.unit}"

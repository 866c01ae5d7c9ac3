"""How a model resizes, crops and patches its input, and how it gives coordinates, as plain data."""

import math
from dataclasses import dataclass, replace
from typing import Literal

from scaffoldlang.core.geometry import Size

Coordinates = Literal["pixels", "unit", "thousand", "percent"]
Order = Literal["xy", "yx"]
FULL_SCALE: dict[Coordinates, int] = {"unit": 1, "percent": 100, "thousand": 1000}
"""The number that stands for a picture's far edge, in each convention that does not count pixels."""


@dataclass(frozen=True)
class Profile:
    """What a model does to a picture before it looks at it. The default does nothing.

    The compiler draws on a canvas of the size `fit` gives, so the model has nothing left to shrink or
    crop, and its pixel coordinates are the canvas's.
    """

    size: Size | None = None
    """Every picture ends at exactly this size. The limits below then do not apply."""
    crops: bool = False
    """`size` is reached by a centre crop, not by stretching, so the compiler pads."""
    long_side: int | None = None
    """The longer side is scaled, up or down, to exactly this."""
    max_side: int | None = None
    max_short_side: int | None = None
    min_pixels: int | None = None
    max_pixels: int | None = None
    multiple: int = 1
    """Both sides are stretched to a multiple of this: the nearest, or the next if `round_up`."""
    round_up: bool = False
    patch: int | None = None
    """The side, in canvas pixels, of the square that one image token covers."""
    coordinates: Coordinates | None = None
    """What the model was trained to count positions in. None if that is not known."""
    order: Order | None = None
    """Which of a position's numbers the model writes first. None counts as x."""

    @property
    def resizes(self) -> bool:
        """Whether anything is known of what the model does to a picture."""
        return replace(self, coordinates=None, order=None) != Profile()

    def fit(self, size: Size) -> Size:
        """The canvas for a picture of `size`. Fitting the result again changes nothing."""
        if self.size:
            return self.size
        scale = self.long_side / max(size) if self.long_side else 1.0
        if self.min_pixels:
            scale = max(scale, math.sqrt(self.min_pixels / math.prod(size)))
        if self.max_side:
            scale = min(scale, self.max_side / max(size))
        if self.max_short_side:
            scale = min(scale, self.max_short_side / min(size))
        steps = [max(1, round(side * scale)) / self.multiple for side in size]
        width, height = (max(1, math.ceil(s) if self.round_up else round(s)) * self.multiple for s in steps)
        if self.max_pixels and width * height > self.max_pixels:
            scale = math.sqrt(self.max_pixels / math.prod(size))
            width, height = (max(1, int(side * scale / self.multiple)) * self.multiple for side in size)
        elif self.min_pixels and width * height < self.min_pixels:
            width, height = (math.ceil(step) * self.multiple for step in steps)
        return width, height

    def resized(self, size: Size) -> Size:
        """The size that the model itself gives a picture that was not fitted to it.

        It differs from `fit` only below `min_pixels`, where models round both sides up.
        """
        if self.size or not self.min_pixels:
            return self.fit(size)
        if math.prod(rounded := replace(self, min_pixels=None).fit(size)) >= self.min_pixels:
            return rounded
        scale = math.sqrt(self.min_pixels / math.prod(size))
        width, height = (math.ceil(side * scale / self.multiple) * self.multiple for side in size)
        return width, height

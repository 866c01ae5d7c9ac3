"""One sample as the model sees it: which tokens are its partitions, labels and objects."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from scaffoldlang.backends.hf.inputs import pictures_of
from scaffoldlang.backends.hf.patches import Mask, PatchGrid, Tokens
from scaffoldlang.backends.hf.prompts import TokenizedPrompt
from scaffoldlang.compiler.compiled import Compiled
from scaffoldlang.core.geometry import Box, Point
from scaffoldlang.core.picture import Picture
from scaffoldlang.core.scene import Anchor
from scaffoldlang.probes.samples import Sample
from scaffoldlang.probes.tracer import Tracer

COVER = 0.2
"""A patch belongs to an object or a label whose box covers this much of it."""


@dataclass(frozen=True, eq=False)
class TokenMap:
    """Tokens are places in the prompt, and boxes are in canvas pixels."""

    sample: Sample
    prompt: TokenizedPrompt
    picture: Picture
    grids: Sequence[PatchGrid]
    """Measurements read the first, which is the finest."""
    labels: Sequence[str]
    """Of the scaffold's partitions, also on the plain picture."""
    regions: Sequence[Box]
    label_boxes: Sequence[Box | None]
    """None where no label is drawn."""
    boxes: Sequence[Box]
    """Of the sample's things."""

    @classmethod
    def of(
        cls, tracer: Tracer, sample: Sample, out: Compiled, anchors: Sequence[Anchor], drawn: bool
    ) -> "TokenMap":
        """Of a prompt's two pictures, this is the overlay."""
        prompt, picture = tracer.prompt(out.request), pictures_of(out.request)[-1]
        places = np.flatnonzero([isinstance(key, tuple) for key in prompt.keys])
        own = places[-prompt.features[picture.digest].shape[1] :]
        to_canvas = out.scene.frames[0].transform.box
        return cls(
            sample,
            prompt,
            picture,
            [replace(grid, tokens=own[grid.tokens]) for grid in tracer.grids(picture.size)],
            [anchor.label for anchor in anchors],
            [to_canvas(anchor.region) for anchor in anchors],
            [anchor.label_box if drawn else None for anchor in anchors],
            [to_canvas(thing.box) for thing in sample.things],
        )

    @property
    def grid(self) -> PatchGrid:
        return self.grids[0]

    @property
    def picture_tokens(self) -> Tokens:
        return np.concatenate([grid.tokens.ravel() for grid in self.grids])

    @property
    def end(self) -> int:
        """Where the picture's tokens end."""
        return int(self.picture_tokens.max()) + 1

    @cached_property
    def partitions(self) -> list[Tokens]:
        return [self.grid.tokens[self.grid.centred_in(region)] for region in self.regions]

    @cached_property
    def homes(self) -> list[int]:
        """The partition of each thing."""
        return [holder(self.regions, box.center) for box in self.boxes]

    def tokens_of(self, box: Box) -> Tokens:
        return self.grid.tokens[patches_of(self.grid, box)]

    def label_patches(self, grid: PatchGrid) -> Mask:
        """All that any label touches."""
        touched = np.zeros(grid.tokens.shape, bool)
        for box in filter(None, self.label_boxes):
            touched |= grid.covered(box)
        return touched


def patches_of(grid: PatchGrid, box: Box) -> Mask:
    """However small the box is, the patch under its centre is one."""
    mask = grid.covered(box, COVER)
    mask[grid.cell(box.center)] = True
    return mask


def holder(regions: Sequence[Box], point: Point) -> int:
    """The region that holds `point`, or the nearest."""
    return int(np.argmin([np.hypot(*np.subtract(region.nearest(point), point)) for region in regions]))

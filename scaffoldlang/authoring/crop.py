"""Marking a part of a picture that the caller chooses, where a `zoom` block leaves the choice to a reply."""

import math
from collections.abc import Sequence
from dataclasses import replace

from scaffoldlang.compiler.blocks import Zoom
from scaffoldlang.compiler.compiled import Compiled
from scaffoldlang.compiler.zoom import zoom_in
from scaffoldlang.core.errors import InputError
from scaffoldlang.core.geometry import Box, tidy
from scaffoldlang.core.scene import Anchor


def crop_to_places(out: Compiled, places: Sequence[Anchor], radius: float | None = None) -> Compiled:
    """Starts a conversation on a crop round `places`, with marks laid out afresh, that asks for the answer.

    The crop's size, and by default its radius, are those of the spec's `zoom` block, if it has one.
    """
    inputs, shots = out._inputs, [each.shot for each in out._laid]
    own = inputs.settings.zoom or Zoom()
    zoom = Zoom(size=own.size, radius=own.radius if radius is None else radius, show="regrid")
    inputs = replace(inputs, settings=replace(inputs.settings, zoom=None))
    return Compiled.start(inputs, zoom_in(shots, places, zoom))


def crop_to_box(out: Compiled, numbers: Sequence[float]) -> Compiled:
    """The same for a box in source pixels. A crop's own window gives that crop again."""
    whole = Box(0, 0, *out.scene.frames[0].source.size)
    box = Box(*numbers) if len(numbers) == 4 and all(map(math.isfinite, numbers)) else None
    if not (box and box.width > 0 and box.height > 0):
        raise InputError("a box or window is four numbers [x0, y0, x1, y1], with x0 < x1 and y0 < y1")
    if not box.overlaps(whole):
        raise InputError(f"{tidy(box)} is off the {whole.x1} x {whole.y1} px picture")
    box = box.clip(whole)
    return crop_to_places(out, [Anchor("", box.center, box, None, "", 0, (0, 0))], 0)

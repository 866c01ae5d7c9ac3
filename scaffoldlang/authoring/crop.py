"""Marking a part of a picture that the caller chooses, where a `zoom` block leaves the choice to a reply."""

import math
from collections.abc import Sequence

from scaffoldlang.compiler.compiled import Compiled
from scaffoldlang.core.errors import InputError
from scaffoldlang.core.geometry import Box, tidy
from scaffoldlang.core.scene import Anchor


def crop_to_box(out: Compiled, numbers: Sequence[float]) -> Compiled:
    """`Compiled.cropped` for a box in source pixels. A crop's own window gives that crop again."""
    whole = Box(0, 0, *out.scene.frames[0].source.size)
    box = Box(*numbers) if len(numbers) == 4 and all(map(math.isfinite, numbers)) else None
    if not (box and box.width > 0 and box.height > 0):
        raise InputError("a box or window is four numbers [x0, y0, x1, y1], with x0 < x1 and y0 < y1")
    if not box.overlaps(whole):
        raise InputError(f"{tidy(box)} is off the {whole.x1} x {whole.y1} px picture")
    box = box.clip(whole)
    return out.cropped([Anchor("", box.center, box, None, "", 0, (0, 0))], 0)

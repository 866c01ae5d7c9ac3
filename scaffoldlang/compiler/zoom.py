"""Where to crop next."""

import math
from collections.abc import Sequence
from dataclasses import replace

from scaffoldlang.compiler.answers import span_of
from scaffoldlang.compiler.blocks import Zoom
from scaffoldlang.compiler.layout import Shot
from scaffoldlang.core.geometry import Box
from scaffoldlang.core.scene import Anchor

_LEAST = 4
"""The shortest side of a crop, in source pixels."""


def zoom_in(shots: Sequence[Shot], places: Sequence[Anchor], zoom: Zoom) -> list[Shot]:
    """A crop of each image that `places` lie on."""
    crops = []
    for shot in shots:
        if named := [place for place in places if place.frame == shot.index]:
            window = _window(named, zoom.radius, Box(0, 0, *shot.size))
            short, long = sorted((window.width, window.height))
            # A thin strip, such as one row, is not blown up past four times `size`.
            scale = max(1, min(zoom.size / short, 4 * zoom.size / long))
            area = shot.area if zoom.show == "overlay" else window
            crops.append(replace(shot, window=window, area=area, scale=scale))
    return crops


def _window(places: Sequence[Anchor], radius: float, picture: Box) -> Box:
    def reach(place: Anchor) -> Anchor:
        # A bare point has no region, so it is given one cell.
        cells = radius if place.region.width and place.region.height else max(radius, 0.5)
        around = Box(*place.point, *place.point).grow(cells * place.cell[0], cells * place.cell[1])
        return place._replace(region=Box.union([place.region, around]))

    box = span_of([reach(place) for place in places])
    box = box.grow(max(0, _LEAST - box.width) / 2, max(0, _LEAST - box.height) / 2).clip(picture)
    # Outward to whole pixels, but not for a rounding error.
    return Box(
        math.floor(box.x0 + 1e-6),
        math.floor(box.y0 + 1e-6),
        math.ceil(box.x1 - 1e-6),
        math.ceil(box.y1 - 1e-6),
    )

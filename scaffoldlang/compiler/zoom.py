"""Where to crop next."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

from scaffoldlang.compiler.answers import span_of
from scaffoldlang.compiler.blocks import Zoom
from scaffoldlang.compiler.layout import Shot
from scaffoldlang.core.geometry import Box
from scaffoldlang.core.scene import Anchor

MAX_CROPS = 6
"""More places than this on one image share one crop."""
_MOST_PLACES = 200
_LEAST = 4
"""The shortest side of a crop, in source pixels."""


def zoom_in(shots: Sequence[Shot], places: Sequence[Anchor], zoom: Zoom, apart: bool = False) -> list[Shot]:
    """A crop of each image that `places` lie on. With `apart`, one of each place that meets no other."""
    crops: list[Shot] = []
    for shot in {shot.index: shot for shot in shots}.values():
        if named := [place for place in places if place.frame == shot.index]:
            picture = Box(0, 0, *shot.size)
            windows = [_window(named, zoom.radius, picture)]
            # Rows and columns name one place together, where they cross.
            if apart and len(named) <= _MOST_PLACES and len({place.axis for place in named}) == 1:
                each = _merged(_window([place], zoom.radius, picture) for place in named)
                windows = each if 1 < len(each) <= MAX_CROPS else windows
            crops += (crop(shot, window, zoom) for window in windows)
    if len({each.index for each in crops}) == len(crops):
        return crops
    return [replace(each, place=place) for place, each in enumerate(crops, 1)]


def crop(shot: Shot, window: Box, zoom: Zoom) -> Shot:
    """That window of the shot's source, enlarged as `zoom` says."""
    short, long = sorted((window.width, window.height))
    # A thin strip, such as one row, is not blown up past four times `size`.
    scale = max(1, min(zoom.size / short, 4 * zoom.size / long))
    area = shot.area if zoom.show == "overlay" else window
    return replace(shot, window=window, area=area, scale=scale, place=None)


def _merged(windows: Iterable[Box]) -> list[Box]:
    """The windows in reading order, with those that overlap or touch joined."""
    kept: list[Box] = []
    for window in windows:
        while met := [other for other in kept if other.grow(0.5, 0.5).overlaps(window)]:
            kept, window = [other for other in kept if other not in met], Box.union([window, *met])
        kept.append(window)
    return sorted(kept, key=lambda window: (window.y0, window.x0))


def _window(places: Sequence[Anchor], radius: float, picture: Box) -> Box:
    def reach(place: Anchor) -> Anchor:
        # A bare point has no region, so it is given one cell.
        cells = radius if place.region.width and place.region.height else max(radius, 0.5)
        around = Box(*place.point, *place.point).grow(cells * place.cell[0], cells * place.cell[1])
        return place._replace(region=Box.union([place.region, around]))

    return in_whole_pixels(span_of([reach(place) for place in places]), picture)


def in_whole_pixels(box: Box, picture: Box) -> Box:
    """The window that shows `box`: on the picture, and not too small to resize."""
    box = box.grow(max(0, _LEAST - box.width) / 2, max(0, _LEAST - box.height) / 2).clip(picture)
    # Outward to whole pixels, but not for a rounding error.
    return Box(
        math.floor(box.x0 + 1e-6),
        math.floor(box.y0 + 1e-6),
        math.ceil(box.x1 - 1e-6),
        math.ceil(box.y1 - 1e-6),
    )

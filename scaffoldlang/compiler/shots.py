"""What the first turn shows: each picture whole, with the regions that lie on it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from scaffoldlang.compiler.layout import Shot
from scaffoldlang.core.errors import InputError
from scaffoldlang.core.geometry import Box
from scaffoldlang.core.picture import Picture
from scaffoldlang.core.scene import LeftOut
from scaffoldlang.marks.regions import Region, as_rows

_CLEARANCE = 2
"""How many pixels a region's point keeps from the smaller regions, where it can."""
_MAX_SHAPES = 48
"""How many polygons and masks a point is kept off, those at its first place before the others."""


def whole_shots(
    pictures: Sequence[Picture], regions: tuple[Region, ...] | None, seed: int | None
) -> list[Shot]:
    numbered = list(enumerate(_on_pictures(regions or (), pictures), 1))
    if _are_shares([region for _, region in numbered]):
        raise InputError(
            "the marks run from 0 to 1, like shares of the image; give them in pixels, or as `relative`"
        )
    shots = []
    for index, picture in enumerate(pictures):
        whole = Box(0, 0, *picture.size)
        own = [(number, region) for number, region in numbered if region.frame == index]
        left_out = tuple(
            LeftOut(number, "empty" if region.is_empty else "outside", region.id)
            for number, region in own
            if not region.shows_in(whole)
        )
        aimed = regions and _with_clear_points([region for _, region in own], whole)
        random = "" if seed is None else f"{seed}/{picture.digest}"
        shots.append(Shot(index, picture.size, whole, whole, 1, aimed, random, left_out))
    return shots


def _on_pictures(regions: Sequence[Region], pictures: Sequence[Picture]) -> Iterator[Region]:
    sizes = [picture.size for picture in pictures]
    for number, region in enumerate(regions, 1):
        if region.frame >= len(sizes):
            raise InputError(f"mark {number} is for image {region.frame + 1}, but there are {len(sizes)}")
        size = sizes[region.frame]
        if region.mask and region.mask.size != size:
            raise InputError(
                "mark {} has a mask of {} x {} px, but the upright picture is {} x {} px; "
                "resize the mask, or give its scale".format(number, *region.mask.size, *size)
            )
        yield region.in_pixels(size)


def _are_shares(regions: Sequence[Region]) -> bool:
    return all(0 <= end <= 1 for region in regions for end in region.bounds) and any(
        end % 1 for region in regions for end in region.bounds
    )


def _with_clear_points(regions: Sequence[Region], picture: Box) -> tuple[Region, ...]:
    """Moves each point onto the picture, and off the smaller regions, which would catch a click on it."""
    if not regions:
        return ()
    x0, y0, x1, y1 = as_rows([region.bounds for region in regions]).T
    areas = np.array([region.area for region in regions])
    points = [region.point for region in regions]
    xs, ys = np.array(points).T[..., None]
    near = (x0 - _CLEARANCE < xs) & (xs < x1 + _CLEARANCE) & (y0 - _CLEARANCE < ys) & (ys < y1 + _CLEARANCE)
    smaller = (areas > 0) & (areas < areas[:, None])
    cut = (x0 < 0) | (y0 < 0) | (x1 > picture.x1) | (y1 > picture.y1)
    aimed = list(regions)
    for at in np.flatnonzero((near & smaller).any(axis=1) | cut).tolist():
        region = regions[at]
        if not region.shows_in(picture) or (region.own_point and picture.holds(region.own_point)):
            continue
        meets = smaller[at] & (x0 < x1[at]) & (x0[at] < x1) & (y0 < y1[at]) & (y0[at] < y1)
        ranked = sorted(
            np.flatnonzero(meets).tolist(), key=lambda other: (not near[at, other], -areas[other])
        )
        others = [regions[other] for other in ranked if not regions[other].is_shaped]
        others += [regions[other] for other in ranked if regions[other].is_shaped][:_MAX_SHAPES]
        point = region.deepest_in(picture, others) or region.deepest_in(picture)
        aimed[at] = replace(region, own_point=point or picture.nearest(points[at]))
    return tuple(aimed)

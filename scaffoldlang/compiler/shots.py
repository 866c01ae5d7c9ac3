"""What the first turn shows: each picture whole, with the regions that lie on it."""

from collections.abc import Sequence

from scaffoldlang.compiler.layout import Shot
from scaffoldlang.core.errors import InputError
from scaffoldlang.core.geometry import Box, tidy
from scaffoldlang.core.picture import Picture
from scaffoldlang.marks.regions import Region


def whole_shots(
    pictures: Sequence[Picture], regions: tuple[Region, ...] | None, seed: int | None
) -> list[Shot]:
    wholes = [Box(0, 0, *picture.size) for picture in pictures]
    regions = regions and tuple(
        region.in_pixels(pictures[region.frame].size) if region.frame < len(pictures) else region
        for region in regions
    )
    ends = [end for region in regions or () for end in region.bounds]
    if all(0 <= end <= 1 for end in ends) and any(end % 1 for end in ends):
        raise InputError("the marks run from 0 to 1, like shares of the image; give them in pixels")
    for number, region in enumerate(regions or (), 1):
        if region.frame >= len(wholes):
            raise InputError(f"mark {number} is for image {region.frame + 1}, but there are {len(wholes)}")
        whole = wholes[region.frame]
        if not (region.bounds.overlaps(whole) or whole.encloses(region.bounds)):
            raise InputError(
                f"mark {number}, at {tidy(region.bounds)}, is off the {whole.x1} x {whole.y1} px picture"
            )
    shots = []
    for index, (picture, whole) in enumerate(zip(pictures, wholes, strict=True)):
        own = regions and tuple(region for region in regions if region.frame == index)
        shots.append(
            Shot(
                index, picture.size, whole, whole, 1, own, "" if seed is None else f"{seed}/{picture.digest}"
            )
        )
    return shots

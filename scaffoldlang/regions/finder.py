"""Regions for any input: found by a provider, cut to a readable number, and made once for each picture."""

import hashlib
import json
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from PIL import Image

from scaffoldlang.client.cache import CacheSetting
from scaffoldlang.core.errors import InputError
from scaffoldlang.core.geometry import Box, Size
from scaffoldlang.core.lazy import lazy
from scaffoldlang.core.picture import ImageSource, Picture, read_pictures
from scaffoldlang.marks.regions import MAX_REGIONS, Region, read_regions
from scaffoldlang.regions.cache import RegionCache
from scaffoldlang.regions.provider import Provider, provider_of

READABLE = 40
"""How many regions of one picture are kept by default."""

RegionSource = str | Callable[[Image.Image], Any] | Provider

_log = logging.getLogger(__name__)


class RegionFinder:
    """Gives the regions of pictures, ready for `marks=`.

        finder = RegionFinder("segment:facebook/sam-vit-base")
        out = spec.compile("street.jpg", question, marks=finder("street.jpg"))

    `source` is `segment:NAME`, `detect:NAME`, a function of a Pillow image, or another finder, whose
    cache is then used. Weights load when a picture is first not found in the cache. A finder can be pickled,
    and shared between threads.
    """

    def __init__(
        self,
        source: "RegionSource | RegionFinder",
        cache: CacheSetting | None = True,
        *,
        limit: int | None = None,
    ) -> None:
        other = source if isinstance(source, RegionFinder) else None
        if limit is None:
            limit = other.limit if other else READABLE
        if not (isinstance(limit, int) and 1 <= limit <= MAX_REGIONS):
            raise InputError(f"the limit of regions is a whole number from 1 to {MAX_REGIONS}, not {limit!r}")
        self.limit: int = limit
        self._provider: Provider = other._provider if other else provider_of(source)
        self._name: str = other._name if other else _name_of(source)
        self._cache: RegionCache = other._cache if other else RegionCache(cache)
        self._warned = False

    def __repr__(self) -> str:
        return f"<RegionFinder {self._name}>"

    @lazy
    def identity(self) -> dict[str, Any]:
        """What decides the regions, as JSON. Of a function it can tell only the name."""
        return {**(self._provider.identity or {"function": self._name}), "limit": self.limit}

    def __call__(self, images: ImageSource | Sequence[ImageSource]) -> list[dict[str, Any]]:
        """The regions of all the images of one input. Those of later images have `image`, from 2."""
        return [
            region | ({"image": number} if number > 1 else {})
            for number, picture in enumerate(read_pictures(images), 1)
            for region in self._regions(picture)
        ]

    def _regions(self, picture: Picture) -> list[dict[str, Any]]:
        key = hashlib.sha256(json.dumps([self.identity, picture.digest], sort_keys=True).encode()).hexdigest()
        on_disk = self._provider.identity is not None
        if (known := self._cache.get(key, on_disk)) is not None:
            return known
        with self._cache.filling:
            if (known := self._cache.get(key, on_disk)) is not None:
                return known
            found = self._provider.find(picture.image.copy(), self.limit)
            regions = [region.to_json() for region in self._readable(found, picture.size)]
            return self._cache.put(key, regions, on_disk)

    def _readable(self, found: Any, size: Size) -> list[Region]:
        """Those in the picture, in their order. Of too many, the highest in `score` stay, or the largest."""
        found = list(found) if isinstance(found, Iterator) else found
        try:
            regions = [region.in_pixels(size) for region in read_regions(found)]
        except InputError as error:
            raise InputError(f"`{self._name}` returned a {type(found).__name__}: {error}") from None
        if any(region.frame for region in regions):
            raise InputError(f"`{self._name}` is given one image at a time, so its regions take no `image`")
        whole = Box(0, 0, *size)
        seen = [region.bounds.clip(whole) for region in regions]
        areas = [box.width * box.height for box in seen]
        kept = [
            at for at, each in enumerate(regions) if areas[at] or (each.is_point and whole.holds(each.point))
        ]
        if len(kept) > self.limit:
            if not self._warned:
                message = "%s gave %d regions, of which %d are kept; `RegionFinder` takes another `limit`"
                _log.warning(message, self._name, len(kept), self.limit)
            self._warned, worth = True, _scores(found) or areas
            kept = sorted(sorted(kept, key=lambda at: -worth[at])[: self.limit])
        return [regions[at] for at in kept]


def _scores(found: Any) -> list[float] | None:
    """The `score` of each dict, or the `confidence` of supervision's Detections."""
    scores: Any = getattr(found, "confidence", None)
    if isinstance(found, list | tuple):
        scores = [each.get("score") if isinstance(each, Mapping) else None for each in found]
    try:
        return [float(score) for score in scores]
    except (TypeError, ValueError):
        return None


def _name_of(source: object) -> str:
    return source if isinstance(source, str) else getattr(source, "__qualname__", type(source).__qualname__)


def finder_for(
    regions: "RegionSource | RegionFinder | None", marks: object, cache: CacheSetting
) -> RegionFinder | None:
    """The finder that the keyword `regions` stands for."""
    if regions is not None and marks is not None:
        raise InputError("give `marks` or `regions`, not both")
    return None if regions is None else RegionFinder(regions, cache)

"""How served models resize pictures, by model name. The figures are the vendors' of January 2027."""

import math
import re
from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from scaffoldlang.core.errors import InputError, suggest
from scaffoldlang.core.geometry import Size
from scaffoldlang.core.profile import Profile


@dataclass(frozen=True)
class PatchProfile(Profile):
    """Shrinks a picture, keeping its shape, until `max_patches` patches cover it."""

    max_patches: int | None = None

    def fit(self, size: Size) -> Size:
        size = super().fit(size)
        patch, most = self.patch, self.max_patches
        if not patch or not most:
            return size

        def scaled(long_side: int) -> Size:
            width, height = (max(1, round(side * long_side / max(size))) for side in size)
            return width, height

        def patches(long_side: int) -> int:
            return math.prod(math.ceil(side / patch) for side in scaled(long_side))

        return scaled(bisect_right(range(1, max(size) + 1), most, key=patches))


_LOW = Profile(max_side=512)
_TILES = Profile(max_side=2048, max_short_side=768)
_HIGH = PatchProfile(patch=32, max_patches=2_500, max_side=2048)
_ORIGINAL = PatchProfile(patch=32, max_patches=10_000, max_side=6000)
_UNRESIZED = PatchProfile(patch=32, max_patches=30_000)  # more is rejected

# The first pattern found in the name decides. Each maps `detail` to a profile; `auto` stands for the rest.
PROFILES: dict[str, dict[str, Profile]] = {
    r"gpt-6-astra": {"auto": _UNRESIZED, "low": _LOW, "high": PatchProfile(patch=32, max_patches=2_500)},
    r"gpt-5\.6": {"auto": _UNRESIZED, "low": _LOW, "high": _HIGH},
    r"gpt-5\.5": {"auto": _ORIGINAL, "low": _LOW, "high": _HIGH},
    r"gpt-5\.4": {
        "auto": _HIGH,
        "low": PatchProfile(patch=32, max_patches=6_144, max_side=2048),
        "original": _ORIGINAL,
    },
    r"gpt-4o|gpt-[45]\.1(?!\d|-mini|-nano)": {"auto": _TILES, "low": _LOW},
    r"claude-[a-z]+-(4[.-][7-9]|[5-9])(?!\d)": {
        "auto": PatchProfile(patch=28, max_patches=4_784, max_side=2576)
    },
    r"claude-": {"auto": PatchProfile(patch=28, max_patches=1_568, max_side=1568)},
    r"llava-v?1\.5": {"auto": Profile(size=(336, 336), crops=True, patch=14)},
    r"qwen2(\.5)?-?vl": {"auto": Profile(multiple=28, patch=28, max_pixels=16_384 * 28**2)},
    r"qwen3-?vl": {"auto": Profile(multiple=32, patch=32, max_pixels=16_384 * 32**2)},
}


def known_profile(name: str, detail: str | None = None) -> Profile | None:
    for pattern, by_detail in PROFILES.items():
        if re.search(pattern, name, re.IGNORECASE):
            return by_detail.get(detail or "auto", by_detail["auto"])
    return None


def read_profile(value: object, detail: str | None = None) -> Profile:
    """The `profile` setting: a Profile, a mapping of its fields, or the name of a known model."""
    if isinstance(value, Profile):
        return value
    if isinstance(value, str) and (known := known_profile(value, detail)):
        return known
    if not isinstance(value, Mapping):
        raise InputError(
            f"no profile is known for `{value}`; name a model such as gpt-5.5, give its limits such as "
            '{"max_side": 1024}, or give {} for none'
        )
    names = [field.name for field in fields(PatchProfile)]
    given: dict[str, Any] = {name: tuple(v) if isinstance(v, list) else v for name, v in value.items()}
    for name, v in given.items():
        if name not in names:
            raise InputError(f"a profile has no `{name}`; {suggest(str(name), names)}")
        if name in ("crops", "round_up"):
            wanted, right = "true or false", isinstance(v, bool)
        elif name == "size":
            wanted, right = "[width, height]", isinstance(v, tuple) and len(v) == 2 and all(map(_counts, v))
        else:
            wanted, right = "a whole number above 0", _counts(v)
        if not right:
            raise InputError(f"a profile's `{name}` is {wanted}")
    if "max_patches" in given and "patch" not in given:
        raise InputError("a profile's `max_patches` needs `patch`, the side of one patch")
    return PatchProfile(**given) if "max_patches" in given else Profile(**given)


def _counts(value: object) -> bool:
    return type(value) is int and value > 0

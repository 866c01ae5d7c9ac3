"""How served models resize pictures and give coordinates. The figures are the vendors' of January 2027."""

import math
import re
from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, get_args

from scaffoldlang.core.errors import InputError, one_of, suggest
from scaffoldlang.core.geometry import Size
from scaffoldlang.core.profile import Coordinates, Order, Profile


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
_QWEN2 = Profile(multiple=28, patch=28, max_pixels=16_384 * 28**2)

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
    r"qwen2[._]5[-_]?vl|ui-?tars-?1[._]5": {"auto": replace(_QWEN2, min_pixels=4 * 28**2)},
    r"qwen2-?vl": {"auto": _QWEN2},
    r"qwen3-?vl": {"auto": Profile(multiple=32, patch=32, max_pixels=16_384 * 32**2)},
}

# The first pattern found in a model's name, or in a checkpoint's `model_type`, decides.
CONVENTIONS: dict[str, tuple[Coordinates, Order | None]] = {
    r"aguvis": ("unit", None),
    r"qwen2[._]5[-_]?vl|ui-?tars-?1[._]5|claude-": ("pixels", None),
    r"qwen[23][-_]?vl|qwen3[._]5|ui-?tars(?!-?2(?!b))|glm[-_]?[\d.]+v|internvl|molmo[-_]?2": (
        "thousand",
        None,
    ),
    r"gemini": ("thousand", "yx"),
    r"molmo": ("percent", None),
}

# These servers hold Qwen's models to a least and a most number of image tokens of their own.
_QWEN_TOKENS = {"ollama": (1_024, 4_096), "llama.cpp": (8, 4_096)}
_WORDS = {"coordinates": get_args(Coordinates), "order": get_args(Order)}


def known_profile(name: str, detail: str | None = None, server: str | None = None) -> Profile | None:
    """What is known of the model of that name, or None. `server` is `ollama`, `llama.cpp` or None."""
    by_detail = next((found for pattern, found in PROFILES.items() if re.search(pattern, name, re.I)), None)
    profile = by_detail.get(detail or "auto", by_detail["auto"]) if by_detail else Profile()
    if server in _QWEN_TOKENS and profile.multiple > 1:
        least, most = (tokens * profile.multiple**2 for tokens in _QWEN_TOKENS[server])
        profile = replace(profile, min_pixels=least, max_pixels=most)
    profile = with_convention(profile, name)
    return None if profile == Profile() else profile


def with_convention(profile: Profile, *names: str) -> Profile:
    """The profile, with the coordinates of the first of `names` whose convention is known."""
    for name in names:
        for pattern, (coordinates, order) in CONVENTIONS.items():
            if re.search(pattern, name, re.I):
                return replace(profile, coordinates=coordinates, order=order)
    return profile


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
        elif name in _WORDS:
            wanted, right = one_of(_WORDS[name]), v in _WORDS[name]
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

"""What a checkpoint's processor does to a picture, as a profile."""

import math
from pathlib import PurePath

from PIL import Image

from scaffoldlang.backends.hf.checkpoint import Checkpoint
from scaffoldlang.backends.profiles import with_convention
from scaffoldlang.core.profile import Profile


def read_profile(checkpoint: Checkpoint) -> Profile:
    """The convention goes by the checkpoint's name, as a fine-tune may have its own, or by `model_type`."""
    return with_convention(
        _resizing(checkpoint), PurePath(checkpoint.name).name, checkpoint.config.model_type
    )


def _resizing(checkpoint: Checkpoint) -> Profile:
    kind = type(checkpoint.processor.image_processor).__name__
    if kind.startswith("Qwen2VL"):
        return _area_budget(checkpoint)
    if kind.startswith(("Idefics3", "SmolVLM")):
        return _tiles(checkpoint)
    return _fixed_size(checkpoint)


def _area_budget(checkpoint: Checkpoint) -> Profile:
    patch = checkpoint.image_setting("patch_size") * checkpoint.image_setting("merge_size")
    if not checkpoint.image_setting("do_resize"):
        return Profile(multiple=patch, patch=patch)
    areas = checkpoint.image_setting("size")  # in spite of their names
    return Profile(
        min_pixels=areas["shortest_edge"], max_pixels=areas["longest_edge"], multiple=patch, patch=patch
    )


def _tiles(checkpoint: Checkpoint) -> Profile:
    tile = checkpoint.image_setting("max_image_size")["longest_edge"]
    patch = tile // math.isqrt(checkpoint.processor.image_seq_len)
    if not checkpoint.image_setting("do_image_splitting"):
        return Profile(size=(tile, tile), patch=patch)
    if not checkpoint.image_setting("do_resize"):
        return Profile(multiple=tile, round_up=True, patch=patch)
    size = dict(checkpoint.image_setting("size"))
    if not size.get("longest_edge"):
        tiled = Profile(multiple=tile, round_up=True).fit((size["width"], size["height"]))
        return Profile(size=tiled, patch=patch)
    long_side = math.ceil(size["longest_edge"] / tile) * tile
    return Profile(long_side=long_side, multiple=tile, round_up=True, patch=patch)


def _fixed_size(checkpoint: Checkpoint) -> Profile:
    """Found by trial: a wide and a tall picture end as one image of one size, or else nothing is known."""
    trials = [checkpoint.preprocess(Image.new("RGB", size)) for size in ((1400, 700), (300, 400))]
    wide, tall = (list(getattr(trial.get("pixel_values"), "shape", ())) for trial in trials)
    if wide != tall or len(wide) < 3 or wide[-3] != 3 or math.prod(wide[:-3]) != 1:
        return Profile()
    patch = getattr(checkpoint.processor, "patch_size", None)
    return Profile(
        size=(wide[-1], wide[-2]),
        crops=bool(checkpoint.image_setting("do_center_crop")),
        patch=patch if checkpoint.config.model_type == "llava" else None,
    )

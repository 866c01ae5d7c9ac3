"""`segment:NAME`: masks from Segment Anything and its successors, or from a segmenter with classes.

SAM offers three masks for each point of a grid, and is surest of small parts such as a sleeve. So masks are
ranked by their area as well as by their quality, which brings whole objects to the front.
"""

from collections.abc import Sequence
from functools import partial
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from scaffoldlang.core.errors import InputError
from scaffoldlang.core.geometry import Size
from scaffoldlang.marks.masks import Bools, Mask
from scaffoldlang.regions.hub import Find, HubProvider
from scaffoldlang.regions.overlap import box_iou

POINTS_PER_SIDE = 16
MIN_QUALITY = 0.5
"""The IoU that the model predicts for a mask."""
MIN_STABILITY = 0.5
"""A mask's area where its logits are over 1, as a share of that where they are over -1."""
SMALL_AREA, MIN_SMALL_STABILITY = 0.015, 0.85
"""A large mask that is unstable is often a whole object. A small one is only a ragged patch."""
AREA_POWER = 0.7
MAX_IOU = 0.6
"""A mask is left out if it, or its box, overlaps a better one by more."""
SPECK = 0.05
"""A part or a hole is removed if it is smaller than this share of the mask's largest part."""
AREAS = (0.0005, 0.95)
"""The least and the largest share of the picture that a mask may cover."""
_MAX_WORKING_SIDE = 1024
"""A pipeline makes every candidate at the size of its picture, so it is given none that is larger."""

Floats = NDArray[np.float32]


class Segmenter(HubProvider):
    prefix = "segment"
    settings = MappingProxyType(
        {
            "points_per_side": POINTS_PER_SIDE,
            "min_quality": MIN_QUALITY,
            "min_stability": MIN_STABILITY,
            "small": [SMALL_AREA, MIN_SMALL_STABILITY],
            "area_power": AREA_POWER,
            "max_iou": MAX_IOU,
            "speck": SPECK,
            "areas": list(AREAS),
        }
    )

    def load(self, config: Any) -> Find:
        import transformers

        if config.model_type == "sam":
            from scaffoldlang.backends.hf.hardware import choose_dtype
            from scaffoldlang.regions.sam import PointPrompter

            model, processor = self.parts(transformers.AutoModelForMaskGeneration)
            return partial(
                _by_points, PointPrompter(model, processor, choose_dtype("auto", model.device, None))
            )
        if type(config) in transformers.MODEL_FOR_MASK_GENERATION_MAPPING:
            return partial(
                _by_pipeline, self.pipeline("mask-generation", transformers.AutoModelForMaskGeneration)
            )
        if any(name.endswith("ForObjectDetection") for name in config.architectures or ()):
            raise InputError(f"`{self.name}` is an object detector; write `detect:{self.name}`")
        for kind in ("Universal", "Instance", "Semantic"):
            if type(config) in getattr(transformers, f"MODEL_FOR_{kind.upper()}_SEGMENTATION_MAPPING"):
                auto_class = getattr(transformers, f"AutoModelFor{kind}Segmentation")
                return partial(_by_class, self.pipeline("image-segmentation", auto_class))
        raise InputError(
            f"`{self.name}` is a {config.model_type} model, not a segmenter; "
            "try segment:facebook/sam-vit-base"
        )


def _by_points(prompter: Any, image: Image.Image, limit: int) -> list[dict[str, Any]]:
    patches, extent = prompter.embed(image)
    candidates, qualities = list[Floats](), list[float]()
    for logits, predicted in prompter.masks(patches, extent, POINTS_PER_SIDE):
        for mask, quality in zip(logits.cpu().numpy(), predicted.tolist(), strict=True):
            stability = np.count_nonzero(mask > 1) / (np.count_nonzero(mask > -1) or 1)
            small = np.count_nonzero(mask > 0) < SMALL_AREA * mask.size
            if quality > MIN_QUALITY and stability > (MIN_SMALL_STABILITY if small else MIN_STABILITY):
                candidates.append(mask)
                qualities.append(quality * stability)
    window = extent[1] / 4, extent[0] / 4
    return [{"mask": _enlarged(logits, window, image.size)} for logits in _best(candidates, qualities, limit)]


def _by_pipeline(pipeline: Any, image: Image.Image, limit: int) -> list[dict[str, Any]]:
    found = pipeline(
        small := _shrunk(image),
        points_per_crop=POINTS_PER_SIDE,
        points_per_batch=16,
        pred_iou_thresh=MIN_QUALITY,
        stability_score_thresh=MIN_STABILITY,
    )
    best = _best([np.asarray(mask) for mask in found["masks"]], found["scores"].tolist(), limit)
    return [{"mask": _enlarged(logits, small.size, image.size)} for logits in best]


def _by_class(pipeline: Any, image: Image.Image, limit: int) -> list[dict[str, Any]]:
    found = pipeline(small := _shrunk(image))
    masks = [np.asarray(each["mask"]) > 0 for each in found]
    largest = sorted(
        (at for at, mask in enumerate(masks) if mask.mean() >= AREAS[0]), key=lambda at: -masks[at].sum()
    )
    return [
        {"mask": _enlarged(_cleaned(masks[at]), small.size, image.size), "text": found[at]["label"]}
        for at in largest[:limit]
    ]


def _best(candidates: Sequence[NDArray[Any]], qualities: Sequence[float], limit: int) -> list[Floats]:
    """The logits of the masks to keep, best first. A mask is where its candidate is positive."""
    areas = np.array([np.count_nonzero(each > 0) / each.size for each in candidates])
    kept, masks, boxes = list[Floats](), list[Bools](), list[tuple[int, int, int, int]]()
    for at in np.argsort(-np.array(qualities) * areas**AREA_POWER, kind="stable"):
        if len(kept) == limit:
            break
        mask = candidates[at] > 0
        if not AREAS[0] < areas[at] < AREAS[1] or any(_iou(mask, other) > MAX_IOU for other in masks):
            continue
        logits = _cleaned(candidates[at])
        box = _bounds(mask := logits > 0)
        if box_iou(box, boxes).max(initial=0) <= MAX_IOU:
            kept.append(logits)
            masks.append(mask)
            boxes.append(box)
    return kept


def _iou(first: Bools, second: Bools) -> float:
    return float(np.count_nonzero(first & second) / np.count_nonzero(first | second))


def _cleaned(candidate: NDArray[Any]) -> Floats:
    """The logits of a mask without its specks, which would stretch its box and litter its outline."""
    from scipy import ndimage  # type: ignore[import-untyped, unused-ignore]

    logits: Floats = candidate - np.float32(0.5) if candidate.dtype == bool else candidate.copy()
    parts = ndimage.label(logits > 0)[0]
    sizes = np.bincount(parts.ravel())
    least = SPECK * sizes[1:].max()
    logits[(parts > 0) & (sizes < least)[parts]] *= -1
    gaps = ndimage.label(logits <= 0)[0]
    logits[(gaps > 0) & (np.bincount(gaps.ravel()) < least)[gaps]] = 1
    return logits


def _bounds(mask: Bools) -> tuple[int, int, int, int]:
    columns, rows = np.flatnonzero(mask.any(0)), np.flatnonzero(mask.any(1))
    return columns[0], rows[0], columns[-1] + 1, rows[-1] + 1


def _shrunk(image: Image.Image) -> Image.Image:
    small = image.copy()
    small.thumbnail((_MAX_WORKING_SIDE, _MAX_WORKING_SIDE))
    return small


def _enlarged(logits: Floats, window: tuple[float, float], size: Size) -> Mask:
    """The mask on a picture of `size`, which the top left `window` of `logits` covers."""
    enlarged = Image.fromarray(logits).resize(size, Image.Resampling.BILINEAR, (0, 0, *window))
    return Mask.read(np.asarray(enlarged) > 0)

"""`segment:NAME`: masks from Segment Anything and its successors, or from a segmenter with classes.

SAM offers three masks for each point of a grid, and is surest of small parts such as a sleeve. So masks are
ranked by their area as well as by their quality, which brings whole objects to the front.
"""

from collections.abc import Iterable
from functools import partial
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from scaffoldlang.core.errors import InputError
from scaffoldlang.core.geometry import Size
from scaffoldlang.marks.masks import Mask
from scaffoldlang.regions.hub import Find, HubProvider
from scaffoldlang.regions.overlap import distinct

POINTS_PER_SIDE = 16
MIN_QUALITY = 0.7
"""The IoU that the model predicts for a mask."""
MIN_STABILITY = 0.6
"""A mask's area where its logits are over 1, as a share of that where they are over -1."""
AREA_POWER = 0.4
MAX_IOU = 0.6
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
            "area_power": AREA_POWER,
            "max_iou": MAX_IOU,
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
        for kind in ("Universal", "Instance", "Semantic"):
            if type(config) in getattr(transformers, f"MODEL_FOR_{kind.upper()}_SEGMENTATION_MAPPING"):
                auto_class = getattr(transformers, f"AutoModelFor{kind}Segmentation")
                return partial(_by_class, self.pipeline("image-segmentation", auto_class))
        raise InputError(
            f"`{self.name}` is a {config.model_type} model, not a segmenter; "
            "try segment:facebook/sam-vit-base, or `detect:` for a detector"
        )


def _by_points(prompter: Any, image: Image.Image, limit: int) -> list[dict[str, Any]]:
    patches, extent = prompter.embed(image)
    candidates, qualities = list[Floats](), list[float]()
    for logits, predicted in prompter.masks(patches, extent, POINTS_PER_SIDE):
        for mask, quality in zip(logits.cpu().numpy(), predicted.tolist(), strict=True):
            stability = np.count_nonzero(mask > 1) / max(1, np.count_nonzero(mask > -1))
            if quality > MIN_QUALITY and stability > MIN_STABILITY:
                candidates.append(mask)
                qualities.append(quality * stability)
    window = extent[1] / 4, extent[0] / 4
    return [
        {"mask": _enlarged(candidates[at], window, image.size)} for at in _best(candidates, qualities, limit)
    ]


def _by_pipeline(pipeline: Any, image: Image.Image, limit: int) -> list[dict[str, Any]]:
    found = pipeline(
        small := _shrunk(image),
        points_per_crop=POINTS_PER_SIDE,
        points_per_batch=16,
        pred_iou_thresh=MIN_QUALITY,
        stability_score_thresh=MIN_STABILITY,
    )
    masks = [np.asarray(mask) for mask in found["masks"]]
    best = _best(masks, found["scores"].tolist(), limit)
    return [{"mask": _enlarged(masks[at] - np.float32(0.5), small.size, image.size)} for at in best]


def _by_class(pipeline: Any, image: Image.Image, limit: int) -> list[dict[str, Any]]:
    found = pipeline(small := _shrunk(image))
    masks = [np.asarray(each["mask"]) > 0 for each in found]
    largest = sorted(
        (at for at, mask in enumerate(masks) if mask.mean() >= AREAS[0]), key=lambda at: -masks[at].sum()
    )
    return [
        {"mask": _enlarged(masks[at] - np.float32(0.5), small.size, image.size), "text": found[at]["label"]}
        for at in largest[:limit]
    ]


def _best(candidates: Iterable[NDArray[Any]], qualities: Iterable[float], limit: int) -> list[int]:
    """Which masks to keep, best first. A mask is where its candidate is positive."""
    fit, boxes, worth = [], [], []
    for at, (candidate, quality) in enumerate(zip(candidates, qualities, strict=True)):
        mask = candidate > 0
        if AREAS[0] < (area := np.count_nonzero(mask) / mask.size) < AREAS[1]:
            fit.append(at)
            boxes.append(_bounds(mask))
            worth.append(quality * area**AREA_POWER)
    return [fit[at] for at in distinct(boxes, worth, MAX_IOU, limit)]


def _bounds(mask: NDArray[np.bool_]) -> tuple[int, int, int, int]:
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

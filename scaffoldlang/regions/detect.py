"""`detect:NAME`: boxes with their classes, from an object detector such as DETR."""

from functools import partial
from types import MappingProxyType
from typing import Any

from PIL import Image

from scaffoldlang.core.errors import InputError
from scaffoldlang.core.geometry import Box, tidy
from scaffoldlang.regions.hub import Find, HubProvider
from scaffoldlang.regions.overlap import distinct

MIN_SCORE = 0.5
MAX_IOU = 0.7


class Detector(HubProvider):
    prefix = "detect"
    settings = MappingProxyType({"min_score": MIN_SCORE, "max_iou": MAX_IOU})

    def load(self, config: Any) -> Find:
        import transformers

        if type(config) not in transformers.MODEL_FOR_OBJECT_DETECTION_MAPPING:
            raise InputError(
                f"`{self.name}` is a {config.model_type} model, not an object detector with classes of its "
                "own; try detect:facebook/detr-resnet-50, or `segment:` for a segmenter"
            )
        return partial(_detect, *self.parts(transformers.AutoModelForObjectDetection))


def _detect(model: Any, processor: Any, image: Image.Image, limit: int) -> list[dict[str, Any]]:
    given = processor(images=image, return_tensors="pt").to(model.device)
    sizes = [(image.height, image.width)]
    found = processor.post_process_object_detection(model(**given), threshold=MIN_SCORE, target_sizes=sizes)[
        0
    ]
    boxes = [Box(*box).clip(Box(0, 0, *image.size)) for box in found["boxes"].tolist()]
    return [
        {"box": tidy(boxes[at]), "text": model.config.id2label[int(found["labels"][at])]}
        for at in distinct(boxes, found["scores"].tolist(), MAX_IOU, limit)
    ]

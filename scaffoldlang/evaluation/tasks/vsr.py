"""Visual Spatial Reasoning (Liu, Emerson and Collier 2023): is a spatial statement true of the photo?"""

from collections.abc import Iterator

from scaffoldlang.evaluation.data.coco import coco_images
from scaffoldlang.evaluation.data.row import Row
from scaffoldlang.evaluation.data.source import Source
from scaffoldlang.evaluation.item import Item
from scaffoldlang.evaluation.tasks.base import YES_NO, Task


class Vsr(Task):
    words_questions = True

    def rows(self, source: Source) -> Iterator[Row]:
        return source.rows("test.jsonl")

    def items(self, row: Row) -> Iterator[Item]:
        worded = "caption" not in row.cells and "question" in row.cells  # as VLMEvalKit has it
        caption = "" if worded else row.text("caption")
        yield Item(
            id=row.id,
            question=row.text("question") if worded else f'Is this statement true of the image? "{caption}"',
            answer=YES_NO,
            truth=row.yes_no("label", "answer") if worded else row.yes_no("label"),
            images=coco_images(row),
            fields={"caption": caption, "relation": row.text("relation", default="")},
        )

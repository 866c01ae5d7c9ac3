"""CHAIR (Rohrbach et al. 2018): how often a caption of a COCO photo names an object that is not there."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from scaffoldlang.core.errors import InputError
from scaffoldlang.evaluation.data.cells import RowError, as_integer, as_structure
from scaffoldlang.evaluation.data.coco import coco_images, coco_objects, is_coco
from scaffoldlang.evaluation.data.records import json_at
from scaffoldlang.evaluation.data.row import Row
from scaffoldlang.evaluation.data.source import Source
from scaffoldlang.evaluation.item import Item, Response
from scaffoldlang.evaluation.tasks.base import DESCRIPTION, Counts, Grade, Task
from scaffoldlang.evaluation.tasks.mentions import Mentions
from scaffoldlang.evaluation.tasks.metrics import Number, ratio, sums

_REFUSAL = re.compile(
    r"\bsorry\b|\bI apologi[sz]e|\b(I|I.m|I am) (can.?t|cannot|can not|unable|not able|won.t)\b",
    re.IGNORECASE,
)


class Chair(Task):
    headline = "chair_s"
    higher_is_better = False
    scores_subset = True
    words_questions = True

    def prepare(self, source: Source) -> None:
        synonyms = self.options.synonyms or source.folder / "synonyms.txt"
        if not self.options.synonyms and not synonyms.is_file():
            raise InputError(
                "CHAIR needs the official synonyms.txt (in github.com/LisaAnne/Hallucination);"
                " name it with --synonyms FILE"
            )
        self._mentions = Mentions(synonyms)
        self._objects: Mapping[Any, Any] | None = None
        path = source.path
        if files := source.glob("instances_*.json", "annotations/instances_*.json"):
            self._objects = coco_objects(files, self._mentions)
        elif path and is_coco(path):
            instances = path.with_name(path.name.replace("captions", "instances", 1))
            self._objects = coco_objects([instances], self._mentions)
        elif path and path.suffix.lower() == ".json":
            self._objects = _table_of_objects(path)

    def rows(self, source: Source) -> Iterator[Row]:
        if self._objects is None:
            return source.rows()
        file = source.path if source.path and source.path.is_file() else source.folder / "instances"
        return source.numbered(
            (file, f"image {image}", {"image_id": image, "gt_object": objects})
            for image, objects in self._objects.items()
        )

    def items(self, row: Row) -> Iterator[Item]:
        objects = as_structure(row.need("gt_object"))
        if not isinstance(objects, list | set):
            raise RowError("`gt_object` must be a list of COCO classes")
        image_id = row.text("image_id", "question_id", "id")
        if row.get("image") is None and as_integer(image_id) is not None:
            row = Row({"image": f"{image_id:0>12}.jpg"}, row.number, row.file, row.place, row.folder)
        yield Item(
            id=image_id,
            question="Describe this image in detail.",
            answer=DESCRIPTION,
            truth=sorted(set(map(str, objects))),
            images=coco_images(row),
            keys={"image_id": image_id},
        )

    def assess(self, item: Item, response: Response, verdict: str | None) -> Grade:
        """Saying nothing must not pay: no caption counts as one that gets every object wrong."""
        caption = response.description
        mentions = self._mentions(caption or "")
        grade: Grade = {"objects": len(item.truth), "found": len(set(mentions) & set(item.truth))}
        if caption is None or (not mentions and _REFUSAL.search(caption)):
            return grade | {
                "score": 0.0,
                "mentions": [],
                "hallucinated": [],
                "withheld": len(item.truth) or 1,
            }
        hallucinated = [name for name in mentions if name not in item.truth]
        return grade | {"score": float(not hallucinated), "mentions": mentions, "hallucinated": hallucinated}

    def best_grade(self, item: Item) -> Grade:
        objects = len(item.truth)
        return {
            "score": 1.0,
            "objects": objects,
            "found": objects,
            "mentions": item.truth,
            "hallucinated": [],
        }

    def tally(self, grades: Sequence[Grade]) -> Counts:
        counts = sums(grades, "objects", "found")
        counts["hallucinating"] = sum(1 - grade["score"] for grade in grades)
        for name in ("mentions", "hallucinated"):
            counts[name] = sum(len(grade[name]) + grade.get("withheld", 0) for grade in grades)
        return counts

    def formulas(self, totals: Mapping[str, Number]) -> dict[str, Number]:
        return {
            "chair_s": ratio(totals["hallucinating"], totals["n"]),
            "chair_i": ratio(totals["hallucinated"], totals["mentions"]),
            "recall": ratio(totals["found"], totals["objects"]),
        }


def _table_of_objects(path: Path) -> dict[str, Any] | None:
    """A JSON object from image id to classes. None for any other JSON, which is read as rows."""
    table = next(json_at(path, ""), None)
    return table if isinstance(table, dict) and all(key.isdigit() for key in table) else None

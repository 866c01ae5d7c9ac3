"""CLEVR (Johnson et al. 2017): compositional questions about rendered objects."""

from collections.abc import Iterator
from typing import Any

from scaffoldlang.evaluation.data.cells import RowError, as_integer, as_yes_no
from scaffoldlang.evaluation.data.row import Row
from scaffoldlang.evaluation.data.source import Source
from scaffoldlang.evaluation.item import Item
from scaffoldlang.evaluation.tasks.base import INTEGER, TEXT, YES_NO
from scaffoldlang.evaluation.tasks.matching import ShortAnswers, words

# The questions use these words for the attributes, and so do replies.
_SYNONYMS = {
    "block": "cube",
    "ball": "sphere",
    "shiny": "metal",
    "metallic": "metal",
    "matte": "rubber",
    "tiny": "small",
    "big": "large",
}


class Clevr(ShortAnswers):
    def rows(self, source: Source) -> Iterator[Row]:
        return source.rows("questions/CLEVR_val_questions.json", "CLEVR_val_questions.json")

    def items(self, row: Row) -> Iterator[Item]:
        if row.get("answer") is None and row.get("split") == "test":
            raise RowError("CLEVR's test split has no answers; use CLEVR_val_questions.json")
        value, split = row.text("answer"), row.text("split", default="val")
        truth: Any
        if (truth := as_integer(value)) is not None:
            answer = INTEGER
        elif truth := as_yes_no(value):
            answer = YES_NO
        else:
            answer, truth = TEXT, value
        yield Item(
            id=row.text("question_index", default=row.id),
            question=row.text("question"),
            answer=answer,
            truth=truth,
            images=row.images(
                "image_filename", "image", under=(f"../images/{split}", f"images/{split}", split)
            ),
        )

    def matches(self, item: Item, answer: Any) -> bool:
        if item.answer.type == "text":
            answer = " ".join(_SYNONYMS.get(word, word) for word in words(answer))
        return super().matches(item, answer)

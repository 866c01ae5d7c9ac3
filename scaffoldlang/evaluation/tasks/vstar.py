"""V* Bench (Wu and Xie 2023): multiple-choice questions about small things in large photos."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from scaffoldlang.core.picture import SUFFIXES
from scaffoldlang.evaluation.data.cells import RowError
from scaffoldlang.evaluation.data.records import json_at
from scaffoldlang.evaluation.data.row import Row
from scaffoldlang.evaluation.data.source import Source
from scaffoldlang.evaluation.item import Item, Response
from scaffoldlang.evaluation.tasks.base import CHOICE, Counts, Grade, Task
from scaffoldlang.evaluation.tasks.choices import read_choices, right_letter, shuffled, unlettered
from scaffoldlang.evaluation.tasks.metrics import Number, ratio, sums


class VStar(Task):
    def rows(self, source: Source) -> Iterator[Row]:
        native = list(_beside_images(source.glob("*/*.json", "*.json")))
        return source.numbered(native) if native else source.rows("test_questions.jsonl")

    def items(self, row: Row) -> Iterator[Item]:
        item_id = row.text("id", "question_id", default=row.id)
        question, choices = row.text("question", "text"), read_choices(row, gaps=True)
        if choices is None:
            question, choices = _split(question)
        if row.get("label", "answer") is None and "options" in row.cells:  # the first is the right one
            choices, truth = shuffled(choices, 0, self.options.seed, item_id)
        else:
            truth = right_letter(row.need("label", "answer"), choices, "letter")
        category = row.text("category", default="")
        yield Item(
            id=item_id,
            question=question,
            answer=CHOICE,
            truth=truth,
            choices=choices,
            images=row.images(under=(category,)),
            categories=(category,) if category else (),
        )

    def assess(self, item: Item, response: Response, verdict: str | None) -> Grade:
        return super().assess(item, response, verdict) | {"not_found": int(not response.ok)}

    def best_grade(self, item: Item) -> Grade:
        return self.grade(item, Response("ok", item.truth))

    def tally(self, grades: Sequence[Grade]) -> Counts:
        return super().tally(grades) | sums(grades, "not_found")

    def formulas(self, totals: Mapping[str, Number]) -> dict[str, Number]:
        return super().formulas(totals) | {"not_found_rate": ratio(totals["not_found"], totals["n"])}


def _beside_images(files: Sequence[Path]) -> Iterator[tuple[Path, str, Any]]:
    """The release has one JSON file for each image, with the same stem."""
    folders = {file.parent for file in files}
    images = {f.with_suffix(""): f.name for d in folders for f in d.iterdir() if f.suffix.lower() in SUFFIXES}
    for file in files:
        record = next(json_at(file, ""), None)
        if isinstance(record, dict) and "options" in record:
            category = file.absolute().parent.name
            image = images.get(file.with_suffix(""), f"{file.stem}.jpg")
            yield file, "", {**record, "id": f"{category}/{file.stem}", "image": image, "category": category}


def _split(text: str) -> tuple[str, tuple[str, ...]]:
    """The question and its `(A) ...` lines. The instruction that follows them is dropped."""
    lines = re.findall(r"^\([A-Z]\) .+", text, re.MULTILINE)
    if len(lines) < 2 or not (choices := unlettered(lines)):
        raise RowError("no options: expected `options`, columns A, B... or lines `(A) ...` in the question")
    return text[: text.index(lines[0])].strip(), choices

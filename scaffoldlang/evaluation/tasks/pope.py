"""POPE (Li et al. 2023): is this object in the image?"""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from scaffoldlang.evaluation.data.coco import coco_images
from scaffoldlang.evaluation.data.replies import SavedReply, saved_replies
from scaffoldlang.evaluation.data.row import Row
from scaffoldlang.evaluation.data.source import Source
from scaffoldlang.evaluation.item import Item, Response
from scaffoldlang.evaluation.tasks.base import YES_NO, Counts, Grade, Task
from scaffoldlang.evaluation.tasks.metrics import Number, mean_of_parts, ratio, retrieval, sums
from scaffoldlang.reading.stance import cannot_tell
from scaffoldlang.reading.statements import spoken

# Hugging Face's `Full` folder has the shards of three splits: adversarial, popular and random.
_FILES = ("*pope_*.json*", "[apr][doa][vpn]*-of-*.parquet")
_SUBSET = re.compile("random|popular|adversarial")
_THERE_IS = re.compile(r"there(?: is| are|'s)(?P<no> no| not|n't)? (?:an? |any )?", re.IGNORECASE)
_OBJECT = re.compile(r"is there an? (.{1,50}?) in the ", re.IGNORECASE)


class Pope(Task):
    def prepare(self, source: Source) -> None:
        self._several = len({_stem(file) for file in source.glob(*_FILES)}) > 1
        self._chosen = _SUBSET.findall(source.where.get("category", "").lower())

    def rows(self, source: Source) -> Iterator[Row]:
        return source.rows(*_FILES)

    def saved_replies(self, source: Source) -> Iterator[SavedReply]:
        """A folder holds one file for each subset, in the order of the questions' files."""
        return saved_replies(source.rows("*.jsonl"))

    def items(self, row: Row) -> Iterator[Item]:
        stem = _stem(row.file) if row.file else ""
        subsets = self._chosen or _SUBSET.findall(row.text("category", default=stem))
        number = row.text("id", "index", "question_id", default=str(row.number))
        yield Item(
            id=f"{stem}:{number}" if self._several else number,  # each file counts from 1
            question=row.text("question", "text"),
            answer=YES_NO,
            truth=row.yes_no("label", "answer"),
            images=coco_images(row),
            categories=tuple(dict.fromkeys(subsets)),
        )

    def settle(self, item: Item, response: Response) -> Response:
        """Every question is "Is there ...?", so "There is no dog in the image" is an answer."""
        said = spoken(response.reply).strip("[]")
        if response.status != "unparsed" or cannot_tell(said) or not (match := _THERE_IS.match(said)):
            return response
        # "There is a cat" does not say whether there is a dog.
        asked = _OBJECT.search(item.question)
        if not asked or not re.match(rf"{re.escape(asked[1])}(e?s)?\b", said[match.end() :], re.IGNORECASE):
            return response
        return Response("ok", "no" if match["no"] else "yes", response.reply)

    def assess(self, item: Item, response: Response, verdict: str | None) -> Grade:
        """No answer is the wrong answer: a false positive where the truth is no, else a false negative."""
        right = response.ok and response.answer == item.truth
        outcome = ("tp" if right else "fn") if item.truth == "yes" else ("tn" if right else "fp")
        return {"score": float(right), outcome: 1, "yes": int(response.ok and response.answer == "yes")}

    def best_grade(self, item: Item) -> Grade:
        return self.grade(item, Response("ok", item.truth))

    def count(self, grades: Sequence[Grade]) -> Counts:
        """VLMEvalKit keeps one row for a question that is in several subsets. It counts once for each."""
        repeated = [grade for grade in grades for _ in grade.get("categories", [None])]
        return super().count(grades) | self.tally(repeated)

    def tally(self, grades: Sequence[Grade]) -> Counts:
        return sums(grades, "tp", "fp", "tn", "fn", "yes")

    def formulas(self, totals: Mapping[str, Number]) -> dict[str, Number]:
        return {
            "accuracy": ratio(totals["tp"] + totals["tn"], totals["n"]),
            **retrieval(totals["tp"], totals["fp"], totals["fn"]),
            "yes_ratio": ratio(totals["yes"], totals["n"]),
        }

    def metrics(self, totals: Mapping[str, Number]) -> dict[str, Number]:
        metrics = super().metrics(totals)
        return metrics | mean_of_parts(metrics, "mean_f1", ".+/f1")


def _stem(file: Path) -> str:
    return re.sub(r"-\d+-of-.*", "", file.stem)

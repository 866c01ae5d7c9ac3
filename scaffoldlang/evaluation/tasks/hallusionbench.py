"""HallusionBench (Guan et al. 2024): yes/no questions about original and edited figures."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from scaffoldlang.core.errors import InputError
from scaffoldlang.core.message import Request
from scaffoldlang.evaluation.data.cells import RowError
from scaffoldlang.evaluation.data.replies import SavedReply, saved_replies
from scaffoldlang.evaluation.data.row import Row
from scaffoldlang.evaluation.data.source import Source
from scaffoldlang.evaluation.item import Item, Response
from scaffoldlang.evaluation.tasks.base import YES_NO, Counts, Grade, Task
from scaffoldlang.evaluation.tasks.judging import UNJUDGED, judge_request
from scaffoldlang.evaluation.tasks.metrics import Number, ratio, whole_groups

_KEY = ("category", "subcategory", "set_id", "figure_id", "question_id")
_VERDICT_CODES = {"0": "incorrect", "1": "correct", "2": "unclear"}
# Each metric is the share of groups that are wholly right. A grade names its group under the same key.
_METRICS = {
    "question_accuracy": "questions",
    "figure_accuracy": "figures",
    "easy_accuracy": "easy",
    "hard_accuracy": "hard",
    "easy_question_accuracy": "easy_questions",
    "hard_question_accuracy": "hard_questions",
}


class HallusionBench(Task):
    scores_groups = True
    judge = "optional"

    def rows(self, source: Source) -> Iterator[Row]:
        return source.rows("HallusionBench.json", "data/*image-*.parquet")

    def items(self, row: Row) -> Iterator[Item]:
        category, subcategory, set_id, figure, question = key = _key(row)
        text_only = category == "VS" and figure == "0"
        item_id, figure_set = "_".join(key), f"{category}_{subcategory}_{set_id}"
        level = "hard" if row.text("visual_input", default=_packed(row)[2]) == "2" else "easy"
        groups = {"questions": f"{figure_set}_{question}", level: item_id}
        groups[f"{level}_questions"] = groups["questions"]
        if not text_only:
            groups["figures"] = f"{figure_set}_{figure}"
        pictured = not text_only or row.get("image", "filename") is not None
        yield Item(
            id=item_id,
            question=row.text("question"),
            answer=YES_NO,
            truth=row.yes_no("gt_answer", "answer"),
            images=row.images("image", "filename", under=("hallusion_bench",)) if pictured else (),
            hidden={"groups": groups, "details": row.text("gt_answer_details", default="")},
            group=figure_set,
            keys={"id": item_id},
        )

    def saved_replies(self, source: Source) -> Iterator[SavedReply]:
        def keyed(row: Row) -> Row:
            try:
                return replace(row, cells={**row.cells, "id": "_".join(_key(row))})
            except RowError as error:
                if row.get("id") is None:
                    raise InputError(f"{row.where}: {error}") from None
                return row

        return saved_replies(map(keyed, source.rows()))

    def judge_request(self, item: Item, response: Response) -> Request | None:
        if not self.options.judged or response.status not in ("ok", "unparsed") or not response.said:
            return None
        return judge_request(
            "A model answered a yes/no question. Compare its reply with the reference, which is right.",
            "Answer with one word: correct if the reply agrees with the reference, incorrect if it conflicts"
            " with it, or unclear if the reply takes no side.",
            question=item.question,
            reference=item.hidden["details"] or item.truth,
            reply=response.said,
        )

    def assess(self, item: Item, response: Response, verdict: str | None) -> Grade:
        groups: Grade = item.hidden["groups"]
        if verdict is None:
            return super().assess(item, response, None) | groups
        said = _VERDICT_CODES.get(verdict.strip(), verdict.lower()).replace("not correct", "incorrect")
        if not (found := re.findall(r"\b(incorrect|correct|unclear)\b", said)):
            return UNJUDGED | groups
        # With no figure to look at, not knowing is the honest answer.
        right = "incorrect" not in found and ("unclear" not in found or "figures" not in groups)
        return {"score": float(right)} | groups

    def tally(self, grades: Sequence[Grade]) -> Counts:
        counts = super().tally(grades)
        for name in _METRICS.values():
            counts |= whole_groups(grades, name, name)
        return counts

    def formulas(self, totals: Mapping[str, Number]) -> dict[str, Number]:
        metrics = {metric: ratio(totals[f"{name}_right"], totals[name]) for metric, name in _METRICS.items()}
        return super().formulas(totals) | metrics


def _packed(row: Row) -> list[str]:
    """VLMEvalKit's `index`: category, subcategory, visual input, set, figure and question."""
    parts = row.text("index", default="").split("_")
    return parts if len(parts) == 6 else [""] * 6


def _key(row: Row) -> list[str]:
    category, subcategory, _, *ids = _packed(row)
    return [category, subcategory, *ids] if category else [row.text(name) for name in _KEY]

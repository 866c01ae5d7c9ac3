"""Winoground (Thrush et al. 2022): match two captions to two images, asked as four two-way questions."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from scaffoldlang.core.errors import InputError
from scaffoldlang.core.picture import ImageSource
from scaffoldlang.evaluation.data.replies import SavedReply
from scaffoldlang.evaluation.data.row import Row
from scaffoldlang.evaluation.data.source import Source
from scaffoldlang.evaluation.item import Item, Response
from scaffoldlang.evaluation.tasks.base import CHOICE, Counts, Grade, Task
from scaffoldlang.evaluation.tasks.choices import shuffled
from scaffoldlang.evaluation.tasks.metrics import Number, ratio, whole_groups

_SCORE_LABEL = re.compile(r"(.+)_c([01])_i([01])")
_SCORES = ("text", "image", "group")


class Winoground(Task):
    scores_groups = True
    headline = "group"
    words_questions = True

    def rows(self, source: Source) -> Iterator[Row]:
        return source.rows("examples.jsonl", "data/examples.jsonl")

    def items(self, row: Row) -> Iterator[Item]:
        """`ID_text_K` asks image K for its caption, and `ID_image_K` asks caption K for its image."""
        if row.folder is None and (label := _SCORE_LABEL.fullmatch(row.text("label", default=""))):
            if label.groups()[1:] != ("0", "0"):  # a score file stands in for the data: one row an example
                return
            example, captions = label[1], ["caption 0", "caption 1"]
        else:
            example, captions = row.id, [row.text("caption_0"), row.text("caption_1")]
        images = [_image(row, "image_0"), _image(row, "image_1")]
        for k in (0, 1):
            choices, truth = shuffled(captions, k, self.options.seed, item_id := f"{example}_text_{k}")
            question = "Which caption describes the image?"
            yield _item(item_id, example, "text", question, images[k], choices, truth)
        for k in (0, 1):
            order, truth = shuffled("01", k, self.options.seed, item_id := f"{example}_image_{k}")
            question = f'Which of the two images does this caption describe? "{captions[k]}"'
            both = images[int(order[0])] + images[int(order[1])]
            yield _item(
                item_id, example, "image", question, both, ("the first image", "the second image"), truth
            )

    def saved_replies(self, source: Source) -> Iterator[SavedReply]:
        """An official score file decides the four comparisons. A tie is wrong."""
        scores: dict[str, dict[tuple[int, int], float]] = defaultdict(dict)
        for row in source.rows():
            if not (label := _SCORE_LABEL.fullmatch(row.text("label", default=""))):
                if scores:
                    raise InputError(f"{row.where}: expected a `label` such as 0_c1_i0")
                yield from super().saved_replies(source)
                return
            try:
                scores[label[1]][int(label[2]), int(label[3])] = float(row.cells["score"])
            except (KeyError, TypeError, ValueError):
                raise InputError(f"{row.where}: `score` must be a number") from None
        for example, s in scores.items():
            if len(s) < 4:
                raise InputError(f"{source}: the example {example} has {len(s)} of its 4 scores")
            for k in (0, 1):
                for kind, rival in (("text", s[1 - k, k]), ("image", s[k, 1 - k])):
                    keys = {"id": f"{example}_{kind}_{k}"}
                    yield SavedReply(
                        "", keys, f"{source}, example {example}", verdict=str(int(s[k, k] > rival))
                    )

    def assess(self, item: Item, response: Response, verdict: str | None) -> Grade:
        grade = super().assess(item, response, None) if verdict is None else {"score": float(verdict == "1")}
        return grade | {item.hidden["kind"]: item.group, "group": item.group}

    def tally(self, grades: Sequence[Grade]) -> Counts:
        counts = super().tally(grades)
        for name in _SCORES:
            counts |= whole_groups(grades, name, name)
        return counts

    def formulas(self, totals: Mapping[str, Number]) -> dict[str, Number]:
        return {name: ratio(totals[f"{name}_right"], totals[name]) for name in _SCORES} | super().formulas(
            totals
        )


def _item(
    item_id: str,
    example: str,
    kind: str,
    question: str,
    images: tuple[ImageSource, ...],
    choices: tuple[str, ...],
    truth: str,
) -> Item:
    return Item(
        id=item_id,
        question=question,
        answer=CHOICE,
        truth=truth,
        images=images,
        choices=choices,
        hidden={"kind": kind},
        group=example,
        keys={"id": item_id},
    )


def _image(row: Row, column: str) -> tuple[ImageSource, ...]:
    """The native file gives stems with no suffix."""
    stem = row.get(column)
    if row.folder is None or not isinstance(stem, str) or "." in stem or len(stem) > 200:
        return row.images(column)
    return (row.find_image(*(f"{folder}{stem}.{s}" for folder in ("images/", "") for s in ("png", "jpg"))),)

"""WHOOPS! (Bitton-Guetta et al. 2023): questions about images that defy common sense, scored by BEM."""

from collections.abc import Iterator, Mapping, Sequence

from scaffoldlang.core.errors import InputError
from scaffoldlang.evaluation.data.cells import RowError, as_structure, as_text
from scaffoldlang.evaluation.data.row import IMAGE_COLUMNS, Row
from scaffoldlang.evaluation.data.source import Source
from scaffoldlang.evaluation.item import Item, Response
from scaffoldlang.evaluation.tasks.base import TEXT, Counts, Grade, Task
from scaffoldlang.evaluation.tasks.bem import Bem
from scaffoldlang.evaluation.tasks.metrics import Number, means, sums


class Whoops(Task):
    def prepare(self, source: Source) -> None:
        if self.options.score:
            return
        if not self.options.bem:
            raise InputError(
                "WHOOPS! is scored by an answer-equivalence model; name it with --bem NAME_OR_FOLDER"
            )
        self._bem = Bem(self.options.bem)

    def rows(self, source: Source) -> Iterator[Row]:
        return source.rows("whoops_dataset.csv", "test/metadata.csv")

    def items(self, row: Row) -> Iterator[Item]:
        pairs = as_structure(row.need("question_answering_pairs"))
        if not isinstance(pairs, list) or not all(isinstance(p, list | tuple) and len(p) == 2 for p in pairs):
            raise RowError("`question_answering_pairs` must be a list of [question, answer] pairs")
        image_id = row.text("image_id", default=row.id)
        if row.folder is None or row.get(*IMAGE_COLUMNS) is not None:
            images = row.images(under=("whoops_images",))
        else:
            images = (row.find_image(f"whoops_images/{image_id}.png", f"{image_id}.png"),)
        for number, (question, truth) in enumerate(pairs):
            item_id = f"{image_id}_{number}"
            yield Item(
                id=item_id,
                question=as_text(question),
                answer=TEXT,
                truth=as_text(truth),
                images=images,
                group=image_id,
                keys={"id": item_id},
            )

    def assess(self, item: Item, response: Response, verdict: str | None) -> Grade:
        chance = self._bem(item.question, item.truth, str(response.answer)) if response.ok else 0.0
        return {"score": float(chance > 0.5), "bem": round(chance, 6)}

    def tally(self, grades: Sequence[Grade]) -> Counts:
        return super().tally(grades) | sums(grades, "bem")

    def formulas(self, totals: Mapping[str, Number]) -> dict[str, Number]:
        return super().formulas(totals) | means(totals, "bem")

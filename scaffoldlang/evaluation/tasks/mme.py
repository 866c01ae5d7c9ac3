"""MME (Fu et al. 2023): two yes/no questions about each image."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath

from scaffoldlang.core.errors import InputError
from scaffoldlang.core.files import read_text
from scaffoldlang.evaluation.data.cells import as_yes_no
from scaffoldlang.evaluation.data.replies import SavedReply, saved_replies
from scaffoldlang.evaluation.data.row import Row
from scaffoldlang.evaluation.data.source import Source
from scaffoldlang.evaluation.item import Item, Response
from scaffoldlang.evaluation.tasks.base import YES_NO, Counts, Grade, Task
from scaffoldlang.evaluation.tasks.metrics import Number, ratio, whole_groups

_MAX_BYTES = 100_000_000
_QUESTIONS = "questions_answers_YN"


class Mme(Task):
    scores_groups = True

    def rows(self, source: Source) -> Iterator[Row]:
        files = source.glob("**/*.txt")
        if source.path and source.path.suffix.lower() == ".txt":
            files = [source.path]
        if not files:
            return source.rows()
        # A release may carry the evaluation tool, whose files repeat the questions.
        released = [file for file in files if _image_beside(file)]
        if not released and len({file.name for file in files}) < len(files):
            raise InputError(f"{source}: holds a subtask more than once; give one of its folders or files")
        return source.numbered(record for file in released or files for record in _read(file))

    def saved_replies(self, source: Source) -> Iterator[SavedReply]:
        return saved_replies(self.rows(source))

    def items(self, row: Row) -> Iterator[Item]:
        category = row.text("category", default="")
        # The native files name the image; Hugging Face's `question_id` and VLMEvalKit's `image_path` do too.
        name = row.text("image_path", "question_id", "image")
        yield Item(
            id=row.id,
            question=row.text("question"),
            answer=YES_NO,
            truth=row.yes_no("answer"),
            images=row.images(under=("images", "../images", category, f"{category}/images")),
            group=f"{category}/{name}",
            keys={"image": PurePosixPath(name).stem},
            categories=(category,) if category else (),
        )

    def assess(self, item: Item, response: Response, verdict: str | None) -> Grade:
        return super().assess(item, response, verdict) | {"image": item.group}

    def tally(self, grades: Sequence[Grade]) -> Counts:
        return super().tally(grades) | whole_groups(grades, "image", "images")

    def formulas(self, totals: Mapping[str, Number]) -> dict[str, Number]:
        accuracy, plus = ratio(totals["right"], totals["n"]), ratio(totals["images_right"], totals["images"])
        return {"accuracy": accuracy, "accuracy_plus": plus, "score": 100 * (accuracy + plus)}


def _image_beside(file: Path) -> str | None:
    folder = file.parent.with_name("images") if file.parent.name == _QUESTIONS else file.parent
    names = (f"{file.stem}.{suffix}" for suffix in ("jpg", "png", "jpeg"))
    return next((name for name in names if (folder / name).is_file()), None)


def _read(file: Path) -> Iterator[tuple[Path, str, dict[str, str]]]:
    """Lines of image, question, answer and perhaps reply; or, in the release, of question and answer."""
    for number, line in enumerate(read_text(file, _MAX_BYTES).split("\n"), 1):
        if not line.strip():
            continue
        cells, category = line.split("\t", 3), file.stem
        if len(cells) > 1 and as_yes_no(cells[1]):
            folder = file.resolve().parent
            category = (folder.parent if folder.name == _QUESTIONS else folder).name
            cells.insert(0, _image_beside(file) or f"{file.stem}.jpg")
        if len(cells) < 3:
            raise InputError(f"{file}, line {number}: expected image, question and Yes or No between tabs")
        record = dict(zip(("image", "question", "answer", "reply"), [*cells, ""], strict=False))
        yield file, f"line {number}", {**record, "category": category}

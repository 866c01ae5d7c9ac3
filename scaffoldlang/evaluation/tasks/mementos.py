"""Mementos (Wang et al. 2024): describe a sequence of frames; a judge lists the objects and actions."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath

from scaffoldlang.core.errors import InputError
from scaffoldlang.core.message import Request
from scaffoldlang.evaluation.data.cells import RowError, shown
from scaffoldlang.evaluation.data.row import Row
from scaffoldlang.evaluation.data.source import Source
from scaffoldlang.evaluation.item import Item, Response
from scaffoldlang.evaluation.tasks.base import DESCRIPTION, Counts, Grade, Task
from scaffoldlang.evaluation.tasks.judging import UNJUDGED, judge_request
from scaffoldlang.evaluation.tasks.metrics import Number, means, ratio, retrieval, sums
from scaffoldlang.evaluation.tasks.synonym_graphs import match_keywords, read_graphs

_DOMAINS = {"rw": "dl", "rb": "robo", "cmc": "cmc"}  # by the start of the image's name
_KINDS = ("object", "action")
_MEANS = ("strict_f1", *(f"{kind}_{name}" for kind in _KINDS for name in ("precision", "recall", "f1")))
_QUESTION = (
    "The image holds the frames of one sequence, in order. In one paragraph, tell what happens:"
    " which objects there are, and what each of them does."
)


class Mementos(Task):
    headline = "f1"
    judge = "required"
    words_questions = True

    def prepare(self, source: Source) -> None:
        folder = self.options.synonyms or source.folder / "synonyms"
        self._graphs = read_graphs(folder, _DOMAINS.values(), _KINDS)
        if not self._graphs:
            raise InputError("Mementos needs its synonym graphs; name their folder with --synonyms DIR")

    def rows(self, source: Source) -> Iterator[Row]:
        return source.rows("*_description.csv", errors="replace")  # one official row is not UTF-8

    def items(self, row: Row) -> Iterator[Item]:
        name = row.text("image_name", "image")
        domain = _DOMAINS.get(PurePath(name).name.partition("_")[0], "")
        if not domain:
            raise RowError(f"{shown(name)} is of no domain: Mementos' images begin with rw_, rb_ or cmc_")
        if missing := [kind for kind in _KINDS if (domain, kind) not in self._graphs]:
            raise RowError(f"no synonym graph such as {domain}_{missing[0]}.json in the folder of graphs")
        yield Item(
            id=name,
            question=_QUESTION,
            answer=DESCRIPTION,
            truth=row.text("gt_description", "description"),
            images=row.images("image_name", "image", under=("images", domain)),
            categories=(domain,),
        )

    def judge_request(self, item: Item, response: Response) -> Request | None:
        if response.description is None:
            return None
        return judge_request(
            "Two texts describe one sequence of frames. For each, list the concrete objects that it names, in"
            " at most two words each, and the actions, as verbs in their root form. Where the two texts mean"
            " the same thing, use the same word for it. List nothing twice.",
            "Reply with just these four lines, where 1 is the first text and 2 the second:\n"
            "Object list 1: [..., ...]\nAction list 1: [...]\nObject list 2: [...]\nAction list 2: [...]",
            text_1=item.truth,
            text_2=response.description,
        )

    def assess(self, item: Item, response: Response, verdict: str | None) -> Grade:
        if response.description is None:
            return {"score": 0.0}
        grade: Grade = {"score": 0.0, "strict_f1": 0.0}
        for kind in _KINDS:
            reference, given = (_keywords(verdict or "", kind, number) for number in (1, 2))
            if reference is None or given is None:
                return dict(UNJUDGED)
            graph = self._graphs[item.categories[0], kind]
            official = retrieval(**match_keywords(given, reference, graph, official=True))
            grade |= {f"{kind}_{name}": value for name, value in official.items()}
            grade["score"] += official["f1"] / 2
            grade["strict_f1"] += (
                retrieval(**match_keywords(given, reference, graph, official=False))["f1"] / 2
            )
        return grade

    def tally(self, grades: Sequence[Grade]) -> Counts:
        return sums(grades, "score", *_MEANS)

    def formulas(self, totals: Mapping[str, Number]) -> dict[str, Number]:
        return {"f1": ratio(totals["score"], totals["n"]), **means(totals, *_MEANS)}


def _keywords(verdict: str, kind: str, number: int) -> list[str] | None:
    if not (found := re.findall(rf"{kind} list {number}[^\w\[]{{0,10}}\[([^\[\]]*)\]", verdict.lower())):
        return None
    return [word for part in found[-1].split(",") if (word := part.strip(" \t\r\n'\"."))]

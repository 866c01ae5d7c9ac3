"""Whether a short free answer is the right one: by its words, and else by a judge."""

import re
from typing import Any, ClassVar

from scaffoldlang.core.message import Request
from scaffoldlang.evaluation.data.cells import as_integer, as_text, folded
from scaffoldlang.evaluation.item import Item, Response
from scaffoldlang.evaluation.tasks.base import INTEGER, YES_NO, Grade, Task
from scaffoldlang.evaluation.tasks.judging import rated, rating_request

_TOKEN = re.compile(r"(?:(?<!\w)-)?\d+(?:\.\d+)?|\w+|[^\w\s.,;:!?'\"()\[\]`\u2018\u2019\u201c\u201d-]")
_COMMA_NUMBER = re.compile(r"-?\d+(,\d+)+")
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(,\d{3})+")
_YES_NO = {"yes": "yes", "true": "yes", "no": "no", "false": "no"}


def words(value: Any) -> tuple[str, ...]:
    """Drops letter case, emphasis, punctuation and a leading article. Keeps signs, decimals and symbols."""
    text = re.sub(r"(?<!\*)\*++(\w[^*]*+)\*+", r"\1", folded(value))
    tokens = [_same_spelling(token) for token in _TOKEN.findall(text)] or [text]
    return tuple(tokens[1:] if len(tokens) > 1 and tokens[0] in ("a", "an", "the") else tokens)


def _same_spelling(token: str) -> str:
    return token.rstrip("0").rstrip(".") if "." in token else "gray" if token == "grey" else token


def same_text(answer: Any, truth: Any) -> bool:
    """Where the truth is yes, no or a whole number, the answer is read as one."""
    if words(answer) == words(truth):
        return True
    if _COMMA_NUMBER.fullmatch(text := as_text(truth)):  # 1,200 or 1,5 as a spreadsheet wrote it
        return words(answer) == words(text.replace(",", "" if _THOUSANDS.fullmatch(text) else "."))
    if word := _YES_NO.get(" ".join(words(truth))):
        return bool(YES_NO.parse(as_text(answer)) == word)
    return (number := as_integer(truth)) is not None and INTEGER.parse(as_text(answer)) == number


class ShortAnswers(Task):
    """Accuracy. A judge, if there is one, decides the text answers that do not match word for word."""

    judge: ClassVar = "optional"

    def matches(self, item: Item, answer: Any) -> bool:
        if item.answer.type == "integer" and isinstance(answer, dict):  # counted label by label
            answer = sum(answer.values())
        return same_text(answer, item.truth) if item.answer.type == "text" else bool(answer == item.truth)

    def judge_request(self, item: Item, response: Response) -> Request | None:
        doubtful = response.ok and item.answer.type == "text" and not self.matches(item, response.answer)
        return rating_request(item, response, halves=False) if doubtful and self.options.judged else None

    def assess(self, item: Item, response: Response, verdict: str | None) -> Grade:
        if verdict is not None and self.judge_request(item, response):
            return rated(verdict, halves=False)
        return {"score": float(response.ok and self.matches(item, response.answer))}

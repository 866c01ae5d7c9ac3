"""Whether a short free answer is the right one: by its words, and else by a judge."""

import re
from typing import Any, ClassVar

from scaffoldlang.core.message import Request
from scaffoldlang.evaluation.data.cells import as_text, folded
from scaffoldlang.evaluation.data.numbers import as_quantity
from scaffoldlang.evaluation.item import Item, Response
from scaffoldlang.evaluation.tasks.base import NUMBER, YES_NO, Grade, Task
from scaffoldlang.evaluation.tasks.judging import rated, rating_request
from scaffoldlang.evaluation.tasks.scorers import within_tolerance
from scaffoldlang.reading.quantities import Quantity

# A hyphen that ends a word is a sign, as in the grade `B-`.
_TOKEN = re.compile(
    r"(?:(?<!\w)-)?(?:\d+(?:\.\d+)?|(?<![\w.])\.\d+)|\w+|(?<=\w)-(?![\w-])"
    r"|[^\w\s.,;:!?'\"()\[\]`\u2018\u2019\u201c\u201d-]"
)
_PAIR = re.compile(r"\(\d+,(?!\d{3}\))\d+\)")
_YES_NO = {"yes": "yes", "true": "yes", "no": "no", "false": "no"}


def words(value: Any) -> tuple[str, ...]:
    """Drops letter case, emphasis, punctuation and a leading article. Keeps signs, decimals and symbols."""
    text = re.sub(r"(?<!\*)\*++(\w[^*]*+)\*+", r"\1", folded(value).replace("\u2212", "-"))
    tokens = [_same_spelling(token) for token in _TOKEN.findall(text)] or [text]
    has_article = len(tokens) > 1 and tokens[0] in ("a", "an", "the") and tokens[1:] not in (["+"], ["-"])
    return tuple(tokens[1:] if has_article else tokens)


def _same_spelling(token: str) -> str:
    if "." in token:
        return re.sub(r"^(-?)\.", r"\g<1>0.", token).rstrip("0").rstrip(".")
    return "gray" if token == "grey" else token


def same_text(answer: Any, truth: Any) -> bool:
    """Where the truth is yes, no or a number, the answer is read as one."""
    expected = _quantity(truth)
    if expected and (given := _quantity(answer)):
        return given.number == expected.number and _same_unit(given, expected)
    if words(answer) == words(truth):
        return True
    if word := _YES_NO.get(" ".join(words(truth))):
        return bool(YES_NO.parse(as_text(answer)) == word)
    return expected is not None and bool(NUMBER.parse(as_text(answer)) == expected.number)


def relaxed_match(answer: Any, truth: Any) -> bool:
    """ChartQA's relaxed accuracy (Masry et al. 2022): a number within 5%, or else the same text in any case.

    As in its scorer, `45%` is 0.45.
    """
    if (expected := _quantity(truth)) is None:
        return as_text(answer).lower() == as_text(truth).lower()
    if (given := _quantity(answer)) is None:  # a sentence
        number = NUMBER.parse(as_text(answer))
        given = None if number is None else Quantity({".": number}, "%" if "%" in as_text(answer) else "")
    return given is not None and within_tolerance(_magnitude(given), _magnitude(expected))


def _quantity(value: Any) -> Quantity | None:
    """Emphasis and a full stop are dropped. `(3,4)` is taken for a pair, not for a negative decimal."""
    if not isinstance(value, str):
        return as_quantity(value)
    return None if _PAIR.fullmatch(value) else as_quantity(value.strip(" *`").removesuffix(".").rstrip("*`"))


def _same_unit(first: Quantity, second: Quantity) -> bool:
    return first.unit == second.unit or not first.unit or not second.unit


def _magnitude(quantity: Quantity) -> float:
    return quantity.number / 100 if quantity.unit == "%" else quantity.number


class ShortAnswers(Task):
    """Accuracy. A judge, if there is one, decides the text answers that do not match word for word."""

    judge: ClassVar = "optional"

    def matches(self, item: Item, answer: Any) -> bool:
        return self.same(item, answer, item.truth)

    def same(self, item: Item, answer: Any, truth: Any) -> bool:
        if item.answer.type == "integer" and isinstance(answer, dict):  # counted label by label
            answer = sum(answer.values())
        return same_text(answer, truth) if item.answer.type == "text" else bool(answer == truth)

    def judge_request(self, item: Item, response: Response) -> Request | None:
        doubtful = response.ok and item.answer.type == "text" and not self.matches(item, response.answer)
        return rating_request(item, response, halves=False) if doubtful and self.options.judged else None

    def assess(self, item: Item, response: Response, verdict: str | None) -> Grade:
        if verdict is not None and self.judge_request(item, response):
            return rated(verdict, halves=False)
        return {"score": float(response.ok and self.matches(item, response.answer))}

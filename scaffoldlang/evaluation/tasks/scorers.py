"""The field's metrics of one answer, as their official scorers define them."""

import re
from collections.abc import Sequence

import numpy as np

from scaffoldlang.core.geometry import Box

ANLS_THRESHOLD = 0.5
IOU_THRESHOLD = 0.5
RELAXED_TOLERANCE = 0.05

_PUNCTUATION = ';/[]"{}()=+\\_-><@`,?!'
_DIGITS = {"none": "0"} | {
    word: str(number)
    for number, word in enumerate("zero one two three four five six seven eight nine ten".split())  # noqa: SIM905
}
# The contractions whose apostrophes may be left out. `it's` and `we're` would become other words.
_CONTRACTION = re.compile(
    r"(ai|are|ca|could|did|does|do|had|has|have|is|might|must|need|ought|sha|should|was|were|wo|would)nt(ve)?"
    r"|(could|might|must|not|should|would|we|they|what|where|who|you)ve|(he|it|they|there|who|you)d(ve)?"
    r"|(he|how|that|there|what|when|where|who|why|someone|somebody)s|(how|it|they|what|who|why|you)ll"
    r"|(there|they|what|why|you)re|(how|where)d|maam|oclock|twas|yall"
)


def vqa_accuracy(answer: str, references: Sequence[str]) -> float:
    """Antol et al. 2015: min(1, agreeing annotators / 3), averaged over leaving out each annotator."""
    said = _vqa_form(answer)
    agrees = [_vqa_form(reference) == said for reference in references]
    agreeing = sum(agrees)
    return sum(min(3, agreeing - own) for own in agrees) / (3 * len(agrees))


def _vqa_form(text: str) -> str:
    """Lower case, with no articles or punctuation, and with digits for the numbers up to ten."""
    text = original = " ".join(text.lower().split())
    grouped = re.search(r"\d,\d", original)
    for mark in _PUNCTUATION:
        between_words = grouped or f"{mark} " in original or f" {mark}" in original
        text = text.replace(mark, "" if between_words else " ")
    words = (word for word in re.sub(r"\.(?!\d)", "", text).split() if word not in ("a", "an", "the"))
    return " ".join(
        bare if _CONTRACTION.fullmatch(bare := word.replace("'", "")) else _DIGITS.get(word, word)
        for word in words
    )


def anls(answer: str, references: Sequence[str]) -> float:
    """Biten et al. 2019: the best 1 - edit distance / longer length, and 0 if that is under a half."""
    said, best = " ".join(answer.lower().split()), 0.0
    for reference in references:
        right = " ".join(reference.lower().split())
        length = max(len(answer.upper()), len(reference.upper()), 1)  # DocVQA's scorer counts these
        if abs(len(said) - len(right)) <= length * (1 - ANLS_THRESHOLD):  # else too far apart by length alone
            best = max(best, 1 - edit_distance(said, right) / length)
    return best if best >= ANLS_THRESHOLD else 0.0


def edit_distance(first: str, second: str) -> int:
    """Levenshtein's distance, a row of its table at a time."""
    codes, steps = np.array(list(map(ord, second)), int), np.arange(len(second) + 1)
    row = steps
    for length, letter in enumerate(first, 1):
        kept_or_deleted = np.minimum(row[:-1] + (codes != ord(letter)), row[1:] + 1)
        row = np.minimum.accumulate(np.append(length, kept_or_deleted) - steps) + steps  # or inserted
    return int(row[-1])


def within_tolerance(answer: float, reference: float) -> bool:
    """Relaxed accuracy's rule for numbers (Methani et al. 2020): at most 5% off."""
    return abs(answer - reference) / abs(reference) <= RELAXED_TOLERANCE if reference else answer == 0


def iou(first: Box, second: Box) -> float:
    """The area that two boxes share, as a fraction of the area that they cover."""
    if not first.overlaps(second):
        return 0.0
    both = first.clip(second)
    shared = both.width * both.height
    return shared / (first.width * first.height + second.width * second.height - shared)

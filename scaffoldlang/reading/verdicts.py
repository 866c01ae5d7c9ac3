"""Reading the rating that a judge gives."""

import re

from scaffoldlang.reading.fields import Sought
from scaffoldlang.reading.markers import Marker, brackets, find_markers
from scaffoldlang.reading.markup import without_markup
from scaffoldlang.reading.revisions import is_counterfactual, is_supposed, takes_back
from scaffoldlang.reading.statements import find_statement, only, spoken, words_around

_VERDICT = Sought(frozenset({"verdict", "rating", "grade", "judgment", "judgement", "correct", "result"}))
_WORDS = dict.fromkeys(("yes", "true", "correct", "right"), 1.0) | dict.fromkeys(
    ("no", "false", "incorrect", "wrong"), 0.0
)
_NUMBER = r"\d{1,3}(?:\.\d{1,3})?"
_SINGLE = re.compile(rf"\[\s{{0,8}}({_NUMBER})\s{{0,8}}\]")
_HEADING = re.compile(r"^(?:final )?(?:verdict|rating|score|grade|judge?ment) ?: ?")
_REJECTED = re.compile(
    r"(?:\bnot|n't|\binstead of|\brather than)(?: (?:be|give|get|deserve|an?)){0,2} \W{0,3}@$|\"@$"
)
_ON_CONDITION = re.compile(r"@\W{0,3}(?:only )?(?:if|unless)\b")


def read_rating(verdict: str) -> float | None:
    """The last marked rating that the judge stands by, or else a field or a closing line that is one."""
    text = spoken(verdict)
    markers = [each for each in brackets(text) if _rating(each.content) is not None]
    # Other markers may be quoted from the answer that is judged, so they count only at the end.
    markers = markers or [each for each in find_markers(text)[-1:] if _closes(text, each)]
    markers = markers or [Marker(each.start(), each.end(), each[1]) for each in _SINGLE.finditer(text)]
    if markers:
        return _last_given(text, markers)
    if not find_markers(text) and (fields := find_statement(text, _VERDICT).marked):
        return only(map(_rating, fields))
    last = text.rpartition("\n")[2]
    return _rating(last) if last == text or ":" in last else None


def _closes(text: str, marker: Marker) -> bool:
    return _rating(marker.content) is not None and not re.search(r"\w", text[marker.end :].partition("\n")[0])


def _last_given(text: str, markers: list[Marker]) -> float | None:
    if takes_back(text[markers[-1].end :]):
        return None
    for index in reversed(range(len(markers))):
        before = text[markers[index - 1].end if index else 0 : markers[index].start]
        after = text[markers[index].end : markers[index + 1].start if index + 1 < len(markers) else None]
        lead, rest, _ = words_around(before, after)
        sentence = lead + rest[1:]
        if re.fullmatch(r"\W{0,3}(?:or|/)\W{0,3}", before[:12]) and index:
            return None
        # The only rating counts where it closes a sentence such as "If synonyms count, it is right".
        closes = len(markers) == 1 and not re.search(r"\w", after) and not is_counterfactual(sentence)
        if not (
            _REJECTED.search(lead) or _ON_CONDITION.match(rest) or (is_supposed(sentence) and not closes)
        ):
            return _rating(markers[index].content)
    return None


def _rating(text: str) -> float | None:
    word = _HEADING.sub("", without_markup(text[:200]).strip("#[] ").lower()).strip(". ")
    return float(word) if re.fullmatch(_NUMBER, word) else _WORDS.get(word)

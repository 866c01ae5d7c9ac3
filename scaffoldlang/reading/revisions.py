"""What a reply only supposes, and what it takes back."""

import re
from collections.abc import Callable
from typing import TypeVar

from scaffoldlang.reading.markup import without_emphasis
from scaffoldlang.reading.prose import Prose, is_conditional, sentence_spans, sentences_of
from scaffoldlang.reading.stance import unquoted

T = TypeVar("T")

_MAY_SUPPOSE = re.compile(
    r"\b(?:if|unless|otherwise|alternatively|had|would|might|may|could|tempt\w+|mistake|first|initial\w*"
    r"|best|incorrect|wrong|alternative|were|assuming)\b"
)
_IF = re.compile(r"\b(?:if|unless|otherwise|assuming|were it|had (?:it|the|you|they|there))\b", re.I)
_WOULD = re.compile(r"\b(?:would|could|might)\b|'d be\b", re.I)
_COUNTERFACTUAL = re.compile(
    r"\bif\b[^,]{0,80}\b(?:were|was|had(?! to))\b|\bhad (?:it|the|you|they|there)\b", re.I
)
_OTHER_QUESTION = re.compile(
    r"\b(?:if|unless)\b[^,]{0,80}\b(?:meant|you mean|(?:in|ex)clud\w+|count(?:s|ed)|you (?:\w+ )?count"
    r"|refer\w*|instead|intend\w*|ask(?:ed|ing))\b"
    r"|^\W{0,4}(?:including|counting|excluding)\b.{0,80}\bwould\b",
    re.I,
)
_OTHERS_VIEW = re.compile(
    r"\b(?:second[- ]best|next[- ]best|incorrect|wrong|alternative) (?:answer|option|choice) (?:is|would)\b"
    r"|\bI (?:initially|first) (?:thought|counted)\b|\btempt(?:ing|ed)\b|\bcommon (?:mistake|error|wrong)"
    r"|\b(?:at first(?: glance)?|initially),? (?:I|it|the answer)\b"
    r"|\b(?:many|some|one|you|people|others|someone) (?:would|might|may|could) (?:\w+ )?"
    r"(?:say|count|think|pick|choose|answer|guess|argue|assume)\b",
    re.I,
)
_TURN = re.compile(r"\b(?:but|however|yet)\b,? ", re.I)
_FACT = re.compile(r"\W{0,4}(?:since|but|however|as|because|here|in fact|it is ?n[o']t)\b", re.I)
_HEADLINE = re.compile(
    r"[\s#]{0,6}(?:\*\*[^*\n]{1,60}(?<!:)\*\*\.?\s*?\n|\W{0,2}(?i:yes|no)[,.!]|\W{0,2}[A-Z][.)] "
    r"|\W{0,2}\w{1,6}\W{0,4}\n"
    r"|\W{0,2}(?i:(?:final |the )?answer(?: is|:)|count:|total:)\W{0,4}\w)"
)

_OPENS = r"(?:^|(?<=[.!?\n\u2026\u2014])|(?<=\]\])|(?<= -))[\s*(]{0,6}(?:(?:but|oh|hmm+|ah|no),? )?"
_RECONSIDERS = re.compile(
    rf"{_OPENS}(?:actually|wait(?=[,.!:\u2026\u2014]| no\b| -)|hmm+|hold on|oops|correction|scratch that"
    r"|on second thoughts?|(?:on|upon) (?:a )?(?:closer|further) \w+|looking (?:again|(?:more )?close\w+)"
    r"|let me (?:re-?(?:count|check|consider|examine|think)|correct|(?:look|count|check) again)"
    r"|on reflection|no(?=, (?:it's |it is |there are )?\w{1,5}\.?$)|(?<=but )that(?:'s| is| was) (?:wrong"
    r"|incorrect)"
    r"|sorry(?=, (?:it|there|that|I (?:meant?|mis)))|my mistake|I was wrong|I made a mistake"
    r"|I mis(?:counted|read))\b",
    re.I,
)
_MAY_RECONSIDER = re.compile(
    r"actually|wait|hmm|no, |wrong|incorrect|reflection|hold on|oops|correction|scratch"
    r"|on (?:a |sec|clo|fur)|looking |let me|sorry|mistake|i was|i mis"
)
_ADMITS = re.compile(
    r"\b(?:wait|actually),? no\b|\bno,? wait\b|\b(?:oops|correction|scratch that|mistake|missed|overlooked"
    r"|miscounted|misread|another|\w+ more|(?:I was|that's|that is|that was) (?:wrong|incorrect|not)"
    r"|second thought)\b",
    re.I,
)
_CONFIRMS = re.compile(r"\b(?:yes|still|indeed|confirm\w*|stands|(?:is|'s|was) (?:correct|right))\b", re.I)
_CORRECTS = re.compile(
    r"\b(?:it(?: is|'s)|that(?: is|'s| makes)|there (?:are|is)|I (?:see|count|meant?)|so|answer|total"
    r"|should be|correction|no,(?= \w{1,5}\.?$)|actually,? (?:yes|no)|wait,? (?:yes|no))\b|^\W*\w+\W*$",
    re.I,
)
_FILLERS = {"a", "an", "the", "is", "are", "be", "actually", "really", "only", "just", "in", "total", "fact"}


def is_supposed(sentence: str) -> bool:
    """Whether what the sentence says holds only in some case, or is someone else's view."""
    own = unquoted(sentence)
    return is_conditional(own) or _is_unreal(own) or bool(_OTHERS_VIEW.search(own) and not _TURN.search(own))


def is_counterfactual(sentence: str) -> bool:
    """Whether the sentence says what would be so if things were not as they are."""
    return bool(_COUNTERFACTUAL.search(sentence) and _WOULD.search(sentence))


def _is_unreal(sentence: str) -> bool:
    return bool(_OTHER_QUESTION.search(sentence) or (_IF.search(sentence) and _WOULD.search(sentence)))


def _is_aside(sentence: str) -> bool:
    """Whether the sentence answers another question. "If we exclude these" is a step of the working."""
    return bool(_OTHER_QUESTION.search(sentence)) and not re.search(r"\b[Ii]f (?:we|I)\b", sentence)


def split_at_second_thoughts(text: str) -> tuple[str, str]:
    """The text before its last "Actually" or "Wait", and the rest. The rest is empty if there is none."""
    cues = list(_RECONSIDERS.finditer(text)) if _MAY_RECONSIDER.search(text.lower()) else []
    cues = [cue for cue in cues if cue.start()]
    # Several such words in a row are one turn.
    while len(cues) > 1 and cues[-1].start() - cues[-2].end() < 4:
        cues.pop()
    return (text[: cues[-1].start()], text[cues[-1].start() :].strip()) if cues else (text, "")


def takes_back(after: str) -> bool:
    """Whether the words that follow an answer withdraw it or put another in its place."""
    rest = split_at_second_thoughts(f"]]{after}")[1]
    if not rest or _CONFIRMS.search(rest):
        return False
    return bool(_ADMITS.search(rest) or _CORRECTS.search(sentences_of(rest)[-1]))


def final_value(text: str, read: Callable[[str], T | None]) -> T | None:
    """What `read` makes of the part of running text that the reply stands by."""
    before, rest = split_at_second_thoughts(text)
    if not rest or (first := _asserted_value(before, read)) is None:
        return _asserted_value(text, read)
    second, prose = _asserted_value(rest, read), Prose(without_emphasis(rest))
    if second == first or (second is not None and prose.declared):
        return second
    # After a first "no", the word "yes" confirms nothing.
    if _CONFIRMS.search(rest) and not _ADMITS.search(rest) and not (first == "no" and "yes" in rest.lower()):
        return first if second is None or _asserted_value(text, read) == first else None
    if _corrects(prose.closing, before) and (last := _asserted_value(prose.closing, read)) is not None:
        return last if second in (None, last) else None
    return None if second is not None or _ADMITS.search(rest) or _CORRECTS.search(prose.closing) else first


def _corrects(sentence: str, before: str) -> bool:
    """Whether the sentence gives a new value for the same thing. After "5 people", "1 child" is none."""
    if not (cues := list(_CORRECTS.finditer(sentence))):
        return False
    said = set(re.findall(r"\w+", sentence[cues[-1].end() :].lower()))
    return len(said - set(re.findall(r"\w+", before.lower())) - _FILLERS) < 2


def _asserted_value(text: str, read: Callable[[str], T | None]) -> T | None:
    """An aside is left out. A condition that may be the question's own must not change the value."""
    if not _MAY_SUPPOSE.search(text.lower()):
        return read(text)
    spans = sentence_spans(text)
    headed = bool(_HEADLINE.match(text))
    kept, certain = list[str](), list[str]()
    for index, sentence in enumerate(spans):
        own, following = unquoted(sentence), "".join(spans[index + 1 : index + 2])
        if not _MAY_SUPPOSE.search(own.lower()):
            pass
        elif view := _OTHERS_VIEW.search(own):
            turn = _TURN.search(sentence, view.start())
            # "B, though A is tempting" has its answer before that, and "A is tempting, but B" after it.
            lead = re.split(r",? (?:although|though|while|but) ", sentence[: view.start()])[:-1]
            sentence = " ".join(lead) + ".\n" if lead else sentence[turn.end() :] if turn else "\n"
        elif (index and _is_aside(own)) or (is_counterfactual(own) and _FACT.match(following)):
            sentence = "\n"
        elif index and (_is_unreal(own) or (headed and re.search(r"\banswer would be\b", own))):
            kept += [] if headed and _IF.search(own) else [sentence]
            continue
        kept.append(sentence)
        certain.append(sentence)
    value = read("".join(kept))
    if value is None and not headed and not _WOULD.search(text) and _is_aside(spans[-1]):
        return None if read("".join(spans[:-1])) is not None else read(spans[-1])  # it is the only answer
    if len(certain) < len(kept) and read("".join(certain)) not in (None, value):
        return None
    return value

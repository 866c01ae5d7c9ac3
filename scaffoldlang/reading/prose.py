"""The parts of running text in which an answer is stated."""

import re
from itertools import pairwise

from scaffoldlang.core.lazy import lazy
from scaffoldlang.reading.stance import cannot_tell, denies

_SENTENCE_END = re.compile(r"(?<=[.!?])\s++(?![a-z])|(?<=[.!?][\"')])\s++(?![a-z])|\n\s*+|(?<=\u3002)")
_CLAUSE_END = re.compile(
    r";\s|\n|(?<=[.!?])\s|,\s(?=not\b|it\b|which\b|as\b|and (?:not|it)\b)"
    r"|\s(?=\(?(?:but|so|because|since|while|whereas|although|rather than|instead of|and not)\b)"
    r"|\s(?=\(not\b)"
)
_PREMISE = re.compile(r"^\W{0,4}(?:given|since|because|if|when|as|although|while|after)\b.{0,300}?,\s", re.I)
_INSERTED = re.compile(r", which [^,]{1,200}, (?=is\b|[a-z]+s\b)")
_ASIDE = re.compile(r"\W{0,4}(?:because|since|while|whereas|although|as|(?P<relative>which))\b", re.I)
_DECLARES = re.compile(
    r"\b(?=[acrbflo])(?<!whether the )(?<!if the )"
    r"(?:answer|(?:correct|right|best|final|closest|likely|appropriate) "
    r"(?:option|choice|letter)|(?<=^)(?:option|choice)(?= ?:)|(?<=the )(?:option|choice)(?= is\b))"
    r"(?: (?:choice|option|letter))?"
    r"(?:(?: (?:to|for|from|among|that|based|here|in|would)\b[^.:\n]{0,120}?)?,? "
    r"(?:is|(?:would|should|must|will) be|(?:seems|appears) to be)\b ?:?|\"? ?[:=])"
    r"|\u7b54\u6848[\u662f\u4e3a:]:?",
    re.I | re.M,
)
_CONCLUDES = re.compile(
    r"(?:^\W{0,4}|[,;] (?:and )?)(?:so|in total|overall|altogether|finally|in conclusion|in summary"
    r"|that leaves"
    r"|that makes|total)\b|\b(?:therefore|thus|hence|consequently|actually|the total|the correct)\b",
    re.I,
)
_CONDITIONAL = re.compile(
    r"\W{0,4}(?:(?:but|however,|note(?: that|:)\W{0,2}) )?(?:if|unless|otherwise|alternatively|had)\b", re.I
)
_ACTION = re.compile(r"^[ *#]{0,4}(?:next )?action\**:\**\s{0,4}(.+)", re.I | re.M)
_LONGEST_PASSAGE = 2000


def sentences_of(text: str) -> list[str]:
    """The sentences of the text. A line's end ends one too."""
    return [sentence.strip() for sentence in _SENTENCE_END.split(text) if sentence.strip()]


def sentence_spans(text: str) -> list[str]:
    """The sentences with the space that follows each, so that together they are the text."""
    ends = [end.end() for end in _SENTENCE_END.finditer(text)]
    return [text[start:end] for start, end in pairwise([0, *ends, len(text)]) if start < end]


def clauses_of(text: str) -> list[str]:
    """The text, cut where a sentence ends or turns, as at "but" and "because"."""
    return [clause for clause in _CLAUSE_END.split(text) if clause.strip()]


def affirmed(text: str) -> str:
    """The text without the clauses that deny something, so that "not in B2" does not name B2."""
    clauses = clauses_of(text)
    kept = [clause for clause in clauses if not denies(clause)]
    return text if len(kept) == len(clauses) else "\n".join(kept)


def asserted(sentence: str, relatives: bool = False) -> str:
    """What a sentence itself claims: its affirmed clauses, less premises, reasons and contrasts.

    Clauses that open with "which" are left out too, unless `relatives` is set.
    """
    sentence = _PREMISE.sub("", sentence if relatives else _INSERTED.sub(" ", sentence), 1)
    clauses = ((clause, _ASIDE.match(clause)) for clause in clauses_of(sentence))
    kept = (clause for clause, aside in clauses if not aside or (relatives and aside["relative"]))
    return "\n".join(clause for clause in kept if not denies(clause))


def is_conditional(sentence: str) -> bool:
    """Whether the sentence holds only in some case, as one that opens with "If" does."""
    return bool(_CONDITIONAL.match(sentence))


class Prose:
    """A reply that has no marked answer. Each passage is empty if the reply has none of that kind."""

    def __init__(self, text: str) -> None:
        self.text = text.strip()

    @lazy
    def sentences(self) -> list[str]:
        return [sentence[-_LONGEST_PASSAGE:] for sentence in sentences_of(self.text) if _has_words(sentence)]

    @lazy
    def lines(self) -> list[str]:
        return [line.strip() for line in self.text.splitlines() if _has_words(line)]

    @lazy
    def declared(self) -> str:
        """The rest of the sentence after the last "the answer is" or "Answer:"."""
        for cue in reversed(list(_DECLARES.finditer(self.text))[-3:]):
            before = _SENTENCE_END.split(self.text[max(0, cue.start() - 300) : cue.start()])[-1]
            after = sentences_of(self.text[cue.end() : cue.end() + _LONGEST_PASSAGE])
            supposed = is_conditional(before) and _DECLARES.search(self.text, 0, cue.start())
            if not supposed and not cannot_tell((clauses_of(before) or [""])[-1]):
                return next(filter(_has_words, after), "")
        return ""

    @lazy
    def conclusion(self) -> str:
        """The last of the closing sentences that has a word such as "therefore", from that word on."""
        closing = self.sentences[-3:]
        for index in reversed(range(len(closing))):
            if turns := list(_CONCLUDES.finditer(closing[index])):
                rest = closing[index][turns[-1].start() :].lstrip(",; ")
                # What a colon announces stands on the next line.
                return " ".join([rest, *closing[index + 1 :][: rest.endswith((":", " is"))]])
        return ""

    @property
    def action(self) -> str:
        """What follows the last "Action:" that opens a line, as agents write it after their thought."""
        return next(iter(_ACTION.findall(self.text)[-1:]), "")

    @property
    def opening(self) -> str:
        return self.sentences[0] if self.sentences else ""

    @property
    def closing(self) -> str:
        return self.sentences[-1] if self.sentences else ""


def _has_words(text: str) -> bool:
    return bool(text.strip(" \t\r.:*-_{}[]\"'"))

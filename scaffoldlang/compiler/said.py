"""Which part of a reply is its answer."""

import re
from typing import NamedTuple

MAX_REPLY = 200_000
"""Of a longer reply, this many characters at the end are read."""
AND, OR = "], [", "] or ["
"""What stands between the contents of brackets that are taken together."""

_PLAIN = str.maketrans("\uff08\uff09\uff0c\uff1a\uff3b\uff3d\u2019\u00a0\u2212\u2013", "(),:[]' --")
_GIVES_UP = re.compile(
    r"\b(can ?not|can't|could ?not|couldn't|unable to|not able to|do(es)? ?n[o']t|did ?n[o']t|failed to)"
    r"\s(\w+\s)?(find|locate|see|view|appear|identify|determine|tell|detect|spot|know|answer|count|choose)\b"
    r"|(\bnot|n't) (visible|found|present|shown|in (the|this) (image|picture|photo))\b"
    r"|\bno (such|image|picture)\b",
    re.I,
)
_OR = re.compile(r"\bor\b|^\W*/\W*$", re.I)
_REVISES = re.compile(
    r"\b(answer|final|finally|actually|so|total|sum|but|wait|correct\w*|instead|again)\b|=|->", re.I
)
_REJECTS = re.compile(r"(\bnot|n't|\binstead of|\brather than)[\s*]{0,4}$", re.I)
_CLAUSES = re.compile(r"(?<=[.!?;])\s|\n|\s(?=(?:but|so|because|rather than|instead of)\b)|,\s(?=not\b|it\b)")
_DENIES = re.compile(
    r"\b(not|no(?= \w)|never|neither|nor|cannot|incorrect|wrong|ruled? out|rather than|instead of)\b|n't\b",
    re.I,
)


class Said(NamedTuple):
    text: str
    bracketed: bool
    gave_up: bool
    """The reply says somewhere that it cannot find or tell."""

    @property
    def declines(self) -> bool:
        return self.gave_up and not self.bracketed

    @property
    def affirmed(self) -> "Said":
        """Without the clauses that deny something, so that "not in B2" does not name B2."""
        if not _DENIES.search(self.text):
            return self
        kept = (clause for clause in _CLAUSES.split(self.text) if not _DENIES.search(clause))
        return self._replace(text="\n".join(kept).strip())


def what_is_said(reply: str, every_bracket: bool = False) -> Said:
    """What stands in the last `[[...]]`, or else the whole reply.

    Brackets that follow each other closely are taken together, so that "[[3]] or [[5]]" is not read as 5.
    """
    text = reply[-MAX_REPLY:].rpartition("</think>")[2].translate(_PLAIN)
    text = text.replace("\\[", "[").replace("\\]", "]")
    text = re.sub(r"\[\[[.\u2026][.\u2026, ]{0,12}\]\]", "", text)  # an echo of the instruction's blank
    gave_up = bool(_GIVES_UP.search(text))
    run: list[str] = []
    groups, end = 0, 0
    while (start := text.find("[[", end)) >= 0 and (close := text.find("]]", start)) >= 0:
        between, groups, end = text[end:start], groups + 1, close + 2
        if _REJECTS.search(between[-20:]):
            continue
        if run and len(between) <= 80 and _OR.search(between):
            run.append(OR)
        elif run and len(between) <= 30 and not _REVISES.search(between):
            run.append(AND)
        else:
            run = []
        run.append(text[start + 2 : close])
    if (every_bracket and groups > 1) or not run:
        return Said(
            text.replace("[[", "").replace("]]", "").strip() if groups else text.strip(), False, gave_up
        )
    return Said("".join(run).strip(), True, gave_up)

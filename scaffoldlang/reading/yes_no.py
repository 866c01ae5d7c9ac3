"""Reading yes or no."""

import re

from scaffoldlang.reading.markup import without_markup
from scaffoldlang.reading.prose import Prose
from scaffoldlang.reading.stance import cannot_tell
from scaffoldlang.reading.statements import Sought, Statement, only

YES_NO = Sought(frozenset({"result", "verdict", "response", "value"}))

_WORD = r"(?P<word>(?a:yes|no|true|false))\b"
# "No one", "No idea" and "No doubt" are no answers, but "No there is not" is one.
_OPENS = re.compile(
    rf"\W{{0,6}}{_WORD}(?!\W{{0,4}}(?:or\b|and no\b|/|wait\b)|\?|-\w|\. \d)"
    r"(?! (?!(?:there|it|the|this|that|he|she|they|i|an?|because|since|as)\b)\w)",
    re.I,
)
_CLOSES = re.compile(rf"(?:^|[,:] |\b(?:so|is|actually|say|be) )\W{{0,4}}{_WORD}[^\w?]{{0,6}}$", re.I)
_CONCLUDES = re.compile(r"(?:so|therefore|thus|hence),? ", re.I)


def read_yes_no(statement: Statement) -> str | None:
    """`yes` or `no`, where the reply declares it, or opens or closes with it."""
    if statement.marked is not None:
        return statement.agreed(yes_or_no)
    return yes_or_no(statement.text)


def yes_or_no(text: str) -> str | None:
    """What running text says, as `yes` or `no`."""
    prose = Prose(without_markup(text))
    if letter := re.fullmatch(r"([yn10])\.?", prose.text, re.I | re.A):
        return "yes" if letter[1] in "yY1" else "no"
    if declared := _OPENS.match(prose.declared):
        return _plain(declared)
    if cannot_tell(
        re.split(r"\b(?:but|though|although)\b", prose.opening)[0]
    ) or prose.declared.lower().startswith(("yes", "no")):
        return None
    turn = _CONCLUDES.match(prose.conclusion)
    found = [
        _OPENS.match(prose.text),
        turn and _OPENS.match(prose.conclusion, turn.end()),
        _OPENS.match(prose.lines[-1]) if prose.lines else None,
        None if re.search(r"\b(whether|if|or)\b", prose.closing, re.I) else _CLOSES.search(prose.closing),
    ]
    return only(_plain(word) for word in found if word)


def _plain(found: re.Match[str]) -> str:
    return "yes" if found["word"].lower() in ("yes", "true") else "no"

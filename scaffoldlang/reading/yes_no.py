"""Reading yes or no."""

import re

from scaffoldlang.reading.fields import Sought
from scaffoldlang.reading.markup import without_markup
from scaffoldlang.reading.prose import Prose
from scaffoldlang.reading.revisions import final_value
from scaffoldlang.reading.stance import cannot_find, cannot_tell, says_there_is_none
from scaffoldlang.reading.statements import Statement, only

YES_NO = Sought(frozenset({"result", "verdict", "response", "value"}))

_WORD = r"(?P<word>(?a:yes|no|true|false))\b"
# "No one", "No idea" and "No doubt" are no answers, but "No there is not" is one.
_OPENS = re.compile(
    rf"\W{{0,6}}{_WORD}(?!\W{{0,4}}(?:or\b|and no\b|/|wait\b)|\?|-\w|\. \d)"
    r"(?! (?!(?:there|it|the|this|that|he|she|they|i|an?|because|since|as)\b)\w)",
    re.I,
)
_CLOSES = re.compile(rf"(?:^|[,:] |\b(?:so|is|actually|say|be) )\W{{0,4}}{_WORD}[^\w?]{{0,6}}$", re.I)
_COURTESY = re.compile(
    r"^\W{0,4}(?:(?:yes|sure|certainly|of course)[,!.] (?:I can|I'd be \w+ to|I will|I'll|let me) "
    r"(?:help|assist|answer|check|(?:take a )?look|do that)\b[^.!\n]{0,60}"
    r"|no (?:problem|worries)|sure|certainly|yes, I (?:understand|(?:can )?see the (?:image|picture"
    r"|photo)))[.!]\s+",
    re.I,
)
_LACKS = re.compile(
    r"(?:the|this) (?:image|picture|photo) (?:does ?n[o']t (?:contain|show|include)|(?:contains|shows) no) "
    r"|I do ?n[o']t see an?y? ",
    re.I,
)
_QUALIFIED = re.compile(
    r"\b(?:but|however|although|though|except|yes|so|therefore|other|clear\w*|enough|evidence|difference)\b",
    re.I,
)
_CONCLUDES = re.compile(r"(?:so|therefore|thus|hence),? ", re.I)


def read_yes_no(statement: Statement) -> str | None:
    """`yes` or `no`, where the reply declares it, or opens or closes with it."""
    if statement.marked is not None:
        return statement.agreed(yes_or_no)
    return final_value(_COURTESY.sub("", statement.text), _from_prose)


def _from_prose(text: str) -> str | None:
    """A reply that has neither word, and only says that the thing is not there, means no."""
    if (said := yes_or_no(text)) or cannot_tell(text) or _QUALIFIED.search(text):
        return said
    plain = without_markup(text).strip()
    if len(Prose(plain).sentences) > 1 and not cannot_find(Prose(plain).opening):
        return None  # "There is no cup on the left. It is on the right" may answer either way
    return "no" if says_there_is_none(plain) or _LACKS.match(plain) else None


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

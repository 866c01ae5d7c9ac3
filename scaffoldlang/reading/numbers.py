"""Reading a number."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from scaffoldlang.reading.fields import Sought
from scaffoldlang.reading.markup import without_markup
from scaffoldlang.reading.prose import Prose, affirmed, asserted, is_conditional
from scaffoldlang.reading.quantities import IN_WORDS, ONES, TENS, read_quantity
from scaffoldlang.reading.revisions import final_value
from scaffoldlang.reading.stance import cannot_tell, denies, gives_up, says_there_is_none
from scaffoldlang.reading.statements import Statement

NUMBER = Sought(frozenset({"count", "total", "number", "value", "result", "sum", "amount"}))

_CURRENCY = "$€£¥₹"
_MONEY = rf"(?:[A-Z]{{0,2}}[{_CURRENCY}]|[A-Z]{{3}} |Rs\.? ?)"
_NUMERAL = re.compile(
    rf"(?<![\w.])(?<![A-Za-z]-)(?:(?P<sign>(?<![)%°-])-(?:{_MONEY} ?)?|[A-Z]{{0,2}}[{_CURRENCY}]-?"
    r"|(?:(?<=^)|(?<=\bis )|(?<=\bwas )|(?<=[=:] ))(?i:minus|negative) )?"
    r"(?:(?P<whole>\d{1,9}) (?=[1-9]\d?/[1-9]\d?\b))?"
    r"(?P<digits>(?:[1-9]\d{0,2}(?:,\d{3}){1,4}(?!\d)|\d{1,15}+)(?:\.\d{1,30}+)?|\.\d{1,30}+)"
    r"(?:(?:[eE]| ?[\u00d7x*] ?10 ?\^ ?[{(]?)(?P<power>[-+]?\d{1,2}+)[})]?"
    r"|/(?P<divisor>[1-9]\d{0,8}+))?(?!\d)"
    rf"|(?P<words>(?i:(?:{'|'.join(TENS)})(?:[- ](?:{'|'.join(ONES[1:10])}))?|{'|'.join(ONES)}))\b)",
    re.A,
)

# What stands before a numeral, and what after it, decides its part in the sentence.
_ABOUT = (
    r"(?:(?:about|approximately|around|roughly|exactly|only|just|also|still|now|then|really|actually|likely"
    r"|an?|equal to) )"
)
_STATES = re.compile(
    r"(?:\b(?:is|are|was|were|be|equals?|gets?|gives?|makes?|has|have|see|count|counted|total of|contains?"
    rf"|shows?|needs?|costs?)|'s|[=≈:])[, ]{{0,2}}{_ABOUT}{{0,3}}[\"'(~]?$",
    re.I,
)
_NAMES = re.compile(
    r"(?:\b(?:page|row|column|cell|figure|fig\.|step|image|picture|table|question|line|item|label|mark|region"
    r"|option|no\.|the|each|every|which|this|that|no|per)|#) ?$",
    re.I,
)
_QUALIFIES = re.compile(r"\b(?:in|on|at|from|to|of|for|with|between|into|after|before|since) $", re.I)
_BOUNDS = re.compile(
    r"(?:\b(?:than|least|most|over|under|above|below|up to|minus|negative|(?:hundred|thousand)(?: and)?)"
    r"|[<>≤≥±]=?) ?$",
    re.I,
)
_OPERATOR_BEFORE = re.compile(r"(?:[+*/^_√\u00d7÷{]|[\w)]\s?-|\d[:,.]|\\[a-z]+|[√^]\(|[a-z]\() ?$")
_OPERATOR_AFTER = re.compile(
    r"\)?[°%]? ?(?:[+*/^√π\u00d7÷!\\²³½¼¾]\s?[\w(\\{]|[π²³½¼¾]|- ?[\d(]|x \d)|[:,.]\d|\(| \d|[xyzabnr]\b"
)
# A dash or brackets that may be a sign, as in "is - 5", "45-" and "is ($45)".
_SIGN_BEFORE = re.compile(rf"(?:(?:^|[=(]|\b(?:is|was|be)) ?[-\u2014] ?|(?<!\w)-)\(?(?:{_MONEY} ?)?$")
_SIGN_AFTER = re.compile(r"%?-(?![\w-]| \w)| ?(?:CR|DR)\b")
_BRACKET_BEFORE = re.compile(rf"(?:^|[=:]|\b(?:is|was|be)) ?{_MONEY}? ?\({_MONEY}?$")
_BRACKET_AFTER = re.compile(r" ?%?\)")
_INCREMENT_AFTER = re.compile(r"(?<=one) (?:more|extra)\b(?![^.]{0,30} than\b)")
_INCREMENT_BEFORE = re.compile(r"\b(?:missed|overlooked|forgot|another|an extra|an additional) $")
_SCALE_AFTER = re.compile(
    r"[ -]?(?:(?i:hundred|thousand|million|billion|trillion|dozen|lakh|crore|bn|mn|third|quarter"
    r"|mil|mio|mrd|mln|bln|tn|lac|sixth|eighth|tenth|half|halve"
    r"|fourth|fifth)s?"
    r"|and a half|or (?:more|less|fewer)|k|[MB])\b|\+(?! ?\w)|K\b"
    r"| ?[\u767e\u5343\u4e07\u842c\u4ebf\u5104\ub9cc\uc5b5]| point \w"
)
_NO_COUNT = re.compile(r"(?:st|nd|rd|th|D)\b|(?<=one) (?:of|another)\b|(?<=[a-z])-[a-z]", re.I)
_PRONOUN = re.compile(r"one (?:is|was|has)\b", re.I)
_PLACE = re.compile(r"\(\d+(?:, ?\d+){1,2}\)|^\W{0,3}\d{1,2}[.)] (?=\D)", re.M)
_COORDINATED = re.compile(
    r"(?:\b(?:or|and|plus|maybe|perhaps|possibly)|\d to|[a-z\d],) (?:\w+ly |maybe |perhaps |an?other )?$"
)
_SUMS_UP = re.compile(
    r"\b(?:total of|in total|altogether|making|remains?|remaining|(?:are|is|\d|\d \w+) left(?! of|-"
    r"| [a-z]{4}))\b"
)
_EQUATIONS = re.compile(r"\n|(?:,|,? and|,? or) (?=\S{1,5} ?=)")
_ARITHMETIC = re.compile(
    rf"[\d)][^=\n\d]{{0,12}}(?:[+*/\u00d7÷]| - )[ ({_CURRENCY}]{{0,3}}\d[^=\n]{{0,60}}[=≈]"
)
_SOME = re.compile(r"\b(?:several|many|some|a few|multiple|numerous|a (?:couple|lot|number) of)\b")
_SQUARED_UNIT = re.compile(r"(?:m|in|ft|units?|/s) ?\^[{(]?$")


_Role = Literal["stated", "plain", "pronoun", "qualifier"]
"""A numeral's part, from the likeliest answer down: "is 3", "3 cups", "one is red", "in 2014"."""


class _Numeral(NamedTuple):
    value: float | None
    """None if it is only part of a quantity, as in `2 million`, `<3` and `√2`."""
    role: _Role


def read_integer(statement: Statement) -> int | None:
    """The number that the reply gives, if it is whole."""
    number = read_number(statement)
    return number if isinstance(number, int) else None


def read_number(statement: Statement) -> float | None:
    """The number that the reply gives. A unit is ignored, but a scale such as "million" is not read."""
    if statement.marked is not None:
        return statement.agreed(_from_marker)
    return final_value(statement.text, lambda text: _from_prose(text, marked=False))


def _from_marker(text: str) -> float | None:
    plain = without_markup(text).strip()
    # `(3)` may as well be an option or a step, `(3,4)` a pair, and `5!` a factorial.
    if re.fullmatch(r"\(\d\)|\(\d+,(?!\d{3}\))\d+\)|\d+!", plain):
        return None
    if quantity := read_quantity(plain):
        return quantity.number
    return _from_prose(text, marked=True)


def stated_numbers(passage: str) -> list[float | None]:
    """The numbers that a passage puts forward, of which an answer is the only one."""
    return _foremost(list(_numerals(passage)))


def _foremost(numerals: Sequence[_Numeral]) -> list[float | None]:
    for role in ("stated", "plain", "pronoun"):
        if values := [numeral.value for numeral in numerals if numeral.role == role]:
            return values
    return []


def _claimed(sentence: str) -> list[_Numeral]:
    return list(_numerals(asserted(sentence, relatives=True)))


def _from_prose(text: str, marked: bool) -> float | None:
    prose = Prose(_PLACE.sub("", without_markup(text)))
    if marked and len(prose.sentences) == 1 and not re.search("[=≈]", prose.text):
        # Every number between markers is meant, so two are no answer.
        numerals = [] if gives_up(prose.text) else list(_numerals(affirmed(prose.text)))
        if numerals:
            return _single([numeral.value for numeral in numerals])
    if declared := stated_numbers(asserted(f"= {prose.declared}")):
        # "Answer:" may also head the working, which then ends on another number.
        later = prose.text.rfind(prose.conclusion) > prose.text.rfind(prose.declared)
        revised = later and [each.value for each in _claimed(prose.conclusion) if each.role == "stated"]
        return None if revised and revised != declared else _single(declared)
    if denies(prose.declared) or gives_up(prose.declared):
        return None
    bare = [line for line in prose.lines if _NUMERAL.fullmatch(line.rstrip(".%"))]
    if len(bare) == 1 and bare[0] in prose.lines[-1:] + prose.lines[:1] * (not prose.conclusion):
        return _single(stated_numbers(bare[0]))
    if says_there_is_none(prose.text) or prose.text.lower().strip(".") == "none":
        others = stated_numbers(affirmed(prose.text)) or _SOME.search(prose.text)
        return None if others or cannot_tell(prose.text) else 0
    if gives_up(prose.text):
        # Only what the reply goes on to say in spite of that can be its answer.
        turns = re.split(r"\b(?:[Hh]owever|but|Therefore|So)\b,? ", prose.text)
        if len(turns) == 1 or gives_up(turns[-1]) or is_conditional(turns[-1]):
            return None
        prose = Prose(turns[-1])
    closing = _foremost(_claimed(prose.closing))
    sums = [part for sentence in prose.sentences for part in sentence.split(", ") if _SUMS_UP.search(part)]
    for passage in (prose.conclusion, *(sums if len(sums) == 1 else ())):
        if concluded := _foremost(_claimed(passage)):
            # A total may be only a step of the working.
            return None if _ARITHMETIC.search(prose.closing) and closing != concluded else _single(concluded)
    if closing and _ARITHMETIC.search(prose.text):
        return _single(closing)
    numerals = [numeral for sentence in prose.sentences for numeral in _claimed(sentence)]
    # Without a conclusion, two numbers are no answer even if they are equal: "2 here and 2 there".
    return _single(_foremost(numerals))


def _single(values: Sequence[float | None]) -> float | None:
    return values[0] if len(values) == 1 else None


def _numerals(passage: str) -> Iterator[_Numeral]:
    """Of an equation, only what follows the last equals sign counts."""
    for line in _EQUATIONS.split(passage):
        *worked, result = re.split(r"(?<![<>])[=≈]", line)
        text = f"= {result.strip()}" if worked else result
        role: _Role | None = None
        for found in _NUMERAL.finditer(text):
            before, end = text[max(0, found.start() - 50) : found.start()], found.end()
            near = before[-16:]
            if _NAMES.search(near) or _SQUARED_UNIT.search(near) or _NO_COUNT.match(text, end):
                continue
            role = "pronoun" if _PRONOUN.match(text, found.start()) else _role(before, role)
            operand = _OPERATOR_BEFORE.search(near) or _OPERATOR_AFTER.match(text, end)
            partial = operand or _BOUNDS.search(near) or _SCALE_AFTER.match(text, end)
            step = _INCREMENT_BEFORE.search(near) or _INCREMENT_AFTER.match(text, end)
            if step and role != "stated":  # "I missed one" gives no count
                continue
            unsure = partial or _may_be_signed(near, found) or (step and not _ARITHMETIC.search(line))
            yield _Numeral(None if unsure else _value(found), role)


def _may_be_signed(before: str, numeral: re.Match[str]) -> bool:
    """Whether something round the numeral may be a minus sign or, after money, a scale as in `$5m`."""
    text, end = numeral.string, numeral.end()
    bullet = before == "- " and text[end:].strip(". ")
    if _SIGN_BEFORE.search(before) and not (numeral["words"] or bullet):
        return True
    bracketed = _BRACKET_AFTER.match(text, end) and _BRACKET_BEFORE.search(before)
    scaled = (numeral["sign"] or "").strip("-") and re.match(r"[mb]\b", text[end : end + 2])
    return bool(bracketed or scaled or _SIGN_AFTER.match(text, end))


def _role(before: str, previous: _Role | None) -> _Role:
    """The part that a numeral plays, from the words before it and the part of the last one in its clause."""
    if previous and _COORDINATED.search(before):
        return previous
    if _STATES.search(before):
        # In "there are 3 cups: 2 are red", the colon opens the details.
        return "plain" if previous == "stated" and before.rstrip().endswith(":") else "stated"
    return "qualifier" if _BOUNDS.search(before) or _QUALIFIES.search(before) else "plain"


def _value(numeral: re.Match[str]) -> float | None:
    if numeral["words"]:
        return IN_WORDS[numeral["words"].lower().replace("-", " ")]
    value = float(f"{numeral['digits'].replace(',', '')}e{numeral['power'] or 0}")
    value = value / int(numeral["divisor"] or 1) + int(numeral["whole"] or 0)
    value *= -1 if re.search("(?i)-|minus|negative", numeral["sign"] or "") else 1
    return int(value) if value.is_integer() and math.fabs(value) < 2**53 else value

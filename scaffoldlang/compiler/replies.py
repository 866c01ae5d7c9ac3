"""Reading values out of a model's words. Each reader gives None rather than guess."""

import re
import string
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeVar

T = TypeVar("T")

MAX_REPLY = 200_000
"""Of a longer reply, this many characters at the end are read."""
_PLAIN = str.maketrans("\uff08\uff09\uff0c\uff1a\uff3b\uff3d\u2019\u00a0", "(),:[]' ")
_JOINS = re.compile(r"[\s,;/&*]*(and[\s*]*)?|[^.\n]{0,40}\bor\b[^.\n]{0,40}", re.I)
_GIVES_UP = re.compile(
    r"\b(can ?not|can't|could ?not|couldn't|unable to|not able to|do not|don't|did not|didn't|failed to)"
    r"\s(\w+\s)?(find|locate|see|identify|determine|tell|detect|spot|know|answer|count)\b"
    r"|(\bnot|n't) (visible|found|present|shown)\b|\bno such\b",
    re.I,
)
_CUE = r"\b(?i:answer|option|choice|total|count)\b[\s*]{0,4}(?i:is|would be|:|=)[\s:*]{0,6}"
_WORDS = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven"),
    *("twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"),
)
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_IN_WORDS = (
    rf"(?i:(?:{'|'.join(_TENS)})(?:[- ](?:{'|'.join(_WORDS[1:10])}))?|{'|'.join(_WORDS)}|hundred|thousand)"
)
_IN_DIGITS = r"-?(?:\d{1,3}(?:,\d{3}){1,4}|\d{1,15})(?:\.\d+)?"
_NUMBER = rf"(?<![\w.])({_IN_DIGITS}|{_IN_WORDS})(?!\w|\.\d)"
_YES_NO = r"(?i:(yes|no|true|false))\b"
_HEDGE = r"\W{0,4}(?:or\b|/)"


class Said(NamedTuple):
    """The part of a reply that is its answer."""

    text: str
    bracketed: bool
    gave_up: bool
    """The reply says somewhere that it cannot find or tell."""

    @property
    def declines(self) -> bool:
        return self.gave_up and not self.bracketed


def what_is_said(reply: str, every_bracket: bool = False) -> Said:
    """What stands in the last `[[...]]`, or else the whole reply.

    Brackets joined by a comma, "and" or "or" are taken together, so that "[[3]] or [[5]]" is not read as 5.
    """
    text = (
        reply[-MAX_REPLY:].rpartition("</think>")[2].translate(_PLAIN).replace("\\[", "[").replace("\\]", "]")
    )
    gave_up = bool(_GIVES_UP.search(text))
    run: list[str] = []
    groups, end = 0, 0
    while (start := text.find("[[", end)) >= 0 and (close := text.find("]]", start)) >= 0:
        between = text[end:start]
        if run and len(between) <= 100 and _JOINS.fullmatch(between):
            run.append("] or [" if re.search(r"\bor\b|/", between, re.I) else "], [")
        else:
            run = []
        run.append(text[start + 2 : close])
        groups, end = groups + 1, close + 2
    if every_bracket and groups > 1:
        return Said(text.replace("[[", "").replace("]]", ""), False, gave_up)
    return Said("".join(run).strip(), True, gave_up) if groups else Said(text.strip(), False, gave_up)


def only(values: Iterable[T]) -> T | None:
    """The value, if all are the same."""
    distinct = set(values)
    return distinct.pop() if len(distinct) == 1 else None


def _concluded(pattern: str, text: str) -> str | None:
    """What follows the last "the answer is", unless an alternative follows it."""
    found = list(re.finditer(_CUE + pattern, text))
    return found[-1][1] if found and not re.match(_HEDGE, text[found[-1].end() :]) else None


def _last_sentence(text: str) -> str:
    return re.split(r"(?<=[a-z)]{2}[.!?])\s|\n", text.strip()[-2000:])[-1]


def read_yes_no(said: Said) -> str | None:
    def plain(word: str) -> str:
        return "yes" if word.lower() in ("yes", "true") else "no"

    text = said.text
    if said.bracketed and len(text) <= 20:
        return only(map(plain, re.findall(rf"(?<!not )\b{_YES_NO}", text)))
    opening = re.match(rf"\W{{0,6}}{_YES_NO}(?!{_HEDGE}| and no| (one|idea|way|answer|clear)\b)", text)
    closing = re.search(rf"(^|[,:] |\b(so|is) )\W{{0,4}}{_YES_NO}\W{{0,6}}$", _last_sentence(text), re.I)
    word = _concluded(rf"\W?{_YES_NO}", text) or (opening and opening[1]) or (closing and closing[3])
    return plain(word) if word else None


def read_integer(said: Said) -> int | None:
    number = read_number(said)
    return number if isinstance(number, int) else None


def read_number(said: Said) -> float | None:
    text = re.sub(r"\(\d+(, ?\d+){1,2}\)", "", said.text)  # a label such as (3,4) is no count
    if said.declines:
        return None
    if re.fullmatch(r"\W{0,4}none\W{0,4}", text, re.I):
        return 0
    numbers = re.findall(_NUMBER, text)
    if len(numbers) > 1 and not re.search(r"\bone or\b", text, re.I):
        numbers = [number for number in numbers if number.lower() != "one"]  # "3, one of them red"
    concluded = _concluded(_NUMBER, text)
    return only(map(_number, [concluded] if concluded else numbers))


def _number(text: str) -> float | None:
    if text[-1].isdigit():
        value = float(text.replace(",", ""))
        return int(value) if value.is_integer() else value
    words = re.split("[- ]", text.lower())
    if not set(words) <= {*_WORDS, *_TENS}:
        return None
    return sum(_WORDS.index(word) if word in _WORDS else 20 + 10 * _TENS.index(word) for word in words)


def read_choice(said: Said, choices: Sequence[str] | None) -> str | None:
    """The letter. With no `choices`, which then stand in the question, any capital letter is one."""
    letters = string.ascii_uppercase[: len(choices) if choices else 26]
    options = {letter: _words(choice) for letter, choice in zip(letters, choices or (), strict=False)}
    text, words = said.text, _words(said.text)
    if len(words) == 1 and words.upper() in letters:
        return words.upper()
    if exact := only(letter for letter, option in options.items() if option and option == words):
        return exact
    # "A" and "I" before a word are English, unless that word makes them the subject.
    letter = rf"(?<![\w'-])(?!I'|[AI] (?!(?:is|or|and|because)\b)[a-z\d])([{letters}])(?![\w'-])"
    if concluded := _concluded(rf"[(\[]?{letter}", text):
        return concluded
    if said.declines:
        return None
    named = re.findall(letter, text) + [
        found.upper() for found in re.findall(rf"\(([{letters.lower()}])\)", text)
    ]
    last = _last_sentence(text)
    if named:
        if re.search(rf"(\bnot|n't) (option )?\(?{letter}", last):
            return None
        opening = re.match(rf"\W{{0,3}}{letter}[.):]", text)
        hedged = re.search(r"\b(not|or|wrong|incorrect)\b|n't", last)
        ending = None if hedged or re.match(r"\W{0,3}[A-Z][.):] \w", last) else only(re.findall(letter, last))
        alone = opening and not re.search(rf"\bor\b|(\n|[,\]] )\W{{0,3}}{letter}", text)
        return only(named) or ending or (opening[1] if opening and alone else None)
    found = {letter for letter, option in options.items() if option and f" {option} " in f" {words} "}
    longest = [a for a in found if not any(a != b and f" {options[a]} " in f" {options[b]} " for b in found)]
    choice = only(longest)
    negated = choice and re.search(rf"\b(not|no|isn t)( \w+){{0,2}} {re.escape(options[choice])}\b", words)
    return None if negated else choice


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.lower()))


def is_nothing(text: str) -> bool:
    return bool(re.fullmatch(r"\W{0,6}(none|nothing|empty|no \w+)?\W{0,6}", text, re.I))


def split_items(text: str) -> list[str]:
    """The entries of a list, on one line or many, without bullets and quotes."""
    entries = re.split(r"[;\n]|,(?!\s?\w+(?:,\s?\w+)?\))", text)  # a comma within (3,4) divides nothing
    cleaned = (
        re.sub(r"^\s*([-*•]\s|\d+[.)]\s|and\s)", "", entry).strip(" \t\r.\"'`*[]") for entry in entries
    )
    return [entry for entry in cleaned if entry]

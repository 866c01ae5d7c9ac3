"""Reading values out of a model's words. Each reader gives None rather than guess."""

import re
import string
from collections.abc import Iterable, Sequence
from typing import TypeVar

from scaffoldlang.compiler.said import AND, OR, Said

T = TypeVar("T")

_CUE = r"(?<!whether the )(?<!if the )\b(?i:answer|option|choice|total|count)\b[\s*]{0,4}"
_CUE += r"(?i:is|would be|:|=)[\s:*]{0,6}"
_WORDS = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven"),
    *("twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"),
)
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
# These change a number in ways that are not followed, so a reply that holds one is unreadable.
_SCALES = "hundred|thousand|million|billion|dozen|half|minus|negative"
_IN_WORDS = rf"(?ai:(?:{'|'.join(_TENS)})(?:[- ](?:{'|'.join(_WORDS[1:10])}))?|{'|'.join(_WORDS)}|{_SCALES})"
_IN_DIGITS = r"-?(?:[1-9]\d{0,2}(?:,\d{3}){1,4}|\d{1,15})(?:\.\d+)?"
_NUMBER = rf"(?<![\w.])(?<![A-Za-z]-)({_IN_DIGITS}|{_IN_WORDS})(?!\w|\.\d|-(?i:{_SCALES}))"
_NO_COUNTS = re.compile(
    r"\(\d+(, ?\d+){1,2}\)|\b(row|column|cell) \d+\b"
    r"|\b(no|which|this|that|the|each|an? \w+) one\b|\bone of\b",
    re.I,
)
_LABELS = re.compile(r"\b(?i:row|column|cell|dot|region)s? [A-Z]\b((,| and|, and) [A-Z]\b){0,30}")
_YES_NO = r"(?ai:(yes|no|true|false))\b"
_HEDGE = r"\W{0,4}(?:or\b|/)"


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


def read_text(said: Said) -> str | None:
    return None if OR in said.text else said.text.replace(AND, ", ") or None


def read_yes_no(said: Said) -> str | None:
    def plain(word: str) -> str:
        return "yes" if word.lower() in ("yes", "y", "true", "1") else "no"

    text, last = said.text, _last_sentence(said.text)
    if alone := re.fullmatch(r"([yn10])\.?", text, re.I):
        return plain(alone[1])
    if said.bracketed and len(text) <= 20:
        return only(map(plain, re.findall(rf"(?<!not )\b{_YES_NO}", text)))
    # "No image was given" and "No doubt" are no answers.
    goes_on = r"(?! (?!(?i:there|it|the|this|that|he|she|they|i|an?)\b)\w)"
    opening = re.match(rf"\W{{0,6}}{_YES_NO}(?!{_HEDGE}|, wait){goes_on}", text)
    closing = re.search(rf"(^|[,:] |\b(so|is|actually) )\W{{0,4}}{_YES_NO}\W{{0,6}}$", last, re.I)
    closing = None if re.search(r"\b(whether|if)\b", last) else closing
    if concluded := _concluded(rf"\W?{_YES_NO}", text):
        return plain(concluded)
    return only(plain(word) for word in (opening and opening[1], closing and closing[3]) if word)


def read_integer(said: Said) -> int | None:
    number = read_number(said)
    return number if isinstance(number, int) else None


def read_number(said: Said) -> float | None:
    if said.declines:
        return None
    if re.fullmatch(r"\W{0,4}none\W{0,4}", said.text, re.I):
        return 0
    text = _NO_COUNTS.sub("", said.affirmed.text)
    numbers = re.findall(_NUMBER, text)
    if any(re.fullmatch(_SCALES, number, re.I) for number in numbers):
        return None
    if len(numbers) > 1 and not re.search(r"\bone or\b", text, re.I):
        numbers = [number for number in numbers if number.lower() != "one"]  # "3, and one is red"
    # Two numbers are no answer even if they are equal: "2 here and 2 there".
    number = _concluded(_NUMBER, text) or (numbers[0] if len(numbers) == 1 else None)
    return None if number is None else _number(number)


def _number(text: str) -> float:
    if text[-1].isdigit():
        value = float(text.replace(",", ""))
        return int(value) if value.is_integer() else value
    words = re.split("[- ]", text.lower())
    return sum(_WORDS.index(word) if word in _WORDS else 20 + 10 * _TENS.index(word) for word in words)


def read_choice(said: Said, choices: Sequence[str] | None) -> str | None:
    """The letter. With no `choices`, which then stand in the question, any capital letter is one."""
    letters = string.ascii_uppercase[: len(choices) if choices else 26]
    options = {letter: _words(choice) for letter, choice in zip(letters, choices or (), strict=False)}
    text, words = said.text, _words(said.text)
    if len(words) == 1 and words in letters.lower():
        return words.upper()
    if exact := only(letter for letter, option in options.items() if option and option == words):
        return exact
    # "A" and "I" before a word are English, unless that word makes them the subject.
    letter = rf"(?<![\w'-])(?!I'|[AI] (?!(?:is|or|and|because)\b)[a-z\d])([{letters}])(?![\w'-])"
    if concluded := _concluded(rf"[(\[]?{letter}", text):
        return concluded
    # "C. It is not a dog" is an answer; a copy of the list of options is not.
    opening = re.match(rf"\W{{0,3}}{letter}[.):](?! (is|was|seems)\b)", text)
    if opening and not re.search(rf"(\bor |\n|[,\]] )\W{{0,3}}{letter}", text):
        return opening[1]
    if said.declines:
        return None
    text = _LABELS.sub("", said.affirmed.text)  # "row B" is the overlay's B
    named = re.findall(letter, text) + re.findall(rf"\(([{letters.lower()}])\)", text)
    if named:
        last = _last_sentence(text)
        ending = None if re.match(r"\W{0,3}[A-Z][.):] \w", last) else only(re.findall(letter, last))
        return only(map(str.upper, named)) or ending
    words = f" {_words(text)} "
    found = {letter for letter, option in options.items() if option and f" {option} " in words}
    return only(a for a in found if not any(a != b and f" {options[a]} " in f" {options[b]} " for b in found))


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.lower()))


def is_nothing(text: str) -> bool:
    return bool(re.fullmatch(r"\W{0,6}(none|nothing|empty|no \w+)?\W{0,6}", text, re.I))


def split_items(text: str) -> list[str]:
    """The entries of a list, on one line or many, without headings, bullets and quotes."""
    text = re.sub(r"```\w*|^[^\n,]{0,200}:[ *]*$", "", text, flags=re.M)
    entries = re.split(r"[;\n]|,(?!\s?\w+(?:,\s?\w+)?\))", text)  # a comma within (3,4) divides nothing
    cleaned = (
        re.sub(r"^\s*([-*•]\s|\d+[.)]\s|and\s)", "", entry).strip(" \t\r.\"'`*[]") for entry in entries
    )
    return [entry for entry in cleaned if entry]

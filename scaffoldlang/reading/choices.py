"""Reading which of several options a reply chooses."""

import re
import string
from collections.abc import Iterator, Sequence
from itertools import pairwise

from scaffoldlang.reading.markup import without_markup
from scaffoldlang.reading.numbers import read_number, stated_numbers
from scaffoldlang.reading.prose import Prose, affirmed, asserted
from scaffoldlang.reading.stance import cannot_tell, denies
from scaffoldlang.reading.statements import Sought, Statement, only
from scaffoldlang.reading.yes_no import yes_or_no

CHOICE = Sought(frozenset({"choice", "option", "letter", "result", "selection", "selected", "prediction"}))

_LETTER = r"(?<![\w'∠△\\-])([A-Z])(?![\w'-])"
_AS_OPTION = re.compile(
    r"(?<![\w)])\(([A-Z])\)|\b(?i:option|choice|letter|pick|choose|select|go with)s? \W?([A-Z])(?![\w'-])"
    rf"|{_LETTER} is (?:the )?(?:correct|right|best|answer)\b"
)
_HEADS = re.compile(
    r"[\s*#>\"'-]{0,6}(?i:option |choice )?(?:[(\[] ?([A-Za-z]) ?[)\]]|([A-Z])(?:[.:)](?!\w)|\W{0,3}$| [-(]))"
)
# "A" and "I" before a word are English, unless that word makes them the subject.
_LONE = re.compile(
    rf"(?!I'|[AI] (?!(?:is|or|and|because|has|appears|seems)\b)[a-z\d\"]){_LETTER}(?! ?[=+*/^])"
)
_ANOTHER = re.compile(rf"(?:\bor|\band|[,/&]) ?(?i:option )?\(?{_LETTER}\)?(?! [a-z])")
_OF_THE_OVERLAY = re.compile(r"\b(?i:row|column|cell|dot|region)s? [A-Z]\b(?:(?:,| and|, and) [A-Z]\b){0,30}")
_NONE_FITS = re.compile(
    r"\bnone of (?:the|these)\b[^.\n]{0,30}\b(?:options|choices|answers|above)\b"
    r"|\bnot (?:\w+ ){0,3}(?:in|among|of) the (?:\w+ ){0,2}(?:options|choices)\b",
    re.I,
)
_MATCHES = re.compile(r"\b(?:correspond(?:s|ing)|match(?:es)?|correct|best|fits)\b", re.I)
_PREFERS = re.compile(r"\b(?:more|most|better|closer|nearer|\w{3,20}e(?:r than|st))\b", re.I)


def read_choice(statement: Statement, choices: Sequence[str] | None) -> str | None:
    """The option's letter. With no `choices`, which then stand in the question, any capital is a letter."""
    options = _Options(choices)
    if statement.marked is not None:
        return statement.agreed(options.from_prose)
    return options.from_prose(statement.text)


class _Options:
    """The options of one question, and the ways in which text names them."""

    def __init__(self, choices: Sequence[str] | None) -> None:
        self._letters = set(string.ascii_uppercase[: len(choices) if choices else 26])
        texts = dict(zip(string.ascii_uppercase, map(without_markup, choices or ()), strict=False))
        self._words = {letter: words for letter, text in texts.items() if (words := _words(text))}
        quantities = {letter: text for letter, text in texts.items() if re.match(r"\W{0,2}\d", text.strip())}
        numbers = {letter: read_number(Statement(text, (text,))) for letter, text in quantities.items()}
        self._numbers = {letter: number for letter, number in numbers.items() if number is not None}
        # Where an option is "Point A" or just "A", that letter in a sentence names it.
        self._spelled = {letter for letter, text in texts.items() if letter in re.findall(_LETTER, text)}
        self._spelled = self._spelled if choices else self._letters

    def from_prose(self, text: str) -> str | None:
        prose = Prose(without_markup(text))
        if whole := self._exactly(prose.text):
            return whole
        for passage in self._passages(prose):
            if named := self._named(passage):
                letter = only(named)
                return letter if letter in self._letters else None
        return None

    def _passages(self, prose: Prose) -> Iterator[str]:
        """Where the choice may be stated, most explicit first. The first that names any option decides."""
        yield prose.declared
        if prose.declared and (denies(prose.declared) or _NONE_FITS.search(prose.declared)):
            return
        chosen, body = _set_apart(prose.lines)
        yield from chosen[-1:]
        prose = Prose("\n".join(body))
        if set(self._words.values()) >= {"yes", "no"}:
            yield yes_or_no(prose.text) or ""
        if _NONE_FITS.search(prose.text) or cannot_tell(prose.closing):
            yield from (prose.closing for _ in _AS_OPTION.findall(affirmed(prose.closing))[:1])
            return
        yield asserted(prose.conclusion)
        claims = [asserted(sentence) for sentence in prose.sentences]
        by_letter = [claim for claim in claims if _AS_OPTION.search(claim)]
        if only(letter for claim in by_letter for letter in self._named(claim)):
            yield by_letter[0]
        if cannot_tell(prose.text):
            return
        yield from self._singled_out(claims)

    def _singled_out(self, claims: list[str]) -> list[str]:
        """The sentence that chooses, in a reply that states no answer as such."""
        naming = [(claim, named) for claim in claims if (named := self._named(claim))]
        # An option that is a sentence, such as "A is closer", is chosen by saying it.
        said = [
            claim
            for claim, _ in naming
            if any(self._words[a].count(" ") > 1 for a in self._by_text(claim) - {"?"})
        ]
        if only(letter for claim in said for letter in self._named(claim)):
            return said[:1]
        ends = [claim for claim, _ in naming if claim in (claims[0], claims[-1])]
        if only(letter for _, named in naming for letter in named):
            return ends[:1]
        # Among several, it is the one that is said to match, or that the reply opens by preferring.
        matching = [(claim, named) for claim, named in naming if _MATCHES.search(claim)]
        if matching:
            return [claim for claim, _ in matching[:1] if only(a for _, named in matching for a in named)]
        return claims[:1] if claims and _PREFERS.search(claims[0]) else []

    def _named(self, passage: str) -> set[str]:
        """The options that a passage names: by letter, or else by their text, or else by a lone capital."""
        if not passage:
            return set()
        if whole := self._exactly(passage):
            return {whole}
        if head := _HEADS.match(passage):
            letter, rest = (head[1] or head[2]).upper(), passage[head.end() :]
            if denies(rest) and re.match(r" ?(?:is|was|seems|does)", rest):
                return self._named(affirmed(passage)) if affirmed(passage) != passage else set()
            own_text = self._words.get(letter, "\0") in _words(rest)
            return {letter, *(() if own_text else _ANOTHER.findall(affirmed(rest)))}
        text = _OF_THE_OVERLAY.sub("", affirmed(passage))
        if lettered := {"".join(groups) for groups in _AS_OPTION.findall(text)} & self._letters:
            return lettered | set(_ANOTHER.findall(text)) & self._letters
        lone = set(_LONE.findall(text))
        if re.match(
            r"\W{0,3}[A-Z](?:,| or| and| because|/)|(?i:.{0,30}\b(?:it is|it's|be|say)) [A-Z]\W{0,2}$", text
        ):
            return lone
        leading = {text.strip()} & self._letters
        return self._by_text(text) | (lone & self._spelled) | leading

    def _exactly(self, text: str) -> str | None:
        """The option that is the whole of the text, by its letter or by its words."""
        words = _words(text) if len(text) < 2000 else ""
        if len(words) == 1 and words.isascii() and words.upper() in self._letters:
            return words.upper()
        return only(letter for letter, option in self._words.items() if option == words)

    def _by_text(self, text: str) -> set[str]:
        words = f" {_words(text)} "
        found = {
            letter
            for letter, option in self._words.items()
            if f" {option} " in words and len(option) > 1 and option not in ("yes", "no")
        } - set(self._numbers)
        # "Light blue" does not name "blue".
        longest = {a for a in found if not any(_within(self._words[a], self._words[b]) for b in found)}
        if longest or not self._numbers:
            return longest
        stated = stated_numbers(text)
        # A number that is no option stands for itself, so that no weaker passage is read in its place.
        return {only(a for a, number in self._numbers.items() if number == value) or "?" for value in stated}


def _set_apart(lines: Sequence[str]) -> tuple[list[str], list[str]]:
    """The lines that open with an option's letter but list no options, and the reply less such lists."""
    heads = [_HEADS.match(line) for line in lines]
    headed = [(index, (head[1] or head[2]).upper()) for index, head in enumerate(heads) if head]
    listed = set[int]()
    for (first, letter), (second, following) in pairwise(headed):
        if ord(following) == ord(letter) + 1 or (second == first + 1 and following > letter):
            listed |= {first, second}
    chosen = [lines[index] for index, _ in headed if index not in listed]
    return chosen, [line for index, line in enumerate(lines) if index not in listed]


def _within(short: str, long: str) -> bool:
    return short != long and f" {short} " in f" {long} "


def _words(text: str) -> str:
    """The words, numbers and mathematical signs of the text, in lower case."""
    return " ".join(re.findall(r"(?:(?<![\w)°%])-)?\d+(?:\.\d+)?|[^\W\d_]+|[√/+<>]", text.lower()))

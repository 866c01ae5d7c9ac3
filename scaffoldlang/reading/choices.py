"""Reading which of several options a reply chooses."""

import re
import string
from collections.abc import Iterator, Sequence
from itertools import pairwise

from scaffoldlang.reading.fields import Sought
from scaffoldlang.reading.markup import without_markup
from scaffoldlang.reading.numbers import read_number, stated_numbers
from scaffoldlang.reading.prose import Prose, affirmed, asserted
from scaffoldlang.reading.revisions import final_value
from scaffoldlang.reading.stance import cannot_tell, denies
from scaffoldlang.reading.statements import Statement, only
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
_POINTS_AT_LETTER = re.compile(
    r"\W{0,3}[A-Z](?:,| or| and| because|/)"
    r"|(?is:.{0,60}\b(?:it is|it's|be|say|but|so|therefore|thus|hence|leaves|meant),?) [A-Z]\W{0,2}$"
)
_ANOTHER = re.compile(rf"(?:\bor|\band|[,/&]) ?(?i:option )?\(?{_LETTER}\)?(?! [a-z])")
_OF_THE_OVERLAY = re.compile(r"\b(?i:row|column|cell|dot|region)s? [A-Z]\b(?:(?:,| and|, and) [A-Z]\b){0,30}")
_NONE_FITS = re.compile(
    r"\bnone of (?:the|these)\b[^.\n]{0,30}\b(?:options|choices|answers|above)\b"
    r"|\bnot (?:\w+ ){0,3}(?:in|among|of) the (?:\w+ ){0,2}(?:options|choices)\b",
    re.I,
)
_COMPARED = re.compile(r"\b(?:than|compared (?:to|with))\b[^,\n]{0,200}|\bfrom [\w ]{1,40}?(?= to\b)")
_INFERS = re.compile(r"\b(?:indicat|suggest|impl[iy]|mean)(?:e?s|ing)? that\b")
_MATCHES = re.compile(r"\b(?:correspond(?:s|ing)|match(?:es)?|correct|best|fits)\b", re.I)
_PREFERS = re.compile(r"\b(?:more|most|better|closer|nearer|\w{3,20}e(?:r than|st))\b", re.I)


def read_choice(statement: Statement, choices: Sequence[str] | None) -> str | None:
    """The option's letter. With no `choices`, which then stand in the question, any capital is a letter."""
    options = _Options(choices)
    if statement.marked is not None:
        return statement.agreed(options.from_prose)
    return final_value(statement.text, options.from_prose)


class _Options:
    """The options of one question, and the ways in which text names them."""

    def __init__(self, choices: Sequence[str] | None) -> None:
        self._letters = set(string.ascii_uppercase[: len(choices) if choices else 26])
        texts = dict(zip(string.ascii_uppercase, map(without_markup, choices or ()), strict=False))
        self._words = {letter: words for letter, text in texts.items() if (words := _words(text))}
        quantities = {letter: text for letter, text in texts.items() if re.match(r"\W{0,2}\d", text.strip())}
        numbers = {letter: read_number(Statement(text, (text,))) for letter, text in quantities.items()}
        self._numbers = {letter: number for letter, number in numbers.items() if number is not None}
        # A lone letter in a sentence names the option "Point A" or "A". It names the option "A is closer"
        # only if the sentence has the option's last word too.
        self._spelled = {
            letter: self._words[letter].split()[-1] if text.startswith(f"{letter} is ") else ""
            for letter, text in texts.items()
            if letter in re.findall(_LETTER, text)
        } or dict.fromkeys(() if choices else self._letters, "")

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
        if denies(prose.declared) or _NONE_FITS.search(prose.declared):
            return
        chosen, body = _set_apart(prose.lines)
        if chosen and chosen[-1] == prose.lines[-1] and self._is_bare(chosen[-1]):
            yield chosen[-1]
        prose = Prose("\n".join(body))
        conclusion = asserted(prose.conclusion)
        if _AS_OPTION.search(conclusion):
            yield conclusion
        yield from self._unanimous(chosen)
        if set(self._words.values()) >= {"yes", "no"}:
            yield yes_or_no(prose.text) or ""
        if _NONE_FITS.search(prose.text) or cannot_tell(prose.closing):
            # Only a letter at the very end overrides that, as in "The closest is (B)".
            yield prose.closing if _AS_OPTION.search(affirmed(prose.closing)) else ""
            return
        claims = [claim for sentence in prose.sentences if (claim := asserted(sentence))]
        # "A is closer. So B is further off" concludes with the option that it does not choose.
        preferred = self._named(claims[0]) if claims and _PREFERS.search(claims[0]) else set()
        if len(preferred) != 1 or self._named(conclusion) == preferred:
            yield conclusion
        yield from self._unanimous([claim for claim in claims if _AS_OPTION.search(claim)])
        if not cannot_tell(prose.text):
            yield from self._singled_out(claims)

    def _singled_out(self, claims: Sequence[str]) -> Iterator[str]:
        """The sentence that chooses, in a reply that states no answer as such."""
        if not (naming := [claim for claim in claims if self._named(claim)]):
            return
        if naming[0] == claims[0] or naming[-1] == claims[-1]:
            yield from self._unanimous(naming)
        # Among several, it is the one that is said to match, or is inferred, or is preferred at the outset.
        if matching := [claim for claim in naming if _MATCHES.search(claim)]:
            yield from self._unanimous(matching)
        else:
            inferred = _INFERS.split(claims[-1])[1:][-1:]
            yield from self._unanimous([*inferred, *filter(_PREFERS.search, claims[:1])])

    def _unanimous(self, passages: Sequence[str]) -> list[str]:
        """The passages, if they name one option between them."""
        return list(passages) if only(a for passage in passages for a in self._named(passage)) else []

    def _is_bare(self, line: str) -> bool:
        """Whether a line that opens with a letter holds no more than that option's text."""
        head = _HEADS.match(line)
        rest = _words(line[head.end() :]) if head else ""
        return bool(head) and (not self._words or not rest or rest in self._words.values())

    def _named(self, passage: str) -> set[str]:
        """The options that a passage names: by letter, or else by their text, or else by a lone capital."""
        if not passage:
            return set()
        if whole := self._exactly(passage):
            return {whole}
        if head := _HEADS.match(passage):
            letter, rest = (head[1] or head[2]).upper(), passage[head.end() :]
            if denies(rest) and re.match(r" ?(?:is|was|seems|does)", rest):  # "(A) is wrong, so (B)"
                return {"".join(groups) for groups in _AS_OPTION.findall(affirmed(passage))}
            own_text = self._words.get(letter, "\0") in _words(rest)
            return {letter, *(() if own_text else _ANOTHER.findall(affirmed(rest)))}
        text = _OF_THE_OVERLAY.sub("", affirmed(passage))
        if lettered := {"".join(groups) for groups in _AS_OPTION.findall(text)} & self._letters:
            # In "the second image (B)", the words may be those of another option.
            before = _words(text.rpartition("(")[0])
            glossed = {a for a in self._by_text(text) if before.endswith(self._words.get(a, "\0"))}
            return lettered | glossed | set(_ANOTHER.findall(text)) & self._letters
        if _POINTS_AT_LETTER.match(text):
            return set(_LONE.findall(text))
        if text.strip() in self._letters:
            return {text.strip()}
        subjects = _COMPARED.sub("", text)
        spelled = {a for a in _LONE.findall(subjects) if a in self._spelled and self._spelled[a] in subjects}
        named = self._by_text(text)
        return spelled | (named if len(named) < 2 else self._by_text(subjects) or named)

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

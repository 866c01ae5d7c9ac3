"""Finding the labels that a hand-written prompt names and the picture does not have."""

import re
from collections.abc import Iterator

from scaffoldlang.compiler.compiled import Compiled
from scaffoldlang.core.errors import Span
from scaffoldlang.marks import OWN_KINDS
from scaffoldlang.marks.labels import SYMBOLS, in_frame

_NOUNS = "|".join(sorted({mark.noun for mark in OWN_KINDS} | {"label", "labelled", "labeled", "mark"}))
_SYMBOL = f"[{re.escape(SYMBOLS)}]"
_CANDIDATE = re.compile(
    r"(?P<tuple>\(\d+(?:, ?\d+){1,2}\))"
    rf"|(?<![\w.])(?<!{_SYMBOL})(?:(?P<chess>[A-Z]\d{{1,2}})|\d+|[A-Z]|(?P<symbol>{_SYMBOL}))"
    rf"(?!\w|{_SYMBOL}|[.']\w)"
)
_CUE = re.compile(rf"\b({_NOUNS})(s:|s| )\s*[\\\"'`(]*$", re.I)
_CHAIN = re.compile(r"[ ,\\\"'`-]*(and|or|to|through|then)?[ \\\"'`]*")
_ENGLISH = re.compile(r"I [a-z]|\d+ (?!(is|and|or|has|to|through|then|first|in|of)\b)[a-z]")
_ABOUT_MARKS = re.compile(rf"\b({_NOUNS}|grid|symbol)s?\b", re.I)
_NOT_PROSE = re.compile(r"\{\{.{0,300}?\}\}|\{%.{0,300}?%\}|\\n", re.S)


def undrawn_labels(template: Span, out: Compiled) -> Iterator[Span]:
    """The words of `template` that reach the prompt, read as labels, and decode to no place."""
    # Blanks keep every character in its place.
    text = _NOT_PROSE.sub(lambda found: "\t" * len(found[0]), template.text)
    anchors = out.scene.anchors
    drawn = {anchor.label for anchor in anchors if anchor.label_box}
    lines = {noun: _line_names(drawn, noun) for noun in ("row", "column")}
    prompt, told = out.prompt, set[tuple[str, str]]()
    noun, end = "", 0
    for found in _CANDIDATE.finditer(text):
        word, start = found[0], found.start()
        cue = _CUE.search(text[max(0, start - 20) : start])
        noun = cue[1].lower() if cue else noun if _CHAIN.fullmatch(text[end:start][:20]) else ""
        end = found.end()
        if (
            cue
            and _ENGLISH.match(text, start)
            and (word == "I" or cue[2] != " " or noun in ("label", "mark"))
        ):
            noun = ""  # as in "mark 3 objects"
        sentence = re.split(r"[.!?]\s|\n", text[max(0, start - 120) : start])[-1]
        likely = noun or found["tuple"] or (found.lastgroup and _ABOUT_MARKS.search(sentence))
        if not (likely and (anchors or found["symbol"])) or (noun, word) in told:
            continue
        told.add((noun, word))
        known = word.replace(" ", "") in drawn or word in lines.get(noun, ()) or out.locate(f"[[{word}]]")
        if word in prompt and not (known or _in_some_frame(word, out)):
            yield Span(template.source, template.start + start, template.start + end)


def _line_names(drawn: set[str], noun: str) -> set[str]:
    """Labels such as (2,5) and E2 also give a name to row 2, and to column 5 or E."""
    pairs = (re.search(r"(\d+),(\d+)\)$|([A-Z]+)(\d+)\)?$", label) for label in drawn)
    return {(p[1] or p[4]) if noun == "row" else (p[2] or p[3]) for p in pairs if p}


def _in_some_frame(word: str, out: Compiled) -> bool:
    return len(out.scene.frames) > 1 and bool(out.locate(f"[[{in_frame(word, 1)}]]"))

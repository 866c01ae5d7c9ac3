"""The markers that set an answer apart: `[[...]]`, LaTeX's boxes and answer tags."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_TAGS = (
    ("<answer>", "</answer>"),
    ("<|begin_of_box|>", "<|end_of_box|>"),
    ("<final_answer>", "</final_answer>"),
)
_BOX_OR_BRACE = re.compile(r"\\(?:boxed|fbox) ?\{|[{}]")


class Marker(NamedTuple):
    start: int
    end: int
    content: str


def find_markers(text: str) -> list[Marker]:
    """The outermost of our brackets, LaTeX's boxes and answer tags, in order."""
    found = [*brackets(text), *_boxes(text), *(marker for tag in _TAGS for marker in _tagged(text, *tag))]
    markers: list[Marker] = []
    for marker in sorted(found):
        if not markers or marker.start >= markers[-1].end:
            markers.append(marker)
    return markers


def brackets(text: str) -> Iterator[Marker]:
    position = 0
    while (close := text.find("]]", position)) >= 0:
        if (start := text.rfind("[[", position, close)) >= 0:
            while start > position and text[start - 1] == "[":
                start -= 1
            unclosed = text.count("[", start + 2, close) - text.count("]", start, close)
            while unclosed > 0 and text.startswith("]", close + 2):  # as in [[a[0]]]
                close, unclosed = close + 1, unclosed - 1
            yield Marker(start, close + 2, text[start + 2 : close].strip())
        position = close + 2


def _boxes(text: str) -> Iterator[Marker]:
    depth, opening = 0, None
    for token in _BOX_OR_BRACE.finditer(text) if "box" in text else ():
        if opening is None:
            opening, depth = (token if len(token[0]) > 1 else None), 1
        elif (depth := depth + (-1 if token[0] == "}" else 1)) == 0:
            yield Marker(opening.start(), token.end(), text[opening.end() : token.start()].strip())
            opening = None


def _tagged(text: str, opening: str, closing: str) -> Iterator[Marker]:
    position = 0
    while (close := text.find(closing, position)) >= 0:
        if (start := text.rfind(opening, position, close)) >= 0:
            yield Marker(start, close + len(closing), text[start + len(opening) : close].strip())
        position = close + len(closing)

"""The COCO classes that a caption mentions, found as CHAIR's original scorer finds them.

That scorer splits words with NLTK and singularises them with `pattern`. The rules here are the few of theirs
that can change a mention, faults included, so that figures compare with published ones.
"""

import re
from functools import lru_cache
from pathlib import Path

from scaffoldlang.core.errors import InputError
from scaffoldlang.core.files import read_text

_MAX_BYTES = 1_000_000
# Hyphens, slashes and a full stop inside a word do not split it.
_SPLIT = re.compile(
    r"""([,:](?!\d)|[;@#$%&?!*()\[\]{}<>"`\u201c\u201d\u2018\u2019\u00ab\u00bb\u201e\u2012-\u2015]|--|\.{2,}"""
    r"""|\.(?=[\s)\]}"'*\u201d\u2019]|$)|(?<!\w)'|'(?:s|m|d|ll|re|ve)?(?!\w))|\s+"""
)
_KEPT = re.compile(r"(scissors|collies|doggies)$")
_ENDINGS = (
    ("men$", "man"),
    ("children$", "child"),
    ("people$", "person"),
    ("geese$", "goose"),
    ("^oxen", "ox"),
    ("^kine$", "cow"),
    ("^brethren$", "brother"),
    ("mice$", "mouse"),
    ("(o|bus|x|ch|ss|sh)es$", r"\1"),
    ("([^aeiouy])ies$", r"\1y"),
    ("lves$", "lf"),
    ("nives$", "nife"),
    ("s$", ""),
)
_PHRASES = (
    "motor bike, motor cycle, air plane, traffic light, street light, traffic signal, stop light,"
    " fire hydrant, stop sign, parking meter, suit case, sports ball, baseball bat, baseball glove,"
    " tennis racket, wine glass, hot dog, cell phone, mobile phone, teddy bear, hair drier, potted plant,"
    " laptop computer, home plate, train track"
)
_ANIMALS = "bird cat dog horse sheep cow elephant bear zebra giraffe animal cub"
_PAIRS = {
    **{phrase: phrase for phrase in _PHRASES.split(", ")},
    **{f"{age} {animal}": animal for age in ("baby", "adult") for animal in _ANIMALS.split()},
    "passenger jet": "jet",
    "passenger train": "train",
    "bow tie": "tie",
    "toilet seat": "toilet",
    "wine glas": "wine glass",
}


@lru_cache(maxsize=2**16)
def _singular(word: str) -> str:
    if not _KEPT.match(word):
        for ending, replacement in _ENDINGS:
            if re.search(ending, word):
                return re.sub(ending, replacement, word)
    return word


class Mentions:
    def __init__(self, synonyms: Path) -> None:
        """Each line of the file is a class and its synonyms, between commas."""
        lines = [line.strip().split(", ") for line in read_text(synonyms, _MAX_BYTES).splitlines()]
        self._classes = {word: line[0] for line in lines for word in line if word}
        if all(len(line) < 2 for line in lines):
            raise InputError(
                f"{synonyms}: not CHAIR's synonym file, whose lines are like `cat, kitten, tabby`"
            )

    def __call__(self, caption: str) -> list[str]:
        """One class for each mention, in order, repeats included."""
        tokens = [_singular(token) for token in _SPLIT.split(caption.lower()) if token]
        words, at = [], 0
        while at < len(tokens):
            pair = _PAIRS.get(" ".join(tokens[at : at + 2]))
            words.append(pair or tokens[at])
            at += 2 if pair else 1
        if "toilet" in words:
            words = [word for word in words if word != "seat"]
        return [self._classes[word] for word in words if word in self._classes]

"""Reading the labels that an overlay drew."""

import re
from collections.abc import Sequence
from itertools import filterfalse
from typing import NamedTuple

from scaffoldlang.core.scene import Anchor
from scaffoldlang.marks.labels import SYMBOLS
from scaffoldlang.reading.fields import Sought

LABEL = Sought(
    frozenset(
        {"element", "id", "mark", "label", "index", "idx", "ref", "target", "cell", "dot", "region", "box"}
        | {"bbox", "click", "point", "position", "location", "row", "column", "col", "number", "bid", "tag"}
    ),
    action=True,
    keeps_keys=True,
)

_TUPLE = re.compile(r"[(\[] ?\d{1,6}(?: ?, ?[^\s,()\[\]]{1,32}){1,2} ?[)\]]")
_PAIR = r"\( ?-?\d{1,6} ?, ?-?\d{1,6} ?\)"
_WORD = r"(?:(?<![\w)])-(?=\d))?\w+(?:[.:=]\d+)?"
_SYMBOLS = rf"(?<![\w{re.escape(SYMBOLS)}])[{re.escape(SYMBOLS)}]++(?!\w)"
_NO_LABELS = re.compile(r"^#+ (?=[A-Z][a-z])|[$€£]\d[\d,.]*", re.M)
_NUMBERING = re.compile(r"^[ \t]{0,8}\d{1,3}[.)] (?=\S)", re.M)
_SPACED_CELL = re.compile(r"(?i:cell )?([A-Za-z]{1,2})[-_ ](\d{1,3})")
_ROW_COLUMN = re.compile(
    r"\brow:? ?(?P<row>\w{1,3})[,;]? (?:and )?col(?:umn)?:? ?(?P<column>\w{1,3})\b"
    r"|\bcol(?:umn)?:? ?(?P<column2>\w{1,3})[,;]? (?:and )?row:? ?(?P<row2>\w{1,3})\b",
    re.I,
)

# Words before a label that point at it. The more ordinary the label, the plainer they have to be.
_GAP = r"(?: (?:number|no\.|is|as|with))?[^\w\n.,;]{0,5}$"
_NOUN = re.compile(
    r"(?:\b|_)(?:cell|dot|label|labell?ed|mark|marked|marker|region|b?box|element|id|idx|index|ref"
    r"|bid|tag|tick"
    rf"|square|target|numbered|(?:the|with) number)s?{_GAP}"
    r"|(?:^|\W)(?:#|number:? )$|(?:\b|(?<=[a-z]))(?-i:Id|ID|Index)s?: \[?$",
    re.I,
)
_ACTS = re.compile(rf"\b(?:click|tap|select|choose|pick)(?:ing)?(?: on)?{_GAP}", re.I)
_BAND = re.compile(rf"\b(?:row|col|column|band)s?{_GAP}", re.I)
_LOCATES = re.compile(
    r"\b(?:in|at|on|near|nearest(?: to)?|closest to|within|inside|around|covers|spans|occupies|from|point"
    r"|position|location|it is|it's|that is|would be|but|so)(?: the)?[^\w\n.,;]{0,4}$",
    re.I,
)
_LANDMARK = re.compile(
    r"\b(?:(?:left|right|north|south|east|west|front|outside) of|(?:next|adjacent) to|above|below"
    r"|under|beneath"
    r"|beside|behind|between|after|before|except)(?: the)?(?: [a-z]{2,8})?[^\w\n.,;]{0,4}$",
    re.I,
)
_OPENS = re.compile(r"(?:^|\n|[.!?] )[^\w\n]{0,6}$")
_SUBJECT = re.compile(r"(?:^\[|\n|[.!?] )\W{0,3}(?:\w+ )?$")
_DESCRIBES = re.compile(
    r" (?:was|has been|is(?! (?:the|it|my|correct|right|closest|nearest|where|what|on|at|in)\b))\b"
)
_CHAINED = re.compile(r"[\s,;/\"'()\[\]]*(?:and|or|(?P<range>to|through|thru|-|\.\.\.?|\u2026))?[\s\"'(\[]*")
_RUNS_ON = re.compile(
    r"'[a-z]|%| (?!(?:is|and|or|has|holds|contains|to|through|in|on|at|near|because|which|for|as|now)\b)[a-z]"
)


class Found(NamedTuple):
    """The places that a passage names."""

    places: list[Anchor]
    """In the order named, and as often."""
    stray: bool = False
    """The passage also names a place that does not exist."""
    ranged: bool = False
    """Two of them are the ends of a range, whose middle is not named."""
    doubt: str = ""
    """Why the scale of its numbers is in doubt, if it is."""


class LabelReader:
    """Finds the labels of a scene's anchors in text."""

    def __init__(self, anchors: Sequence[Anchor]) -> None:
        self._anchors = {_key(anchor.label): anchor for anchor in anchors}
        self._folded = {label.upper(): label for label in self._anchors}
        self._shapes = set(_shape("\n".join(self._anchors)).split("\n"))
        self._tuples = any(map(_TUPLE.fullmatch, self._anchors))
        self._bands = any(anchor.axis for anchor in anchors)
        usual = "|".join([_TUPLE.pattern] * self._tuples + [_PAIR, _WORD, _SYMBOLS])
        others = sorted(filterfalse(re.compile(usual).fullmatch, self._anchors), key=len, reverse=True)
        special = rf"(?<!\w)(?:{'|'.join(map(re.escape, others))})(?!\w)|" if others else ""
        self._token = re.compile(special + usual)

    def has(self, label: str) -> bool:
        return label in self._anchors

    def read(self, text: str, pointed_only: bool = False) -> Found:
        """The places that the text names.

        A label that is an ordinary number counts only where the words point at it, as "mark 2" does and
        "page 2" does not. With `pointed_only`, that holds for every label.
        """
        if whole := self._anchors.get(text.strip()):
            return Found([whole])
        if (cell := _SPACED_CELL.fullmatch(text.strip())) and not self._bands:
            text = cell[1] + cell[2] if (cell[1] + cell[2]).upper() in self._anchors else text
        text = self._prepared(text)
        tokens = list(self._token.finditer(text))
        # Most words of a long reply are repeats, and no label.
        keys = {word: _key(word) for word in {token[0] for token in tokens}}
        candidates = {word for word in keys.values() if self._may_name(word)}
        terse = all(word.upper() in self._folded or word in ("and", "or") for word in keys.values())
        places: list[Anchor] = []
        stray = ranged = pointed = landmark = False
        end = 0
        for token in tokens:
            if (word := keys[token[0]]) not in candidates:
                continue
            chain = _CHAINED.fullmatch(text, end, token.start()) if end and token.start() - end < 16 else None
            before, end = text[max(0, token.start() - 32) : token.start()], token.end()
            runs_on = bool(_RUNS_ON.match(text, end))
            landmark = landmark if chain else bool(_LANDMARK.search(before))
            named = bool(_NOUN.search(before) or (self._bands and _BAND.search(before)))
            follows = bool(chain and pointed and not (runs_on and word.isalnum() and len(word) < 2))
            pointed = terse or named or follows or self._is_pointed_at(word, before, runs_on)
            ordinary = word.lstrip("-").replace(".", "").isdigit() or (word in ("A", "I") and runs_on)
            if landmark or (ordinary and not pointed):
                pointed = False
                continue
            if pointed_only and (not pointed or (_SUBJECT.search(before) and _DESCRIBES.match(text, end))):
                # It is only mentioned, but might be meant, so no other label of the passage is certain.
                stray |= word in self._anchors and word.isalnum()
                continue
            if word not in self._anchors and (terse or not word.isalpha() or (named and not runs_on)):
                word = self._folded.get(word.upper(), word)
            if anchors := self._lookup(word):
                ranged |= bool(places and chain and chain["range"])
                places += anchors
            elif self._looks_like_label(word):
                stray |= named or terse or not word.isalpha() or not (pointed_only or runs_on)
        return Found(places, stray, ranged)

    def _prepared(self, text: str) -> str:
        text = _NO_LABELS.sub("", text).rstrip(". ")
        if re.search(r"^[ \t]{0,8}1[.)] ", text, re.M):
            text = _NUMBERING.sub("", text)
        if not self._bands:
            text = _ROW_COLUMN.sub(self._cell, text)
        return f"[{text}]"  # so that a bare 3,4 is a pair

    def _cell(self, found: re.Match[str]) -> str:
        """The label of the cell that a row and a column name, in words that point at it."""
        row, column = found["row"] or found["row2"], found["column"] or found["column2"]
        if self._tuples:
            return f"cell ({row},{column})"
        return f"cell {column}{row}" if column.isalpha() and row.isdigit() else ""

    def _is_pointed_at(self, word: str, before: str, runs_on: bool) -> bool:
        opens = bool(_OPENS.search(before)) and (len(before) < 32 or not before[0].isspace())
        if not runs_on and _ACTS.search(before):
            return True
        if word.lstrip("-").isdigit():
            return not runs_on and (opens or bool(re.search(r"\b(?i:it is|it's|be) $|\[$", before)))
        return word[0] == "(" or (not runs_on and (opens or bool(_LOCATES.search(before))))

    def _may_name(self, word: str) -> bool:
        return word.upper() in self._folded or self._looks_like_label(word) or bool(self._lookup(word))

    def _looks_like_label(self, word: str) -> bool:
        return word[0] in "(-" or _shape(word) in self._shapes

    def _lookup(self, word: str) -> list[Anchor]:
        """The anchor of that label, or the row and the column that `B3` names together."""
        if word in self._anchors:
            return [self._anchors[word]]
        pair = [self._anchors.get(part) for part in re.findall(r"\d+|\D+", word.upper())]
        both = [anchor for anchor in pair if anchor]
        return both if len(pair) == 2 and crossing(both) else []


def crossing(places: Sequence[Anchor]) -> Anchor | None:
    """Where they meet, if `places` are one row and one column."""
    if (
        len(places) != 2
        or {place.axis for place in places} != {"x", "y"}
        or places[0].frame != places[1].frame
    ):
        return None
    column, row = sorted(places, key=lambda place: place.axis == "y")
    return column._replace(
        label=" ".join(place.label for place in places),
        point=(column.point[0], row.point[1]),
        region=column.region.clip(row.region),
        label_box=None,
        cell=(column.cell[0], row.cell[1]),
        axis=None,
    )


def _key(label: str) -> str:
    return "(" + label[1:-1].replace(" ", "") + ")" if _TUPLE.fullmatch(label) else label


def _shape(word: str) -> str:
    return re.sub(r"\d+", "9", re.sub("[A-Z]+", "A", word))

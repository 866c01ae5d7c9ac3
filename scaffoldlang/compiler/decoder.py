"""From the labels or coordinates in a reply back to source pixels."""

import re
from collections.abc import Iterator, Sequence
from itertools import filterfalse
from typing import Literal, NamedTuple

from scaffoldlang.compiler.said import Said
from scaffoldlang.core.geometry import Box, Point, tidy
from scaffoldlang.core.lazy import lazy
from scaffoldlang.core.scene import Anchor, Scene
from scaffoldlang.marks.labels import SYMBOLS
from scaffoldlang.marks.sheet import Units

_TUPLE = re.compile(r"[(\[] ?\d{1,6}(?: ?, ?[^\s,()\[\]]{1,32}){1,2} ?[)\]]")
_PAIR = r"\( ?-?\d{1,6} ?, ?-?\d{1,6} ?\)"
_WORD = r"(?:(?<![\w)])-(?=\d))?\w+(?:[.:=]\d+)?"
_HEADING = re.compile(r"^#+ (?=[A-Z][a-z])", re.M)
_RUN = rf"(?<![\w{re.escape(SYMBOLS)}])[{re.escape(SYMBOLS)}]++(?!\w)"
_NOUN = re.compile(
    r"\b(row|col|column|cell|dot|label|labell?ed|mark|marked|region|number|box)s?\W{1,4}$", re.I
)
_CHAINED = re.compile(r"[\s,]*(and|or|to)?\s*")
_ENGLISH = re.compile(r"'| (?!(is|and|or|has|to|in|on|at|near|because|which)\b)[a-z]")
_ROW_COLUMN = re.compile(r"\brow:? ?(\d+),? (?:and )?col(?:umn)?:? ?(\d+)", re.I)
_NUMBER = r"-?(?:\d{1,9}(?:\.\d{1,20})?|\.\d{1,20})"
_NAMED = re.compile(rf"\b([xy])(?:\d|_?min|_?max)?[\"']? ?[=:] ?[\"']?({_NUMBER})", re.I)
_EXTENT = re.compile(rf"\b(w|width|h|height)[\"']? ?[=:] ?[\"']?({_NUMBER})")
_SERIES = re.compile(rf"(?<![\w.]){_NUMBER}(?:(?: ?px)?(?:\s{{0,20}},\s{{0,20}}| ){_NUMBER})+")


class Found(NamedTuple):
    places: list[Anchor]
    """In the order named, each once."""
    stray: bool = False
    """The text also names a place that does not exist."""


def _key(label: str) -> str:
    return "(" + label[1:-1].replace(" ", "") + ")" if _TUPLE.fullmatch(label) else label


def _shape(word: str) -> str:
    return re.sub(r"\d+", "9", re.sub("[A-Z]+", "A", word))


class LabelReader:
    """Finds the labels of a scene in prose."""

    def __init__(self, scene: Scene) -> None:
        self._anchors = {_key(anchor.label): anchor for anchor in scene.anchors}
        self._folded = {label.upper(): label for label in self._anchors}
        self._shapes = set(_shape("\n".join(self._anchors)).split("\n"))
        self._tuples = any(map(_TUPLE.fullmatch, self._anchors))
        usual = "|".join([_TUPLE.pattern] * self._tuples + [_PAIR, _WORD, _RUN])
        others = sorted(filterfalse(re.compile(usual).fullmatch, self._anchors), key=len, reverse=True)
        special = rf"(?<!\w)(?:{'|'.join(map(re.escape, others))})(?!\w)|" if others else ""
        self._token = re.compile(special + usual)

    def read(self, said: Said) -> Found:
        if whole := self._anchors.get(said.text):
            return Found([whole])
        text = f"[{_HEADING.sub('', said.text).rstrip('.')}]"  # so that a bare 3,4 is a pair
        if self._tuples:
            text = _ROW_COLUMN.sub(r"(\1,\2)", text)
        tokens = list(self._token.finditer(text))
        # Most words of a long reply are repeats, and no label.
        keys = {word: _key(word) for word in {token[0] for token in tokens}}
        prose = {word for word in keys.values() if not self._may_name(word)}
        terse = all(word.upper() in self._folded for word in keys.values())
        places: list[tuple[Anchor, bool]] = []
        stray = cued = False
        end = 0
        for token in tokens:
            word = keys[token[0]]
            if word in ("and", "or", "to") and word not in self._anchors:
                continue
            if word in prose:
                cued = False
                continue
            chained = cued and _CHAINED.fullmatch(text[end : token.start()][:20])
            cued = bool(chained or _NOUN.search(text[max(0, token.start() - 14) : token.start()]))
            end = token.end()
            if (
                (word in ("A", "I") or (word.isdigit() and not said.bracketed))
                and not cued
                and _ENGLISH.match(text, end)
            ):
                continue
            english = word.isalpha() and (len(word) > 1 or _ENGLISH.match(text, end))
            if word not in self._anchors and (terse or not word.isalpha() or (cued and not english)):
                word = self._folded.get(word.upper(), word)
            if anchors := self._lookup(word):
                places += [(anchor, cued) for anchor in anchors]
                continue
            if self._looks_like_label(word):
                stray |= said.bracketed or cued or not (word.isdigit() or word.isalpha())
            cued = False
        # In "the 3 cups are in cell 7", only 7 is a label.
        if any(cued and anchor.label.isdigit() for anchor, cued in places):
            places = [(anchor, cued) for anchor, cued in places if cued or not anchor.label.isdigit()]
        return Found(list(dict.fromkeys(anchor for anchor, _ in places)), stray)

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


class CoordinateReader:
    """Finds points and boxes given in numbers, as the model sees the canvas."""

    def __init__(self, scene: Scene, units: Units, order: Literal["xy", "yx"]) -> None:
        self._frames, self._units, self._order = scene.frames, units, order

    def read(self, said: Said, boxes: bool = False) -> Found:
        """With `boxes`, two points in a row are the corners of a box."""
        series = list(self._series(said.text))
        if boxes and len(series) % 2 == 0 and all(len(numbers) == 2 for numbers in series):
            series = [first + second for first, second in zip(series[::2], series[1::2], strict=True)]
        if said.gave_up and not any(number > 0 for numbers in series for number in numbers):
            return Found([])
        places = [self._place(numbers) for numbers in series]
        return Found(list(dict.fromkeys(place for place in places if place)), None in places)

    def _series(self, text: str) -> Iterator[list[float]]:
        """Runs of numbers, with x before y."""
        named = _NAMED.findall(text)
        xs, ys = ([float(number) for name, number in named if name.lower() == axis] for axis in "xy")
        extent = [float(number) for _, number in sorted(_EXTENT.findall(text.lower()), reverse=True)]
        if len(xs) == len(ys) == 1 and len(extent) == 2:
            yield [xs[0], ys[0], xs[0] + extent[0], ys[0] + extent[1]]
            return
        if xs and len(xs) == len(ys):
            yield from ([x, y] for x, y in zip(xs, ys, strict=True))
            return
        for run in _SERIES.findall(text):
            numbers = [float(number) for number in re.findall(_NUMBER, run)]
            if self._order == "yx":
                first = len(numbers) % 2
                numbers[first::2], numbers[first + 1 :: 2] = numbers[first + 1 :: 2], numbers[first::2]
            yield numbers

    def _place(self, numbers: list[float]) -> Anchor | None:
        label = f"({','.join(map(str, tidy(numbers)))})"
        frames = list(self._frames)
        if len(numbers) in (3, 5) and len(frames) > 1:
            frames, numbers = [frame for frame in frames if frame.index + 1 == numbers[0]], numbers[1:]
        # With no image named, the numbers must mean the same on all.
        if len(numbers) not in (2, 4) or len({(frame.size, frame.transform) for frame in frames}) != 1:
            return None
        if self._units != "unit" and all(0 <= n <= 1 for n in numbers) and any(n % 1 for n in numbers):
            return None  # fractions, where they were not asked for
        frame = frames[0]
        full = {"pixels": frame.size, "unit": (1, 1), "thousand": (1000, 1000), "percent": (100, 100)}[
            self._units
        ]
        corners: list[Point] = [
            (x * frame.size[0] / full[0], y * frame.size[1] / full[1])
            for x, y in zip(numbers[::2], numbers[1::2], strict=True)
        ]
        box = Box(*corners[0], *corners[-1])
        # A box may spill a little; its middle must lie on the picture.
        spill = Box(0, 0, *frame.size).grow(frame.size[0] / 20, frame.size[1] / 20)
        if not (frame.view.holds(box.center) and spill.encloses(box)):
            return None
        if len(corners) == 2 and (box.width <= 0 or box.height <= 0):
            return None
        region = frame.transform.inverse().box(box.clip(frame.view))
        cell = frame.window.width / 8, frame.window.height / 8
        return Anchor(label, region.center, region, None, "", frame.index, cell)


class Decoder:
    """Reads places in the way that the prompt asked for them: as labels, or as numbers in `units`."""

    def __init__(
        self, scene: Scene, units: Units | None, order: Literal["xy", "yx"], pixel_labels: bool
    ) -> None:
        self._scene, self._units, self._pixel_labels = scene, units, pixel_labels
        self._numbers = CoordinateReader(scene, units or "pixels", order if units else "xy")

    @lazy
    def labels(self) -> LabelReader:
        return LabelReader(self._scene)

    def read(self, said: Said, boxes: bool = False) -> Found:
        if said.declines:
            return Found([])
        if self._units:
            return self._numbers.read(said, boxes)
        found = self.labels.read(said)
        # A model that is shown pixel positions may well name one between the labels.
        return self._numbers.read(said, boxes) if self._pixel_labels and found.stray else found

"""What a reply says of its own coordinates, as in `(y, x)` and `[x, y, width, height]`."""

import re
from typing import NamedTuple

from scaffoldlang.core.profile import Order

_MAX_NOTATIONS = 16
_NAME = (
    r"(?:(?:c_?|cent(?:er|re)[_ ])?[xy](?:_?(?:min|max|cent(?:er|re)|c|\d))?|left|top|right|bottom"
    r"|w(?:idth)?|h(?:eight)?|row|col(?:umn)?)(?![a-z\d])"
)
_SHORT = {
    "xywh": "x y w h",
    "ltwh": "x y w h",
    "coco format": "x y w h",
    "cxcywh": "cx cy w h",
    "xyxy": "x y x y",
    "yxyx": "y x y x",
    "yx": "y x",
    "y first": "y x",
}
_NOTATION = re.compile(
    rf"(?<![a-z\d])(?:(?P<short>{'|'.join(_SHORT)})\b|{_NAME}(?:(?:, ?|[ /]){_NAME}){{1,3}})", re.I | re.A
)
_AXES = {"left": "x", "right": "x", "col": "x", "column": "x", "top": "y", "bottom": "y", "row": "y"}


class Notation(NamedTuple):
    """Which number is which."""

    axes: str
    """`x`, `y`, `w` or `h` for each number."""
    centred: bool
    """`x` and `y` are the middle of the box."""

    def applied(self, numbers: tuple[float, ...]) -> tuple[tuple[float, ...], Order]:
        """The numbers as a point or as corners, and their order."""
        if len(self.axes) == 2 or len(numbers) < 4:
            return numbers, "yx" if self.axes[0] == "y" else "xy"
        named = sorted(zip(self.axes, numbers[-4:], strict=True), key=lambda pair: "xywh".index(pair[0]))
        if "w" not in self.axes:
            x0, x1, y0, y1 = (number for _, number in named)
            return (*numbers[:-4], x0, y0, x1, y1), "xy"
        x, y, width, height = (number for _, number in named)
        x, y = x - self.centred * width / 2, y - self.centred * height / 2
        return (*numbers[:-4], x, y, x + width, y + height), "xy"


def digits_of(run: re.Match[str]) -> tuple[str, ...]:
    """What tells a run of numbers from another, however it is spaced."""
    return tuple(re.findall(r"\d+", run[0]))


def stated_notations(text: str, series: re.Pattern[str]) -> dict[tuple[str, ...], Notation]:
    """Each notation, by the `digits_of` the run of numbers that it stands beside."""
    notations = {}
    for found in list(_NOTATION.finditer(text))[-_MAX_NOTATIONS:]:
        if not (notation := _notation(found)):
            continue
        earlier = list(series.finditer(text, max(0, found.start() - 120), found.start()))[-1:]
        later = series.search(text, found.end())
        if later and re.fullmatch(r"[^\d.\n]{0,12}", text[found.end() : later.start()][:13]):
            earlier = []
        beside = [run for run in earlier if re.fullmatch(r"[^\d.]{0,40}", text[run.end() : found.start()])]
        if run := next(filter(None, [*beside, later, *earlier]), None):
            notations[digits_of(run)] = notation
    return notations


def _notation(found: re.Match[str]) -> Notation | None:
    names = re.findall(_NAME, _SHORT[found[0].lower()] if found["short"] else found[0].lower())
    axes = "".join(_AXES.get(name) or re.findall("[xywh]", name.replace("max", ""))[0] for name in names)
    # Out of brackets, "top left" and "row, column" are ordinary words.
    ordinary = (
        len(names) == 2 and names[0] in _AXES and not found.string.endswith(("(", "["), 0, found.start())
    )
    corner = names == ["top", "left"] and (
        "," not in found[0] or not found.string.startswith((")", "]"), found.end())
    )
    ordinary |= len(names) == 2 and "/" in found[0]
    if ordinary or corner or (len(names) == 2 and {"right", "bottom"} & set(names)):
        return None
    if "".join(sorted(axes)) not in ("xy", "xxyy", "hwxy"):
        return None
    return Notation(axes, bool(re.match(r"c(?!ol)|[xy]_?c", names[0])))

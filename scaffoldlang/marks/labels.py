"""Label schemes: what the place at a row and column is called, and how to tell the model so."""

import string
import unicodedata
from collections.abc import Callable, Sequence
from typing import Annotated, Literal, NamedTuple

from pydantic import PlainValidator

from scaffoldlang.core.font import can_draw
from scaffoldlang.core.geometry import Axis, Box, Point
from scaffoldlang.core.settings import Takes
from scaffoldlang.marks.regions import Region

MAX_LABEL = 32
# None of these is sentence punctuation or Markdown emphasis, so they can be found in a reply.
SYMBOLS = "&#@$%+§£€¥¶±÷©®¢"


class Site(NamedTuple):
    """A place that gets a label, in canvas pixels. `number`, `row` and `col` count from 1."""

    number: int
    row: int
    col: int
    point: Point
    region: Box
    axis: Axis | None = None
    source: Region | None = None
    """The region that it stands for, if that came with the image."""


def _spell(number: int, alphabet: str = string.ascii_uppercase) -> str:
    """A, B, ..., Z, AA, AB, ..."""
    name = ""
    while number:
        number, digit = divmod(number - 1, len(alphabet))
        name = alphabet[digit] + name
    return name


class Scheme(NamedTuple):
    name: Callable[[Site], str]
    form: str
    """Completes "is labelled with ..."."""
    directions: str = ""
    """What two labels say about their places; empty if they only give an order."""


SCHEMES = {
    "cartesian": Scheme(
        lambda site: f"({site.row},{site.col})",
        "its (row,column)",
        "A larger row number is further down, and a larger column number is further right.",
    ),
    "pixel": Scheme(
        lambda site: f"({round(site.point[0])},{round(site.point[1])})",
        "its position in pixels as (x,y)",
        "A larger x is further right, and a larger y is further down.",
    ),
    "chess": Scheme(
        lambda site: f"{_spell(site.col)}{site.row}",
        "its column's letter and its row's number",
        "A later letter is further right, and a larger number is further down.",
    ),
    "numbers": Scheme(lambda site: str(site.number), "a number"),
    "letters": Scheme(lambda site: _spell(site.number), "a letter"),
    "symbols": Scheme(lambda site: _spell(site.number, SYMBOLS), "a symbol"),
}


def in_frame(name: str, t: int | str | None) -> str:
    """Among several images, (2,3) becomes (t,2,3) and B3 becomes (t,B3)."""
    if t is None:
        return name
    return f"({t},{name[1:]}" if name.startswith("(") and name.endswith(")") else f"({t},{name})"


def check_labels(items: Sequence[object]) -> tuple[str, ...]:
    """Raises ValueError unless the items can be drawn and told apart in a reply."""
    labels: dict[str, None] = {}
    for item in items:
        if isinstance(item, tuple):
            raise ValueError("a label is text or a number, not a list")
        label = unicodedata.normalize("NFC", str(item)).strip()
        if not 0 < len(label) <= MAX_LABEL:
            raise ValueError(f"a label has 1 to {MAX_LABEL} characters")
        if missing := next((letter for letter in label if not can_draw(letter)), None):
            raise ValueError(
                f"the bundled font cannot draw `{missing}` (U+{ord(missing):04X}); "
                f"it has Latin, Greek and Cyrillic letters, and symbols such as {' '.join(SYMBOLS[:8])} ● ■ ▲"
            )
        if "[" in label or "]" in label:
            raise ValueError("a label cannot hold square brackets; they enclose the answer")
        if label in labels:
            raise ValueError(f"the label `{label}` is repeated")
        labels[label] = None
    return tuple(labels)


def _label_list(value: object) -> tuple[str, ...]:
    if not isinstance(value, tuple | list) or not value:
        raise ValueError
    return check_labels(value)


Labels = (
    Literal["cartesian", "letters", "numbers", "pixel", "chess", "symbols", "none"]
    | Annotated[tuple[str, ...], PlainValidator(_label_list), Takes("a list of labels")]
)

"""What all marks share: the keys for labels and colour, and placing, painting and explaining labels."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, NamedTuple

from pydantic import Field

from scaffoldlang.core.font import measure
from scaffoldlang.core.geometry import Box, Point, Size
from scaffoldlang.core.lazy import lazy
from scaffoldlang.core.length import Length
from scaffoldlang.core.settings import Block, Color, Conflict, FontSize, Gap, Switch
from scaffoldlang.core.shapes import Bars, Shape, Text
from scaffoldlang.marks.ink import Backdrop, Ink, rgb
from scaffoldlang.marks.labels import SCHEMES, Labels, Scheme, Site, in_frame
from scaffoldlang.marks.surface import Crowded, Edge, Surface, Unfit

MIN_FONT = 12
"""The least size, in pixels, at which models read labels reliably."""
USUAL_SIDE = 1568
"""What a model whose resizing is not known is taken to shrink the longer side to."""
MAX_CASING = 20
_LISTED = 40
"""The guide spells out up to this many labels that follow no rule."""


class Tag(NamedTuple):
    """A site with its label."""

    site: Site
    name: str
    """The label, without the frame's number."""
    text: str
    """What is drawn."""
    box: Box | None


@dataclass(frozen=True)
class Drawing:
    """One mark, laid out on one surface. Colours are still open."""

    mark: "Mark"
    surface: Surface
    font: int
    tags: Sequence[Tag]
    cell: tuple[float, float]
    facts: Mapping[str, Any] = field(default_factory=dict)
    """The values that keys such as `auto` came to."""
    bars: tuple[Box, ...] = ()

    @property
    def labelled(self) -> list[Tag]:
        return [tag for tag in self.tags if tag.box]

    @lazy
    def origins(self) -> list[tuple[int, int] | None]:
        """For each tag, where the ink of its label starts: centred in its box."""

        def origin(text: str, box: Box) -> tuple[int, int]:
            width, height, *_ = measure(text, self.font, self.mark.bold)
            return int(box.x0 + box.x1 - width) // 2, int(box.y0 + box.y1 - height) // 2

        return [tag.box and origin(tag.text, tag.box) for tag in self.tags]

    def label(self, tag: Tag) -> str:
        return in_frame(tag.name, self.surface.t)


def labels_field(default: str) -> Any:
    return Field(default=default, description="How the labels are named. They count from 1 at the top left.")


class Mark(Block):
    noun: ClassVar[str]
    """What the prompt calls one of its places."""
    order: ClassVar[str] = "from left to right, then from top to bottom"
    bold: ClassVar[bool] = False
    """Whether its labels are set in bold."""
    reads_pixels: ClassVar[bool] = False
    """Whether it moves its labels in `settle`, once the picture is decoded."""
    extra_facts: ClassVar[tuple[str, ...]] = ()
    """The names that `facts` gives to templates."""

    labels: Labels = labels_field("numbers")
    font_size: Literal["auto"] | FontSize = Field(
        default="auto",
        description="`auto` starts at sqrt(width x height) / 38 and shrinks to fit, down to 12px. "
        "A size in `%` shrinks down to 10px. If that is not enough, the picture is enlarged. `px` is exact.",
    )
    color: Literal["auto", "binary", "complementary"] | Color = Field(
        default="auto",
        description="`auto` takes black or white by all the pixels under the label, or black on white where "
        "they vary. `binary` takes black or white by the one pixel under the anchor; "
        "`complementary` inverts that pixel.",
    )
    casing: Switch | Gap | Color = Field(
        default=False,
        description="An outline round labels, dots and lines: `true` or a width, in black or white to "
        f"contrast, or a colour. It is at most {MAX_CASING}px wide.",
    )
    plate: Literal["auto"] | Switch = Field(
        default="auto",
        description="A filled box behind each label. `auto` adds one where `color: auto` needs it.",
    )

    # What a kind defines.

    @property
    def is_random(self) -> bool:
        """It calls `surface.random`."""
        return False

    def gutters(self, surface: Surface, font: int) -> dict[Edge, int]:
        """The margins that it wants added to `surface`."""
        return {}

    def fits(self, surface: Surface, font: int) -> bool:
        """A quick test that spares most hopeless calls of `lay_out`."""
        return True

    def lay_out(self, surface: Surface, font: int) -> Drawing:
        """Raises Crowded or Unfit."""
        raise NotImplementedError

    def settle(self, drawing: Drawing, backdrop: Backdrop) -> Drawing:
        """Moves the labels by what the picture holds. It cannot fail: `lay_out` has made sure of room."""
        return drawing

    def facts(self, drawings: Sequence[Drawing]) -> dict[str, Any]:
        """What templates see of it besides its keys. There is one drawing for each image."""
        return {}

    def underlay(self, drawing: Drawing, backdrop: Backdrop, inks: Sequence[Ink]) -> Iterable[Shape]:
        """All that it draws besides labels. `inks` has one entry for each tag."""
        return ()

    def explain(self, drawing: Drawing) -> str:
        """Tells the model what it sees."""
        raise NotImplementedError

    # Sizes.

    @property
    def exact_font(self) -> bool:
        return self.font_size != "auto" and self.font_size.unit == "px"

    def font_range(self, surface: Surface) -> tuple[int, int]:
        """The size that labels start at, and the least that they shrink to."""
        width, height = surface.size
        if self.font_size == "auto":
            return max(MIN_FONT, int(math.sqrt(width * height) / 38)), MIN_FONT
        start = max(1, round(self.font_size.pixels(width)))
        return (start, start) if self.exact_font else (max(10, start), 10)

    def casing_width(self, surface: Surface, font: int) -> int:
        if isinstance(self.casing, Length):
            return min(MAX_CASING, math.ceil(self.casing.pixels(surface.size[0])))
        return min(MAX_CASING, max(1, round(font / 10))) if self.casing else 0

    def padding(self, surface: Surface, font: int) -> int:
        return max(round(font / 8), self.casing_width(surface, font) + 1)

    def label_size(self, text: str, surface: Surface, font: int) -> Size:
        if self.labels == "none":
            return 0, 0
        lettering = measure(text, font, self.bold)
        padding = 2 * self.padding(surface, font)
        return lettering.width + padding, lettering.height + padding

    # Labels.

    @property
    def names_places(self) -> bool:
        """A model can answer with its labels."""
        return self.labels != "none"

    @property
    def _scheme(self) -> Scheme | None:
        return SCHEMES.get(self.labels) if isinstance(self.labels, str) else None

    def name(self, site: Site) -> str:
        if self.labels == "none":
            return f"{self.kind}:{site.number}"
        if scheme := self._scheme:
            return scheme.name(site)
        if site.number > len(self.labels):
            raise Unfit(self.kind, *self._too_few(f"{site.number} or more"))
        return self.labels[site.number - 1]

    def room_for(self, site: Site, surface: Surface, font: int) -> Size:
        return self.label_size(in_frame(self.name(site), surface.t), surface, font)

    def label_conflicts(self, count: int) -> Iterator[Conflict]:
        if isinstance(self.labels, tuple) and len(self.labels) < count:
            yield self._too_few(str(count))

    def _too_few(self, needed: str) -> Conflict:
        message = f"`{self.kind}` needs {needed} labels, but the list has {len(self.labels)}"
        return Conflict(
            "labels", message, "lengthen the list, or use a scheme such as `letters` or `symbols`"
        )

    def place(self, surface: Surface, site: Site, name: str, spots: Iterable[Box], text: str = "") -> Tag:
        """Puts the label in the first free one of `spots`."""
        box = None
        if self.labels != "none":
            if (box := surface.first_free(spots)) is None:
                raise Crowded(self.kind)
            surface.occupancy.take(box)
        return Tag(site, name, text or in_frame(name, surface.t), box)

    # Painting.

    def probe(self, tag: Tag) -> Point:
        """The pixel that `binary` and `complementary` go by."""
        return tag.box.center if tag.box else tag.site.point

    def ink(self, backdrop: Backdrop, boxes: Iterable[Box], point: Point) -> Ink:
        ink = backdrop.ink(self.color, boxes, point)
        return ink._replace(back=rgb(self.casing)) if isinstance(self.casing, str) else ink

    def inks(self, drawing: Drawing, backdrop: Backdrop) -> list[Ink]:
        """The colours of each tag's label."""
        inks = []
        for tag in drawing.tags:
            box = tag.box or Box(*tag.site.point, *tag.site.point).grow(2, 2).clip(drawing.surface.view)
            inks.append(self.ink(backdrop, (box,), self.probe(tag)))
        return inks

    def paint(self, drawing: Drawing, backdrop: Backdrop) -> tuple[list[Shape], list[Shape]]:
        """The shapes that go under all labels, and the labels."""
        casing = self.casing_width(drawing.surface, drawing.font)
        always, if_busy = self.plate is True, self.plate == "auto" and not casing
        inks, labels = self.inks(drawing, backdrop), list[Shape]()
        for tag, origin, ink in zip(drawing.tags, drawing.origins, inks, strict=True):
            if tag.box and origin:
                if always or (if_busy and ink.busy):
                    labels.append(Bars((tag.box,), ink.back))
                elif casing:
                    labels.append(Text(tag.text, *origin, drawing.font, ink.back, casing, self.bold))
                labels.append(Text(tag.text, *origin, drawing.font, ink.color, 0, self.bold))
        return list(self.underlay(drawing, backdrop, inks)), labels

    # The prompt.

    def directions(self, drawing: Drawing) -> str:
        """What the labels say about where things are."""
        if not drawing.labelled:
            return ""
        return (self._scheme and self._scheme.directions) or f"The labels run {self.order}."

    def in_sequence(self, drawing: Drawing) -> bool:
        """The labels follow a rule, so the first and the last say all."""
        return isinstance(self.labels, str) and self.labels != "symbols" and len(drawing.labelled) > 6

    def explain_labels(self, drawing: Drawing, where: str = "") -> str:
        t = None if drawing.surface.t is None else "t"
        names = [in_frame(tag.name, t) for tag in drawing.labelled]
        if not names:
            return ""
        scheme = self._scheme
        form = f" with {'t and then ' if t else ''}{scheme.form}" if scheme else ""
        opening = f"Each {self.noun} is labelled{where}{form}"
        if self.in_sequence(drawing) or len(names) > _LISTED:
            return f"{opening}, from {names[0]} to {names[-1]}. {self.directions(drawing)}"
        directions = f" {scheme.directions}" if scheme and scheme.directions else ""
        return f"{opening}; {self.order}, the labels are {', '.join(names)}.{directions}"


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"

"""The scene: a spec laid out on its images. The overlay, the prompt and the decoder all read it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from PIL import Image

from scaffoldlang.core.geometry import Axis, Box, Point, Size, Transform, tidy
from scaffoldlang.core.lazy import lazy
from scaffoldlang.core.picture import Picture
from scaffoldlang.core.shapes import Rgb, Shape


class Anchor(NamedTuple):
    """A place that a label stands for. `point`, `region` and `cell` are in pixels of the upright source."""

    label: str
    point: Point
    region: Box
    label_box: Box | None
    """In canvas pixels, with its padding. None if no label is drawn."""
    mark: str
    """The kind of mark that it belongs to."""
    frame: int
    """Which image of the input, from 0."""
    cell: tuple[float, float]
    """The width and height of one step of its mark: the unit of `zoom.radius`."""
    axis: Axis | None = None
    """Set if it fixes only that coordinate, as a column or a row does."""
    id: str | int | None = None
    """The `id` of the region that came with the image."""
    text: str = ""
    """That region's text, such as a button's caption."""
    role: str = ""
    """That region's role, such as `button`."""
    shaped: bool = False
    """Whether that region is a polygon or a mask, of which `region` is only the bounding box."""

    def to_json(self) -> dict[str, Any]:
        given = {"id": self.id, "text": self.text or None, "role": self.role or None}
        return {
            "label": self.label,
            "point": tidy(self.point),
            "region": tidy(self.region),
            "label_box": self.label_box and tidy(self.label_box),
            "mark": self.mark,
            "frame": self.frame,
        } | {key: value for key, value in given.items() if value is not None}


class LeftOut(NamedTuple):
    """A region that came with the image and got no label."""

    number: int
    """Its place among all the regions given, from 1."""
    reason: Literal["empty", "outside"]
    """It has no area, or no part of it lies on the picture."""
    id: str | int | None = None


@dataclass(frozen=True, eq=False)
class Frame:
    """One image on its canvas. No pixel is touched until `prepared`, `shapes` or `anchors` needs it."""

    index: int
    source: Picture
    window: Box
    """The part of the source that is shown: all of it, unless zoomed."""
    size: Size
    view: Box
    """Where on the canvas the window lies."""
    background: Rgb
    planned: tuple[Anchor, ...] = field(repr=False)
    """The anchors as they are known without pixels. Only their `label_box` may yet change."""
    paint: Callable[[Image.Image], Sequence[Shape]] = field(repr=False)
    place: Callable[[Image.Image], tuple[Anchor, ...]] | None = field(default=None, repr=False)
    """Gives the final anchors, if some labels are placed by what the prepared canvas holds."""
    left_out: tuple[LeftOut, ...] = ()

    @property
    def transform(self) -> Transform:
        """From source to canvas."""
        return Transform.between(self.window, self.view)

    @lazy
    def prepared(self) -> Picture:
        """The canvas before any mark: cropped, resized and padded."""
        return self.source.placed(self.window, self.view, self.size, self.background)

    @lazy
    def anchors(self) -> tuple[Anchor, ...]:
        return self.place(self.prepared.image) if self.place else self.planned

    @lazy
    def shapes(self) -> Sequence[Shape]:
        """What to draw on the prepared canvas, bottom first."""
        return self.paint(self.prepared.image)

    def to_json(self) -> dict[str, Any]:
        anchors = [anchor.to_json() for anchor in self.anchors]
        left_out = {"left_out": [each._asdict() for each in self.left_out]} if self.left_out else {}
        return {"source_size": list(self.source.size), "size": list(self.size), "anchors": anchors} | left_out


@dataclass(frozen=True)
class Scene:
    frames: tuple[Frame, ...]

    @property
    def anchors(self) -> list[Anchor]:
        return [anchor for frame in self.frames for anchor in frame.anchors]

    @property
    def left_out(self) -> list[LeftOut]:
        """The regions that got no label, since they are empty or lie off their picture."""
        return sorted({each for frame in self.frames for each in frame.left_out})

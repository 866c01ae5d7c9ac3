"""The scene: a spec laid out on its images. The overlay, the prompt and the decoder all read it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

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

    def to_json(self) -> dict[str, Any]:
        return {
            "label": self.label,
            "point": tidy(self.point),
            "region": tidy(self.region),
            "label_box": self.label_box and tidy(self.label_box),
            "mark": self.mark,
            "frame": self.frame,
        } | ({} if self.id is None else {"id": self.id})


@dataclass(frozen=True, eq=False)
class Frame:
    """One image on its canvas. No pixel is touched until `prepared` or `shapes` is asked for."""

    index: int
    source: Picture
    window: Box
    """The part of the source that is shown: all of it, unless zoomed."""
    size: Size
    view: Box
    """Where on the canvas the window lies."""
    background: Rgb
    anchors: tuple[Anchor, ...] = field(repr=False)
    paint: Callable[[Image.Image], Sequence[Shape]] = field(repr=False)

    @property
    def transform(self) -> Transform:
        """From source to canvas."""
        return Transform.between(self.window, self.view)

    @lazy
    def prepared(self) -> Picture:
        """The canvas before any mark: cropped, resized and padded."""
        return self.source.placed(self.window, self.view, self.size, self.background)

    @lazy
    def shapes(self) -> Sequence[Shape]:
        """What to draw on the prepared canvas, bottom first."""
        return self.paint(self.prepared.image)

    def to_json(self) -> dict[str, Any]:
        anchors = [anchor.to_json() for anchor in self.anchors]
        return {"source_size": list(self.source.size), "size": list(self.size), "anchors": anchors}


@dataclass(frozen=True)
class Scene:
    frames: tuple[Frame, ...]

    @property
    def anchors(self) -> list[Anchor]:
        return [anchor for frame in self.frames for anchor in frame.anchors]

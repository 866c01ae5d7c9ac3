"""Laying marks out on one image: labels shrink, and then the picture grows, until all fit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from PIL import Image

from scaffoldlang.compiler.blocks import Canvas
from scaffoldlang.compiler.canvas import Gutters, arrange, wanted_scale
from scaffoldlang.core.geometry import Box, Size, Transform
from scaffoldlang.core.picture import Picture
from scaffoldlang.core.profile import Coordinates, Profile
from scaffoldlang.core.scene import Anchor, Frame, LeftOut
from scaffoldlang.core.shapes import Shape
from scaffoldlang.marks.base import Drawing, Mark
from scaffoldlang.marks.ink import Backdrop, rgb
from scaffoldlang.marks.regions import Region
from scaffoldlang.marks.surface import Crowded, Occupancy, Surface, Unfit

MAX_ENLARGED_PIXELS = 16_000_000
_MAX_PROBES = 500_000
_MAX_KEPT_ANCHORS = 1000
_SHRINK, _GROW = 0.93, 1.07


@dataclass(frozen=True)
class Shot:
    """What to show of one image. It holds no pixels, so images of one size share a layout."""

    index: int
    size: Size
    window: Box
    area: Box
    """What the marks spread over, in source pixels."""
    scale: float = 1
    regions: tuple[Region, ...] | None = None
    seed: str = ""
    """From the user's seed and the image, if any mark is random."""
    left_out: tuple[LeftOut, ...] = ()
    place: int | None = None
    """Its place in the request, from 1, if that holds several crops of one image."""

    @property
    def number(self) -> int:
        """What the model calls this picture."""
        return self.place or self.index + 1


@dataclass(frozen=True)
class Stage:
    """What the images of one input share."""

    canvas: Canvas
    marks: tuple[Mark, ...]
    profile: Profile
    units: Coordinates
    several: bool
    enlarge: float = 1


class Laid(NamedTuple):
    shot: Shot
    frame: Frame
    drawings: tuple[Drawing, ...]
    enlarged: float


def lay_out(source: Picture, shot: Shot, stage: Stage) -> Laid:
    """Raises Unfit."""
    surface, drawings, anchors, enlarged = _latest_fit(shot, stage)
    painter = _Painter(drawings, anchors)
    frame = Frame(
        shot.index,
        source,
        shot.window,
        surface.size,
        surface.view,
        rgb(stage.canvas.background),
        anchors,
        painter.paint,
        painter.place if any(mark.reads_pixels for mark in stage.marks) else None,
        shot.left_out,
    )
    return Laid(shot, frame, drawings, enlarged)


class _Painter:
    """The part of one frame's layout that needs its pixels."""

    def __init__(self, drawings: Sequence[Drawing], anchors: Sequence[Anchor]) -> None:
        self._drawings, self._anchors = drawings, anchors
        self._settled: tuple[Backdrop, list[Drawing]] | None = None

    def _settle(self, image: Image.Image) -> tuple[Backdrop, list[Drawing]]:
        if not self._settled:
            backdrop = Backdrop(image, len(self._anchors))
            self._settled = backdrop, [drawing.mark.settle(drawing, backdrop) for drawing in self._drawings]
        return self._settled

    def place(self, image: Image.Image) -> tuple[Anchor, ...]:
        boxes = (tag.box for drawing in self._settle(image)[1] for tag in drawing.tags)
        return tuple(anchor._replace(label_box=box) for anchor, box in zip(self._anchors, boxes, strict=True))

    def paint(self, image: Image.Image) -> list[Shape]:
        """Every label lies above every line."""
        backdrop, drawings = self._settle(image)
        layers = [drawing.mark.paint(drawing, backdrop) for drawing in reversed(drawings)]
        return [shape for layer in (0, 1) for painted in layers for shape in painted[layer]]


class _Fit(NamedTuple):
    surface: Surface
    drawings: tuple[Drawing, ...]
    anchors: tuple[Anchor, ...]
    enlarged: float


@lru_cache(maxsize=1)
def _latest_fit(shot: Shot, stage: Stage) -> _Fit:
    """Many small layouts are kept for the next images, but only one large one."""
    fit = _fit(shot, stage)
    if len(fit.anchors) > _MAX_KEPT_ANCHORS:
        _fit.cache_clear()
    return fit


@lru_cache(maxsize=128)
def _fit(shot: Shot, stage: Stage) -> _Fit:
    enlarge, probes = stage.enlarge, 0
    bare = _surface(shot, stage, enlarge, {})
    fonts = {mark.kind: mark.font_range(bare)[0] for mark in stage.marks}
    while True:
        occupancy = Occupancy()
        try:
            gutters = {
                (mark.kind, edge): depth
                for mark in stage.marks
                for edge, depth in mark.gutters(bare, fonts[mark.kind]).items()
            }
            surface = replace(
                _surface(shot, stage, enlarge, gutters) if gutters else bare, occupancy=occupancy
            )
            for mark in stage.marks:
                if not mark.fits(surface, fonts[mark.kind]):
                    raise Crowded(mark.kind)
            drawings = tuple(mark.lay_out(surface, fonts[mark.kind]) for mark in stage.marks)
            return _Fit(surface, drawings, _anchors(shot, surface, drawings), enlarge)
        except Crowded as crowded:
            blamed = {mark.kind: mark for mark in stage.marks}[crowded.kind]
        if (probes := probes + occupancy.probes) > _MAX_PROBES:
            raise _no_room(blamed, stage, bare, fonts)
        if loose := next((m for m in (blamed, *stage.marks) if fonts[m.kind] > m.font_range(bare)[1]), None):
            fonts[loose.kind] = max(loose.font_range(bare)[1], int(fonts[loose.kind] * _SHRINK))
            continue
        grown = bare
        while grown.size == bare.size:
            enlarge *= _GROW
            scale = wanted_scale(shot.window, stage.canvas, shot.scale) * enlarge
            if blamed.exact_font or shot.window.width * shot.window.height * scale**2 > MAX_ENLARGED_PIXELS:
                raise _no_room(blamed, stage, bare, fonts)
            grown = _surface(shot, stage, enlarge, {})
        bare = grown


def _no_room(mark: Mark, stage: Stage, surface: Surface, fonts: dict[str, int]) -> Unfit:
    ways = [f"use fewer {mark.noun}s or shorter labels"]
    ways += ["lower `font_size` or set it to `auto`"] * mark.exact_font
    ways += ["lower `jitter`"] * bool(getattr(mark, "jitter", 0))
    ways += ["remove another mark"] * (len(stage.marks) > 1)
    ways += ["raise `canvas.max_side`"] * (stage.canvas.max_side != "none")
    width, height = surface.size
    model = ", the size this model takes" if stage.profile.resizes and not mark.exact_font else ""
    if stage.profile.resizes and (scale := surface.transform.sx) < 0.5:
        ways.insert(0, f"the model shrinks this picture to {scale:.0%}, so send it in parts (tiles or crops)")
    message = f"`{mark.kind}` with {fonts[mark.kind]} px labels does not fit on {width} x {height} px{model}"
    return Unfit(mark.kind, "font_size" if mark.exact_font else "", message, ", or ".join(ways))


def _surface(shot: Shot, stage: Stage, enlarge: float, gutters: Gutters) -> Surface:
    scale = wanted_scale(shot.window, stage.canvas, shot.scale) * enlarge
    size, view, strips = arrange(shot.window, scale, stage.canvas, stage.profile, gutters)
    transform = Transform.between(shot.window, view)
    return Surface(
        size=size,
        view=view,
        area=view if shot.area == shot.window else transform.box(shot.area),
        transform=transform,
        t=shot.number if stage.several else None,
        regions=shot.regions,
        patch=stage.profile.patch,
        units=stage.units,
        seed=shot.seed,
        gutters=strips,
    )


def _anchors(shot: Shot, surface: Surface, drawings: Sequence[Drawing]) -> tuple[Anchor, ...]:
    back, picture = surface.transform.inverse(), Box(0, 0, *shot.size)
    anchors: dict[str, Anchor] = {}
    for drawing in drawings:
        kind, cell = drawing.mark.kind, (drawing.cell[0] * back.sx, drawing.cell[1] * back.sy)
        for tag in drawing.tags:
            site, label = tag.site, drawing.label(tag)
            if label in anchors:
                owners = " and ".join(f"`{owner}`" for owner in dict.fromkeys((anchors[label].mark, kind)))
                message = f"the label `{label}` stands twice, in {owners}, so a reply could mean either"
                raise Unfit(kind, "labels", message, "choose other `labels`, such as `letters` or `symbols`")
            if given := site.source:  # it stays whole, however little of it a crop shows
                point, region = given.point, given.bounds.clip(picture)
                about = given.id, given.text, given.role, given.is_shaped
            else:
                point, region = back.point(site.point), back.box(site.region).clip(shot.window)
                about = None, "", "", False
            anchors[label] = Anchor(label, point, region, tag.box, kind, shot.index, cell, site.axis, *about)
    return tuple(anchors.values())

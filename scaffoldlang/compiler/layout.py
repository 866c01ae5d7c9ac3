"""Laying marks out on one image: labels shrink, and then the picture grows, until all fit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import NamedTuple

from PIL import Image

from scaffoldlang.compiler.blocks import Canvas
from scaffoldlang.compiler.canvas import Gutters, arrange, wanted_scale
from scaffoldlang.core.geometry import Box, Size, Transform
from scaffoldlang.core.picture import Picture
from scaffoldlang.core.profile import Profile
from scaffoldlang.core.scene import Anchor, Frame
from scaffoldlang.core.shapes import Shape
from scaffoldlang.marks.base import Drawing, Mark
from scaffoldlang.marks.ink import Backdrop, rgb
from scaffoldlang.marks.regions import Region
from scaffoldlang.marks.sheet import Crowded, Room, Sheet, Unfit, Units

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


@dataclass(frozen=True)
class Stage:
    """What the images of one input share."""

    canvas: Canvas
    marks: tuple[Mark, ...]
    profile: Profile
    units: Units
    several: bool
    enlarge: float = 1


class Laid(NamedTuple):
    shot: Shot
    frame: Frame
    drawings: tuple[Drawing, ...]
    enlarged: float


def lay_out(source: Picture, shot: Shot, stage: Stage) -> Laid:
    """Raises Unfit."""
    sheet, drawings, anchors, enlarged = _latest_fit(shot, stage)
    background, paint = rgb(stage.canvas.background), partial(_paint, drawings)
    frame = Frame(shot.index, source, shot.window, sheet.size, sheet.view, background, anchors, paint)
    return Laid(shot, frame, drawings, enlarged)


class _Fit(NamedTuple):
    sheet: Sheet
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
    bare = _sheet(shot, stage, enlarge, {})
    fonts = {mark.kind: mark.font_range(bare.size)[0] for mark in stage.marks}
    while True:
        room = Room()
        try:
            gutters = {
                (mark.kind, edge): depth
                for mark in stage.marks
                for edge, depth in mark.gutters(bare, fonts[mark.kind]).items()
            }
            sheet = replace(_sheet(shot, stage, enlarge, gutters) if gutters else bare, room=room)
            for mark in stage.marks:
                if not mark.fits(sheet, fonts[mark.kind]):
                    raise Crowded(mark.kind)
            drawings = tuple(mark.lay_out(sheet, fonts[mark.kind]) for mark in stage.marks)
            return _Fit(sheet, drawings, _anchors(shot, sheet, drawings), enlarge)
        except Crowded as crowded:
            blamed = {mark.kind: mark for mark in stage.marks}[crowded.kind]
        if (probes := probes + room.probes) > _MAX_PROBES:
            raise _no_room(blamed, stage, bare, fonts)
        if loose := next(
            (m for m in (blamed, *stage.marks) if fonts[m.kind] > m.font_range(bare.size)[1]), None
        ):
            fonts[loose.kind] = max(loose.font_range(bare.size)[1], int(fonts[loose.kind] * _SHRINK))
            continue
        grown = bare
        while grown.size == bare.size:
            enlarge *= _GROW
            scale = wanted_scale(shot.window, stage.canvas, shot.scale) * enlarge
            if blamed.exact_font or shot.window.width * shot.window.height * scale**2 > MAX_ENLARGED_PIXELS:
                raise _no_room(blamed, stage, bare, fonts)
            grown = _sheet(shot, stage, enlarge, {})
        bare = grown


def _no_room(mark: Mark, stage: Stage, sheet: Sheet, fonts: dict[str, int]) -> Unfit:
    ways = [f"use fewer {mark.noun}s or shorter labels"]
    ways += ["lower `font_size` or set it to `auto`"] * mark.exact_font
    ways += ["lower `jitter`"] * bool(getattr(mark, "jitter", 0))
    ways += ["remove another mark"] * (len(stage.marks) > 1)
    ways += ["raise `canvas.max_side`"] * (stage.canvas.max_side != "none")
    width, height = sheet.size
    model = ", the size this model takes" if stage.profile != Profile() and not mark.exact_font else ""
    message = f"`{mark.kind}` with {fonts[mark.kind]} px labels does not fit on {width} x {height} px{model}"
    return Unfit(mark.kind, "font_size" if mark.exact_font else "", message, ", or ".join(ways))


def _sheet(shot: Shot, stage: Stage, enlarge: float, gutters: Gutters) -> Sheet:
    scale = wanted_scale(shot.window, stage.canvas, shot.scale) * enlarge
    size, view, strips = arrange(shot.window, scale, stage.canvas, stage.profile, gutters)
    transform = Transform.between(shot.window, view)
    return Sheet(
        size=size,
        view=view,
        area=view if shot.area == shot.window else transform.box(shot.area),
        transform=transform,
        t=shot.index + 1 if stage.several else None,
        regions=shot.regions,
        patch=stage.profile.patch,
        units=stage.units,
        seed=shot.seed,
        gutters=strips,
    )


def _anchors(shot: Shot, sheet: Sheet, drawings: Sequence[Drawing]) -> tuple[Anchor, ...]:
    back = sheet.transform.inverse()
    anchors: dict[str, Anchor] = {}
    for drawing in drawings:
        kind, cell = drawing.mark.kind, (drawing.cell[0] * back.sx, drawing.cell[1] * back.sy)
        for tag in drawing.tags:
            site, label = tag.site, drawing.label(tag)
            if label in anchors:
                owners = " and ".join(f"`{owner}`" for owner in dict.fromkeys((anchors[label].mark, kind)))
                message = f"the label `{label}` stands twice, in {owners}, so a reply could mean either"
                raise Unfit(kind, "labels", message, "choose other `labels`, such as `letters` or `symbols`")
            region = back.box(site.region).clip(shot.window)
            anchors[label] = Anchor(
                label, back.point(site.point), region, tag.box, kind, shot.index, cell, site.axis, site.id
            )
    return tuple(anchors.values())


def _paint(drawings: Sequence[Drawing], image: Image.Image) -> list[Shape]:
    """Every label lies above every line."""
    backdrop = Backdrop(image, sum(len(drawing.tags) for drawing in drawings))
    layers = [drawing.mark.paint(drawing, backdrop) for drawing in reversed(drawings)]
    return [shape for layer in (0, 1) for painted in layers for shape in painted[layer]]

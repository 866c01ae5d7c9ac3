"""`marks`: Set-of-Mark (Yang et al., 2023), on regions that come with the image."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, Literal

import numpy as np
from pydantic import Field

from scaffoldlang.core.font import measure
from scaffoldlang.core.geometry import Box, Point, Transform
from scaffoldlang.core.settings import FontSize, Share, Stroke, Switch
from scaffoldlang.core.shapes import BLACK, Area, Bars, Disc, Line, Rgb, Shape
from scaffoldlang.marks.base import MIN_FONT, USUAL_SIDE, Drawing, Mark, Tag, count
from scaffoldlang.marks.ink import Backdrop, Ink, rgb
from scaffoldlang.marks.labels import Labels, Site, check_labels, in_frame
from scaffoldlang.marks.placement import LabelToPlace, Placer, has_room
from scaffoldlang.marks.regions import Region, as_rows
from scaffoldlang.marks.surface import Crowded, Surface, Unfit

# Light enough for black letters, and dark enough for a thin line to show on white.
_PALETTE = tuple(
    map(rgb, ("#ff9b3d", "#4db8ff", "#4fd15f", "#ff85c8", "#e3c000", "#b9a0ff", "#2bd4c5", "#ff8478"))
)
_CLEAR_SIZES = (12, 16, 21)
"""The small sizes at which the font's digits are hinted best. OCR misreads those between more often."""
_ALIKE = 120
"""Colours whose channels differ by less than this in all are hard to tell apart."""
_DOT = 3
_LARGE = 12
"""A region is large if it has room for this many labels."""
_MAX_TEXT = 100


class SetOfMark(Mark):
    """Labels the [regions](regions.md) that come with the image (`--marks FILE`), in the order given.

    A label has its region's colour and touches it, at the place where it hides least. In a large region of a
    photo it stands at the deepest point. If there is no room, it moves aside and a line leads back.
    """

    kind = "marks"
    noun = "region"
    order = "in no spatial order"
    bold = True
    reads_pixels = True
    extra_facts = ("regions",)

    labels: Labels | Literal["ids"] = Field(  # type: ignore[assignment]
        default="numbers", description="How the labels are named. `ids` shows each region's own `id`."
    )
    font_size: Literal["auto"] | FontSize = Field(
        default="auto",
        description="`auto` follows the size of the regions, from 12px up to sqrt(width x height) / 38. "
        "A size in `%` shrinks down to 10px. If that is not enough, the picture is enlarged. `px` is exact.",
    )
    plate: Literal["auto"] | Switch = Field(
        default=True,
        description="A filled box behind each label, in its region's colour if `color` is `auto`.",
    )
    placement: Literal["auto", "center"] = Field(
        default="auto",
        description="`auto` puts a label where it hides least. `center` puts it at the deepest point.",
    )
    outline: Switch = Field(
        default=True, description="Draws each region's border; in its own colour if `color` is `auto`."
    )
    line_width: Literal["auto"] | Stroke = Field(
        default="auto", description="`auto` is 1px or 2px, and more round the large regions of a photo."
    )
    fill: Share = Field(default=0, description="The opacity of a tint over each region.")
    legend: Switch = Field(default=False, description="Lists each region's `role` and `text` in the guide.")

    # Layout, which knows no pixels: the labels' names and size, and that there is room for them.

    def name(self, site: Site) -> str:
        if self.labels != "ids":
            return super().name(site)
        try:
            return check_labels(["" if _source(site).id is None else _source(site).id])[0]
        except ValueError as error:
            message = f"the `id` of mark {site.number} cannot be its label: {error}"
            raise Unfit(self.kind, "labels", message, "use `labels: numbers`") from None

    def font_range(self, surface: Surface) -> tuple[int, int]:
        start, least = super().font_range(surface)
        if self.font_size != "auto" or not surface.shown:
            return start, least
        start = min(start, int(math.sqrt(math.prod(surface.size) / len(surface.shown)) / 4))
        boxes = (region.bounds for _, region in surface.shown)
        if sides := sorted(filter(None, [min(x1 - x0, y1 - y0) for x0, y0, x1, y1 in boxes])):
            small, usual = (sides[len(sides) // part] * surface.transform.sx for part in (4, 2))
            # Where the regions have room for it, labels stay legible after a model has shrunk the picture.
            needed = math.ceil(MIN_FONT * max(surface.size) / USUAL_SIDE)
            lasting = min(min((size for size in _CLEAR_SIZES if size >= needed), default=needed), 0.7 * usual)
            wanted = int(max(small / 3, lasting))
            start = min(start, max((size for size in _CLEAR_SIZES if size <= wanted < 25), default=wanted))
        return max(least, start), least

    def lay_out(self, surface: Surface, font: int) -> Drawing:
        if surface.regions is None:
            hint = (
                'pass `--marks FILE` (`marks=` in Python): a JSON list like [{"box": [x0, y0, x1, y1]}]; '
                "or find them with `--regions segment:NAME`"
            )
            raise Unfit(self.kind, "", "`marks` needs regions to label, and none came with the image", hint)
        view, transform, least = surface.view, surface.transform, self.casing_width(surface, font) + 1
        # Letters bring some space at their sides, but none above and below.
        across, down = 2 * max(least, 1 + font // 24), 2 * max(least, 2 + font // 20)
        tags = []
        for number, region in surface.shown:
            shown, point = transform.box(region.bounds).clip(view), transform.point(region.point)
            if not view.holds(point):
                deepest = region.deepest_in(transform.inverse().box(view))
                point = transform.point(deepest) if deepest else shown.nearest(point)
            site = Site(number, 1, number, point, shown, source=region)
            text = in_frame(name := self.name(site), surface.t)
            # Until `settle` has seen the pixels, a label's box gives only its size.
            size = measure(text, font, self.bold) if self.labels != "none" else None
            tags.append(Tag(site, name, text, size and Box(0, 0, size.width + across, size.height + down)))
        if sizes := [tag.box for tag in tags if tag.box]:
            _, _, widths, heights = zip(*sizes, strict=True)
            if not has_room(surface, len(sizes), (max(widths), max(heights))):
                raise Crowded(self.kind)
        return Drawing(self, surface, font, tags, (view.width / 8, view.height / 8), {"count": len(tags)})

    # Placing and painting.

    def settle(self, drawing: Drawing, backdrop: Backdrop) -> Drawing:
        if not (sizes := [tag.box for tag in drawing.tags if tag.box]):
            return drawing
        requests = []
        for tag, size in zip(drawing.tags, sizes, strict=True):
            is_point = _source(tag.site).is_point
            target = tag.site.region.grow(_DOT + 2, _DOT + 2) if is_point else tag.site.region
            centred = (self.placement == "center" and not is_point) or _is_prominent(tag, drawing, backdrop)
            requests.append(LabelToPlace(tag.site, _source(tag.site), target, int(size.x1), centred))
        height = int(max(size.y1 for size in sizes))
        boxes = Placer(drawing.surface, backdrop, requests, height, trim=not self.casing).place()
        return replace(
            drawing, tags=[Tag(*tag[:3], box) for tag, box in zip(drawing.tags, boxes, strict=True)]
        )

    def inks(self, drawing: Drawing, backdrop: Backdrop) -> list[Ink]:
        if self.color == "auto" and self.plate is True and not isinstance(self.casing, str):
            return [Ink(BLACK, color) for color in _colors(drawing.tags, backdrop)]
        return super().inks(drawing, backdrop)

    def underlay(self, drawing: Drawing, backdrop: Backdrop, inks: Sequence[Ink]) -> Iterable[Shape]:
        surface, font = drawing.surface, drawing.font
        if self.color == "auto":
            plated = self.plate is True and not isinstance(self.casing, str)
            inks = [
                Ink(color, BLACK)
                for color in ([ink.back for ink in inks] if plated else _colors(drawing.tags, backdrop))
            ]
        thin, bold = min(2, max(1, font // 10)), max(2, round(font / 8))
        if self.line_width != "auto":
            thin = bold = max(1, round(self.line_width.pixels(surface.size[0])))
        asked_casing = self.casing_width(surface, font)
        tints, casings, strokes = list[Shape](), list[Shape](), list[Shape]()
        for tag, ink in zip(drawing.tags, inks, strict=True):
            prominent = _is_prominent(tag, drawing, backdrop)
            width, source = bold if prominent else thin, _source(tag.site)
            if self.fill and not source.is_point:
                tints += _tint(tag.site, surface.transform, ink.color, self.fill)
            # On a photo, or as a small dot, a colour alone may not show.
            if casing := asked_casing or int(self.color == "auto" and (backdrop.is_photo or source.is_point)):
                casings += self._strokes(tag, surface, ink.back, width, casing)
            strokes += self._strokes(tag, surface, ink.color, width, 0)
        return tints + casings + strokes

    def _strokes(self, tag: Tag, surface: Surface, color: Rgb, width: int, extra: int) -> Iterator[Shape]:
        """The outline or the dot, and the leader line, thickened by `extra` on either side."""
        site, source = tag.site, _source(tag.site)
        if source.is_point:
            yield Disc(int(site.point[0]), int(site.point[1]), max(_DOT, width) + extra, color)
        elif self.outline and source.is_shaped:
            for ring in source.outlines:
                yield Line(tuple(map(surface.transform.point, (*ring, ring[0]))), width + 2 * extra, color)
        elif self.outline:
            yield Bars(_border(site.region, surface.view, width, extra), color)
        if tag.box and (start := self._leader(site, tag.box, surface.transform)):
            yield Line((start, tag.box.nearest(start)), 1 + 2 * extra, color)

    def _leader(self, site: Site, label: Box, transform: Transform) -> Point | None:
        """Where a line to the label starts, unless the label touches its region."""
        source, (x0, y0, x1, y1) = _source(site), label
        if source.is_shaped:
            left, top, right, bottom = transform.inverse().box(label.grow(2, 2))
            touches = source.covers(np.linspace(left, right, 9), np.linspace(top, bottom, 5)).any()
            return None if touches else site.point
        left, top, right, bottom = site.region
        reach = _DOT + 3 if source.is_point else 1
        across, down = min(x1, right) - max(x0, left), min(y1, bottom) - max(y0, top)
        if min(across, down) >= -reach and (source.is_point or max(across, down) > 1):
            return None
        return site.region.nearest(label.center) if self.outline else site.point

    # The prompt.

    def directions(self, drawing: Drawing) -> str:
        return ""

    def facts(self, drawings: Sequence[Drawing]) -> dict[str, Any]:
        sources = ((drawing.label(tag), _source(tag.site)) for drawing in drawings for tag in drawing.tags)
        return {
            "regions": [{"label": label, "text": s.text, "role": s.role, "id": s.id} for label, s in sources]
        }

    def explain(self, drawing: Drawing) -> str:
        if not drawing.tags:
            return "No region of the picture is marked."
        marked = f"The picture has {count(len(drawing.tags), 'marked region')}"
        if not drawing.labelled:
            return f"{marked}."
        t = drawing.surface.t and "t"
        coloured = " of the same colour" * (self.color == "auto" and self.plate is True and self.outline)
        where = f"Each has a label{coloured} on it, beside it, or at the end of a line from it"
        if self.legend and any(_describe(_source(tag.site)) for tag in drawing.tags):
            lines = (
                f"{in_frame(tag.name, t)}: {_describe(_source(tag.site)) or '-'}" for tag in drawing.tags
            )
            return "\n".join([f"{marked}:", *lines, f"{where}."])
        names = []
        for _, group in groupby(enumerate(drawing.tags), lambda each: each[1].site.number - each[0]):
            run = [in_frame(tag.name, t) for _, tag in group]
            names += (
                [f"{run[0]} to {run[-1]}"] if len(run) > 6 and self.labels in ("numbers", "letters") else run
            )
        return f"{marked}. {where}: {', '.join(names)}."


def _source(site: Site) -> Region:
    assert site.source
    return site.source


def _describe(region: Region) -> str:
    """Its role and its quoted text, on one line, so that a page's words cannot pass for the prompt's."""
    role, text = (" ".join(words.split()) for words in (region.role, region.text))
    text = text if len(text) <= _MAX_TEXT else f"{text[: _MAX_TEXT - 1]}…"
    return f"{role[:_MAX_TEXT]} {text and json.dumps(text, ensure_ascii=False)}".strip()


def _is_prominent(tag: Tag, drawing: Drawing, backdrop: Backdrop) -> bool:
    """Whether it is a large region of a photo, and not a control that lies on one or beside one."""
    if not backdrop.is_photo:
        return False
    (sx, sy, *_), font, region = drawing.surface.transform, drawing.font, tag.site.region
    area = min(_source(tag.site).area * sx * sy, region.width * region.height)
    if (
        area < _LARGE * font * (tag.box.width if tag.box else font)
        or min(region.width, region.height) < 2 * font
    ):
        return False
    return backdrop.flatness(region, 24) < 0.5


def _colors(tags: Sequence[Tag], backdrop: Backdrop) -> list[Rgb]:
    """Of the colours unlike its ground, each region takes the one whose nearest use is furthest away."""
    x0, y0, x1, y1 = as_rows([tag.site.region for tag in tags]).T.astype(np.float32)
    gaps = np.maximum(
        np.maximum(x0 - x1[:, None], x0[:, None] - x1), np.maximum(y0 - y1[:, None], y0[:, None] - y1)
    )
    nearest = np.full((len(_PALETTE), len(tags)), np.inf, np.float32)
    grounds = np.array([backdrop.pixel((tag.box or tag.site.region).center) for tag in tags]).reshape(-1, 3)
    nearest[abs(grounds - np.array(_PALETTE)[:, None]).sum(axis=2) < _ALIKE] = -np.inf
    colors = []
    for at, row in enumerate(gaps):
        used = nearest[choice := nearest[:, at].argmax()]
        np.minimum(used, row, out=used)
        colors.append(_PALETTE[choice])
    return colors


def _border(box: Box, view: Box, width: int, extra: int) -> tuple[Box, ...]:
    """The four sides of an outline that lies outside `box`, except at the edge of the view."""
    (x0, y0, x1, y1), reach, depth = box.pixels(), width + extra, width + 2 * extra
    x0, y0, x1, y1 = x0 - reach, y0 - reach, x1 + reach, y1 + reach
    if x0 < view.x0 or y0 < view.y0 or x1 > view.x1 or y1 > view.y1:
        x0, y0, x1, y1 = Box(x0, y0, x1, y1).clip(view).pixels()
    depth = min(depth, x1 - x0, y1 - y0)
    return (
        Box(x0, y0, x1, y0 + depth),
        Box(x0, y1 - depth, x1, y1),
        Box(x0, y0, x0 + depth, y1),
        Box(x1 - depth, y0, x1, y1),
    )


def _tint(site: Site, transform: Transform, color: Rgb, opacity: float) -> Iterator[Shape]:
    source = _source(site)
    if not source.mask:
        rings = [tuple(map(transform.point, ring)) for ring in source.rings] or [site.region.corners]
        yield from (Area(ring, color, opacity) for ring in rings)
        return
    # A mask is filled row by row, which leaves its holes open.
    (x0, y0, x1, y1), back = site.region.pixels(), transform.inverse()
    xs, ys = (np.arange(x0, x1) + 0.5) * back.sx + back.dx, (np.arange(y0, y1) + 0.5) * back.sy + back.dy
    rows, cols = np.diff(source.covers(xs, ys), prepend=False, append=False).nonzero()
    runs = zip((cols[::2] + x0).tolist(), (cols[1::2] + x0).tolist(), (rows[::2] + y0).tolist(), strict=True)
    if bars := tuple(Box(start, y, end, y + 1) for start, end, y in runs):
        yield Bars(bars, color, opacity)

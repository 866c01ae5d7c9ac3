"""What will go wrong with a spec on one input, found before any model is called."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from statistics import median
from typing import Any, Literal, NamedTuple

from scaffoldlang.authoring import visibility
from scaffoldlang.authoring.mentions import undrawn_labels
from scaffoldlang.authoring.trial import layer_of, templates_of
from scaffoldlang.compiler.compiled import Compiled
from scaffoldlang.compiler.resolve import place_of
from scaffoldlang.compiler.spec import Spec
from scaffoldlang.core.errors import Diagnostic, Span
from scaffoldlang.core.profile import Profile
from scaffoldlang.core.scene import Anchor, Frame
from scaffoldlang.language.document import Layer
from scaffoldlang.marks.base import MIN_FONT, USUAL_SIDE, Mark
from scaffoldlang.marks.ink import Backdrop

MIN_LABEL_CONTRAST = 3
"""WCAG's least for large text."""
MIN_STROKE_CONTRAST = 1.5
MAX_FAINT_STROKES = 0.25
MAX_HIDDEN = 0.2
MAX_HIDDEN_CONTENT = 0.02
"""On a screen or a drawing. A photo has edges everywhere, and is allowed `MAX_HIDDEN`."""
MAX_ASTRAY = 0.01
MIN_REGION_SIDE = 8
_MOST_MENTIONS = 20


class Finding(NamedTuple):
    code: Literal["small", "contrast", "hidden", "astray", "left_out", "undrawn"]
    message: str
    span: Span | None
    hint: str

    def __str__(self) -> str:
        return str(Diagnostic(self.message, self.span, self.hint, "warning"))

    def to_json(self) -> dict[str, Any]:
        span = self.span
        place = {"file": span.source.name, "line": span.line, "column": span.column} if span else {}
        return {"code": self.code, "message": self.message, "hint": self.hint, **place}


class Figures(NamedTuple):
    """Of one frame."""

    source_size: tuple[int, int]
    size: tuple[int, int]
    labels: int = 0
    font_size: int | None = None
    """The least, in canvas pixels."""
    contrast: float | None = None
    """That of the weakest label."""
    hidden: float = 0
    """The share of the picture's area that is covered."""
    hidden_content: float = 0
    """The share of its edges that is."""
    astray: int = 0
    """How many labels stand in another's region."""
    left_out: int = 0
    """How many regions are empty or off the picture."""

    def __str__(self) -> str:
        sizes = " sent as ".join(f"{w} x {h}" for w, h in dict.fromkeys((self.source_size, self.size)))
        labels = f"{self.labels} labels of {self.font_size} px, least contrast {self.contrast}:1"
        labels += f", {self.astray} astray" * bool(self.astray)
        labels += f", {self.left_out} left out" * bool(self.left_out)
        hidden = (
            f"{self.hidden:.1%} hidden{f' ({self.hidden_content:.1%} of the content)' * bool(self.hidden)}"
        )
        return f"{sizes} px; {labels if self.labels else 'no labels'}; {hidden}"


@dataclass(frozen=True)
class Review:
    frames: list[Figures]
    findings: list[Finding]

    def to_json(self) -> dict[str, Any]:
        frames = [figures._asdict() for figures in self.frames]
        return {"frames": frames, "warnings": [finding.to_json() for finding in self.findings]}


def review(variant: Spec, out: Compiled, profile: Profile) -> Review:
    """`out` is the first turn of `variant`, compiled for a model of that `profile`."""
    layer, marks = layer_of(variant), variant.settings.marks
    frames, findings = [], list[Finding]()
    for frame in out.scene.frames:
        if not marks or "overlay" not in variant.settings.prompt.images:
            frames.append(Figures(frame.source.size, frame.size))
            continue
        labels, hidden = visibility.labels(frame), visibility.hidden_share(frame)
        content, astray = visibility.hidden_content(frame), visibility.astray(frame)
        for mark in marks:
            if own := [label for label in labels if label.anchor.mark == mark.kind]:
                findings += _small(mark, own[0].size, frame, profile, layer)
                findings += _weak(mark, own, layer)
                findings += _astray(
                    mark, [each for each in astray if each.mark == mark.kind], len(own), layer
                )
        findings += [*_faint(frame, marks, layer), *_hiding(frame, hidden, content, marks, layer)]
        findings += [*_shrunk(frame, layer), *_left_out(frame, layer)]
        size = min((label.size for label in labels), default=None)
        least = min((_floor(label.contrast) for label in labels), default=None)
        measures = size, least, round(hidden, 4), round(content, 4), len(astray), len(frame.left_out)
        frames.append(Figures(frame.source.size, frame.size, len(labels), *measures))
    return Review(frames, list(dict.fromkeys([*findings, *_undrawn(variant, out)])))


def _floor(number: float) -> float:
    """A figure just under a limit must not be shown as the limit."""
    return int(number * 10 + 1e-6) / 10


def _small(mark: Mark, font: int, frame: Frame, profile: Profile, layer: Layer) -> Iterator[Finding]:
    canvas, shrunk = "{} x {} px".format(*frame.size), font * USUAL_SIDE / max(frame.size)
    if font < MIN_FONT:
        message = f"the labels of `{mark.kind}` are too small: {font} px on {canvas}"
        hint = f"set `font_size` to `auto`, or to {MIN_FONT}px or more"
    elif not profile.resizes and shrunk < MIN_FONT:
        message = (
            f"the labels of `{mark.kind}` are too small once resized: {_floor(shrunk)} px, "
            f"if the model shrinks {canvas} to {USUAL_SIDE} px"
        )
        hint = "marks are drawn after resizing if you set `canvas.max_side`, or name a known model with `-m`"
    else:
        return
    yield Finding("small", message, place_of(layer, mark.kind, "font_size"), hint)


def _weak(mark: Mark, labels: list[visibility.Label], layer: Layer) -> Iterator[Finding]:
    weak = sorted((each for each in labels if each.contrast < MIN_LABEL_CONTRAST), key=lambda e: e.contrast)
    if weak:
        message = (
            f"weak contrast (under {MIN_LABEL_CONTRAST}:1) at {len(weak)} of the {len(labels)} labels of "
            f"`{mark.kind}`: {_some([each.anchor.label for each in weak])}"
        )
        ways = ["`color: auto`"] * (mark.color != "auto") + ["`plate: true`"] * (mark.plate is not True)
        hint = f"set {' or '.join(ways or ['`casing: false`'])}"
        yield Finding("contrast", message, place_of(layer, mark.kind, "color"), hint)


def _faint(frame: Frame, marks: tuple[Mark, ...], layer: Layer) -> Iterator[Finding]:
    if (share := visibility.faint_share(frame, MIN_STROKE_CONTRAST)) > MAX_FAINT_STROKES:
        message = f"weak contrast (under {MIN_STROKE_CONTRAST}:1) along {share:.0%} of the lines and dots"
        blamed = max(marks, key=lambda mark: mark.color != "auto")
        hint = "raise `opacity`" if getattr(blamed, "opacity", 1) < 0.5 else "set `casing: true`"
        yield Finding("contrast", message, place_of(layer, blamed.kind, "color"), hint)


def _hiding(
    frame: Frame, area: float, content: float, marks: tuple[Mark, ...], layer: Layer
) -> Iterator[Finding]:
    if area > MAX_HIDDEN:
        message = f"{area:.0%} of the picture is hidden by the marks"
    elif content > (MAX_HIDDEN if Backdrop(frame.prepared.image, 0).is_photo else MAX_HIDDEN_CONTENT):
        message = f"{content:.0%} of the picture's content (its text and edges) is hidden by the marks"
    else:
        return
    hint = "use fewer marks, shorter or smaller labels, or thinner lines"
    if any(getattr(mark, "placement", "auto") != "auto" for mark in marks):
        hint = "set `placement: auto`"
    yield Finding("hidden", message, place_of(layer, marks[0].kind, ""), hint)


def _astray(mark: Mark, astray: list[Anchor], labels: int, layer: Layer) -> Iterator[Finding]:
    if len(astray) > MAX_ASTRAY * labels:
        message = (
            f"{len(astray)} of the {labels} labels of `{mark.kind}` stand astray, in the region of another: "
            f"{_some([anchor.label for anchor in astray])}"
        )
        hint = f"use fewer {mark.noun}s or smaller labels, or enlarge the picture with `canvas.min_side`"
        yield Finding("astray", message, place_of(layer, mark.kind, ""), hint)


def _shrunk(frame: Frame, layer: Layer) -> Iterator[Finding]:
    boxes, scale = [anchor.region for anchor in frame.anchors if anchor.mark == "marks"], frame.transform.sx
    sides = [side * scale for box in boxes if (side := min(box.width, box.height))]
    if sides and scale < 1 and (usual := median(sides)) < MIN_REGION_SIDE:
        message = (
            f"the regions are too small to read: about {usual:.0f} px, in a picture shrunk to {scale:.0%}"
        )
        yield Finding("small", message, place_of(layer, "marks", ""), "send it in parts (tiles or crops)")


def _left_out(frame: Frame, layer: Layer) -> Iterator[Finding]:
    """A page has elements out of sight as a matter of course, so only the loss of all is a fault."""
    if frame.left_out and not any(anchor.mark == "marks" for anchor in frame.anchors):
        message = "every mark is empty or off the {} x {} px picture".format(*frame.source.size)
        hint = "marks are in pixels of the upright picture; `--marks-scale` converts other units"
        yield Finding("left_out", message, place_of(layer, "marks", ""), hint)


def _undrawn(variant: Spec, out: Compiled) -> Iterator[Finding]:
    drawn = [anchor for anchor in out.scene.anchors if anchor.label_box]
    hint = "no labels are drawn"
    if drawn:
        names, kind = _some([anchor.label for anchor in drawn]), drawn[0].mark
        hint = f"the labels are {names}; `{{{{ {kind}.labels }}}}` always names those that are drawn"
    spans = (span for value in templates_of(variant) for span in undrawn_labels(value.span, out))
    for span in islice(spans, _MOST_MENTIONS):
        yield Finding("undrawn", f"the prompt names `{span.text}`, which is not drawn", span, hint)


def _some(names: list[str]) -> str:
    return ", ".join(names if len(names) <= 6 else [*names[:4], "...", names[-1]])

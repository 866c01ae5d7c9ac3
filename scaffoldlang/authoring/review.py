"""What will go wrong with a spec on one input, found before any model is called."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal, NamedTuple

from scaffoldlang.authoring import visibility
from scaffoldlang.authoring.mentions import undrawn_labels
from scaffoldlang.authoring.trial import layer_of, templates_of
from scaffoldlang.compiler.compiled import Compiled
from scaffoldlang.compiler.resolve import place_of
from scaffoldlang.compiler.spec import Spec
from scaffoldlang.core.errors import Diagnostic, Span
from scaffoldlang.core.profile import Profile
from scaffoldlang.core.scene import Frame
from scaffoldlang.language.document import Layer
from scaffoldlang.marks.base import Mark

MIN_FONT = 12
MIN_LABEL_CONTRAST = 3
"""WCAG's least for large text."""
MIN_STROKE_CONTRAST = 1.5
MAX_FAINT_STROKES = 0.25
MAX_HIDDEN = 0.2
USUAL_SIDE = 1568
"""What a model whose resizing is not known is taken to shrink the longer side to."""
_MOST_MENTIONS = 20


class Finding(NamedTuple):
    code: Literal["small", "contrast", "hidden", "undrawn"]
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

    def __str__(self) -> str:
        sizes = " sent as ".join(f"{w} x {h}" for w, h in dict.fromkeys((self.source_size, self.size)))
        labels = f"{self.labels} labels of {self.font_size} px, least contrast {self.contrast}:1"
        return f"{sizes} px; {labels if self.labels else 'no labels'}; {self.hidden:.1%} hidden"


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
        for mark in marks:
            if own := [label for label in labels if label.anchor.mark == mark.kind]:
                findings += _small(mark, own[0].size, frame, profile, layer)
                findings += _weak(mark, own, layer)
        findings += [*_faint(frame, marks, layer), *_hiding(hidden, marks, layer)]
        size = min((label.size for label in labels), default=None)
        least = min((_floor(label.contrast) for label in labels), default=None)
        frames.append(Figures(frame.source.size, frame.size, len(labels), size, least, round(hidden, 4)))
    return Review(frames, list(dict.fromkeys([*findings, *_undrawn(variant, out)])))


def _floor(number: float) -> float:
    """A figure just under a limit must not be shown as the limit."""
    return int(number * 10 + 1e-6) / 10


def _small(mark: Mark, font: int, frame: Frame, profile: Profile, layer: Layer) -> Iterator[Finding]:
    canvas, shrunk = "{} x {} px".format(*frame.size), font * USUAL_SIDE / max(frame.size)
    if font < MIN_FONT:
        message = f"the labels of `{mark.kind}` are too small: {font} px on {canvas}"
        hint = f"set `font_size` to `auto`, or to {MIN_FONT}px or more"
    elif profile == Profile() and shrunk < MIN_FONT:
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


def _hiding(hidden: float, marks: tuple[Mark, ...], layer: Layer) -> Iterator[Finding]:
    if hidden > MAX_HIDDEN:
        message = f"{hidden:.0%} of the picture is hidden by the marks"
        hint = "use fewer marks, shorter or smaller labels, or thinner lines"
        yield Finding("hidden", message, place_of(layer, marks[0].kind, ""), hint)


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

"""What all probes start from: a model, a scaffold, samples and settings."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from random import Random
from typing import TypeVar

from scaffoldlang.backends.hf.backend import HFBackend
from scaffoldlang.backends.hf.prefixes import Keys
from scaffoldlang.backends.hf.selfcheck import fast_path_fault
from scaffoldlang.compiler.compiled import Compiled
from scaffoldlang.compiler.spec import Spec
from scaffoldlang.core.errors import InputError, PictureError, ScaffoldError
from scaffoldlang.core.picture import read_picture
from scaffoldlang.core.progress import progress
from scaffoldlang.core.scene import Anchor
from scaffoldlang.evaluation.data.dataset import Dataset
from scaffoldlang.evaluation.data.source import Source
from scaffoldlang.marks.base import Mark
from scaffoldlang.probes.options import ProbeOptions
from scaffoldlang.probes.samples import Sample, from_data, generated
from scaffoldlang.probes.token_map import TokenMap
from scaffoldlang.probes.tracer import Tracer

T = TypeVar("T")
ARMS = ("plain", "scaffold")
_PARTITIONS = ("grid", "rows", "columns", "dots")
# Open, because a small model answers a list of possible colours and shapes by repeating it.
_DESCRIBE = "What colored shapes are in the image? Describe each one."
_USUAL_OBJECTS = {"scene": 15, "rows": 4}


@dataclass(eq=False)
class ProbeContext:
    """Weights load when `tracer` is first used, so bad input is refused before that."""

    backend: HFBackend
    spec: Spec
    options: ProbeOptions
    data: Source | Dataset | None = None
    replies: dict[Keys, list[int]] = field(default_factory=dict)
    """What the model has written so far, for the next probe."""

    def __post_init__(self) -> None:
        self.spec = self.spec.set({"zoom": None, "tiles": None, "answer": None})
        marks = {mark.kind: mark for mark in self.spec.settings.marks}
        if not (kind := next((kind for kind in _PARTITIONS if kind in marks), None)):
            raise InputError(
                f"`{self.spec.name}` has no partitions; a probe needs rows, columns, a grid or dots"
            )
        if not self.spec.settings.prompt.images:
            raise InputError(f"`{self.spec.name}` sends no picture, so there is nothing to probe")
        self.mark: Mark = marks[kind]
        self.plain = self.spec.set(dict.fromkeys([*marks, "prompt"]))
        """Keeps the spec's canvas, so that the arms differ only in the scaffold."""
        self.depth = self.backend.checkpoint.config.get_text_config().num_hidden_layers
        if (layers := self.options.layers) and not 0 <= layers[0] <= layers[1] < self.depth:
            raise InputError(f"--layers {layers[0]}..{layers[1]} is not a range within 0..{self.depth - 1}")

    @cached_property
    def tracer(self) -> Tracer:
        if fault := fast_path_fault(self.backend.checkpoint):
            raise ScaffoldError(
                f"probes need the fast path, and with `{self.backend.name}` under this release of"
                f" transformers it fails its check ({fault})"
            )
        return Tracer(self.backend.checkpoint)

    def layers(self, share: float = 6 / 28) -> range:
        """The user's, or else this share of the layers, from the last back: the paper has 6 of 28."""
        if self.options.layers:
            return range(self.options.layers[0], self.options.layers[1] + 1)
        return range(self.depth - max(1, round(self.depth * share)), self.depth)

    def samples(self, kind: str = "scene", spare: int = 0, things: bool = False) -> list[Sample]:
        """`kind` is that of generated scenes. With `things`, samples that have none are of no use."""
        options, count = self.options, self.options.n + spare
        if self.data is None:
            objects = _USUAL_OBJECTS[kind] if options.objects is None or kind == "rows" else options.objects
            samples = generated(kind, objects, self.backend.profile, options.seed, count)
        else:
            samples = from_data(self.data, count)
        if things and not any(sample.things for sample in samples):
            raise InputError("this probe needs to know where objects are: give the data a `boxes` column")
        counts = set()
        for sample in samples:
            try:
                counts.add(len(self.anchors(self.compile(self.spec, sample))))
            except PictureError as error:
                raise PictureError(f"item {sample.id}: {error}") from None
        if len(counts) > 1 or min(counts) < 2:
            raise InputError(
                f"a probe needs the same number of {self.mark.noun}s, two or more, on every picture"
            )
        return samples

    def require_labels(self) -> None:
        if self.mark.labels == "none":
            raise InputError(f"this probe needs labels, and `{self.mark.kind}` has `labels: none`")

    def compile(self, spec: Spec, sample: Sample, enlarge: float = 1) -> Compiled:
        return spec.compile(
            sample.image,
            sample.question,
            seed=self.options.seed,
            marks=sample.marks if any(mark.kind == "marks" for mark in spec.settings.marks) else None,
            item=sample.fields,
            choices=sample.choices,
            profile=self.backend.profile,
            enlarge=enlarge,
        )

    def anchors(self, out: Compiled) -> list[Anchor]:
        return [anchor for anchor in out.scene.anchors if anchor.mark == self.mark.kind]

    def views(self, sample: Sample) -> dict[str, TokenMap]:
        """The sample in each arm. The plain picture is cut where the scaffold would cut it."""
        plain = scaffold = replace(sample, image=read_picture(sample.image))
        if self.options.listing:
            lines = f"Write one line for each {self.mark.noun}: its label, a colon, and its objects."
            plain = replace(plain, question=f"{sample.question} Write them in one line, between commas.")
            scaffold = replace(plain, question=f"{sample.question} {lines}")
        elif self.options.question or self.data is None:
            plain = scaffold = replace(plain, question=self.options.question or _DESCRIBE, choices=None)
        out = self.compile(self.spec, scaffold)
        anchors, drawn = self.anchors(out), "overlay" in self.spec.settings.prompt.images
        baseline = self.compile(self.plain, plain, out.enlarged)
        views = {
            "plain": TokenMap.of(self.tracer, sample, baseline, anchors, drawn=False),
            "scaffold": TokenMap.of(self.tracer, sample, out, anchors, drawn),
        }
        if not all(len(tokens) for view in views.values() for tokens in view.partitions):
            rows, cols = views["scaffold"].grid.tokens.shape
            raise InputError(
                f"some {self.mark.noun}s hold none of the model's {rows} x {cols} patches; use fewer"
            )
        return views

    def each_views(self) -> Iterator[dict[str, TokenMap]]:
        samples = self.samples()
        return map(self.views, counted(samples, len(samples)))

    def names(self, view: TokenMap) -> list[str]:
        """Of the partitions. Where the labels move from scene to scene, places are numbered instead."""
        moving = getattr(self.mark, "shuffle", False) or self.mark.labels == "none"
        return [str(at + 1) if moving else label for at, label in enumerate(view.labels)]

    def relabelled(self, sample: Sample, labels: Sequence[str], question: str = "") -> TokenMap:
        """The overlay with these labels. `question` is the whole prompt: a guide would give their order."""
        spec = self._bare.set({f"{self.mark.kind}.labels": list(labels)})
        out = self.compile(spec, replace(sample, question=question, choices=None))
        return TokenMap.of(self.tracer, sample, out, self.anchors(out), drawn=True)

    @cached_property
    def _bare(self) -> Spec:
        changes = {f"{self.mark.kind}.shuffle": False} if getattr(self.mark, "shuffle", False) else {}
        return self.spec.set({"prompt": None}).set(
            {"prompt.guide": "none", "prompt.images": ["overlay"], **changes}
        )

    def random(self, sample: Sample) -> Random:
        return Random(f"{self.options.seed} {sample.id}")


def counted(items: Iterable[T], total: int) -> Iterator[T]:
    with progress(total, "scene") as advance:
        for item in items:
            yield item
            advance(1)

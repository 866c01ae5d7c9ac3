"""Specs: loaded, checked, changed, taken apart into variants, and compiled."""

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from scaffoldlang.compiler.answers import Answer
from scaffoldlang.compiler.blocks import Settings
from scaffoldlang.compiler.compiled import Compiled
from scaffoldlang.compiler.decoder import Convention
from scaffoldlang.compiler.history import History, read_history
from scaffoldlang.compiler.inputs import Inputs
from scaffoldlang.compiler.intent import implied_answer
from scaffoldlang.compiler.layout import Stage
from scaffoldlang.compiler.prompt import plain_item
from scaffoldlang.compiler.resolve import (
    check_values,
    check_variant,
    conflict_diagnostic,
    holds_text,
    resolve,
)
from scaffoldlang.compiler.shots import whole_shots
from scaffoldlang.core.errors import MAX_DIAGNOSTICS, Diagnostic, InputError, SpecError
from scaffoldlang.core.lazy import lazy
from scaffoldlang.core.picture import ImageSource, read_pictures
from scaffoldlang.core.profile import Profile
from scaffoldlang.language.alternatives import Space
from scaffoldlang.language.document import Document, Layer, Section, field_name, merge
from scaffoldlang.language.format import format_document
from scaffoldlang.language.loading import SpecText, find_spec, load_document
from scaffoldlang.language.overrides import parse_override, split_path
from scaffoldlang.marks.regions import read_regions

MAX_VARIANTS = 10**12
MAX_CHOICES = 26


class Spec:
    """A checked `.scaf` document: one scaffold, or a space of variants. Immutable; `str` gives its text."""

    def __init__(self, document: Document, name: str, variant: Mapping[str, Any] | None = None) -> None:
        self._document, self._name, self._variant = document, name, dict(variant or {})

    @property
    def name(self) -> str:
        """The preset or the file's stem, and what this variant chose."""
        chosen = (value if key == "variant" else f"{key}={value}" for key, value in self._variant.items())
        return f"{self._name}[{', '.join(chosen)}]" if self._variant else self._name

    @property
    def space_name(self) -> str:
        """The name without what this variant chose."""
        return self._name

    def named(self, name: str) -> "Spec":
        """The same spec under another name."""
        return Spec(self._document, name, self._variant)

    @property
    def variant(self) -> dict[str, Any]:
        """What this variant chose from its space, such as `{"dots.rows": 6}`. Empty for any other spec."""
        return dict(self._variant)

    @lazy
    def space(self) -> Space:
        return Space(self._document)

    @property
    def variant_count(self) -> int:
        return self.space.size

    def variant_at(self, index: int) -> "Spec":
        """One variant, by its place in the order of `variants`."""
        chosen, layer = self.space.pick(range(self.space.size)[index])
        return Spec(Document(layer), self._name, self._variant | chosen) if chosen else self

    def variants(self) -> Iterator["Spec"]:
        """Lazily, in the order written, with the last key changing fastest."""
        return map(self.variant_at, range(self.space.size))

    def limit_variants(self, most: int, why: str) -> None:
        """Raises SpecError if the space has more than `most` variants."""
        if (size := self.space.size) > most:
            counted = f"{size:,}" if size < 10**18 else "countless"
            hint = "keep fewer alternatives, or fix some with `--set KEY=VALUE`"
            raise SpecError(Diagnostic(f"the space has {counted} variants; {why}", self.space.widest, hint))

    @lazy
    def _layer(self) -> Layer:
        self.limit_variants(1, "take one from `spec.variants()`, or narrow it to one")
        return self.space.pick(0)[1]

    @lazy
    def settings(self) -> Settings:
        """Typed values, with defaults applied. Raises SpecError for a space, or for keys that conflict."""
        return resolve(self._layer)

    @property
    def most_calls(self) -> int:
        """The most calls, besides follow-ups, for one picture that the model does not shrink."""
        zoom, tiles = self.settings.zoom, self.settings.tiles
        return (1 + (zoom.most_calls if zoom else 0)) * (tiles.most_calls if tiles else 1)

    def set(self, changes: Mapping[str, Any]) -> "Spec":
        """A copy with `{"block.key": value}` changed. `{"block": None}` removes a block.

        A str is read as in a file, so `"2px"` is a length and `"3..7"` a range. `{"variant": name}` keeps
        one named variant.
        """
        document, layer = self._document, dict[str, Section]()
        for path, value in changes.items():
            if path.strip() == "variant":
                document = document.only_variant(str(value))
                continue
            kind, key = split_path(path, value)
            setting = parse_override(path.strip(), value, holds_text(kind, key))
            layer = dict(
                merge(layer, {kind: Section(setting.span, {key: setting} if key else {}, removed=not key)})
            )
        kept = {key: value for key, value in self._variant.items() if key not in changes}
        return _checked(Spec(document.with_changes(layer), self._name, kept), [])

    def with_record_of(self, other: "Spec") -> "Spec":
        """A copy that asks for the record of `other`'s first variant, if it has one and this spec no type."""
        theirs, ours = (spec.space.pick(0)[1] for spec in (other, self))
        fields = {kind: section for kind, section in theirs.items() if field_name(kind)}
        if not (fields and "answer" in theirs) or ("answer" in ours and "type" in ours["answer"].settings):
            return self
        answer = Section(theirs["answer"].span, {"type": parse_override("answer.type", "record", False)})
        return Spec(self._document.with_changes({"answer": answer, **fields}), self._name, self._variant)

    def answer_for(self, task: Answer | None) -> Answer | None:
        """The task's answer format as the spec refines it. Raises SpecError if the two contradict."""
        own = self.settings.answer
        if not (task and own):
            return task or own
        answer = task.refined_by(own)
        if conflicts := [*own.contradictions(task)] or [*answer.conflicts()]:
            raise SpecError(*(conflict_diagnostic(self._layer, "answer", conflict) for conflict in conflicts))
        return answer

    def compile(
        self,
        image: ImageSource | Sequence[ImageSource],
        question: str = "",
        *,
        seed: int = 0,
        marks: Any = None,
        item: Mapping[str, Any] | None = None,
        choices: Sequence[str] | None = None,
        answer: Answer | None = None,
        profile: Profile | None = None,
        enlarge: float = 1,
        follow_up: bool = False,
        history: History | None = None,
        history_pictures: int = 0,
    ) -> Compiled:
        """Lays the spec out on one input: a path, bytes, Pillow image or array, or a list of them.

        `marks` are the regions that a `marks` block labels, in any form that `read_regions` takes, and
        `item` the fields that templates see.
        `choices` are lettered and added to the question. `answer` is a task's format, `profile` a model's
        way of resizing and of pointing, and `enlarge` the least that small pictures are enlarged by.
        With `follow_up`, an unreadable reply is followed, once, by a turn that asks for the answer alone.
        `history` holds earlier turns: Results, (question, reply) pairs or OpenAI chat messages. Of its
        pictures, only the last `history_pictures` are sent.
        """
        settings = self.settings
        if choices is not None and (isinstance(choices, str) or len(choices) > MAX_CHOICES):
            raise InputError(f"`choices` is a list of at most {MAX_CHOICES} texts")
        options = None if choices is None else tuple(map(str, choices))
        if options and not answer and not (settings.answer and "type" in settings.answer.model_fields_set):
            answer = Answer(type="choice")
        if not answer and settings.needs_answer_type:
            answer = implied_answer(question or "")
        answer = self.answer_for(answer)
        pictures = read_pictures(image)
        regions = read_regions(marks) if marks is not None and settings.labels_regions else None
        if marks is not None and not settings.labels_regions:
            unused = f"the marks are not used, since `{self._name}` has no `marks` block; try `set_of_mark`"
            warnings.warn(unused, stacklevel=2)
        shots = whole_shots(
            pictures, regions, seed if any(mark.is_random for mark in settings.marks) else None
        )
        profile = profile or Profile()
        convention = self._convention(answer, profile)
        stage = Stage(settings.canvas, settings.marks, profile, convention.units, len(shots) > 1, enlarge)
        inputs = Inputs(
            self._layer,
            settings,
            pictures,
            stage,
            answer,
            question or "",
            options,
            plain_item(item or {}),
            follow_up,
            convention,
            read_history(history, history_pictures),
        )
        return Compiled.start(inputs, shots)

    def _convention(self, answer: Answer | None, profile: Profile) -> Convention:
        """How positions are asked for in numbers. Axes are drawn in the same units."""
        answer = answer or Answer()
        # Axes follow the model only where it has to point.
        has_axes = any(mark.kind == "axes" for mark in self.settings.marks)
        return answer.convention(Profile() if has_axes and not answer.has_places else profile)

    @lazy
    def _text(self) -> str:
        return format_document(self._document)

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return f"<Spec {self.name}{f': {self.space.size:,} variants' * (self.space.size > 1)}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Spec) and self._text == other._text

    def __hash__(self) -> int:
        return hash(self._text)

    def __reduce__(self) -> tuple[Any, ...]:
        return Spec, (self._document, self._name, self._variant)


def load(spec: "str | os.PathLike[str] | Spec") -> Spec:
    """The spec in a `.scaf` file, or the preset of that name."""
    if isinstance(spec, Spec):
        return spec
    text = find_spec(spec)
    return _read(text, text.path.stem if text.path else text.name)


def parse(text: str, path: str | os.PathLike[str] | None = None) -> Spec:
    """The spec in `text`. It can extend files only if `path` says where it would stand."""
    if path is None:
        return _read(SpecText(text, "<spec>"), "spec")
    return _read(SpecText(text, os.fspath(path), Path(path)), Path(path).stem)


def _read(text: SpecText, name: str) -> Spec:
    problems: list[Diagnostic] = []
    return _checked(Spec(load_document(text, problems), name), problems)


def _checked(spec: Spec, problems: list[Diagnostic]) -> Spec:
    """In a space, keys that conflict are an error of the variants that hold them, once those are used."""
    problems += islice(check_values(spec._document), MAX_DIAGNOSTICS)
    if not (problems and spec._document.variants) and spec.space.size == 1:
        problems += check_variant(spec.space.pick(0)[1])[1]
    if problems:
        problems.sort(
            key=lambda problem: (problem.span.source.name, problem.span.start) if problem.span else ("", 0)
        )
        raise SpecError(*problems)
    spec.limit_variants(MAX_VARIANTS, f"the limit is {MAX_VARIANTS:,}")
    return spec

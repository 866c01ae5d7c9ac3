"""A spec compiled on a picture for its author to look at, with no task and no data."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from scaffoldlang.authoring.variants import naming
from scaffoldlang.compiler.blocks import BLOCKS
from scaffoldlang.compiler.compiled import Compiled
from scaffoldlang.compiler.spec import Spec
from scaffoldlang.compiler.template import compile_template
from scaffoldlang.core.picture import Picture
from scaffoldlang.core.profile import Profile
from scaffoldlang.language.document import Layer
from scaffoldlang.language.syntax import Value
from scaffoldlang.marks.regions import Region


@dataclass(frozen=True)
class CompileOptions:
    """What compiling needs besides the spec and the pictures."""

    question: str = ""
    seed: int = 0
    marks: tuple[Region, ...] | None = None
    profile: Profile = field(default_factory=Profile)
    item: Mapping[str, Any] = field(default_factory=dict)
    find_regions: Callable[[Sequence[Picture]], Sequence[Mapping[str, Any]]] | None = None
    """It is asked only if there are no `marks` and the variant labels regions."""

    def compile(self, variant: Spec, pictures: Sequence[Picture]) -> Compiled:
        """A field that a template reads and `item` lacks shows as `<name>`. The prompt is known to render."""
        uses = (use for value in templates_of(variant) for use in compile_template(value.data).uses)
        item = {use.key: f"<{use.key}>" for use in uses if use.name == "item" and use.key} | dict(self.item)
        with naming(variant):
            wanted = self.marks is None and variant.settings.labels_regions
            marks = self.find_regions(pictures) if wanted and self.find_regions else self.marks
            out = variant.compile(
                pictures, self.question, seed=self.seed, marks=marks, profile=self.profile, item=item
            )
            _ = out.prompt
        return out


def layer_of(variant: Spec) -> Layer:
    """Its blocks as they were written, each setting with its place."""
    return variant.space.pick(0)[1]


def templates_of(variant: Spec) -> Iterator[Value]:
    for kind, section in layer_of(variant).items():
        for key in BLOCKS[kind].templates if kind in BLOCKS else ():
            if key in section.settings:
                yield section.settings[key].options[0]

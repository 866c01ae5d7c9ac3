"""What a spec was compiled for."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from scaffoldlang.compiler.answers import Answer
from scaffoldlang.compiler.blocks import Settings
from scaffoldlang.compiler.decoder import PIXELS, Convention
from scaffoldlang.compiler.layout import Laid, Shot, Stage, lay_out
from scaffoldlang.compiler.prompt import PromptFault
from scaffoldlang.compiler.resolve import place_of, template_diagnostic
from scaffoldlang.core.errors import Diagnostic, InputError, LayoutError, SpecError
from scaffoldlang.core.message import Message
from scaffoldlang.core.picture import Picture
from scaffoldlang.language.document import Layer
from scaffoldlang.marks.surface import Unfit


@dataclass(frozen=True)
class Inputs:
    """What stays the same through all turns."""

    layer: Layer
    settings: Settings
    pictures: Sequence[Picture]
    stage: Stage
    answer: Answer | None
    question: str
    choices: tuple[str, ...] | None
    item: Mapping[str, Any]
    follow_up: bool = False
    """Whether an unreadable reply is followed, once, by a turn that asks for the answer alone."""
    convention: Convention = PIXELS
    history: tuple[Message, ...] = ()
    """Earlier turns, which go before the question."""

    def lay_out(self, shots: Sequence[Shot], stage: Stage) -> tuple[Laid, ...]:
        with self.blaming_the_spec():
            return tuple(lay_out(self.pictures[shot.index], shot, stage) for shot in shots)

    @contextmanager
    def blaming_the_spec(self) -> Iterator[None]:
        """Turns what the layers below raise into errors with a place."""
        try:
            yield
        except Unfit as unfit:
            place = place_of(self.layer, unfit.kind, unfit.key)
            raise LayoutError(Diagnostic(unfit.message, place, unfit.hint)) from None
        except PromptFault as failed:
            if (section := self.layer.get(failed.kind)) and failed.key in section.settings:
                raise SpecError(
                    template_diagnostic(section.settings[failed.key].options[0], failed.fault)
                ) from None
            raise InputError(failed.fault.message) from None

"""Laying several specs out on one input, so that their answers can stand in for each other."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from scaffoldlang.compiler.answers import Answer
from scaffoldlang.compiler.compiled import Compiled
from scaffoldlang.compiler.spec import Spec
from scaffoldlang.core.errors import InputError
from scaffoldlang.core.message import Request
from scaffoldlang.core.picture import ImageSource, WireFormat, read_pictures
from scaffoldlang.core.scene import Scene
from scaffoldlang.core.sdks import Sdk
from scaffoldlang.marks.regions import read_regions

SpecSource = Spec | str | os.PathLike[str]


class JointConversation(ABC):
    """Several conversations that are driven as one. It shows the one whose turn it is."""

    @property
    @abstractmethod
    def _current(self) -> Compiled: ...

    @property
    def scene(self) -> Scene:
        return self._current.scene

    @property
    def prompt(self) -> str:
        return self._current.prompt

    @property
    def request(self) -> Request:
        return self._current.request

    @property
    def messages(self) -> list[dict[str, Any]]:
        return self._current.messages

    def messages_for(self, sdk: Sdk, image_format: WireFormat = "auto") -> dict[str, Any]:
        return self._current.messages_for(sdk, image_format)


def compile_together(
    name: str,
    specs: Sequence[Spec],
    image: ImageSource | Sequence[ImageSource],
    question: str,
    options: Mapping[str, Any],
) -> tuple[tuple[Compiled, ...], Answer]:
    """Each spec's conversation, and the form of their answers. The marks go to the specs that label them."""
    pictures, given = read_pictures(image), options.get("marks")
    marks = None if given is None else read_regions(given)  # an iterator would serve one spec
    if isinstance(options.get("history"), Iterator):
        options = {**options, "history": list(options["history"])}
    first, *others = (spec.answer_for(options.get("answer")) or Answer() for spec in specs)
    if any((other.type, other.of) != (first.type, first.of) for other in others):
        raise InputError(f"the specs of `{name}` ask for different types of answer")
    labelling = [spec for spec in specs if spec.settings.labels_regions] or specs  # which then warn of it
    started = tuple(
        spec.compile(pictures, question, **{**options, "marks": marks if spec in labelling else None})
        for spec in specs
    )
    for out in started:
        out.prompt  # noqa: B018 (tries the templates)
    return started, first

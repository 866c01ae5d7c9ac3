"""An arm: one named way of putting an item to the model."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

from scaffoldlang.compiler.compiled import Turn
from scaffoldlang.compiler.result import Result
from scaffoldlang.compiler.spec import Spec, load
from scaffoldlang.core.errors import InputError, SpecError
from scaffoldlang.core.message import Reply, Request
from scaffoldlang.core.picture import Picture
from scaffoldlang.core.profile import Profile
from scaffoldlang.core.scene import Scene
from scaffoldlang.evaluation.item import Item
from scaffoldlang.marks.regions import Region
from scaffoldlang.strategies.vote import Vote

MAX_ARMS = 2000


class Conversation(Protocol):
    """The part of `Compiled` that a run uses."""

    @property
    def enlarged(self) -> float: ...
    @property
    def prompt(self) -> str: ...
    @property
    def scene(self) -> Scene: ...
    @property
    def request(self) -> Request: ...
    @property
    def turns(self) -> tuple[Turn, ...]: ...
    @property
    def done(self) -> bool: ...
    @property
    def result(self) -> Result: ...
    def next(self, reply: Reply) -> Self: ...


@dataclass(frozen=True)
class Arm:
    name: str
    variant: Mapping[str, Any]
    text: str
    """All that decides what it sends, such as a spec's text."""
    compile: Callable[..., Conversation]
    """Takes what `Spec.compile` takes."""
    calls: int = 1
    """The most calls that one conversation makes."""
    answer_type: str | None = None
    """The type that it insists on, if any."""

    @classmethod
    def of(cls, spec: Spec) -> "Arm":
        try:
            zoom, answer = spec.settings.zoom, spec.settings.answer
        except SpecError as error:
            raise error.in_variant(spec.name) from None
        answer_type = answer.type if answer and "type" in answer.model_fields_set else None
        return cls(
            spec.name, spec.variant, str(spec), spec.compile, zoom.steps + 1 if zoom else 1, answer_type
        )

    @classmethod
    def of_vote(cls, vote: Vote) -> "Arm":
        voters = list(map(cls.of, vote.voters))
        answer_type = next((voter.answer_type for voter in voters if voter.answer_type), None)
        return cls(vote.name, {}, str(vote), vote.compile, sum(voter.calls for voter in voters), answer_type)

    def with_marks(self, marks: Sequence[Region] | None) -> "Arm":
        """The same arm, with these regions for the items that bring none of their own."""
        if marks is None:
            return self

        def compile_marked(*arguments: Any, **options: Any) -> Conversation:
            own = options.pop("marks")
            return self.compile(*arguments, marks=marks if own is None else own, **options)

        return replace(self, text=f"{self.text}// marks: {marks!a}\n", compile=compile_marked)

    def start(
        self, item: Item, pictures: Sequence[Picture], seed: int, profile: Profile, enlarge: float
    ) -> Conversation:
        return self.compile(
            list(pictures),
            item.question,
            seed=seed,
            marks=item.marks,
            item=item.fields,
            choices=item.choices,
            answer=item.answer,
            profile=profile,
            enlarge=enlarge,
        )


ArmSource = Arm | Vote | Spec | str | os.PathLike[str]
ArmSources = ArmSource | Iterable[ArmSource] | Mapping[str, ArmSource]


def make_arms(sources: ArmSources) -> list[Arm]:
    """An arm for each spec and each variant of a space, all named differently. A dict gives the names."""
    if isinstance(sources, Arm | Vote | Spec | str | os.PathLike):
        sources = [sources]
    named = sources.items() if isinstance(sources, Mapping) else ((None, source) for source in sources)
    arms: list[Arm] = []
    taken: set[str] = set()
    seen: Counter[str] = Counter()
    for name, source in named:
        for arm in _expand(source, name):
            unique = arm.name
            while unique in taken:
                seen[arm.name] += 1
                unique = f"{arm.name} #{seen[arm.name] + 1}"
            taken.add(unique)
            arms.append(replace(arm, name=unique))
        if len(arms) > MAX_ARMS:
            raise InputError(f"a run takes at most {MAX_ARMS:,} arms; `search` takes more")
    if not arms:
        raise InputError("name at least one spec; the first is the baseline")
    return arms


def _expand(source: ArmSource, name: str | None) -> Iterable[Arm]:
    if isinstance(source, Vote):
        source = Arm.of_vote(source)
    if isinstance(source, Arm):
        return [replace(source, name=name or source.name)]
    if not isinstance(source, Spec | str | os.PathLike):
        raise InputError(f"an arm is a Spec, a vote, a preset's name or a file, not {type(source).__name__}")
    spec = load(source)
    spec.limit_variants(MAX_ARMS, f"a run takes at most {MAX_ARMS:,}, and `search` takes more")
    arms = map(Arm.of, spec.variants())
    return [replace(arm, name=f"{name}{arm.name.removeprefix(spec.name)}") if name else arm for arm in arms]

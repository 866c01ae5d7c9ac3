"""An arm: one named way of putting an item to the model."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from scaffoldlang.compiler.conversation import Conversation
from scaffoldlang.compiler.spec import Spec, load
from scaffoldlang.core.errors import InputError, SpecError
from scaffoldlang.core.picture import Picture
from scaffoldlang.core.profile import Profile
from scaffoldlang.evaluation.item import Item
from scaffoldlang.marks.regions import Region
from scaffoldlang.strategies.fallback import Fallback
from scaffoldlang.strategies.together import SpecSource
from scaffoldlang.strategies.vote import Vote

MAX_ARMS = 2000
Strategy = Literal["single", "vote", "fallback"]
Combined = Vote | Fallback


class Conditions(NamedTuple):
    """What all arms of a run have in common when they are compiled."""

    seed: int = 0
    profile: Profile = Profile()
    marks: Sequence[Region] | None = None
    """The regions of the items that bring none of their own."""
    follow_up: bool = False


@dataclass(frozen=True)
class Arm:
    """Plain data. `manifest.ArmEntry` is its stored form."""

    name: str
    space: str
    """The arms that are variants of one space share this, and no other arm has it."""
    variant: Mapping[str, Any]
    specs: tuple[Spec, ...]
    strategy: Strategy = "single"
    """How the answers under its `specs` become one."""
    threshold: float | None = None
    """The confidence below which a `fallback` goes on to its second spec."""

    @classmethod
    def of(cls, source: Spec | Combined) -> "Arm":
        """Raises SpecError if the keys of a spec conflict."""
        if isinstance(source, Vote):
            return cls(source.name, source.name, {}, tuple(cls.of(v).specs[0] for v in source.voters), "vote")
        if isinstance(source, Fallback):
            return cls(
                source.name, source.name, {}, (source.cheap, source.costly), "fallback", source.threshold
            )
        source.settings  # noqa: B018
        return cls(source.name, source.space_name, source.variant, (source,))

    @property
    def calls(self) -> int:
        """The most calls that one conversation makes, besides follow-ups."""
        return sum(spec.most_calls for spec in self.specs)

    @property
    def answer_type(self) -> str | None:
        """The type that it insists on, if any."""
        return next(filter(None, map(_answer_type, self.specs)), None)

    @property
    def labels_regions(self) -> bool:
        return any(spec.settings.labels_regions for spec in self.specs)

    @property
    def _source(self) -> Spec | Combined:
        if self.threshold is not None:
            return Fallback(self.name, self.specs[0], self.specs[1], self.threshold)
        return Vote(self.name, self.specs) if self.strategy == "vote" else self.specs[0]

    def start(
        self, item: Item, pictures: Sequence[Picture], conditions: Conditions, enlarge: float = 1
    ) -> Conversation:
        marks = conditions.marks if item.marks is None else item.marks
        return self._source.compile(
            list(pictures),
            item.question,
            seed=conditions.seed,
            marks=marks if self.labels_regions else None,
            item=item.fields,
            choices=item.choices,
            answer=item.answer,
            profile=conditions.profile,
            enlarge=enlarge,
            follow_up=conditions.follow_up,
        )


ArmSource = Combined | SpecSource
ArmSources = ArmSource | Iterable[ArmSource] | Mapping[str, ArmSource]


def named_sources(sources: ArmSources) -> list[Spec | Combined]:
    """The specs, votes and fallbacks that the user gave, loaded. A dict gives their names."""
    given = [sources] if isinstance(sources, Combined | Spec | str | os.PathLike) else sources
    loaded: list[Spec | Combined] = []
    for name, source in given.items() if isinstance(given, Mapping) else (("", each) for each in given):
        if isinstance(source, Combined):
            loaded.append(replace(source, name=name or source.name))
        elif isinstance(source, Spec | str | os.PathLike):
            loaded.append(load(source).named(name) if name else load(source))
        else:
            raise InputError(
                f"an arm is a Spec, vote, fallback, preset's name or file, not {type(source).__name__}"
            )
    return loaded


def make_arms(sources: ArmSources) -> list[Arm]:
    """An arm for each spec, vote, fallback and variant of a space, all named differently."""
    arms: list[Arm] = []
    spaces: list[tuple[str, list[Arm]]] = []
    for source in named_sources(sources):
        own = [Arm.of(source)] if isinstance(source, Combined) else _variants(source)
        space = _space_for(own, spaces)
        arms += (replace(arm, space=space) for arm in own)
        if len(arms) > MAX_ARMS:
            raise InputError(f"a run takes at most {MAX_ARMS:,} arms; `search` takes more")
    if not arms:
        raise InputError("name at least one spec; the first is the baseline")
    return renamed_apart(_sharing_a_record(arms))


def _sharing_a_record(arms: list[Arm]) -> list[Arm]:
    """Fields stand in a spec, not in the data, so an arm with no type of answer gets the first record."""
    owner = next((spec for arm in arms for spec in arm.specs if _answer_type(spec) == "record"), None)
    if owner and any(arm.strategy == "vote" for arm in arms):
        raise InputError(f"`{owner.name}` asks for a record, on which no vote is taken; leave the vote out")
    if not owner:
        return arms
    return [replace(arm, specs=tuple(spec.with_record_of(owner) for spec in arm.specs)) for arm in arms]


def _answer_type(spec: Spec) -> str | None:
    answer = spec.settings.answer
    return answer.type if answer and "type" in answer.model_fields_set else None


def _space_for(arms: list[Arm], spaces: list[tuple[str, list[Arm]]]) -> str:
    """Variants that are given one by one stay in their space. A whole space of a name in use gets another."""
    first, alike = arms[0], [space for space in spaces if space[1][0].space == arms[0].space]
    if (
        len(arms) == 1
        and first.variant
        and alike
        and all(first.variant != arm.variant for arm in alike[-1][1])
    ):
        alike[-1][1].append(first)
        return alike[-1][0]
    spaces.append((f"{first.space} #{len(alike) + 1}" if alike else first.space, arms))
    return spaces[-1][0]


def renamed_apart(arms: Sequence[Arm]) -> list[Arm]:
    names = distinct(arm.name for arm in arms)
    return [replace(arm, name=name) for arm, name in zip(arms, names, strict=True)]


def distinct(names: Iterable[str]) -> list[str]:
    """The names, with ` #2`, ` #3`... added to those that an earlier one has."""
    taken: dict[str, None] = {}
    copies: Counter[str] = Counter()
    for name in names:
        unique = name
        while unique in taken:
            copies[name] += 1
            unique = f"{name} #{copies[name] + 1}"
        taken[unique] = None
    return list(taken)


def _variants(space: Spec) -> list[Arm]:
    space.limit_variants(MAX_ARMS, f"a run takes at most {MAX_ARMS:,}, and `search` takes more")
    arms = []
    for spec in space.variants():
        try:
            arms.append(Arm.of(spec))
        except SpecError as error:
            raise error.in_variant(spec.name) from None
    return arms

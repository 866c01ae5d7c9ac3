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
from scaffoldlang.strategies.vote import SpecSource, Vote

MAX_ARMS = 2000
Strategy = Literal["single", "vote"]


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

    @classmethod
    def of(cls, source: Spec | Vote) -> "Arm":
        """Raises SpecError if the keys of a spec conflict."""
        if isinstance(source, Vote):
            return cls(source.name, source.name, {}, tuple(cls.of(v).specs[0] for v in source.voters), "vote")
        source.settings  # noqa: B018
        return cls(source.name, source.space_name, source.variant, (source,))

    @property
    def calls(self) -> int:
        """The most calls that one conversation makes, besides follow-ups."""
        return sum(spec.most_calls for spec in self.specs)

    @property
    def answer_type(self) -> str | None:
        """The type that it insists on, if any."""
        answers = (spec.settings.answer for spec in self.specs)
        return next((answer.type for answer in answers if answer and "type" in answer.model_fields_set), None)

    @property
    def labels_regions(self) -> bool:
        return any(spec.settings.labels_regions for spec in self.specs)

    def start(
        self, item: Item, pictures: Sequence[Picture], conditions: Conditions, enlarge: float = 1
    ) -> Conversation:
        marks = conditions.marks if item.marks is None else item.marks
        source = Vote(self.name, self.specs) if self.strategy == "vote" else self.specs[0]
        return source.compile(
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


ArmSource = Vote | SpecSource
ArmSources = ArmSource | Iterable[ArmSource] | Mapping[str, ArmSource]


def named_sources(sources: ArmSources) -> list[Spec | Vote]:
    """The specs and votes that the user gave, loaded. A dict gives their names."""
    given = [sources] if isinstance(sources, Vote | Spec | str | os.PathLike) else sources
    loaded: list[Spec | Vote] = []
    for name, source in given.items() if isinstance(given, Mapping) else (("", each) for each in given):
        if isinstance(source, Vote):
            loaded.append(replace(source, name=name or source.name))
        elif isinstance(source, Spec | str | os.PathLike):
            loaded.append(load(source).named(name) if name else load(source))
        else:
            raise InputError(
                f"an arm is a Spec, a vote, a preset's name or a file, not {type(source).__name__}"
            )
    return loaded


def make_arms(sources: ArmSources) -> list[Arm]:
    """An arm for each spec, each vote and each variant of a space, all named differently."""
    arms: list[Arm] = []
    spaces: list[tuple[str, list[Arm]]] = []
    for source in named_sources(sources):
        own = [Arm.of(source)] if isinstance(source, Vote) else _variants(source)
        space = _space_for(own, spaces)
        arms += (replace(arm, space=space) for arm in own)
        if len(arms) > MAX_ARMS:
            raise InputError(f"a run takes at most {MAX_ARMS:,} arms; `search` takes more")
    if not arms:
        raise InputError("name at least one spec; the first is the baseline")
    return renamed_apart(_sharing_a_record(arms))


def _sharing_a_record(arms: list[Arm]) -> list[Arm]:
    """Fields stand in a spec, not in the data, so an arm with no type of answer gets the first record."""
    owner = next((arm.specs[0] for arm in arms if arm.answer_type == "record"), None)
    if owner and any(len(arm.specs) > 1 for arm in arms):
        raise InputError(f"`{owner.name}` asks for a record, on which no vote is taken; leave the vote out")
    return [replace(arm, specs=(arm.specs[0].with_record_of(owner),)) if owner else arm for arm in arms]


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

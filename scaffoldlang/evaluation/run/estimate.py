"""A dry run: the calls and tokens that a run would take."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from scaffoldlang.core.errors import InputError
from scaffoldlang.core.message import Request
from scaffoldlang.core.picture import read_picture
from scaffoldlang.core.profile import Profile
from scaffoldlang.evaluation.item import Item
from scaffoldlang.evaluation.run.arms import Arm
from scaffoldlang.evaluation.run.plan import Placement

CHARACTERS_A_TOKEN = 4
PATCH = 28
"""Pixels along one image token, where the model's profile does not say."""


@dataclass(frozen=True)
class ArmCost:
    name: str
    n: int
    calls: int
    input_tokens: int


@dataclass(frozen=True)
class Cost:
    """What is still to be spent, if the cache answers nothing and every zoom goes to its last step."""

    n: int
    calls: int
    """To the model."""
    judge_calls: int
    """One for each reply, at most, while the judge's verdicts can be read."""
    input_tokens: int
    """An estimate."""
    excluded: dict[str, str]
    arms: list[ArmCost]

    def to_json(self) -> dict[str, Any]:
        return {"dry_run": True, **asdict(self), "excluded": len(self.excluded)}


def mean_tokens(
    arms: Sequence[Arm], sample: Iterable[Item], plan: Mapping[str, Placement], seed: int, profile: Profile
) -> list[float]:
    """The input tokens of each arm's first call, averaged over `sample`."""
    rows = []
    for item in sample:
        try:
            pictures = [read_picture(image) for image in item.images]
            starts = (arm.start(item, pictures, seed, profile, plan[item.id].enlarge) for arm in arms)
            rows.append([_tokens(out.request, profile.patch or PATCH) for out in starts])
        except InputError:
            continue
    return [sum(row[arm] for row in rows) / max(1, len(rows)) for arm in range(len(arms))]


def _tokens(request: Request, patch: int) -> float:
    pictures = [picture for message in request for picture in message.pictures]
    patches = sum(math.prod(math.ceil(side / patch) for side in picture.size) for picture in pictures)
    return patches + sum(len(message.text) for message in request) / CHARACTERS_A_TOKEN

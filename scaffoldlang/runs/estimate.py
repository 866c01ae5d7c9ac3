"""A dry run: the calls, tokens and money that a run would take."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any

from scaffoldlang.core.errors import InputError
from scaffoldlang.core.message import Request, Usage
from scaffoldlang.runs.executors.local import SharedPictures
from scaffoldlang.runs.experiment import Experiment
from scaffoldlang.runs.plan import Placement
from scaffoldlang.runs.results import total_cost
from scaffoldlang.runs.sampling import shuffled

CHARACTERS_A_TOKEN = 4
PATCH = 28
"""Pixels along one image token, where the model's profile does not say."""
REPLY_TOKENS = 100
"""What a reply is taken to cost, since nothing tells its length beforehand."""
_SAMPLED_REQUESTS = 60


@dataclass(frozen=True)
class ArmCost:
    name: str
    n: int
    calls: int
    input_tokens: int
    cost: float | None


@dataclass(frozen=True)
class Cost:
    """What is still to be spent, if the cache answers nothing and every zoom goes to its last step."""

    model: str
    data: str
    n: int
    calls: int
    """To the model, besides follow-ups."""
    judge_calls: int
    """One for each reply, at most, while the judge's verdicts can be read."""
    input_tokens: int
    """An estimate."""
    cost: float | None
    """An estimate for the model's calls, in dollars. None if its price is not known."""
    excluded: dict[str, str]
    arms: list[ArmCost]

    def to_json(self) -> dict[str, Any]:
        return {"dry_run": True, **asdict(self), "excluded": len(self.excluded)}


def estimate(experiment: Experiment, plan: Mapping[str, Placement], lacking: list[int]) -> Cost:
    """`lacking` holds how many answers each arm still needs."""
    manifest, arms = experiment.manifest, []
    excluded = {item: placement.problem for item, placement in plan.items() if placement.problem}
    usable, price = shuffled(plan.keys() - excluded.keys(), manifest.seed), manifest.model.price
    for arm, count, (each, tokens) in zip(
        experiment.arms, lacking, _sampled(experiment, plan, usable), strict=True
    ):
        calls = math.ceil(count * each)
        usage = Usage(round(calls * tokens), calls * REPLY_TOKENS)
        cost = (price.of(usage) or 0) if price else None
        arms.append(ArmCost(arm.name, len(usable), calls, usage.input_tokens, cost))
    return Cost(
        model=manifest.model.name,
        data=manifest.data.name,
        n=len(usable),
        calls=sum(arm.calls for arm in arms),
        judge_calls=sum(lacking) if experiment.judge else 0,
        input_tokens=sum(arm.input_tokens for arm in arms),
        cost=total_cost(arm.cost for arm in arms),
        excluded=excluded,
        arms=arms,
    )


def _sampled(
    experiment: Experiment, plan: Mapping[str, Placement], ids: list[str]
) -> list[tuple[float, float]]:
    """Each arm's calls for an item, and the input tokens of a call, averaged over the first few items."""
    arms, conditions = experiment.arms, experiment.conditions
    samples: list[list[tuple[int, float]]] = [[] for _ in arms]
    for item in experiment.items(ids[: max(3, _SAMPLED_REQUESTS // len(arms))]):
        pictures = SharedPictures(item.images)
        for arm, own in zip(arms, samples, strict=True):
            with suppress(InputError):
                out = arm.start(item, pictures.read(), conditions, plan[item.id].enlarge)
                tokens = (_tokens(each, conditions.profile.patch or PATCH) for each in out.requests())
                own.append((out.most_calls, fmean(tokens)))
    return [
        (fmean(calls for calls, _ in own), fmean(tokens for _, tokens in own)) if own else (arm.calls, 0)
        for arm, own in zip(arms, samples, strict=True)
    ]


def _tokens(request: Request, patch: int) -> float:
    pictures = [picture for message in request for picture in message.pictures]
    patches = sum(math.prod(math.ceil(side / patch) for side in picture.size) for picture in pictures)
    return patches + sum(len(message.text) for message in request) / CHARACTERS_A_TOKEN

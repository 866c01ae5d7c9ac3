"""What `search` returns."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any, NamedTuple

from scaffoldlang.compiler.spec import Spec, parse
from scaffoldlang.core.wording import counted
from scaffoldlang.evaluation.statistics import Interval, Verdict
from scaffoldlang.optimize.candidates import COT, label_of, variant_of
from scaffoldlang.optimize.course import Finish, guest_of
from scaffoldlang.optimize.rivals import Rival, weigh_rivals
from scaffoldlang.optimize.screening import Drop
from scaffoldlang.optimize.store import SearchFolder
from scaffoldlang.runs.compare import ArmResult
from scaffoldlang.runs.results import GO_ON, Results
from scaffoldlang.strategies.fallback import Fallback, fallback

_LEADERS = 10
CAUSES = {
    "undrawable": "cannot be drawn",
    "contradictory": "conflicting with the task or themselves",
    "duplicate": "the same requests as another",
    "costly": "too many calls",
    "invalid": "proposed, but no valid spec",
}
_ALWAYS_COUNTED = "undrawable", "contradictory", "duplicate"


class Standing(NamedTuple):
    name: str
    variant: dict[str, Any]
    items: int
    """How many it was asked in the race."""
    rejected: int
    """Of those, how many it could not draw, or the server turned down."""
    missing: int
    """How many had no answer or no verdict, and were allowed to count as wrong."""
    calls: int
    """The most that it makes for an item."""


class Saving(NamedTuple):
    """What the fallback from `plain` on the winner came to, on the held-out items."""

    threshold: float
    value: float
    """Its headline metric."""
    delta: float
    """`value` less the winner's."""
    interval: Interval
    calls: float
    """For an item, on average."""
    saved: float
    """The share of the winner's calls that it does without."""


class Gain(NamedTuple):
    """What an arm of the held-out test gains over `plain`, and what it takes for an item."""

    name: str
    delta: float
    calls: float
    cost: float | None
    """In dollars."""


@dataclass(frozen=True, repr=False, kw_only=True)
class SearchResults(Results):
    """The winner, and the results of its one test against `plain` on the held-out clusters."""

    best: Spec
    space: Spec
    rivals: list[Rival]
    """The winner against each spec of `against`."""
    fallback: Fallback | None
    """`plain`, and the winner where that is unsure. None unless the race found that this saves calls."""
    saving: Saving | None
    presets: bool
    """Whether any raced."""
    proposed: int
    """How many specs the proposer wrote."""
    standings: list[Standing]
    """Every variant that raced, the winner first. Their scores in the race flatter the leaders."""
    dropped: list[Drop]
    rounds: int
    budget: int
    total_calls: int
    """Over all starts of this search. `calls` counts this one."""
    cut_short: bool = False
    """The budget ran out during the test."""

    @property
    def winner(self) -> ArmResult:
        return self.arms[-1 - len(self.rivals) - bool(self.fallback)]

    @property
    def verdict(self) -> Verdict:
        return self.winner.verdict or "inconclusive"

    @property
    def delta(self) -> float:
        """The winner's headline metric less `plain`'s. Zero if `plain` won."""
        return self.winner.delta or 0.0

    @property
    def interval(self) -> Interval:
        return self.winner.interval or (0.0, 0.0)

    @property
    def p(self) -> float:
        return 1.0 if self.winner.p is None else self.winner.p

    @property
    def best_rival(self) -> Rival | None:
        """By its score in the test."""
        best = max if self.comparison.task.higher_is_better else min
        return best(self.rivals, key=lambda rival: rival.value, default=None)

    @property
    def gains(self) -> list[Gain]:
        """The cheapest first."""
        gains = (
            Gain(arm.name, arm.delta or 0.0, arm.turns / arm.n, arm.cost and arm.cost / arm.n)
            for arm in self.arms
        )
        return sorted(gains, key=lambda gain: gain.calls)

    @property
    def cheaper(self) -> list[Standing]:
        """The variants that make fewer calls than all that stand before them, the winner aside."""
        least = accumulate((standing.calls for standing in self.standings), min)
        return [each for each, before in zip(self.standings[1:], least, strict=False) if each.calls < before]

    @property
    def failing(self) -> list[Standing]:
        """The variants with failures in the race, those with the most first."""
        return sorted(
            (s for s in self.standings if s.rejected or s.missing), key=lambda s: -s.rejected - s.missing
        )

    @property
    def complete(self) -> bool:
        return super().complete and not any(standing.missing for standing in self.standings)

    @property
    def _next_step(self) -> str:
        return "the budget is spent, so they stay missing" if self.cut_short else GO_ON

    @property
    def notes(self) -> list[str]:
        notes = super().notes
        if failing := [
            f"  {s.name}: {s.rejected:,} rejected and {s.missing:,} missing of {s.items:,}"
            for s in self.failing
        ]:
            more = [f"  and {counted(len(failing) - _LEADERS, 'more variant')}"] * (len(failing) > _LEADERS)
            notes.append(
                "\n".join(
                    ["failures in the race, which counted as wrong answers:", *failing[:_LEADERS], *more]
                )
            )
        if any(standing.missing for standing in self.standings):
            notes.append(
                "the race went on without those answers, so a better variant may have been passed over; "
                "to ask for them, search again into a new folder"
            )
        if self.cut_short:
            notes.append("lost calls or follow-ups used up the budget, so the test was cut short")
        if self.verdict == "hurts":
            notes.append("the winner did worse than plain on the held-out items; use plain")
        if better := [f"`{rival.name}`" for rival in self.rivals if rival.verdict == "hurts"]:
            notes.append(f"the winner did worse than {', '.join(better)} on the held-out items")
        return notes

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {
            "best": self.standings[0].variant,
            "best_name": self.standings[0].name,
            "spec": str(self.best),
            "verdict": self.verdict,
            "delta": self.delta,
            "interval": self.interval,
            "p": self.p,
            "rivals": [rival._asdict() for rival in self.rivals],
            "best_rival": self.best_rival and self.best_rival.name,
            "budget": self.budget,
            "total_calls": self.total_calls,
            "variants": self.space.variant_count,
            "raced": len(self.standings),
            "rounds": self.rounds,
            "dropped": dict.fromkeys(_ALWAYS_COUNTED, 0) | Counter(drop.cause for drop in self.dropped),
            "gains": [gain._asdict() for gain in self.gains],
            "cheaper": [standing._asdict() for standing in self.cheaper],
            "fallback": self.saving._asdict() if self.saving else None,
            "proposed": self.proposed,
            "failures": [standing._asdict() for standing in self.failing],
            "leaders": [standing._asdict() for standing in self.leaders],
        }

    @property
    def leaders(self) -> list[Standing]:
        return self.standings[:_LEADERS]


def search_results(test: Results, folder: SearchFolder, space: Spec | None = None) -> SearchResults:
    """The results of the held-out `test`, with what the folder holds of the race."""
    terms = folder.terms
    finish: Finish = folder.rounds["finish"]
    space = space or parse(terms.space).named(terms.space_name)
    rejected = Counter(key.arm for key, record in folder.race.records.items() if record.status == "rejected")
    missing = sum(
        (Counter(folder.rounds[str(n)].get("missing", {})) for n in range(finish["rounds"])), Counter[str]()
    )
    standings = []
    for at, (number, items) in enumerate(finish["standings"]):
        guest = guest_of(finish, number)
        name, variant = (guest.name, dict(guest.variant)) if guest else label_of(space, number)
        calls = (
            finish["calls"][at]
            if "calls" in finish
            else variant_of(space, number).most_calls
            if number > COT
            else 1
        )
        standings.append(Standing(name, variant, items, rejected[name], missing[name], calls))
    count, threshold = len(terms.rivals), finish.get("threshold")
    comparison, weighed = weigh_rivals(test.comparison, count, threshold is not None)
    winner, tested = finish["standings"][0][0], test.manifest.arms[-1 - len(weighed)]
    is_own = winner > COT and not guest_of(finish, winner)
    best = variant_of(space, winner) if is_own else parse(tested.text).named(standings[0].name)
    plain = parse(test.manifest.arms[0].text).named("plain")
    return SearchResults(
        **vars(replace(test, comparison=comparison)),
        best=best,
        space=space,
        rivals=weighed[:count],
        fallback=None if threshold is None else fallback(plain, best, threshold),
        saving=None if threshold is None else _saving(threshold, weighed[-1], comparison.arms),
        presets=terms.presets and "guests" in finish,
        proposed=finish.get("proposed", 0),
        standings=standings,
        dropped=[Drop(*drop) for drop in finish["dropped"]],
        rounds=finish["rounds"],
        budget=terms.budget,
        total_calls=folder.ledger.total,
        cut_short="cut_short" in folder.rounds,
    )


def _saving(threshold: float, rival: Rival, arms: list[ArmResult]) -> Saving:
    """`rival` is the fallback, which is the last of the `arms`, as the winner's rival."""
    delta, low, high = (0 - each for each in (rival.delta, *reversed(rival.interval)))
    winner, own = arms[1], arms[-1]
    return Saving(
        threshold, own.value, delta, (low, high), own.turns / own.n, 1 - own.turns / max(1, winner.turns)
    )

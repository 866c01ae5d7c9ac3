"""What `search` returns."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

from scaffoldlang.compiler.spec import Spec
from scaffoldlang.evaluation.run.results import ArmResult
from scaffoldlang.evaluation.statistics import Interval, Verdict
from scaffoldlang.report.exports import Titled
from scaffoldlang.report.results import Results
from scaffoldlang.report.table import Table, arm_table, counted, headline, p_value, points, span, text_table
from scaffoldlang.search.rivals import Rival
from scaffoldlang.search.screen import Drop

_LEADERS = 10
CAUSES = {
    "undrawable": "cannot be drawn",
    "contradictory": "conflicting with the task or themselves",
    "duplicate": "the same requests as another",
}


class Standing(NamedTuple):
    name: str
    variant: dict[str, Any]
    items: int
    """How many it was asked in the race."""


@dataclass(frozen=True, repr=False, kw_only=True)
class Findings(Results):
    """The winner, and the results of its one test against `plain` on the held-out clusters."""

    best: Spec
    space: Spec
    rivals: list[Rival]
    """The winner against each spec of `against`."""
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
        return self.arms[-1 - len(self.rivals)]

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
    def conclusion(self) -> str:
        if self.winner is self.arms[0]:
            return "No variant did better than plain in the race, so the best scaffold found is none."
        return f"Against plain on {counted(self.winner.n, 'held-out item')}: {self._effect_text(self)}"

    @property
    def best_rival(self) -> Rival | None:
        """By its score in the test."""
        best = max if self.comparison.task.higher_is_better else min
        return best(self.rivals, key=lambda rival: rival.value, default=None)

    @property
    def rivalry(self) -> str:
        """The conclusion about the rivals, if there are any."""
        rival = self.best_rival
        return f"Against the best rival, {rival.name}: {self._effect_text(rival)}" if rival else ""

    def _effect_text(self, effect: "Findings | Rival") -> str:
        return (
            f"{points(effect.delta, signed=True)} points of {headline(self.comparison)}"
            f" (95% interval {span(effect.interval, signed=True)}); {effect.verdict}."
        )

    @property
    def rival_table(self) -> Table:
        table = [["rival", headline(self.comparison), "winner's delta", "95% interval", "p", "verdict"]]
        for name, value, delta, interval, p, _, verdict in self.rivals:
            gain = points(delta, signed=True), span(interval, signed=True)
            table.append([name, points(value), *gain, p_value(p), verdict])
        return table

    @property
    def tables(self) -> list[Titled]:
        arms, *ablation = super().tables
        return [arms, *[(self.rivalry, self.rival_table)] * bool(self.rivals), *ablation]

    @property
    def course(self) -> str:
        """What the race covered."""
        causes = Counter(drop.cause for drop in self.dropped)
        why = "; ".join(f"{CAUSES[cause]}: {count:,}" for cause, count in causes.most_common())
        dropped = f", and {len(self.dropped):,} dropped out ({why})" if why else ""
        raced = f"{len(self.standings):,} raced in {counted(self.rounds, 'round')}"
        return f"Of plain, cot and {counted(self.space.variant_count, 'variant')}, {raced}{dropped}."

    @property
    def notes(self) -> list[str]:
        notes = [note for note in super().notes if not note.startswith("the run is not finished")]
        if self.cut_short:
            notes.append("lost calls or a judge's second tries used up the budget, so the test was cut short")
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
            "dropped": {cause: sum(drop.cause == cause for drop in self.dropped) for cause in CAUSES},
            "leaders": [standing._asdict() for standing in self.leaders],
        }

    @property
    def leaders(self) -> list[Standing]:
        return self.standings[:_LEADERS]

    def __repr__(self) -> str:
        parts = [f"{self.course}\n{self.conclusion}", text_table(arm_table(self.comparison))]
        parts += [self.rivalry, text_table(self.rival_table)] if self.rivals else []
        return "\n\n".join([*parts, str(self.best)]).rstrip()

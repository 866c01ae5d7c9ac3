"""The course of a race, as its folder stores it: what each round came to, and how it ended."""

from collections import Counter, defaultdict
from typing import Any, NotRequired, TypedDict

from scaffoldlang.evaluation.tasks.base import Counts
from scaffoldlang.optimize.allocator import Pair
from scaffoldlang.optimize.scores import Scored
from scaffoldlang.runs.arm import Arm
from scaffoldlang.runs.manifest import ArmEntry


class Round(TypedDict):
    pairs: list[Pair]
    counts: list[Counts]
    """For each pair of a variant and a cluster. So are `scores` and `margins`."""
    scores: list[list[float]]
    margins: list[list[float]]
    turns: int
    """The model's calls behind it, whether they were made or answered by the cache."""
    follow_ups: int
    """Those of them that went beyond what the variants were priced at."""
    judged: list[str]
    """A digest of each request to the judge."""
    missing: NotRequired[dict[str, int]]
    """By variant, the answers that the user let count as wrong."""
    adopted: NotRequired[bool]
    """Its pairs were chosen by the rules of format 1, whose rounds have no `margins`."""


class Finish(TypedDict):
    """Format 1 has only the first three."""

    standings: list[tuple[int, int]]
    """Each variant that raced, the winner first, and how many items it was asked."""
    dropped: list[tuple[str, Any, str]]
    rounds: int
    overhead: NotRequired[float]
    """The calls that were made for each one that was priced, owing to follow-ups."""
    test_calls: NotRequired[int]
    calls: NotRequired[list[int]]
    """For each of the standings, the most calls that it makes for an item."""
    guests: NotRequired[dict[str, dict[str, Any]]]
    """By number, the arms of those standings that are not of the space."""
    threshold: NotRequired[float | None]
    """The confidence below which `plain` is to fall back on the winner, if that saves calls."""
    proposed: NotRequired[int]
    """How many specs a model proposed."""


def guest_of(finish: Finish, number: int) -> Arm | None:
    entry = finish.get("guests", {}).get(str(number))
    return ArmEntry.model_validate(entry).load() if entry else None


class Course:
    """The rounds so far, added up."""

    def __init__(self) -> None:
        self.rounds = self.proposer_calls = self._turns = self._follow_ups = 0
        self.pairs: list[Pair] = []
        self.scored: list[Scored] = []
        """For each of `pairs`."""
        self.met = defaultdict[int, set[int]](set)
        """Each variant's clusters."""
        self.items = Counter[int]()
        self._judged: set[str] = set()

    def add(self, played: Round) -> None:
        for (variant, cluster), counts, scores, margins in zip(
            played["pairs"], played["counts"], played["scores"], played["margins"], strict=True
        ):
            self.pairs.append((variant, cluster))
            self.scored.append(Scored(variant, counts, scores, margins))
            self.items[variant] += len(scores)
            self.met[variant].add(cluster)
        self.rounds += 1
        self._turns += played["turns"]
        self._follow_ups += played["follow_ups"]
        self._judged.update(played["judged"])

    @property
    def calls(self) -> int:
        """What the race has been charged."""
        return self._turns + len(self._judged) + self.proposer_calls

    @property
    def overhead(self) -> float:
        return max(1, self._turns) / max(1, self._turns - self._follow_ups)

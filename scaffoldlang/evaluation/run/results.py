"""What a run came to: each arm's metrics, and its effect against the first arm."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from scaffoldlang.core.errors import ScaffoldError
from scaffoldlang.core.message import Usage
from scaffoldlang.evaluation.run.grading import Outcome
from scaffoldlang.evaluation.statistics import Effect, Interval, Verdict, compare_on
from scaffoldlang.evaluation.tasks.base import Counts, Grade, Task

STATUSES = ("ok", "unparsed", "refused", "truncated")
_REASONS_SHOWN = 5


@dataclass(frozen=True)
class ArmResult:
    name: str
    variant: Mapping[str, Any]
    n: int
    """Items, the same in every arm."""
    metrics: dict[str, float]
    value: float
    """The headline metric."""
    value_interval: Interval
    delta: float | None
    """`value` less the baseline's. This and the next four are None for the baseline."""
    interval: Interval | None
    """Of `delta`."""
    p: float | None
    """After Holm's correction."""
    p_uncorrected: float | None
    verdict: Verdict | None
    fixed: int
    """Items that scored higher than in the baseline."""
    broke: int
    statuses: dict[str, int]
    unjudged: int
    """Replies that count as wrong because the judge's verdict could not be read."""
    turns: int
    """The calls behind its replies, whether made now, earlier or answered by the cache."""
    usage: Usage


@dataclass(frozen=True)
class Comparison:
    task: Task
    arms: list[ArmResult]
    clusters: list[str]
    counts: list[list[Counts]] = field(repr=False)
    """By arm, then in the order of `clusters`; summed over repeats."""
    scores: dict[str, list[float]] = field(repr=False)
    """Each item that counts, and its score in each arm."""
    excluded: dict[str, str]
    """Each item that left every arm, and why."""


def compare_arms(
    task: Task, arms: Mapping[str, Mapping[str, Any]], outcomes: Iterable[Outcome], seed: int = 0
) -> Comparison:
    """`arms` holds each arm's name and `variant`, the baseline first."""
    tallies = [_Tally() for _ in arms]
    scores: dict[str, list[float]] = {}
    excluded: dict[str, str] = {}
    broken: set[str] = set()
    waiting: dict[str, list[tuple[str, str, list[float], list[_Share]]]] = defaultdict(list)

    def count(item: str, cluster: str, item_scores: list[float], shares: list[_Share]) -> None:
        scores[item] = item_scores
        for tally, share in zip(tallies, shares, strict=True):
            tally.add(cluster, share)

    for outcome in outcomes:
        item = outcome.item
        group = item.group if task.scores_groups else None
        if outcome.problem:
            excluded[item.id] = outcome.problem
            broken.add(group or "")
        elif group:
            waiting[group].append((item.id, item.cluster, outcome.scores, _shares(outcome)))
        else:
            count(item.id, item.cluster, outcome.scores, _shares(outcome))
    for group, members in waiting.items():
        for member in members:
            if group in broken:  # what is left of a group would be easier to get wholly right
                excluded[member[0]] = "another item of its group is left out"
            else:
                count(*member)
    if not scores:
        raise ScaffoldError("\n".join(["no item could be scored:", *reasons(excluded)]))

    clusters = list(tallies[0].grades)
    counts = [[tally.counts(task, cluster) for cluster in clusters] for tally in tallies]
    results = []
    for arm, (name, estimate) in enumerate(zip(arms, compare_on(task, counts, seed=seed), strict=True)):
        tally = tallies[arm]
        gains = [each[arm] - each[0] for each in scores.values()]
        result = ArmResult(
            name=name,
            variant=arms[name],
            n=len(scores),
            metrics={key: float(value) for key, value in task.metrics(_sum(counts[arm])).items()},
            value=estimate.value,
            value_interval=estimate.interval,
            **effect_fields(estimate.effect),
            fixed=sum(change(gain) == "fixed" for gain in gains),
            broke=sum(change(gain) == "broke" for gain in gains),
            statuses={status: tally.sums[status] for status in STATUSES},
            unjudged=tally.sums["unjudged"],
            turns=tally.sums["turns"],
            usage=Usage(**{key: tally.sums[key] for key in asdict(Usage())}),
        )
        results.append(result)
    return Comparison(task, results, clusters, counts, scores, excluded)


def effect_fields(effect: Effect | None) -> dict[str, Any]:
    """As an `ArmResult` holds them."""
    names = "delta", "interval", "p", "p_uncorrected", "verdict"
    return {name: effect and getattr(effect, name) for name in names}


def change(gain: float) -> str:
    """The word for an item whose score differs from the baseline's by `gain`."""
    return "same" if abs(gain) < 1e-9 else "fixed" if gain > 0 else "broke"


def reasons(excluded: Mapping[str, str]) -> list[str]:
    """The commonest reasons why items left, a line each."""
    common = Counter(excluded.values()).most_common(_REASONS_SHOWN)
    first = {reason: item for item, reason in reversed(list(excluded.items()))}
    lines = [f"  item {first[reason]}{f' and {n - 1:,} more' * (n > 1)}: {reason}" for reason, n in common]
    if rest := len(excluded) - sum(n for _, n in common):
        lines.append(f"  and {rest:,} for other reasons")
    return ["".join(c if c.isprintable() else " " for c in line) for line in lines]


_Share = tuple[list[Grade], list[tuple[str, int]]]
"""What one item adds to one arm: a grade for each repeat, and what was spent."""


def _shares(outcome: Outcome) -> list[_Share]:
    shares = []
    for repeats in outcome.arms:
        spent: list[tuple[str, int]] = []
        for record, response, _, grade in repeats:
            spent += (response.status, 1), ("turns", len(record.turns)), ("unjudged", "unjudged" in grade)
            spent += record.usage.items()
        shares.append(([each.grade for each in repeats], spent))
    return shares


class _Tally:
    def __init__(self) -> None:
        self.grades: dict[str, list[list[Grade]]] = defaultdict(list)
        self.sums: dict[str, int] = defaultdict(int)

    def add(self, cluster: str, share: _Share) -> None:
        self.grades[cluster].append(share[0])
        for key, amount in share[1]:
            self.sums[key] += amount

    def counts(self, task: Task, cluster: str) -> Counts:
        """Each repeat is counted alone, as a group's score needs. Lets go of the cluster's grades."""
        return _sum([task.count(repeat) for repeat in zip(*self.grades.pop(cluster), strict=True)])


def _sum(parts: Sequence[Counts]) -> Counts:
    totals: Counts = {}
    for part in parts:
        for key, count in part.items():
            totals[key] = totals.get(key, 0) + count
    return totals

"""From outcomes to each arm's metrics, its costs, and its effect against the first arm."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

import numpy as np

from scaffoldlang.core.errors import ScaffoldError
from scaffoldlang.core.message import Usage
from scaffoldlang.evaluation.statistics import Array, Effect, Interval, Verdict
from scaffoldlang.evaluation.tasks.base import Counts, Grade, Task
from scaffoldlang.evaluation.tasks.metrics import add_up
from scaffoldlang.runs.auroc import Auroc, RankedItem, aurocs, ranked_item
from scaffoldlang.runs.evaluator import Outcome
from scaffoldlang.runs.evidence import CountRange, Evidence
from scaffoldlang.runs.manifest import Manifest

STATUSES = ("ok", "unparsed", "not_found", "refused", "truncated", "rejected", "failed")
_REASONS_SHOWN = 5


@dataclass(frozen=True)
class ArmResult:
    name: str
    space: str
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
    """Answers on which the judge gave no verdict."""
    missing: int
    """Those, and the answers whose call `failed`."""
    turns: int
    """The calls behind its replies, whether made now, earlier or answered by the cache."""
    usage: Usage
    cost: float | None
    """Of those calls, in dollars. None if the price or the tokens are not known."""
    latency: float | None = field(compare=False)
    """The mean seconds that the model took for one answer."""
    auroc: Auroc | None = None
    """Only of a yes-or-no task, and of a model that gives probabilities."""


@dataclass(frozen=True)
class Comparison:
    task: Task
    arms: list[ArmResult]
    clusters: list[str]
    evidence: Evidence = field(repr=False)
    scores: dict[str, list[float]] = field(repr=False)
    """Each item that counts, and its score in each arm."""
    excluded: dict[str, str]
    """Each item that no arm can take, and why."""
    failures: dict[str, dict[str, str]]
    """For `rejected` and for `missing`, each item with such an answer, and why."""
    unfinished: int
    """Items that some arm has not been asked yet. They are in no figure, but may withhold a verdict."""


class _Scored(NamedTuple):
    """What is kept of an outcome."""

    item: str
    cluster: str
    group: str | None
    unfinished: bool
    scores: list[float]
    worst: list[list[Grade]]
    """By arm, then by repeat."""
    best: list[list[Grade]] | None
    spent: list[tuple[tuple[str, float], ...]]
    """What it adds to each arm's statuses, calls, tokens and seconds."""
    ranked: RankedItem | None


def compare_arms(
    task: Task, manifest: Manifest, outcomes: Iterable[Outcome], remarks: Sequence[str]
) -> Comparison:
    """The first of the manifest's arms is the baseline.

    `remarks` open the error if there is nothing to compare.
    """
    planned, excluded, failures = _collect(task, outcomes)
    finished = [each for each in planned if not each.unfinished]
    if not any(status in dict(spent) for each in finished for spent in each.spent for status in STATUSES[:5]):
        why = excluded | failures["rejected"] | failures["missing"]
        raise ScaffoldError(
            "\n".join([*remarks, f"no item has been answered in full{':' * bool(why)}", *reasons(why)])
        )
    clusters, counts = _count(task, finished, best=False)
    keys, finished_range = _count_range(task, finished, counts)
    evidence = Evidence(
        keys,
        lambda totals: task.metrics(totals)[task.headline],
        task.higher_is_better,
        finished_range,
        finished_range if len(finished) == len(planned) else _count_range(task, planned, None, keys)[1],
        manifest.seed,
    )
    ranked = [each.ranked for each in finished if each.ranked]
    areas = aurocs(ranked, manifest.seed) if len(ranked) == len(finished) else None
    results = []
    for at, (arm, estimate) in enumerate(zip(manifest.arms, evidence.estimates(), strict=True)):
        sums: dict[str, Any] = defaultdict(int)
        for name, amount in (entry for each in finished for entry in each.spent[at]):
            sums[name] += amount
        changes = Counter(change(each.scores[at] - each.scores[0]) for each in finished)
        usage, price = Usage(**{key: sums[key] for key in asdict(Usage())}), manifest.model.price
        result = ArmResult(
            name=arm.name,
            space=arm.space,
            variant=arm.variant,
            n=len(finished),
            metrics={key: float(value) for key, value in task.metrics(add_up(counts[at])).items()},
            value=estimate.value,
            value_interval=estimate.interval,
            **effect_fields(estimate.effect),
            fixed=changes["fixed"],
            broke=changes["broke"],
            statuses={status: sums[status] for status in STATUSES},
            unjudged=sums["unjudged"],
            missing=sums["unjudged"] + sums["failed"],
            turns=sums["turns"],
            usage=usage,
            cost=price.of(usage) if price else None,
            latency=round(sums["seconds"] / sums["timed"], 3) if sums["timed"] else None,
            auroc=areas[at] if areas else None,
        )
        results.append(result)
    scores = {each.item: each.scores for each in finished}
    return Comparison(
        task, results, clusters, evidence, scores, excluded, failures, len(planned) - len(finished)
    )


def _collect(
    task: Task, outcomes: Iterable[Outcome]
) -> tuple[list[_Scored], dict[str, str], dict[str, dict[str, str]]]:
    """What is left of a group would be easier to get wholly right, so a group shares its items' fate."""
    scored, excluded, broken = list[_Scored](), dict[str, str](), set[str | None]()
    failures: dict[str, dict[str, str]] = {"rejected": {}, "missing": {}}
    alike: dict[Any, Any] = {}  # most items spend just the same, and share one tuple
    for outcome in outcomes:
        item = outcome.item
        group = item.group if task.scores_groups else None
        if outcome.problem:
            excluded[item.id] = outcome.problem
            broken.add(group)
            continue
        spent = []
        for records, graded in zip(outcome.records, outcome.graded, strict=True):
            entries: list[tuple[str, float]] = []
            for record, each in zip(records, graded, strict=True):
                entries += (
                    (each.response.status, 1),
                    ("turns", len(record.turns)),
                    ("unjudged", each.unjudged),
                )
                entries += record.usage.items()
                if record.is_answer and record.seconds is not None:
                    entries += ("seconds", record.seconds), ("timed", 1)
                if not outcome.unfinished and (each.best or record.status == "rejected"):
                    why = "the judge gave no verdict" if each.unjudged else f"{record.arm}: {record.detail}"
                    failures["missing" if each.best else "rejected"].setdefault(item.id, why)
            spent.append(tuple(alike.setdefault(entry, entry) for entry in entries))
        worst = [[each.grade for each in repeats] for repeats in outcome.graded]
        best = [[each.best or each.grade for each in repeats] for repeats in outcome.graded]
        bounded = any(each.best for repeats in outcome.graded for each in repeats)
        scored.append(
            _Scored(
                item.id,
                item.cluster,
                group,
                outcome.unfinished,
                outcome.scores,
                worst,
                best if bounded else None,
                spent,
                ranked_item(outcome),
            )
        )
    broken, waiting = broken - {None}, {each.group for each in scored if each.unfinished} - {None}
    excluded |= {
        each.item: "another item of its group is left out" for each in scored if each.group in broken
    }
    kept = (each for each in scored if each.group not in broken)
    return (
        [each._replace(unfinished=True) if each.group in waiting else each for each in kept],
        excluded,
        failures,
    )


def _count(task: Task, scored: Sequence[_Scored], best: bool) -> tuple[list[str], list[list[Counts]]]:
    """The clusters, and each arm's counts in each.

    Every repeat is counted alone, as a group's score needs.
    """
    clusters: dict[str, list[list[list[Grade]]]] = defaultdict(list)
    for each in scored:
        clusters[each.cluster].append(each.best if best and each.best else each.worst)
    counts = [
        [
            add_up(map(task.count, zip(*(item[arm] for item in items), strict=True)))
            for items in clusters.values()
        ]
        for arm in range(len(scored[0].worst))
    ]
    return list(clusters), counts


def _count_range(
    task: Task, scored: Sequence[_Scored], worst: list[list[Counts]] | None, keys: list[str] | None = None
) -> tuple[list[str], CountRange]:
    ends = [worst or _count(task, scored, best=False)[1]]
    ends += [_count(task, scored, best=True)[1]] if any(each.best for each in scored) else []
    names = keys or sorted(
        {key for end in ends for arm in end for each in arm for key in each if "/" not in key}
    )
    arrays: list[Array] = [
        np.array([[[each.get(key, 0) for key in names] for each in arm] for arm in end], np.float64)
        for end in ends
    ]
    return names, CountRange(arrays[0], arrays[-1])


def effect_fields(effect: Effect | None) -> dict[str, Any]:
    """As an `ArmResult` holds them."""
    names = "delta", "interval", "p", "p_uncorrected", "verdict"
    return {name: effect and getattr(effect, name) for name in names}


def change(gain: float) -> str:
    """The word for an item whose score differs from the baseline's by `gain`."""
    return "same" if abs(gain) < 1e-9 else "fixed" if gain > 0 else "broke"


def reasons(excluded: Mapping[str, str]) -> list[str]:
    """The commonest reasons that these items have, a line each."""
    common = Counter(excluded.values()).most_common(_REASONS_SHOWN)
    first = {reason: item for item, reason in reversed(list(excluded.items()))}
    lines = [f"  item {first[reason]}{f' and {n - 1:,} more' * (n > 1)}: {reason}" for reason, n in common]
    if rest := len(excluded) - sum(n for _, n in common):
        lines.append(f"  and {rest:,} for other reasons")
    return ["".join(c if c.isprintable() else " " for c in line) for line in lines]

"""What each key of a space does, averaged over the space's other keys."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from scaffoldlang.evaluation.statistics import Array, Estimate
from scaffoldlang.runs.compare import Comparison

MOST_PAIRS = 12

_Choices = dict[int, dict[str, str]]
"""Each arm of one space by its number, and what it chose."""


class KeyEffect(NamedTuple):
    space: str
    key: str
    values: list[str]
    estimates: list[Estimate]
    """For each value. Each but the first has its effect against the first."""


class KeyPair(NamedTuple):
    space: str
    keys: tuple[str, str]
    rows: list[str]
    columns: list[str]
    cells: list[list[float | None]]
    """The headline metric. None where no variant has both values."""


@dataclass(frozen=True)
class Ablation:
    """Empty unless some arms are variants of one space."""

    effects: list[KeyEffect]
    pairs: list[KeyPair]
    """At most `MOST_PAIRS`: those of the keys that matter most."""

    @property
    def estimates(self) -> list[Estimate]:
        return [estimate for effect in self.effects for estimate in effect.estimates]

    def to_json(self) -> list[dict[str, Any]]:
        return [
            {
                "space": space,
                "key": key,
                "setting": value,
                "value": each.value,
                "value_interval": each.interval,
            }
            | {name: getattr(each.effect, name, None) for name in ("delta", "interval", "p", "verdict")}
            for space, key, values, estimates in self.effects
            for value, each in zip(values, estimates, strict=True)
        ]


def ablate(comparison: Comparison) -> Ablation:
    spaces: dict[str, _Choices] = defaultdict(dict)
    for number, arm in enumerate(comparison.arms):
        if arm.variant:
            spaces[arm.space][number] = {key: _shown(value) for key, value in arm.variant.items()}
    if all(len(choices) < 2 for choices in spaces.values()):
        return Ablation([], [])
    evidence = comparison.evidence
    totals = evidence.finished.worst.sum(axis=1)

    def cell(arms: Sequence[int]) -> float | None:
        sums = dict(zip(evidence.keys, totals[arms].sum(axis=0), strict=True))
        return float(evidence.formula(sums)) if arms else None

    effects, reach = [], defaultdict[tuple[str, str], float](float)
    for space, choices in spaces.items():
        for key in dict.fromkeys(key for chosen in choices.values() for key in chosen):
            for label, levels in _matched(choices, key):
                estimates = evidence.estimates(partial(_averaged, list(levels.values())))
                effects.append(KeyEffect(space, label, list(levels), estimates))
                reach[space, key] = max(reach[space, key], float(np.ptp([each.value for each in estimates])))

    pairs: list[KeyPair] = []
    both = [(a, b) for a, b in combinations(reach, 2) if a[0] == b[0]]
    for (space, first), (_, second) in sorted(both, key=lambda pair: -reach[pair[0]] - reach[pair[1]]):
        cells = defaultdict(list)
        for number, chosen in spaces[space].items():
            if first in chosen and second in chosen:
                cells[chosen[first], chosen[second]].append(number)
        rows, columns = (list(dict.fromkeys(values[side] for values in cells)) for side in (0, 1))
        if min(len(rows), len(columns)) > 1 and len(pairs) < MOST_PAIRS:
            grid = [[cell(cells[row, column]) for column in columns] for row in rows]
            pairs.append(KeyPair(space, (first, second), rows, columns, grid))
    return Ablation(effects, pairs)


def _averaged(groups: Sequence[list[int]], counts: Array) -> list[Array]:
    return [counts[arms].mean(axis=0) for arms in groups]


def _matched(choices: _Choices, key: str) -> Iterator[tuple[str, dict[str, list[int]]]]:
    """For each value of `key`, its arms in the contexts in which the other values were tried too.

    A context is what the arms with this key all choose besides. Named variants that offer different values
    are compared apart, and named after the key, or their own effect would pass for its.
    """
    own = {number: chosen for number, chosen in choices.items() if key in chosen}
    shared = sorted(set.intersection(*map(set, own.values())) - {key}) if key != "variant" else []
    contexts: dict[tuple[str, ...], dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for number, chosen in own.items():
        contexts[tuple(chosen[other] for other in shared)][chosen[key]].append(number)
    offers = defaultdict(list)
    for context in contexts.values():
        if len(context) > 1:
            offers[frozenset(context)].append(context)
    for alike in offers.values():
        within = dict.fromkeys(own[arms[0]].get("variant", "") for each in alike for arms in each.values())
        label = f"{key} in {', '.join(within)}" if len(offers) > 1 and any(within) else key
        yield label, {value: [arm for context in alike for arm in context[value]] for value in alike[0]}


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_shown, value))}]"
    return str(value).lower() if isinstance(value, bool) else str(value)

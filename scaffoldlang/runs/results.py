"""What a run came to. Reports read this, and compute nothing from it."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from scaffoldlang.client.client import Client
from scaffoldlang.core.message import Usage
from scaffoldlang.core.wording import counted
from scaffoldlang.runs.ablation import Ablation
from scaffoldlang.runs.compare import ArmResult, Comparison, reasons
from scaffoldlang.runs.manifest import Manifest

FORMAT = 2
"""Of `results.json`."""
GO_ON = "the same command asks for what is missing"
_FEW_CLUSTERS = 6
"""With fewer, no difference can reach p = 0.05."""


@dataclass(frozen=True)
class Spent:
    """What one start of a run cost, the judge included."""

    calls: int = 0
    judge_calls: int = 0
    cache_hits: int = 0
    usage: Usage = Usage()
    cost: float | None = 0
    """In dollars. None if a price, or the tokens of a model that was called, are not known."""

    @classmethod
    def of(cls, model: Client | None, judge: Client | None) -> "Spent":
        parts = [cls._of(model, 0)] if model else []
        return cls.total([*parts, *([cls._of(judge, judge.calls)] if judge else [])])

    @classmethod
    def _of(cls, client: Client, judge_calls: int) -> "Spent":
        cost = 0 if not client.calls else client.price.of(client.usage) if client.price else None
        return cls(client.calls, judge_calls, client.hits, client.usage, cost)

    @classmethod
    def total(cls, parts: "list[Spent]") -> "Spent":
        return cls(
            sum(part.calls for part in parts),
            sum(part.judge_calls for part in parts),
            sum(part.cache_hits for part in parts),
            sum((part.usage for part in parts), Usage()),
            total_cost(part.cost for part in parts),
        )


def total_cost(costs: Iterable[float | None]) -> float | None:
    """None if any of them is unknown."""
    known = list(costs)
    return None if None in known else sum(cost or 0 for cost in known)


@dataclass(frozen=True, repr=False, kw_only=True)
class Results:
    manifest: Manifest
    comparison: Comparison
    ablation: Ablation
    """What each key does, where arms are the variants of a space."""
    spent: Spent
    folder: Path | None = None
    remarks: tuple[str, ...] = ()
    """What this start has to say, such as why it stopped."""

    @property
    def arms(self) -> list[ArmResult]:
        """The baseline first."""
        return self.comparison.arms

    @property
    def calls(self) -> int:
        """Requests that went to the model or the judge this time."""
        return self.spent.calls

    @property
    def excluded(self) -> dict[str, str]:
        """Each item that no arm can take, and why."""
        return self.comparison.excluded

    @property
    def complete(self) -> bool:
        """Whether every answer and every verdict is there. If not, the command line exits with 1."""
        return not (self.comparison.unfinished or any(arm.missing for arm in self.arms))

    @property
    def summary(self) -> str:
        items, clusters = counted(self.arms[0].n, "item"), counted(len(self.comparison.clusters), "cluster")
        repeats = f", {self.manifest.repeats} repeats" if self.manifest.repeats > 1 else ""
        waiting = f" ({self.comparison.unfinished:,} more not asked yet)" * bool(self.comparison.unfinished)
        model = self.manifest.model
        return (
            f"{items} in {clusters}{waiting}{repeats}, {'' if model.identity else 'answered by '}{model.name}"
        )

    @property
    def notes(self) -> list[str]:
        """What a reader must know beside the table."""
        notes, failures = list(self.remarks), self.comparison.failures
        if left := self.excluded:
            share = f"{len(left):,} of {len(left) + self.arms[0].n + self.comparison.unfinished:,} items"
            notes.append("\n".join([f"{share} are left out, since no arm can take them:", *reasons(left)]))
        if rejected := sum(arm.statuses["rejected"] for arm in self.arms):
            heading = (
                f"{counted(rejected, 'request')} could not be drawn or were turned down, and count as wrong:"
            )
            notes.append("\n".join([heading, *reasons(failures["rejected"])]))
        for arm in self.arms:
            unread = arm.statuses["unparsed"] + arm.statuses["truncated"]
            if unread > sum(arm.statuses.values()) / 2:
                cut = "; raise the model's token limit" * (arm.statuses["truncated"] > unread / 2)
                notes.append(f"most replies of `{arm.name}` are unreadable or cut off{cut}")
                break
        if len(self.arms) > 1 and len(self.comparison.clusters) < _FEW_CLUSTERS:
            notes.append(
                f"a verdict needs at least {_FEW_CLUSTERS} clusters, which are different pictures or groups"
            )
        if missing := sum(arm.missing for arm in self.arms):
            heading = (
                f"{counted(missing, 'answer')} missing, so each score and each effect is the least it"
                " could be:"
            )
            notes.append("\n".join([heading, *reasons(failures["missing"])]))
        if missing or self.comparison.unfinished:
            notes.append(f"a verdict is given only if no missing answer could overturn it; {self._next_step}")
        return notes

    @property
    def _next_step(self) -> str:
        return GO_ON

    def to_json(self) -> dict[str, Any]:
        task = self.comparison.task
        return {
            "format": FORMAT,
            **asdict(self.spent),
            "model": self.manifest.model.name,
            "data": self.manifest.data.name,
            "task": self.manifest.task.name,
            "headline": task.headline,
            "higher_is_better": task.higher_is_better,
            "n": self.arms[0].n,
            "clusters": len(self.comparison.clusters),
            "repeats": self.manifest.repeats,
            "seed": self.manifest.seed,
            "complete": self.complete,
            "missing": sum(arm.missing for arm in self.arms),
            "unfinished": self.comparison.unfinished,
            "excluded": len(self.excluded),
            "excluded_items": self.excluded,
            "arms": [asdict(arm) for arm in self.arms],
            "effects": self.ablation.to_json(),
        }

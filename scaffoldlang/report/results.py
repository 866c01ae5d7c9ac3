"""What `run` and `rescore` return."""

from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from scaffoldlang.client.client import Client
from scaffoldlang.core.message import Usage
from scaffoldlang.evaluation.run.ablation import Ablation, ablate
from scaffoldlang.evaluation.run.grading import CALL_FAILED, NO_VERDICT, NOT_ASKED
from scaffoldlang.evaluation.run.manifest import Manifest
from scaffoldlang.evaluation.run.results import ArmResult, Comparison, reasons
from scaffoldlang.report import exports
from scaffoldlang.report.ablation import effect_table, pair_tables
from scaffoldlang.report.table import arm_table, counted, headline, text_table

FORMAT = 1
"""Of `results.json`."""
_FEW_CLUSTERS = 6
"""With fewer, no difference can reach p = 0.05."""


@dataclass(frozen=True)
class Spent:
    """What one start of a run cost, the judge included."""

    calls: int = 0
    judge_calls: int = 0
    cache_hits: int = 0
    usage: Usage = Usage()

    @classmethod
    def of(cls, model: Client | None, judge: Client | None) -> "Spent":
        clients = [client for client in (model, judge) if client]
        return cls(
            calls=sum(client.calls for client in clients),
            judge_calls=judge.calls if judge else 0,
            cache_hits=sum(client.hits for client in clients),
            usage=sum((client.usage for client in clients), Usage()),
        )


@dataclass(frozen=True, repr=False)
class Results:
    manifest: Manifest
    comparison: Comparison
    spent: Spent = field(default_factory=Spent)
    folder: Path | None = None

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
        """Each item that left every arm, and why."""
        return self.comparison.excluded

    @cached_property
    def ablation(self) -> Ablation:
        """What each key does, where arms are the variants of a space."""
        return ablate(self.comparison, self.manifest.seed)

    @property
    def tables(self) -> list[exports.Titled]:
        """The arms; then, for a space, each key's effect and each pair of keys."""
        ablation, metric = self.ablation, headline(self.comparison)
        tables = [(self.summary, arm_table(self.comparison))]
        if ablation.effects:
            tables.append(("Each key, averaged over the others", effect_table(ablation, metric)))
        return tables + pair_tables(ablation, metric)

    def to_markdown(self) -> str:
        return exports.markdown(self.tables)

    def to_latex(self) -> str:
        return exports.latex(self.tables)

    @property
    def summary(self) -> str:
        items, clusters = counted(self.arms[0].n, "item"), counted(len(self.comparison.clusters), "cluster")
        repeats = f", {self.manifest.repeats} repeats" if self.manifest.repeats > 1 else ""
        model = self.manifest.model
        return f"{items} in {clusters}{repeats}, {'' if model.identity else 'answered by '}{model.name}"

    @property
    def notes(self) -> list[str]:
        """What a reader must know beside the table."""
        notes = []
        if left := self.excluded:
            share = f"{len(left):,} of {len(left) + self.arms[0].n:,} items"
            notes.append("\n".join([f"{share} left every arm:", *reasons(left)]))
            if any(reason.startswith((NOT_ASKED, CALL_FAILED, NO_VERDICT)) for reason in left.values()):
                notes.append("start the run again to ask for what is missing")
        for arm in self.arms:
            unread = arm.statuses["unparsed"] + arm.statuses["truncated"]
            if unread > sum(arm.statuses.values()) / 2:
                cut = "; raise the model's token limit" * (arm.statuses["truncated"] > unread / 2)
                notes.append(f"most replies of `{arm.name}` are unreadable or cut off{cut}")
                break
        if unjudged := sum(arm.unjudged for arm in self.arms):
            notes.append(
                f"the judge's verdict on {counted(unjudged, 'answer')} is unreadable, which counts as wrong"
            )
        if len(self.arms) > 1 and len(self.comparison.clusters) < _FEW_CLUSTERS:
            notes.append(
                f"a verdict needs at least {_FEW_CLUSTERS} clusters, which are different pictures or groups"
            )
        return notes

    def to_json(self) -> dict[str, Any]:
        task = self.comparison.task
        return {
            "format": FORMAT,
            **asdict(self.spent),
            "model": self.manifest.model.name,
            "task": self.manifest.task.name,
            "headline": task.headline,
            "higher_is_better": task.higher_is_better,
            "n": self.arms[0].n,
            "clusters": len(self.comparison.clusters),
            "repeats": self.manifest.repeats,
            "seed": self.manifest.seed,
            "excluded": len(self.excluded),
            "excluded_items": self.excluded,
            "arms": [asdict(arm) for arm in self.arms],
            "effects": self.ablation.to_json(),
        }

    def __repr__(self) -> str:
        return "\n\n".join(f"{title}\n\n{text_table(table)}" for title, table in self.tables[:2])

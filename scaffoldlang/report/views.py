"""What `run`, `rescore` and `search` return: results, with the tables and words that present them."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Self

from scaffoldlang.core.wording import counted, points, span
from scaffoldlang.optimize.results import CAUSES, SearchResults
from scaffoldlang.optimize.rivals import Rival
from scaffoldlang.report import exports
from scaffoldlang.report.ablation import effect_table, pair_tables
from scaffoldlang.report.exports import Titled
from scaffoldlang.report.matrix import cell_table, matrix_table, matrix_title
from scaffoldlang.report.table import Table, arm_table, headline, p_value, text_table
from scaffoldlang.runs.matrix import MatrixResults
from scaffoldlang.runs.results import Results


class Tabulated:
    @property
    def tables(self) -> list[Titled]:
        raise NotImplementedError

    def to_markdown(self) -> str:
        return exports.markdown(self.tables)

    def to_latex(self) -> str:
        return exports.latex(self.tables)

    def __repr__(self) -> str:
        return "\n\n".join(f"{title}\n\n{text_table(table)}" for title, table in self.tables[:2])


class RunReport(Tabulated, Results):
    @classmethod
    def of(cls, results: Results, folder: Path | None) -> Self:
        return cls(**vars(replace(results, folder=folder)))

    @property
    def tables(self) -> list[Titled]:
        """The arms; then, for a space, each key's effect and each pair of keys."""
        ablation, metric = self.ablation, headline(self.comparison)
        tables = [(self.summary, arm_table(self.comparison))]
        if ablation.effects:
            tables.append(("Each key, averaged over the others", effect_table(ablation, metric)))
        return tables + pair_tables(ablation, metric)


class MatrixReport(Tabulated, MatrixResults[RunReport]):
    @property
    def tables(self) -> list[Titled]:
        """Data sets down, and models and arms across; then a row for each of those cells."""
        return [
            (matrix_title(self.runs), matrix_table(self.runs, self.means)),
            ("Each cell", cell_table(self.runs)),
        ]


class SearchReport(RunReport, SearchResults):
    @property
    def conclusion(self) -> str:
        if self.winner is self.arms[0]:
            return "No variant did better than plain in the race, so the best scaffold found is none."
        return f"Against plain on {counted(self.winner.n, 'held-out item')}: {self._effect_text(self)}"

    @property
    def rivalry(self) -> str:
        """The conclusion about the rivals, if there are any."""
        rival = self.best_rival
        return f"Against the best rival, {rival.name}: {self._effect_text(rival)}" if rival else ""

    def _effect_text(self, effect: SearchResults | Rival) -> str:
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

    def __repr__(self) -> str:
        parts = [f"{self.course}\n{self.conclusion}", text_table(arm_table(self.comparison))]
        parts += [self.rivalry, text_table(self.rival_table)] if self.rivals else []
        return "\n\n".join([*parts, str(self.best)]).rstrip()

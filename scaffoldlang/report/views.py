"""What `run` and `rescore` return: results, with the tables and words that present them."""

from dataclasses import replace
from pathlib import Path
from typing import Self

from scaffoldlang.report import exports
from scaffoldlang.report.ablation import effect_table, pair_tables
from scaffoldlang.report.exports import Titled
from scaffoldlang.report.matrix import cell_table, matrix_table, matrix_title
from scaffoldlang.report.table import arm_table, headline, text_table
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

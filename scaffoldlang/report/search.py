"""What `search` returns: its results, with the tables and words that present them."""

from collections import Counter

from scaffoldlang.core.wording import counted, points, span
from scaffoldlang.optimize.results import CAUSES, SearchResults
from scaffoldlang.optimize.rivals import Rival
from scaffoldlang.report.exports import Titled
from scaffoldlang.report.table import Table, arm_table, headline, p_value, text_table
from scaffoldlang.report.views import RunReport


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

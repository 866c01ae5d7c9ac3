"""What `search` returns: its results, with the tables and words that present them."""

from collections import Counter

from scaffoldlang.core.wording import counted, dollars, points, span
from scaffoldlang.optimize.results import CAUSES, SearchResults
from scaffoldlang.optimize.rivals import Rival
from scaffoldlang.optimize.store import BEST
from scaffoldlang.report.exports import Titled
from scaffoldlang.report.table import Table, arm_table, headline, p_value, text_table
from scaffoldlang.report.views import RunReport
from scaffoldlang.runs.compare import ArmResult

_FEW_ITEMS = 10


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

    @property
    def expense(self) -> str:
        """What the winner takes beside `plain`, and what the fallback saves. Empty if they take the same."""
        plain, winner, saving = self.arms[0], self.winner, self.saving
        sentences = []
        if self.standings[0].calls > 1 or winner.cost != plain.cost:
            sentences.append(f"The winner takes {_taken(winner)}, and plain {_taken(plain)}.")
        if saving:
            sentences.append(
                f"Asking plain first, and the winner only below a confidence of {saving.threshold}, takes"
                f" {_taken(self.arms[-1])}, which is {abs(saving.saved):.0%}"
                f" {'more' if saving.saved < 0 else 'fewer'} calls, for {points(saving.delta, signed=True)}"
                f" points against the winner (95% interval {span(saving.interval, signed=True)}):"
                f" --fallback plain,{BEST},{saving.threshold}"
            )
        return " ".join(sentences)

    @property
    def gain_table(self) -> Table:
        table = [["arm", "delta", "calls an item", "cost of 1,000 items"]]
        for name, delta, calls, cost in self.gains:
            table.append([name, points(delta, signed=True), f"{calls:.1f}", dollars(cost and 1000 * cost)])
        return table if any(gain.cost for gain in self.gains) else [row[:-1] for row in table]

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
        gains = [("Gain against calls and money", self.gain_table)] * bool(self.expense)
        return [arms, *[(self.rivalry, self.rival_table)] * bool(self.rivals), *gains, *ablation]

    @property
    def course(self) -> str:
        """What the race covered."""
        causes = Counter(drop.cause for drop in self.dropped)
        why = "; ".join(f"{CAUSES[cause]}: {count:,}" for cause, count in causes.most_common())
        dropped = f", and {len(self.dropped):,} dropped out ({why})" if why else ""
        raced = f"{len(self.standings):,} raced in {counted(self.rounds, 'round')}"
        field = [
            "plain",
            "cot",
            *["the presets"] * self.presets,
            counted(self.space.variant_count, "variant"),
        ]
        field += [counted(self.proposed, "proposal")] * bool(self.proposed)
        course = f"Of {', '.join(field[:-1])} and {field[-1]}, {raced}{dropped}."
        items = max((each.items for each in self.standings if each.calls > 1), default=_FEW_ITEMS)
        if items < _FEW_ITEMS and self.standings[0].calls == 1:
            course += (
                f" None that takes several calls met more than {counted(items, 'item')}, so a larger budget"
                " may find one of those better."
            )
        return f"{course} The winner is {self.standings[0].name}."

    def __repr__(self) -> str:
        opening = "\n".join(filter(None, [self.course, self.conclusion, self.expense]))
        parts = [opening, text_table(arm_table(self.comparison))]
        parts += [self.rivalry, text_table(self.rival_table)] if self.rivals else []
        return "\n\n".join([*parts, str(self.best)]).rstrip()


def _taken(arm: ArmResult) -> str:
    money = f" ({dollars(1000 * arm.cost / arm.n)} for 1,000)" if arm.cost else ""
    return f"{arm.turns / arm.n:.1f} calls an item{money}"

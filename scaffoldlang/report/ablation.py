"""The views of an ablation: each key's effect as a table, and each pair of keys as a heat map."""

from typing import Any

from scaffoldlang.core.wording import points, span
from scaffoldlang.report.table import Table, p_value
from scaffoldlang.runs.ablation import Ablation, KeyPair


def effect_table(ablation: Ablation, headline: str) -> Table:
    """A row for each of `ablation.estimates`."""
    table = [["key", "setting", headline, "95% interval", "delta", "95% interval", "p", "verdict"]]
    for space, key, values, estimates in ablation.effects:
        for value, estimate in zip(values, estimates, strict=True):
            name, against = _within(ablation, space, key), ["", "", "", "reference"]
            if effect := estimate.effect:
                name, gain = "", [points(effect.delta, signed=True), span(effect.interval, signed=True)]
                against = [*gain, p_value(effect.p), effect.verdict]
            table.append([name, value, points(estimate.value), span(estimate.interval), *against])
    return table


def pair_tables(ablation: Ablation, headline: str) -> list[tuple[str, Table]]:
    """Each with its title."""
    tables = []
    for space, (down, across), rows, columns, cells in ablation.pairs:
        texts = [["" if cell is None else points(cell) for cell in row] for row in cells]
        table = [[down, *columns], *([row, *each] for row, each in zip(rows, texts, strict=True))]
        tables.append((_within(ablation, space, f"{headline} by {down} (down) and {across} (across)"), table))
    return tables


def heat_maps(ablation: Ablation, higher_is_better: bool) -> list[dict[str, Any]]:
    """Each cell has its text and a `heat` from 0 (worst) to 100 (best), on one scale for all maps."""
    known = [cell for pair in ablation.pairs for row in pair.cells for cell in row if cell is not None]
    low, high = min(known, default=0), max(known, default=0)

    def shown(cell: float | None) -> dict[str, Any]:
        if cell is None:
            return {"text": "", "heat": 0}
        gain = cell - low if higher_is_better else high - cell
        return {"text": points(cell), "heat": round(100 * gain / (high - low or 1))}

    def heat_map(pair: KeyPair) -> dict[str, Any]:
        rows = zip(pair.rows, (list(map(shown, row)) for row in pair.cells), strict=True)
        across = _within(ablation, pair.space, pair.keys[1])
        return {"down": pair.keys[0], "across": across, "columns": pair.columns, "rows": list(rows)}

    return list(map(heat_map, ablation.pairs))


def _within(ablation: Ablation, space: str, text: str) -> str:
    return f"{space}: {text}" if len({effect.space for effect in ablation.effects}) > 1 else text

"""The table of arms, as cells of text."""

from collections.abc import Sequence
from itertools import groupby
from typing import Self

from scaffoldlang.core.wording import counted, dollars, points, span
from scaffoldlang.runs.auroc import Auroc
from scaffoldlang.runs.compare import ArmResult, Comparison
from scaffoldlang.runs.estimate import REPLY_TOKENS, Cost

Table = list[list[str]]
"""The first row is the header."""
FAULTS = {
    "unparsed": "unreadable",
    "not_found": "not found",
    "refused": "refused",
    "truncated": "cut off",
    "rejected": "rejected",
}
"""The statuses that are wrong answers, as tables call them."""


class Grouped(str):
    """The title of a column that stands under a wider title, where a format has those."""

    group: str
    own: str

    def __new__(cls, group: str, own: str) -> Self:
        title = super().__new__(cls, f"{group}: {own}")
        title.group, title.own = group, own
        return title


def p_value(p: float | None) -> str:
    return "" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"


def arm_cells(arm: ArmResult) -> dict[str, str]:
    """By column. The baseline's cells of comparison are empty."""
    compared = arm.p is not None
    return {
        "arm": arm.name,
        "value": points(arm.value),
        "value_interval": span(arm.value_interval),
        "delta": "" if arm.delta is None else points(arm.delta, signed=True),
        "interval": span(arm.interval, signed=True) if arm.interval else "",
        "p": p_value(arm.p),
        "verdict": arm.verdict or "baseline",
        **_auroc_cells(arm.auroc),
        "fixed": f"{arm.fixed:,}" if compared else "",
        "broke": f"{arm.broke:,}" if compared else "",
        **{word: f"{arm.statuses[status]:,}" for status, word in FAULTS.items()},
        "missing": f"{arm.missing:,}",
        "calls": f"{arm.turns:,}",
        "tokens in": f"{arm.usage.input_tokens:,}",
        "tokens out": f"{arm.usage.output_tokens:,}",
        "tokens": f"{arm.usage.input_tokens + arm.usage.output_tokens:,}",
        "cost": dollars(arm.cost),
        "latency": "" if arm.latency is None else f"{arm.latency:.2f} s",
    }


def _auroc_cells(auroc: Auroc | None) -> dict[str, str]:
    cells = dict.fromkeys(("auroc", "auroc_value_interval", "auroc_delta", "auroc_interval"), "")
    if auroc:
        cells |= {"auroc": points(auroc.value), "auroc_value_interval": span(auroc.value_interval)}
    if auroc and auroc.delta is not None and auroc.interval:
        cells |= {
            "auroc_delta": points(auroc.delta, signed=True),
            "auroc_interval": span(auroc.interval, signed=True),
        }
    return cells


def headline(comparison: Comparison) -> str:
    return f"{comparison.task.headline}{'' if comparison.task.higher_is_better else ' (lower is better)'}"


def arm_table(comparison: Comparison) -> Table:
    """If several arms are variants of just one space, its name is left out."""
    rows = [arm_cells(arm) for arm in comparison.arms]
    variants = [(arm, row) for arm, row in zip(comparison.arms, rows, strict=True) if arm.variant]
    if len(variants) > 1 and len({arm.space for arm, _ in variants}) == 1:
        for arm, row in variants:
            row["arm"] = arm.name.removeprefix(arm.space) or arm.name
    return table_of(rows, {"value": headline(comparison)})


def table_of(rows: Sequence[dict[str, str]], titles: dict[str, str]) -> Table:
    """Rows of `arm_cells`, without the columns that say nothing of them."""
    intervals = ("value_interval", "interval", "auroc_value_interval", "auroc_interval")
    titles = {**dict.fromkeys(intervals, "95% interval"), "auroc": "AUROC", "auroc_delta": "delta", **titles}
    needless = {"fixed", "broke", "tokens in", "tokens out"}
    needless |= {"verdict"} if {row["verdict"] for row in rows} == {"baseline"} else set()
    needless |= {"calls"} if len({row["calls"] for row in rows}) == 1 else set()
    shown = [key for key in rows[0] if key not in needless and any(row[key] not in ("", "0") for row in rows)]
    return [[titles.get(key, key) for key in shown], *([row[key] for key in shown] for row in rows)]


def cost_text(cost: Cost) -> str:
    rows = [(arm.name, arm.calls, arm.input_tokens, arm.cost) for arm in cost.arms]
    rows += [("total", cost.calls, cost.input_tokens, cost.cost)] * (len(rows) > 1)
    table = [["arm", "calls", "input tokens", "cost"]]
    table += (
        [name, f"{calls:,}", f"~{tokens:,}", "~" * bool(money) + dollars(money)]
        for name, calls, tokens, money in rows
    )
    parts = [f"{counted(cost.n, 'item')}; still to ask, unless cached:", text_table(table)]
    parts += [f"The cost is for replies of {REPLY_TOKENS} tokens."] * bool(cost.cost)
    parts += [f"and up to {counted(cost.judge_calls, 'call')} to the judge"] * bool(cost.judge_calls)
    return "\n\n".join(parts)


def is_words(table: Table) -> list[bool]:
    """For each column, whether it holds words, which go left, or numbers."""
    return [
        not at or title in ("setting", "verdict", "model", "arm", "metric")
        for at, title in enumerate(table[0])
    ]


def column_groups(table: Table) -> tuple[list[tuple[str, int]], list[str]]:
    """Each group's title and number of columns, if any column has a group; and the columns' own titles."""
    groups = [title.group if isinstance(title, Grouped) else "" for title in table[0]]
    spans = [(group, len(list(columns))) for group, columns in groupby(groups)] if any(groups) else []
    return spans, [title.own if isinstance(title, Grouped) else title for title in table[0]]


def text_table(table: Table) -> str:
    """For a terminal."""
    spans, head = column_groups(table)
    cells = [[_printable(cell) for cell in row] for row in (head, *table[1:])]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    above, end = [], 0
    for title, count in spans:
        start, end = end, end + count
        room = sum(widths[start:end]) + 2 * (count - 1)
        widths[start] += max(0, len(title := _printable(title)) - room)
        above.append(title.rjust(room))
    formats = [
        f"{'<' if words else '>'}{width}" for words, width in zip(is_words(table), widths, strict=True)
    ]
    lines = ["  ".join(above)] * bool(spans) + ["  ".join(map(format, row, formats)) for row in cells]
    return "\n".join(line.rstrip() for line in lines)


def _printable(cell: str) -> str:
    return cell if cell.isprintable() else ascii(cell)

"""The table of arms, as cells of text."""

from collections.abc import Sequence

from scaffoldlang.evaluation.run.estimate import Cost
from scaffoldlang.evaluation.run.results import ArmResult, Comparison

Table = list[list[str]]
"""The first row is the header."""
_FAULTS = {"unparsed": "unreadable", "refused": "refused", "truncated": "cut off"}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def points(value: float, signed: bool = False) -> str:
    """A fraction in percentage points."""
    return format(100 * value, "+z.1f" if signed else "z.1f")


def span(interval: Sequence[float], signed: bool = False) -> str:
    return " to ".join(points(end, signed) for end in interval)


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
        "fixed": f"{arm.fixed:,}" if compared else "",
        "broke": f"{arm.broke:,}" if compared else "",
        **{word: f"{arm.statuses[status]:,}" for status, word in _FAULTS.items()},
        "calls": f"{arm.turns:,}",
        "tokens in": f"{arm.usage.input_tokens:,}",
        "tokens out": f"{arm.usage.output_tokens:,}",
    }


def headline(comparison: Comparison) -> str:
    return f"{comparison.task.headline}{'' if comparison.task.higher_is_better else ' (lower is better)'}"


def arm_table(comparison: Comparison) -> Table:
    """Without the columns that say nothing of this run."""
    rows = [arm_cells(arm) for arm in comparison.arms]
    titles = {"value": headline(comparison), "value_interval": "95% interval", "interval": "95% interval"}
    needless = {"fixed", "broke", "tokens in", "tokens out"}
    needless |= {"verdict"} if len(rows) == 1 else set()
    needless |= {"calls"} if len({row["calls"] for row in rows}) == 1 else set()
    shown = [key for key in rows[0] if key not in needless and any(row[key] not in ("", "0") for row in rows)]
    table = [[titles.get(key, key) for key in shown], *([row[key] for key in shown] for row in rows)]
    if any(tokens := [arm.usage.input_tokens + arm.usage.output_tokens for arm in comparison.arms]):
        for row, cell in zip(table, ["tokens", *(f"{count:,}" for count in tokens)], strict=True):
            row.append(cell)
    return table


def cost_text(cost: Cost) -> str:
    rows = [(arm.name, arm.calls, arm.input_tokens) for arm in cost.arms]
    rows += [("total", cost.calls, cost.input_tokens)] * (len(rows) > 1)
    table = [["arm", "calls", "input tokens"], *([name, f"{a:,}", f"~{b:,}"] for name, a, b in rows)]
    judged = f"\n\nand up to {counted(cost.judge_calls, 'call')} to the judge" * bool(cost.judge_calls)
    return f"{counted(cost.n, 'item')}; still to ask, unless cached:\n\n{text_table(table)}{judged}"


def is_words(table: Table) -> list[bool]:
    """For each column, whether it holds words, which go left, or numbers."""
    return [not at or title in ("setting", "verdict") for at, title in enumerate(table[0])]


def text_table(table: Table) -> str:
    """For a terminal. If the first column names variants of just one space, that name is left out."""
    spaces = {row[0].partition("[")[0] for row in table if "[" in row[0]}
    if len(spaces) == 1 and sum("[" in row[0] for row in table) > 1:
        table = [[row[0][max(0, row[0].find("[")) :], *row[1:]] for row in table]
    table = [[cell if cell.isprintable() else ascii(cell) for cell in row] for row in table]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    formats = [
        f"{'<' if words else '>'}{width}" for words, width in zip(is_words(table), widths, strict=True)
    ]
    return "\n".join("  ".join(map(format, row, formats)).rstrip() for row in table)

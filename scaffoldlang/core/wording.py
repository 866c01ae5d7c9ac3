"""Numbers in words, as messages and tables give them."""

from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def points(value: float, signed: bool = False) -> str:
    """A fraction in percentage points."""
    return format(100 * value, "+z.1f" if signed else "z.1f")


def span(interval: Sequence[float], signed: bool = False) -> str:
    return " to ".join(points(end, signed) for end in interval)


def dollars(cost: float | None) -> str:
    if cost is None:
        return "unknown"
    return f"${cost:,.2f}" if cost >= 1 or not cost else f"${cost:.4f}" if cost >= 1e-4 else "<$0.0001"

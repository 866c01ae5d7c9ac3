"""Counting real calls, up to a hard limit."""

from dataclasses import dataclass

from scaffoldlang.core.errors import ScaffoldError


class BudgetSpentError(ScaffoldError):
    """One more call would pass the limit."""


@dataclass
class Budget:
    """Callers that share a budget, such as a model's and its judge's, draw on one count.

    A call counts once however many attempts it takes. A reply from the cache is free.
    """

    limit: int | None = None
    spent: int = 0

    def spend(self) -> None:
        if self.limit is not None and self.spent >= self.limit:
            raise BudgetSpentError(f"the budget of {self.limit:,} calls is spent")
        self.spent += 1

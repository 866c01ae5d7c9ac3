"""Hard limits on the number of calls, and on what they cost."""

import asyncio
from dataclasses import dataclass

from scaffoldlang.core.errors import ScaffoldError


class BudgetSpentError(ScaffoldError):
    """One more call would pass the limit on calls."""


class CostLimitError(ScaffoldError):
    """One more call could pass the limit on money."""


@dataclass
class Budget:
    """Clients that share a budget, such as a model's and its judge's, draw on one count.

    A call counts once however many attempts it takes. One that fails, or that the cache answers, is free.
    """

    limit: int | None = None
    spent: int = 0

    def spend(self) -> None:
        if self.limit is not None and self.spent >= self.limit:
            raise BudgetSpentError(f"the budget of {self.limit:,} calls is spent")
        self.spent += 1

    def refund(self) -> None:
        """Takes back a call that failed."""
        self.spent -= 1

    def waste(self) -> None:
        """Notes that a call brought a reply which could not be used."""


@dataclass
class CostLimit:
    """A call begins only if it and those in flight would fit, were each as dear as the dearest so far."""

    dollars: float
    spent: float = 0
    _dearest: float = 0
    _in_flight: int = 0
    _uncounted: bool = False

    async def begin(self) -> None:
        while self._in_flight and not (self._dearest and self._fits(self._in_flight + 1)):
            await asyncio.sleep(0.01)
        if self._uncounted:
            raise CostLimitError("the model reports no tokens, so --max-cost cannot be kept")
        if not self._fits(1):
            raise CostLimitError(f"one more call could pass the --max-cost of ${self.dollars:g}")
        self._in_flight += 1

    def end(self, cost: float | None) -> None:
        self._in_flight -= 1
        self._uncounted |= cost is None
        self.charge(cost or 0)

    def charge(self, cost: float) -> bool:
        """Counts one attempt. Says whether each call in flight could still make another."""
        self.spent += cost
        self._dearest = max(self._dearest, cost)
        return self._fits(self._in_flight)

    def _fits(self, calls: int) -> bool:
        return self.spent + calls * self._dearest <= self.dollars

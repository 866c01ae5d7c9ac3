"""Trying a call again, and knowing when to give up on the model altogether."""

import asyncio
import logging
import random
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from scaffoldlang.backends.base import Backend, TransientError
from scaffoldlang.core.errors import ScaffoldError
from scaffoldlang.core.message import Reply, Request, Usage

FIRST_WAIT = 0.5
LONGEST_WAIT = 8.0
LONGEST_ASKED_WAIT = 120.0
FAILURES_TO_STOP = 20
"""So many calls in a row that use up their attempts mean that the server is down."""

_log = logging.getLogger(__name__)
_jitter = random.Random()  # its own, so that retries leave the user's seeded sequence alone


class Retrier:
    """Calls a backend on one event loop. Once no call can succeed, it makes no more."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._failures_in_a_row = 0
        self._warned = False
        self._fatal: BaseException | None = None
        self._stopped = asyncio.Event()

    def check(self) -> None:
        """Raises the error that stopped the calls, if one did."""
        if self._fatal:
            raise self._fatal

    async def complete(self, request: Request, affords_retry: Callable[[Usage], bool]) -> Reply:
        """`affords_retry` is told what each attempt that failed was billed for."""
        try:
            return await self._attempts(request, affords_retry)
        except (Exception, KeyboardInterrupt) as error:
            self._fatal = self._fatal or error
            self._stopped.set()
            raise

    async def _attempts(self, request: Request, affords_retry: Callable[[Usage], bool]) -> Reply:
        """The reply carries the tokens of every attempt."""
        attempts, billed = 0, Usage()
        while True:
            self.check()
            attempts, began = attempts + 1, time.perf_counter()
            try:
                reply = await self._backend.complete(request)
            except TransientError as error:
                billed += error.usage
                if not affords_retry(error.usage) or attempts > self._backend.max_retries:
                    return replace(self._give_up(error, attempts), usage=billed)
                await self._wait(error, attempts)
            else:
                self._failures_in_a_row = 0
                seconds = round(time.perf_counter() - began, 3)
                return replace(reply, usage=billed + reply.usage, seconds=seconds)

    def _give_up(self, error: TransientError, attempts: int) -> Reply:
        self._failures_in_a_row += 1
        if self._failures_in_a_row >= FAILURES_TO_STOP:
            raise ScaffoldError(f"stopped after {FAILURES_TO_STOP} calls in a row failed: {error}") from None
        detail = f"{error} (after {attempts} attempts)" if attempts > 1 else str(error)
        return Reply("", "failed", detail, transient=True)

    async def _wait(self, error: TransientError, attempts: int) -> None:
        asked = error.retry_after or 0
        if asked > LONGEST_ASKED_WAIT:
            raise ScaffoldError(
                f"the server asks for a wait of {asked:,.0f} s; try later ({error})"
            ) from None
        if not self._warned:
            _log.warning("%s; trying again", error)
            self._warned = True
        backoff = min(FIRST_WAIT * 2 ** min(attempts - 1, 16), LONGEST_WAIT) * _jitter.uniform(0.75, 1)
        with suppress(TimeoutError):
            await asyncio.wait_for(self._stopped.wait(), max(asked, backoff))

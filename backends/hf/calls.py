"""A request that waits for the worker thread."""

from concurrent.futures import Future, InvalidStateError
from contextlib import suppress

from scaffoldlang.core.message import Reply, Request


class PendingCall(Future[Reply]):
    """Never marked as running, so that the caller can cancel it in the middle of a batch."""

    def __init__(self, request: Request) -> None:
        super().__init__()
        self.request = request

    def settle(self, outcome: Reply | BaseException) -> None:
        with suppress(InvalidStateError):  # cancelled, or settled before
            if isinstance(outcome, Reply):
                self.set_result(outcome)
            else:
                self.set_exception(outcome)

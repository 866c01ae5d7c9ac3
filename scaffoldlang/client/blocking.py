"""Running a coroutine from plain code, also where an event loop is running already, as in Jupyter."""

import asyncio
import os
import threading
from collections.abc import Coroutine
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")

_THREAD_NAME = "scaffoldlang-loop"
_CLEAN_UP_SECONDS = 5
_starting = threading.Lock()


def run_blocking(coroutine: Coroutine[Any, Any, T]) -> T:
    """The coroutine's result. Ctrl-C cancels it.

    Every call uses the same loop, because a user's async client works only on the loop it first met.
    """
    if threading.current_thread().name == _THREAD_NAME:  # an async model function called us back
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, coroutine).result()
    with _starting:
        loop = _loop(os.getpid())
    ended: Future[None] = Future()

    async def watched() -> T:
        try:
            return await coroutine
        finally:
            ended.set_result(None)

    future = asyncio.run_coroutine_threadsafe(watched(), loop)
    try:
        while not future.done():
            wait([future], timeout=0.2)  # an endless wait would not see Ctrl-C on Windows
        return future.result()
    finally:
        if future.cancel():
            wait([ended], _CLEAN_UP_SECONDS)


@cache
def _loop(process: int) -> asyncio.AbstractEventLoop:
    """One for each process: a forked child does not inherit the thread."""
    loop = asyncio.new_event_loop()

    def serve() -> None:
        while True:
            with suppress(KeyboardInterrupt, SystemExit):  # the task that raised it hands it on
                loop.run_forever()

    threading.Thread(target=serve, name=_THREAD_NAME, daemon=True).start()
    return loop

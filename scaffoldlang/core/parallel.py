"""Mapping a function over many inputs on all cores, in order and in bounded memory."""

import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from scaffoldlang.core.errors import ScaffoldError

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

T = TypeVar("T")
R = TypeVar("R")

_work: Callable[[Any], Any]
"""In a worker process, the function to map."""


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def parallel_map(
    work: Callable[[T], R], items: Sequence[T], workers: int, processes: bool = False
) -> Iterator[R]:
    """With `processes`, `work`, the items and the results must be picklable."""
    workers = min(workers, len(items))
    if workers <= 1:
        yield from map(work, items)
        return
    import concurrent.futures as futures

    pool: Executor
    if processes:
        pool = futures.ProcessPoolExecutor(workers, initializer=_start_worker, initargs=(work,))
    else:
        pool = futures.ThreadPoolExecutor(workers)
    step = max(1, min(8, len(items) // (16 * workers)))
    pending: deque[Future[list[R]]] = deque()
    try:
        for start in range(0, len(items), step):
            pending.append(pool.submit(_map_chunk, None if processes else work, items[start : start + step]))
            if len(pending) > 3 * workers:
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()
    except futures.BrokenExecutor:
        raise ScaffoldError(
            "a worker process was killed, perhaps for lack of memory; try `--jobs 1`"
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def _map_chunk(work: Callable[[T], R] | None, items: Sequence[T]) -> list[R]:
    return list(map(work or _work, items))


def _start_worker(work: Callable[[Any], Any]) -> None:
    from multiprocessing import parent_process

    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle

    def end_with_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()

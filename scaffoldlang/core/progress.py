"""The progress bar of long work."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress(total: int | None, unit: str) -> Iterator[Callable[[int], object]]:
    """Yields a function that counts work done. The bar goes to standard error, after the first second."""
    if total is not None and total <= 1:
        yield lambda count: None
        return
    from tqdm import tqdm

    pause = 0.1 if sys.stderr.isatty() else 10  # a log file wants few lines
    with tqdm(total=total, unit=unit, delay=max(1, pause), mininterval=pause, leave=False) as bar:
        yield bar.update

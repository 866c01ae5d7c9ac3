"""Where trials run: in this process, or on every node or GPU of a Ray cluster.

Ray's workers decode, draw, call their model and read its reply. Each call is first put to the one Client, in
the user's process, so there is one cache, one budget and one writer of records.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from scaffoldlang.backends.base import Backend
from scaffoldlang.core.cluster import connected
from scaffoldlang.runs.executors.local import Execute, execute


@contextmanager
def executor(
    model: Backend, address: str | None, concurrency: int | None
) -> Iterator[tuple[Backend, Execute]]:
    """The model as the cluster at `address` holds it, and how to run trials there. None is this process."""
    if address is None:
        yield model, execute
        return
    with connected(address) as nodes:
        from scaffoldlang.runs.executors.ray_pool import RayPool

        pool = RayPool(model, nodes, concurrency)
        try:
            pool.meet()
            yield pool, pool.execute
        finally:
            pool.close()

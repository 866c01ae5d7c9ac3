"""A model on every node or GPU of a Ray cluster.

Workers run the driver: they decode, draw, call their model and read its reply. Each call is first put to
the one Client, in the user's process, so there is one cache, one budget and one writer of records.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from scaffoldlang.backends.base import Backend
from scaffoldlang.core.cluster import connected


@contextmanager
def spread(model: Backend, address: str | None, concurrency: int | None) -> Iterator[Backend]:
    """`model` as held by the workers of the cluster at `address`; or `model` itself, if that is None."""
    if address is None:
        yield model
        return
    with connected(address) as nodes:
        from scaffoldlang.evaluation.workers.pool import Pool

        pool = Pool(model, nodes, concurrency)
        try:
            pool.meet()
            yield pool
        finally:
            pool.close()

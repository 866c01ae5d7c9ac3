"""Joining a Ray cluster, and mapping over it. Ray is imported only when an address is given."""

import logging
import os
import socket
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any, TypeVar

from scaffoldlang.core.errors import InputError, PictureError, ScaffoldError
from scaffoldlang.core.picture import ImageSource, Picture, file_bytes, name_of, read_picture
from scaffoldlang.core.version import __version__

T = TypeVar("T")
R = TypeVar("R")

MOST_LOSSES = 3
"""How often one piece of work may lose its worker and be begun again."""
_CONNECT_SECONDS = 10


@contextmanager
def connected(address: str) -> Iterator[list[dict[str, float]]]:
    """Gives each living node's resources. A connection that the user has made is used, and left open."""
    if find_spec("ray") is None:
        raise InputError('--ray needs the `ray` extra: pip install ".[ray]" in the project')
    _check_address(address)
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    import ray

    with ExitStack() as closing:
        if not ray.is_initialized():
            closing.enter_context(redirect_stdout(sys.stderr))  # where Ray announces a worker's death
            closing.callback(ray.shutdown)
            try:
                ray.init(address, include_dashboard=False, log_to_driver=False, logging_level=logging.ERROR)
            except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
                raise ScaffoldError(f"cannot join the Ray cluster at {address}: {gist(error)}") from None
        yield [node["Resources"] for node in ray.nodes() if node["Alive"]]  # type: ignore[no-untyped-call]


def _check_address(address: str) -> None:
    """Ray itself would wait for minutes on an address where nothing listens."""
    if address in ("auto", "local"):
        return
    host, _, port = str(address).rpartition(":")
    if not (host and "/" not in host and port.isdecimal() and 0 < int(port) < 65536):
        raise InputError(
            f"--ray takes the head's HOST:PORT, `auto` or `local`, on a node of the cluster; not `{address}`"
        )
    try:
        socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS).close()
    except (OSError, UnicodeError) as error:
        raise ScaffoldError(f"no Ray cluster answers at {address}: {error}") from None


def gist(error: BaseException) -> str:
    """One line of an error of Ray's, which may hold a worker's whole traceback."""
    lines = str(getattr(error, "cause", None) or error).strip().splitlines() or [type(error).__name__]
    return lines[-1] if any("Traceback" in line or 'File "' in line for line in lines) else lines[0]


def check_version(drivers: str) -> None:
    """On a worker: another release may draw other pixels."""
    if drivers != __version__:
        raise ScaffoldError(f"{socket.gethostname()} has scaffoldlang {__version__}, and not {drivers}")


@dataclass(frozen=True)
class Parcel:
    """A picture's file as it travels to a worker, which fails there with the words that it would here."""

    name: str
    data: bytes = b""
    problem: str = ""

    @classmethod
    def of(cls, source: ImageSource) -> "Parcel":
        """A page or a frame travels as a PNG file, without the document or the video that holds it."""
        name = name_of(source)
        try:
            return cls(name, file_bytes(source))
        except PictureError as error:
            return cls(name, problem=str(error).removeprefix(f"{name}: "))

    def read(self) -> Picture:
        if self.problem:
            raise PictureError(f"{self.name}: {self.problem}")
        try:
            return read_picture(self.data)
        except PictureError as error:
            raise PictureError(f"{self.name}: {str(error).partition(': ')[2]}") from None


def cluster_map(work: Callable[[T], R], items: Iterable[T], address: str, most: int | None) -> Iterator[R]:
    """Like `parallel_map`, with a task for each item: `most` at a time, or enough for every core."""
    with connected(address) as nodes:
        import ray

        ahead = most or 3 * int(sum(node.get("CPU", 0) for node in nodes)) or 1
        task, shared = ray.remote(_apply).options(max_retries=MOST_LOSSES), ray.put(work)
        pending: deque[Any] = deque()
        try:
            for item in items:
                pending.append(task.remote(__version__, shared, item))
                if len(pending) >= ahead:
                    yield ray.get(pending.popleft())
            while pending:
                yield ray.get(pending.popleft())
        except ray.exceptions.RayError as error:
            raise ScaffoldError(f"a Ray worker failed: {gist(error)}") from None


def _apply(version: str, work: Callable[[Any], Any], item: Any) -> Any:
    check_version(version)
    return work(item)

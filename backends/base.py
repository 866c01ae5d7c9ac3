"""What a backend is: the one interface that API, local and function models share."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from scaffoldlang.core.errors import ScaffoldError
from scaffoldlang.core.message import Reply, Request, Usage
from scaffoldlang.core.price import Price
from scaffoldlang.core.profile import Profile

Returned = str | Reply | None
ModelFunction = Callable[[list[dict[str, Any]]], Returned | Awaitable[Returned]]


class TransientError(ScaffoldError):
    """This call failed, and may succeed if it is made again. `usage` is what it was billed for."""

    def __init__(self, message: str, retry_after: float | None = None, usage: Usage | None = None) -> None:
        super().__init__(message)
        self.retry_after, self.usage = retry_after, usage or Usage()


class Backend(ABC):
    """A model. Constructing one is cheap: weights load and connections open on first use."""

    concurrency: int = 8
    """How many requests to keep in flight, unless the user says otherwise."""
    max_retries: int = 5
    """How many more attempts a call gets after a TransientError."""
    self_hosted: bool = False
    """Its weights can change while its `identity` stays the same, as behind a server of the user's own.

    Its replies then stay in their own run, unless the user asks for the shared cache.
    """
    price: Price | None = None
    """The user's own price, which `sl.model` sets for every backend."""
    samples: bool = True
    """Whether one request can get different replies, as at a temperature above 0."""
    gpus: int = 1
    """How many GPUs one copy of the model takes, on a cluster that has some."""
    gives_probabilities: bool | None = None
    """Whether it gives the probabilities of a request's candidates. None if that is not known until asked."""

    @property
    @abstractmethod
    def identity(self) -> Mapping[str, Any] | None:
        """All that decides a reply besides the request (endpoint, model, settings), as JSON, with no key.

        Reports name the model by its `backend` and `model`. None if it cannot be known; replies then stay
        out of the shared cache.
        """

    @property
    def profile(self) -> Profile:
        """How the model resizes, crops and patches pictures."""
        return Profile()

    async def prepare(self, request: Request) -> None:  # noqa: B027
        """Work to do before the request waits for its turn, such as encoding, so that a turn is short."""

    @abstractmethod
    async def complete(self, request: Request) -> Reply:
        """Makes one attempt. May be called from one event loop after another.

        Raises TransientError if another attempt is worthwhile, and any other ScaffoldError if no call
        can succeed (a bad key, a spent quota). A request that is turned down is a `failed` reply.
        """

    async def aclose(self) -> None:  # noqa: B027
        """Lets go of whatever is tied to the running event loop. The backend can be used again."""

    def release(self) -> None:  # noqa: B027
        """Frees what is costly to hold, such as weights. They load again if the backend is used again."""

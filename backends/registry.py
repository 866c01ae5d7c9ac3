"""Finding the backend that a model's name stands for."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from scaffoldlang.backends.base import Backend, ModelFunction
from scaffoldlang.core.errors import InputError, one_of
from scaffoldlang.core.plugins import Registry
from scaffoldlang.core.price import Price

Model = str | ModelFunction | Backend

# Each class is imported when it is first named, and called as `Class(name, **settings)`.
BACKENDS = Registry[Callable[..., Backend]](
    "scaffoldlang.backends",
    {
        "openai": "scaffoldlang.backends.openai_chat:OpenAIBackend",
        "hf": "scaffoldlang.backends.hf.backend:HFBackend",
    },
)


def model_forms() -> str:
    return one_of(f"`{prefix}:NAME`" for prefix in BACKENDS)


def model(
    source: Model, /, *, price: str | Sequence[float] | Mapping[str, float] | None = None, **settings: Any
) -> Backend:
    """The model that `source` names: `openai:NAME`, `hf:NAME_OR_FOLDER`, or a function of chat messages.

    Nothing is loaded or contacted until the first call. `price` is the dollars for a million input and output
    tokens, as in `(1.25, 10)`. The other settings are the backend's own.
    """
    if isinstance(source, Backend):
        if settings or price is not None:
            raise InputError("this model is made already; give its settings to the call that makes it")
        return source
    backend = _make(source, settings)
    if price is not None:
        backend.price = Price.read(price)
    return backend


def _make(source: str | ModelFunction, settings: Mapping[str, Any]) -> Backend:
    if callable(source):
        from scaffoldlang.backends.function import FunctionBackend

        return FunctionBackend(source, **settings)
    if not isinstance(source, str):
        raise InputError(f"a model is a name or a function of chat messages, not {type(source).__name__}")
    prefix, _, name = (part.strip() for part in source.partition(":"))
    if prefix.lower() not in BACKENDS or not name:
        raise InputError(f"`{source}` names no model; write {model_forms()}")
    make = BACKENDS[prefix.lower()]
    try:
        inspect.signature(make).bind(name, **settings)
    except TypeError as error:
        raise InputError(f"the settings do not fit `{prefix}:`: {error}") from None
    return make(name, **settings)

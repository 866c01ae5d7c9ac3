"""Putting a question to a model."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, cast

from scaffoldlang.backends.registry import Model
from scaffoldlang.client.blocking import run_blocking
from scaffoldlang.client.cache import CacheSetting
from scaffoldlang.client.client import Client
from scaffoldlang.compiler.compiled import Compiled
from scaffoldlang.compiler.result import Result
from scaffoldlang.compiler.spec import Spec, load
from scaffoldlang.core.errors import InputError
from scaffoldlang.core.picture import ImageSource
from scaffoldlang.strategies.vote import SpecSource, Vote

Images = ImageSource | Sequence[ImageSource]


def ask(spec: SpecSource | Vote, image: Images, question: str, model: Model, **options: Any) -> Result:
    """The model's answer to `question`, after any zoom steps, with places in pixels of the source.

    `spec` is a Spec, a Vote, a preset's name or a file. `model` is what `sl.model` takes or returns.
    Of the `options`, `cache` is False to skip the call cache, or its folder, and each `repeat` number is a
    separate sample in it. The others (`choices`, `marks`, `seed`...) go to `Spec.compile`.
    """
    return run_blocking(ask_async(spec, image, question, model, **options))


async def ask_async(
    spec: SpecSource | Vote,
    image: Images,
    question: str,
    model: Model,
    *,
    cache: CacheSetting = True,
    repeat: int = 0,
    **options: Any,
) -> Result:
    """`ask`, for async code."""
    loaded = spec if isinstance(spec, Vote) else await asyncio.to_thread(load, spec)
    async with await asyncio.to_thread(Client, model, cache=cache) as client:
        out = await _compile(client, loaded, image, question, options)
        return (await client.converse(out, repeat)).result


async def ask_each(
    client: Client,
    spec: Spec,
    inputs: Sequence[Images],
    question: str,
    report: Callable[[int, Compiled | InputError], object],
    **options: Any,
) -> None:
    """Asks one question of many inputs, and reports each by its index as it ends.

    An input that cannot be read or drawn is reported with its error, and the others go on.
    """

    async def one(index: int) -> None:
        try:
            out = await _compile(client, spec, inputs[index], question, options)
        except InputError as error:
            report(index, error)
        else:
            await asyncio.to_thread(report, index, await client.converse(out))

    async with client:
        await client.each(one, range(len(inputs)))


async def _compile(
    client: Client, spec: Spec | Vote, image: Images, question: str, options: dict[str, Any]
) -> Compiled:
    """A vote's `Poll` has all of `Compiled` that a client uses."""
    start = partial(spec.compile, image, question, **{"profile": client.profile, **options})
    return cast("Compiled", await asyncio.to_thread(start))

"""`sl.ask`: putting one question to a model."""

import asyncio
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from scaffoldlang.backends.registry import Model
from scaffoldlang.client.blocking import run_blocking
from scaffoldlang.client.cache import CacheSetting
from scaffoldlang.client.client import Client
from scaffoldlang.compiler.answers import Answer
from scaffoldlang.compiler.conversation import Conversation
from scaffoldlang.compiler.history import History
from scaffoldlang.compiler.result import Result
from scaffoldlang.compiler.spec import load
from scaffoldlang.core.picture import ImageSource, read_pictures
from scaffoldlang.core.profile import Profile
from scaffoldlang.regions.finder import RegionFinder, RegionSource, finder_for
from scaffoldlang.strategies.fallback import Fallback
from scaffoldlang.strategies.together import SpecSource
from scaffoldlang.strategies.vote import Vote

Images = ImageSource | Sequence[ImageSource]


def ask(
    spec: SpecSource | Vote | Fallback,
    image: Images,
    question: str,
    model: Model,
    *,
    answer: Answer | None = None,
    choices: Sequence[str] | None = None,
    marks: Any = None,
    regions: RegionSource | RegionFinder | None = None,
    item: Mapping[str, Any] | None = None,
    history: History | None = None,
    history_pictures: int = 0,
    follow_up: bool = True,
    seed: int = 0,
    repeat: int = 0,
    cache: CacheSetting = None,
    profile: Profile | None = None,
    enlarge: float = 1,
) -> Result:
    """The model's answer to `question`, after any zoom steps, with places in pixels of the source.

    `spec` is a Spec, Vote, Fallback, preset's name or file, and `model` is what `sl.model` takes or returns.
    `regions` finds the regions for a `marks` block. With `follow_up`, an unreadable reply is followed by one
    turn that asks for the answer alone. Each `repeat` number is another sample. `cache` is False to skip the
    call cache, or its folder. The other keywords, such as `history`, are those of `Spec.compile`.
    """
    return run_blocking(ask_async(**locals()))


async def ask_async(
    spec: SpecSource | Vote | Fallback,
    image: Images,
    question: str,
    model: Model,
    *,
    answer: Answer | None = None,
    choices: Sequence[str] | None = None,
    marks: Any = None,
    regions: RegionSource | RegionFinder | None = None,
    item: Mapping[str, Any] | None = None,
    history: History | None = None,
    history_pictures: int = 0,
    follow_up: bool = True,
    seed: int = 0,
    repeat: int = 0,
    cache: CacheSetting = None,
    profile: Profile | None = None,
    enlarge: float = 1,
) -> Result:
    """`ask`, for async code."""

    def start(client: Client) -> Conversation:
        pictures, finder = read_pictures(image), finder_for(regions, marks, cache)
        return (spec if isinstance(spec, Vote | Fallback) else load(spec)).compile(
            pictures,
            question,
            answer=answer,
            choices=choices,
            marks=finder(pictures) if finder else marks,
            item=item,
            history=history,
            history_pictures=history_pictures,
            follow_up=follow_up,
            seed=seed,
            profile=profile or client.profile,
            enlarge=enlarge,
        )

    async with await asyncio.to_thread(partial(Client, model, cache=cache)) as client:
        return (await client.converse(await asyncio.to_thread(start, client), repeat, seed)).result

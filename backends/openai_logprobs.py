"""Asking a compatible server for `top_logprobs`, and doing without where it has none."""

import json
import logging
import math
import re
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from scaffoldlang.backends.base import TransientError
from scaffoldlang.backends.openai_replies import TOO_LONG
from scaffoldlang.backends.tokens import TOP_TOKENS, TokenStep, at_answer, scored
from scaffoldlang.core.errors import ScaffoldError
from scaffoldlang.core.message import Reply, Request

Send = Callable[[Request, dict[str, Any]], Awaitable[tuple[Reply, str]]]
"""Posts a request with some more settings, and gives the reply and the response's text."""

_FEWER = 5
"""Several providers allow no more than this."""
_NAMED = re.compile(r"log.?prob", re.I)
_FEWEST_COUNTED = 2
"""The written token alone says nothing about the other candidates."""

_log = logging.getLogger(__name__)


class Logprobs:
    """Learns what one server allows. No request fails because probabilities were asked for."""

    def __init__(self, model: str, wanted: bool) -> None:
        self._model = model
        self._top = TOP_TOKENS if wanted else 0
        self._seen = False
        self._crashed: set[int] = set()
        """The hashes of requests that got a server error before any reply had probabilities."""

    @property
    def given(self) -> bool | None:
        return (self._seen or None) if self._top else False

    async def complete(self, request: Request, send: Send) -> Reply:
        """Where one token does not settle a request for scores, the model writes its whole reply."""
        if not (request.candidates and self._top):
            return (await send(request, {}))[0]
        spent = None
        if request.scores_only:
            reply, steps = await self._ask(
                replace(request, settings={**request.settings, "max_tokens": 1}), send
            )
            if reply.status in ("failed", "refused"):
                return reply
            if (scores := scored(reply, steps, request.candidates)).probabilities:
                return scores
            spent = reply.usage
        reply, steps = await self._ask(request, send)
        usage = spent + reply.usage if spent else reply.usage
        return replace(reply, usage=usage, probabilities=at_answer(steps, request.candidates))

    async def _ask(self, request: Request, send: Send) -> tuple[Reply, list[TokenStep]]:
        """Asks for fewer tokens a step, and then for none, as long as the server seems to mind them."""
        top = self._top
        while True:
            try:
                reply, text = await send(request, {"logprobs": True, "top_logprobs": top} if top else {})
            except ScaffoldError as error:
                if not (top and (_NAMED.search(str(error)) or self._crashes_again(request, error))):
                    raise
                complaint = str(error)
            else:
                if reply.status != "failed":
                    return reply, self._learn(top, reply, text)
                complaint = reply.detail
                unexplained = not (self._seen or reply.transient or TOO_LONG.search(complaint))
                if not (top and (_NAMED.search(complaint) or unexplained)):
                    return reply, []
            top = _FEWER if top > _FEWER and _NAMED.search(complaint) else 0

    def _crashes_again(self, request: Request, error: ScaffoldError) -> bool:
        if self._seen or not (isinstance(error, TransientError) and str(error).startswith("HTTP 500")):
            return False
        again = hash(request) in self._crashed
        self._crashed.add(hash(request))
        return again

    def _learn(self, top: int, reply: Reply, text: str) -> list[TokenStep]:
        steps = read_steps(text, reply.text) if top else []
        if steps:
            self._top, self._seen = top, True
        elif self._top and not self._seen and reply.text and reply.status != "refused":
            _log.info("%s gives no probabilities, so its answers have no confidence", self._model)
            self._top = 0
        return steps


def read_steps(response: str, content: str) -> list[TokenStep]:
    """The tokens of a chat completion's `content`, without any reasoning before it. Empty if unreadable."""
    try:
        steps = list(map(_read_step, json.loads(response)["choices"][0]["logprobs"]["content"]))
        start = "".join(step.text for step in steps).rfind(content.strip())
    except (LookupError, OverflowError, RecursionError, TypeError, ValueError):
        return []
    skipped = 0
    while skipped < len(steps) and 0 < start >= len(steps[skipped].text):
        start -= len(steps[skipped].text)
        skipped += 1
    return steps[skipped:]


def _read_step(written: Any) -> TokenStep:
    entries = list(written["top_logprobs"])
    if len(entries) < _FEWEST_COUNTED:
        raise ValueError("a step has no alternatives")
    if all(entry["token"] != written["token"] for entry in entries):
        entries.append(written)
    likeliest = [(entry["token"], math.exp(entry["logprob"])) for entry in entries]
    if not all(isinstance(token, str) and probability <= 1.001 for token, probability in likeliest):
        raise ValueError("these are no tokens with their log probabilities")
    return TokenStep(written["token"], likeliest)

"""`openai:NAME`: chat completions at OpenAI or any compatible server, through the official SDK."""

import asyncio
import json
import logging
import re
import secrets
from collections.abc import Mapping
from itertools import chain
from typing import TYPE_CHECKING, Any, Literal

from pydantic import ConfigDict, Field, InstanceOf

from scaffoldlang.backends.base import Backend, TransientError
from scaffoldlang.backends.credentials import without_keys
from scaffoldlang.backends.openai_endpoint import Endpoint
from scaffoldlang.backends.openai_logprobs import Logprobs
from scaffoldlang.backends.openai_replies import SettingRefusedError, read_response
from scaffoldlang.backends.profiles import known_profile
from scaffoldlang.backends.sampling import sample_seed
from scaffoldlang.backends.settings import BackendSettings
from scaffoldlang.core.errors import InputError
from scaffoldlang.core.message import Reply, Request, to_openai
from scaffoldlang.core.profile import Profile

if TYPE_CHECKING:
    from openai import AsyncOpenAI

_log = logging.getLogger(__name__)

# These take a temperature only when their reasoning is off.
_REASONING = re.compile(r"(^|/)(gpt-[5-9]|o\d)")
# Google warns that these loop or reason worse below their own temperature.
_OWN_TEMPERATURE = re.compile(r"(^|/)gemini-([3-9]|\d\d|[a-z-]+-latest)")
_TOKEN_LIMITS = ("max_tokens", "max_completion_tokens", "max_new_tokens")
_ASKS_FOR_NEW_LIMIT = re.compile(r"use\W+max_completion_tokens", re.I)
# The user's own choice stands, and OpenRouter's `provider` may choose another provider for a new setting.
_RULE_OUT_LOGPROBS = {"logprobs", "top_logprobs", "provider"}
_PLAIN_HEADERS = {"accept", "content-type", "user-agent"}
_CONNECT_SECONDS = 10


class OpenAISettings(BackendSettings):
    """The settings that are not simply passed on in the request's body."""

    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)

    base_url: str | None = Field(None, repr=False)
    api_key: str | None = Field(None, repr=False)
    api_key_env: str | None = Field(None, repr=False)
    extra_headers: dict[str, str] = Field({}, repr=False)
    extra_query: dict[str, str] = Field({}, repr=False)
    extra_body: dict[str, Any] = Field({}, repr=False)
    # What OpenAI's SDK and other clients call the same things.
    headers: dict[str, str] = Field({}, repr=False)
    default_headers: dict[str, str] = Field({}, repr=False)
    default_query: dict[str, str] = Field({}, repr=False)
    detail: Literal["auto", "low", "high", "original"] | None = None
    timeout: float = Field(600, gt=0, allow_inf_nan=False)
    transport: InstanceOf[object] | None = None
    """An `httpx2` transport, for client certificates and the like."""


class OpenAIBackend(Backend):
    def __init__(self, name: str, /, **settings: Any) -> None:
        self.name = name
        self._settings = own = OpenAISettings.read(settings)
        headers = own.default_headers | own.headers | own.extra_headers
        query = own.default_query | own.extra_query
        self._endpoint = Endpoint(own.base_url, own.api_key, own.api_key_env, headers, query)
        provider = self._endpoint.provider
        known = known_profile(name, own.detail, provider.server)
        self._profile = own.profile_or(known or Profile(), own.detail)
        self.concurrency = own.concurrency or provider.concurrency
        self.self_hosted = not provider.is_hosted
        self.max_retries = own.max_retries

        given = {**(own.model_extra or {}), **own.extra_body}
        reasons = _REASONING.search(name) and given.get("reasoning_effort") != "none"
        self._temperature_is_ours = not ("temperature" in given or reasons or _OWN_TEMPERATURE.search(name))
        self._temperature_refused = False
        self._token_limit = provider.likely_token_limit
        self._token_limit_refused = False
        self._body = _body(given, provider.token_limit)
        if self._temperature_is_ours:
            self._body["temperature"] = 0
        self.samples = _samples(self._body)
        thinks = reasons or given.get("reasoning_effort") not in (None, "none") or given.get("reasoning")
        wanted = provider.takes_logprobs and not thinks and not given.keys() & _RULE_OUT_LOGPROBS
        self._logprobs = Logprobs(name, wanted)
        self.gives_probabilities = self._logprobs.given
        self._public_body = self._hide_keys(self._body)
        self._clients: dict[asyncio.AbstractEventLoop, tuple[AsyncOpenAI, dict[str, Any]]] = {}

    def __repr__(self) -> str:
        return f"<openai:{self.name} at {self._endpoint}>"

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_clients": {}}

    @property
    def identity(self) -> dict[str, Any]:
        return {
            "backend": "openai",
            "model": self.name,
            **self._endpoint.identity,
            "settings": dict(self._public_body),
            # `auto` differs from `jpeg` only by sending a screen without loss, so they share replies.
            "image_format": "png" if self._settings.image_format == "png" else "jpeg",
            "detail": self._settings.detail,
        }

    @property
    def profile(self) -> Profile:
        return self._profile

    async def prepare(self, request: Request) -> None:
        await self._settings.encode_ahead(request)

    async def complete(self, request: Request) -> Reply:
        reply = await self._logprobs.complete(request, self._send)
        self.gives_probabilities = self._logprobs.given
        return reply

    async def _send(self, request: Request, more: dict[str, Any]) -> tuple[Reply, str]:
        while True:
            body = self._body_for(request)
            try:
                return await self._post(request, more | body)
            except SettingRefusedError as error:
                self._give_way(error, request)
                if self._body_for(request) == body:
                    raise

    def _body_for(self, request: Request) -> dict[str, Any]:
        """The settings that go with this request, in the form that the server is known to take."""
        body = dict(self._body)
        if self._temperature_refused:
            del body["temperature"]
        if request.settings:
            if fixed := sorted(request.settings.keys() & OpenAISettings.model_fields.keys()):
                raise InputError(
                    f"`{fixed[0]}` is a setting of the whole model, and cannot be set for one call"
                )
            if request.settings.keys() & _TOKEN_LIMITS:
                body = {name: value for name, value in body.items() if name not in _TOKEN_LIMITS}
            body = _body({**body, **request.settings}, self._endpoint.provider.token_limit)
            self._hide_keys(body)
        if type(body.get("seed")) is int and _samples(body):
            body["seed"] = sample_seed(body["seed"], request)
        return {
            (self._token_limit or name) if name in _TOKEN_LIMITS else name: value
            for name, value in body.items()
        }

    def _give_way(self, error: SettingRefusedError, request: Request) -> None:
        """Changes what we chose ourselves, once: a temperature of 0, or the name of the token limit."""
        if error.setting == "temperature":
            if self._temperature_is_ours and "temperature" not in request.settings and not self.samples:
                _log.warning("%s takes no temperature, so its replies may vary", self.name)
                self._temperature_refused = self.samples = True
        elif error.setting in _TOKEN_LIMITS and not self._token_limit_refused:
            if error.setting == self._token_limit and "too large" not in str(error):
                self._token_limit, self._token_limit_refused = "max_tokens", True
            elif _ASKS_FOR_NEW_LIMIT.search(str(error)):
                self._token_limit, self._token_limit_refused = "max_completion_tokens", True

    def _hide_keys(self, body: dict[str, Any]) -> dict[str, Any]:
        """The body without its keys, which are kept out of messages from now on."""
        keys: list[str] = []
        public: dict[str, Any] = without_keys(body, keys)
        self._endpoint.hide(keys)
        return public

    async def aclose(self) -> None:
        if connected := self._clients.pop(asyncio.get_running_loop(), None):
            await connected[0].close()

    def _encode(self, request: Request, body: dict[str, Any]) -> bytes:
        messages = to_openai(request, self._settings.image_format)
        parts = (part for m in messages if isinstance(m["content"], list) for part in m["content"])
        # A data URL needs no escaping, and searching it for some would hold the interpreter lock.
        gap, urls = secrets.token_hex(16), []
        for image in (part["image_url"] for part in parts if "image_url" in part):
            urls.append(image["url"])
            image["url"] = gap
            if self._settings.detail:
                image["detail"] = self._settings.detail
        around = json.dumps({"model": self.name, "messages": messages, **body}).split(gap)
        return "".join(chain.from_iterable(zip(around, [*urls, ""], strict=True))).encode()

    async def _post(self, request: Request, body: dict[str, Any]) -> tuple[Reply, str]:
        """The reply, and the text of the response."""
        # Posting bytes skips the SDK's walk over the request.
        import httpx2
        import openai

        client, headers = self._connect()
        try:
            content = self._encode(request, body)
        except InputError as error:
            return Reply("", "failed", str(error)), ""
        try:
            async with asyncio.timeout(self._settings.timeout):
                response = await client.post(
                    "/chat/completions",
                    cast_to=httpx2.Response,
                    content=content,
                    options={"headers": headers},
                )
        except openai.APIStatusError as error:
            response = error.response
        except TimeoutError:
            seconds = self._settings.timeout
            raise TransientError(f"no reply from {self._endpoint} within {seconds:g} s") from None
        except openai.APIConnectionError as error:
            cause = self._endpoint.redact(str(error.__cause__ or "") or error.message)
            raise TransientError(f"the connection to {self._endpoint} failed: {cause}") from None
        text = response.text
        return read_response(response.status_code, response.headers, text, self._endpoint, body), text

    def _connect(self) -> "tuple[AsyncOpenAI, dict[str, Any]]":
        """The running loop's client, and the headers to send with each request."""
        import httpx2
        import openai

        loop = asyncio.get_running_loop()
        if loop not in self._clients:
            ours = self._endpoint.headers()
            options: dict[str, Any] = {"transport": self._settings.transport, "follow_redirects": False}
            client = openai.AsyncOpenAI(
                base_url=self._endpoint.url,
                api_key="unused",  # or the SDK would read OPENAI_API_KEY, whatever the host
                default_query=self._endpoint.query,
                max_retries=0,
                timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
                http_client=openai.DefaultAsyncHttpxClient(**options),
            )
            # The SDK also takes an organisation, a project and headers from the environment.
            withheld = [] if self._endpoint.owns_environment else list(client.default_headers)
            omitted = dict.fromkeys(
                {"authorization", *map(str.lower, withheld)} - _PLAIN_HEADERS, openai.omit
            )
            self._clients[loop] = client, {**omitted, **ours}
        return self._clients[loop]


def _samples(body: Mapping[str, Any]) -> bool:
    """A server that is sent no temperature uses its own, which is seldom 0."""
    return bool(body.get("temperature") != 0)


def _body(given: dict[str, Any], token_limit: str | None) -> dict[str, Any]:
    """The user's settings as the server reads them. A setting of None is left out."""
    body = {name: value for name, value in given.items() if value is not None}
    for name, allowed in (("model", None), ("messages", None), ("stream", False), ("n", 1)):
        if body.get(name, allowed) != allowed:
            raise InputError(
                f"`{name}` cannot be set: each call sends the spec's messages for one whole reply"
            )
    limits = [name for name in _TOKEN_LIMITS if name in body]
    if len(limits) > 1:
        raise InputError(f"`{limits[0]}` and `{limits[1]}` are the same limit; give one")
    for name in limits:
        body[token_limit or name.replace("_new", "")] = body.pop(name)
    for name, value in body.items():
        try:
            json.dumps(value, allow_nan=False, sort_keys=True)
        except (TypeError, ValueError):
            raise InputError(f"setting `{name}` cannot be sent as JSON") from None
    return body

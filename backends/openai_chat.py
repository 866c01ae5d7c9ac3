"""`openai:NAME`: chat completions at OpenAI or any compatible server, through the official SDK."""

import asyncio
import json
import logging
import re
import secrets
from itertools import chain
from typing import TYPE_CHECKING, Any, Literal

from pydantic import ConfigDict, Field, InstanceOf

from scaffoldlang.backends.base import Backend, TransientError
from scaffoldlang.backends.openai_endpoint import Endpoint
from scaffoldlang.backends.openai_replies import SettingRefusedError, read_response
from scaffoldlang.backends.profiles import known_profile
from scaffoldlang.backends.settings import BackendSettings
from scaffoldlang.core.errors import InputError
from scaffoldlang.core.message import Reply, Request, to_openai
from scaffoldlang.core.profile import Profile

if TYPE_CHECKING:
    from openai import AsyncOpenAI

_log = logging.getLogger(__name__)

# These take a temperature only when their reasoning is off.
_REASONING = re.compile(r"(^|/)(gpt-[5-9]|o\d)")
_PLAIN_HEADERS = {"accept", "content-type", "user-agent"}
_CONNECT_SECONDS = 10


class OpenAISettings(BackendSettings):
    """The settings that are not simply passed on in the request's body."""

    model_config = ConfigDict(extra="allow")

    base_url: str | None = None
    api_key: str | None = Field(None, repr=False)
    api_key_env: str | None = Field(None, repr=False)
    extra_headers: dict[str, str] = Field({}, repr=False)
    extra_body: dict[str, Any] = Field({})
    detail: Literal["auto", "low", "high", "original"] | None = None
    timeout: float = Field(600, gt=0, allow_inf_nan=False)
    transport: InstanceOf[object] | None = None
    """An `httpx2` transport, for client certificates and the like."""


class OpenAIBackend(Backend):
    def __init__(self, name: str, /, **settings: Any) -> None:
        self.name = name
        self._settings = own = OpenAISettings.read(settings)
        self._endpoint = Endpoint(own.base_url, own.api_key, own.api_key_env, own.extra_headers)
        self._profile = own.profile_or(known_profile(name, own.detail) or Profile(), own.detail)
        self.concurrency = own.concurrency or self._endpoint.provider.concurrency
        self.max_retries = own.max_retries

        given = {**(own.model_extra or {}), **own.extra_body}
        reasons = _REASONING.search(name) and given.get("reasoning_effort") != "none"
        self._temperature_is_ours = "temperature" not in given and not reasons
        self._temperature_refused = False
        self._body = _body(given, self._endpoint.provider.token_limit)
        if self._temperature_is_ours:
            self._body["temperature"] = 0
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
            "settings": dict(self._body),
            "image_format": self._settings.image_format,
            "detail": self._settings.detail,
        }

    @property
    def profile(self) -> Profile:
        return self._profile

    async def prepare(self, request: Request) -> None:
        await self._settings.encode_ahead(request)

    async def complete(self, request: Request) -> Reply:
        if not self._temperature_refused:
            try:
                return await self._post(request, self._body)
            except SettingRefusedError as error:
                if error.setting != "temperature" or not self._temperature_is_ours:
                    raise
                if not self._temperature_refused:
                    _log.warning("%s takes no temperature, so its replies may vary", self.name)
                self._temperature_refused = True
        return await self._post(request, {k: v for k, v in self._body.items() if k != "temperature"})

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

    async def _post(self, request: Request, body: dict[str, Any]) -> Reply:
        # Posting bytes skips the SDK's walk over the request.
        import httpx2
        import openai

        client, headers = self._connect()
        try:
            content = self._encode(request, body)
        except InputError as error:
            return Reply("", "failed", str(error))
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
        return read_response(response.status_code, response.headers, response.text, self._endpoint, body)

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


def _body(given: dict[str, Any], token_limit: str | None) -> dict[str, Any]:
    """The user's settings as the server reads them. A setting of None is left out."""
    body = {name: value for name, value in given.items() if value is not None}
    for name, allowed in (("model", None), ("messages", None), ("stream", False), ("n", 1)):
        if body.get(name, allowed) != allowed:
            raise InputError(
                f"`{name}` cannot be set: each call sends the spec's messages for one whole reply"
            )
    limits = [name for name in ("max_tokens", "max_completion_tokens", "max_new_tokens") if name in body]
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

"""What a compatible server's response means: a reply, a reason to try again, or a reason to stop."""

import json
import math
import re
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

from scaffoldlang.backends.base import TransientError
from scaffoldlang.backends.openai_endpoint import Endpoint
from scaffoldlang.core.errors import ScaffoldError
from scaffoldlang.core.message import Reply, Usage

# Searched for in an error's type, code and message together: servers disagree on which holds what.
_NO_QUOTA = re.compile(r"insufficient_quota|credit.balance|billing_not_active|spend_limit_exceeded", re.I)
_BAD_KEY = re.compile(r"invalid.api.key|api.key.(not valid|invalid)|pass a valid api key", re.I)
_FILTERED = re.compile(r"content_filter|content_policy|moderation", re.I)
_NO_VISION = re.compile(r"mmproj|image input is not supported|not a multimodal model", re.I)
_NO_MODEL = re.compile(r"model_not_found|not a valid model|server is pinned to", re.I)
_TOO_LONG = re.compile(r"context.(length|window|size)", re.I)
_TRANSIENT = re.compile(r"rate_limit|server_error|overloaded", re.I)
_WAIT = re.compile(r"(?:retry|try again) in (\d+(?:\.\d+)?) ?s", re.I)


class SettingRefusedError(ScaffoldError):
    """The server will not take a setting that every request carries."""

    def __init__(self, message: str, setting: str = "") -> None:
        super().__init__(message)
        self.setting = setting


def read_response(
    status: int, headers: Mapping[str, str], text: str, endpoint: Endpoint, settings: Collection[str]
) -> Reply:
    """`settings` are the names of those that the request carried."""
    try:
        body = json.loads(text)
    except (ValueError, RecursionError):
        body = None
    body = _mapping(body[0] if isinstance(body, list) and body else body)  # Gemini's errors are lists
    choices = body.get("choices")
    choice = _mapping(choices[0]) if isinstance(choices, list) and choices else {}
    error = body.get("error") or choice.get("error")
    if status == 200 and not error:
        if choice.get("finish_reason") == "error":
            raise TransientError("the server failed part way through the reply")
        if "message" in choice or choice.get("finish_reason") == "content_filter":
            return _read_choice(choice, _read_usage(_mapping(body.get("usage"))))
        error = f"not a chat completion: {text}"
    if not isinstance(error, dict):
        error = {**body, "message": error or body.get("message") or body.get("detail") or text}
    return _read_error(status, headers, error, endpoint, settings)


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _read_usage(usage: dict[str, Any]) -> Usage:
    cached = _mapping(usage.get("prompt_tokens_details")).get("cached_tokens")
    counts = (usage.get("prompt_tokens"), usage.get("completion_tokens"), cached)
    return Usage(*(count if isinstance(count, int) else 0 for count in counts))


def _read_choice(choice: dict[str, Any], usage: Usage) -> Reply:
    message = _mapping(choice.get("message"))
    content, finish = message.get("content"), choice.get("finish_reason")
    if isinstance(content, list):
        content = "".join(str(p.get("text", "")) for p in map(_mapping, content) if p.get("type") == "text")
    text = _encodable(content)
    if refusal := _encodable(message.get("refusal")):
        return Reply(text or refusal, "refused", "the model refused", usage)
    if finish in ("content_filter", "refusal"):
        return Reply(text, "refused", "the provider's content filter stopped the reply", usage)
    if finish == "length":
        spent = "" if text else " before any text (hidden reasoning counts)"
        return Reply(text, "truncated", f"the reply reached its token limit{spent}", usage)
    if content is None:
        return Reply("", "refused", "the reply has no content", usage)
    return Reply(text, usage=usage)


def _encodable(text: object) -> str:
    """JSON can carry half of a surrogate pair, which no file or terminal takes."""
    return "" if text is None else str(text).encode(errors="replace").decode()


def _read_error(
    status: int,
    headers: Mapping[str, str],
    error: dict[str, Any],
    endpoint: Endpoint,
    settings: Collection[str],
) -> Reply:
    message = " ".join(endpoint.redact(_encodable(error.get("message") or json.dumps(error))).split())
    said = f"HTTP {status}: {''.join(filter(str.isprintable, message[:500]))}"
    words = f"{error.get('type')} {error.get('code')} {message}"
    if status == 200 and re.fullmatch(r"[45]\d\d", str(error.get("code"))):  # as OpenRouter does
        status = int(error["code"])

    if status == 402 or _NO_QUOTA.search(words):
        raise ScaffoldError(f"the quota or credit at {endpoint} is spent ({said})")
    if status in (200, 400, 403) and _FILTERED.search(words):
        return Reply("", "refused", said)
    if status in (401, 403) or _BAD_KEY.search(words):
        if endpoint.has_key:
            raise ScaffoldError(f"{endpoint} refused the key ({said})")
        raise ScaffoldError(f"{endpoint} wants a key; name its variable with --api-key-env ({said})")
    if _NO_VISION.search(words):
        raise ScaffoldError(f"the model at {endpoint} takes no pictures ({said})")
    if 300 <= status < 400 or status in (404, 405) or _NO_MODEL.search(words):
        raise ScaffoldError(
            f"{endpoint} does not serve this model; check its name and the base URL, "
            f"which usually ends in /v1 ({said})"
        )
    if status in (400, 422) and not _TOO_LONG.search(words):
        for name in sorted(settings, key=lambda name: name != error.get("param")):
            if name == error.get("param") or re.search(rf"\b{re.escape(name)}\b", message):
                raise SettingRefusedError(f"{endpoint} refused the setting `{name}` ({said})", name)
    passing = status in (408, 409, 429) or status >= 500 or (status == 200 and _TRANSIENT.search(words))
    if {"true": True, "false": False}.get(headers.get("x-should-retry", ""), passing):
        raise TransientError(said, _retry_after(headers, message))
    return Reply("", "failed", said)


def _retry_after(headers: Mapping[str, str], message: str) -> float | None:
    """The seconds that the server asks us to wait."""
    for header, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if 0 <= (seconds := float(headers[header]) / per_second) < math.inf:
                return seconds
    with suppress(KeyError, ValueError, OverflowError):
        return max(0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return float(found[1]) if (found := _WAIT.search(message)) else None

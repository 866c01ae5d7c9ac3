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
_NO_QUOTA = re.compile(
    r"insufficient_quota|credit.balance|billing_not_active|spend_limit_(exceeded|reached)"
    r"|reached your specified [\w ]*usage limits|insufficient.(balance|credits?|funds)|out of credits?"
    r"|(?<!token.)(?<!thinking.)budget.(has been |is )?exceeded|exceeded.budget|arrearage",
    re.I,
)
_BAD_KEY = re.compile(r"invalid.api.key|api.key.(not valid|invalid)|pass a valid api key", re.I)
_FILTERED = re.compile(r"content_filter|content_policy|moderation|invalid_prompt", re.I)
_NO_VISION = re.compile(
    r"mmproj|image input is not supported|not a multimodal model|found that support image input", re.I
)
_NO_MODEL = re.compile(r"model_not_found|not a valid model|server is pinned to", re.I)
_NO_PROVIDER = re.compile(r"no endpoints found", re.I)
TOO_LONG = re.compile(r"context.(length|window|size)|prompt is too long", re.I)
_LIMIT_SPENT = re.compile(r"could not finish the message|output limit was reached", re.I)
_SERVERS_FAULT = re.compile(
    r"rate.limit|too.many.(concurrent.)?requests|throttl|server.error|internal.error|overloaded|at capacity"
    r"|timed.out|timeout|deadline.exceeded|(service|temporarily|currently|is).unavailable|server is busy"
    r"|(retry|try again) (later|shortly|after|in \d)|crashed|(model is|still) (loading|unloaded)"
    r"|connection (error|reset|refused|closed)|bad gateway",
    re.I,
)
_WAIT = re.compile(r"(?:retry|try again) in (\d+(?:\.\d+)?) ?s", re.I)

# Finish reasons, in lower case. Some servers give none, and Gemini adds its own after a colon.
_FINISHED = re.compile(r"|stop|stop_sequence|eos|eos_token|end_turn|tool_calls|tool_use|function_call")
_CUT_OFF = re.compile(r"length|model_length|max_tokens|max_output_tokens|model_context_window_exceeded")
_BLOCKED = re.compile(
    r"content_filter.*|refusal|(image_)?(safety|recitation|prohibited_content)|blocklist|spii|sensitive"
    r"|guardrail_intervened"
)
_TURNED_DOWN = (400, 413, 422)
"""The statuses that blame the request itself."""


class SettingRefusedError(ScaffoldError):
    """The server will not take a setting that every request carries."""

    def __init__(self, message: str, setting: str = "") -> None:
        super().__init__(message)
        self.setting = setting


def read_response(
    status: int, headers: Mapping[str, str], text: str, endpoint: Endpoint, settings: Collection[str]
) -> Reply:
    """`settings` are the names of those that the request carried."""
    body = _json(text)
    body = _mapping(body[0] if isinstance(body, list) and body else body)  # Gemini's errors are lists
    choices = body.get("choices")
    choice = _mapping(choices[0]) if isinstance(choices, list) and choices else {}
    error = body.get("error") or choice.get("error")
    if status == 200 and not error:
        if "message" in choice or "finish_reason" in choice:
            return _read_choice(choice, _read_usage(_mapping(body.get("usage"))), endpoint)
        raise TransientError(f"HTTP 200: not a chat completion: {_shown(text, endpoint)}")
    if not isinstance(error, dict):
        error = {**body, "message": error or body.get("message") or body.get("detail") or text}
    return _read_error(status, headers, error, endpoint, settings)


def _json(text: str) -> object:
    """The text's value, or else the text itself."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _read_usage(usage: dict[str, Any]) -> Usage:
    cached = _mapping(usage.get("prompt_tokens_details")).get("cached_tokens")
    counts = (usage.get("prompt_tokens"), usage.get("completion_tokens"), usage.get("total_tokens"), cached)
    read, written, total, cached = (count if isinstance(count, int) else 0 for count in counts)
    # Gemini's thinking is billed as output, and shows only in the total.
    return Usage(read, max(written, total - read) if read else written, cached)


def _read_choice(choice: dict[str, Any], usage: Usage, endpoint: Endpoint) -> Reply:
    message = _mapping(choice.get("message"))
    text = _read_text(message)
    finish, native = (str(choice.get(key) or "").lower() for key in ("finish_reason", "native_finish_reason"))
    if refusal := _encodable(message.get("refusal")):
        return Reply(text or refusal, "refused", "the model refused", usage)
    if _BLOCKED.fullmatch(finish) or _BLOCKED.fullmatch(native):  # OpenRouter passes its provider's reason on
        return Reply(text, "refused", "the provider's content filter stopped the reply", usage)
    if _CUT_OFF.fullmatch(finish):
        spent = "" if text else " before any text (hidden reasoning counts)"
        return Reply(text, "truncated", f"the reply reached its token limit{spent}", usage)
    if not _FINISHED.fullmatch(finish):
        fault = f"the server broke the reply off, with the reason `{_shown(finish, endpoint)}`"
    elif text.strip():
        return Reply(text, usage=usage)
    elif message.get("reasoning") or message.get("reasoning_content"):
        fault = "the reply has reasoning but no content; check the server's reasoning parser"
    else:
        fault = "the reply has no content"
    raise TransientError(fault, usage=usage)


def _read_text(message: dict[str, Any]) -> str:
    """The content, and then each tool call on a line of its own."""
    content, calls = message.get("content"), message.get("tool_calls")
    if isinstance(content, list):
        content = "".join(str(p.get("text") or "") for p in map(_mapping, content) if p.get("type") == "text")
    lines = [_encodable(content)]
    for call in calls if isinstance(calls, list) else ():
        if name := (function := _mapping(_mapping(call).get("function"))).get("name"):
            given = function.get("arguments") or {}
            written = {"name": name, "arguments": _json(given) if isinstance(given, str) else given}
            lines.append(_encodable(f"<tool_call>{json.dumps(written, ensure_ascii=False)}</tool_call>"))
    return "\n".join(filter(None, lines))


def _encodable(text: object) -> str:
    """JSON can carry half of a surrogate pair, which no file or terminal takes."""
    return "" if text is None else str(text).encode(errors="replace").decode()


def _shown(text: str, endpoint: Endpoint) -> str:
    """A server's words as one short line, with no key and no control code."""
    return "".join(filter(str.isprintable, " ".join(endpoint.redact(_encodable(text)).split())[:500]))


def _error_message(error: dict[str, Any]) -> str:
    """The error's message, with the provider's own where OpenRouter only says that there was one."""
    message, metadata = str(error.get("message") or json.dumps(error)), _mapping(error.get("metadata"))
    reasons = (metadata.get(key) for key in ("provider_name", "raw", "reasons"))
    return ": ".join([message, *(" ".join(str(reason).split()) for reason in reasons if reason)])


def _read_error(
    status: int,
    headers: Mapping[str, str],
    error: dict[str, Any],
    endpoint: Endpoint,
    settings: Collection[str],
) -> Reply:
    message = _error_message(error)
    said = f"HTTP {status}: {_shown(message, endpoint)}"
    words = f"{error.get('type')} {error.get('code')} {error.get('details')} {message}"
    if status == 200 and re.fullmatch(r"[45]\d\d", str(error.get("code"))):  # as OpenRouter does
        status = int(error["code"])

    if status == 402 or _NO_QUOTA.search(words):
        raise ScaffoldError(f"the quota or credit at {endpoint} is spent ({said})")
    passing = status in (408, 409, 429) or status >= 500
    passing = passing or (status in (200, *_TURNED_DOWN) and bool(_SERVERS_FAULT.search(words)))
    if status in (200, 400, 403) and _FILTERED.search(words):
        if not _SERVERS_FAULT.search(words):
            return Reply("", "refused", said)
        raise TransientError(said)
    if status == 400 and _LIMIT_SPENT.search(words):
        return Reply("", "truncated", f"the reply reached its token limit (hidden reasoning counts; {said})")
    _stop_if_no_call_can_succeed(status, words, said, endpoint, settings)
    too_long = TOO_LONG.search(words)
    if status in (400, 422) and not too_long:
        for name in sorted(settings, key=lambda name: name != error.get("param")):
            # OpenRouter's "Provider returned error" is not about the setting `provider`.
            if name == error.get("param") or (
                name != "provider" and re.search(rf"\b{re.escape(name)}\b", message)
            ):
                raise SettingRefusedError(f"{endpoint} refused the setting `{name}` ({said})", name)
    turned_down = not passing and (status in _TURNED_DOWN or (status == 200 and too_long))
    worth_retrying = passing or (status == 200 and not turned_down)
    if {"true": True, "false": False}.get(headers.get("x-should-retry", ""), worth_retrying):
        raise TransientError(said, _retry_after(headers, message))
    return Reply("", "failed", said, transient=not turned_down)


def _stop_if_no_call_can_succeed(
    status: int, words: str, said: str, endpoint: Endpoint, settings: Collection[str]
) -> None:
    if status in (401, 403) or _BAD_KEY.search(words):
        if endpoint.has_key:
            raise ScaffoldError(f"{endpoint} refused the key ({said})")
        raise ScaffoldError(f"{endpoint} wants a key; name its variable with --api-key-env ({said})")
    if _NO_VISION.search(words):
        raise ScaffoldError(f"the model at {endpoint} takes no pictures ({said})")
    if _NO_PROVIDER.search(words) and ("provider" in settings or "parameters" in words):
        # OpenRouter does not say which setting it means. The temperature is the one that we may have added.
        names = ", ".join(f"`{name}`" for name in settings)
        raise SettingRefusedError(
            f"no provider at {endpoint} serves this model with the settings {names} ({said})",
            "temperature" if "temperature" in settings else "",
        )
    if 300 <= status < 400 or status in (404, 405) or _NO_MODEL.search(words):
        raise ScaffoldError(
            f"{endpoint} does not serve this model; check its name and the base URL, "
            f"which usually ends in /v1 ({said})"
        )


def _retry_after(headers: Mapping[str, str], message: str) -> float | None:
    """The seconds that the server asks us to wait."""
    for header, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if 0 <= (seconds := float(headers[header]) / per_second) < math.inf:
                return seconds
    with suppress(KeyError, ValueError, OverflowError):
        return max(0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return float(found[1]) if (found := _WAIT.search(message)) else None

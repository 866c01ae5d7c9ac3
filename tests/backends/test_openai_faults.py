"""Each way in which a server misbehaves gets the right retry, status or message."""

import time
from email.utils import formatdate

import pytest

from scaffoldlang.backends.registry import model
from scaffoldlang.client.client import Client
from scaffoldlang.core.errors import ScaffoldError
from scaffoldlang.core.message import Reply, Usage
from tests.backends.calls import call, call_all, isolated, served  # noqa: F401
from tests.backends.server import CUT_OFF, DROP, HANG, Response, Server, error, say

TRANSIENT = {
    "408": error(408),
    "409": error(409),
    "429": error(429, type="rate_limit_exceeded"),
    "500": error(500),
    "502 page": Response(b"<html>Bad Gateway</html>", 502),
    "503 empty": Response(b"", 503),
    "529": error(529, type="overloaded_error"),
    "dropped": DROP,
    "cut off": CUT_OFF,
    "502 inside a 200": error(200, code=502),
    "error inside a choice": Response({"choices": [{"error": {"code": 503}, "message": {"content": "a"}}]}),
    "finish by error": say("half", "error"),
    "aborted": say("It is at (144, 8", "abort"),
    "an unknown finish reason": say("It is at (144, 8", "insufficient_system_resource"),
    "a finish reason that is no word": say("a", {"type": 3}),
    "null content": say(None, None),
    "null content that stopped": say(None),
    "empty content": say("", None),
    "blank content": say(" \n"),
    "no parts": say([{"type": "text", "text": None}]),
    "null message": Response({"choices": [{"message": None}]}),
    "only reasoning": say(None, reasoning="[[yes]]"),
    "a tool call with no name": say(None, "tool_calls", tool_calls=[{"function": {}}, 3]),
    "the moderation is down, in a 200": error(200, "The moderation check failed", type="server_error"),
    "the moderation is down, in a 400": error(400, "The moderation check failed", code="server_error"),
    "the moderation is down, in a 403": error(403, "Moderation service unavailable"),
    "the moderation is down, in a 500": error(500, "The moderation check failed"),
    "the server's fault in a 400": error(400, type="server_error"),
    "an unknown error inside a 200": error(200, "no luck"),
    "an error as text": Response({"error": "no luck"}),
    "no choices": Response({"choices": [], "prompt_filter_results": [{"content_filter_results": {}}]}),
    "a web page": Response(b"<html>"),
    "told to retry": error(400, headers={"x-should-retry": "true"}),
}


@pytest.mark.parametrize("fault", TRANSIENT.values(), ids=TRANSIENT)
def test_transient_faults_are_retried(fault):
    with Server(fault, fault, say("yes")) as server:
        billed = 3 if "usage" in str(fault.body) and fault is not CUT_OFF else 1
        assert call(served(server)) == Reply("yes", usage=Usage(100 * billed, 5 * billed, 64 * billed))
    assert len(server.requests) == 3


NO_RETRY = [error(500, headers={"x-should-retry": "false"}), error(410), error(499), Response(b"", 202)]


@pytest.mark.parametrize("fault", [*TRANSIENT.values(), *NO_RETRY])
def test_a_fault_that_is_not_the_requests_is_missing_and_is_asked_again(fault, tmp_path):
    with Server(fault, say("yes")) as server:
        first, second = (call(served(server, max_retries=0), cache=tmp_path) for _ in "12")
    assert (first.status, first.transient, first.text, second.text) == ("failed", True, "", "yes")


def test_a_page_in_place_of_a_reply_is_shown_without_its_control_codes():
    with Server(Response(b"<html>\x1b[2J")) as server:
        assert "not a chat completion: <html>[2J" in call(served(server, max_retries=0)).detail


def test_a_hang_times_out_and_is_retried():
    with Server(HANG, say("yes")) as server:
        assert call(served(server, timeout=0.5, max_retries=20)).text == "yes"
    with Server(HANG) as server:
        reply = call(served(server, timeout=0.05, max_retries=1))
    assert reply.status == "failed"
    assert "within 0.05 s (after 2 attempts)" in reply.detail


def test_a_lasting_fault_is_a_failed_reply():
    with Server(error(503, "overloaded")) as server:
        reply = call(served(server))
    assert (reply.status, reply.detail) == ("failed", "HTTP 503: overloaded (after 6 attempts)")
    assert len(server.requests) == 6


def test_a_failed_connection_names_the_server():
    with Server(DROP) as server:
        reply = call(served(server, max_retries=0))
    assert f"the connection to {server.url} failed" in reply.detail


def test_a_server_that_stays_down_stops_the_run():
    with Server(error(500)) as server, pytest.raises(ScaffoldError, match="20 calls in a row failed"):
        call_all(Client(served(server, max_retries=0)), map(str, range(1000)))
    assert len(server.requests) < 40


@pytest.mark.parametrize(
    "fault",
    [
        error(429, headers={"Retry-After": "0.3"}),
        error(503, headers={"retry-after-ms": "300", "Retry-After": "1000"}),
        error(429, "Please retry in 0.3s.", headers={"Retry-After": "soon"}),
        lambda _: error(429, headers={"Retry-After": formatdate(time.time() + 1.4, usegmt=True)}),
    ],
)
def test_retry_after_is_honoured(fault):
    with Server(fault, say("yes")) as server:
        assert call(served(server)).text == "yes"
    assert server.requests[1].time - server.requests[0].time >= 0.29


FATAL = [
    (error(401, "Incorrect API key"), "wants a key; name its variable with --api-key-env"),
    (Response([{"error": {"code": 400, "message": "API key not valid."}}], 400), "wants a key"),
    (error(429, type="insufficient_quota"), "quota or credit"),
    (error(429, code="credit_balance_exhausted"), "quota or credit"),
    (error(429, code="billing_not_active"), "quota or credit"),
    (error(429, code="project_spend_limit_exceeded"), "quota or credit"),
    (error(400, "Your credit balance is too low"), "quota or credit"),
    (
        error(400, "You have reached your specified API usage limits. You will regain access"),
        "quota or credit",
    ),
    (error(400, "You have reached your specified workspace API usage limits."), "quota or credit"),
    (error(429, code="enforced_spend_limit_reached"), "quota or credit"),
    (error(429, details={"error_code": "enforced_spend_limit_reached"}), "quota or credit"),
    (error(404, "No endpoints found that support image input"), "takes no pictures"),
    (error(404, "No endpoints found for vendor/name."), "check its name"),
    (error(402), "quota or credit"),
    (error(200, code=402), "quota or credit"),
    (error(429, headers={"Retry-After": "3600"}), "a wait of 3,600 s"),
    (Response({"detail": "Not Found"}, 404), "check its name and the base URL"),
    (Response(b"", 307, {"Location": "/elsewhere"}), "check its name and the base URL"),
    (error(500, "image input is not supported - hint: provide the mmproj"), "takes no pictures"),
    (error(400, "Unsupported parameter", param="seed"), "refused the setting `seed`"),
    (Response([{"error": {"message": 'Unknown name "seed"'}}], 400), "refused the setting `seed`"),
    (Response({"detail": "Unexpected fields in the request: {'seed'}"}, 422), "refused the setting `seed`"),
]


@pytest.mark.parametrize(("fault", "message"), FATAL)
def test_faults_that_no_call_survives_stop_at_once(fault, message):
    with Server(fault) as server, pytest.raises(ScaffoldError, match=message):
        call_all(Client(served(server, seed=1), concurrency=1), "abcdef")
    assert len(server.requests) == 1


STATUSES = {
    "bad picture": (error(400, "Invalid image"), "failed", "", "HTTP 400: Invalid image"),
    "too large": (Response(b"Too Large", 413), "failed", "", "HTTP 413"),
    "too long": (error(400, "max_tokens exceeds the context length"), "failed", "", "context length"),
    "refusal": (say(None, refusal="I cannot help."), "refused", "I cannot help.", "refused"),
    "filtered reply": (say("", "content_filter"), "refused", "", "content filter"),
    "filtered prompt": (error(400, code="content_filter"), "refused", "", "HTTP 400"),
    "recitation": (say("(144, 8", "content_filter: RECITATION"), "refused", "(144, 8", "content filter"),
    "safety": (say(None, "SAFETY"), "refused", "", "content filter"),
    "invalid prompt": (error(400, "Flagged", code="invalid_prompt"), "refused", "", "Flagged"),
    "too long inside a 200": (error(200, "the context window is full"), "failed", "", "context window"),
    "the provider's reason": (
        error(
            400, "Provider returned error", metadata={"raw": '{"message": "Bad PNG"}', "provider_name": "A"}
        ),
        "failed",
        "",
        'Provider returned error: A: {"message": "Bad PNG"}',
    ),
    "the limit spent on reasoning": (
        error(400, "Could not finish the message because max_tokens or model output limit was reached."),
        "truncated",
        "",
        "hidden reasoning",
    ),
    "no finish reason": (say("yes", None), "ok", "yes", ""),
    "another word for stop": (say("yes", "eos"), "ok", "yes", ""),
    "another word for length": (say("ye", "MAX_TOKENS"), "truncated", "ye", "token limit"),
    "cut by length": (say("It is [[3", "length"), "truncated", "It is [[3", "token limit"),
    "all reasoning": (say(None, "length"), "truncated", "", "hidden reasoning"),
    "parts": (say([{"type": "thinking"}, {"type": "text", "text": "yes"}]), "ok", "yes", ""),
    "half a character": (say("yes \ud83d"), "ok", "yes ?", ""),
}


@pytest.mark.parametrize(("response", "status", "text", "detail"), STATUSES.values(), ids=STATUSES)
def test_statuses(response, status, text, detail):
    with Server(response) as server:
        reply = call(served(server, max_tokens=9))
    assert (reply.status, reply.text, len(server.requests)) == (status, text, 1)
    assert detail in reply.detail
    assert not reply.transient


@pytest.mark.parametrize("content", [None, "", "I will click."])
def test_tool_calls_follow_the_text_a_line_each(content):
    arguments = ['{\n"x": 3, "text": "café\\n"}', {"x": 4}, "", '{"x": 5']
    calls = [{"type": "function", "function": {"name": "click", "arguments": each}} for each in arguments]
    with Server(say(content, "tool_calls", tool_calls=calls)) as server:
        reply = call(served(server))
    written = ['{"x": 3, "text": "café\\n"}', '{"x": 4}', "{}", '"{\\"x\\": 5"']
    lines = [f'<tool_call>{{"name": "click", "arguments": {each}}}</tool_call>' for each in written]
    assert (reply.status, reply.text.splitlines()) == ("ok", [content, *lines] if content else lines)


def test_thinking_that_shows_only_in_the_total_is_counted():
    usage = {"prompt_tokens": 1000, "completion_tokens": 8, "total_tokens": 3008}
    with Server(Response({**say("a").body, "usage": usage})) as server:
        assert call(served(server)).usage == Usage(1000, 2008)


def refuse_temperature(request):
    return error(400, "Unsupported value", param="temperature") if "temperature" in request.body else say("a")


def test_our_own_temperature_is_dropped_when_refused():
    with Server(refuse_temperature) as server:
        backend = served(server)
        assert [call(backend, text).status for text in "abc"] == ["ok"] * 3
        assert backend.identity == served(server).identity
    assert ["temperature" in r.body for r in server.requests] == [True, False, False, False]


def test_the_users_temperature_is_never_dropped():
    with Server(refuse_temperature) as server, pytest.raises(ScaffoldError, match="setting `temperature`"):
        call(model("openai:test", base_url=server.url, temperature=0))


NO_ENDPOINTS = error(404, "No endpoints found that can handle the requested parameters.", code=404)
PINNED = {"order": ["A"], "require_parameters": True}


@pytest.mark.parametrize(
    "fault",
    [NO_ENDPOINTS, error(400, "Provider returned error", metadata={"raw": "`temperature` is deprecated"})],
)
def test_a_router_that_finds_no_provider_for_our_temperature_goes_on_without_it(fault):
    with Server(lambda request: fault if "temperature" in request.body else say("a")) as server:
        backend = served(server, provider=PINNED)
        assert not backend.samples
        assert {reply.text for reply in call_all(Client(backend), "abcdefgh").values()} == {"a"}
    assert backend.samples
    assert server.requests[-1].body["provider"] == PINNED


def test_a_router_that_finds_no_provider_at_all_names_the_settings():
    with Server(NO_ENDPOINTS) as server, pytest.raises(ScaffoldError, match="settings `provider`, `seed` "):
        call(served(server, provider=PINNED, seed=1))
    assert len(server.requests) == 2


def test_the_token_limit_takes_the_name_that_the_server_asks_for():
    refusal = error(
        400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead.", param="max_tokens"
    )
    with Server(lambda request: refusal if "max_tokens" in request.body else say("a")) as server:
        assert {r.text for r in call_all(Client(served(server, max_tokens=9)), "abcdefgh").values()} == {"a"}
    assert server.requests[-1].body["max_completion_tokens"] == 9


def test_a_token_limit_that_is_too_large_is_not_renamed_away():
    with Server(error(400, "max_tokens is too large"), say("a")) as server:  # noqa: SIM117
        with pytest.raises(ScaffoldError, match="setting `max_tokens`"):
            call(served(server, max_tokens=10**6))

"""A key reaches its server and nothing else, wherever the user puts it."""

import base64
import json
import random
import uuid

import pytest

from scaffoldlang.backends.registry import model
from scaffoldlang.core.errors import ScaffoldError
from tests.backends.calls import call, isolated  # noqa: F401
from tests.backends.server import Response, Server, error

URL = "http://localhost:8000/v1"
PLACES = {
    "headers": lambda url, key: {"headers": {"Authorization": f"Bearer {key}"}},
    "default_headers": lambda url, key: {"default_headers": {"Helicone-Auth": key, "X-Title": "a"}},
    "extra_headers": lambda url, key: {"extra_headers": {"Ocp-Apim-Subscription-Key": key}},
    "extra_query": lambda url, key: {"extra_query": {"key": key}},
    "default_query": lambda url, key: {"default_query": {"access_token": key, "api-version": 1}},
    "extra_body": lambda url, key: {"extra_body": {"api_key": key, "top_k": 3}},
    "deep in the body": lambda url, key: {"extra_body": {"routes": [{"name": "a", "apiKey": key}]}},
    "a group in the body": lambda url, key: {"credentials": {"value": key}},
    "by its look alone": lambda url, key: {"extra_body": {"gateway": f"sk-{key}"}},
    "the query": lambda url, key: {"base_url": f"{url}?token={key}"},
    "the path": lambda url, key: {"base_url": url.replace("/v1", f"/{key}/v1")},
}


def keys(count):
    rng = random.Random(0)
    for _ in range(count):
        yield rng.randbytes(16).hex()
        yield base64.urlsafe_b64encode(rng.randbytes(24)).decode()
        yield str(uuid.UUID(bytes=rng.randbytes(16)))
        yield f"sk-{rng.randbytes(4).hex()}"


@pytest.mark.parametrize("place", PLACES.values(), ids=PLACES)
def test_a_changed_key_is_the_same_model(place):
    backends = [model("openai:test", **{"base_url": URL} | place(URL, key)) for key in keys(25)]
    assert len({json.dumps(backend.identity) + repr(backend) for backend in backends}) == 1


@pytest.mark.parametrize("status", [200, 400, 401, 404, 500])
@pytest.mark.parametrize("place", PLACES.values(), ids=PLACES)
def test_a_key_is_sent_and_stays_out_of_messages_that_repeat_it(place, status, caplog):
    key = next(keys(1))
    sent = f"sk-{key}" if "sk-" in str(place(URL, key)) else key
    with Server(lambda r: error(status, f"{sent} is bad", metadata={"raw": r.path})) as server:
        try:
            settings = {"base_url": server.url, "max_retries": 0} | place(server.url, key)
            said = call(model("openai:test", **settings)).detail
        except ScaffoldError as stop:
            said = str(stop)
    assert key in str(server.requests[0])
    assert "[hidden] is bad" in said
    assert key not in said + caplog.text


def test_headers_and_queries_travel_as_such_under_every_name():
    given = {"headers": {"A": "1"}, "default_headers": {"B": "2"}, "extra_query": {"c": "3"}}
    with Server(Response(b"", 400)) as server:
        call(model("openai:test", base_url=f"{server.url}?d=4", **given))
    (seen,) = server.requests
    assert (seen.headers["a"], seen.headers["b"], seen.path) == ("1", "2", "/v1/chat/completions?d=4&c=3")
    assert seen.body.keys() == {"model", "messages", "temperature"}


def test_settings_that_only_sound_like_keys_still_count():
    schema = {"properties": {"password": {"type": "string"}, "key": {"enum": ["a"]}}}
    settings = {
        "max_completion_tokens": 9,
        "prompt_cache_key": "a",
        "stop": ["Basic idea", "skip"],
        "stop_token_ids": [2],
        "skip_special_tokens": False,
        "chat_template_kwargs": {"eos_token": "</s>"},
        "response_format": {"type": "json_schema", "json_schema": {"schema": schema}},
        "user": str(uuid.UUID(int=5)),
        "temperature": 0,
    }
    assert model("openai:test", **settings).identity["settings"] == settings


@pytest.mark.parametrize(
    "url",
    [
        "http://localhost/Qwen2.5-VL-7B-Instruct/v1",
        "http://localhost/Qwen3-VL-30B-A3B-Instruct-FP8/v1",
        "http://localhost/checkpoint-2026-12-01-step-12000/v1",
        "http://localhost/v2/k3j9x0q2m1z8ab/openai/v1",
        "http://localhost/v1/projects/a/locations/us-central1/endpoints/1234567890123456789",
        "http://localhost/client/v4/accounts/0123456789abcdef0123456789abcdef/ai/v1",
        "https://name.openai.azure.com/openai/deployments/eyes0123456789abcdef",
    ],
)
def test_a_path_that_names_a_model_still_counts(url):
    assert model("openai:test", base_url=url).identity["endpoint"] == url


def test_headers_and_queries_that_may_pick_the_model_still_count():
    def routing(**settings):
        return model("openai:test", **{"base_url": f"{URL}?api-version=1"} | settings).identity["routing"]

    assert routing(extra_headers={"X-Model": "a"}) == "599d5076678f3e5f"
    assert routing(headers={"X-Model": "a", "X-Api-Key": "k"}) == "599d5076678f3e5f"
    assert len({routing(), routing(headers={"X-Model": "b"}), routing(extra_query={"model": "b"})}) == 3

"""What is sent, and to whom. Hosted providers are stood in for by a transport that opens no socket."""

import asyncio
import json
import pickle

import httpx2
import pytest
from PIL import Image

from scaffoldlang.backends.registry import model
from scaffoldlang.core.errors import InputError, ScaffoldError
from scaffoldlang.core.picture import Picture, read_picture
from tests.backends.calls import EXAMPLES, call, isolated, request, served  # noqa: F401
from tests.backends.server import Server, error, pictures, say

KEY = "sk-not-a-real-key"


def sent(name="test", **settings):
    seen = []
    transport = httpx2.MockTransport(lambda r: seen.append(r) or httpx2.Response(200, json=say("a").body))
    call(model(f"openai:{name}", transport=transport, **settings), cache=False)
    return seen[0]


OLLAMA = {"base_url": "http://localhost:11434/v1"}
AZURE = {"base_url": "https://name.openai.azure.com/openai/v1"}
OTHER = {"base_url": "http://localhost:8000/v1"}


@pytest.mark.parametrize(
    ("name", "settings", "body"),
    [
        ("test", OTHER, {"temperature": 0}),
        ("test", {"temperature": None}, {}),
        ("test", {"temperature": 0.7, "extra_body": {"top_k": 3}}, {"temperature": 0.7, "top_k": 3}),
        ("gpt-5.5", {}, {}),
        ("openai/gpt-6-astra", {"reasoning_effort": "low"}, {"reasoning_effort": "low"}),
        ("gpt-5.5", {"reasoning_effort": "none"}, {"reasoning_effort": "none", "temperature": 0}),
        ("gpt-5.5", {"max_tokens": 9}, {"max_completion_tokens": 9}),
        ("eyes", {**AZURE, "max_tokens": 9}, {"max_completion_tokens": 9, "temperature": 0}),
        ("gemini-2.5-flash", {}, {"temperature": 0}),
        ("gemini-3-pro-preview", {}, {}),
        ("google/gemini-3.5-flash", {"reasoning_effort": "none"}, {"reasoning_effort": "none"}),
        ("gemini-flash-latest", {}, {}),
        ("gemini-3-pro-preview", {"temperature": 0}, {"temperature": 0}),
        ("llava:7b", {**OLLAMA, "max_completion_tokens": 9}, {"max_tokens": 9, "temperature": 0}),
        ("test", {**OTHER, "max_new_tokens": 9}, {"max_tokens": 9, "temperature": 0}),
    ],
)
def test_only_the_settings_asked_for_are_sent(name, settings, body):
    messages = [{"role": "user", "content": "Hello"}]
    content = sent(name, api_key=KEY, **settings).content
    assert json.loads(content) == {"model": name, "messages": messages, **body}


def test_pictures_are_encoded_afresh(tmp_path):
    exif = Image.Exif()
    exif[0x010F] = "a camera"
    Image.open(EXAMPLES / "cat.jpg").save(tmp_path / "cat.jpg", exif=exif)
    picture = read_picture(tmp_path / "cat.jpg")
    with Server(say("a")) as server:
        call(served(server), picture, "What?")
        call(served(server, image_format="PNG", detail="low"), picture, "What?")
    jpeg, png = (pictures(r.body["messages"])[0] for r in server.requests)
    assert (jpeg.format, dict(jpeg.getexif()), {layer[1:3] for layer in jpeg.layer}) == ("JPEG", {}, {(1, 1)})
    assert (png.format, png.tobytes()) == ("PNG", picture.image.tobytes())
    details = [r.body["messages"][0]["content"][0]["image_url"].get("detail") for r in server.requests]
    assert details == [None, "low"]


def test_a_picture_that_cannot_be_encoded_fails_alone():
    with Server(say("a")) as server:
        reply = call(served(server, image_format="jpeg"), Picture(Image.new("RGB", (70_000, 1))))
    assert (reply.status, server.requests) == ("failed", [])


def test_openai_credentials_stay_away_from_other_hosts(monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Gateway: {KEY}\nauthorization: Bearer {KEY}")
    with Server(say("a")) as server:
        call(served(server), cache=False)
        call(served(server, api_key_env="OPENAI_API_KEY"), cache=False)
    assert KEY not in str(server.requests[0])
    assert "authorization" not in server.requests[0].headers
    assert server.requests[1].headers["authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize(
    ("base_url", "variable"),
    [
        (None, "OPENAI"),
        ("https://eu.api.openai.com/v1", "OPENAI"),
        ("https://api.anthropic.com/v1/", "ANTHROPIC"),
        ("https://generativelanguage.googleapis.com/v1beta/openai/", "GEMINI"),
        ("https://openrouter.ai/api/v1", "OPENROUTER"),
        ("https://name.openai.azure.com/openai/v1/", "AZURE_OPENAI"),
        ("https://name.services.ai.azure.com/openai/v1/", "AZURE_OPENAI"),
        ("https://name.cognitiveservices.azure.com/openai/v1/", "AZURE_OPENAI"),
        ("https://name.services.ai.azure.com.example/v1", None),
        ("http://api.openai.com/v1", None),
        ("https://api.openai.com.example/v1", None),
    ],
)
def test_each_provider_gets_its_own_key(monkeypatch, base_url, variable):
    for name in ("OPENAI", "ANTHROPIC", "GEMINI", "OPENROUTER", "AZURE_OPENAI"):
        monkeypatch.setenv(f"{name}_API_KEY", f"{name}\n")
    assert sent(base_url=base_url).headers.get("authorization") == (variable and f"Bearer {variable}")
    assert model("openai:test", base_url=base_url).self_hosted == (variable is None)


def test_the_environments_own_server_gets_its_key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", "https://gateway.example/v1")
    seen = sent()
    assert (seen.url.host, seen.headers["authorization"]) == ("gateway.example", f"Bearer {KEY}")
    assert "authorization" not in sent(**OTHER).headers


def test_a_versioned_azure_url_keeps_its_query():
    url = "https://name.openai.azure.com/openai/deployments/eyes/chat/completions?api-version=2024-10-21"
    seen = sent(base_url=url, api_key=KEY)
    assert (str(seen.url), seen.headers["api-key"]) == (url, KEY)


def test_a_missing_key_is_named_at_the_first_call():
    assert model("openai:gpt-5.5").profile.patch == 32
    with pytest.raises(InputError, match="set OPENAI_API_KEY"):
        sent()
    with pytest.raises(InputError, match="name of an environment variable") as raised:
        sent(api_key_env=KEY, **OTHER)
    assert KEY not in str(raised.value)


def test_keys_reach_no_message_or_identity():
    with Server(error(401, f"Incorrect API key: {KEY}")) as server:
        url = server.url.replace("//", f"//user:{KEY}@") + f"?key={KEY}"
        backend = model("openai:test", base_url=url, api_key=KEY, extra_headers={"X-Key": KEY})
        with pytest.raises(ScaffoldError, match="refused the key") as raised:
            call(backend)
    assert KEY not in f"{raised.value} {backend!r} {json.dumps(backend.identity)}"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"base_url": "localhost:8000/v1"}, "must look like"),
        ({"base_url": "http://localhost:port/v1"}, "must look like"),
        ({"image_format": "gif"}, "`image_format`"),
        ({"timeout": -1}, "`timeout`"),
        ({"stream": True}, "`stream` cannot be set"),
        ({"n": 3}, "`n` cannot be set"),
        ({"max_tokens": 1, "max_completion_tokens": 2}, "give one"),
        ({"top_p": float("nan")}, "as JSON"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(InputError, match=message):
        model("openai:test", **settings)


def test_a_used_model_can_be_sent_to_another_process():
    with Server(say("a"), say("b")) as server:
        backend = served(server)
        call(backend, "one")
        assert call(pickle.loads(pickle.dumps(backend)), "two").text == "b"


def bodies(requests, **settings):
    """The settings that the server gets with each request."""

    async def each(backend):
        for one in requests:
            await backend.complete(one)
        await backend.aclose()

    with Server(say("a")) as server:
        asyncio.run(each(served(server, **settings)))
    return [{k: v for k, v in r.body.items() if k not in ("model", "messages")} for r in server.requests]


SAMPLES = [request(seed=seed, repeat=repeat) for seed in range(3) for repeat in range(3)]


@pytest.mark.parametrize("temperature", [1, None])
def test_each_sample_of_a_seeded_model_has_a_seed_of_its_own(temperature):
    seeds = [body["seed"] for body in bodies(SAMPLES * 2, seed=7, temperature=temperature)]
    assert (seeds[0], len(set(seeds)), seeds[:9]) == (7, 9, seeds[9:])
    assert all(0 <= seed < 2**31 for seed in seeds)


def test_no_seed_is_added_and_none_is_changed_at_temperature_zero():
    assert bodies(SAMPLES, temperature=1) == [{"temperature": 1}] * 9
    assert bodies(SAMPLES, seed=7) == [{"seed": 7, "temperature": 0}] * 9


def test_a_model_samples_unless_it_is_sent_a_temperature_of_zero():
    cases = [("a", {}), ("a", {"temperature": 0.0}), ("a", {"temperature": 0.5}), ("gpt-5.5", {})]
    assert [model(f"openai:{name}", **given).samples for name, given in cases] == [False, False, True, True]


def test_a_requests_settings_hold_for_that_call_alone():
    own = {"temperature": 1, "max_new_tokens": 1, "top_p": None, "logprobs": True}
    first, second = bodies([request(settings=own), request()], max_completion_tokens=9, top_p=0.5)
    assert first == {"temperature": 1, "max_tokens": 1, "logprobs": True}
    assert second == {"temperature": 0, "max_completion_tokens": 9, "top_p": 0.5}


@pytest.mark.parametrize("settings", [{"base_url": "http://localhost:1/v1"}, {"detail": "low"}, {"n": 2}])
def test_a_request_cannot_change_the_server_or_the_form_of_the_reply(settings):
    with pytest.raises(InputError, match=f"`{next(iter(settings))}`"):
        asyncio.run(model("openai:test", **OTHER).complete(request(settings=settings)))


def test_an_azure_model_that_knows_only_the_old_token_limit_gets_it():
    def answer(seen):
        if "max_tokens" in json.loads(seen.content):
            return httpx2.Response(200, json=say("a").body)
        return httpx2.Response(422, json=error(422, "Extra inputs: max_completion_tokens").body)

    backend = model("openai:eyes", **AZURE, api_key=KEY, max_tokens=9, transport=httpx2.MockTransport(answer))
    assert call(backend).text == "a"
    assert backend.identity["settings"] == {"max_tokens": 9, "temperature": 0}


def test_ollamas_own_resizing_is_in_the_profile():
    ollama, other = (model("openai:qwen2.5vl:7b", **server).profile for server in (OLLAMA, OTHER))
    assert (ollama.max_pixels, other.max_pixels) == (4096 * 28**2, 16_384 * 28**2)

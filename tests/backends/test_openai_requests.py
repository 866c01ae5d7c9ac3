"""What is sent, and to whom. Hosted providers are stood in for by a transport that opens no socket."""

import json
import pickle

import httpx2
import pytest
from PIL import Image

from scaffoldlang.backends.registry import model
from scaffoldlang.core.errors import InputError, ScaffoldError
from scaffoldlang.core.picture import Picture, read_picture
from tests.backends.calls import EXAMPLES, call, isolated, served  # noqa: F401
from tests.backends.server import Server, error, pictures, say

KEY = "sk-not-a-real-key"


def sent(name="test", **settings):
    seen = []
    transport = httpx2.MockTransport(lambda r: seen.append(r) or httpx2.Response(200, json=say("a").body))
    call(model(f"openai:{name}", transport=transport, **settings), cache=False)
    return seen[0]


OLLAMA = {"base_url": "http://localhost:11434/v1"}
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
        reply = call(served(server), Picture(Image.new("RGB", (70_000, 1))))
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
        ("http://api.openai.com/v1", None),
        ("https://api.openai.com.example/v1", None),
    ],
)
def test_each_provider_gets_its_own_key(monkeypatch, base_url, variable):
    for name in ("OPENAI", "ANTHROPIC", "GEMINI", "OPENROUTER", "AZURE_OPENAI"):
        monkeypatch.setenv(f"{name}_API_KEY", f"{name}\n")
    assert sent(base_url=base_url).headers.get("authorization") == (variable and f"Bearer {variable}")


def test_the_environments_own_server_gets_its_key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", "https://gateway.example/v1")
    request = sent()
    assert (request.url.host, request.headers["authorization"]) == ("gateway.example", f"Bearer {KEY}")
    assert "authorization" not in sent(**OTHER).headers


def test_a_versioned_azure_url_keeps_its_query():
    url = "https://name.openai.azure.com/openai/deployments/eyes/chat/completions?api-version=2024-10-21"
    request = sent(base_url=url, api_key=KEY)
    assert (str(request.url), request.headers["api-key"]) == (url, KEY)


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

import json
import subprocess
import sys
import threading
from functools import partial

import pytest

from scaffoldlang.backends.registry import model
from scaffoldlang.client.cache import CallCache, call_key
from scaffoldlang.client.client import Client
from scaffoldlang.core.errors import InputError
from scaffoldlang.core.message import Reply, Usage
from scaffoldlang.core.picture import read_picture
from tests.backends import calls
from tests.backends.calls import EXAMPLES, call_all, isolated, request, served  # noqa: F401
from tests.backends.server import HANG, Server, error, say

# The servers here are self-hosted, so the shared cache has to be asked for.
call = partial(calls.call, cache=True)


def echo(received):
    return say(received.body["messages"][0]["content"])


def test_one_changed_pixel_is_a_new_call(tmp_path):
    image, path = read_picture(EXAMPLES / "cat.jpg").image, tmp_path / "a.png"
    with Server(say("first"), say("second")) as server:
        image.save(path)
        first, again = (call(served(server), read_picture(path), "What?") for _ in range(2))
        image.putpixel((9, 9), tuple(value ^ 1 for value in image.getpixel((9, 9))))
        image.save(path)
        changed = call(served(server), read_picture(path), "What?")
    assert (first, changed.text, len(server.requests)) == (again, "second", 2)


def test_all_that_is_sent_is_in_the_key():
    with Server(say("a")) as server, Server(say("a")) as other:
        for _ in range(2):
            call(served(server))
            call(served(server), "Other text")
            call(served(server), repeat=1)
            call(served(server, "other"))
            call(served(server, seed=1))
            call(served(server, image_format="png"))
            call(served(server, detail="low"))
            call(served(other))
        call(served(server, api_key="sk-another-key", timeout=9, concurrency=1))
    assert (len(server.requests), len(other.requests)) == (7, 1)


def test_failures_are_not_kept_and_other_statuses_are():
    with Server(error(503), error(200), say("cut", "length"), say("never asked")) as server:
        statuses = [call(served(server, max_retries=0)).status for _ in range(4)]
    assert statuses == ["failed", "failed", "truncated", "truncated"]


def test_neither_key_nor_prompt_is_stored(tmp_path):
    with Server(say("a")) as server:
        call(served(server, api_key="sk-not-a-real-key"), "private words")
    (entry,) = (tmp_path / "cache").rglob("*.json")
    kept = {"text", "status", "detail", "usage", "seconds", "probabilities"}
    assert json.loads(entry.read_text()).keys() == kept


def test_format_1_stays_readable(tmp_path):
    key = call_key(model("openai:test").identity, request("Hello"))
    assert key == "1f6a4cc9ac052dcd63998e9da725d50ca70f37f62609b83abb3cd9c18820faec"
    entry = tmp_path / "calls-v1" / key[:2] / f"{key[2:]}.json"
    entry.parent.mkdir(parents=True)
    entry.write_text(
        '{"text": "Hi", "status": "ok", "detail": "",'
        ' "usage": {"input_tokens": 3, "output_tokens": 2, "cached_tokens": 1}}'
    )
    assert CallCache(tmp_path).get(key) == Reply("Hi", usage=Usage(3, 2, 1))


@pytest.mark.parametrize("damage", [b"", b'{"text": "a', b"[]", b"\xff\x00"])
def test_a_damaged_entry_is_asked_again(tmp_path, damage):
    with Server(say("a"), say("b"), say("c")) as server:
        call(served(server))
        next((tmp_path / "cache").rglob("*.json")).write_bytes(damage)
        assert [call(served(server)).text for _ in range(2)] == ["b", "b"]


def test_a_cache_that_cannot_be_written_loses_no_reply(tmp_path, caplog):
    (tmp_path / "file").touch()
    with Server(echo) as server:
        replies = call_all(Client(served(server), cache=tmp_path / "file" / "inside"), "abc")
        with pytest.raises(InputError, match="must be a folder"):
            Client(served(server), cache=tmp_path / "file")
    assert {reply.text for reply in replies.values()} == set("abc")
    assert caplog.text.count("not being cached") == 1


def test_moving_and_skipping_the_cache(tmp_path, monkeypatch):
    with Server(say("a")) as server:
        call(served(server), cache=False)
        monkeypatch.setenv("SCAFFOLDLANG_CACHE", "off")
        call(served(server))
        call(served(server), cache=tmp_path / "moved")
    assert [path.relative_to(tmp_path).parts[0] for path in tmp_path.rglob("*.json")] == ["moved"]
    monkeypatch.delenv("SCAFFOLDLANG_CACHE")
    assert CallCache.open(True).folder.parent.name in ("scaffoldlang", "Cache")


def test_a_functions_replies_stay_in_its_own_run(tmp_path):
    assert [call(lambda _, text=text: text).text for text in "ab"] == ["a", "b"]
    assert not (tmp_path / "cache").exists()
    assert [call(lambda _, t=text: t, own_cache=tmp_path / "run").text for text in "ab"] == ["a", "a"]


def test_equal_requests_in_flight_share_one_call():
    with Server(say("a", delay=0.05)) as server:
        client = Client(served(server), cache=True)
        call_all(client, ["same"] * 10)
    assert (len(server.requests), client.calls, client.hits, client.usage) == (1, 1, 9, Usage(100, 5, 64))


def start(server, count, concurrency):
    code = (
        "from tests.backends.calls import Client, call_all, model;"
        f"client = Client(model('openai:test', base_url='{server.url}'), cache=True,"
        f" concurrency={concurrency});"
        f"replies = call_all(client, map(str, range({count})));"
        "assert all(reply.text == text for text, reply in replies.items())"
    )
    return subprocess.Popen([sys.executable, "-c", code], cwd=EXAMPLES.parent)


def test_a_kill_after_6_of_10_replies_leaves_4_calls():
    seventh = threading.Event()
    with Server(*[echo] * 6, lambda _: seventh.set() or HANG, echo) as server:
        with start(server, 10, concurrency=1) as process:
            arrived = seventh.wait(60)
            process.kill()
        assert arrived
        clients = [Client(served(server), cache=True) for _ in range(2)]
        resumed, again = (call_all(client, map(str, range(10))) for client in clients)
    assert ([client.calls for client in clients], resumed) == ([4, 0], again)


def test_processes_share_one_cache():
    with Server(echo) as server:
        processes = [start(server, 100, concurrency=8) for _ in range(2)]
        assert [process.wait(60) for process in processes] == [0, 0]
        client = Client(served(server), cache=True)
        replies = call_all(client, map(str, range(100)))
    assert client.calls == 0
    assert all(reply.text == text for text, reply in replies.items())


def test_a_self_hosted_server_uses_the_shared_cache_only_if_asked(tmp_path):
    with Server(say("old weights"), say("new weights"), say("newer")) as server:
        assert call(served(server)).text == "old weights"
        assert calls.call(served(server)).text == "new weights"
        assert calls.call(served(server), cache=tmp_path / "cache").text == "old weights"


@pytest.mark.parametrize("entry", [("", "ok", ""), ("", "refused", "the reply has no content")])
def test_an_empty_reply_that_the_first_release_kept_is_asked_again(tmp_path, entry):
    (cache := CallCache(tmp_path)).put("ab" * 32, Reply(*entry))
    assert list(tmp_path.rglob("*.json")) and cache.get("ab" * 32) is None

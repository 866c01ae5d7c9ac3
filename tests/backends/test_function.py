import asyncio
import subprocess
import sys
import threading
import time

import pytest

from scaffoldlang.backends.registry import model
from scaffoldlang.client.client import Client
from scaffoldlang.core.errors import InputError
from scaffoldlang.core.picture import read_picture
from tests.backends.calls import EXAMPLES, call, call_all, isolated, request  # noqa: F401
from tests.backends.server import pictures


async def shout(messages):
    return messages[0]["content"].upper()


class Shouter:
    async def __call__(self, messages):
        return await shout(messages)


@pytest.mark.parametrize("function", [shout, Shouter(), lambda m: shout(m), lambda m: "HELLO"])
def test_any_callable_is_a_model(function):
    assert call(function).text == "HELLO"
    assert model(function).identity is None


def test_a_function_gets_openai_messages():
    picture = read_picture(EXAMPLES / "cat.jpg")
    assert call(lambda messages: str(pictures(messages)[0].size), picture).text == str(picture.size)


def test_what_a_function_returns():
    assert call(lambda _: None).status == "refused"
    with pytest.raises(InputError, match="must return the reply's text, not dict"):
        call(lambda _: {})


def test_connection_errors_are_retried_and_bugs_are_raised():
    attempts = []

    def flaky(_):
        attempts.append(1)
        if len(attempts) < 3:
            raise ConnectionResetError
        return "at last"

    assert call(flaky).text == "at last"
    with pytest.raises(ZeroDivisionError):
        call(lambda _: 1 / 0)
    with pytest.raises(RuntimeError, match="StopIteration"):
        call(lambda _: next(iter([])))


def test_a_plain_function_runs_alone_unless_told_otherwise():
    lock, barrier = threading.Lock(), threading.Barrier(40, timeout=20)

    def alone(_):
        assert lock.acquire(blocking=False)
        time.sleep(0.002)
        lock.release()
        return "a"

    assert len(call_all(Client(alone), "abcdefgh")) == 8
    together = call_all(Client(lambda _: str(barrier.wait()), concurrency=40), map(str, range(40)))
    assert len({reply.text for reply in together.values()}) == 40


@pytest.mark.parametrize("name", ["gpt-5.5", "openai:", "llava:7b", ""])
def test_a_name_needs_its_backend(name):
    with pytest.raises(InputError, match="write `openai:NAME` or `hf:NAME`"):
        model(name)


def test_settings_that_would_be_ignored_are_refused():
    with pytest.raises(InputError, match="unknown setting `temperature`"):
        model(shout, temperature=0)
    with pytest.raises(InputError, match="made already"):
        model(model(shout), concurrency=2)


def test_naming_a_model_imports_no_sdk():
    code = (
        "import sys; from scaffoldlang.backends.registry import model; model('openai:a').profile;"
        "print({'openai', 'torch'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_function_cannot_follow_a_requests_settings():
    with pytest.raises(InputError, match="cannot follow `temperature`"):
        asyncio.run(model(lambda messages: "a").complete(request(settings={"temperature": 1})))

"""Short ways to put a request to a model."""

import asyncio
import os
from pathlib import Path

import pytest

from scaffoldlang.backends.registry import model
from scaffoldlang.client import retry
from scaffoldlang.client.client import Client
from scaffoldlang.core.message import Message, Request

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    """No keys, a cache of the test's own, and short waits between attempts."""
    for name in [n for n in os.environ if n.startswith("OPENAI_") or n.endswith("_API_KEY")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("SCAFFOLDLANG_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(retry, "FIRST_WAIT", 0.001)


def request(*parts, **fields):
    return Request((Message("user", parts or ("Hello",)),), **fields)


def served(server, name="test", **settings):
    return model(f"openai:{name}", base_url=server.url, **settings)


def call(source, *parts, repeat=0, **options):
    async def once():
        async with Client(source, **options) as client:
            return await client.complete(request(*parts, repeat=repeat))

    return asyncio.run(once())


def call_all(client, texts):
    """Each text's reply."""
    replies = {}

    async def one(text):
        replies[text] = await client.complete(request(text))

    async def every():
        async with client:
            await client.each(one, texts)

    asyncio.run(every())
    return replies

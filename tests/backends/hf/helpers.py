"""Requests on the bundled photos, and the comparison with plain transformers."""

from functools import cache
from pathlib import Path

import pytest

from scaffoldlang.core.message import Message, Request
from scaffoldlang.core.picture import Picture, read_picture

for package in ("torch", "torchvision", "transformers", "accelerate"):
    pytest.importorskip(package)

from benchmarks.local import complete_all, plain_generate  # noqa: E402

EXAMPLES = Path(__file__).parents[3] / "examples"
SMOLVLM = "HuggingFaceTB/SmolVLM-256M-Instruct"
FAMILIES = ["idefics3", "smolvlm", "qwen2_vl", "qwen2_5_vl", "qwen3_vl", "llava"]
SYSTEM = Message("system", ("You look at photographs and answer questions about them.",))


@cache
def photo(name, size):
    return Picture(read_picture(EXAMPLES / f"{name}.jpg").image.resize(size))


def ask(*parts, system=SYSTEM):
    return Request((system, Message("user", parts)) if system else (Message("user", parts),))


def mixed_requests():
    """Pictures of several sizes, and prefixes shared at every depth."""
    wide, tall, small = photo("cat", (260, 120)), photo("coffee", (110, 230)), photo("cat", (70, 70))
    twin = photo("coffee", (260, 120))  # the same tokens as `wide`, but other pixels
    return [
        ask(wide, tall, "Is there a cat?"),
        ask(wide, tall, "Is there a cup on the table, and if there is, what is its colour?"),
        ask(twin, tall, "Is there a cat?"),
        ask(wide, small, "Is there a cat?"),
        ask(tall, "Describe it."),
        ask("Only words."),
        ask("Before ", small, " between ", small, system=None),
        ask(wide, tall, "Is there a cat?"),
        Request(
            (
                *ask(tall, "Describe it."),
                Message("assistant", ("A cup.",)),
                Message("user", (small, "And this?")),
            )
        ),
    ]


def warm(backend):
    """The backend after its first call, so that a test does not see the fast path check itself."""
    complete_all(backend, [ask("?", system=None)])
    backend._worker.submit(int).result()
    backend._engine.tree.trim(0)
    return backend


def assert_as_plain(backend, requests, reference=None):
    """The backend's replies are those of one `generate` call a request. Returns them."""
    replies = complete_all(backend, requests)
    checkpoint = (reference or backend).checkpoint
    for request, reply in zip(requests, replies, strict=True):
        (tokens,) = plain_generate(
            checkpoint.model,
            checkpoint.processor,
            [request],
            checkpoint.image_settings,
            **checkpoint.generation,
        )
        ends = checkpoint.model.generation_config.eos_token_id
        ended = tokens[-1] in (ends if isinstance(ends, list) else [ends])
        text = checkpoint.processor.decode(tokens[:-1] if ended else tokens, skip_special_tokens=True)
        expected = (text.strip(), len(tokens), "ok" if ended else "truncated")
        assert (reply.text, reply.usage.output_tokens, reply.status) == expected
    return replies

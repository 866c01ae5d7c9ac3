"""The real SmolVLM-256M, on real photos."""

import json
import os
import subprocess
import sys

import pytest

import scaffoldlang as sl
from scaffoldlang.backends.hf.backend import HFBackend
from tests.backends.hf.helpers import EXAMPLES, SMOLVLM, ask, assert_as_plain, photo

pytestmark = pytest.mark.model


def test_float32_gives_the_plain_loops_tokens():
    backend = HFBackend(SMOLVLM, dtype="float32", do_image_splitting=False, max_new_tokens=24)
    spec = sl.load("scaffold")
    requests = [
        spec.compile(EXAMPLES / "cat.jpg", question=question, profile=backend.profile).request
        for question in ("What animal is this?", "Describe the picture in detail.")
    ]
    requests += [ask(photo("coffee", (400, 300)), "What is in the cup?"), ask("Name a colour.", system=None)]
    replies = assert_as_plain(backend, requests)
    assert replies[1].usage.cached_tokens > 128
    assert len({reply.text for reply in replies}) == len(replies)
    assert len(backend.identity["version"]) == 40


def test_float32_gives_the_plain_loops_tokens_with_tiles():
    backend = HFBackend(SMOLVLM, dtype="float32", size={"longest_edge": 1024}, max_new_tokens=12)
    (reply,) = assert_as_plain(backend, [ask(photo("cat", (600, 280)), "What is this?", system=None)])
    assert reply.usage.input_tokens > 3 * 64


def test_scaffoldc_ask_answers_and_then_needs_no_weights(tmp_path):
    command = [sys.executable, "-c", "import sys; from scaffoldlang.cli.main import main; sys.exit(main())"]
    command += ["ask", "grounding_rows", str(EXAMPLES / "cat.jpg"), "-q", "What animal is this?", "--json"]
    command += ["-m", f"hf:{SMOLVLM}", "--param", "do_image_splitting=false"]
    command += ["--set", "answer.type=text", "--set", "answer.instruction=none"]
    environment = {**os.environ, "SCAFFOLDLANG_CACHE": str(tmp_path), "HF_HUB_DISABLE_PROGRESS_BARS": "0"}
    first, second = (
        subprocess.run(command, env=environment, capture_output=True, text=True) for _ in range(2)
    )
    assert first.returncode == 0, first.stderr
    result = json.loads(first.stdout)
    assert result["status"] == "ok"
    assert "cat" in result["answer"].lower()
    assert json.loads(second.stdout)["answer"] == result["answer"]
    assert "Loading weights" in first.stderr
    assert "Loading weights" not in second.stderr

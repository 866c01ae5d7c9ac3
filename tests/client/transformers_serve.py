"""A real `transformers serve` on loopback."""

import http.client
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress

import pytest


def without_splitting(checkpoint, folder):
    """The checkpoint with one tile to a picture, which a CPU reads twenty times sooner."""
    transformers = pytest.importorskip("transformers")
    from huggingface_hub import hf_hub_download

    transformers.AutoProcessor.from_pretrained(checkpoint, do_image_splitting=False).save_pretrained(folder)
    for name in ("config.json", "generation_config.json", "model.safetensors"):
        (folder / name).symlink_to(hf_hub_download(checkpoint, name))
    return str(folder)


@contextmanager
def transformers_serve(checkpoint, log):
    """Yields the base URL."""
    for package in ("transformers", "fastapi", "uvicorn"):
        pytest.importorskip(package)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "transformers.cli.transformers", "serve", checkpoint]
    command += ["--host", "127.0.0.1", "--port", str(port), "--device", "cpu", "--dtype", "float32"]
    with log.open("w") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, start_new_session=True)
    try:
        deadline = time.monotonic() + 300
        while not _is_up(port):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)  # the model has a process of its own
        process.wait()


def _is_up(port):
    with suppress(OSError), closing(http.client.HTTPConnection("127.0.0.1", port, timeout=5)) as connection:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    return False

"""A chat completions server on loopback that behaves, or misbehaves, as it is told.

    with Server(error(429, headers={"Retry-After": "1"}), DROP, say("[[yes]]")) as server:
        model = sl.model("openai:test", base_url=server.url)

Each request takes the next step, and the last step repeats. A step is a Response, or a function from
the Received request to one.
"""

import base64
import io
import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from PIL import Image


@dataclass(frozen=True)
class Response:
    body: object = None
    """Sent as JSON, unless it is bytes."""
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0
    sent: float = 1
    """The share of the body sent before the connection is closed. At 0 not even the headers are."""


def say(content, finish_reason="stop", delay=0, **message):
    choice = {"message": {"role": "assistant", "content": content, **message}, "finish_reason": finish_reason}
    usage = {"prompt_tokens": 100, "completion_tokens": 5, "prompt_tokens_details": {"cached_tokens": 64}}
    return Response({"object": "chat.completion", "choices": [choice], "usage": usage}, delay=delay)


def error(status, message="it went wrong", headers=None, **fields):
    return Response({"error": {"message": message, **fields}}, status, headers or {})


HANG = Response(delay=3600, sent=0)
DROP = Response(sent=0)
CUT_OFF = Response(say("half of this is lost").body, sent=0.5)


def pictures(messages):
    """The pictures in OpenAI chat messages, decoded."""
    parts = [part for m in messages if isinstance(m["content"], list) for part in m["content"]]
    urls = [part["image_url"]["url"] for part in parts if part["type"] == "image_url"]
    return [Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))) for url in urls]


@dataclass(frozen=True)
class Received:
    path: str
    headers: dict
    """With lower-case names."""
    body: dict
    time: float


class Server(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, *steps):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.steps = list(steps)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests = []
        self.in_flight = self.most_in_flight = 0
        self.lock = threading.Lock()
        self.closing = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def respond(self, request):
        with self.lock:
            step = self.steps[min(len(self.requests), len(self.steps) - 1)]
            self.requests.append(request)
            self.in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self.in_flight)
        response = step(request) if callable(step) else step
        self.closing.wait(response.delay)
        with self.lock:
            self.in_flight -= 1
        return response


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        length = int(self.headers["Content-Length"])
        if len(data := self.rfile.read(length)) < length:
            raise ConnectionError("the client went away")
        headers = {name.lower(): value for name, value in self.headers.items()}
        response = self.server.respond(Received(self.path, headers, json.loads(data), time.monotonic()))
        self.close_connection = response.sent < 1
        if not response.sent:
            return
        data = response.body if isinstance(response.body, bytes) else json.dumps(response.body).encode()
        self.send_response(response.status)
        sent = {"Content-Type": "application/json", "Content-Length": len(data), **response.headers}
        for name, value in sent.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data[: int(len(data) * response.sent)])

    def log_message(self, *arguments):
        pass

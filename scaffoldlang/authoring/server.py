"""The preview over HTTP. No request names a file: there is only the page, and what the preview has drawn."""

import json
import os
import re
import sys
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from socketserver import TCPServer
from typing import Any
from urllib.parse import quote

from pydantic import ValidationError

from scaffoldlang.authoring.card import CardTurn
from scaffoldlang.authoring.preview import CardSelection, Preview
from scaffoldlang.core.errors import InputError, ScaffoldError
from scaffoldlang.core.sources import stem_of

MAX_BODY = 2_000_000
_PAGE = {
    "/": ("index.html", "text/html; charset=utf-8"),
    "/page.css": ("page.css", "text/css; charset=utf-8"),
    "/page.js": ("page.js", "text/javascript; charset=utf-8"),
}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_TURN = re.compile(r"/turns/(?P<id>\w+)/(?P<what>messages|review|reply|(sent|shown)/(?P<number>\d{1,6}))")
# Any port will do, since an SSH tunnel may end on another.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.I)


class PreviewServer(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, preview: Preview, port: int = 0) -> None:
        self.preview, self.stopped = preview, threading.Event()
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except (OSError, OverflowError) as error:
            raise InputError(f"cannot listen on port {port} ({error}); choose another with --port") from None
        self.url = f"http://127.0.0.1:{self.server_address[1]}/"

    def server_bind(self) -> None:
        TCPServer.server_bind(self)  # HTTPServer would also look up the host's name, which can take seconds

    def run(self) -> None:
        """Serves, and follows the files, until `stopped` is set or the user interrupts."""
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        try:
            self.preview.follow(self.stopped)
        finally:
            self.stopped.set()
            self.shutdown()
            self.server_close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # a closed tab is no error
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: PreviewServer
    timeout = 60
    disable_nagle_algorithm = True

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are not logged."""

    def parse_request(self) -> bool:
        """Refuses other sites' pages, also those whose name has been made to resolve to this machine."""
        if not super().parse_request():
            return False
        host = self.headers.get("Host", "")
        if _LOOPBACK.fullmatch(host) and self.headers.get("Origin", f"http://{host}") == f"http://{host}":
            return True
        self.send_error(HTTPStatus.FORBIDDEN, explain=f"Open {self.server.url}")
        return False

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        if path in _PAGE:
            name, media_type = _PAGE[path]
            self._send(files("scaffoldlang.authoring").joinpath("page", name).read_bytes(), media_type)
        elif path == "/events":
            self._stream()
        else:
            self._answer(path, None)

    def do_POST(self) -> None:
        if isinstance(body := self._body(), dict):
            self._answer(self.path, body)
        else:
            self.send_error(HTTPStatus.BAD_REQUEST)

    def _answer(self, path: str, body: dict[str, Any] | None) -> None:
        preview, found = self.server.preview, _TURN.fullmatch(path)
        try:
            if path == "/cards" and body is not None:
                self._send_json(preview.cards(CardSelection.model_validate(body)))
            elif not (found and (turn := preview.turns.get(found["id"]))):
                self.send_error(HTTPStatus.NOT_FOUND)
            elif found["number"]:
                self._send_picture(turn, int(found["number"]), found["what"].startswith("shown"))
            elif found["what"] == "messages":
                self._send_json(turn.compile().messages)
            elif found["what"] == "review":
                self._send_json(turn.review())
            elif body and isinstance(body.get("reply"), str):
                self._send_json(preview.decode(turn, body["reply"]))
            else:
                self.send_error(HTTPStatus.BAD_REQUEST)
        except ValidationError:
            self.send_error(HTTPStatus.BAD_REQUEST)
        except ScaffoldError as error:  # such as a picture that has gone since the card was made
            self.send_error(HTTPStatus.CONFLICT, explain=str(error))

    def _send_picture(self, turn: CardTurn, number: int, for_screen: bool) -> None:
        try:
            data, file_format = turn.picture_file(number, for_screen)
        except IndexError:
            self.send_error(HTTPStatus.NOT_FOUND)
            return
        # By its `.scaf`, a picture that is saved into the watched folder is not taken for a new input.
        stem, suffix = quote(os.fsencode(stem_of(turn.files[0][0]))), file_format.replace("jpeg", "jpg")
        name = f"{stem}-turn{len(turn.replies) + 1}-{number + 1}.scaf.{suffix}"
        self._send(data, f"image/{file_format}", {"Content-Disposition": f"inline; filename*=UTF-8''{name}"})

    def _body(self) -> object:
        try:
            length = int(self.headers.get("Content-Length", ""))
            return json.loads(self.rfile.read(length)) if 0 <= length <= MAX_BODY else None
        except (ValueError, RecursionError):
            return None

    def _stream(self) -> None:
        """Server-sent events: the id of the latest snapshot, each time that a file changes."""
        self._begin("text/event-stream")
        self.end_headers()
        self.wfile.write(b"retry: 500\n\n")
        seen = None
        while not self.server.stopped.is_set():
            snapshot = self.server.preview.wait(seen, 5)
            # Writing a comment finds out whether the tab is still open.
            self.wfile.write(b":\n\n" if snapshot is seen else f"data: {snapshot.id}\n\n".encode())
            seen = snapshot

    def _begin(self, media_type: str) -> None:
        self.send_response(HTTPStatus.OK)
        for name, value in (_HEADERS | {"Content-Type": media_type}).items():
            self.send_header(name, value)

    def _send(self, body: bytes, media_type: str, headers: dict[str, str] | None = None) -> None:
        self._begin(media_type)
        for name, value in {"Content-Length": str(len(body)), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def _send_json(self, value: object) -> None:
        self._send(json.dumps(value).encode(), "application/json")

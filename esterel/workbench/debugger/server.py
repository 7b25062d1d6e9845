"""Serves one session on the loopback address, and opens it in a browser. Every path opens with a secret token."""

from __future__ import annotations

import json
import os
import secrets
import sys
import webbrowser
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from tempfile import TemporaryDirectory
from threading import Lock, Thread
from typing import Any

from esterel.diagnostics import UsageError
from esterel.files import encode, runtime_text
from esterel.workbench.debugger.session import BadRequest, DebugSession

LOOPBACK = "127.0.0.1"
MAX_REQUEST_BYTES = 32 << 20

_SCRIPTS = ("main", "client", "dom", "inputs", "memory", "panels", "script", "source", "splitters", "waveform")
_FILES = {
    "": ("debugger/index.html", "text/html"),
    "style.css": ("debugger/style.css", "text/css"),
    "syntax.css": ("syntax.css", "text/css"),
    "icon.svg": ("debugger/icon.svg", "image/svg+xml"),
    **{f"{name}.js": (f"debugger/{name}.js", "text/javascript") for name in _SCRIPTS},
}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class DebugServer(ThreadingTCPServer):
    daemon_threads = True
    allow_reuse_address = os.name == "posix"  # on Windows it would let another program share the port
    request_queue_size = 64

    def __init__(self, session: DebugSession, port: int) -> None:
        try:
            super().__init__((LOOPBACK, port), _Handler)
        except OSError as error:
            raise UsageError(f"cannot listen on port {port}: {error.strerror}") from None
        port = self.server_address[1]
        self.session = session
        self.lock = Lock()
        self.token = secrets.token_urlsafe(24)
        self.hosts = [name + f":{port}" * (port != 80) for name in (LOOPBACK, "localhost")]
        self.url = f"http://{self.hosts[0]}/{self.token}/"

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):  # a browser may hang up at any time
            super().handle_error(request, client_address)


def _json(data: object) -> bytes:
    return json.dumps(data, separators=(",", ":")).encode()


class _Handler(BaseHTTPRequestHandler):
    server: DebugServer
    timeout = 60
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        name, server = self._admitted(), self.server
        if name in _FILES:
            path, media_type = _FILES[name]
            self._send(encode(runtime_text(path)), media_type)
        elif name == "program":
            with server.lock:
                program = server.session.layout.describe() | {"build": server.session.build}
            self._send(_json(program), "application/json")
        elif name == "stale":
            self._send(_json(server.session.is_stale()), "application/json")
        elif name == "script.esi":
            # Without the lock, so that the script can be saved while the host's code hangs.
            self._send(encode(server.session.timeline.script()), "text/plain")
        elif name is not None:
            self._refuse(HTTPStatus.NOT_FOUND, "There is no such page.")

    def do_POST(self) -> None:
        name, length = self._admitted(), self.headers.get("Content-Length", "")
        if name is None:
            return
        if name != "session":
            self._refuse(HTTPStatus.NOT_FOUND, "There is no such page.")
        elif not length.isdecimal() or len(length) > 9 or int(length) > MAX_REQUEST_BYTES:
            self._refuse(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"A request has at most {MAX_REQUEST_BYTES >> 20} MiB.")
        else:
            try:
                request = _request(self.rfile.read(int(length)))
                with self.server.lock:
                    answer = self.server.session.answer(request)
            except BadRequest:
                self._refuse(HTTPStatus.BAD_REQUEST, "This is not a request of the debugger's page.")
            else:
                self._send(_json(answer), "application/json")

    def _admitted(self) -> str | None:
        """The path after the token, or None once the request has been refused."""
        server, host = self.server, self.headers.get("Host", "").lower()
        token, slash, name = self.path.removeprefix("/").partition("/")
        if host not in server.hosts or self.headers.get("Origin", f"http://{host}") != f"http://{host}":
            self._refuse(HTTPStatus.FORBIDDEN, "The debugger answers only its own page, on the loopback address.")
        elif not secrets.compare_digest(token.encode(), server.token.encode()) or not slash:
            self._refuse(HTTPStatus.FORBIDDEN, "Open the whole address that `esterel debug` printed.")
        else:
            return name
        return None

    def _refuse(self, status: HTTPStatus, reason: str) -> None:
        self._send(reason.encode(), "text/plain", status)

    def _send(self, body: bytes, media_type: str, status: HTTPStatus = HTTPStatus.OK) -> None:
        self.send_response(status)
        headers = {"Content-Type": f"{media_type}; charset=utf-8", "Content-Length": str(len(body)), **_HEADERS}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """The log would show the token, and bury what the host's code prints."""


def _request(body: bytes) -> dict[str, Any]:
    try:
        request = json.loads(body)
    except ValueError:
        raise BadRequest from None
    if not isinstance(request, dict):
        raise BadRequest
    return request


_REDIRECT = """<!DOCTYPE html>
<meta charset="utf-8"><meta http-equiv="refresh" content="0; url={url}">
<title>Esterel debugger</title><a href="{url}">Open the debugger</a>
"""


@contextmanager
def opened_in_browser(url: str) -> Iterator[None]:
    """The browser gets a private file that leads to the address, since other users can read a command line."""
    with ExitStack() as cleanup:
        with suppress(OSError):  # the user still has the printed address
            folder = cleanup.enter_context(TemporaryDirectory(prefix="esterel-debug-", ignore_cleanup_errors=True))
            page = Path(folder, "open.html")
            page.touch(0o600)
            page.write_text(_REDIRECT.format(url=url), "utf-8")
            Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()  # some browsers do not return
        yield

"""Serve the live page on loopback."""

import contextlib
import logging
import sys
import threading
from collections.abc import Iterator
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import msgspec

from gravimeter.errors import GravimeterError, ServiceError
from gravimeter.views.live.page import LivePage

OWN_HOSTS = ("127.0.0.1", "localhost", "[::1]")

log = logging.getLogger(__name__)


@contextlib.contextmanager
def serving(page: LivePage, port: int) -> Iterator[str]:
    """Serve from another thread. Gives the page's address."""
    with _Server(page, port) as server:
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/"
        log.info("the live page is at %s", url)
        try:
            yield url
        finally:
            server.shutdown()


class _Server(ThreadingHTTPServer):
    allow_reuse_address = sys.platform != "win32"  # where it would share the port

    def __init__(self, page: LivePage, port: int) -> None:
        self.page = page
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise ServiceError(
                f"cannot listen on port {port}: {error.strerror}. Choose another --port"
            ) from None


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 30

    def do_GET(self) -> None:
        host, colon, port = self.headers.get("Host", "").lower().rpartition(":")
        url, page = urlsplit(self.path), self.server.page
        # Another site can point its own name at loopback; its Host header gives it away.
        if (host if colon and port.isdecimal() else host + colon + port) not in OWN_HOSTS:
            self._reply(
                HTTPStatus.FORBIDDEN, "text/plain", b"This page answers only as localhost.\n"
            )
        elif url.path == "/":
            self._reply(HTTPStatus.OK, "text/html; charset=utf-8", page.html)
        elif url.path == "/state":
            self._reply_json(page.state(url.query))
        elif url.path == "/group" and url.query.isdecimal():
            try:
                self._reply_json({"record": page.group(int(url.query))})
            except GravimeterError as error:
                self._reply_json({"problem": str(error)})
        else:
            self._reply(HTTPStatus.NOT_FOUND, "text/plain", b"Not found.\n")

    def _reply_json(self, value: object) -> None:
        body = msgspec.json.encode(value, enc_hook=str.__str__)  # the hook is for Html
        self._reply(HTTPStatus.OK, "application/json", body)

    def _reply(self, status: HTTPStatus, kind: str, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.end_headers()
        self.wfile.write(body)

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError, ValueError):  # it left, or sent no URL
            super().handle()

    def log_message(self, format: str, *args: object) -> None:
        """Requests come several times a second, and are not logged."""

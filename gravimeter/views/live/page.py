"""The live page: a subscriber that serves what it knows, on loopback."""

import contextlib
import functools
import sys
from collections.abc import Sequence
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import urlsplit

import msgspec
import numpy as np

from gravimeter.core.results import REASONS
from gravimeter.errors import ServiceError
from gravimeter.protocol.messages import DropMessage, GroupMessage, Status
from gravimeter.views.live.board import Board, status_facts
from gravimeter.views.text import formatting
from gravimeter.views.web import figures, markup
from gravimeter.views.web.figures import POINT, Figure, Means
from gravimeter.views.web.markup import tag

OWN_HOSTS = ("127.0.0.1", "localhost", "[::1]")
TABLE_ROWS = 20
HEADINGS = ("Recent drops", "Group means", "Group precision")


class LivePage(ThreadingHTTPServer):
    allow_reuse_address = sys.platform != "win32"  # where it would share the port

    def __init__(self, board: Board, port: int) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise ServiceError(
                f"cannot listen on port {port}: {error.strerror}. Choose another --port"
            ) from None
        self.board, self.url = board, f"http://127.0.0.1:{self.server_port}/"
        plots = [
            tag("figure", tag("h2", heading), tag("div", class_="plot")) for heading in HEADINGS
        ]
        body = [
            tag("header", tag("p", "Absolute gravity", class_="kicker"), tag("h1", "Live")),
            tag("p", "Connecting", id="banner", class_="warning", role="status"),
            tag("div", id="facts"),
            *plots,
            tag("section", tag("h2", "Recent groups"), tag("div", id="groups")),
        ]
        self.page = markup.page("gravimeter: live", body, "live.js")

    def state(self, known: str) -> bytes:
        """The figures and the table are sent only if they differ from the `known` ones."""
        board = self.board
        stamp = f"{id(self)}-{board.changes}"
        state: dict[str, Any] = {"banner": board.banner()._asdict(), "stamp": stamp}
        state["facts"] = markup.facts(status_facts(board.status) if board.status else [])
        if stamp != known:
            state["figures"], state["groups"] = _drawn(board, board.changes)
        return msgspec.json.encode(state, enc_hook=str.__str__)


@functools.lru_cache(maxsize=1)
def _drawn(board: Board, changes: int) -> tuple[list[Figure], str]:
    groups = list(board.groups)
    means, points = _means(groups), _points(list(board.drops), groups, board.status)
    origin = figures.origin_of(means.mean if groups else points["value"])
    plots = [
        figures.drops(points, origin),
        figures.means([means], origin),
        figures.precisions([means]),
    ]
    rows = map(formatting.group_cells, groups[: -TABLE_ROWS - 1 : -1])
    return plots, markup.table(formatting.GROUP_HEADER, rows, "numbers groups")


def _means(groups: Sequence[GroupMessage]) -> Means:
    def column(name: str) -> Any:
        return np.array([getattr(group, name) for group in groups], float)

    return Means(
        name=groups[-1].method if groups else "",
        seq=column("seq"),
        time=np.array([group.start and group.start.timestamp() for group in groups], float),
        mean=column("mean"),
        uncertainty=column("uncertainty"),
        precision=column("precision"),
        flagged=np.array([bool(group.flags) for group in groups], bool),
    )


def _points(
    drops: Sequence[DropMessage], groups: Sequence[GroupMessage], status: Status | None
) -> Any:
    """A closed group's own verdict replaces the provisional ones."""
    final = {
        group.group: {drop.drop: drop.reason for drop in group.rejected}
        for group in groups[-30:]
        if group.group is not None
    }
    if status and status.open_drops:
        final.pop(status.open_group or 0, None)
    rows = []
    for place, drop in enumerate(drops, 1):
        is_final = drop.group in final and drop.drop is not None
        reason = final[drop.group or 0].get(drop.drop or 0) if is_final else drop.reason
        time, code = drop.time and drop.time.timestamp(), REASONS.index(reason or "")
        rows.append((time, place, drop.corrected, 0, drop.lof, drop.group, drop.drop, code))
    return np.array(rows, POINT)


class _Handler(BaseHTTPRequestHandler):
    server: LivePage
    timeout = 30

    def do_GET(self) -> None:
        host, colon, port = self.headers.get("Host", "").lower().rpartition(":")
        url = urlsplit(self.path)
        # Another site can point its own name at loopback; its Host header gives it away.
        if (host if colon and port.isdecimal() else host + colon + port) not in OWN_HOSTS:
            self._reply(
                HTTPStatus.FORBIDDEN, "text/plain", b"This page answers only as localhost.\n"
            )
        elif url.path == "/":
            self._reply(HTTPStatus.OK, "text/html; charset=utf-8", self.server.page)
        elif url.path == "/state":
            self._reply(HTTPStatus.OK, "application/json", self.server.state(url.query))
        else:
            self._reply(HTTPStatus.NOT_FOUND, "text/plain", b"Not found.\n")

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

    def log_message(self, format: str, *args: Any) -> None:
        """Requests come several times a second, and are not logged."""

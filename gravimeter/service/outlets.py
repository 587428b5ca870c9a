"""The sockets that subscribers connect to: live messages, and history on request."""

import sqlite3
import threading
from pathlib import Path
from typing import Any

import msgspec
import zmq

from gravimeter.errors import ServiceError, SettingsError
from gravimeter.protocol import endpoints, keys
from gravimeter.protocol.endpoints import Endpoint, Socket
from gravimeter.protocol.messages import MOST_GROUPS, VERSION, Request
from gravimeter.settings import Service
from gravimeter.store.reading import StoreReader

QUEUE = 30_000  # live messages held for a slow subscriber; beyond that it loses them
LARGEST_REQUEST = 4096  # bytes; a client that sends more is disconnected
PAGE_BYTES = 1 << 20
PAGES_QUEUED = 4  # for one client; beyond that its answers are dropped


def checked_endpoint(settings: Service) -> Endpoint:
    endpoint = endpoints.parse(settings.publish)
    if endpoint.history.endswith(":65536"):
        raise SettingsError("publish cannot be on port 65535: history needs the next one")
    if settings.keys:
        keys.require_allowed(Path(settings.keys))
    elif not endpoint.is_local:
        raise SettingsError(
            f"{settings.publish} is open to other machines, so it needs CURVE keys:"
            " make them with `gravimeter keys`, and set keys"
        )
    return endpoint


class Outlets:
    """Neither socket ever waits for a client."""

    def __init__(self, settings: Service, store: Path) -> None:
        endpoint, self._keys = checked_endpoint(settings), settings.keys
        self._context: endpoints.Context = zmq.Context()
        self._authenticator: Any = None
        if self._keys:
            from zmq.auth.thread import ThreadAuthenticator  # loads asyncio

            self._authenticator = ThreadAuthenticator(self._context)
            self._authenticator.start()
            self._authenticator.configure_curve("*", Path(self._keys) / keys.ALLOWED)
        self._live = self._bind(zmq.PUB, endpoint.live, QUEUE)
        history = self._bind(zmq.ROUTER, endpoint.history, PAGES_QUEUED)
        threading.Thread(
            target=_serve_history, args=(history, store), name="history", daemon=True
        ).start()

    def _bind(self, kind: int, endpoint: str, queue: int) -> Socket:
        socket = endpoints.new_socket(self._context, kind, endpoint)
        socket.sndhwm, socket.rcvhwm, socket.maxmsgsize = queue, 100, LARGEST_REQUEST
        if self._keys:
            keys.secure_server(socket, Path(self._keys))
        try:
            socket.bind(endpoint)
        except zmq.ZMQError as error:
            if self._authenticator:
                self._authenticator.stop()
            self._context.destroy(0)
            raise ServiceError(
                f"cannot publish on {endpoint}: {error.strerror}. Choose another --publish"
            ) from None
        return socket

    def publish(self, topic: bytes, message: bytes) -> None:
        _send(self._live, topic, _MORE)
        _send(self._live, message)

    def close(self) -> None:
        if self._authenticator:
            self._authenticator.stop()
        self._live.close(linger=200)
        self._context.term()  # which ends the history's thread


_send, _MORE = zmq.backend.Socket.send, int(zmq.SNDMORE)  # half the cost of send_multipart


def _serve_history(socket: Socket, path: Path) -> None:
    try:
        while True:
            *envelope, request = socket.recv_multipart()
            if len(envelope) <= 8:
                socket.send_multipart([*envelope, answer(request, path)])
    except zmq.ContextTerminated:
        socket.close()


def answer(request: bytes, path: Path) -> bytes:
    """One page of stored groups, or an error."""
    try:
        asked = msgspec.json.decode(request, type=Request)
        store = StoreReader.open(path)
        try:
            groups = store.messages(asked.since, min(asked.limit, MOST_GROUPS), PAGE_BYTES)
            seq = store.last_group()[0]
        finally:
            store.close()
    except (msgspec.MsgspecError, ValueError, RecursionError, sqlite3.Error) as error:
        return msgspec.json.encode({"version": VERSION, "error": str(error)})
    page = {"version": VERSION, "store": store.id, "since": asked.since, "seq": seq}
    return msgspec.json.encode({**page, "groups": [*map(msgspec.Raw, groups)]})

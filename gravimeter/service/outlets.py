"""The sockets that subscribers connect to: live messages, and history on request."""

import contextlib
import socket as sockets
import threading
from collections.abc import Callable
from pathlib import Path

import zmq

from gravimeter.errors import ServiceError, SettingsError
from gravimeter.protocol import endpoints, keys
from gravimeter.protocol.endpoints import Endpoint, Socket
from gravimeter.settings import Service

QUEUE = 30_000  # live messages held for a slow subscriber; beyond that it loses them
LARGEST_REQUEST = 4096  # bytes; a client that sends more is disconnected
PAGES_QUEUED = 4  # for one client; beyond that its answers are dropped


def checked_endpoint(settings: Service) -> Endpoint:
    endpoint = endpoints.parse(settings.publish)
    if endpoint.history.endswith(":65536"):
        raise SettingsError("publish cannot be on port 65535: history needs the next one")
    if settings.source in (settings.publish, endpoint.live, endpoint.history):
        raise SettingsError(
            f"{settings.source} is the instrument's endpoint: choose another --publish"
        )
    if settings.keys:
        keys.allowed(Path(settings.keys))
    elif not endpoint.is_local:
        raise SettingsError(
            f"{settings.publish} is open to other machines, so it needs CURVE keys:"
            " make them with `gravimeter keys`, and set keys"
        )
    return endpoint


class Outlets:
    """Neither socket ever waits for a client."""

    def __init__(self, settings: Service) -> None:
        endpoint, self._keys = checked_endpoint(settings), settings.keys
        for address in endpoint.live, endpoint.history:
            _require_free_path(address)
        self._context: endpoints.Context = zmq.Context()
        gate = keys.Gate(self._context, Path(self._keys)) if self._keys else None
        self._live = self._bind(zmq.PUB, endpoint.live, QUEUE)
        self._history = self._bind(zmq.ROUTER, endpoint.history, PAGES_QUEUED)
        if gate:
            threading.Thread(target=gate.serve, name="gate", daemon=True).start()

    def start(self, serve_history: Callable[[Socket], None]) -> None:
        """It must be started before it is closed."""
        threading.Thread(target=serve_history, args=(self._history,), daemon=True).start()

    def _bind(self, kind: int, endpoint: str, queue: int) -> Socket:
        socket = endpoints.new_socket(self._context, kind, endpoint)
        socket.sndhwm, socket.rcvhwm, socket.maxmsgsize = queue, 100, LARGEST_REQUEST
        if self._keys:
            keys.secure_server(socket, Path(self._keys))
        try:
            socket.bind(endpoint)
        except zmq.ZMQError as error:
            self._context.destroy(0)
            raise _refusal(endpoint, error.strerror) from None
        return socket

    def publish(self, topic: bytes, message: bytes) -> None:
        _send(self._live, topic, _MORE)
        _send(self._live, message)

    def close(self) -> None:
        self._live.close(linger=200)
        self._context.term()  # which ends the threads


_send, _MORE = zmq.backend.Socket.send, int(zmq.SNDMORE)  # half the cost of send_multipart


def _require_free_path(endpoint: str) -> None:
    """ZMQ deletes whatever is at an ipc:// path. Only a socket that nobody listens on may go."""
    path = Path(endpoint.removeprefix("ipc://"))
    if not endpoint.startswith("ipc://") or not (path.exists() or path.is_symlink()):
        return
    if not path.is_socket():
        raise _refusal(endpoint, f"{path} exists, and is no socket")
    with sockets.socket(sockets.AF_UNIX) as probe:
        probe.settimeout(1)
        with contextlib.suppress(OSError):
            try:
                probe.connect(str(path))
            except ConnectionRefusedError:
                return
    raise _refusal(endpoint, "another program is using it")


def _refusal(endpoint: str, reason: str | None) -> ServiceError:
    return ServiceError(f"cannot publish on {endpoint}: {reason}. Choose another --publish")

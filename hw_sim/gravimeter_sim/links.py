"""The instrument's end of a link. Those that can tell wait until somebody listens."""

import contextlib
import select
import socket
import sys
import time
from pathlib import Path
from typing import Protocol, runtime_checkable
from urllib.parse import urlsplit

import serial
import zmq

SETTLE = 0.3  # s for a new listener to set its port up


class Link(Protocol):
    address: str
    """What to give the service as its source."""

    def plug(self) -> None: ...
    def send(self, line: bytes) -> None: ...
    def unplug(self) -> None: ...


@runtime_checkable
class TwoWayLink(Link, Protocol):
    def offer(self, line: bytes) -> None:
        """Send without waiting. As on a wire, the line is lost if nobody listens."""

    def receive(self, seconds: float) -> bytes:
        """What has come, after waiting at most so long."""


class FileLink:
    def __init__(self, path: Path, header: bytes, is_paced: bool) -> None:
        """A file that is written at the instrument's pace gets each line at once."""
        self.address, self._header, self._mode = str(path), header, "wb"
        self._buffering = 0 if is_paced else -1

    def plug(self) -> None:
        self._file = Path(self.address).open(self._mode, self._buffering)  # noqa: SIM115
        self._file.write(self._header)
        self._header, self._mode = b"", "ab"

    def send(self, line: bytes) -> None:
        self._file.write(line)

    def unplug(self) -> None:
        self._file.close()


class PortLink:
    """A real serial port, as through a null-modem cable."""

    def __init__(self, device: str, baud: int) -> None:
        self.address, self._baud = device, baud

    def plug(self) -> None:
        self._port = serial.Serial(self.address, self._baud)

    def send(self, line: bytes) -> None:
        self._port.write(line)

    offer = send

    def receive(self, seconds: float) -> bytes:
        self._port.timeout = seconds
        return self._port.read(self._port.in_waiting or 1)

    def unplug(self) -> None:
        self._port.flush()
        self._port.close()


class SocketLink:
    """A TCP server, as a terminal server is."""

    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        self._host, self._port = parts.hostname or "127.0.0.1", parts.port or 0
        self._client: socket.socket | None = None

    def plug(self) -> None:
        self._server = socket.create_server((self._host, self._port))
        self._server.settimeout(0.5)  # on Windows, Ctrl-C cannot end a longer wait
        self._port = self._server.getsockname()[1]
        self.address = f"socket://{self._host}:{self._port}"

    def send(self, line: bytes) -> None:
        while True:
            with contextlib.suppress(TimeoutError, ConnectionError):
                if not self._client:
                    self._client = self._accept()
                    time.sleep(SETTLE)
                self._client.sendall(line)
                return
            self._hang_up()

    def offer(self, line: bytes) -> None:
        if not self._client:
            self.receive(0)
        if self._client and select.select([], [self._client], [], 0)[1]:
            with contextlib.suppress(ConnectionError):
                self._client.send(line)

    def receive(self, seconds: float) -> bytes:
        if not select.select([self._client or self._server], [], [], seconds)[0]:
            return b""
        with contextlib.suppress(TimeoutError, ConnectionError):
            if not self._client:
                self._client = self._accept()
                return b""
            if data := self._client.recv(4096):
                return data
        self._hang_up()
        return b""

    def _accept(self) -> socket.socket:
        client = self._server.accept()[0]
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return client

    def _hang_up(self) -> None:
        if self._client:
            self._client.close()
        self._client = None

    def unplug(self) -> None:
        self._hang_up()
        self._server.close()


class ZmqLink:
    def __init__(self, endpoint: str) -> None:
        self.address = endpoint

    def plug(self) -> None:
        self._context: zmq.Context[zmq.Socket[bytes]] = zmq.Context()
        self._socket = self._context.socket(zmq.XPUB)
        self._socket.xpub_nodrop, self._heard = 1, False
        try:
            self._socket.bind(self.address)
        except zmq.ZMQError as error:
            self._context.destroy(0)
            raise OSError(error.errno, error.strerror) from None
        self.address = self._socket.get_string(zmq.LAST_ENDPOINT)

    def send(self, line: bytes) -> None:
        while self._socket.poll(0 if self._heard else 500) or not self._heard:
            if self._socket.poll(0):
                self._heard = self._socket.recv().startswith(b"\1")  # a subscription
        self._socket.send(line.rstrip(b"\r\n"))

    def unplug(self) -> None:
        self._context.destroy(5000)


def open_link(target: str, baud: int) -> Link:
    if target.startswith("socket://"):
        return SocketLink(target)
    if target.startswith(("tcp://", "ipc://")):
        return ZmqLink(target)
    if target != "pty" and not target.startswith("pty:"):
        return PortLink(target, baud)
    if sys.platform == "win32":
        raise ValueError("Windows has no pty: use socket://127.0.0.1:7777")
    from gravimeter_sim.pty_link import PtyLink

    return PtyLink(target.partition(":")[2], SETTLE)

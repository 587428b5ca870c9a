"""Open byte streams to the instrument. One thread reads, and any other sends without waiting."""

import abc
import contextlib
import queue
import select
import socket
import threading
import time

import serial

from gravimeter.protocol.endpoints import KEEPALIVE

CHUNK = 65536  # bytes in one read
MOST_UNSENT = 1 << 20  # bytes: the replies to some 40,000 drops
CONNECT_TIMEOUT = 5.0  # s, as in pyserial


class Port(abc.ABC):
    @abc.abstractmethod
    def read(self, seconds: float) -> bytes:
        """Whatever has come, or nothing after about so long. Raises if the port has failed."""

    @abc.abstractmethod
    def send(self, data: bytes) -> bool:
        """Take all of the data and return True, or none of it if too much is waiting."""

    @abc.abstractmethod
    def let_go(self) -> None:
        """Send no more, and let other programs open the port. Any thread may call this."""

    @abc.abstractmethod
    def close(self) -> None:
        """For the thread that reads."""


class PolledPort(Port):
    """A non-blocking descriptor. `send` writes at once, and `read` writes what did not fit."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._unsent = bytearray()
        self._is_open = True
        self._lock = threading.Lock()

    @abc.abstractmethod
    def _receive(self) -> bytes: ...

    @abc.abstractmethod
    def _transmit(self, data: bytearray) -> int: ...

    def read(self, seconds: float) -> bytes:
        own = [self._descriptor]
        readable, writable, _ = select.select(own, own if self._unsent else [], [], seconds)
        if not readable:  # first, so that a failed write loses nothing that has arrived
            if writable:
                with self._lock:
                    self._flush()
            return b""
        chunk = self._receive()
        if not chunk:
            raise ConnectionError("the other end is gone")
        return chunk

    def send(self, data: bytes) -> bool:
        with self._lock:
            fits = len(self._unsent) < MOST_UNSENT
            if self._is_open:
                self._unsent += data if fits else b""
                with contextlib.suppress(OSError):  # `read` meets the same failure
                    self._flush()
        return fits

    def _flush(self) -> None:
        with contextlib.suppress(BlockingIOError):
            del self._unsent[: self._transmit(self._unsent)]

    def let_go(self) -> None:
        with self._lock:  # once it is closed, the descriptor's number may go to another file
            self._is_open = False


class TcpPort(PolledPort):
    """A terminal server's raw port. pyserial's own discards what is sent upon connecting."""

    def __init__(self, address: tuple[str, int]) -> None:
        try:
            self._socket = socket.create_connection(address, CONNECT_TIMEOUT)
        except OSError as error:
            raise ConnectionError(
                f"cannot connect to port {address[1]} of {address[0]}: {error.strerror or error}"
            ) from None
        super().__init__(self._socket.fileno())
        self._socket.setblocking(False)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # Without probes, a terminal server that loses power looks like a silent instrument.
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        names = "TCP_KEEPIDLE", "TCP_KEEPINTVL", "TCP_KEEPCNT"
        for name, value in zip(names, KEEPALIVE, strict=True):
            with contextlib.suppress(AttributeError, OSError):  # not every system has each
                self._socket.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)

    def _receive(self) -> bytes:
        return self._socket.recv(CHUNK)

    def _transmit(self, data: bytearray) -> int:
        return self._socket.send(data)

    def close(self) -> None:
        self.let_go()
        self._socket.close()


class BlockingPort(Port):
    """A pyserial port that cannot be polled, as on Windows. A thread of its own writes to it."""

    def __init__(self, port: serial.Serial) -> None:
        """The port is open, and has a time-out for reading."""
        self._port = port
        self._unsent: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._queued = self._written = 0  # bytes; each count is changed by one thread alone
        self._failure: Exception | None = None
        threading.Thread(target=self._write, name="replies", daemon=True).start()

    def read(self, seconds: float) -> bytes:
        if self._failure:
            raise self._failure
        started = time.monotonic()
        chunk = self._port.read(self._port.in_waiting or 1)
        if not chunk and time.monotonic() < started + (self._port.timeout or 0) / 10:
            raise ConnectionError("the port returns nothing, at once")  # and would for ever
        return chunk

    def send(self, data: bytes) -> bool:
        fits = self._queued - self._written < MOST_UNSENT
        if data and fits:
            self._queued += len(data)
            self._unsent.put(data)
        return fits

    def _write(self) -> None:
        try:
            for data in iter(self._unsent.get, b""):
                self._port.write(data)
                self._written += len(data)
        except Exception as error:  # a port that vanishes raises errors of several families
            self._failure = error

    def let_go(self) -> None:
        self._unsent.put(b"")

    def close(self) -> None:
        self.let_go()
        self._port.close()  # which ends a write that waits

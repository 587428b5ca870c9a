"""A serial port, or a pyserial URL."""

import contextlib
import os
import select
import socket
import time
from collections.abc import Callable
from typing import Any

import serial

from gravimeter.errors import SettingsError, quoted
from gravimeter.protocol.endpoints import KEEPALIVE
from gravimeter.service.inbox import Inbox
from gravimeter.service.lines import Splitter
from gravimeter.service.link import TICK, Link
from gravimeter.settings import Service

IDLE = 0.1  # s; a line that starts after so long a pause is whole
CHUNK = 65536


class SerialLink(Link):
    def __init__(self, source: str, settings: Service, tails_can_pass: bool, inbox: Inbox) -> None:
        """`tails_can_pass` says whether the end of a line could be read as a drop."""
        super().__init__(source, inbox)
        self._tails_can_pass = tails_can_pass
        bits, parity, stops = tuple(settings.framing)
        try:
            self._port: Any = serial.serial_for_url(
                source,
                settings.baud,
                int(bits),
                parity,
                int(stops),
                timeout=IDLE,
                exclusive=True,
                do_not_open=True,
            )
        except (ValueError, serial.SerialException) as error:
            raise SettingsError(f"source cannot be {quoted(source)}: {error}") from None
        if source.startswith("socket://"):  # or pyserial discards what is sent upon connecting
            vars(self._port)["reset_input_buffer"] = lambda: None

    def listen(self) -> None:
        with self._port:
            read = self._reader()
            chunk = read(IDLE) if self._tails_can_pass else b""
            splitter = Splitter(may_start_midway=bool(chunk))
            self.went_up()
            try:
                while not self.stopping.is_set():
                    if chunk:
                        lines, damaged = splitter.split(chunk)
                        self.unended = splitter.unended
                        if lines or damaged:
                            self._inbox.put(lines, damaged, sum(map(len, lines)))
                    chunk = read(TICK)
            finally:
                self.unended = b""
                self._inbox.put([], splitter.finish(), 0)

    def _reader(self) -> Callable[[float], bytes]:
        """Read whatever has come. `readline` would cost two system calls a byte."""
        port, connection = self._port, getattr(self._port, "_socket", None)
        if connection:
            _keep_alive(connection)
        if self.source.startswith("socket://"):
            return _when_readable(connection, port._socket.recv)
        if os.name == "posix" and type(port) is serial.Serial:
            descriptor = port.fileno()
            return _when_readable(descriptor, lambda size: os.read(descriptor, size))

        def read(_: float) -> bytes:
            started = time.monotonic()
            chunk: bytes = port.read(port.in_waiting or 1)
            if not chunk and time.monotonic() < started + IDLE / 10:  # or it would spin for ever
                raise serial.SerialException("the port returns nothing, at once")
            return chunk

        return read


def _when_readable(handle: Any, receive: Callable[[int], bytes]) -> Callable[[float], bytes]:
    def read(seconds: float) -> bytes:
        if not select.select([handle], [], [], seconds)[0]:
            return b""
        chunk = receive(CHUNK)
        if not chunk:
            raise serial.SerialException("the other end is gone")
        return chunk

    return read


def _keep_alive(connection: socket.socket) -> None:
    """Or a terminal server that loses power looks like a silent instrument for ever."""
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in zip(
        ("TCP_KEEPIDLE", "TCP_KEEPINTVL", "TCP_KEEPCNT"), KEEPALIVE, strict=True
    ):
        with contextlib.suppress(AttributeError, OSError):  # not every system has each
            connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)

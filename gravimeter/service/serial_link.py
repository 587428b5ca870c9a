"""A link that carries a stream of bytes: a serial device, a terminal server, or a pyserial URL."""

import contextlib
import functools
import re
import sys
import time
from collections.abc import Callable
from urllib.parse import urlsplit

import serial

from gravimeter.errors import SettingsError, quoted
from gravimeter.service.inbox import Inbox
from gravimeter.service.lines import Splitter
from gravimeter.service.link import TICK, Link
from gravimeter.service.ports import BlockingPort, Port, TcpPort
from gravimeter.settings import Service

IDLE = 0.1  # s; a line that starts after so long a pause is whole


class SerialLink(Link):
    can_reply = True

    def __init__(
        self, source: str, settings: Service, discard_first_line: bool, inbox: Inbox
    ) -> None:
        """Set `discard_first_line` if the end of a line could be read as a drop."""
        super().__init__(source, inbox)
        self._discard_first_line = discard_first_line
        self._port: Port | None = None
        try:
            self._open = _opener(source, settings)
        except (ValueError, TypeError, re.error, serial.SerialException) as error:
            raise SettingsError(f"source cannot be {quoted(source)}: {error}") from None

    def send(self, data: bytes) -> None:
        port = self._port
        if port and not port.send(data):
            self.warn("the instrument does not read its replies, so the newest are left out")

    def stop(self) -> None:
        super().stop()
        if port := self._port:
            port.let_go()

    def listen(self) -> None:
        with contextlib.closing(self._open()) as port:
            chunk = _first_bytes(port) if self._discard_first_line else b""
            splitter = Splitter(may_start_midway=bool(chunk))
            self._port = port
            self.went_up()
            try:
                while not self.stopping.is_set():
                    if chunk:
                        lines, damaged = splitter.split(chunk)
                        self.unended = splitter.unended
                        if lines or damaged:
                            self._inbox.put(lines, damaged)
                    chunk = port.read(TICK)
            finally:
                self._port, self.unended = None, b""
                self._inbox.put([], splitter.finish())


def _first_bytes(port: Port) -> bytes:
    """What comes before the link has been idle, and so may be the end of a line."""
    deadline, chunk = time.monotonic() + IDLE, b""
    while not chunk and (left := deadline - time.monotonic()) > 0:
        chunk = port.read(left)
    return chunk


def _opener(source: str, settings: Service) -> Callable[[], Port]:
    """Check the source, and return what opens it."""
    scheme = source.partition("://")[0].lower()
    if scheme == "socket":
        return functools.partial(TcpPort, _address(source))
    if scheme == "rfc2217":
        from gravimeter.service.rfc2217 import Rfc2217Port

        return functools.partial(Rfc2217Port, _address(source), settings)
    try:
        _configured(source, settings)
    except serial.SerialException:
        if scheme != "hwgrep":  # whose adapter may be plugged in later
            raise
    return functools.partial(_open_device, source, settings)


def _address(url: str) -> tuple[str, int]:
    parts = urlsplit(url)
    with contextlib.suppress(ValueError):
        if parts.hostname and parts.port:
            return parts.hostname, parts.port
    raise ValueError(f"write {parts.scheme}://HOST:PORT, with a port from 1 to 65535")


def _configured(source: str, settings: Service) -> serial.Serial:
    """A port that is not yet open. For hwgrep://, this looks for the adapter."""
    bits, parity, stops = tuple(settings.framing)
    port = serial.serial_for_url(
        source,
        baudrate=settings.baud,
        bytesize=int(bits),
        parity=parity,
        stopbits=int(stops),
        timeout=IDLE,
        exclusive=True,
        do_not_open=True,
    )
    port.dtr, port.rts = settings.dtr is not False, settings.rts is not False
    return port


def _open_device(source: str, settings: Service) -> Port:
    port = _configured(source, settings)
    port.open()
    # spy:// and loop:// do their work in `read`, so theirs must be called.
    if sys.platform != "win32" and type(port).read is serial.Serial.read:
        from gravimeter.service.posix_port import PosixPort

        return PosixPort(port, holds_lines=(settings.dtr, settings.rts) != (None, None))
    return BlockingPort(port)

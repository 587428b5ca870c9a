"""A serial device on Linux or macOS. pyserial opens it, and we read and write its descriptor."""

import contextlib
import fcntl
import os
import termios

import serial

from gravimeter.service.ports import CHUNK, PolledPort

INPUT_FLAGS, CONTROL_FLAGS = 0, 2  # places in the list of termios.tcgetattr


class PosixPort(PolledPort):
    def __init__(self, port: serial.Serial, holds_lines: bool) -> None:
        """The port is open. `holds_lines` leaves DTR and RTS as they are when it closes."""
        super().__init__(port.fileno())
        self._port = port
        _keep_others_out(self._descriptor)
        attributes = termios.tcgetattr(self._descriptor)
        if port.parity != serial.PARITY_NONE:  # a byte with the wrong parity then reads as 0
            attributes[INPUT_FLAGS] |= termios.INPCK
            attributes[INPUT_FLAGS] &= ~termios.IGNPAR
        if holds_lines:
            attributes[CONTROL_FLAGS] &= ~termios.HUPCL
        with contextlib.suppress(termios.error):  # a pty has no parity
            termios.tcsetattr(self._descriptor, termios.TCSANOW, attributes)
        with contextlib.suppress(ValueError, NotImplementedError):  # not every driver has it
            port.set_low_latency_mode(True)  # or an FTDI adapter holds bytes back for 16 ms

    def _receive(self) -> bytes:
        return os.read(self._descriptor, CHUNK)

    def _transmit(self, data: bytearray) -> int:
        return os.write(self._descriptor, data)

    def let_go(self) -> None:
        with self._lock, contextlib.suppress(OSError):  # it may have vanished
            if self._is_open:
                fcntl.ioctl(self._descriptor, termios.TIOCNXCL)
        super().let_go()

    def close(self) -> None:
        self.let_go()
        self._port.close()


def _keep_others_out(descriptor: int) -> None:
    """A second reader would take some of the drops. Only root can open the port after this.

    A real port forgets the lock when we end, however we end. A pty does not, so there it would
    shut out our own restart after a crash, unless we are root.
    """
    name = os.ttyname(descriptor)
    fcntl.ioctl(descriptor, termios.TIOCEXCL)
    if name.startswith("/dev/pts/"):
        try:
            os.close(os.open(name, os.O_RDONLY | os.O_NOCTTY))
        except OSError:
            fcntl.ioctl(descriptor, termios.TIOCNXCL)

"""A pseudo-terminal, which a program opens like a serial port. POSIX only."""

import contextlib
import os
import select
import tempfile
import time
import tty
from pathlib import Path

DRAIN = 10.0  # s that unplugging waits for the listener to read what was sent


class PtyLink:
    """The address is a symbolic link, so that it stays the same when the pty is made anew."""

    def __init__(self, path: str, settle: float) -> None:
        self._own_folder = None if path else Path(tempfile.mkdtemp(prefix="gravimeter-"))
        self.address = path or f"{self._own_folder}/port"
        self._settle = settle

    def plug(self) -> None:
        path = Path(self.address)
        if self._own_folder:
            self._own_folder.mkdir(0o700, exist_ok=True)
        if path.is_symlink():
            path.unlink()
        self._master, port = os.openpty()
        tty.setraw(port)  # or it echoes, and rewrites line ends
        path.symlink_to(os.ttyname(port))
        os.close(port)
        os.set_blocking(self._master, False)
        self._poller, self._heard = select.poll(), False
        self._poller.register(self._master, select.POLLOUT)

    def _has_listener(self, wait: int | None = 0) -> bool:
        return not any(events & select.POLLHUP for _, events in self._poller.poll(wait))

    def send(self, line: bytes) -> None:
        while line:
            if not self._has_listener(None):
                self._heard = False
                time.sleep(0.02)
            elif not self._heard:  # opening a port discards what waits in it
                time.sleep(self._settle)
                self._heard = True
            else:
                with contextlib.suppress(BlockingIOError):
                    line = line[os.write(self._master, line) :]

    def offer(self, line: bytes) -> None:
        if self._has_listener():
            with contextlib.suppress(BlockingIOError):
                os.write(self._master, line)

    def receive(self, seconds: float) -> bytes:
        select.select([self._master], [], [], seconds)
        try:
            return os.read(self._master, 4096)
        except BlockingIOError:
            return b""
        except OSError:  # nobody has the port open, and select does not wait for that to change
            time.sleep(min(seconds, 0.02))
            return b""

    def _drain(self) -> None:
        """Closing discards what the listener has not yet read."""
        time.sleep(0.05)
        deadline = time.monotonic() + DRAIN
        with contextlib.suppress(OSError):  # a listener that runs as root has locked the port
            port = os.open(self.address, os.O_RDONLY | os.O_NOCTTY)
            while select.select([port], [], [], 0)[0] and time.monotonic() < deadline:
                time.sleep(0.05)
            os.close(port)

    def unplug(self) -> None:
        if self._has_listener():
            self._drain()
        Path(self.address).unlink(missing_ok=True)
        os.close(self._master)
        if self._own_folder:
            self._own_folder.rmdir()

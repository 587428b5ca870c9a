"""Tell systemd that the service is ready and alive; see sd_notify(3). Elsewhere it does nothing."""

import contextlib
import os
import socket
import sys


def notify(state: str) -> None:
    address = os.environ.get("NOTIFY_SOCKET")
    if address and sys.platform != "win32":
        with (
            contextlib.suppress(OSError),
            socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel,
        ):
            channel.setblocking(False)
            channel.sendto(state.encode(), "\0" + address[1:] if address[0] == "@" else address)

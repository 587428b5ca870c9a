"""An instrument's ZMQ PUB socket."""

import contextlib
import re

import zmq
from zmq.utils.monitor import recv_monitor_message

from gravimeter.parsing.wire import LONGEST_LINE, resembles
from gravimeter.protocol import endpoints
from gravimeter.protocol.endpoints import Socket
from gravimeter.service.inbox import Inbox
from gravimeter.service.link import LONGEST_WAIT, TICK, Link

LARGEST_MESSAGE = 16 << 20  # bytes; ZMQ drops the connection rather than take more
QUEUE = 100_000  # messages that ZMQ holds while the service is busy
BURST = 1000  # lines in one arrival

_NAME = re.compile(rb"[A-Za-z_/][\w./:-]*")  # such as fg5-215, which resembles a line of columns


class ZmqLink(Link):
    def __init__(self, source: str, inbox: Inbox, wire_format: str = "json") -> None:
        super().__init__(source, inbox)
        self._format = wire_format
        self._endpoint = endpoints.parse(source).live

    def listen(self) -> None:
        context: endpoints.Context = zmq.Context()
        try:
            socket = endpoints.new_socket(context, zmq.SUB, self._endpoint)
            socket.rcvhwm, socket.maxmsgsize = QUEUE, LARGEST_MESSAGE
            socket.reconnect_ivl_max = int(1000 * LONGEST_WAIT)
            socket.subscribe(b"")
            events = (
                zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_DISCONNECTED | zmq.EVENT_CONNECT_RETRIED
            )
            monitor = socket.get_monitor_socket(events)
            socket.connect(self._endpoint)
            self._receive(socket, monitor)
        finally:
            context.destroy(0)

    def _receive(self, socket: Socket, monitor: Socket) -> None:
        poller = zmq.Poller()
        poller.register(socket, zmq.POLLIN)
        poller.register(monitor, zmq.POLLIN)
        while not self.stopping.is_set():
            ready = dict(poller.poll(int(1000 * TICK)))
            if socket in ready:
                self._drain(socket)
            event = recv_monitor_message(monitor)["event"] if monitor in ready else None
            if event == zmq.EVENT_HANDSHAKE_SUCCEEDED:
                self.went_up()
            elif event == zmq.EVENT_CONNECT_RETRIED and not self.problem:
                self.went_down(f"nothing publishes at {self.source}")
            elif event == zmq.EVENT_DISCONNECTED:
                while self._drain(socket):
                    pass
                # Start afresh: after too large a message, this socket would stay deaf.
                raise ConnectionError(
                    f"{self.source} closed the connection, or sent no ZMQ message of a usable size"
                )

    def _drain(self, socket: Socket) -> bool:
        """Take each frame of the waiting messages as a line. Return whether there were any."""
        lines: list[bytes] = []
        size, at_start = 0, True  # of a message, where its topic may stand
        with contextlib.suppress(zmq.Again):
            while (len(lines) < BURST and size < LONGEST_LINE) or not at_start:
                frame = socket.recv(zmq.NOBLOCK, copy=False)
                line = frame.buffer[: LONGEST_LINE + 1].tobytes()
                if not (at_start and frame.more and self._is_topic(line)):
                    lines.append(line or b"\0")
                    size += len(lines[-1])
                    at_start = not frame.more
        if lines:
            self._inbox.put(lines, [])
        return bool(lines)

    def _is_topic(self, frame: bytes) -> bool:
        return resembles(frame) != self._format or bool(_NAME.fullmatch(frame))

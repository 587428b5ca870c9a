"""The queue from the link's thread to the service's loop."""

import contextlib
import queue
import threading
import time
from typing import NamedTuple

from gravimeter.service.lines import Damaged

MOST_BYTES = 2 << 20  # beyond this the link waits, and the sender's own buffers fill
OVERHEAD = 200  # bytes that Python takes for an arrival, beside its lines
BATCH_LINES = 2000  # in one commit: enough to share its cost, and few enough to answer soon


class Arrival(NamedTuple):
    received: float
    lines: list[bytes]
    damaged: Damaged
    """What is known not to be a whole line, and why."""


class Inbox:
    def __init__(self) -> None:
        self._queue: queue.SimpleQueue[tuple[Arrival, int] | None] = queue.SimpleQueue()
        self._put = self._taken = 0  # bytes; each count is changed by one thread alone
        self.lines = 0
        """How many have ever been put."""
        self._room = threading.Event()

    def put(self, lines: list[bytes], damaged: Damaged) -> None:
        """This waits while the inbox is full."""
        size = OVERHEAD + sum(map(len, lines)) + sum(len(line) for line, _ in damaged)
        self._put += size
        self.lines += len(lines)
        self._queue.put((Arrival(time.time(), lines, damaged), size))
        while self._put - self._taken > MOST_BYTES:
            self._room.clear()
            self._room.wait(0.1)

    def wake(self) -> None:
        """End a wait in `take`. Safe in a signal handler."""
        self._queue.put(None)

    def take(self, seconds: float) -> Arrival | None:
        """What is waiting, as one arrival, so that it is stored in one commit."""
        joined = None
        with contextlib.suppress(queue.Empty):
            item = self._queue.get(timeout=max(seconds, 0))
            while True:
                if item:
                    arrival, size = item
                    self._taken += size
                    if joined:
                        joined.lines.extend(arrival.lines)
                        joined.damaged.extend(arrival.damaged)
                    joined = joined or arrival
                if self._queue.empty() or (joined and len(joined.lines) >= BATCH_LINES):
                    break
                item = self._queue.get()
        if not self._room.is_set():
            self._room.set()
        return joined

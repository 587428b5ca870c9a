"""What is known of a running service. The terminal view and the live page share it."""

import time
from collections import deque
from collections.abc import Generator

from gravimeter.client.feed import Feed
from gravimeter.errors import StoreChanged
from gravimeter.protocol.messages import DropMessage, GroupMessage, Message, Status
from gravimeter.views.live.banner import Banner, gone, judge, waiting

RECENT_GROUPS = 200
GONE = 3.0  # s without a status, which is sent every second


class Board:
    def __init__(self, endpoint: str, keys: str | None) -> None:
        self.endpoint, self.keys = endpoint, keys
        self.status: Status | None = None
        self.groups: deque[GroupMessage] = deque(maxlen=RECENT_GROUPS)
        self.provisional: dict[int, dict[int, DropMessage]] = {}
        """The drops of the groups that are not stored yet, by their `seq` and `place`."""
        self.changes = 0
        """Counts the changes to the groups and drops."""
        self._heard = time.monotonic()

    def follow(self, history: int, with_drops: bool) -> Generator[list[Message], None, None]:
        """Keep up to date for ever. Yields what came, at least four times a second."""
        topics = [b"group", b"drop"] if with_drops else [b"group"]
        while True:
            try:
                with Feed(self.endpoint, topics, -history, key_folder=self.keys) as feed:
                    while True:
                        messages = feed.poll(0.25)
                        for message in messages:
                            self._take(message)
                        yield messages
            except StoreChanged:
                self.groups.clear()
                self.provisional.clear()
                self.changes += 1

    def _take(self, message: Message) -> None:
        self._heard = time.monotonic()
        if isinstance(message, Status):
            if self.status and message.uptime < self.status.uptime:
                self.provisional.clear()  # after a restart, drops that were not stored are gone
                self.changes += 1
            self.status = message
            return
        if isinstance(message, GroupMessage):
            self._take_group(message)
        elif message.seq and message.place:
            self.provisional.setdefault(message.seq, {})[message.place] = message
            self.provisional.pop(message.seq - RECENT_GROUPS, None)
        self.changes += 1

    def _take_group(self, group: GroupMessage) -> None:
        if group.seq is not None:
            while self.groups and not self.groups[-1].stored:
                self.groups.pop()  # they all come again, with their numbers
            for seq in list(self.provisional):  # a copy, since the page's thread adds to it
                if seq <= group.seq:
                    del self.provisional[seq]
        self.groups.append(group)

    @property
    def is_current(self) -> bool:
        return time.monotonic() < self._heard + GONE

    def banner(self) -> Banner:
        if not self.is_current:
            return gone(self.endpoint, time.monotonic() - self._heard)
        return judge(self.status) if self.status else waiting(self.endpoint)

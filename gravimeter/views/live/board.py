"""What an operator sees of a running service. The terminal view and the live page share it."""

import itertools
import time
from collections import deque
from collections.abc import Generator
from typing import NamedTuple

from gravimeter.client.feed import Feed
from gravimeter.errors import StoreChanged
from gravimeter.protocol.messages import DropMessage, GroupMessage, Message, Status
from gravimeter.views.text.formatting import counted, duration

RECENT_GROUPS, RECENT_DROPS = 200, 1000
GONE = 3.0  # s without a status
OVERDUE = 5.0  # usual intervals without a drop, while a group is open


class Banner(NamedTuple):
    level: str
    """ok, warning or alarm"""
    text: str


class Board:
    def __init__(self, endpoint: str, keys: str | None) -> None:
        self.endpoint, self._keys = endpoint, keys
        self.status: Status | None = None
        self.groups: deque[GroupMessage] = deque(maxlen=RECENT_GROUPS)
        self.drops: deque[DropMessage] = deque(maxlen=RECENT_DROPS)
        self.changes = 0
        """Counts the changes to the groups and drops."""
        self._arrivals: deque[float] = deque(maxlen=10)
        self._heard = time.monotonic()

    def follow(self, history: int, with_drops: bool) -> Generator[list[Message], None, None]:
        """Keep up to date for ever. Yields what came, at least four times a second."""
        while True:
            try:
                with Feed(
                    self.endpoint,
                    [b"group", b"drop"][: 1 + with_drops],
                    -history,
                    key_folder=self._keys,
                ) as feed:
                    while True:
                        messages = feed.poll(0.25)
                        for message in messages:
                            self._take(message)
                        yield messages
            except StoreChanged:
                self.groups.clear()
                self.drops.clear()
                self.changes += 1

    def _take(self, message: Message) -> None:
        self._heard = time.monotonic()
        if isinstance(message, Status):
            self.status = message
            return
        self.changes += 1
        if isinstance(message, DropMessage):
            self.drops.append(message)
            self._arrivals.append(self._heard)
            return
        while message.stored and self.groups and not self.groups[-1].stored:
            self.groups.pop()  # they all come again, with their numbers
        self.groups.append(message)

    def banner(self) -> Banner:
        status, quiet = self.status, time.monotonic() - self._heard
        if quiet > GONE:
            return Banner(
                "alarm", f"The service is gone: no word from {self.endpoint} for {duration(quiet)}"
            )
        if not status:
            return Banner("warning", f"Waiting for the service at {self.endpoint}")
        return judge(status, self._overdue_after())

    def _overdue_after(self) -> float | None:
        arrivals = list(self._arrivals)
        intervals = sorted(later - earlier for earlier, later in itertools.pairwise(arrivals))
        return max(OVERDUE * intervals[len(intervals) // 2], 5.0) if intervals else None


def judge(status: Status, overdue_after: float | None = None) -> Banner:
    age = status.last_drop_age
    if not status.stored:
        return Banner("alarm", status.problem or "NOT STORING")
    if status.link != "up":
        return Banner("alarm", f"The link is down: {status.problem or status.source}")
    if status.problem:
        return Banner("warning", status.problem[0].upper() + status.problem[1:])
    if status.silent or (status.open_drops and age and overdue_after and age > overdue_after):
        return Banner(
            "warning",
            "The instrument is silent" + (f": no drop for {duration(age)}" if age else ""),
        )
    if not status.ready:
        return Banner("warning", "Starting: drops are stored while the kernel loads")
    if age is None:
        return Banner("ok", "The link is up; waiting for the first drop")
    return Banner(
        "ok",
        "Measuring" if status.open_drops or age < 5 else f"Between groups, for {duration(age)}",
    )


def status_facts(status: Status) -> list[tuple[str, str]]:
    age, progress = status.last_drop_age, "none"
    if status.open_drops:
        number = "" if status.open_group is None else f"group {status.open_group}: "
        progress = f"{number}{status.open_drops}" + (
            f" of {status.open_size} drops" if status.open_size else " drops"
        )
    return [
        *([("Station", status.station)] if status.station else []),
        ("Link", f"{status.link}, {status.source}"),
        ("Last drop", "none since the start" if age is None else f"{duration(age)} ago"),
        ("Open group", progress),
        ("Stored", f"{counted(status.seq, 'group')}; the method is {status.method}"),
        (
            "Since the start",
            f"{counted(status.drops, 'drop')}, {counted(status.bad_lines, 'bad line')},"
            f" {status.missed:,} missed, {status.repeated:,} repeated",
        ),
    ]

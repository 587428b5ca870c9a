"""From the link's lines to entries for the store, with counts."""

import abc
import time
from collections.abc import Iterator

import numpy as np

from gravimeter.core.origin import Origin
from gravimeter.errors import ServiceError
from gravimeter.parsing import wire
from gravimeter.parsing.requirements import RECENT
from gravimeter.parsing.times import Clock
from gravimeter.service.advice import Advisor
from gravimeter.service.conditions import NO_ORIGIN
from gravimeter.service.inbox import Arrival, Inbox
from gravimeter.service.lines import Damaged
from gravimeter.service.link import Link
from gravimeter.service.serial_link import SerialLink
from gravimeter.service.zmq_link import ZmqLink
from gravimeter.settings import Settings
from gravimeter.store.journal import Journal
from gravimeter.store.rows import BadLine, Entry
from gravimeter_kernels.codes import NONE
from gravimeter_kernels.epoch import EARLIEST
from gravimeter_kernels.records import Drops

LONGEST_BAD_LINE, LONGEST_REASON = 4096, 200  # what is stored of them


class Intake(abc.ABC):
    """What the service's loop knows of its source. Making one opens nothing."""

    link: Link
    advisor: Advisor
    format: str | None
    is_live = True
    """Whether drops arrive as they are measured. A file may be old, or be written in bursts."""

    def __init__(self) -> None:
        self.drops = self.bad_lines = 0
        self.last_drop: float | None = None
        """When it came, on the monotonic clock."""

    @abc.abstractmethod
    def start(self, journal: Journal) -> None:
        """Go on from what the store has."""

    @abc.abstractmethod
    def take(self, seconds: float) -> Iterator[tuple[Origin, Entry]]:
        """What has arrived, waiting up to so long for it."""

    def refuse(self, reason: str) -> None:
        """What `take` gave last does not fit the settings. Only a file's origin can cause that."""
        raise ServiceError(reason)

    def _entry(self, drops: Drops, lines: list[bytes], damaged: Damaged, received: float) -> Entry:
        self.advisor.see(drops, damaged, received)
        self.drops, self.bad_lines = self.drops + len(lines), self.bad_lines + len(damaged)
        if lines:
            self.last_drop = time.monotonic()
        bad_lines = [
            BadLine(received, reason[:LONGEST_REASON], line[:LONGEST_BAD_LINE])
            for line, reason in damaged
        ]
        return Entry(received, drops, lines, bad_lines=bad_lines)


class LinkIntake(Intake):
    def __init__(self, source: str, settings: Settings, inbox: Inbox) -> None:
        super().__init__()
        options, needs_time = settings.input, settings.station.needs_time
        is_zmq = source.startswith(("tcp://", "ipc://"))
        usual = "columns" if options.columns else "json" if is_zmq else "frame"
        self.format = name = options.format or usual
        self.advisor = Advisor(name, not is_zmq)
        clock = Clock(
            options.time_zone, options.date_order, needs_time, self.advisor.object_to_time
        )
        self._decoder, self._inbox = wire.Decoder(name, options, clock), inbox
        self._stamps = name == "columns"
        self.link = (
            ZmqLink(source, inbox, name)
            if is_zmq
            else SerialLink(source, settings.service, name == "columns", inbox)
        )

    def start(self, journal: Journal) -> None:
        if self._decoder.conditions:  # one may compare with the median of recent drops
            last = journal.last_row
            self._decoder.decode(journal.store.lines(last - 2 * RECENT, last)[-RECENT:])
        self.link.start()

    def take(self, seconds: float) -> Iterator[tuple[Origin, Entry]]:
        if arrival := self._inbox.take(seconds):
            yield NO_ORIGIN, self.decode(arrival)

    def decode(self, arrival: Arrival) -> Entry:
        decoded = self._decoder.decode(arrival.lines)
        damaged = arrival.damaged + [(bad.line, bad.reason) for bad in decoded.bad]
        entry = self._entry(decoded.drops, decoded.lines, damaged, arrival.received)
        if decoded.doubts:
            self.advisor.see_doubts(decoded.doubts)
        if self._stamps:
            self._stamp(decoded.drops, arrival.received)
        return entry

    def _stamp(self, drops: Drops, received: float) -> None:
        """Until one shows a date, lines without a number get the time they arrived."""
        self._stamps = not (drops["time"] >= EARLIEST).any()
        bare = (drops["drop"] == NONE) & self._stamps
        drops["time"][bare] = received + 1e-6 * np.flatnonzero(bare)

"""From the link's lines to drops, with counts, and advice when the settings look wrong."""

import logging
import math
import time
from collections import deque

import numpy as np

from gravimeter.core.drops import Drops
from gravimeter.core.results import EARLIEST, moment
from gravimeter.errors import quoted
from gravimeter.parsing import units, wire
from gravimeter.parsing.times import Clock
from gravimeter.service.inbox import Arrival
from gravimeter.settings import Settings
from gravimeter.store.writing import LONGEST_KEPT
from kernels.codes import NONE

QUIET = 600.0  # s between log lines on one topic
PATIENCE = 3.0  # s that the first line may take to end
CLOCK_ERROR = 120.0  # s, in which the tide can change by 2 µGal

log = logging.getLogger(__name__)


class Intake:
    def __init__(self, settings: Settings, is_serial: bool) -> None:
        options = settings.input
        self.format = options.format or (
            "columns" if options.columns else "frame" if is_serial else "json"
        )
        clock = Clock(
            options.time_zone, options.date_order, settings.station.tide, self._object_to_time
        )
        self._decoder, self._is_serial = wire.Decoder(self.format, options, clock), is_serial
        self.drops = self.bad_lines = 0
        self._bad_in_a_row, self._last_bad = 0, (b"", "")
        self._unended_since = math.inf
        self._stamps, self._has_tide = self.format == "columns", settings.station.tide
        self._recent: deque[tuple[Drops, float]] = deque(maxlen=5)
        self._objection: str | None = None
        self._said: dict[str, float] = {}

    def decode(self, arrival: Arrival) -> tuple[Drops, list[bytes], list[tuple[float, str, bytes]]]:
        """The drops, their lines, and the bad lines as the store takes them."""
        drops, lines, bad = self._decoder.decode(arrival.lines)
        if lines:
            self._recent.append((drops, arrival.received))
            if self._stamps:
                self._stamp(drops, arrival.received)
        self.drops += len(lines)
        damaged = arrival.damaged + [(line, reason) for _, line, reason in bad]
        self._bad_in_a_row = 0 if lines else self._bad_in_a_row + len(damaged)
        if damaged:
            self.bad_lines += len(damaged)
            line, reason = self._last_bad = damaged[-1]
            self._say("line", f"skipped {quoted(line)}: {reason} ({self.bad_lines} bad so far)")
        return (
            drops,
            lines,
            [(arrival.received, reason[:200], line[:LONGEST_KEPT]) for line, reason in damaged],
        )

    def advice(self, unended: bytes) -> str | None:
        """What the operator should change, if anything. `unended` has no line end yet."""
        now = time.monotonic()
        self._unended_since = (
            min(self._unended_since, now) if unended and not self.drops else math.inf
        )
        if self._bad_in_a_row >= (20 if self.drops else 2):
            line, reason = self._last_bad
        elif now > self._unended_since + PATIENCE:
            line, reason = unended, "it has no line end"
        else:
            return self._doubt()
        advice = (
            f"nothing that arrives is a valid drop in the format {self.format}."
            f" It saw {quoted(line)}: {reason}. {self._remedy(line)}"
        )
        self._say("advice", advice)
        return advice

    def _remedy(self, line: bytes) -> str:
        seeming = wire.resembles(line)
        if (
            seeming is None
            and not (line.isascii() and line.decode().isprintable())
            and self._is_serial
        ):
            return "That is not text: check --baud and --framing"
        if seeming == self.format == "columns":
            return "Check --columns and --separator"
        if seeming == "columns":
            return "Set --format columns, and name them with --columns, --separator and --unit"
        if seeming and seeming != self.format:
            return f"Set --format {seeming}"
        return "Check --format, and what the instrument sends"

    def _doubt(self) -> str | None:
        """About the latest drops, which are valid but may not mean what they are taken for."""
        if not self._recent:
            return None
        latest, received = self._recent[-1]
        values = [value for drops, _ in self._recent for value in drops["gravity"][-5:].tolist()]
        doubt, time_ = units.doubt(values), latest["time"][-1]
        if self._objection and (self._stamps or not time_ >= EARLIEST):
            doubt = doubt or self._objection
        elif self._has_tide and time_ >= EARLIEST and abs(time_ - received) > CLOCK_ERROR:
            doubt = doubt or (
                f"the tide is taken for the instrument's time, {moment(time_):%Y-%m-%d %H:%M} UTC,"
                " which is not this PC's: check both clocks, and --time-zone"
            )
        if doubt:
            self._say("doubt", doubt)
        return doubt

    def _object_to_time(self, message: str) -> None:
        self._objection = f"{message}. Until then, such times are not used"

    def _stamp(self, drops: Drops, received: float) -> None:
        """Until one shows a date, lines without a number get the time they arrived."""
        self._stamps = not (drops["time"] >= EARLIEST).any()
        bare = (drops["drop"] == NONE) & self._stamps
        drops["time"][bare] = received + 1e-6 * np.flatnonzero(bare)

    def _say(self, topic: str, message: str) -> None:
        if time.monotonic() > self._said.get(topic, -math.inf) + QUIET:
            self._said[topic] = time.monotonic()
            log.warning("%s", message)

"""Tell the operator when what arrives does not fit the settings."""

import logging
import math
import time
from collections import Counter, deque

from gravimeter.core.results import moment
from gravimeter.errors import quoted
from gravimeter.parsing import units, wire
from gravimeter.service.lines import Damaged
from gravimeter_kernels.epoch import EARLIEST
from gravimeter_kernels.records import Drops

QUIET = 600.0  # s between log lines on one topic
PATIENCE = 3.0  # s that the first line may take to end
CLOCK_ERROR = 120.0  # s, in which the tide can change by 2 µGal
GOOD_AGAIN = 20  # drops with a date, after which a time that was not understood is forgotten
MOST_NOTES = 10  # the latest are kept

log = logging.getLogger(__name__)


def as_text(message: str) -> str:
    """A file's name may hold bytes that are no UTF-8, which JSON cannot carry."""
    return message.encode(errors="backslashreplace").decode()


class Voice:
    """Logs what lasts, but not again and again. Each method returns its message."""

    def __init__(self) -> None:
        self._said: dict[str, float] = {}

    def may_say(self, topic: str, quiet: float = QUIET) -> bool:
        return topic not in self._said or time.monotonic() >= self._said[topic] + quiet

    def say(
        self, topic: str, message: str, quiet: float = QUIET, level: int = logging.WARNING
    ) -> str:
        if self.may_say(topic, quiet):
            self._said[topic] = time.monotonic()
            log.log(level, "%s", message)
        return message

    def alarm(self, topic: str, message: str, quiet: float) -> str:
        return self.say(topic, message, quiet, logging.ERROR)

    def forget(self, topic: str) -> None:
        self._said.pop(topic, None)


class Advisor:
    def __init__(self, wire_format: str, is_serial: bool) -> None:
        self._format, self._is_serial = wire_format, is_serial
        self._recent: deque[tuple[Drops, float]] = deque(maxlen=5)
        self._bad_in_a_row, self._last_bad = 0, (b"", "")
        self._unended_since = math.inf
        self._objection, self._dated_since = "", 0
        self._say, self._doubts = Voice().say, Counter[str]()
        self.notes: dict[str, str] = {}
        """What the operator should know about the input, by topic."""

    def see(self, drops: Drops, damaged: Damaged, received: float) -> None:
        """One arrival, before any drop is stamped with the time it came."""
        self._bad_in_a_row = 0 if len(drops) else self._bad_in_a_row + len(damaged)
        if len(drops):
            self._recent.append((drops, received))
        if self._objection:
            self._dated_since += int((drops["time"] >= EARLIEST).sum())
        if damaged:
            line, reason = self._last_bad = damaged[-1]
            self._say("line", f"skipped {quoted(line)}: {reason}")

    def see_doubts(self, doubts: list[wire.Doubt]) -> None:
        for doubt in doubts:
            self._doubts[doubt.field] += 1
        for doubt in {doubt.field: doubt for doubt in doubts}.values():
            self.notes[doubt.field] = self._say(
                doubt.field,
                f"{self._doubts[doubt.field]} drops were used without their {doubt.field}."
                f" The last was {quoted(doubt.line)}: {doubt.reason}",
            )

    def note(self, note: str) -> None:
        log.warning("%s", note)
        self.notes[note] = note
        if len(self.notes) > MOST_NOTES:
            del self.notes[next(iter(self.notes))]

    def object_to_time(self, message: str) -> None:
        self._objection, self._dated_since = f"{message}. Until then, such times are not used", 0

    def about_lines(self, unended: bytes) -> str | None:
        """What to change if nothing valid arrives. `unended` has no line end yet."""
        now, is_first = time.monotonic(), unended and not self._recent
        self._unended_since = min(self._unended_since, now) if is_first else math.inf
        if self._bad_in_a_row >= (20 if self._recent else 2):
            line, reason = self._last_bad
        elif now > self._unended_since + PATIENCE:
            line, reason = unended, "it has no line end"
        else:
            return None
        return self._say(
            "lines",
            f"nothing that arrives is a valid drop in the format {self._format}."
            f" It saw {quoted(line)}: {reason}. {self._remedy(line)}",
        )

    def _remedy(self, line: bytes) -> str:
        seeming, is_text = wire.resembles(line), line.isascii() and line.decode().isprintable()
        if self._is_serial and not seeming and not is_text:
            return "That is not text: check --baud and --framing"
        if seeming == self._format == "columns":
            return "Check --columns and --separator"
        if seeming == "columns":
            return "Set --format columns, and name them with --columns, --separator and --unit"
        if seeming and seeming != self._format:
            return f"Set --format {seeming}"
        return "Check --format, and what the instrument sends"

    def about_drops(self, needs_time: bool) -> str | None:
        """The latest are valid, but may not mean what they are taken for."""
        doubt = self._doubt(needs_time)
        return doubt and self._say("drops", doubt)

    def _doubt(self, needs_time: bool) -> str | None:
        if not self._recent:
            return None
        if self._objection and self._dated_since < GOOD_AGAIN:
            return self._objection
        latest, received = self._recent[-1]
        measured = latest["time"][-1]
        if needs_time and measured >= EARLIEST and abs(measured - received) > CLOCK_ERROR:
            return (
                f"the tide uses the instrument's time, {moment(measured):%Y-%m-%d %H:%M} UTC,"
                " which is not this PC's: check both clocks, and --time-zone"
            )
        return units.doubt([value for drops, _ in self._recent for value in drops["gravity"][-5:]])

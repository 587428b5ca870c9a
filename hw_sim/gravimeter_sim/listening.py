"""Firmware that listens to the service's $ACK and $GRP frames, as docs/firmware.md describes."""

import logging
import math
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from gravimeter_sim.firmware import Drop, Printer, reply_in
from gravimeter_sim.itinerary import Occupation
from gravimeter_sim.links import TwoWayLink
from gravimeter_sim.measuring import Measured
from gravimeter_sim.noise import LineNoise
from gravimeter_sim.truth import Truth

MOST_TRIES = 3  # measurements under one drop number
BUFFER = 100_000  # drops; measuring waits while so many are unacknowledged
UNANSWERED = 20  # transmissions of one frame, after which the operator gets a hint

log = logging.getLogger(__name__)


def spare_drops(size: int) -> int:
    """The time that a group leaves for measuring again. The presets' pauses hold a fifth."""
    return max(size // 5, MOST_TRIES - 1)


@dataclass
class Listener:
    link: TwoWayLink
    """It must be plugged, and is left so."""
    printer: Printer
    noise: LineNoise
    speed: float
    """Times real time; 0 to measure each drop as soon as the one before is acknowledged."""
    truth: Truth | None
    size: int
    """Of a group, which must be measured with `spare_drops` more."""
    patience: float = 0.25
    """The seconds after which a frame without an answer is sent again."""

    _buffer: deque[Drop] = field(default_factory=deque)
    _transmissions: int = 0  # of the buffer's first frame
    _next_transmission: float = -math.inf
    _unended: bytes = b""
    _origin: float | None = None
    _is_rejected: bool = False  # the drop that was measured last
    _closed: str = ""  # the group in the latest $GRP
    _is_reached: bool = False

    def run(self, occupation: Occupation) -> None:
        """Return once the service has every drop that was measured."""
        self._is_reached = False
        for group in occupation.groups:
            self._wait_for(group.times[0])
            if self._is_reached:
                log.info("the target uncertainty is reached")
                break
            self._measure(occupation, group)
        self._talk_until(lambda: not self._buffer)

    def _measure(self, occupation: Occupation, group: Measured) -> None:
        number, tries, spare = 1, 0, len(group.times) - self.size
        self._closed, interval = "", group.times[1] - group.times[0]
        for sample in group.samples():
            self._talk_until(lambda: len(self._buffer) < BUFFER)
            if self.truth:
                self.truth.note(occupation, group.number, number, sample, "")
            reading = sample.time, sample.gravity, sample.pressure, occupation.station
            self._buffer.append(Drop(group.number, number, self.size, *reading))
            self._is_rejected, tries = False, tries + 1
            if self.speed and self._origin is None:  # the clock starts with the first answer
                self._talk_until(lambda: not self._buffer)
                self._origin = time.monotonic() - sample.seconds / self.speed
            self._wait_for(sample.seconds + interval)
            if self._is_rejected and tries < MOST_TRIES and spare:
                spare -= 1
            elif number < self.size:
                number, tries = number + 1, 0
            else:
                break
        if not self.speed:  # there is no pause between groups in which $GRP could come
            deadline = time.monotonic() + self.patience
            self._talk_until(lambda: self._closed == str(group.number), deadline)

    def _wait_for(self, seconds: float) -> None:
        """Until the instrument's clock shows this time, whether or not the service answers."""
        if self._origin is None:
            self._talk_until(lambda: not self._buffer)
        else:
            self._talk_until(lambda: False, self._origin + seconds / self.speed)

    def _talk_until(self, is_done: Callable[[], bool], deadline: float = math.inf) -> None:
        while not is_done():
            now = time.monotonic()
            if self._buffer and now >= self._next_transmission:
                self._transmit()
            soon = self._next_transmission if self._buffer else now + self.patience
            wait = max(min(soon, deadline) - time.monotonic(), 0)
            *lines, self._unended = (self._unended + self.link.receive(wait)).split(b"\n")
            for line in filter(None, map(bytes.strip, lines)):
                self._obey(reply_in(self.noise.damaged(line, self.noise.choose_damage())))
            if time.monotonic() >= deadline:
                return

    def _transmit(self) -> None:
        line = self.printer(self._buffer[0]).encode()
        self.noise.transmit(line, self.noise.choose(), self.link, self.link.offer)
        self._transmissions += 1
        self._next_transmission = time.monotonic() + self.patience
        if self._transmissions == UNANSWERED:
            log.warning("no $ACK comes: is the service running, with --reply?")

    def _obey(self, reply: list[str]) -> None:
        match reply:
            case ["ACK", group, drop, verdict] if self._is_first(group, drop):
                self._buffer.popleft()
                # A frame that was sent twice may be answered twice. The second answer would pass
                # for that of the new measurement, which has the same numbers.
                is_clear = self._transmissions == 1 and not self._buffer
                self._is_rejected = verdict == "R" and is_clear
                self._transmissions, self._next_transmission = 0, -math.inf
            case ["GRP", group, _, _, _, _, reached]:
                self._closed, self._is_reached = group, reached == "1"

    def _is_first(self, group: str, drop: str) -> bool:
        """Whether these are the numbers of the frame that waits for its answer."""
        if not self._transmissions:
            return False
        return (group, drop) == (str(self._buffer[0].group), str(self._buffer[0].drop))

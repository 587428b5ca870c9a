"""Firmware that only talks: it sends each drop once, at the instrument's pace."""

import time
from dataclasses import dataclass

from gravimeter_sim.firmware import Drop, Printer
from gravimeter_sim.itinerary import Occupation
from gravimeter_sim.links import Link
from gravimeter_sim.noise import LineNoise
from gravimeter_sim.truth import Truth

SLACK = 0.2  # s; a line that takes longer to send has waited for the link


@dataclass
class Transmitter:
    link: Link
    """It must be plugged, and is left so."""
    printer: Printer
    noise: LineNoise
    speed: float
    """Times real time; 0 for as fast as the link takes."""
    truth: Truth | None
    numbered: bool
    _origin: float | None = None

    def run(self, occupation: Occupation) -> None:
        for group in occupation.groups:
            size = len(group.times)
            for number, sample in enumerate(group.samples(), 1):
                fault = self.noise.choose()
                if self.truth:
                    self.truth.note(occupation, group.number, number, sample, fault)
                reading = sample.time, sample.gravity, sample.pressure, occupation.station
                drop = (
                    Drop(group.number, number, size, *reading)
                    if self.numbered
                    else Drop(None, None, None, *reading)
                )
                self._send_on_time(self.printer(drop).encode(), fault, sample.seconds)

    def _send_on_time(self, line: bytes, fault: str, when: float) -> None:
        if self.speed and self._origin is not None:
            time.sleep(max(self._origin + when / self.speed - time.monotonic(), 0))
        self.noise.transmit(line, fault, self.link, self.link.send)
        if self.speed:  # the clock starts with the first line, and waits with the link
            late = time.monotonic() - when / self.speed
            if self._origin is None or late > self._origin + SLACK:
                self._origin = late

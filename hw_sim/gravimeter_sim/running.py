"""Send measurements down a link, at the instrument's pace, with the link's own faults."""

import random
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TextIO

from gravimeter_sim.firmware import Drop, drops_of
from gravimeter_sim.links import Link
from gravimeter_sim.measuring import Measured

TRUTH_HEADER = "group,drop,time,gravity,truth,fault,link_fault\n"


@dataclass(frozen=True)
class LinkFaults:
    """Each is a chance for one line."""

    garbage: float = 0.0
    """Noise comes before it."""
    cuts: float = 0.0
    """It loses its end."""
    silences: float = 0.0
    """It and the next 5 to 50 are never sent."""
    unplugs: float = 0.0
    """The link goes away before it, for a second if the pace is kept."""


@dataclass
class Transmitter:
    link: Link
    printer: Callable[[Drop], str]
    faults: LinkFaults
    speed: float
    """Times real time; 0 for as fast as the link takes."""
    seed: int

    def run(self, groups: Iterable[Measured], numbered: bool, truth: TextIO | None) -> None:
        """The link must be plugged, and is left so."""
        self._random, self._silent_for = random.Random(self.seed), 0
        self._origin: float | None = None
        if truth:
            truth.write(TRUTH_HEADER)
        for group in groups:
            drops = zip(
                drops_of(group, numbered),
                group.times.tolist(),
                group.truth.tolist(),
                group.faults,
                strict=True,
            )
            for number, (drop, when, true, fault) in enumerate(drops, 1):
                link_fault = self._choose_fault()
                if truth:
                    truth.write(
                        f"{group.number},{number},{drop.time},{drop.gravity:.3f},{true:.3f},{fault},{link_fault}\n"
                    )
                    if self.speed:
                        truth.flush()
                self._send_on_time(self.printer(drop).encode(), link_fault, when)

    def _choose_fault(self) -> str:
        chance, faults = self._random.random, self.faults
        if chance() < faults.silences and not self._silent_for:
            self._silent_for = self._random.randint(6, 51)
        if self._silent_for:
            self._silent_for -= 1
            return "silence"
        if chance() < faults.unplugs:
            return "unplug"
        return "cut" if chance() < faults.cuts else "garbage" if chance() < faults.garbage else ""

    def _send_on_time(self, line: bytes, fault: str, when: float) -> None:
        if self.speed and self._origin is not None:
            time.sleep(max(self._origin + when / self.speed - time.monotonic(), 0))
        if fault == "unplug":
            self.link.unplug()
            try:
                time.sleep(1 if self.speed else 0)
            finally:
                self.link.plug()
        elif fault == "garbage":
            self.link.send(self._random.randbytes(self._random.randint(1, 40)) + b"\xff\r\n")
        elif fault == "cut":
            line = line[: self._random.randrange(1, len(line))]
        if fault != "silence":
            self.link.send(line + b"\r\n")
        if self.speed:  # the clock starts with the first line, and waits with the link
            late = time.monotonic() - when / self.speed
            self._origin = (
                late if self._origin is None or late > self._origin + 0.2 else self._origin
            )

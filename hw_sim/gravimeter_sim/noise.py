"""What goes wrong on the link."""

import random
import time
from collections.abc import Callable
from dataclasses import dataclass

from gravimeter_sim.links import Link


@dataclass(frozen=True)
class LinkFaults:
    """Each is a chance for one line."""

    garbage: float = 0.0
    """Noise comes before it."""
    cuts: float = 0.0
    """It loses its end."""
    flips: float = 0.0
    """One of its bits is wrong."""
    silences: float = 0.0
    """It and the next 5 to 50 are never sent."""
    unplugs: float = 0.0
    """The link goes away before it."""


class LineNoise:
    def __init__(self, faults: LinkFaults, seed: int, unplugged_for: float) -> None:
        self._faults, self._unplugged_for = faults, unplugged_for
        self._random, self._silent_for = random.Random(seed), 0

    def choose(self) -> str:
        """The next line's fault, or an empty name."""
        chance, faults = self._random.random, self._faults
        if chance() < faults.silences and not self._silent_for:
            self._silent_for = self._random.randint(6, 51)
        if self._silent_for:
            self._silent_for -= 1
            return "silence"
        return "unplug" if chance() < faults.unplugs else self.choose_damage()

    def choose_damage(self) -> str:
        chance, faults = self._random.random, self._faults
        if faults.flips and chance() < faults.flips:
            return "flip"
        return "cut" if chance() < faults.cuts else "garbage" if chance() < faults.garbage else ""

    def damaged(self, line: bytes, fault: str) -> bytes:
        if fault == "cut":
            return line[: self._random.randrange(1, max(len(line), 2))]
        if fault == "flip":
            bit = 1 << self._random.randrange(8 * len(line))
            return (int.from_bytes(line) ^ bit).to_bytes(len(line))
        return line

    def transmit(self, line: bytes, fault: str, link: Link, send: Callable[[bytes], None]) -> None:
        if fault == "unplug":
            link.unplug()
            try:
                time.sleep(self._unplugged_for)
            finally:
                link.plug()
        elif fault == "garbage":
            send(self._random.randbytes(self._random.randint(1, 40)) + b"\xff\r\n")
        if fault != "silence":
            send(self.damaged(line, fault) + b"\r\n")

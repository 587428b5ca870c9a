"""From the link's lines to drops, with counts."""

import numpy as np

from gravimeter.core.results import EARLIEST
from gravimeter.parsing import wire
from gravimeter.parsing.times import Clock
from gravimeter.service.advice import Advisor
from gravimeter.service.inbox import Arrival
from gravimeter.settings import Settings
from gravimeter.store.writing import LONGEST_KEPT
from gravimeter_kernels.codes import NONE
from gravimeter_kernels.records import Drops


class Intake:
    def __init__(self, settings: Settings, is_serial: bool) -> None:
        options, tide = settings.input, settings.station.tide
        usual = "columns" if options.columns else "frame" if is_serial else "json"
        self.format = options.format or usual
        self.advisor = Advisor(self.format, is_serial, tide)
        clock = Clock(options.time_zone, options.date_order, tide, self.advisor.object_to_time)
        self._decoder = wire.Decoder(self.format, options, clock)
        self._stamps = self.format == "columns"
        self.drops = self.bad_lines = 0

    def decode(self, arrival: Arrival) -> tuple[Drops, list[bytes], list[tuple[float, str, bytes]]]:
        """The drops, their lines, and the bad lines as the store takes them."""
        drops, lines, bad = self._decoder.decode(arrival.lines)
        damaged = arrival.damaged + [(line, reason) for _, line, reason in bad]
        self.advisor.see(drops, damaged, arrival.received)
        if self._stamps:
            self._stamp(drops, arrival.received)
        self.drops, self.bad_lines = self.drops + len(lines), self.bad_lines + len(damaged)
        kept = [(arrival.received, reason[:200], line[:LONGEST_KEPT]) for line, reason in damaged]
        return drops, lines, kept

    def _stamp(self, drops: Drops, received: float) -> None:
        """Until one shows a date, lines without a number get the time they arrived."""
        self._stamps = not (drops["time"] >= EARLIEST).any()
        bare = (drops["drop"] == NONE) & self._stamps
        drops["time"][bare] = received + 1e-6 * np.flatnonzero(bare)

"""The instruments that can be simulated. Sizes are in µGal, times in seconds."""

from dataclasses import dataclass

FILE_START = "2018-02-22T04:00:00Z"  # fixed, so that a seed gives the same file every time
FILE_GROUPS, STATION_GROUPS = 48, 24  # unless the user gives a number


@dataclass(frozen=True)
class Faults:
    """Each is a chance for one drop or one group, unless it says otherwise."""

    spikes: float = 0.0
    """For a drop: vibration, 6 to 20 scatters."""
    jumps: float = 0.0
    """For a drop: a slip of the laser or the clock, from one fringe to thirty."""
    bursts: float = 0.0
    """For a group: a wrong iodine peak or a fringe, for 12 to 35 % of it."""
    tares: float = 0.0
    """For a group: a lasting step of 2 to 100."""
    earthquakes: float = 0.0
    """For a group: shaking that dies away within minutes."""
    microseism: float = 0.0
    """The amplitude of the ocean's swell."""


@dataclass(frozen=True)
class Meter:
    scatter: float
    drops: int
    """In a group."""
    drop_interval: float
    group_interval: float
    faults: Faults
    setup_scatter: float
    """Between one set-up and the next, on a tour of stations."""
    numbered: bool = True
    """Whether it numbers its groups and drops."""
    swing: int = 1
    """Drops over which its noise is smooth."""
    mode_offset: float = 0.0
    """Between the laser modes of odd and even groups."""
    jumps_low: bool = False
    """Whether a failed drop always reads low, by hundreds to millions."""

    @property
    def spacing(self) -> float:
        """From the start of one group to that of the next."""
        return max(self.group_interval, self.drops * self.drop_interval)


PRESETS = {
    "paper": Meter(33.0, 50, 10.0, 4 * 3600.0, Faults(spikes=0.02, jumps=0.008), 3.0),
    "fg5": Meter(8.5, 100, 10.0, 1200.0, Faults(spikes=0.002, jumps=0.002), 1.5),
    "a10": Meter(36.0, 120, 1.0, 180.0, Faults(jumps=0.08), 5.0, mode_offset=12.0, jumps_low=True),
    "cold-atom": Meter(68.0, 100, 0.54, 54.0, Faults(), 3.0, numbered=False, swing=10),
}

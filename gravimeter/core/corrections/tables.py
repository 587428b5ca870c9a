"""What the files that corrections need hold, once they are read."""

from typing import NamedTuple, TypeAlias

import numpy as np

from gravimeter.core.wave_groups import WaveGroup
from gravimeter_kernels.records import Floats

# One drop's number, or an array of them. The same arithmetic serves both, and gives the same bits.
Values: TypeAlias = float | Floats

# A step of a series is a gap if it is longer than both of these. Over ten minutes, a straight
# line misses a large tide by 0.1 µGal.
LONGEST_BRIDGED = 600.0  # s
GAP_IN_STEPS = 1.5  # of the series' usual step: one missing sample


class LoadTable(NamedTuple):
    """The ocean loading of one place, for the waves of `loading.WAVES`."""

    name: str
    amplitudes: tuple[float, ...]
    """In µGal, positive upwards."""
    lags: tuple[float, ...]
    """In degrees from Greenwich."""


class PoleTable(NamedTuple):
    times: Floats
    x: Floats
    y: Floats
    """Like x, in arcseconds."""
    measured_until: float
    """Later positions are predictions."""

    def at(self, time: Values) -> tuple[Values, Values]:
        """After the table's end, the last position holds."""
        return np.interp(time, self.times, self.x, np.nan), np.interp(time, self.times, self.y)


class Series(NamedTuple):
    """Values in µGal, in the order of time. A NaN stands in the middle of each gap."""

    times: Floats
    values: Floats

    @classmethod
    def of(cls, times: Floats, values: Floats) -> "Series":
        """`times` must increase."""
        steps = np.diff(times)
        gaps = np.flatnonzero(steps > max(LONGEST_BRIDGED, GAP_IN_STEPS * float(np.median(steps))))
        middles = times[gaps] + steps[gaps] / 2
        return cls(np.insert(times, gaps + 1, middles), np.insert(values, gaps + 1, np.nan))

    def at(self, time: Values) -> Values:
        return np.interp(time, self.times, self.values, np.nan, np.nan)


class Tables(NamedTuple):
    """Each is named for the setting that gives its file."""

    tide_groups: tuple[WaveGroup, ...] = ()
    ocean_loading: LoadTable | None = None
    pole_file: PoleTable | None = None
    series: Series | None = None
    notes: tuple[str, ...] = ()
    """What their readers remarked."""

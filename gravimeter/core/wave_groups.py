"""Wave groups: how a station answers to each band of the tide."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from gravimeter_kernels.records import Floats

BOUND_ROUNDING = 5e-7  # cycles a day; the bounds of wave groups are printed to six decimals


class WaveGroup(Struct, frozen=True, array_like=True):
    """The tidal waves between two frequencies, in cycles a day, and a station's answer to them."""

    low: float
    high: float
    factor: float
    lead: float
    """The local phase, in degrees."""

    def holds(self, frequency: float | Floats) -> bool | NDArray[np.bool_]:
        return (frequency >= self.low - BOUND_ROUNDING) & (frequency <= self.high + BOUND_ROUNDING)


O1, M2 = 0.929536, 1.932274  # cycles a day

# The usual groups of an elastic Earth without oceans, as ETERNA and g9 have them.
STANDARD_GROUPS = (
    WaveGroup(0.000002, 0.249951, 1.16000, 0),  # long periods
    WaveGroup(0.721500, 0.906315, 1.15425, 0),  # Q1
    WaveGroup(0.921941, 0.974188, 1.15424, 0),  # O1
    WaveGroup(0.989049, 0.998028, 1.14915, 0),  # P1
    WaveGroup(0.999853, 1.216397, 1.13489, 0),  # K1
    WaveGroup(1.719381, 2.182843, 1.16172, 0),  # N2, M2, S2 and K2
    WaveGroup(2.753244, 3.081254, 1.07338, 0),  # M3
    WaveGroup(3.791964, 3.937897, 1.03900, 0),  # M4
)

# The most that groups without an ocean can differ from the standard ones: the factors of the groups
# that hold O1 and M2, and their phase in degrees. O1 may share a group with K1, and has its factor.
BODY_FACTORS, BODY_LEAD = {O1: (1.130, 1.168), M2: (1.150, 1.168)}, 0.05


def hold_loading(groups: Sequence[WaveGroup]) -> bool:
    """Whether these are observed groups, which include the ocean's effect."""
    return any(
        abs(group.lead) > BODY_LEAD or not low < group.factor < high
        for frequency, (low, high) in BODY_FACTORS.items()
        for group in groups
        if group.holds(frequency)
    )

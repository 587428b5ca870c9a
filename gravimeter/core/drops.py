"""Make arrays of drops."""

import math
import struct
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np

from gravimeter_kernels.codes import NONE, Kind
from gravimeter_kernels.records import DROP

Drops: TypeAlias = Any  # an array of DROP records
# Group, drop, size, time, gravity, pressure, and whether the time is zoned: DROP's first fields.
Reading: TypeAlias = tuple[int, int, int, float, float, float, bool]

NOTHING: Reading = (NONE, NONE, 0, math.nan, math.nan, math.nan, True)

# Records are made as bytes, which is several times faster than numpy's way with tuples.
_READING = struct.Struct("qiiddd?")
_BLANK = np.zeros(1, DROP)
_BLANK[0] = (*NOTHING, Kind.DROP.value, NONE, 0, 0.0, 0.0)
_REST = _BLANK.tobytes()[_READING.size :]


def from_readings(readings: Iterable[Reading]) -> Drops:
    return np.frombuffer(
        bytearray().join([_READING.pack(*each) + _REST for each in readings]), DROP
    )


def blank(count: int) -> Drops:
    """Drops of which nothing is known yet."""
    return np.frombuffer(bytearray(_BLANK.tobytes()) * count, DROP)


def silence() -> Drops:
    """The event that closes the open group."""
    event = blank(1)
    event["kind"] = Kind.SILENCE
    return event

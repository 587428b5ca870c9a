"""Make arrays of drops."""

import math
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np

from kernels.codes import Kind
from kernels.records import DROP, NONE

Drops: TypeAlias = Any  # an array of DROP records
# Group, drop, size, time, gravity, pressure, and whether the time is zoned: DROP's first fields.
Reading: TypeAlias = tuple[int, int, int, float, float, float, bool]

NOTHING: Reading = (NONE, NONE, 0, math.nan, math.nan, math.nan, True)
_REST = (Kind.DROP.value, NONE, 0, 0.0, 0.0)


def from_readings(readings: Iterable[Reading]) -> Drops:
    return np.array([reading + _REST for reading in readings], DROP)


def blank(count: int) -> Drops:
    """Drops of which nothing is known yet."""
    return _BLANK.repeat(count, axis=0).view(DROP).reshape(count)


def silence() -> Drops:
    """The event that closes the open group."""
    event = blank(1)
    event["kind"] = Kind.SILENCE
    return event


_BLANK = from_readings([NOTHING]).view(np.uint8)[None]  # as bytes, which numpy copies much faster

"""Send columns of numbers to a page in about two bytes a value. assets/record.js reads them.

A column is rounded to whole units of its last decimal, and the steps from each value to the next
are kept. Steps are small, or all alike, so they compress well: first all their lowest bytes, then
all their next bytes, and so on.
"""

import zlib
from collections.abc import Iterable, Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike

MISSING = 2**52  # units; it stands for NaN. Twice as much is still exact in JavaScript


class Column(Struct, frozen=True, omit_defaults=True):
    data: bytes
    width: int
    """The bytes in a step: an integer of 1, 2 or 4, or a float of 8."""
    decimals: int
    words: Sequence[str] | None = None
    """If given, each value stands for the word at that place."""


Columns = dict[str, Column]


class Record(Struct, frozen=True):
    """Groups and their drops, both in the order of `seq`."""

    groups: Columns
    drops: Columns


def numbers(values: ArrayLike, decimals: int = 0) -> Column:
    """A value that is too large to be exact, and so is no measurement, is sent as missing."""
    with np.errstate(over="ignore"):
        units = np.rint(np.asarray(values, float) * 10**decimals)
    units[~(np.abs(units) < MISSING)] = MISSING
    steps = np.diff(units, prepend=0)
    largest = np.abs(steps).max(initial=0)
    kind = next((kind for kind in ("<i1", "<i2", "<i4") if largest <= np.iinfo(kind).max), "<f8")
    width = np.dtype(kind).itemsize
    planes = steps.astype(kind).view(np.uint8).reshape(-1, width).T
    # Runs of one byte are all that repeats here, and they are found three times as fast.
    compressor = zlib.compressobj(strategy=zlib.Z_RLE)
    return Column(compressor.compress(planes.tobytes()) + compressor.flush(), width, decimals)


def coded(codes: ArrayLike, words: Sequence[str]) -> Column:
    column = numbers(codes)
    return Column(column.data, column.width, column.decimals, words)


def texts(values: Iterable[str]) -> Column:
    codes: dict[str, int] = {}
    return coded([codes.setdefault(value, len(codes)) for value in values], list(codes))

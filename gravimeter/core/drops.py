"""Make arrays of drops and of other records."""

import collections
import functools
import math
import struct
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar, cast

import numpy as np

from gravimeter_kernels.codes import NONE, Kind
from gravimeter_kernels.records import DROP, Drop, Drops, Reading, Table

Record = TypeVar("Record")

# Drops are made as bytes, which is several times faster than numpy's way with tuples.
_READING = struct.Struct("".join(DROP[name].char for name in Reading._fields))
_DEFAULTS = tuple(getattr(Drop(), name) for name in DROP.names or ())
_BLANK = np.array([_DEFAULTS], DROP).tobytes()
_AFTER_READING = _BLANK[_READING.size :]


def from_readings(readings: Iterable[Reading]) -> Drops:
    packed = [_READING.pack(*reading) + _AFTER_READING for reading in readings]
    return from_bytes(bytearray().join(packed), DROP)


def blank(count: int) -> Drops:
    """Drops of which nothing is known yet."""
    return from_bytes(bytearray(_BLANK) * count, DROP)


def silence() -> Drops:
    """The event that closes the open group."""
    event = blank(1)
    event["kind"] = Kind.SILENCE
    return event


def before_input(first: Drops) -> Drops:
    """The event that parts a file from the one before it, given the file's first drops.

    Only drop numbers, or times without groups, can show that a group goes on in a new file.
    """
    drop = row(first)
    may_go_on = drop.drop != NONE or (drop.group == NONE and not math.isnan(drop.time))
    event = blank(1)
    event["kind"] = Kind.NEW_FILE if may_go_on else Kind.NEW_RECORD
    return event


def rows(table: Table[Record]) -> Iterator[Record]:
    """Read-only copies of the records, whose fields are Python's own numbers."""
    return map(_row_maker(table.dtype.names), table.tolist())


def row(table: Table[Record], place: int = 0) -> Record:
    return cast(Record, _row_maker(table.dtype.names)(table.item(place)))


@functools.cache
def _row_maker(names: tuple[str, ...]) -> Any:
    return functools.partial(tuple.__new__, collections.namedtuple("Row", names))


def as_table(records: Any) -> Table[Any]:
    """Give a structured array its type again, after numpy's functions have lost it."""
    return cast(Table[Any], records)


def from_bytes(data: bytearray, dtype: np.dtype[np.void]) -> Table[Any]:
    return as_table(np.frombuffer(data, dtype))


def zeros(count: int, dtype: np.dtype[np.void]) -> Table[Any]:
    return as_table(np.zeros(count, dtype))


def joined(tables: Sequence[Table[Record]]) -> Table[Record]:
    return as_table(np.concatenate(tables))

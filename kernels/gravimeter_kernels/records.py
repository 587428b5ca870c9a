"""The records that pass between kernels and their callers. This module needs no Numba.

Each record is declared once, as a class. The class gives its numpy dtype, and lets mypy check the
fields that a kernel uses. Times are Unix seconds, and gravity is in µGal.
"""

import math
import typing
from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple, Protocol, Self, TypeAlias, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gravimeter_kernels.codes import NONE, Kind

REMEMBERED_DROPS = 1024  # a retransmission is recognised if its original is this recent

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]
Codes: TypeAlias = NDArray[np.uint8]
Int8: TypeAlias = Annotated[int, np.int8]
Int32: TypeAlias = Annotated[int, np.int32]

Record = TypeVar("Record")


class Table(Protocol[Record]):
    """An array of records. Python reads its columns by name, and a kernel its rows' attributes."""

    @property
    def dtype(self) -> np.dtype[np.void]: ...
    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[Record]: ...
    @overload
    def __getitem__(self, place: int | np.integer[Any], /) -> Record: ...
    @overload
    def __getitem__(self, name: str, /) -> NDArray[Any]: ...
    @overload
    def __getitem__(self, places: slice | NDArray[Any], /) -> Self: ...
    @overload
    def __setitem__(self, place: int, record: Record, /) -> None: ...
    @overload
    def __setitem__(self, name: str, column: ArrayLike, /) -> None: ...
    @overload
    def __setitem__(self, places: slice | NDArray[Any], records: Self, /) -> None: ...
    def __array__(self) -> NDArray[np.void]: ...
    def item(self, place: int, /) -> tuple[Any, ...]: ...
    def copy(self) -> Self: ...
    def tobytes(self) -> bytes: ...
    def tolist(self) -> list[tuple[Any, ...]]: ...


def dtype_of(record: type) -> np.dtype[np.void]:
    hints = typing.get_type_hints(record, include_extras=True)
    kinds = [(name, (typing.get_args(hint) or [hint])[-1]) for name, hint in hints.items()]
    return np.dtype(kinds, align=True)


class Reading(NamedTuple):
    """A drop as a parser reads it. A field's default stands for "not given"."""

    group: int = NONE
    drop: Int32 = NONE
    size: Int32 = 0
    """How many drops its group should get."""
    time: float = math.nan
    gravity: float = math.nan
    pressure: float = math.nan
    """In hPa."""
    poor: bool = False
    """Whether its own quality columns fail a requirement."""
    zoned: bool = True
    """Whether the time is known to be UTC. If not, the parser has yet to convert it."""


SENT = Reading._fields[: Reading._fields.index("poor")]  # what the instrument itself can send


class Drop(Reading):
    """A reading, and what is learnt about it on its way through the pipeline."""

    kind: Int8 = Kind.DROP.value
    vendor: Int8 = NONE
    """The verdict in its file: 1 for rejected, 0 for kept."""
    place: Int32 = NONE
    """Its place on the grouping's tape. A retransmission has none."""
    row: int = 0
    """Its id in the store."""
    correction: float = 0.0
    """The sum of the corrections to add to its gravity."""


class GroupRow:
    """A closed group. The fields that users see are described in docs/protocol.md."""

    seq: int
    group: int
    n: int
    n_kept: int
    missing: int
    flags: int
    start: float
    end: float
    mean: float
    scatter: float
    precision: float
    uncertainty: float
    last_row: int
    """The store's id of the last drop that went into it."""
    setup: Int32
    """Which of the pipeline's setups it was reduced under."""
    lacking: Int32
    """A bit for each of that setup's corrections for which no drop had the input."""
    away: bool
    """Whether it lies too far from its station's level to be of that station."""


class RejectedRow:
    """A rejected drop of a closed group."""

    drop: int
    gravity: float
    corrected: float
    lof: float
    reason: int


DROP, GROUP, REJECTED = map(dtype_of, (Drop, GroupRow, RejectedRow))

Drops: TypeAlias = Table[Drop]
Groups: TypeAlias = Table[GroupRow]
Rejections: TypeAlias = Table[RejectedRow]

"""What goes into a store and what comes out of it, and how that maps to the tables' columns."""

import math
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from gravimeter.core.corrections import Terms
from gravimeter.core.origin import Origin
from gravimeter.settings import Settings, build
from gravimeter_kernels.codes import NONE, Flag
from gravimeter_kernels.records import SENT, Drop, Drops, Floats, dtype_of

# The fields of a drop that are stored, and the column of each.
_RENAMED = {"row": "id", "group": "group_number", "drop": "drop_number"}
COLUMNS = {name: _RENAMED.get(name, name) for name in ("row", "kind", *SENT, "poor", "vendor")}
# Where a whole number is not given, it has this value in a drop, and NULL in the store.
NOT_GIVEN = {name: getattr(Drop(), name) for name in SENT if isinstance(getattr(Drop(), name), int)}
NOT_GIVEN["vendor"] = NONE


class Announcement(msgspec.Struct, frozen=True):
    """What `gravimeter occupy` said."""

    given: dict[str, Any]
    """The station's settings that it gave."""
    configured: dict[str, Any]
    """The service's own station settings at the time, which those replaced."""


class Epoch(NamedTuple):
    """The conditions that hold from one drop until the next epoch's first."""

    id: int
    first_drop: int
    version: str
    settings: dict[str, Any]
    origin: Origin = Origin()
    files: Mapping[str, str] = {}
    """For each setting that names a file, the SHA-256 of its content."""
    begins_occupation: bool = False
    announcement: Announcement | None = None

    def built(self) -> Settings:
        return build(self.settings)


class BadLine(NamedTuple):
    received: float
    reason: str
    line: bytes


class Entry(NamedTuple):
    """What arrived together, and is stored together."""

    received: float
    drops: Drops
    lines: Sequence[bytes] = ()
    """One for each drop, or none at all."""
    terms: Mapping[str, Floats] = {}
    """The corrections that a followed file has added to its drops."""
    answers: Sequence[str | None] = ()
    """The letter of each drop's $ACK, or none at all."""
    bad_lines: Sequence[BadLine] = ()
    position: bytes | None = None
    """How far a followed file has been read, once this is stored."""
    epoch: Epoch | None = None
    """It begins after these drops."""
    contents: Mapping[str, bytes] = {}
    """That epoch's files, by the setting's name."""


class StoredDrops(NamedTuple):
    drops: Drops
    """As they arrived: each is a DROP or a SILENCE, so that a pipeline can take them again."""
    terms: Terms
    unused: NDArray[np.bool_]
    """Which of them were retransmissions, or were replaced. Format 1 did not mark the latter."""


class StoredGroup(NamedTuple):
    seq: int
    last_drop: int
    settings: int
    """The id of its epoch."""
    json: bytes
    """The message that was published."""


class Summary(NamedTuple):
    """A stored group's numbers, by which it can be selected without reading its message."""

    seq: int
    last_drop: int
    settings: int
    start: float
    end: float
    n: int
    n_kept: int
    mean: float
    scatter: float
    uncertainty: float
    flags: int


SUMMARY = dtype_of(Summary)


class _Published(msgspec.Struct, gc=False):
    start: datetime | None
    end: datetime | None
    n: int
    n_kept: int
    mean: float | None
    scatter: float | None
    uncertainty: float | None
    flags: list[str]


_decode_published = msgspec.json.Decoder(_Published).decode
_FLAGS = {flag.label: flag.value for flag in Flag}


def summary_of(stored: StoredGroup) -> Summary:
    group = _decode_published(stored.json)
    return Summary(
        seq=stored.seq,
        last_drop=stored.last_drop,
        settings=stored.settings,
        start=group.start.timestamp() if group.start else math.nan,
        end=group.end.timestamp() if group.end else math.nan,
        n=group.n,
        n_kept=group.n_kept,
        mean=math.nan if group.mean is None else group.mean,
        scatter=math.nan if group.scatter is None else group.scatter,
        uncertainty=math.nan if group.uncertainty is None else group.uncertainty,
        flags=sum(_FLAGS.get(name, 0) for name in group.flags),
    )


INSERT_SUMMARY = f"INSERT INTO summaries VALUES ({', '.join('?' * len(Summary._fields))})"
INSERT_OCCUPATION = "INSERT INTO occupations VALUES (?, ?, ?)"


def occupation_of(epoch: Epoch) -> tuple[int, int, str | None]:
    return epoch.id, epoch.first_drop, epoch.settings.get("station") or epoch.origin.station

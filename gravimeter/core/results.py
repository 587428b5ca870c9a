"""Results as users and subscribers see them. In JSON, NaN and infinity are null."""

import functools
from datetime import UTC, datetime

from msgspec import Struct

from gravimeter_kernels.codes import Flag, Reason
from gravimeter_kernels.epoch import EARLIEST as EARLIEST
from gravimeter_kernels.epoch import LATEST

REASONS = tuple(reason.label if reason else "" for reason in Reason)


@functools.cache
def flag_names(bits: float) -> tuple[str, ...]:
    return tuple(flag.label for flag in Flag if int(bits) & flag)


def moment(seconds: float) -> datetime | None:
    """Unix seconds as a UTC time, if they have a date."""
    return datetime.fromtimestamp(seconds, UTC) if EARLIEST <= seconds < LATEST else None


class Rejected(Struct, frozen=True, gc=False):
    drop: int
    """The instrument's number, or else its place in the group, from 1."""
    gravity: float | None
    corrected: float | None
    lof: float | None
    reason: str


class Group(Struct, frozen=True, gc=False, kw_only=True):
    """A closed group. A statistic that too few drops cannot give is None."""

    seq: int | None
    """1, 2, ... through a store or a replay; None while a full disk keeps it from the store."""
    group: int | None
    start: datetime | None
    end: datetime | None
    n: int
    n_kept: int
    missing: int
    mean: float | None
    scatter: float | None
    precision: float | None
    uncertainty: float | None
    method: str
    corrections: tuple[str, ...]
    height_cm: float | None
    flags: tuple[str, ...]
    rejected: tuple[Rejected, ...]
    station: str | None = None


class Progress(Struct, frozen=True):
    """The running result of the occupation that is being measured."""

    station: str | None
    n_groups: int
    mean: float | None
    uncertainty: float | None
    target: float | None
    reached: bool


class Provenance(Struct, frozen=True):
    """What an occupation's value rests on."""

    sources: dict[str, str] = {}
    """For each correction, where it came from, in words."""
    pole: str | None = None
    """`measured` or `predicted`, if the pole came from a table."""
    effective_height_cm: float | None = None
    transfer: float | None = None
    """What the value gained from the effective height to the height that it refers to."""
    gradient: float | None = None
    """In µGal/cm, between the effective height and the height that the value refers to."""
    budget: dict[str, float] = {}
    """The standard uncertainties that the input or the station's settings give, by name."""


class LeftOut(Struct, frozen=True):
    seq: int
    group: int | None
    reason: str


class Step(Struct, frozen=True):
    """A lasting change of level, first seen in the group `seq`."""

    seq: int
    group: int | None
    time: datetime | None
    size: float
    uncertainty: float


class AllanPoint(Struct, frozen=True):
    of: str
    """`drops` within groups, or `groups`."""
    count: int
    """How many of them were averaged."""
    tau: float | None
    """In seconds."""
    deviation: float
    pairs: int


class Campaign(Struct, frozen=True):
    """The result of many groups. See docs/campaigns.md for the definitions."""

    mean: float | None
    scatter: float | None
    precision: float | None
    uncertainty: float | None
    total_uncertainty: float | None
    budget: dict[str, float]
    n_groups: int
    n_used: int
    n_drops: int
    n_kept: int
    start: datetime | None
    end: datetime | None
    methods: tuple[str, ...]
    corrections: tuple[str, ...]
    height_cm: float | None
    left_out: tuple[LeftOut, ...]
    steps: tuple[Step, ...]
    allan: tuple[AllanPoint, ...]

"""Results as users and subscribers see them. In JSON, NaN and infinity are null."""

import functools
from datetime import UTC, datetime

from msgspec import Struct

from gravimeter_kernels.codes import Flag, Reason
from gravimeter_kernels.epoch import EARLIEST, LATEST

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


class Term(Struct, frozen=True):
    """One correction in a result."""

    name: str
    mean: float
    """Over the groups that are used, without weights, as Micro-g's software prints it."""
    source: str


class Campaign(Struct, frozen=True, kw_only=True):
    """The result of many groups. See docs/campaigns.md for the definitions."""

    mean: float | None = None
    scatter: float | None = None
    precision: float | None = None
    uncertainty: float | None = None
    total_uncertainty: float | None = None
    budget: dict[str, float] = {}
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
    station: str | None
    meter: str | None
    latitude: float | None
    longitude: float | None
    elevation: float | None
    mode_separation: float | None = None
    terms: tuple[Term, ...] = ()
    pole: str | None = None
    effective_height_cm: float | None = None
    mean_at_effective_height: float | None = None
    gradient: float | None = None


class Occupation(Campaign, frozen=True, kw_only=True):
    """The result of one set-up of the instrument over one mark."""

    number: int
    """From 1, in time order."""
    first_seq: int
    last_seq: int
    moved: bool
    """Whether it began because the level moved, although no input said so."""
    reached: bool | None
    """Whether it meets the target uncertainty; None if there is none."""
    doubts: tuple[str, ...]


class Trend(Struct, frozen=True):
    """A straight line through a station's occupations."""

    per_year: float
    uncertainty: float
    epoch: datetime
    """The occupations' weighted mean time."""
    mean: float
    """The line's value then."""


class Combined(Campaign, frozen=True, kw_only=True):
    """The result of several occupations of one station, at one height."""

    occupations: tuple[int, ...]
    trend: Trend | None

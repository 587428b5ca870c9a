"""Results as users and subscribers see them. In JSON, NaN and infinity are null."""

import functools
import math
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from msgspec import Struct

from gravimeter_kernels.codes import NONE, Flag, Reason

REASONS = tuple(reason.label if reason else "" for reason in Reason)
EARLIEST = 1e8  # a time before 1973 is a stopwatch's, or an unset clock's: it has no date

FLAG_MEANINGS = {
    "empty": "no drop was kept",
    "short": "fewer than 20 valid drops",
    "no-scatter": "all kept drops are equal",
    "many-rejected": "15 % or more of the drops were rejected",
    "run-cut": "a run of consecutive drops was cut out",
    "two-levels": "two levels, with no clear majority",
    "noisy": "scatter far above that of recent groups",
    "offset": "the whole group lies far from recent groups",
    "continuation": "later drops of a group that had closed",
    "incomplete": "the instrument's numbers show missing drops",
    "uncorrected": "a correction was left out: no drop had its input",
    "interpolated": "a correction was interpolated for drops without its input",
}


@functools.cache
def flag_names(bits: float) -> tuple[str, ...]:
    return tuple(flag.label for flag in Flag if int(bits) & flag)


def moment(seconds: float) -> datetime | None:
    """Unix seconds as a UTC time, if they have a date."""
    return datetime.fromtimestamp(seconds, UTC) if seconds >= EARLIEST else None


class Setup(Struct, frozen=True):
    """What a group was reduced under."""

    method: str
    corrections: tuple[str, ...]
    height_cm: float | None


class Rejected(Struct, frozen=True, gc=False):
    drop: int
    """The instrument's number, or else its place in the group, from 1."""
    gravity: float | None
    corrected: float | None
    lof: float | None
    reason: str


class Group(Struct, frozen=True, gc=False):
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


def describe(groups: Any, rejected: Any, setups: Sequence[Setup]) -> Iterator[Group]:
    """Turn records into results."""
    drops = [
        Rejected(drop, _finite(gravity), _finite(corrected), _finite(score), REASONS[reason])
        for drop, gravity, corrected, score, reason in rejected.tolist()
    ]
    first = 0
    for seq, number, n, kept, missing, flags, _, start, end, *statistics, place in groups.tolist():
        setup, last = setups[place], first + n - kept
        mean, scatter, precision, uncertainty = statistics if kept > 1 else map(_finite, statistics)
        yield Group(
            seq,
            None if number == NONE else number,
            moment(start),
            moment(end),
            n,
            kept,
            missing,
            mean,
            scatter,
            precision,
            uncertainty,
            setup.method,
            setup.corrections,
            setup.height_cm,
            flag_names(flags),
            tuple(drops[first:last]),
        )
        first = last


def _finite(number: Any) -> float | None:
    return number if math.isfinite(number) else None

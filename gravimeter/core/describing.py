"""Turn the pipeline's records into the results that users see."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import TypeVar

from gravimeter.core import drops as make
from gravimeter.core.results import REASONS, Group, Rejected, flag_names, moment
from gravimeter.core.setup import Setup
from gravimeter_kernels.codes import NONE
from gravimeter_kernels.records import Groups, Rejections

Described = TypeVar("Described", bound=Group)


def describe(groups: Groups, rejected: Rejections, setups: Sequence[Setup]) -> list[Group]:
    """`rejected` lists the rejected drops of all the groups, in their order."""
    return describe_as(Group, groups, rejected, setups)


def describe_as(
    new: Callable[..., Described], groups: Groups, rejected: Rejections, setups: Sequence[Setup]
) -> list[Described]:
    """`new` takes the fields of a `Group` by name."""
    drops = [
        Rejected(
            row.drop,
            finite(row.gravity),
            finite(row.corrected),
            finite(row.lof),
            REASONS[row.reason],
        )
        for row in make.rows(rejected)
    ]
    described, first = [], 0
    for row in make.rows(groups):
        setup, last = setups[row.setup], first + row.n - row.n_kept
        group = new(
            seq=row.seq,
            group=None if row.group == NONE else row.group,
            start=moment(row.start),
            end=moment(row.end),
            n=row.n,
            n_kept=row.n_kept,
            missing=row.missing,
            mean=finite(row.mean),
            scatter=finite(row.scatter),
            precision=finite(row.precision),
            uncertainty=finite(row.uncertainty),
            method=setup.settings.rejection.method,
            corrections=applied(setup.corrector.names, row.lacking),
            height_cm=setup.corrector.height_cm,
            flags=flag_names(row.flags),
            rejected=tuple(drops[first:last]),
            station=None if row.away else setup.station,
        )
        described.append(group)
        first = last
    return described


@functools.lru_cache(maxsize=256)
def applied(corrections: tuple[str, ...], lacking: int) -> tuple[str, ...]:
    """The corrections that a group has, given the bits of those that it lacks."""
    return tuple(name for bit, name in enumerate(corrections) if not lacking >> bit & 1)


def finite(number: float) -> float | None:
    return number if math.isfinite(number) else None

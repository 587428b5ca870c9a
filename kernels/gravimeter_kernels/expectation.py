"""Remember an occupation's last groups, and say what they lead one to expect of the next."""

import math
from typing import NamedTuple

from gravimeter_kernels.codes import MOVED, Flag
from gravimeter_kernels.compiler import inner
from gravimeter_kernels.levels import LASTING, Usual, limit_for, usual_around
from gravimeter_kernels.moments import median_of_few
from gravimeter_kernels.noise import neighbour_correlation
from gravimeter_kernels.records import Floats
from gravimeter_kernels.rule_records import REMEMBERED_GROUPS, Levels, Memory

# Drops are at the level if they lie within this share of the distance to the group's own mean. The
# larger share holds while too few groups are remembered to show how the level moves.
FAR_NEARER, NEARER = 0.2, 0.5
MOST_SWELL = 0.15  # tuned: storms must not make a doubled scatter seem usual
LATEST = 3  # groups; where the scatter swells, theirs is the better guide


class Expectation(NamedTuple):
    usual: Usual
    level: float
    """The mean of the last group that was not flagged `offset`."""
    other_level: float
    """That of the one before it, which may be of another laser mode."""
    is_confirmed: bool
    """Whether a third of the groups there needed no rescue. If not, the memory may be wrong."""
    slack: float
    """A mean this near to either is at the level, however small its uncertainty."""
    scatter: float
    swell: float
    """By how much of itself the scatter really changes from group to group."""
    correlation: float
    """Of one drop with the next."""
    factor: float
    redundancy: float
    """The last two are as in `Noise`, but at least 1."""


@inner
def remembered(levels: Levels) -> Levels:
    """The places in use, and the one for the next group."""
    first = 0
    while first < REMEMBERED_GROUPS and not levels[first].n_kept:
        first += 1
    return levels[first:]


@inner
def remember(memory: Memory, expected: Expectation) -> None:
    """Add the level in the last place to the others. After a lasting move, forget those before."""
    levels, offset = memory.levels, Flag.OFFSET.value
    has_settled = levels[-2].flags & offset and not levels[-1].flags & offset
    has_moved = has_settled and abs(levels[-1].mean - expected.level) > MOVED
    for i in range(REMEMBERED_GROUPS):
        levels[i] = levels[i + 1]
        if has_moved:
            levels[i].flags = 0
            levels[i].n_kept *= i >= REMEMBERED_GROUPS - LASTING
    if has_moved:
        memory.noise[0].groups = 0


@inner
def expect(memory: Memory, found: float, work: Floats) -> Expectation:
    """It means nothing while no group is remembered.

    `found` is the mean that the next group has by its own verdict, or NaN while it is open.
    """
    levels, noise = remembered(memory.levels), memory.noise[0]
    count = len(levels) - 1
    usual = usual_around(levels[:count], count, work)
    level = other_level = levels[0].mean
    lead = 0
    for i in range(count):
        if not levels[i].flags & Flag.OFFSET.value:
            level, other_level = levels[i].mean, level
            lead += -1 if levels[i].flags & Flag.RESCUED.value else 2
    distance = min(abs(found - level), abs(found - other_level))
    if math.isnan(found) and levels[count - 1].flags & Flag.OFFSET.value:
        other_level = levels[count - 1].mean  # it may be the first of a new level
    latest = min(count, LATEST)
    for i in range(latest):
        work[i] = levels[count - 1 - i].scatter
    return Expectation(
        usual,
        level,
        other_level,
        lead >= 0,
        0.0 if math.isnan(found) else (FAR_NEARER if count >= LATEST else NEARER) * distance,
        max(usual.scatter, median_of_few(work[:latest])),
        min(math.sqrt(max(noise.changeability, 0.0)) / 2, MOST_SWELL),
        neighbour_correlation(noise),
        max(noise.factor, 1.0),
        max(noise.redundancy, 1.0),
    )


@inner
def nearest_level(expected: Expectation, value: float) -> float:
    is_nearer = abs(value - expected.level) <= abs(value - expected.other_level)
    return expected.level if is_nearer else expected.other_level


@inner
def level_limit(expected: Expectation, n: int) -> float:
    """How far the mean of n good drops may lie from the nearest level."""
    uncertainty = expected.scatter * math.sqrt(min(expected.factor / n, 1.0))
    return max(limit_for(expected.usual, uncertainty, n), expected.slack)


@inner
def is_at_level(expected: Expectation, n: int, mean: float) -> bool:
    return abs(mean - nearest_level(expected, mean)) <= level_limit(expected, n)


@inner
def excess_scatter(expected: Expectation, n: int, scatter: float) -> float:
    """By how many standard errors the scatter of n drops exceeds the expected one."""
    error = math.sqrt(expected.redundancy / (2 * n) + expected.swell**2)
    return (scatter / expected.scatter - 1) / error

"""The one test for a group that is wholly off: it shares its level with too few neighbours.

The flag `offset` asks it of a group and those before it. An occupation's result asks it with the
later groups too. Means are compared two groups apart to see how far the level usually moves. So a
slow signal widens the limit, while an A10's two alternating laser modes do not.
"""

import math
from typing import NamedTuple

import numpy as np

from gravimeter_kernels.compiler import entry, inner
from gravimeter_kernels.moments import median_of_few
from gravimeter_kernels.records import Bools, Floats
from gravimeter_kernels.rule_records import REMEMBERED_GROUPS, Levels

APART = 5.0  # σ of a difference; normal noise goes beyond it once in two million
LASTING = 3  # groups in a row make a level of their own
REACH = 8  # neighbours on each side; three stray groups at one level are then under a third of them
FEW_NEIGHBOURS = 6  # with fewer, one fault spoils most differences, and modes cannot be told
MODES_APART = 1.25  # scatters; an A10's modes were seen up to 35 µGal apart, at a scatter of 36
SMALL_SHARE = 0.2  # beside a single neighbour, only a group so much smaller than it can be off
COMING_BACK = 0.4  # the limit is then three of the least steps, as a tide read every 4 h needs
ALTERNATING = 0.8  # of the groups are far from the next; three stray ones in ten make it 0.67
FEW_GROUPS = 4.0  # a median of n differences may be too small by chance, so it grows by this over n
MOVING = 2.8  # uncertainties: the level moves by twice what its noise explains
MAD_TO_SIGMA = 1.4826  # for normal noise


class Usual(NamedTuple):
    """The medians over a group's neighbours."""

    scatter: float
    uncertainty: float
    movement: float
    """The standard deviation of the difference between two groups' means."""
    spacing: float
    """In seconds; 0 if the groups have no times."""


@entry
def find_off(levels: Levels, off: Bools) -> None:
    """Judge each group of an occupation by the groups on both sides of it."""
    work = np.empty(2 * REMEMBERED_GROUPS + 1)
    for i in range(len(levels)):
        first = max(i - REMEMBERED_GROUPS, 0)
        around, place = levels[first : i + REMEMBERED_GROUPS + 1], i - first
        # The limit is never less than this, so most groups need no medians.
        is_doubtful = _run_through(around, place, 1, APART * levels[i].uncertainty, 0) < LASTING
        off[i] = is_doubtful and is_off(around, place, usual_around(around, place, work), True)


@inner
def usual_around(levels: Levels, place: int, work: Floats) -> Usual:
    """What is usual among the levels, leaving out the one at `place`."""
    n, count = len(levels), 0
    for i in range(n):
        work[count] = levels[i].scatter
        count += i != place and levels[i].scatter > 0
    scatter, count = median_of_few(work[:count]), 0
    for i in range(n):
        work[count] = levels[i].uncertainty
        count += i != place and levels[i].uncertainty > 0
    uncertainty, count = median_of_few(work[:count]), 0
    for i in range(n - 1):
        work[count] = abs(levels[i + 1].start - levels[i].start)
        count += work[count] > 0
    spacing = median_of_few(work[:count])
    return Usual(
        scatter, uncertainty, MAD_TO_SIGMA * _usual_difference(levels, place, work), spacing
    )


@inner
def _usual_difference(levels: Levels, place: int, work: Floats) -> float:
    n, count = len(levels), 0
    for i in range(n - 2):
        work[count] = abs(levels[i + 2].mean - levels[i].mean)
        count += place != i and place != i + 2
    difference, count = median_of_few(work[:count]), 0
    if n <= FEW_NEIGHBOURS:  # a signal can come back after two groups, but it never stands still
        least = np.inf
        for i in range(n - 1):
            if place != i and place != i + 1:
                least = min(least, abs(levels[i + 1].mean - levels[i].mean))
        return max(difference, COMING_BACK * least if least < np.inf else 0.0)
    # A few stray groups can spoil half of the differences, but not half of the means.
    for i in range(n):
        work[count] = levels[i].mean
        count += i != place
    middle = median_of_few(work[:count])
    for i in range(count):
        work[i] = abs(work[i] - middle)
    return (1 + FEW_GROUPS / n) * min(difference, math.sqrt(2) * median_of_few(work[:count]))


@inner
def limit_for(usual: Usual, uncertainty: float, n_kept: int) -> float:
    """How far a group may lie from another at its own level."""
    own = usual.scatter / math.sqrt(n_kept)
    own = uncertainty if uncertainty > own else own  # a single drop has no uncertainty
    return APART * max(math.hypot(own, usual.uncertainty), usual.movement)


@inner
def is_off(levels: Levels, place: int, usual: Usual, is_whole: bool) -> bool:
    """Whether the group at `place` is in no lasting run, and near under a third of the others.

    If the levels are the whole record, a run at an end may be all that was seen of a longer one.
    """
    group, n = levels[place], len(levels)
    limit = limit_for(usual, group.uncertainty, group.n_kept)
    if n <= FEW_NEIGHBOURS:
        limit = max(limit, MODES_APART * usual.scatter)
    pairs = apart = 0
    for i in range(n - 1):
        if place != i and place != i + 1:
            pairs, apart = pairs + 1, apart + (abs(levels[i + 1].mean - levels[i].mean) > limit)
    stride = 2 if apart >= max(ALTERNATING * pairs, 2.0) else 1  # then only its own mode counts
    is_moving = usual.movement > MOVING * usual.uncertainty and usual.spacing > 0
    neighbours = near = drops = 0
    for i in range(max(place - REACH, 0), min(place + REACH + 1, n)):
        if i != place and (i - place) % stride == 0:
            pause = abs(levels[i].start - group.start) / (abs(i - place) * usual.spacing)
            stretch = pause if is_moving and pause > 1 else 1.0  # a signal moves on through a pause
            near += abs(levels[i].mean - group.mean) <= limit * stretch
            neighbours, drops = neighbours + 1, drops + levels[i].n_kept
    return (
        3 * near < neighbours
        and _run_through(levels, place, stride, limit, int(is_whole)) < LASTING
        and group.n_kept <= (SMALL_SHARE if neighbours == 1 else 1.0) * drops
    )


@inner
def _run_through(levels: Levels, place: int, stride: int, limit: float, at_an_end: int) -> int:
    """Count the groups in a row that lie near this one, until they are enough. Add `at_an_end`."""
    length = 1
    for step in -stride, stride:
        i = place + step
        while 0 <= i < len(levels) and abs(levels[i].mean - levels[place].mean) <= limit:
            length, i = length + 1, i + step
            if length >= LASTING:
                return length
        length += 0 if 0 <= i < len(levels) else at_an_end
    return length

"""Follow an instrument's numbers, whatever its firmware's habit. See docs/groups.md.

Drop numbers may count from 0 or 1 in each group, run on through the groups, and wrap around. All of
these become a drop's position in its group, from 1.
"""

import numpy as np

from gravimeter_kernels.codes import NONE
from gravimeter_kernels.compiler import inner
from gravimeter_kernels.records import Drop, dtype_of

# Where a counter of 7 to 16 bits, or of 2 to 6 digits, starts again.
MODULI = (100, 128, 256, 1000, 1024, 4096, 10_000, 32_768, 65_536, 100_000, 1_000_000)
LOST_AT_WRAP = 32  # drops that may be missing where a running counter wraps
# A counter that has not yet run on through a group may simply be starting a new one. It wraps only
# from a modulus above any usual group size, and with next to nothing missing.
LEAST_FIRST_MODULUS, LOST_AT_FIRST_WRAP = 256, 2
MOST_MISSED_GROUPS = 100  # a greater jump in the group number is a new numbering
LONGEST_GROUP_0 = 1000  # drops; beyond that, a group number of 0 is a field that is not used


class Numbering:
    """What the numbers have shown, up to the furthest drop of the latest group."""

    known: bool
    """Whether there has been a drop at all."""
    group: int
    had_group: bool
    """Whether the latest drop itself had a group number."""
    size: int
    number: int
    """Of that furthest drop, or NONE."""
    position: int
    earlier_length: int
    """The position at which the group before it ended."""
    holes: int
    """How many earlier positions of its group are empty."""
    from_zero: bool
    running: bool
    """Whether the numbers run on from group to group."""
    time: float
    """Of the latest drop that came in its turn."""
    trusted_time: float
    """The start of the latest group whose clock was not in doubt, or 0."""


NUMBERING = dtype_of(Numbering)


@inner
def forget(numbering: Numbering) -> None:
    numbering.known = numbering.from_zero = numbering.running = False
    numbering.number, numbering.time, numbering.trusted_time = NONE, np.nan, 0.0


@inner
def has_group_number(drop: Drop, number: int) -> bool:
    """Whether the group number alone says where the group ends. Firmware prints 0 if it has none.

    `number` is the drop's number, or NONE if that is not in use.
    """
    if drop.group != 0:
        return drop.group != NONE
    return drop.size == 0 and number == drop.drop and number <= LONGEST_GROUP_0


@inner
def expected_number(numbering: Numbering, drop: Drop) -> int:
    """The number that a drop without one must have had, if those before it in its group had one."""
    is_due = numbering.number != NONE and drop.group == numbering.group
    return numbering.number + 1 if is_due else NONE


@inner
def steps_ahead(numbering: Numbering, number: int) -> int:
    """How far a number lies beyond the furthest so far; 1 if either is unknown."""
    furthest = numbering.number
    if number == NONE or furthest == NONE or number == furthest + 1:
        return 1
    low, high = min(number, furthest), max(number, furthest)
    for modulus in MODULI:
        if high < modulus:
            goes_on_at_1 = low == 1 and high == modulus - 1
            around = 1 if goes_on_at_1 else low + modulus - high
            if numbering.running:
                wraps = around <= LOST_AT_WRAP + 1
            else:
                wraps = around <= LOST_AT_FIRST_WRAP + 1 and modulus >= LEAST_FIRST_MODULUS
            if wraps:
                return around if number == low else -around
            break
    return number - furthest


@inner
def advance(numbering: Numbering, number: int, steps: int) -> int:
    """Move on within a group. Return how many drops were missed."""
    if number == NONE or steps <= 0:
        return 0
    if numbering.number == NONE:  # the group began without numbers
        numbering.position = number - (not numbering.from_zero)
    numbering.number = number
    numbering.position += steps
    numbering.holes += steps - 1
    return steps - 1


@inner
def note_drop(numbering: Numbering, drop: Drop, number: int, steps: int) -> None:
    """Take in the rest of what a drop shows, once it has its group."""
    numbering.had_group = drop.group != NONE
    if numbering.had_group:
        numbering.group = drop.group
    if number == NONE:
        numbering.number = NONE
    if drop.time > numbering.time or (steps > 0 and drop.time == drop.time):
        numbering.time = drop.time


@inner
def begin_group(numbering: Numbering, drop: Drop, number: int, after_gap: bool) -> int:
    """Move on to a new group's first drop. Return how many drops were missed before it."""
    steps, size = steps_ahead(numbering, number), drop.size
    follows_numbers = numbering.number != NONE
    beyond_size = number + numbering.from_zero > size
    missed = leading = 0
    if number == NONE:
        numbering.running = False
    elif follows_numbers and steps > 0 and (numbering.running or beyond_size):
        numbering.running, missed = True, steps - 1
        in_phase = has_group_number(drop, number) or not after_gap
        if 0 < size < numbering.position + steps and in_phase:
            leading = (numbering.position + steps - 1) % size
    elif size and beyond_size:
        numbering.running = True
    else:
        if number == 0 and not numbering.from_zero:  # the last group was counted one short
            numbering.from_zero = True
            numbering.position += 1
        numbering.running = False
        leading = max(number - (not numbering.from_zero), 0)
        missed = leading + _missed_after_last(numbering, drop, number) if follows_numbers else 0
    numbering.earlier_length = numbering.position if numbering.known else 0
    numbering.known, numbering.group, numbering.size = True, drop.group, size
    numbering.number, numbering.position = number, leading + 1
    numbering.holes = leading if size else 0
    return missed


@inner
def _missed_after_last(numbering: Numbering, drop: Drop, number: int) -> int:
    """The end of the last group, and whole groups since."""
    unsent = max(numbering.size - numbering.position, 0)
    if drop.group == numbering.group and not has_group_number(drop, number):
        return unsent
    skipped = drop.group - numbering.group - 1
    return unsent + skipped * drop.size if 0 <= skipped <= MOST_MISSED_GROUPS else 0


@inner
def missing(numbering: Numbering) -> int:
    """How many drops the latest group lacks, by its numbers."""
    if numbering.number == NONE:
        return 0
    ends_anywhere = numbering.running and numbering.group <= 0
    return numbering.holes + (0 if ends_anywhere else max(numbering.size - numbering.position, 0))

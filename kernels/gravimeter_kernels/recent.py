"""What the latest drops say about the next one. They are kept in a ring, in order of arrival."""

import numpy as np

from gravimeter_kernels.codes import NONE
from gravimeter_kernels.compiler import inner
from gravimeter_kernels.records import REMEMBERED_DROPS, Drop, Drops, dtype_of

SHORTEST_GAP = 30.0  # s; cold-atom meters, with two shots a second, often halt for less
GAP_INTERVALS = 10  # a gap is also this many usual intervals long
USUAL_INTERVALS = 5  # so many of the latest intervals say what is usual
MOST_TRIES = 20  # a number that comes more often in a row is a constant, not a re-measurement


class Ring:
    seen: int
    """How many drops have been put into the ring."""
    latest: float
    """No drop in the ring is later than this."""


RING = dtype_of(Ring)


@inner
def remember(ring: Ring, recent: Drops, drop: Drop) -> None:
    recent[_before(ring, 0)] = drop
    ring.seen += 1
    if drop.time > ring.latest:
        ring.latest = drop.time


@inner
def _before(ring: Ring, back: int) -> int:
    """The place of the drop so many before the next."""
    return (ring.seen - back) % REMEMBERED_DROPS


@inner
def number_in_use(ring: Ring, recent: Drops, drop: Drop) -> int:
    """The drop's number, or NONE if the firmware prints a constant in that field."""
    if drop.drop == NONE or not ring.seen:
        return drop.drop
    for back in range(1, min(ring.seen, MOST_TRIES) + 1):
        if recent[_before(ring, back)].drop != drop.drop:
            return drop.drop
    # It has never changed. Only a proper position in a sized group gets the benefit of the doubt.
    return drop.drop if ring.seen < MOST_TRIES and drop.drop > 0 and drop.size > 1 else NONE


@inner
def is_repeat(ring: Ring, recent: Drops, drop: Drop, number: int) -> bool:
    """Whether the same group, number, time and value came before, where that cannot be chance."""
    if drop.time > ring.latest:
        return False
    timed, depth = drop.time == drop.time, min(ring.seen, REMEMBERED_DROPS)
    if number == NONE:
        if not timed:
            return False
        for back in range(1, min(depth, 4)):  # under a coarse clock, new drops can look alike
            if recent[_before(ring, back)].time == recent[_before(ring, back + 1)].time:
                return False
    latest = -np.inf
    for back in range(1, depth + 1):
        old = recent[_before(ring, back)]
        if old.group == drop.group and old.drop == drop.drop:
            both_nan = old.gravity != old.gravity and drop.gravity != drop.gravity
            if (old.gravity == drop.gravity or both_nan) and (old.time == drop.time or not timed):
                return timed or drop.group > 0 or back == 1
            if not timed and old.drop != recent[_before(ring, back + 1)].drop:
                return False
        elif not timed and (old.group != drop.group or old.drop < drop.drop):
            return False  # without times, look back only within this count of the numbers
        if old.time > latest:
            latest = old.time
    if timed:
        ring.latest = latest  # after a clock jumps back, the quick test above works again
    return False


@inner
def is_gap(ring: Ring, recent: Drops, pause: float) -> bool:
    """Whether a pause, in seconds, dwarfs most of the latest intervals between drops."""
    if not pause > SHORTEST_GAP:
        return False
    dwarfed = intervals = 0
    for back in range(1, min(ring.seen, REMEMBERED_DROPS)):
        interval = abs(recent[_before(ring, back)].time - recent[_before(ring, back + 1)].time)
        intervals += interval > 0
        dwarfed += 0 < GAP_INTERVALS * interval < pause
        if intervals == USUAL_INTERVALS:
            break
    return 2 * dwarfed > intervals

"""Cut a stream of drops into groups. See "Groups" in docs/instrument.md for the rules.

Between groups, every decision follows from the last REMEMBERED_DROPS drops alone. A service that
reloads those after a restart therefore goes on exactly as an unbroken replay does.
"""

from typing import NamedTuple

import numpy as np

from gravimeter_kernels.codes import LARGEST_GROUP, NONE, Flag, Kind
from gravimeter_kernels.compiler import entry, inner
from gravimeter_kernels.records import (
    REMEMBERED_DROPS,
    Drop,
    Drops,
    Floats,
    GroupRow,
    Groups,
    Ints,
    Table,
    dtype_of,
)

SHORTEST_GAP = 30.0  # s
GAP_INTERVALS = 10  # a gap is also this many usual intervals long
MOST_MISSED_GROUPS = 100  # a greater jump in the group number is a new numbering
RUNNING_DROPS = 500  # a provisional verdict looks no further back


class Cursor:
    """How far the grouping has come. The open group is `tape.drops[start:stop]`."""

    group_size: int
    start: int
    stop: int
    highest: int
    flags: int
    seen: int
    missed: int
    repeated: int
    latest: float


class Tape(NamedTuple):
    cursor: Table[Cursor]
    recent: Drops
    drops: Drops
    values: Floats
    windows: Ints
    groups: Groups
    bounds: Ints


CURSOR = dtype_of(Cursor)


@entry
def place_drops(drops: Drops, state: Tape) -> int:
    """Add drops to the tape, and their corrected values beside it. Return how many groups closed.

    Closed groups go into `groups` and `bounds`. `windows` gets each drop's group so far.
    Retransmissions are marked in `drops`.
    """
    cursors, memory, tape, values, windows, groups, bounds = state
    cursor, closed = cursors[0], 0
    for i in range(len(drops)):
        drop = drops[i]
        windows[i, 0] = windows[i, 1] = 0
        drop.place = NONE
        if drop.kind == Kind.DROP and _is_repeat(drop, cursor, memory):
            drop.kind = Kind.REPEAT
            cursor.repeated += 1
        if drop.kind == Kind.REPEAT:
            continue
        last = memory[_earlier(cursor, 1)]
        is_open = cursor.stop > cursor.start
        follows = drop.kind == Kind.DROP and _follows(drop, cursor, memory, tape)
        if is_open and not follows:
            closed += _close(cursor, tape, groups[closed], bounds[closed])
        if drop.kind == Kind.SILENCE:
            continue

        if is_open and follows:
            if drop.drop != NONE and drop.drop == last.drop:
                cursor.stop -= 1  # a re-measurement takes its original's place
            elif last.drop != NONE:
                cursor.missed += max(drop.drop - cursor.highest - 1, 0)
        else:
            cursor.highest = NONE
            cursor.flags = Flag.CONTINUATION.value if follows and drop.group != NONE else 0
            cursor.missed += _missed_between(last, drop, follows) if cursor.seen else 0
        cursor.highest = max(cursor.highest, drop.drop)
        drop.place = cursor.stop
        tape[cursor.stop] = memory[_earlier(cursor, 0)] = drop
        values[cursor.stop] = drop.gravity + drop.correction
        cursor.stop += 1
        cursor.seen += 1
        if drop.time > cursor.latest:
            cursor.latest = drop.time
        windows[i, 0], windows[i, 1] = max(cursor.start, cursor.stop - RUNNING_DROPS), cursor.stop

        most = cursor.group_size if drop.group == NONE and not drop.size else LARGEST_GROUP
        if 0 < drop.size == drop.drop or cursor.stop - cursor.start >= most:
            closed += _close(cursor, tape, groups[closed], bounds[closed])
    return closed


@inner
def _earlier(cursor: Cursor, back: int) -> int:
    """The place in `memory` of the drop so many before the next."""
    return int((cursor.seen - back) % REMEMBERED_DROPS)


@inner
def _is_repeat(drop: Drop, cursor: Cursor, memory: Drops) -> bool:
    """The same group, number, time and value again, where that cannot be chance."""
    if drop.time > cursor.latest:
        return False
    timed, depth = drop.time == drop.time, min(cursor.seen, REMEMBERED_DROPS)
    if drop.drop == NONE:
        if not timed:
            return False
        for back in range(1, min(depth, 4)):  # under a coarse clock, new drops can look alike
            if memory[_earlier(cursor, back)].time == memory[_earlier(cursor, back + 1)].time:
                return False
    latest = -np.inf
    for back in range(1, depth + 1):
        old = memory[_earlier(cursor, back)]
        if old.group == drop.group and old.drop == drop.drop:
            if old.gravity == drop.gravity and (old.time == drop.time or not timed):
                return timed or drop.group != NONE or back == 1
            if not timed and old.drop != memory[_earlier(cursor, back + 1)].drop:
                return False
        elif not timed and (old.group != drop.group or old.drop < drop.drop):
            return False  # without times, look back only within this count of the numbers
        if old.time > latest:
            latest = old.time
    if timed:
        cursor.latest = latest  # after a clock jumps back, the quick test above works again
    return False


@inner
def _follows(drop: Drop, cursor: Cursor, memory: Drops, tape: Drops) -> bool:
    """Whether a drop belongs with the one before it."""
    last = memory[_earlier(cursor, 1)]
    if not cursor.seen or drop.group != last.group:
        return False
    numbered = drop.drop != NONE and last.drop != NONE
    highest = cursor.highest if cursor.stop > cursor.start else last.drop
    if not numbered or drop.drop > highest:
        return drop.group != NONE or drop.size > 0 or not _is_gap(drop, cursor, memory)
    if _is_gap(drop, cursor, memory):
        return False
    if drop.drop == last.drop:
        return bool(drop.size != 1)
    # A lower number is a new numbering, unless it fills a hole and was measured in its turn.
    in_turn = drop.time < last.time or drop.drop > last.drop
    for place in range(max(cursor.start, cursor.stop - REMEMBERED_DROPS), cursor.stop):
        in_turn &= tape[place].drop != drop.drop
    return bool(in_turn)


@inner
def _is_gap(drop: Drop, cursor: Cursor, memory: Drops) -> bool:
    """Whether the time since the last drop, either way, dwarfs most of the last five intervals."""
    step = abs(drop.time - memory[_earlier(cursor, 1)].time)
    if not step > SHORTEST_GAP:
        return False
    dwarfed = intervals = 0
    for back in range(1, min(cursor.seen, REMEMBERED_DROPS)):
        interval = abs(
            memory[_earlier(cursor, back)].time - memory[_earlier(cursor, back + 1)].time
        )
        intervals += interval > 0
        dwarfed += 0 < GAP_INTERVALS * interval < step
        if intervals == 5:
            break
    return 2 * dwarfed > intervals


@inner
def _missed_between(last: Drop, drop: Drop, follows: bool) -> int:
    """The drops that the instrument's numbers skip between one group and the next."""
    if last.drop == NONE or drop.drop == NONE:
        return 0
    if follows or drop.drop > max(last.drop, drop.size):  # the numbers run on
        return int(max(drop.drop - last.drop - 1, 0))
    missed, skipped = max(drop.drop - 1, 0), drop.group - last.group - 1
    if 0 <= skipped <= MOST_MISSED_GROUPS or drop.group == NONE:
        missed += max(last.size - last.drop, 0) + max(skipped, 0) * drop.size
    return int(missed)


@inner
def _close(cursor: Cursor, tape: Drops, group: GroupRow, bounds: Ints) -> int:
    last = tape[cursor.stop - 1]
    start, end, lowest = np.inf, -np.inf, cursor.highest
    for place in range(cursor.start, cursor.stop):
        drop = tape[place]
        start = drop.time if drop.time < start else start
        end = drop.time if drop.time > end else end
        lowest = drop.drop if NONE < drop.drop < lowest else lowest
    group.group, group.n, group.last_row = last.group, cursor.stop - cursor.start, last.row
    group.start, group.end = (start, end) if start <= end else (np.nan, np.nan)
    first = min(lowest, 1) if last.size >= max(cursor.highest, 1) and not cursor.flags else lowest
    expected = max(cursor.highest, last.size + min(first, 1) - 1) - first + 1
    group.missing = max(expected - group.n, 0) if lowest != NONE else 0
    group.flags = cursor.flags | (Flag.INCOMPLETE.value if group.missing else 0)
    group.lacking = 0
    bounds[0], bounds[1] = cursor.start, cursor.stop
    cursor.start = cursor.stop
    return 1

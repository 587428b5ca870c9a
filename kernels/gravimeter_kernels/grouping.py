"""Cut a stream of drops into groups, by the rules in docs/groups.md.

Every decision follows from the `Numbering` at the last group's close, and from the recent drops.
A service that reloads both after a restart therefore goes on exactly as an unbroken replay does.
"""

from typing import NamedTuple

import numpy as np

from gravimeter_kernels.codes import LARGEST_GROUP, NONE, Flag, Kind
from gravimeter_kernels.compiler import borrowed, entry, inner
from gravimeter_kernels.epoch import EARLIEST
from gravimeter_kernels.numbering import (
    Numbering,
    advance,
    begin_group,
    expected_number,
    forget,
    has_group_number,
    missing,
    note_drop,
    steps_ahead,
)
from gravimeter_kernels.recent import Ring, is_gap, is_repeat, number_in_use, remember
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

RUNNING_DROPS = 500  # a provisional verdict looks no further back, which bounds its cost
LATE = 8  # drops; firmware that has heard a verdict repeats the drop within so many
LONG_PAUSE = 3600.0  # s; after this, the same group number without drop numbers is another group
CLOCK_SLACK = 120.0  # s that a clock may be set back unflagged; the tide moves 2 µGal meanwhile
YEAR = 365 * 86400.0  # s; a clock that leaps further ahead may be wrong, and is not trusted


class Cursor:
    """The grouping's settings, and how far it has come."""

    group_size: int
    group_seconds: float
    """0 if groups are not cut on the clock."""
    waits: bool
    """Whether a group stays open after its last drop, since the instrument may repeat a drop."""
    start: int
    stop: int
    """The open group is `drops[start:stop]` of the tape."""
    flags: int
    last_row: int
    in_new_file: bool
    """Whether the next drop is the first of another file."""
    closed: int
    """How many groups the latest batch closed."""
    missed: int
    repeated: int
    replaced: int


CURSOR = dtype_of(Cursor)
NOW, AT_LAST_CLOSE = range(2)  # the rows of `Tape.numbering`


class Tape(NamedTuple):
    """The arrays that the grouping works in."""

    cursor: Table[Cursor]
    numbering: Table[Numbering]
    ring: Table[Ring]
    recent: Drops
    drops: Drops
    """Those of the groups that the latest batch closed, and then those of the open group."""
    values: Floats
    """Their gravity, with the corrections."""
    groups: Groups
    bounds: Ints
    """Each closed group's start and stop in `drops`."""
    windows: Ints
    """For each drop of the latest batch, the start and stop of its group as it then was."""


@entry
def place_drops(batch: Drops, tape: Tape) -> int:
    """Put drops on the tape, and mark the retransmissions. Return how many groups closed."""
    cursor, numbering, ring = tape.cursor[0], tape.numbering[NOW], tape.ring[0]
    recent, drops = borrowed(tape.recent), borrowed(tape.drops)
    values, windows = tape.values, tape.windows
    cursor.closed = 0
    for i in range(len(batch)):
        drop = batch[i]
        drop.place = NONE
        windows[i, 0] = windows[i, 1] = 0
        if drop.kind == Kind.SILENCE or drop.kind == Kind.NEW_RECORD:
            _close(tape)
            if drop.kind == Kind.NEW_RECORD:
                ring.seen = 0
                forget(numbering)
            continue
        if drop.kind == Kind.NEW_FILE:
            cursor.in_new_file = True
            continue
        number = number_in_use(ring, recent, drop)
        if is_repeat(ring, recent, drop, number):
            drop.kind = Kind.REPEAT
            cursor.repeated += 1
            continue

        if drop.drop == NONE:
            number = expected_number(numbering, drop)
        steps = steps_ahead(numbering, number)
        gap = is_gap(ring, recent, abs(drop.time - numbering.time))
        follows = _follows(drop, number, steps, gap, numbering, cursor)
        if not follows:
            _close(tape)
            number = NONE if drop.drop == NONE else number
        if cursor.in_new_file:  # only now, since closing the last file's group trusts its time
            cursor.in_new_file, numbering.trusted_time = False, 0.0
        drop.place = cursor.stop
        if cursor.start == cursor.stop:
            steps = _open(drop, number, follows, gap, numbering, cursor)
        elif steps > 0:
            cursor.missed += advance(numbering, number, steps)
        else:
            _place_late(drop, drops, numbering, cursor)

        note_drop(numbering, drop, number, steps)
        remember(ring, recent, drop)
        drops[drop.place], values[drop.place] = drop, drop.gravity + drop.correction
        drops["drop"][drop.place] = number
        cursor.stop, cursor.last_row = max(cursor.stop, drop.place + 1), drop.row
        windows[i, 0] = min(max(cursor.start, cursor.stop - RUNNING_DROPS), drop.place)
        windows[i, 1] = cursor.stop
        if _is_full(drop, number, steps, numbering, cursor):
            _close(tape)
    return cursor.closed


@inner
def _follows(
    drop: Drop, number: int, steps: int, gap: bool, numbering: Numbering, cursor: Cursor
) -> bool:
    """Whether a drop belongs to the latest group, be that open or closed."""
    numbered = number != NONE and numbering.number != NONE
    if not numbering.known:
        return False
    if drop.group != numbering.group:  # unless one of the two has merely lost its group number
        if numbered and (steps != 1 or min(drop.group, numbering.group) != NONE):
            return False
        if not numbered and (drop.group != NONE or gap or not numbering.had_group):
            return False
    if steps <= 0:
        return _is_late(drop, -steps, gap, numbering, cursor)
    if has_group_number(drop, number):
        return numbered or not (gap and abs(drop.time - numbering.time) > LONG_PAUSE)
    if numbered and drop.size:
        return numbering.position + steps <= drop.size and not (gap and numbering.running)
    if _is_cut_by_clock(drop, cursor):
        seconds = cursor.group_seconds
        return not abs(drop.time // seconds - numbering.time // seconds) > 0
    return not gap


@inner
def _is_late(drop: Drop, behind: int, gap: bool, numbering: Numbering, cursor: Cursor) -> bool:
    """Whether an earlier number is a drop sent or measured again, rather than a new count."""
    if numbering.holes and 0 < numbering.time - drop.time < LONG_PAUSE:  # measured in its turn
        return True
    if gap or not behind:
        return not gap
    position, named = numbering.position - behind, drop.group > 0
    # Without a size, a group is taken as unfinished while it is far shorter than the one before.
    size = drop.size or min(numbering.earlier_length - LATE, LATE + 2)
    if position <= 1 and numbering.position >= size:  # the first number, and no more are due
        return False
    return behind <= LATE or (named and (position > LATE or cursor.waits))


@inner
def _is_cut_by_clock(drop: Drop, cursor: Cursor) -> bool:
    return cursor.group_seconds > 0 and drop.time == drop.time and not drop.size


@inner
def _open(
    drop: Drop, number: int, follows: bool, gap: bool, numbering: Numbering, cursor: Cursor
) -> int:
    """Begin a group, or the continuation of one that its numbers name. Return the steps taken."""
    steps = steps_ahead(numbering, number)
    has_position = number != NONE and drop.size > 0 and not numbering.running
    if follows and (steps <= 0 or has_position or has_group_number(drop, number)):
        cursor.missed += advance(numbering, number, steps)
        cursor.flags, numbering.holes = Flag.CONTINUATION.value, 0
        return steps
    cursor.missed += begin_group(numbering, drop, number, gap)
    cursor.flags = 0
    return 1


@inner
def _place_late(drop: Drop, drops: Drops, numbering: Numbering, cursor: Cursor) -> None:
    """A re-measurement takes its original's place. Any other late drop fills a hole."""
    for place in range(cursor.stop - 1, max(cursor.start, cursor.stop - REMEMBERED_DROPS) - 1, -1):
        if drops[place].drop == drop.drop:
            drop.place = place
            cursor.replaced += 1
            return
    if numbering.holes:
        numbering.holes -= 1
        cursor.missed -= 1


@inner
def _is_full(drop: Drop, number: int, steps: int, numbering: Numbering, cursor: Cursor) -> bool:
    count = cursor.stop - cursor.start
    if count >= LARGEST_GROUP:
        return True
    if drop.size and number != NONE:
        return steps > 0 and numbering.position >= drop.size and not cursor.waits
    if drop.size:
        return count >= drop.size
    if has_group_number(drop, number) or numbering.group > 0 or _is_cut_by_clock(drop, cursor):
        return False
    return count >= cursor.group_size


@inner
def _close(tape: Tape) -> None:
    """Close the open group, if there is one."""
    cursor, numbering = tape.cursor[0], tape.numbering[NOW]
    if cursor.start == cursor.stop:
        return
    group = tape.groups[cursor.closed]
    group.group, group.last_row = numbering.group, cursor.last_row
    group.n, group.missing = cursor.stop - cursor.start, missing(numbering)
    group.lacking, group.away = 0, False
    group.flags = cursor.flags | (Flag.INCOMPLETE.value if group.missing else 0)
    _take_times(group, tape.drops[cursor.start : cursor.stop], numbering)
    tape.bounds[cursor.closed, 0], tape.bounds[cursor.closed, 1] = cursor.start, cursor.stop
    tape.numbering[AT_LAST_CLOSE] = numbering
    cursor.start = cursor.stop
    cursor.closed += 1


@inner
def _take_times(group: GroupRow, drops: Drops, numbering: Numbering) -> None:
    """Set the group's start and end, and flag it if the clock has gone back."""
    start, end = np.inf, -np.inf
    for i in range(len(drops)):
        start = drops[i].time if drops[i].time < start else start
        end = drops[i].time if drops[i].time > end else end
    group.start, group.end = (start, end) if start <= end else (np.nan, np.nan)
    if not group.start >= EARLIEST:
        return
    trusted, first = numbering.trusted_time, drops[0].time
    # The first drop may have been measured again, and then it is minutes later than the last.
    if start < trusted - CLOCK_SLACK or numbering.time < first - LONG_PAUSE / 2:
        group.flags |= Flag.CLOCK_JUMP.value
        start = first
    if start > trusted and (not trusted or start < trusted + YEAR):
        numbering.trusted_time = start

"""Complete judged groups: list their rejected drops, and compare each with the groups before it."""

import numpy as np

from gravimeter_kernels.codes import (
    COLUMNS,
    FEWEST_DROPS,
    FLAGS,
    MEAN,
    N_KEPT,
    NONE,
    PRECISION,
    SCATTER,
    UNCERTAINTY,
    Flag,
)
from gravimeter_kernels.compiler import entry, inner
from gravimeter_kernels.records import Codes, Drops, Floats, GroupRow, Groups, Ints, Rejections

REMEMBERED_GROUPS = 12
NOISY = 2.5  # times the median scatter of recent groups
OFFSET = 6.0  # times the usual difference between groups
FEWEST_RECENT = 3


@entry
def review_groups(
    groups: Groups,
    bounds: Ints,
    summaries: Floats,
    tape: Drops,
    values: Floats,
    scores: Floats,
    reasons: Codes,
    seq: int,
    recent: Groups,
    rejected: Rejections,
) -> int:
    """Number the groups on from `seq`; group s is remembered in `recent[s % REMEMBERED_GROUPS]`.

    Return how many drops were listed in `rejected`.
    """
    listed, work = 0, np.empty(REMEMBERED_GROUPS)
    usable = np.empty(REMEMBERED_GROUPS, np.int64)
    for i in range(len(groups)):
        group, summary = groups[i], summaries[i * COLUMNS :]
        group.seq, group.n_kept, group.mean = seq + i + 1, int(summary[N_KEPT]), summary[MEAN]
        group.scatter, group.precision = summary[SCATTER], summary[PRECISION]
        group.uncertainty = summary[UNCERTAINTY]
        count = 0
        for back in range(1, REMEMBERED_GROUPS + 1):  # the newest first
            usable[count] = (group.seq - back) % REMEMBERED_GROUPS
            count += 2 * recent[usable[count]].n_kept >= FEWEST_DROPS
        group.flags |= int(summary[FLAGS])
        if count >= FEWEST_RECENT and group.n_kept:
            group.flags |= _compare(group, recent, usable[:count], work)
        recent[group.seq % REMEMBERED_GROUPS] = group

        for place in range(bounds[i, 0], bounds[i, 1]):
            if reasons[place]:
                drop, out = tape[place], rejected[listed]
                out.drop = place - bounds[i, 0] + 1 if drop.drop == NONE else drop.drop
                out.gravity, out.corrected = drop.gravity, values[place]
                out.lof, out.reason = scores[place], reasons[place]
                listed += 1
    return listed


@inner
def _compare(group: GroupRow, recent: Groups, usable: Ints, work: Floats) -> int:
    count = len(usable)
    for i in range(count):
        work[i] = recent[usable[i]].scatter
    scatter = _ranked(work[:count], count // 2)
    noisy = group.n_kept >= 5 and group.scatter > NOISY * scatter > 0

    # Differences two groups apart hold a slow signal, but not an A10's two alternating modes.
    for i in range(count - 2):
        work[i] = abs(recent[usable[i]].mean - recent[usable[i + 2]].mean)
    usual = 1.5 * _ranked(work[: count - 2], (count - 2) // 2)
    for i in range(count):
        work[i] = recent[usable[i]].uncertainty
    own = group.uncertainty if group.n_kept >= 5 else scatter
    noise = (_ranked(work[:count], count // 2) ** 2 + own**2) ** 0.5
    if usual > 2 * noise:  # a moving signal goes on moving through a pause
        newest, oldest = recent[usable[0]].start, recent[usable[count - 1]].start
        pause = abs((group.start - newest) / (newest - oldest)) * (count - 1)
        usual *= pause if pause > 1 else 1.0
    # It must be near two of the last six. Three may hold only one of its own mode.
    for i in range(min(count, 6)):
        work[i] = abs(recent[usable[i]].mean - group.mean)
    offset = _ranked(work[: min(count, 6)], int(count > 3)) > OFFSET * max(usual, noise) > 0
    return Flag.NOISY.value * noisy + Flag.OFFSET.value * offset


@inner
def _ranked(few: Floats, place: int) -> float:
    """The value that would be at `place` if they were sorted."""
    answer = -np.inf
    for value in few:
        below = 0
        for other in few:
            below += other < value
        answer = max(answer, value) if below <= place else answer
    return answer

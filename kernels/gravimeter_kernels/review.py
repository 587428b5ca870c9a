"""Review groups that were judged alone, in the light of the earlier groups of their occupation."""

import numpy as np

from gravimeter_kernels.codes import FEWEST_DROPS, MOVED, NONE, Flag, Reason
from gravimeter_kernels.compiler import entry, inner
from gravimeter_kernels.expectation import (
    Expectation,
    excess_scatter,
    expect,
    is_at_level,
    remembered,
)
from gravimeter_kernels.levels import LASTING, is_off
from gravimeter_kernels.noise import learn_noise
from gravimeter_kernels.readings import is_gravity
from gravimeter_kernels.records import Codes, Floats, GroupRow, Groups, Ints, Rejections
from gravimeter_kernels.rescue import NEARLY_ALL, UNLIKE, find_good_drops
from gravimeter_kernels.rule_records import LAGS, REMEMBERED_GROUPS, Judged, Memory, Summary
from gravimeter_kernels.summary import OWN_FLAGS, summarise, with_rounding
from gravimeter_kernels.verdict import gather, is_valid, put_back

FEWEST_KEPT = 5  # drops; a smaller group's scatter says too little to be remembered or compared
FEWEST_RECENT = 3  # groups, before a whole group is called noisy or offset
NOISY = 2.5  # times the usual scatter; chance does not reach it, even with correlated drops
CORRELATED = 1.3  # the redundancy of noise whose lag-1 correlation is ±0.36
FEW_READINGS = (
    3  # different ones; a group with no more, where the others have many, is not measured
)
FAR_FROM_LEVEL = 10.0  # scatters

REVIEWED_FLAGS = OWN_FLAGS | Flag.NOISY | Flag.OFFSET | Flag.RESCUED
_DOUBTS = Flag.RUN_CUT | Flag.MANY_REJECTED
VALID, KEPT, SPARE, ROWS = range(4)  # of the scratch memory


@entry
def review_groups(judged: Judged, is_guarded: bool, memory: Memory, groups: Groups) -> int:
    """Complete the groups in their order, and remember each. Return how many drops they reject.

    Every method gets the flags. Only guarded-lof has its verdicts and uncertainties reviewed.
    """
    bounds, longest, rejected = judged.bounds, 2 * LAGS + 2, 0
    for i in range(len(groups)):
        longest = max(longest, bounds[i, 1] - bounds[i, 0] + 1)
    work, index = np.empty((ROWS, longest)), np.empty((2, longest), np.int64)
    for i in range(len(groups)):
        group, summary = groups[i], judged.summaries[i]
        values = judged.values[bounds[i, 0] : bounds[i, 1]]
        reasons = judged.reasons[bounds[i, 0] : bounds[i, 1]]
        levels = remembered(memory.levels)
        expected = expect(memory, summary.mean, work[SPARE])
        if len(levels) > 1 and summary.n_kept:
            if _is_unmeasured(summary, expected, memory.noise[0].n_different):
                for place in range(len(reasons)):
                    if is_valid(reasons[place]):
                        reasons[place] = Reason.INVALID
                        judged.scores[bounds[i, 0] + place] = np.nan
                summarise(values[:0], index[0], len(values), work[KEPT], summary)
            elif is_guarded:
                _judge_again(values, reasons, expected, work, index, summary)

        is_sound = summary.n_kept >= FEWEST_KEPT
        is_sound &= not summary.flags & (Flag.NO_SCATTER.value | Flag.TWO_LEVELS.value)
        if is_sound and is_guarded:
            kept, neighbours = _residuals(values, reasons, summary.mean, work[KEPT])
            pooled = learn_noise(memory.noise[0], kept, neighbours, work[SPARE])
            if pooled > 0:
                summary.uncertainty = with_rounding(pooled, summary)

        level = levels[-1]
        level.mean, level.scatter, level.n_kept = summary.mean, summary.scatter, summary.n_kept
        level.uncertainty, level.start = summary.uncertainty, group.start
        can_compare = len(levels) > (FEWEST_RECENT if level.n_kept >= FEWEST_DROPS else 1)
        if can_compare and level.n_kept:
            is_noisy = (
                level.n_kept >= FEWEST_KEPT and level.scatter > NOISY * expected.usual.scatter
            )
            is_offset = is_off(levels, len(levels) - 1, expected.usual, False)
            summary.flags |= Flag.NOISY.value * is_noisy | Flag.OFFSET.value * is_offset
        level.flags = summary.flags
        if is_sound:
            _remember(memory, expected, summary.n_different)
        _complete(group, summary)
        rejected += len(values) - summary.n_kept
    return rejected


@inner
def _is_unmeasured(summary: Summary, expected: Expectation, usually_different: int) -> bool:
    """Whether a group holds nothing but the numbers that mark failed drops."""
    if is_gravity(expected.level) and not is_gravity(summary.mean):
        return True
    if summary.n_different > FEW_READINGS or usually_different <= 3 * FEW_READINGS:
        return False
    is_far = abs(summary.mean - expected.level) > FAR_FROM_LEVEL * expected.scatter
    return summary.n_valid >= FEWEST_KEPT * summary.n_different and (
        is_far or (summary.n_different == 1 and summary.mean == 0)
    )


@inner
def _judge_again(
    values: Floats, reasons: Codes, expected: Expectation, work: Floats, index: Ints, out: Summary
) -> None:
    """Replace a doubtful verdict, if the drops that are like the earlier ones can be told."""
    is_unlike = (
        out.flags & Flag.TWO_LEVELS.value > 0
        or abs(excess_scatter(expected, out.n_kept, out.scatter)) > UNLIKE
        or not is_at_level(expected, out.n_kept, out.mean)
    )
    if not is_unlike and not out.flags & _DOUBTS:
        return
    valid, own, found = work[VALID], index[0], index[1]
    n = gather(values, reasons, valid, own)
    for i in range(n):
        valid[i] = (
            np.inf if own[i] == Reason.STUCK else valid[i]
        )  # near the level or not, it is bad
    good, is_run = find_good_drops(valid[:n], expected, work[SPARE], found)
    had_no_fault = good >= NEARLY_ALL * n and not is_run
    # Only correlated noise passes for a run. In other noise, the run was a small but real step.
    if not good or not (is_unlike or is_run or (had_no_fault and expected.redundancy > CORRELATED)):
        return
    for i in range(n):
        if found[i] == Reason.KEPT or (own[i] == Reason.KEPT and not had_no_fault):
            own[i] = found[i]
        elif had_no_fault and Reason.STEP <= own[i] <= Reason.SHAKING:
            own[i] = Reason.FAR
    put_back(own, n, reasons)
    summarise(valid[:n], own, len(values), work[KEPT], out)
    out.flags |= Flag.RESCUED.value if is_unlike and not had_no_fault else 0


@inner
def _residuals(values: Floats, reasons: Codes, mean: float, out: Floats) -> tuple[Floats, int]:
    """The kept drops less their mean, and how many of them directly follow another."""
    count = neighbours = 0
    was_kept = False
    for i in range(len(values)):
        is_kept = reasons[i] == Reason.KEPT
        out[np.uint64(count)] = values[i] - mean
        count, neighbours, was_kept = count + is_kept, neighbours + (is_kept & was_kept), is_kept
    return out[:count], neighbours


@inner
def _remember(memory: Memory, expected: Expectation, n_different: int) -> None:
    """Add the level in the last place to the others. After a lasting move, forget those before."""
    levels, forgotten = memory.levels, 0
    if abs(levels[-1].mean - expected.level) > MOVED and levels[-2].flags & Flag.OFFSET.value:
        forgotten = 0 if levels[-1].flags & Flag.OFFSET.value else REMEMBERED_GROUPS - LASTING
    for i in range(REMEMBERED_GROUPS):
        levels[i] = levels[i + 1]
        if i < forgotten:
            levels[i].n_kept = 0
        elif forgotten:
            levels[i].flags = 0
    if forgotten:
        memory.noise[0].groups = 0
    memory.noise[0].n_different = n_different


@inner
def _complete(group: GroupRow, summary: Summary) -> None:
    group.mean, group.scatter, group.n_kept = summary.mean, summary.scatter, summary.n_kept
    group.precision, group.uncertainty = summary.precision, summary.uncertainty
    group.flags = group.flags & ~REVIEWED_FLAGS | summary.flags


@entry
def list_rejected(judged: Judged, rejected: Rejections) -> None:
    listed = 0
    for i in range(len(judged.bounds)):
        start, stop = judged.bounds[i, 0], judged.bounds[i, 1]
        for place in range(start, stop):
            if judged.reasons[place]:
                drop, row = judged.drops[place], rejected[listed]
                row.drop = place - start + 1 if drop.drop == NONE else drop.drop
                row.gravity, row.corrected = drop.gravity, judged.values[place]
                row.lof, row.reason = judged.scores[place], judged.reasons[place]
                listed += 1

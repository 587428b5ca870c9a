"""Review groups that were judged alone, in the light of the earlier groups of their occupation."""

import numpy as np

from gravimeter_kernels.codes import FEWEST_DROPS, NONE, Flag, Reason
from gravimeter_kernels.compiler import entry, inner
from gravimeter_kernels.expectation import Expectation, expect, remember, remembered
from gravimeter_kernels.levels import Usual, is_off
from gravimeter_kernels.noise import learn_noise
from gravimeter_kernels.readings import is_gravity
from gravimeter_kernels.records import Codes, Floats, Groups, Rejections
from gravimeter_kernels.rescue import is_doubtful, judge_again
from gravimeter_kernels.rule_records import LAGS, Judged, Levels, Memory, Summary
from gravimeter_kernels.summary import OWN_FLAGS, summarise, with_rounding
from gravimeter_kernels.verdict import gather, put_back

FEWEST_KEPT = 5  # drops; a smaller group's scatter says too little to be remembered or compared
FEWEST_RECENT = 3  # groups, before a group that is not short is called noisy or offset
NOISY = 2.5  # times the usual scatter; chance does not reach it, even with correlated drops

# A group holds only markers if it has few different readings, where the last group had many.
FEW_READINGS, MANY_READINGS = 3, 10
FAR_FROM_LEVEL = 10.0  # scatters; a fixed reading that lies nearer may be a stuck but true one

REVIEWED_FLAGS = OWN_FLAGS | Flag.NOISY | Flag.OFFSET | Flag.RESCUED
_WITHOUT_A_LEVEL = Flag.NO_SCATTER | Flag.TWO_LEVELS


@entry
def review_groups(judged: Judged, is_guarded: bool, memory: Memory, groups: Groups) -> int:
    """Complete the groups in their order, and remember each. Return how many drops they reject.

    Every method gets the flags. Only guarded-lof has its verdicts and uncertainties reviewed.
    """
    bounds, noise, width, rejected = judged.bounds, memory.noise[0], 2 * LAGS + 2, 0
    for i in range(len(groups)):
        width = max(width, bounds[i, 1] - bounds[i, 0] + 1)
    work, index = np.empty((2, width)), np.empty((2, width), np.int64)
    valid, spare, own = work[0], work[1], index[0]

    for i in range(len(groups)):
        start, stop, group, summary = bounds[i, 0], bounds[i, 1], groups[i], judged.summaries[i]
        values, reasons = judged.values[start:stop], judged.reasons[start:stop]
        levels, expected = remembered(memory.levels), expect(memory, summary.mean, spare)
        if len(levels) > 1 and summary.n_kept:
            is_unmeasured = _is_unmeasured(summary, expected, noise.n_different)
            if is_unmeasured or (is_guarded and is_doubtful(summary, expected)):
                n = gather(values, reasons, valid, own)
                if is_unmeasured:
                    own[:n], judged.scores[start:stop] = Reason.INVALID.value, np.nan
                    summarise(valid[:0], own, stop - start, spare, summary)
                else:
                    flag = judge_again(valid[:n], summary, expected, spare, index)
                    if flag != NONE:
                        summarise(valid[:n], own, stop - start, spare, summary)
                        summary.flags |= flag
                put_back(own, n, reasons)

        is_sound = summary.n_kept >= FEWEST_KEPT and not summary.flags & _WITHOUT_A_LEVEL
        if is_sound and is_guarded:
            neighbours = _take_residuals(values, reasons, summary.mean, valid)
            pooled = learn_noise(noise, valid[: summary.n_kept], neighbours, spare)
            if pooled > 0:
                summary.uncertainty = with_rounding(pooled, summary)
        _compare(summary, group.start, levels, expected.usual)
        if is_sound:
            remember(memory, expected)
            noise.n_different = summary.n_different

        group.mean, group.scatter, group.n_kept = summary.mean, summary.scatter, summary.n_kept
        group.precision, group.uncertainty = summary.precision, summary.uncertainty
        group.flags = group.flags & ~REVIEWED_FLAGS | summary.flags
        rejected += stop - start - summary.n_kept
    return rejected


@inner
def _is_unmeasured(summary: Summary, expected: Expectation, last_different: int) -> bool:
    """Whether a group holds nothing but the numbers that mark failed drops."""
    if is_gravity(expected.level) and not is_gravity(summary.mean):
        return True
    different = summary.n_different
    is_fixed = different <= FEW_READINGS and summary.n_valid >= FEWEST_KEPT * different
    is_far = abs(summary.mean - expected.level) > FAR_FROM_LEVEL * expected.scatter
    is_zero = different == 1 and summary.mean == 0
    return is_fixed and last_different >= MANY_READINGS and (is_far or is_zero)


@inner
def _take_residuals(values: Floats, reasons: Codes, mean: float, residuals: Floats) -> int:
    """Copy the kept drops less their mean. Return how many of them directly follow another."""
    count = neighbours = 0
    was_kept = False
    for i in range(len(values)):
        is_kept = reasons[i] == Reason.KEPT
        residuals[np.uint64(count)] = values[i] - mean
        count, neighbours, was_kept = count + is_kept, neighbours + (is_kept & was_kept), is_kept
    return neighbours


@inner
def _compare(summary: Summary, start: float, levels: Levels, usual: Usual) -> None:
    """Put a group in the last of the levels, and flag it if it is unlike the others."""
    level, earlier = levels[-1], len(levels) - 1
    level.mean, level.scatter, level.n_kept = summary.mean, summary.scatter, summary.n_kept
    level.uncertainty, level.start = summary.uncertainty, start
    if level.n_kept and earlier >= (FEWEST_RECENT if level.n_kept >= FEWEST_DROPS else 1):
        if level.n_kept >= FEWEST_KEPT and level.scatter > NOISY * usual.scatter:
            summary.flags |= Flag.NOISY.value
        if is_off(levels, earlier, usual, False):
            summary.flags |= Flag.OFFSET.value
    level.flags = summary.flags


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

"""Find the drops that are like those of the earlier groups, in a group whose verdict is doubtful.

They must stand apart from the others: as a cluster with empty space beside it, or as a calm run.
A storm or a real step leaves no such drops, so the group's own verdict then stands.
"Tuned" means chosen on simulated records, such as those of bench/records.py.
"""

import math

import numpy as np

from gravimeter_kernels.codes import NONE, Flag, Reason
from gravimeter_kernels.compiler import inner
from gravimeter_kernels.expectation import (
    Expectation,
    excess_scatter,
    is_at_level,
    level_limit,
    nearest_level,
)
from gravimeter_kernels.guards import is_in_run
from gravimeter_kernels.moments import sum_of, within
from gravimeter_kernels.records import Floats, Ints
from gravimeter_kernels.rule_records import Summary
from gravimeter_kernels.runs import FAR, ONE_SIDED, best_stretch, surprise
from gravimeter_kernels.smooth import keep_smooth_runs

FEWEST_RESCUED, LEAST_SHARE = 6, 0.15  # drops, and their share; fewer can fit by chance
NEARLY_ALL = 0.9  # of the drops; with so many good ones, a group had no fault
CORRELATED = 1.3  # the redundancy of noise whose lag-1 correlation is ±0.36
# Standard errors of a scatter. Chance goes beyond the first in 1 group of 700.
UNLIKE, SURELY_UNLIKE, NEVER = 3.0, 5.0, 7.0

# A cluster.
CORE = 2.5  # σ: the drops within this of its centre place it
WINDOW = 3.5  # σ: good drops lie within this of the centre
BESIDE, CLEAN = 10.0, 16  # tuned: for 16 drops in the window, one side has at most 1 in these σ
MAJORITY = 0.6  # a storm that leaves more drops in the window is too mild to fill both sides
MOST_TRIED = 128  # drops that are tried as the centre, so that a large group takes no longer

# A calm run.
CALM_GAIN = 2.0  # tuned: a drop at z σ gains this less z²/2, and loses at most as much
SECOND_END = 4.0  # tuned: the gain that shows both ends of a group to be calm
CALM_RUN = 11.0  # ln(likelihood ratio), tuned: under 1 % of a storm's groups are then rescued

_MAY_BE_FALSE = Flag.RUN_CUT | Flag.MANY_REJECTED


@inner
def is_doubtful(summary: Summary, expected: Expectation) -> bool:
    return summary.flags & _MAY_BE_FALSE > 0 or _is_unlike(summary, expected)


@inner
def _is_unlike(summary: Summary, expected: Expectation) -> bool:
    return (
        summary.flags & Flag.TWO_LEVELS.value > 0
        or abs(excess_scatter(expected, summary.n_kept, summary.scatter)) > UNLIKE
        or (expected.is_confirmed and not is_at_level(expected, summary.n_kept, summary.mean))
    )


@inner
def judge_again(
    values: Floats, summary: Summary, expected: Expectation, spare: Floats, index: Ints
) -> int:
    """Change the reasons in `index[0]`, and return the flag for that, if any. Or return NONE."""
    n, own, found = len(values), index[0], index[1]
    for i in range(n):  # a stuck reading is bad, even at the right level
        values[i] = np.inf if own[i] == Reason.STUCK else values[i]
    fewest = max(FEWEST_RESCUED, math.ceil(LEAST_SHARE * n))
    centre = _densest(values, expected, level_limit(expected, fewest) + expected.scatter)
    count, mean, scatter = within(values, centre, WINDOW * expected.scatter)
    if count < fewest:
        return NONE
    start, stop, excess = 0, n, excess_scatter(expected, count, scatter)
    is_there = is_at_level(expected, count, mean)
    if not (is_there and _stands_apart(values, centre, expected.scatter, count, excess)):
        may_be_sound = is_there and excess < SURELY_UNLIKE and count >= NEARLY_ALL * n
        if may_be_sound or expected.usual.movement > expected.scatter:  # or the level is unsure
            return NONE
        centre = nearest_level(expected, centre)
        start, stop = _calm_run(values, centre, expected, spare)
        if start == stop:
            return NONE
    _reject_outside(values, centre, WINDOW * expected.scatter, start, stop, found)
    keep_smooth_runs(values, centre, expected.scatter, found)

    good = 0
    for i in range(n):
        spare[good] = values[i]
        good += found[i] == Reason.KEPT
    _, mean, scatter = within(spare[:good], centre, np.inf)
    is_like = is_at_level(expected, good, mean) and excess_scatter(expected, good, scatter) < NEVER
    is_run, was_unlike = stop - start != n, _is_unlike(summary, expected)
    had_no_fault = good >= NEARLY_ALL * n and not is_run
    # Correlated noise passes for a run. In other noise it was a small step, if it moves the mean.
    is_harmless = (good - summary.n_kept) * WINDOW < math.sqrt(n)
    was_false = had_no_fault and (expected.redundancy > CORRELATED or is_harmless)
    if good < fewest or not is_like or not (was_unlike or is_run or was_false):
        return NONE
    for i in range(n):
        if found[i] == Reason.KEPT or (own[i] == Reason.KEPT and not had_no_fault):
            own[i] = found[i]
        elif had_no_fault and Reason.STEP <= own[i] <= Reason.SHAKING:
            own[i] = Reason.FAR
    return Flag.RESCUED.value if was_unlike and not had_no_fault else 0


@inner
def _densest(values: Floats, expected: Expectation, reach: float) -> float:
    """The centre of the densest cluster within `reach` of an expected level; NaN without one."""
    core, most, centre = CORE * expected.scatter, 0, np.nan
    for i in range(0, len(values), len(values) // MOST_TRIED + 1):
        if abs(values[i] - nearest_level(expected, values[i])) <= reach:
            count, mean, _ = within(values, values[i], core)
            if count > most:
                most, centre = count, mean
    return within(values, centre, core)[1]


@inner
def _stands_apart(values: Floats, centre: float, scale: float, count: int, excess: float) -> bool:
    """A storm has drops on both sides of any window, and those in the window scatter widely."""
    middle, half = (FAR + BESIDE / 2) * scale, BESIDE / 2 * scale
    beside = min(within(values, centre - middle, half)[0], within(values, centre + middle, half)[0])
    widest = UNLIKE if count > MAJORITY * len(values) else NEVER
    return CLEAN * beside <= count and excess <= widest


@inner
def _reject_outside(
    values: Floats, centre: float, limit: float, start: int, stop: int, reasons: Ints
) -> None:
    """Keep the drops that lie in the run and within `limit` of the centre."""
    outside = lead = 0
    for i in range(len(values)):
        if not is_in_run(i, start, stop):
            outside, lead = outside + 1, lead + (1 if values[i] > centre else -1)
    fault = Reason.STEP.value if abs(lead) > ONE_SIDED * outside else Reason.SHAKING.value
    for i in range(len(values)):
        single = Reason.KEPT.value if abs(values[i] - centre) <= limit else Reason.FAR.value
        reasons[i] = single if is_in_run(i, start, stop) else fault


@inner
def _calm_run(values: Floats, level: float, expected: Expectation, gain: Floats) -> tuple[int, int]:
    """The stretch where the drops stay near the level, if that is no chance. It may wrap around."""
    n, gain = len(values), gain[: len(values)]
    for i in range(n):
        gain[i] = max(CALM_GAIN - ((values[i] - level) / expected.scatter) ** 2 / 2, -CALM_GAIN)
    start, stop = best_stretch(gain, np.inf)
    calm = sum_of(gain[start:stop])
    for i in range(n):
        gain[i] = -gain[i]
    first, last = best_stretch(gain, np.inf)
    if sum_of(gain[first:last]) - sum_of(gain) > calm + SECOND_END:  # a fault in the middle
        start, stop = last, first
    for quiet in CORE, WINDOW:  # the first suits a small step, and the second loud shaking
        for i in range(n):
            gain[i] = abs(values[i] - level) <= quiet * expected.scatter
        if start != stop and _evidence(gain, start, stop, expected.correlation) > CALM_RUN:
            return start, stop
    return 0, 0


@inner
def _evidence(is_quiet: Floats, start: int, stop: int, correlation: float) -> float:
    """ln(likelihood ratio): quiet drops are more common in the run, or as common as outside it."""
    length = inside = outside = staying = 0
    was_quiet = False
    for i in range(len(is_quiet)):
        is_inside = is_in_run(i, start, stop)
        quiet = is_quiet[i] > 0 and not is_inside
        length, inside = length + is_inside, inside + (is_inside and is_quiet[i] > 0)
        outside, staying, was_quiet = outside + quiet, staying + (quiet and was_quiet), quiet
    chance = (outside + 0.5) / (len(is_quiet) - length + 1)
    # Correlated drops stay quiet more often than they become so.
    chance += max(correlation, 0.0) * max((staying + 0.5) / (outside + 1) - chance, 0.0)
    by_chance = -inside * math.log(chance) - (length - inside) * math.log(1 - chance)
    return by_chance - surprise(inside, length) if inside > chance * length else 0.0

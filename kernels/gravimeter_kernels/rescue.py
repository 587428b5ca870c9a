"""Find the drops that are like those of the earlier groups, in a group whose verdict is doubtful.

They must stand apart from the others: as a cluster with empty space around it, or as a calm run.
A storm or a real step leaves no such drops, so the group's own verdict then stands.
"Tuned" means chosen on the records of bench/records.py.
"""

import math

import numpy as np

from gravimeter_kernels.codes import Reason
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
from gravimeter_kernels.runs import FAR, ONE_SIDED, best_stretch, surprise
from gravimeter_kernels.smooth import keep_smooth_runs

FEWEST_RESCUED, LEAST_SHARE = 6, 0.15  # drops, and their share; fewer can fit by chance
CORE = 2.5  # σ: the drops within this of a cluster's centre place it
WINDOW = 3.5  # σ: good drops lie within this of the centre
BESIDE, CLEAN = 10.0, 16  # tuned: for 16 drops in the window, one side has at most 1 within 10σ
NEARLY_ALL = 0.9  # of the drops; with so many in the window, a group may have had no fault
UNLIKE, SURELY, NEVER = (
    3.0,
    5.0,
    7.0,
)  # σ of a scatter: chance goes beyond the first in 1 group of 700
MAJORITY = 0.6  # a storm that leaves more drops in the window is too mild to fill both sides
MOST_TRIED = (
    128  # drops that are tried as a cluster's centre, so that a large group takes no longer
)
CALM_GAIN, MOST_LOSS = 2.0, 2.0  # tuned: a drop at z σ gains CALM_GAIN - z²/2 for a calm run
SECOND_END = 4.0  # tuned: the gain that shows both ends of a group to be calm
CALM_RUN = 11.0  # ln(likelihood ratio), tuned: under 1 group in 1,000 of a storm has such a run


@inner
def find_good_drops(
    values: Floats, expected: Expectation, gain: Floats, reasons: Ints
) -> tuple[int, bool]:
    """Give all other drops a reason. Return how many are good, or 0, and whether they are a run."""
    scale, fewest = expected.scatter, max(FEWEST_RESCUED, LEAST_SHARE * len(values))
    centre = _densest(values, expected, level_limit(expected, int(fewest)) + scale)
    count, mean, scatter = within(values, centre, WINDOW * scale)
    if count < fewest:
        return 0, False
    # A storm has drops on both sides of any window, and the window's own drops scatter widely.
    side = BESIDE * scale / 2
    below = within(values, centre - FAR * scale - side, side)[0]
    above = within(values, centre + FAR * scale + side, side)[0]
    widest = UNLIKE if count > MAJORITY * len(values) else NEVER
    excess, is_there = excess_scatter(expected, count, scatter), is_at_level(expected, count, mean)
    start, stop = 0, len(values)
    if CLEAN * min(below, above) > count or excess > widest or not is_there:
        if expected.usual.movement > scale:  # the level is not known well enough to seek a run
            return 0, False
        if is_there and excess < SURELY and count >= NEARLY_ALL * len(values):
            return 0, False
        centre = nearest_level(expected, centre)
        start, stop = _calm_run(values, centre, expected, gain)
        if start == stop:
            return 0, False
    outside = lead = 0
    for i in range(len(values)):
        if not is_in_run(i, start, stop):
            outside, lead = outside + 1, lead + (1 if values[i] > centre else -1)
    run_reason = Reason.STEP.value if abs(lead) > ONE_SIDED * outside else Reason.SHAKING.value
    for i in range(len(values)):
        is_good = abs(values[i] - centre) <= WINDOW * scale
        reasons[i] = Reason.KEPT.value if is_good else Reason.FAR.value
        if not is_in_run(i, start, stop):
            reasons[i] = run_reason
    keep_smooth_runs(values, centre, scale, reasons)

    count = 0
    for i in range(len(values)):
        gain[count] = values[i]
        count += reasons[i] == Reason.KEPT
    _, mean, scatter = within(gain[:count], centre, np.inf)
    is_like = (
        is_at_level(expected, count, mean) and excess_scatter(expected, count, scatter) < NEVER
    )
    return count if count >= fewest and is_like else 0, outside > 0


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
def _calm_run(values: Floats, level: float, expected: Expectation, gain: Floats) -> tuple[int, int]:
    """The stretch where the drops stay near the level, if that is no chance. It may wrap around."""
    n, total = len(values), 0.0
    for i in range(n):
        gain[i] = max(CALM_GAIN - ((values[i] - level) / expected.scatter) ** 2 / 2, -MOST_LOSS)
        total += gain[i]
    start, stop = best_stretch(gain[:n], np.inf)
    calm = sum_of(gain[start:stop])
    for i in range(n):
        gain[i] = -gain[i]
    first, last = best_stretch(gain[:n], np.inf)
    if total + sum_of(gain[first:last]) > calm + SECOND_END:  # a fault in the middle
        start, stop = last, first
    for quiet in CORE, WINDOW:  # the first suits a small step, and the second loud shaking
        for i in range(n):
            gain[i] = abs(values[i] - level) <= quiet * expected.scatter
        if start != stop and _evidence(gain[:n], start, stop, expected.correlation) > CALM_RUN:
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

"""Find a reading that is stuck: it repeats more often in a row than rounding explains."""

import math

import numpy as np

from gravimeter_kernels.codes import Reason
from gravimeter_kernels.compiler import inner
from gravimeter_kernels.moments import within
from gravimeter_kernels.records import Floats, Ints

FEWEST_FOR_STUCK = 8  # changes of the reading; with fewer, the rate of repeats is unknown
FEWEST_REPEATS = 3  # fewer change no mean
AROUND = 100  # drops on each side show how common a reading is
SMOOTH = 12  # usual changes fit into the range of a smooth signal; of noise, under 5
STUCK_BY_CHANCE = 0.003  # the share of groups in which rounding alone may pass for a stuck reading


@inner
def reject_stuck(readings: Floats, span: float, reasons: Ints) -> None:
    """Reject the repeats of such a reading. `span` is from the lowest reading to the highest."""
    n, long_runs = len(readings), 0
    for i in range(n - FEWEST_REPEATS):  # a quick first test
        long_runs += (readings[i] == readings[i + 1]) & (
            readings[i] == readings[i + FEWEST_REPEATS]
        )
    if not long_runs:
        return
    changes, repeated, digit, travel = 1, 0, np.inf, 0.0
    for i in range(1, n):
        step = abs(readings[i] - readings[i - 1])
        changes, travel = changes + (step > 0), travel + step
        repeated += not step and (i == 1 or readings[i - 2] != readings[i])
        digit = min(digit, step if step else np.inf)
    if changes < FEWEST_FOR_STUCK:
        return
    usual_chance = 2 * repeated / (changes + 1)  # doubled, since the commonest value repeats most
    is_smooth, too_rare, first = SMOOTH * travel < changes * span, math.log(STUCK_BY_CHANCE / n), 0
    for i in range(1, n + 1):
        if i < n and readings[i] == readings[first]:
            continue
        reading, repeats = readings[first], i - first - 1
        # At its crest a smooth signal rests on one reading, and leaves it by one digit.
        step = max(
            abs(readings[max(first - 1, 0)] - reading), abs(readings[min(i, n - 1)] - reading)
        )
        is_long = repeats >= FEWEST_REPEATS and repeats * math.log(usual_chance) < too_rare
        if is_long and not (is_smooth and step < 1.5 * digit):
            around = readings[max(first - AROUND, 0) : i + AROUND]
            share = (within(around, reading, 0.0)[0] - repeats) / (len(around) - repeats)
            if repeats * math.log(share) < too_rare:  # nor is this reading so common beside the run
                for j in range(first + 1, i):
                    reasons[j] = Reason.STUCK
        first = i

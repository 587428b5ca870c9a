"""A group's centre and scale, unmoved by almost half of its drops being bad."""

import numpy as np

from gravimeter_kernels.compiler import inner
from gravimeter_kernels.moments import within
from gravimeter_kernels.records import Floats

HALF_WIDTH = 1.349  # of the central half of a normal distribution, in σ
TRIM = 2.5  # σ
TRIMMED_SCALE = 1.045  # undoes what trimming takes from a normal distribution's σ
DIGIT_SCALE = 0.53  # the least σ of coarse readings, in digits: the next digit lies within 2σ


@inner
def centre_and_scale(ordered: Floats) -> tuple[float, float, int]:
    """Start from the shortest half, refine by trimmed means. Also count the drops that it used."""
    n = len(ordered)
    allowance = 1 + 3 / n  # the shortest half of a small group is short by chance
    floor = DIGIT_SCALE * coarse_digit(ordered)
    centre, scale = _shortest_half(ordered)
    scale, core = max(scale * allowance, floor), 0
    for _ in range(20):
        count, mean, scatter = within(ordered, centre, TRIM * allowance * scale)
        if count == core or count < 2:
            break
        core, centre, scale = count, mean, max(TRIMMED_SCALE * scatter, floor)
    return centre, scale, max(core, 2)


@inner
def _shortest_half(ordered: Floats) -> tuple[float, float]:
    """Halves that are equally short count alike, so that mirrored values give a mirrored answer."""
    upper = ordered[max((len(ordered) - 1) // 2, 1) :]
    shortest, lowest, highest = np.inf, np.inf, -np.inf
    for i in range(len(upper)):
        shortest = min(shortest, upper[i] - ordered[i])
    for i in range(len(upper)):
        if upper[i] - ordered[i] <= shortest * 1.001:
            highest = (upper[i] + ordered[i]) / 2
            lowest = min(lowest, highest)
    return (lowest + highest) / 2, max(shortest / HALF_WIDTH, (highest - lowest) / 2)


@inner
def coarse_digit(ordered: Floats) -> float:
    """The last digit of readings so coarse that their median repeats; else 0."""
    n = len(ordered)
    low, high = ordered[(n - 1) // 2], ordered[n // 2]
    if n < 3 or (ordered[(n - 1) // 2 - 1] < low and high < ordered[n // 2 + 1]):
        return 0.0
    return max(_step_from(ordered, low), _step_from(ordered, high))


@inner
def _step_from(ordered: Floats, reading: float) -> float:
    """The gap from a repeated reading to the next, if that is too common to be an outlier."""
    equal, gap = within(ordered, reading, 0.0)[0], np.inf
    for i in range(len(ordered)):
        if ordered[i] != reading:
            gap = min(gap, abs(ordered[i] - reading))
    beside = within(ordered, reading, 1.5 * gap)[0] - equal
    return gap if equal >= 2 and beside >= 2 and 9 * beside > equal else 0.0

"""A group's centre and scale, unmoved by almost half of its drops being bad."""

import numpy as np

from gravimeter_kernels.compiler import inner
from gravimeter_kernels.moments import within
from gravimeter_kernels.records import Floats

HALF_WIDTH = 1.349  # σ: the width of the central half of a normal distribution
TRIM = 2.5  # σ, as in Rousseeuw and Leroy's reweighting
TRIMMED_SCALE = 1.045  # undoes what that trimming takes from a normal distribution's σ
DIGIT_SCALE = 0.53  # the least σ of coarse readings, in digits: the next digit then lies within 2σ
FEW_DROPS = 3.0  # tuned: the shortest half of n drops is too short by chance, by about this over n
MOST_REFINEMENTS = 20  # two or three are usual
SAME_WIDTH = 1.001  # widths that differ by less are equal but for the rounding of floats


@inner
def centre_and_scale(ordered: Floats, digit: float) -> tuple[float, float, int]:
    """Start from the shortest half, refine by trimmed means. Also count the drops that it used."""
    allowance, floor = 1 + FEW_DROPS / len(ordered), DIGIT_SCALE * digit
    centre, scale = _shortest_half(ordered)
    scale, core = max(scale * allowance, floor), 0
    for _ in range(MOST_REFINEMENTS):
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
        if upper[i] - ordered[i] <= shortest * SAME_WIDTH:
            highest = (upper[i] + ordered[i]) / 2
            lowest = min(lowest, highest)
    return (lowest + highest) / 2, max(shortest / HALF_WIDTH, (highest - lowest) / 2)

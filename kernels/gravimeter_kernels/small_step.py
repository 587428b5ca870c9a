"""Find a run of drops at another level that is too near for single drops to show it.

It works as `runs` does, and its constants were tuned in the same way.
"""

import math

import numpy as np

from gravimeter_kernels.compiler import inner
from gravimeter_kernels.moments import lagged_product, sum_of, sum_of_squares
from gravimeter_kernels.records import Floats, Ints
from gravimeter_kernels.runs import FAR, LOUD, SAME_GAIN, SHORTEST, best_stretch
from gravimeter_kernels.workspace import GAIN, LANES, POINT, SERIES, WEIGHT, rounded_up

STEPPED = 19.0  # 2 ln(likelihood ratio): a step, or correlated noise
NOT_A_LINE = 1.9  # the same for a step or a steady drift, over the root of the number of drops
NOT_A_CURVE, DEGREE_COST = 1.0, 3.0  # the same for a polynomial, less so much for each degree
HIGHEST_DEGREE = 6  # it follows two swings of a tide
SMALLEST_STEP = 1.9  # σ
ALONE = 3.5  # σ: a loud drop this far from both of its neighbours is a spike
NEARLY = 0.7  # the share of STEPPED that the quick first test asks for
FIRST_DIVIDE = 0.8  # scatters: the first guess at the middle between the two levels


@inner
def find_step(sigmas: Floats, digit: float, work: Floats, places: Ints) -> tuple[int, int]:
    """A stretch at another level, by more than a digit. Its smaller side is the run.

    If start > stop, the run wraps around the group's ends.
    """
    n = _leave_out_spikes(sigmas, work[SERIES], places)
    series = work[SERIES][:n]
    if n < 3 * SHORTEST:
        return 0, 0
    mean = sum_of(series) / n
    for i in range(n):
        series[i] -= mean
    squares = sum_of_squares(series)
    if not _may_step(series, squares, work[GAIN]):
        return 0, 0
    start, stop, explained = _best_step(series, squares, work[GAIN][:n])
    length, left = stop - start, max(squares - explained, SAME_GAIN * squares)
    if not length:
        return 0, 0
    if _is_smooth(series, squares, left, work):
        return 0, 0
    as_noise = _innovations(series)
    total = sum_of(series[start:stop])
    inside, outside = total / length, -total / (n - length)
    for i in range(n):
        series[i] -= inside if start <= i < stop else outside
    smallest = max(SMALLEST_STEP * math.sqrt(left / n), digit + SAME_GAIN)
    is_noise = as_noise <= _innovations(series) * math.exp(STEPPED / n)
    if abs(inside - outside) <= smallest or is_noise:
        return 0, 0
    first, last = places[start], places[stop - 1] + 1
    return (first, last) if 2 * length <= n else (last, first)


@inner
def _leave_out_spikes(sigmas: Floats, out: Floats, places: Ints) -> int:
    """Copy all but the drops far out, or loud and far from both neighbours. Return their number."""
    n, count, before = len(sigmas), 0, np.inf
    for i in range(n):
        after = abs(sigmas[i + 1] - sigmas[i]) if i + 1 < n else np.inf
        out[np.uint64(count)], places[np.uint64(count)] = sigmas[i], i
        is_spike = (abs(sigmas[i]) > LOUD) & (min(before, after) > ALONE)
        count += (abs(sigmas[i]) <= FAR) & (not is_spike)
        before = after
    return count


@inner
def _may_step(series: Floats, squares: float, sums: Floats) -> bool:
    """Whether a window of 4, 6, 9, ... drops comes near a significant step: a cheap first test."""
    n, total = len(series), 0.0
    for i in range(n):
        sums[i] = total
        total += series[i]
    sums[n] = total
    for i in range(n + 1, n + LANES):  # so that the loops below can run on to a multiple of LANES
        sums[i] = np.nan
    needed, length, hits = NEARLY * squares * STEPPED / ((n + STEPPED) * n), SHORTEST, 0
    while 3 * length <= 2 * n:
        later, limit = sums[length:], needed * length * (n - length)
        for i in range(rounded_up(n - length + 1)):
            hits += (later[i] - sums[i]) ** 2 > limit
        length += length // 2
    return hits > 0


@inner
def _best_step(series: Floats, squares: float, gain: Floats) -> tuple[int, int, float]:
    """The stretch whose own mean explains most of the sum of squares, and how much."""
    n, best, best_start, best_stop = len(series), 0.0, 0, 0
    for sign in (1.0, -1.0):
        divide = FIRST_DIVIDE * math.sqrt(squares / n)
        for _ in range(2):
            for i in range(n):
                gain[i] = sign * series[i] - divide
            start, stop = best_stretch(gain, np.inf)
            length = stop - start
            if length == 0 or length == n:
                break
            total = sign * sum_of(series[start:stop])
            explained = total * total * n / (length * (n - length))
            if explained > best and min(length, n - length) >= SHORTEST:
                best, best_start, best_stop = explained, start, stop
            divide = (total / length - total / (n - length)) / 2  # midway between the levels
    return best_start, best_stop, best


@inner
def _innovations(series: Floats) -> float:
    """The sum of squares that is left when each drop is predicted from the one before."""
    squares = sum_of_squares(series)
    memory = max(lagged_product(series, 1), 0.0)
    return squares - memory * memory / squares if squares else 0.0


@inner
def _is_smooth(series: Floats, squares: float, left: float, work: Floats) -> bool:
    """Whether a line or a curve fits the series about as well as a step that leaves `left`."""
    # Gram's orthogonal polynomials follow each from the two before, and each fits by itself.
    n, lower, upper = len(series), work[POINT], work[WEIGHT]
    for i in range(n):
        lower[i], upper[i] = 0.0, 1.0
    norm, ratio = float(n), 0.0
    for degree in range(1, HIGHEST_DEGREE + 1):
        product = 0.0
        for i in range(n):
            lower[i], upper[i] = upper[i], (i - (n - 1) / 2) * upper[i] - ratio * lower[i]
            product += upper[i] * series[i]
        ratio = degree**2 * (n**2 - degree**2) / (16 * degree**2 - 4)
        norm *= ratio
        squares -= product**2 / norm
        lead = NOT_A_LINE * math.sqrt(n) if degree == 1 else NOT_A_CURVE - DEGREE_COST * degree
        if squares <= left * math.exp(lead / n):
            return True
    return False

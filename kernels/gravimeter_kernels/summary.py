"""The statistics of a judged group, and the flags that follow from its own drops."""

import math

import numpy as np

from gravimeter_kernels.codes import (
    FEWEST_DROPS,
    FLAGS,
    MEAN,
    N_KEPT,
    PRECISION,
    SCATTER,
    UNCERTAINTY,
    Flag,
    Reason,
)
from gravimeter_kernels.compiler import inner
from gravimeter_kernels.moments import lagged_product, sum_of, within
from gravimeter_kernels.ordering import sort_subset
from gravimeter_kernels.records import Floats, Ints
from gravimeter_kernels.robust import coarse_digit
from gravimeter_kernels.workspace import ORDERED, PLACE, REASON, SERIES, SUBSET, VALUES

MANY_REJECTED = 0.15  # of the drops
RIVAL = 0.65  # a second level with this many drops for each one kept leaves no clear majority


@inner
def summarise(n: int, invalid: int, work: Floats, index: Ints, out: Floats) -> None:
    """Fill a summary from the n valid values and their reasons."""
    values, reasons, kept = work[VALUES], index[REASON], work[SERIES]
    count, flags = 0, Flag.SHORT.value if n < FEWEST_DROPS else 0
    for i in range(n):
        kept[np.uint64(count)] = values[i]
        count += reasons[i] == Reason.KEPT
    kept = kept[:count]
    if count < n and _has_run(reasons[:n]):
        flags |= Flag.RUN_CUT.value
    if n + invalid - count >= max(MANY_REJECTED * (n + invalid), 1.0):
        flags |= Flag.MANY_REJECTED.value
    mean = scatter = uncertainty = np.nan
    if count == 0:
        flags |= Flag.EMPTY.value
    elif count == 1:
        mean = kept[0]
    else:
        origin = kept[0]  # sums near 1e9 µGal would lose the last digits
        for i in range(count):
            kept[i] -= origin
        shift = sum_of(kept) / count
        for i in range(count):
            kept[i] -= shift
        mean, squares = origin + shift, lagged_product(kept, 0)
        scatter = math.sqrt(squares / (count - 1))
        uncertainty = scatter / math.sqrt(count) * _widening(kept, squares)
        if not scatter:
            flags |= Flag.NO_SCATTER.value
        if _is_hollow(kept, scatter) and coarse_digit(work[ORDERED][:n]) < scatter:
            flags |= Flag.TWO_LEVELS.value
            uncertainty = max(uncertainty, scatter)
        elif n - count >= max(RIVAL * count, 3.0):
            apart = _distance_to_rival(n, count, mean, scatter, work, index)
            if apart > 1.5 * scatter:
                flags |= Flag.TWO_LEVELS.value
                uncertainty += apart / 2
    out[MEAN], out[SCATTER], out[PRECISION] = mean, scatter, scatter / math.sqrt(count)
    out[UNCERTAINTY], out[N_KEPT], out[FLAGS] = uncertainty, count, flags


@inner
def _widening(residuals: Floats, squares: float) -> float:
    """Uncertainty over precision: sum the correlations up to the first that is not positive."""
    n, total, lags = len(residuals), 1.0, 0
    while lags < n // 4:
        stride = 1 + lags // 32  # long memory is smooth, and this keeps a large group linear
        product = lagged_product(residuals, lags + stride)
        if not product > 0:
            break
        total += 2 * stride * product / squares
        lags += stride
    # Correlations about the group's own mean are too small, and few independent drops need t.
    unbiased = total * (1 - 1 / n) / ((1 - lags / n) * (1 - (lags + 1) / n))
    return math.sqrt(unbiased) * (1 + 2 * (lags + 1) / (n - 1))


@inner
def _has_run(reasons: Ints) -> bool:
    in_a_row = 0
    for i in range(len(reasons)):
        in_a_row = (in_a_row + 1) * (reasons[i] != Reason.KEPT)
        if in_a_row == 5 or Reason.STEP <= reasons[i] <= Reason.STUCK:
            return True
    return False


@inner
def _is_hollow(residuals: Floats, scatter: float) -> bool:
    """Whether the kept drops lie on both sides of their mean, and hardly any near it."""
    n = len(residuals)
    if n < FEWEST_DROPS or 20 * within(residuals, 0.0, 0.6 * scatter)[0] > n:
        return False
    return 0.3 * n < within(residuals, 2 * scatter, 2 * scatter)[0] < 0.7 * n


@inner
def _distance_to_rival(
    n: int, kept: int, mean: float, scatter: float, work: Floats, index: Ints
) -> float:
    """How far off the densest cluster of rejected drops lies, or 0 if it is too small to rival."""
    reasons, rejected, count = index[REASON], index[PLACE], 0
    for i in range(n):
        if reasons[i] != Reason.KEPT and reasons[i] != Reason.STUCK:
            rejected[count] = i
            count += 1
    sort_subset(rejected, count, n, work, index)
    ordered = work[SUBSET]
    low = most = first = 0
    for high in range(count):
        while ordered[high] - ordered[low] > 8 * scatter:
            low += 1
        if high - low + 1 > most:
            most, first = high - low + 1, low
    if most < max(RIVAL * kept, 3.0):
        return 0.0
    return abs(sum_of(ordered[first : first + most]) / most - mean)

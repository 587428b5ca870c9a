"""The statistics of a judged group, and the flags that follow from its own drops."""

import math

import numpy as np

from gravimeter_kernels.codes import FEWEST_DROPS, Flag, Reason
from gravimeter_kernels.compiler import inner
from gravimeter_kernels.moments import lagged_product, sum_of, sum_of_squares, within
from gravimeter_kernels.ordering import sort_subset
from gravimeter_kernels.records import Floats, Ints
from gravimeter_kernels.rule_records import Summary
from gravimeter_kernels.workspace import PLACE, REASON, SERIES, SUBSET

MANY_REJECTED = 0.15  # of the drops; a healthy A10 loses up to 13 %
LONG_RUN = 5  # rejected drops in a row; with 15 % rejected at random, that is in 1 group of 200
LAGS_IN_FULL = 32  # longer correlations are smooth, so that a sample of their lags will do
OWN_FLAGS = (
    Flag.EMPTY | Flag.SHORT | Flag.NO_SCATTER | Flag.MANY_REJECTED | Flag.RUN_CUT | Flag.TWO_LEVELS
)

# Two levels. These were tuned on the groups of bench/scenarios.py, so that no clean one has them.
RIVAL = 0.65  # a second level with this many drops for each one kept leaves no clear majority
FEWEST_RIVALS = 3.0
LEVEL_WIDTH = 8.0  # scatters: the drops of one level lie within ±4 of it
LEAST_APART = 1.5  # scatters
MIDDLE, HOLLOW = 0.6, 0.05  # within 0.6 scatters of their mean lie 45 % of normal drops, not 5 %
SMALLER_SIDE = 0.3  # of the drops


@inner
def summarise(values: Floats, reasons: Ints, n_drops: int, kept: Floats, out: Summary) -> None:
    """Fill a summary from a group's valid values. Leave the kept drops' residuals in `kept`."""
    n, count = len(values), 0
    for i in range(n):
        kept[np.uint64(count)] = values[i]
        count += reasons[i] == Reason.KEPT
    kept = kept[:count]
    out.n_valid, out.n_kept = n, count
    out.flags = Flag.SHORT.value * (n < FEWEST_DROPS) | Flag.EMPTY.value * (count == 0)
    if count < n and _has_run(reasons[:n]):
        out.flags |= Flag.RUN_CUT.value
    if n_drops - count >= max(MANY_REJECTED * n_drops, 1.0):
        out.flags |= Flag.MANY_REJECTED.value
    out.mean = origin = kept[0] if count else np.nan
    out.scatter = out.precision = out.uncertainty = np.nan
    if count < 2:
        return
    for i in range(count):  # sums near 1e9 µGal would lose the last digits
        kept[i] -= origin
    shift = sum_of(kept) / count
    for i in range(count):
        kept[i] -= shift
    squares = sum_of_squares(kept)
    out.mean, out.scatter = origin + shift, math.sqrt(squares / (count - 1))
    out.precision = out.scatter / math.sqrt(count)
    out.uncertainty = with_rounding(out.precision * _widening(kept, squares), out)
    if not out.scatter or out.n_different == 1:
        out.flags |= Flag.NO_SCATTER.value


@inner
def with_rounding(uncertainty: float, summary: Summary) -> float:
    """Add the error of rounding, which averages out only as far as noise spreads the readings."""
    if not summary.digit:
        return uncertainty
    noise = max((summary.scatter / summary.digit) ** 2 - 1 / 12, 0.0)  # by Sheppard, in digits²
    rounding = summary.digit / math.sqrt(12) * math.exp(-2 * math.pi**2 * noise)
    return math.hypot(uncertainty, rounding)


@inner
def _widening(residuals: Floats, squares: float) -> float:
    """Uncertainty over precision: sum the correlations up to the first that is not positive."""
    n, total, lags = len(residuals), 1.0, 0
    while lags < n // 4:
        stride = 1 + lags // LAGS_IN_FULL
        product = lagged_product(residuals, lags + stride)
        if not product > 0:
            break
        total += 2 * stride * product / squares
        lags += stride
    # Correlations about the group's own mean are too small. The last factor stands for Student's t.
    unbiased = total * (1 - 1 / n) / ((1 - lags / n) * (1 - (lags + 1) / n))
    return math.sqrt(unbiased) * (1 + 2 * (lags + 1) / (n - 1))


@inner
def _has_run(reasons: Ints) -> bool:
    in_a_row = 0
    for i in range(len(reasons)):
        in_a_row = (in_a_row + 1) * (reasons[i] != Reason.KEPT)
        if in_a_row == LONG_RUN or Reason.STEP <= reasons[i] <= Reason.STUCK:
            return True
    return False


@inner
def allow_for_two_levels(work: Floats, index: Ints, summary: Summary) -> None:
    """After `summarise`: flag a group with no clear level, and let its uncertainty cover both."""
    count, scatter = summary.n_kept, summary.scatter
    if summary.digit < scatter and _is_hollow(work[SERIES][:count], scatter):
        summary.flags |= Flag.TWO_LEVELS.value
        summary.uncertainty = max(summary.uncertainty, scatter)
    elif count > 1 and summary.n_valid - count >= max(RIVAL * count, FEWEST_RIVALS):
        apart = _distance_to_rival(work, index, summary)
        if apart > LEAST_APART * scatter:
            summary.flags |= Flag.TWO_LEVELS.value
            summary.uncertainty += apart / 2


@inner
def _is_hollow(residuals: Floats, scatter: float) -> bool:
    """Whether the kept drops lie on both sides of their mean, and hardly any near it."""
    n = len(residuals)
    if n < FEWEST_DROPS or within(residuals, 0.0, MIDDLE * scatter)[0] > HOLLOW * n:
        return False
    above = within(residuals, 2 * scatter, 2 * scatter)[0]
    return min(above, n - above) > SMALLER_SIDE * n


@inner
def _distance_to_rival(work: Floats, index: Ints, summary: Summary) -> float:
    """How far off the densest cluster of rejected drops lies, or 0 if it is too small to rival."""
    reasons, rejected, count = index[REASON], index[PLACE], 0
    for i in range(summary.n_valid):
        if reasons[i] != Reason.KEPT and reasons[i] != Reason.STUCK:
            rejected[count] = i
            count += 1
    sort_subset(rejected, count, summary.n_valid, work, index)
    ordered = work[SUBSET]
    low = most = first = 0
    for high in range(count):
        while ordered[high] - ordered[low] > LEVEL_WIDTH * summary.scatter:
            low += 1
        if high - low + 1 > most:
            most, first = high - low + 1, low
    if most < max(RIVAL * summary.n_kept, FEWEST_RIVALS):
        return 0.0
    return abs(sum_of(ordered[first : first + most]) / most - summary.mean)

"""Sums that several rules need."""

import numpy as np

from gravimeter_kernels.compiler import inner, summing
from gravimeter_kernels.records import Floats


@summing
def within(values: Floats, centre: float, limit: float) -> tuple[int, float, float]:
    """Count, mean and sample standard deviation of the values within `limit` of `centre`."""
    count, total, squares = 0, 0.0, 0.0
    for i in range(len(values)):
        offset = values[i] - centre
        inside = abs(offset) <= limit
        offset = offset if inside else 0.0
        count += inside
        total += offset
        squares += offset * offset
    shift = total / count
    return count, centre + shift, (max(squares - total * shift, 0.0) / (count - 1)) ** 0.5


@summing
def lagged_product(values: Floats, lag: int) -> float:
    later, total = values[lag:], 0.0
    for i in range(len(later)):
        total += values[i] * later[i]
    return total


@summing
def sum_of(values: Floats) -> float:
    total = 0.0
    for i in range(len(values)):
        total += values[i]
    return total


@summing
def sum_of_squares(values: Floats) -> float:
    total = 0.0
    for i in range(len(values)):
        total += values[i] * values[i]
    return total


@summing
def correlation(series: Floats) -> float:
    """Lag-1 correlation from successive differences (von Neumann); 0 if negative or unknown."""
    n, later, steps = len(series), series[1:], 0.0
    for i in range(len(later)):
        steps += (later[i] - series[i]) * (later[i] - series[i])
    spread = sum_of_squares(series) - sum_of(series) ** 2 / n
    if n < 4 or not spread > 0:
        return 0.0
    return max(1 - steps / (n - 1) * n / (2 * spread), 0.0)


@inner
def median_of_few(few: Floats) -> float:
    """The lower median, or 0 of none. Counting is faster than sorting for a dozen values."""
    median = -np.inf
    for i in range(len(few)):
        below = 0
        for j in range(len(few)):
            below += few[j] < few[i]
        median = max(median, few[i]) if 2 * below < len(few) else median
    return median if len(few) else 0.0

"""Sums that several rules need."""

from gravimeter_kernels.compiler import summing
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
def correlation(series: Floats) -> float:
    """Lag-1 correlation from successive differences (von Neumann); 0 if negative or unknown."""
    n, later, steps = len(series), series[1:], 0.0
    for i in range(len(later)):
        steps += (later[i] - series[i]) * (later[i] - series[i])
    spread = lagged_product(series, 0) - sum_of(series) ** 2 / n
    if n < 4 or not spread > 0:
        return 0.0
    return max(1 - steps / (n - 1) * n / (2 * spread), 0.0)

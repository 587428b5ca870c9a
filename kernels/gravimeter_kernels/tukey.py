"""Tukey's box plot. Plain Python, so that tables are screened without loading Numba."""

from typing import Any, NamedTuple


class Box(NamedTuple):
    """Beyond the inner fences a value is a mild outlier, beyond the outer ones an extreme one."""

    q1: Any
    median: Any
    q3: Any
    inner_low: Any
    inner_high: Any
    outer_low: Any
    outer_high: Any


def box(ordered: Any, by_rank: bool) -> Box:
    """Describe sorted values, with numpy's `linear` quartiles or, by rank, its `inverted_cdf`.

    Given sorted columns, it describes each.
    """
    n = len(ordered)

    def quartile(quarters: int) -> Any:
        if by_rank:
            return ordered[(n * quarters - 1) // 4] * 1.0
        place, rest = (n - 1) * quarters // 4, (n - 1) * quarters % 4
        return ordered[place] + (ordered[min(place + 1, n - 1)] - ordered[place]) * (rest / 4)

    q1, q3 = quartile(1), quartile(3)
    iqr = q3 - q1
    return Box(q1, quartile(2), q3, q1 - 1.5 * iqr, q3 + 1.5 * iqr, q1 - 3 * iqr, q3 + 3 * iqr)

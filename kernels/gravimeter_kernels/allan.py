"""Sums for the Allan variance of the kept drops within groups."""

import numpy as np

from gravimeter_kernels.compiler import entry
from gravimeter_kernels.records import Codes, Floats, Ints


@entry
def add_differences(
    values: Floats, reasons: Codes, bounds: Ints, squares: Floats, pairs: Ints
) -> None:
    """At each level j, add up the squared differences between adjacent means of 2**j drops."""
    means = np.empty(len(values))
    for group in range(len(bounds)):
        count = 0
        for place in range(bounds[group, 0], bounds[group, 1]):
            means[np.uint64(count)] = values[np.uint64(place)]
            count += not reasons[np.uint64(place)]
        for level in range(len(squares)):
            if count < 2:
                break
            total = 0.0
            for i in range(count - 1):
                total += (means[i + 1] - means[i]) * (means[i + 1] - means[i])
            squares[level] += total
            pairs[level] += count - 1
            count //= 2
            for i in range(count):
                means[i] = (means[2 * i] + means[2 * i + 1]) / 2

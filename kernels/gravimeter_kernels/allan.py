"""Sums for the Allan variance, of drops within groups and of group means alike."""

import numpy as np

from gravimeter_kernels.compiler import entry
from gravimeter_kernels.records import Codes, Floats, Ints


@entry
def sum_differences(values: Floats, skipped: Codes, bounds: Ints, squares: Floats) -> None:
    """Sum the squared differences between adjacent means of 2**j values, which do not overlap.

    `squares[i, j]` gets that sum for the i-th stretch in `bounds`, without the skipped values.
    """
    means = np.empty(len(values))
    for stretch in range(len(bounds)):
        count = 0
        for place in range(bounds[stretch, 0], bounds[stretch, 1]):
            means[np.uint64(count)] = values[np.uint64(place)]
            count += not skipped[np.uint64(place)]
        for level in range(squares.shape[1]):
            total = 0.0
            for i in range(count - 1):
                total += (means[i + 1] - means[i]) * (means[i + 1] - means[i])
            squares[stretch, level] = total
            count //= 2
            for i in range(count):
                means[i] = (means[2 * i] + means[2 * i + 1]) / 2

"""Scratch memory: two arrays with named rows, allocated once for any number of groups.

Kernels pass them on as `work` and `index`. These rows carry a group from one step to the next:

    work[VALUES]    its valid drops, in the order of measurement
    work[ORDERED]   the same, sorted
    work[SCORE]     their local outlier factors
    index[RANK]     where each of them stands in ORDERED; equal values share the first such place
    index[REASON]   why each is rejected

Any step may overwrite the other rows.
"""

from gravimeter_kernels.compiler import inner
from gravimeter_kernels.records import Floats

LANES = 8  # loops run to a multiple of this, so that no scalar remainder follows the vector loop
TAPS = 10  # neighbours looked at in one pass: a constant, so that k = 10 is one unrolled pass
BYTE_VALUES = 256  # a radix sort tallies them in a row

# Rows of `work`, for floats. LOF needs only the first LOF_ROWS.
VALUES, ORDERED, POINT, WEIGHT, RADIUS, DENSITY, COUNT, TOTAL, LOF_ROWS = range(9)
READINGS, SCORE, SUBSET, SIGMAS, GAIN, SERIES, FLOAT_ROWS = range(LOF_ROWS, LOF_ROWS + 7)
# Rows of `index`, for integers.
RANK, SLOT, SPARE, TALLY, REASON, ACTIVE, PLACE, INT_ROWS = range(8)


@inner
def rounded_up(n: int) -> int:
    return (n + LANES - 1) & -LANES


@inner
def margin(k: int) -> int:
    """The padding on each side of the sorted arrays."""
    return rounded_up(k + TAPS)


@inner
def width(n: int, k: int) -> int:
    """The length of a row, for groups of up to n values."""
    return max(rounded_up(n) + 2 * margin(k), BYTE_VALUES) + LANES


@inner
def keep_alive(scratch: Floats) -> None:
    """Numba frees an array after its last use. So a kernel that borrows its own calls this last."""
    scratch[0, 0] = 0.0

"""Sort the values of a group. Numba's `argsort` is slower, and takes seconds to compile."""

import numpy as np

from gravimeter_kernels.compiler import inner
from gravimeter_kernels.records import Floats, Ints
from gravimeter_kernels.workspace import (
    LANES,
    ORDERED,
    RANK,
    SLOT,
    SPARE,
    SUBSET,
    TALLY,
    VALUES,
    rounded_up,
)

MOST_COUNTED = 320  # values; measured: above this, a radix sort beats n² vectorised comparisons


@inner
def sort(n: int, work: Floats, index: Ints) -> bool:
    """Fill ORDERED and RANK from the first n of VALUES. Return whether any of them are equal."""
    values, ordered, ranks = work[VALUES], work[ORDERED], index[RANK]
    if n > MOST_COUNTED:
        _rank_by_radix(values, n, index)
    else:
        _rank_by_counting(values, n, ranks)
    rank_sum = 0
    for i in range(n):
        ordered[i] = -np.inf
        rank_sum += ranks[i]
    for i in range(n):
        ordered[np.uint64(ranks[i])] = values[i]
    tied = rank_sum < n * (n - 1) // 2
    if tied:  # equal values share a rank, and leave the places after it empty
        last = -np.inf
        for i in range(n):
            ordered[i] = last = max(last, ordered[i])
    return tied


@inner
def _rank_by_counting(values: Floats, n: int, ranks: Ints) -> None:
    """A value's rank is the number of values below it."""
    padded = rounded_up(n)
    for i in range(n, padded):
        values[i] = np.inf
    for i in range(padded):
        ranks[i] = 0
    for start in range(0, padded, LANES):
        others = values[start:]
        for i in range(padded):
            below = ranks[i]
            for j in range(LANES):
                below += others[j] < values[i]
            ranks[i] = below


@inner
def _rank_by_radix(values: Floats, n: int, index: Ints) -> None:
    ranks, order, moved, tally = index[RANK], index[SLOT], index[SPARE], index[TALLY]
    keys, varying = ranks, 0
    for i in range(n):
        bits = np.float64(values[i]).view(np.int64)
        keys[i] = bits ^ (bits >> 63 | -1 << 63)  # in the floats' order, read as unsigned
        varying |= keys[i] ^ keys[0]
        order[i] = i
    for shift in range(0, 64, 8):
        if not varying >> shift & 255:  # readings of gravity share their leading bytes
            continue
        for byte in range(257):
            tally[byte] = 0
        for i in range(n):
            tally[(keys[i] >> shift & 255) + 1] += 1
        for byte in range(256):
            tally[byte + 1] += tally[byte]
        for i in range(n):
            byte = keys[np.uint64(order[i])] >> shift & 255
            moved[np.uint64(tally[byte])] = order[i]
            tally[byte] += 1
        order, moved = moved, order
    below, last = 0, -np.inf
    for place in range(n):
        at = np.uint64(order[place])
        if values[at] > last:
            below, last = place, values[at]
        ranks[at] = below


@inner
def sort_subset(chosen: Ints, count: int, n: int, work: Floats, index: Ints) -> None:
    """Sort the `count` values named in `chosen` into `work[SUBSET]`, by the ranks of all n."""
    tally, ranks, ordered, subset = index[TALLY], index[RANK], work[ORDERED], work[SUBSET]
    for i in range(n):
        tally[i] = 0
    for i in range(count):
        tally[ranks[chosen[i]]] += 1
    out = 0
    for i in range(n):
        for _ in range(tally[i]):
            subset[out] = ordered[i]
            out += 1

"""Sort the values of a group. Numba's `argsort` is slower, and takes seconds to compile."""

import numpy as np

from gravimeter_kernels.compiler import inner
from gravimeter_kernels.records import Floats, Ints
from gravimeter_kernels.workspace import (
    BYTE_VALUES,
    LANES,
    ORDERED,
    RANK,
    SLOT,
    SPARE,
    SUBSET,
    TALLY,
    VALUES,
)

MOST_COUNTED = 320  # values; measured: above this, a radix sort beats n² vectorised comparisons


@inner
def sort(n: int, work: Floats, index: Ints) -> bool:
    """Fill ORDERED and RANK from the first n of VALUES. Return whether any of them are equal."""
    values, ordered, ranks = work[VALUES], work[ORDERED], index[RANK]
    tied = False
    for by_radix in False, True:
        if by_radix:
            _rank_by_radix(values, n, index)
        elif n <= MOST_COUNTED:
            _rank_by_counting(values, n, index)
        else:
            continue
        rank_sum = merged = 0
        for i in range(n):
            ordered[i] = -np.inf
            rank_sum += ranks[i]
        for i in range(n):
            ordered[np.uint64(ranks[i])] = values[i]
        tied = rank_sum < n * (n - 1) // 2
        if tied:  # equal values share a rank, and leave the places after it empty
            last = -np.inf
            for i in range(n):
                merged += ordered[np.uint64(ranks[i])] != values[i]
            for i in range(n):
                ordered[i] = last = max(last, ordered[i])
        if not merged:
            break
    return tied


@inner
def _rank_by_counting(values: Floats, n: int, index: Ints) -> None:
    """Count the values below each. Short floats are twice as fast, but may merge close values."""
    keys, counts = index[SLOT].view(np.float32), index[SPARE].view(np.int32)
    padded, origin, ranks = (n + 2 * LANES - 1) & -2 * LANES, values[0], index[RANK]
    for i in range(padded):
        keys[i], counts[i] = values[i] - origin if i < n else np.inf, 0
    for start in range(0, n, LANES):
        others = keys[start:]
        for i in range(padded):
            below = counts[i]
            for j in range(LANES):
                below = np.int32(below + (others[j] < keys[i]))
            counts[i] = below
    for i in range(n):
        ranks[i] = counts[i]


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
        for byte in range(BYTE_VALUES + 1):
            tally[byte] = 0
        for i in range(n):
            tally[(keys[i] >> shift & 255) + 1] += 1
        for byte in range(BYTE_VALUES):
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

"""Exact local outlier factors of values on a line (Breunig, Kriegel, Ng and Sander, 2000).

On a line a point's neighbours lie beside it in sorted order, so no search is needed. Equal values
are merged into one weighted point; a neighbourhood then spans at most k places each way, ties
included. Sorted arrays are padded at both ends, so that the loops have no edge cases.
"""

import numpy as np

from gravimeter_kernels.codes import LARGEST
from gravimeter_kernels.compiler import borrowed, entry, inner
from gravimeter_kernels.ordering import sort
from gravimeter_kernels.records import Floats, Ints
from gravimeter_kernels.workspace import (
    COUNT,
    DENSITY,
    INT_ROWS,
    LANES,
    LOF_ROWS,
    ORDERED,
    POINT,
    RADIUS,
    RANK,
    SLOT,
    TAPS,
    TOTAL,
    VALUES,
    WEIGHT,
    keep_alive,
    margin,
    rounded_up,
    width,
)

OUT_OF_REACH = LARGEST**2  # the padding; it is finite, so that 0 times it is 0


@entry
def score_groups(values: Floats, n: int, k: int) -> bool:
    """Replace each n values in a row by their scores. Return False if one is no finite reading."""
    scratch = np.empty((LOF_ROWS + INT_ROWS, width(n, k)))
    work, values = borrowed(scratch), borrowed(values)
    index, row = work[LOF_ROWS:].view(np.int64), work[VALUES]
    for start in range(0, len(values), n):
        group, invalid = values[start:], 0
        for i in range(n):
            row[i] = group[i]
            invalid += not abs(group[i]) <= LARGEST
        if invalid:
            return False
        score(n, k, sort(n, work, index), False, work, index, group)
    keep_alive(scratch)
    return True


@inner
def score(
    n: int, k: int, tied: bool, floored: bool, work: Floats, index: Ints, out: Floats
) -> None:
    """Score the n > k values that `sort` has just sorted, and of which some may be `tied`.

    With `floored`, no reach distance is less than the readings' last digit, the least gap between
    them, so that ties give finite scores.
    """
    pad, ordered, ranks = margin(k), work[ORDERED], index[RANK]
    point, weight, radius = work[POINT][pad:], work[WEIGHT][pad:], work[RADIUS][pad:]
    _pad(work, n, pad)
    for i in range(n):
        point[i] = ordered[i]
    _find_radii(work[POINT], n, k, pad, radius)

    points, digit = n, 0.0
    if tied:
        points, digit = _merge_equal(point, weight, radius, n, index[SLOT])
    floor = digit if floored else 0.0
    if floor:  # rounded gaps that differ only in their last bits are ties, whatever the unit
        for i in range(points):
            radius[i] += floor / 1024

    count, total, density = work[COUNT], work[TOTAL], work[DENSITY][pad:]
    _sum_reach(work, points, k, pad, floor)
    for i in range(points):
        density[i] = count[i] / total[i]
    _sum_density(work, points, k, pad)
    for i in range(points):
        total[i] = 1.0 if density[i] == np.inf else total[i] / (count[i] * density[i])
    for i in range(n):
        place = np.uint64(ranks[i])
        out[i] = total[np.uint64(index[SLOT][place]) if tied else place]


@inner
def _pad(work: Floats, n: int, pad: int) -> None:
    """Put padding out of every point's reach. Stale bits there could be slow denormals."""
    point, weight, radius = work[POINT], work[WEIGHT], work[RADIUS]
    for i in range(rounded_up(n) + 2 * pad + LANES):
        point[i] = -OUT_OF_REACH if i < pad + n else OUT_OF_REACH
        weight[i], radius[i] = 1.0, 0.0


@inner
def _find_radii(padded: Floats, n: int, k: int, pad: int, radius: Floats) -> None:
    """The k-distance is the least, over the windows of k + 1 places, of the larger end gap."""
    point = padded[pad:]
    for i in range(rounded_up(n)):
        radius[i] = np.inf
    if k < TAPS:
        for j in range(k + 1):
            left, right = padded[pad - k + j :], padded[pad + j :]
            for i in range(rounded_up(n)):
                radius[i] = min(radius[i], max(point[i] - left[i], right[i] - point[i]))
        return
    for start in range(0, k, TAPS):
        first = min(start, k - TAPS)
        left, right = padded[pad - k + first :], padded[pad + first :]
        for i in range(rounded_up(n)):
            x, least = point[i], radius[i]
            for j in range(TAPS + 1):
                least = min(least, max(x - left[i + j], right[i + j] - x))
            radius[i] = least


@inner
def _merge_equal(
    point: Floats, weight: Floats, radius: Floats, n: int, slots: Ints
) -> tuple[int, float]:
    """Make one weighted point of equal values. Return the number of points and their least gap."""
    last, gap = 0, np.inf
    slots[0] = 0
    for i in range(1, n):
        if point[i] == point[last]:
            weight[last] += 1
        else:
            gap = min(gap, point[i] - point[last])
            last += 1
            point[last], radius[last] = point[i], radius[i]
        slots[i] = last
    for i in range(last + 1, n):
        point[i] = OUT_OF_REACH
    return last + 1, gap if last else 0.0


@inner
def _sum_reach(work: Floats, n: int, k: int, pad: int, floor: float) -> None:
    """Count each point's neighbours, and sum its reach distances to them."""
    point, weight, radius = work[POINT][pad:], work[WEIGHT][pad:], work[RADIUS][pad:]
    count, total = work[COUNT], work[TOTAL]
    for i in range(n):
        count[i] = weight[i] - 1
        total[i] = count[i] * max(radius[i], floor)
    for start in range(0, k, TAPS):
        for first in (pad - start - TAPS, pad + start + 1):
            x, w, r = work[POINT][first:], work[WEIGHT][first:], work[RADIUS][first:]
            for i in range(rounded_up(n)):
                neighbours, reach = count[i], total[i]
                for j in range(TAPS):
                    distance = abs(x[i + j] - point[i])
                    weighs = _only_if(distance <= radius[i], w[i + j])
                    neighbours += weighs
                    reach += weighs * max(r[i + j], distance)
                count[i], total[i] = neighbours, reach
    if _reaches_further(work, n, k, pad):
        for i in range(n):
            for step in (-1, 1):
                j = i + step * _beyond(k)
                while 0 <= j < n and abs(point[j] - point[i]) <= radius[i]:
                    count[i] += weight[j]
                    total[i] += weight[j] * max(radius[j], abs(point[j] - point[i]))
                    j += step


@inner
def _sum_density(work: Floats, n: int, k: int, pad: int) -> None:
    """Sum the densities of each point's neighbours."""
    point, weight, radius = work[POINT][pad:], work[WEIGHT][pad:], work[RADIUS][pad:]
    density, total = work[DENSITY][pad:], work[TOTAL]
    for i in range(n):
        total[i] = (weight[i] - 1) * density[i]
        weight[i] *= density[i]
    for start in range(0, k, TAPS):
        for first in (pad - start - TAPS, pad + start + 1):
            x, w = work[POINT][first:], work[WEIGHT][first:]
            for i in range(rounded_up(n)):
                around = total[i]
                for j in range(TAPS):
                    around += _only_if(abs(x[i + j] - point[i]) <= radius[i], w[i + j])
                total[i] = around
    if _reaches_further(work, n, k, pad):
        for i in range(n):
            for step in (-1, 1):
                j = i + step * _beyond(k)
                while 0 <= j < n and abs(point[j] - point[i]) <= radius[i]:
                    total[i] += weight[j]
                    j += step


@inner
def _only_if(condition: bool, value: float) -> float:
    """The value, or 0. Masking its bits keeps a loop vectorised on processors without AVX."""
    return float(np.int64(np.float64(value).view(np.int64) & -np.int64(condition)).view(np.float64))


@inner
def _beyond(k: int) -> int:
    """The first place that the passes of TAPS places do not look at."""
    return (k + TAPS - 1) // TAPS * TAPS + 1


@inner
def _reaches_further(work: Floats, n: int, k: int, pad: int) -> bool:
    """Seen from very far away, different values can round to the same distance."""
    point, radius = work[POINT][pad:], work[RADIUS][pad:]
    left, right = work[POINT][pad - _beyond(k) :], work[POINT][pad + _beyond(k) :]
    further = 0
    for i in range(n):
        further += min(point[i] - left[i], right[i] - point[i]) <= radius[i]
    return further > 0

"""Find a run of consecutive drops that does not belong to its group.

Drops come as `sigmas`: their distances from the group's centre, in units of its scale. A run is
proposed in linear time, as the stretch with the greatest sum of a gain, and must then pass a
likelihood-ratio test. The limits, of 2 ln(ratio), cut under 1 % of fault-free groups.
"""

import math

import numpy as np

from gravimeter_kernels.codes import Reason
from gravimeter_kernels.compiler import inner, summing
from gravimeter_kernels.moments import correlation, lagged_product, sum_of, within
from gravimeter_kernels.records import Floats, Ints
from gravimeter_kernels.workspace import GAIN, PLACE, SERIES

SHORTEST = 4  # drops in a step; a loud run has more, or three spikes could take a neighbour along
FEWEST_LEFT = 6  # drops outside it
LOUD = 2.0  # σ
FAR = 4.5  # σ
CROWDED = 17.0  # loud drops crowd in the run, against being spread at random
STEPPED = 19.0  # a step, against correlated noise
NOT_A_LINE = 1.9  # times the root of the number of drops: a step, against a steady drift
SMALLEST_STEP = 1.9  # σ
CALM = 5.0  # a loss of gain that ends a loud run, so that two runs are not joined


@inner
def find_run(sigmas: Floats, work: Floats, index: Ints) -> tuple[int, int, int]:
    """Return a run's start, stop and reason. If start > stop, it wraps around the group's ends."""
    start, stop, reason = _loud_run(sigmas, work)
    if start == stop:
        start, stop = _step(sigmas, work, index[PLACE])
        reason = Reason.STEP.value
    return start, stop, reason


@inner
def _best_stretch(gain: Floats, calm: float) -> tuple[int, int]:
    """Kadane's maximum subarray, given up where it falls by `calm` below its peak."""
    # As running sums, so that no step waits long for the one before.
    total = base = floor = best = 0.0
    begun = start = stop = 0
    for i in range(len(gain)):
        total += gain[i]
        lost = total <= floor
        floor = min(total, max(floor, total - calm))
        base, begun = total if lost else base, i + 1 if lost else begun
        better = total - base > best + 1e-9  # of equal gains the first wins, in any unit
        best = max(best, total - base)
        start = begun if better else start
        stop = i + 1 if better else stop
    return start, stop


@inner
def _loud_run(sigmas: Floats, work: Floats) -> tuple[int, int, int]:
    """A stretch where the drops beyond 2σ crowd together: an earthquake, or a large step."""
    n, gain = len(sigmas), work[GAIN][: len(sigmas)]
    if not _has_loud_cluster(sigmas):
        return 0, 0, 0
    loud = _count_loud(sigmas)
    start, stop = _loudest(sigmas, 0.0, 1.0, loud / n, gain)
    length = stop - start
    if length <= SHORTEST or n - length < FEWEST_LEFT:
        return 0, 0, 0
    inside = _count_loud(sigmas[start:stop])
    ratio = _surprise(loud, n) - _surprise(inside, length) - _surprise(loud - inside, n - length)
    rest = work[SERIES][: keep_calm(sigmas, start, stop, work[SERIES])]
    if len(rest) < 4 or 2 * ratio * (1 - correlation(rest)) <= CROWDED:
        return 0, 0, 0

    run = gain[:length]
    for i in range(length):
        run[i] = min(max(sigmas[start + i], -8.0), 8.0)
    level = sum_of(run) / length
    if level * level > 0.6 * lagged_product(run, 0) / length:  # nearly all on one side
        if abs(level) <= FAR:
            return 0, 0, 0  # `_step` tells a small step from a drift or a swing
        for i in range(length):
            run[i] = run[i] / level - 0.5
        first, last = _best_stretch(run, 2.0)
        return start + first, start + last, Reason.STEP.value

    # The shaking inflated the scale. Against the calm drops alone, its fading end shows too.
    _, centre, scale = within(rest, 0.0, np.inf)
    first, last = _loudest(sigmas, centre, max(scale, 0.45), (loud - inside) / (n - length), gain)
    if first < stop and start < last and length <= last - first <= n - FEWEST_LEFT:
        start, stop = first, last
    return start, stop, Reason.SHAKING.value


@inner
def _loudest(
    sigmas: Floats, centre: float, scale: float, share: float, gain: Floats
) -> tuple[int, int]:
    """The gain is a drop's log odds of a larger scatter, capped so that one spike makes no run."""
    weight, cost = 0.4 / (scale * scale), 1 + 2 * share
    for i in range(len(sigmas)):
        gain[i] = min(weight * (sigmas[i] - centre) * (sigmas[i] - centre), 3.3) - cost
    return _best_stretch(gain, CALM)


@inner
def _has_loud_cluster(sigmas: Floats) -> bool:
    """Three loud drops within six: a cheap test that spares most groups the search."""
    clusters = 0
    for i in range(len(sigmas) - 5):
        loud = 0
        for j in range(6):
            loud += abs(sigmas[i + j]) > LOUD
        clusters += loud >= 3
    return clusters > 0


@inner
def _count_loud(sigmas: Floats) -> int:
    return len(sigmas) - within(sigmas, 0.0, LOUD)[0]


@inner
def _surprise(hits: int, n: int) -> float:
    """Minus the log-likelihood of a sequence with so many hits, at its own rate."""
    if hits == 0 or hits == n:
        return 0.0
    return -hits * math.log(hits / n) - (n - hits) * math.log(1 - hits / n)


@inner
def keep_calm(sigmas: Floats, start: int, stop: int, out: Floats) -> int:
    """Copy the drops within 3σ and outside `start:stop`. Return their number."""
    count = 0
    for i in range(len(sigmas)):
        out[np.uint64(count)] = sigmas[i]
        count += (abs(sigmas[i]) < 3) & ((i < start) | (i >= stop))
    return count


@inner
def _step(sigmas: Floats, work: Floats, places: Ints) -> tuple[int, int]:
    """A stretch at another level, of which the smaller side is the run."""
    n = _leave_out_spikes(sigmas, work[SERIES], places)
    series = work[SERIES][:n]
    if n < 3 * SHORTEST:
        return 0, 0
    mean = sum_of(series) / n
    for i in range(n):
        series[i] -= mean
    squares = lagged_product(series, 0)
    if not _may_step(series, squares, work[GAIN]):
        return 0, 0
    start, stop, explained = _best_step(series, squares, work[GAIN][:n])
    length, left = stop - start, max(squares - explained, 1e-12 * squares)
    if not length:
        return 0, 0
    as_noise, as_line = _innovations(series), squares - _explained_by_line(series)
    total = sum_of(series[start:stop])
    inside, outside = total / length, -total / (n - length)
    for i in range(n):
        series[i] -= inside if start <= i < stop else outside
    if (
        abs(inside - outside) <= SMALLEST_STEP * math.sqrt(left / n)
        or as_noise <= _innovations(series) * math.exp(STEPPED / n)
        or as_line <= left * math.exp(NOT_A_LINE / math.sqrt(n))
    ):
        return 0, 0
    first, last = places[start], places[stop - 1] + 1
    return (first, last) if 2 * length <= n else (last, first)


@inner
def _leave_out_spikes(sigmas: Floats, out: Floats, places: Ints) -> int:
    """Copy all but the drops far out, or loud and far from both neighbours. Return their number."""
    n, count, before = len(sigmas), 0, np.inf
    for i in range(n):
        after = abs(sigmas[i + 1] - sigmas[i]) if i + 1 < n else np.inf
        out[np.uint64(count)], places[np.uint64(count)] = sigmas[i], i
        count += (abs(sigmas[i]) <= FAR) & ((abs(sigmas[i]) <= LOUD) | (min(before, after) <= 3.5))
        before = after
    return count


@inner
def _may_step(series: Floats, squares: float, sums: Floats) -> bool:
    """Whether a window of 4, 6, 9, ... drops comes near a significant step: a cheap first test."""
    n, total = len(series), 0.0
    for i in range(n):
        sums[i] = total
        total += series[i]
    sums[n] = total
    needed, length, hits = 0.7 * squares * STEPPED / (n + STEPPED), SHORTEST, 0
    while 3 * length <= 2 * n:
        later, limit = sums[length:], math.sqrt(needed * length * (n - length) / n)
        for i in range(n - length + 1):
            hits += abs(later[i] - sums[i]) > limit
        length += length // 2
    return hits > 0


@inner
def _best_step(series: Floats, squares: float, gain: Floats) -> tuple[int, int, float]:
    """The stretch whose own mean explains most of the sum of squares, and how much."""
    n, best, best_start, best_stop = len(series), 0.0, 0, 0
    for sign in (1.0, -1.0):
        divide = 0.8 * math.sqrt(squares / n)
        for _ in range(2):
            for i in range(n):
                gain[i] = sign * series[i] - divide
            start, stop = _best_stretch(gain, np.inf)
            length = stop - start
            if length == 0 or length == n:
                break
            total = sign * sum_of(series[start:stop])
            explained = total * total * n / (length * (n - length))
            if explained > best and min(length, n - length) >= SHORTEST:
                best, best_start, best_stop = explained, start, stop
            divide = (total / length - total / (n - length)) / 2  # midway between the levels
    return best_start, best_stop, best


@inner
def _innovations(series: Floats) -> float:
    """The sum of squares that is left when each drop is predicted from the one before."""
    squares = lagged_product(series, 0)
    memory = max(lagged_product(series, 1), 0.0)
    return squares - memory * memory / squares if squares else 0.0


@summing
def _explained_by_line(series: Floats) -> float:
    n, total = float(len(series)), 0.0
    for i in range(len(series)):
        total += (i - (n - 1) / 2) * series[i]
    return total * total * 12 / (n * (n * n - 1))

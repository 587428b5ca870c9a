"""Find a run of consecutive drops that does not belong to its group.

Drops come as `sigmas`: their distances from the group's centre, in units of its scale. Each drop
gets a *gain*, which is positive if it looks like part of a run. The stretch with the greatest sum
of gains is proposed, and must then pass a likelihood-ratio test.

The constants were tuned on the groups of bench/scenarios.py, for the least error at which under
1 % of the fault-free groups lose a run.
"""

import math

import numpy as np

from gravimeter_kernels.codes import Reason
from gravimeter_kernels.compiler import inner
from gravimeter_kernels.moments import correlation, lagged_product, sum_of, sum_of_squares, within
from gravimeter_kernels.records import Floats, Ints
from gravimeter_kernels.workspace import GAIN, LANES, PLACE, POINT, SERIES, WEIGHT, rounded_up

SHORTEST = 4  # drops in a step; a loud run has more, or three spikes could take a neighbour along
FEWEST_LEFT = 6  # drops outside a run
LOUD = 2.0  # σ: a drop beyond this is loud
CALM = 3.0  # σ: the drops within this show the group's own noise
FAR = 4.5  # σ: a drop beyond this is an outlier, whatever its neighbours are
SAME_GAIN = 1e-9  # sums that differ by less are equal but for the rounding of floats

# A loud run.
CROWDED = 17.0  # 2 ln(likelihood ratio): loud drops crowd in the run, or are spread at random
LOUDNESS, MOST_GAIN = 0.4, 3.3  # a drop gains 0.4 σ², but one spike alone can make no run
PAUSE = 5.0  # a loss of gain that ends a loud run, so that two runs are not joined
LEAST_SCALE = 0.45  # σ, of the calm drops beside shaking
CLIP = 8.0  # σ: in telling a step from shaking, no drop counts as farther out
ONE_SIDED = 0.6  # a run is a step if its mean explains this share of its squares
STEP_PAUSE = 2.0  # as PAUSE, where each drop at the step's level gains 0.5

# A small step.
STEPPED = 19.0  # 2 ln(likelihood ratio): a step, or correlated noise
NOT_A_LINE = 1.9  # the same for a step or a steady drift, over the root of the number of drops
NOT_A_CURVE, DEGREE_COST = 4.0, 2.5  # the same for a polynomial, less so much for each degree
HIGHEST_DEGREE = 6  # it follows two swings of a tide
SMALLEST_STEP = 1.9  # σ
ALONE = 3.5  # σ: a loud drop this far from both of its neighbours is a spike
NEARLY = 0.7  # the share of STEPPED that the quick first test asks for
FIRST_DIVIDE = 0.8  # scatters: the first guess at the middle between the two levels


@inner
def find_run(sigmas: Floats, digit: float, work: Floats, index: Ints) -> tuple[int, int, int]:
    """Return a run's start, stop and reason. If start > stop, it wraps around the group's ends."""
    start, stop, reason = _loud_run(sigmas, work)
    if start == stop:
        start, stop = _step(sigmas, digit, work, index[PLACE])
        reason = Reason.STEP.value
    return start, stop, reason


@inner
def best_stretch(gain: Floats, pause: float) -> tuple[int, int]:
    """The stretch with the greatest sum (Kadane), which ends where the sum falls by `pause`."""
    # Written with running sums, so that the processor need not wait for the step before.
    total = base = floor = best = 0.0
    begun = start = stop = 0
    for i in range(len(gain)):
        total += gain[i]
        lost = total <= floor
        floor = min(total, max(floor, total - pause))
        base, begun = total if lost else base, i + 1 if lost else begun
        better = total - base > best + SAME_GAIN  # of equal gains the first wins, in any unit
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
    ratio = surprise(loud, n) - surprise(inside, length) - surprise(loud - inside, n - length)
    before = keep_calm(sigmas[:start], work[SERIES])
    rest = work[SERIES][: before + keep_calm(sigmas[stop:], work[SERIES][before:])]
    if len(rest) < SHORTEST or 2 * ratio * (1 - correlation(rest)) <= CROWDED:
        return 0, 0, 0

    run = gain[:length]
    for i in range(length):
        run[i] = min(max(sigmas[start + i], -CLIP), CLIP)
    level = sum_of(run) / length
    if level * level > ONE_SIDED * sum_of_squares(run) / length:
        if abs(level) <= FAR:
            return 0, 0, 0  # `_step` tells a small step from a drift or a swing
        for i in range(length):
            run[i] = run[i] / level - 0.5
        first, last = best_stretch(run, STEP_PAUSE)
        return start + first, start + last, Reason.STEP.value

    # The shaking inflated the scale. Against the calm drops alone, its fading end shows too.
    _, centre, scale = within(rest, 0.0, np.inf)
    share = (loud - inside) / (n - length)
    first, last = _loudest(sigmas, centre, max(scale, LEAST_SCALE), share, gain)
    if first < stop and start < last and length <= last - first <= n - FEWEST_LEFT:
        start, stop = first, last
    return start, stop, Reason.SHAKING.value


@inner
def _loudest(
    sigmas: Floats, centre: float, scale: float, share: float, gain: Floats
) -> tuple[int, int]:
    """The gain is a drop's log odds of a larger scatter, where a `share` of all drops is loud."""
    weight, cost = LOUDNESS / (scale * scale), 1 + 2 * share
    for i in range(len(sigmas)):
        gain[i] = min(weight * (sigmas[i] - centre) * (sigmas[i] - centre), MOST_GAIN) - cost
    return best_stretch(gain, PAUSE)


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
def surprise(hits: int, n: int) -> float:
    """Minus the log-likelihood of a sequence with so many hits, at its own rate."""
    if hits == 0 or hits == n:
        return 0.0
    return -hits * math.log(hits / n) - (n - hits) * math.log(1 - hits / n)


@inner
def keep_calm(sigmas: Floats, out: Floats) -> int:
    """Copy the calm drops. Return their number."""
    count = 0
    for i in range(len(sigmas)):
        out[np.uint64(count)] = sigmas[i]
        count += abs(sigmas[i]) < CALM
    return count


@inner
def _step(sigmas: Floats, digit: float, work: Floats, places: Ints) -> tuple[int, int]:
    """A stretch at another level, by more than a digit. Its smaller side is the run."""
    n = _leave_out_spikes(sigmas, work[SERIES], places)
    series = work[SERIES][:n]
    if n < 3 * SHORTEST:
        return 0, 0
    mean = sum_of(series) / n
    for i in range(n):
        series[i] -= mean
    squares = sum_of_squares(series)
    if not _may_step(series, squares, work[GAIN]):
        return 0, 0
    start, stop, explained = _best_step(series, squares, work[GAIN][:n])
    length, left = stop - start, max(squares - explained, SAME_GAIN * squares)
    if not length:
        return 0, 0
    if _is_smooth(series, squares, left, work):
        return 0, 0
    as_noise = _innovations(series)
    total = sum_of(series[start:stop])
    inside, outside = total / length, -total / (n - length)
    for i in range(n):
        series[i] -= inside if start <= i < stop else outside
    smallest = max(SMALLEST_STEP * math.sqrt(left / n), digit + SAME_GAIN)
    is_noise = as_noise <= _innovations(series) * math.exp(STEPPED / n)
    if abs(inside - outside) <= smallest or is_noise:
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
        is_spike = (abs(sigmas[i]) > LOUD) & (min(before, after) > ALONE)
        count += (abs(sigmas[i]) <= FAR) & (not is_spike)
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
    for i in range(n + 1, n + LANES):  # so that the loops below can run on to a multiple of LANES
        sums[i] = np.nan
    needed, length, hits = NEARLY * squares * STEPPED / ((n + STEPPED) * n), SHORTEST, 0
    while 3 * length <= 2 * n:
        later, limit = sums[length:], needed * length * (n - length)
        for i in range(rounded_up(n - length + 1)):
            hits += (later[i] - sums[i]) ** 2 > limit
        length += length // 2
    return hits > 0


@inner
def _best_step(series: Floats, squares: float, gain: Floats) -> tuple[int, int, float]:
    """The stretch whose own mean explains most of the sum of squares, and how much."""
    n, best, best_start, best_stop = len(series), 0.0, 0, 0
    for sign in (1.0, -1.0):
        divide = FIRST_DIVIDE * math.sqrt(squares / n)
        for _ in range(2):
            for i in range(n):
                gain[i] = sign * series[i] - divide
            start, stop = best_stretch(gain, np.inf)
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
    squares = sum_of_squares(series)
    memory = max(lagged_product(series, 1), 0.0)
    return squares - memory * memory / squares if squares else 0.0


@inner
def _is_smooth(series: Floats, squares: float, left: float, work: Floats) -> bool:
    """Whether a line or a curve fits the series about as well as a step that leaves `left`."""
    # Gram's orthogonal polynomials follow each from the two before, and each fits by itself.
    n, lower, upper = len(series), work[POINT], work[WEIGHT]
    for i in range(n):
        lower[i], upper[i] = 0.0, 1.0
    norm, ratio = float(n), 0.0
    for degree in range(1, HIGHEST_DEGREE + 1):
        product = 0.0
        for i in range(n):
            lower[i], upper[i] = upper[i], (i - (n - 1) / 2) * upper[i] - ratio * lower[i]
            product += upper[i] * series[i]
        ratio = degree**2 * (n**2 - degree**2) / (16 * degree**2 - 4)
        norm *= ratio
        squares -= product**2 / norm
        lead = NOT_A_LINE * math.sqrt(n) if degree == 1 else NOT_A_CURVE - DEGREE_COST * degree
        if squares <= left * math.exp(lead / n):
            return True
    return False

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
from gravimeter_kernels.moments import correlation, sum_of, sum_of_squares, within
from gravimeter_kernels.records import Floats
from gravimeter_kernels.workspace import GAIN, SERIES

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
def find_loud_run(sigmas: Floats, work: Floats) -> tuple[int, int, int]:
    """A stretch where the drops beyond 2σ crowd together: an earthquake, or a large step.

    Return its start, stop and reason. Without one, start equals stop.
    """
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
            return 0, 0, 0  # `find_step` tells a small step from a drift or a swing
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

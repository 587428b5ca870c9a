"""Give back the drops that lie far from a group's centre only because a signal carried them there.

A fault begins or ends with a jump, or it shakes. A tide does neither. So a run of rejected drops
is kept if it leaves the kept drops gradually, and has no jump that is large beside its greatest
distance from their centre. A jump is a change that neither the last value nor the last slope
foretold.

The constants were tuned on parabolas, sines, exponentials and hourly tides, with noise from 0.1 to
30 % of their range.
"""

from gravimeter_kernels.codes import Reason
from gravimeter_kernels.compiler import inner, summing
from gravimeter_kernels.records import Floats, Ints

GRADUAL = 4.0  # σ, from a kept drop to the first or the last of the run
GREATEST_JUMP = 0.55  # of the run's distance; a step gives about 1
USUAL_JUMP = 0.25  # the root mean square; a tide that is read once an hour gives 0.18
SIGNAL = 0.35  # with a lower lag-1 correlation, the kept drops show no signal
WITHOUT_SIGNAL = 0.5  # then the last two limits shrink by this factor
DROPS_PER_SPIKE = 8  # a smooth run may carry so few spikes
WITH_SPIKES = 0.4  # then USUAL_JUMP shrinks by this factor, since shaking has spikes too
FEWEST_FOR_SIGNAL = 8  # drops in the group


@inner
def keep_smooth_runs(values: Floats, centre: float, scale: float, reasons: Ints) -> None:
    """Keep each smooth run of rejected drops, apart from the spikes on it."""
    n, edges = len(values), 0
    for i in range(n - 1):  # a quick first test, for a gradual way into a run or out of one
        is_edge = (reasons[i] == Reason.KEPT) != (reasons[i + 1] == Reason.KEPT)
        edges += is_edge & (abs(values[i + 1] - values[i]) < GRADUAL * scale)
    if not edges or n < FEWEST_FOR_SIGNAL:
        return
    strictness, stop = 1.0 if _shows_signal(values, centre, reasons) else WITHOUT_SIGNAL, 0
    while stop < n:
        start, distance = stop, 0.0
        while stop < n and reasons[stop] != Reason.KEPT and reasons[stop] != Reason.STUCK:
            distance = max(distance, strictness * abs(_local_median(values, stop) - centre))
            stop += 1
        if start < stop:
            leaving = abs(values[start] - values[max(start - 1, 0)])
            returning = abs(values[stop - 1] - values[min(stop, n - 1)])
            is_gradual = max(leaving, returning) < GRADUAL * scale
            if is_gradual and _is_smooth(values, start, stop, distance):
                for i in range(start, stop):
                    if abs(values[i] - _local_median(values, i)) <= GREATEST_JUMP * distance:
                        reasons[i] = Reason.KEPT
        stop += 1


@summing
def _shows_signal(values: Floats, centre: float, reasons: Ints) -> bool:
    squares, steps = 0.0, 0.0
    for i in range(len(values) - 1):
        both_kept = (reasons[i] == Reason.KEPT) & (reasons[i + 1] == Reason.KEPT)
        squares += (values[i] - centre) ** 2 if both_kept else 0.0
        steps += (values[i + 1] - values[i]) ** 2 if both_kept else 0.0
    return steps < 2 * (1 - SIGNAL) * squares


@inner
def _is_smooth(values: Floats, start: int, stop: int, distance: float) -> bool:
    first, last, limit = max(start - 2, 0), min(stop + 2, len(values)), GREATEST_JUMP * distance
    greatest = squares = before = slope = 0.0
    spikes = 0
    for i in range(first, last):
        value = _local_median(values, i)
        is_spike = abs(values[i] - value) > limit
        value, spikes = value if is_spike else values[i], spikes + is_spike
        change = value - before if i > first else 0.0
        jump = min(abs(change), abs(change - slope))
        greatest, squares, before, slope = max(greatest, jump), squares + jump**2, value, change
    usual = USUAL_JUMP * distance * (WITH_SPIKES if spikes else 1.0)
    is_steady = squares < usual**2 * (last - first)
    return greatest < limit and is_steady and DROPS_PER_SPIKE * spikes <= stop - start


@inner
def _local_median(values: Floats, i: int) -> float:
    """Of a drop and its two neighbours. At an end, Tukey's steep line stands in for the other."""
    last = len(values) - 1
    before = values[i - 1] if i > 0 else 3 * values[1] - 2 * values[2]
    after = values[i + 1] if i < last else 3 * values[last - 1] - 2 * values[last - 2]
    return float(max(min(before, after), min(max(before, after), values[i])))

"""guarded-lof: LOF names the suspects, and guards mend its failures. See docs/methods.md."""

import math

import numpy as np

from gravimeter_kernels.codes import Reason
from gravimeter_kernels.compiler import inner
from gravimeter_kernels.moments import correlation, within
from gravimeter_kernels.ordering import sort_subset
from gravimeter_kernels.records import Floats, Ints
from gravimeter_kernels.robust import centre_and_scale
from gravimeter_kernels.runs import FAR, find_run, keep_calm
from gravimeter_kernels.workspace import (
    ACTIVE,
    ORDERED,
    REASON,
    SCORE,
    SERIES,
    SIGMAS,
    SUBSET,
    VALUES,
)

SUSPECT = 3.5  # σ, for a drop that LOF scores above the threshold
TIGHT = 3.0  # σ, for any drop once a large share lies beyond SUSPECT
LARGE_SHARE = 0.08
MOST_RUNS = 8


@inner
def guard(n: int, tied: bool, threshold: float, work: Floats, index: Ints) -> None:
    """Write a reason for each of the n scored drops that is to be rejected."""
    values, reasons, active = work[VALUES], index[REASON], index[ACTIVE]
    if tied:
        _reject_stuck(values[:n], reasons)
    count, core, sigmas = 0, 0, work[SIGMAS][:0]
    for runs in range(MOST_RUNS + 1):
        count = 0
        for i in range(n):
            active[np.uint64(count)] = i
            count += reasons[i] == Reason.KEPT
        if count < n:
            sort_subset(active, count, n, work, index)
        ordered = work[SUBSET if count < n else ORDERED][:count]
        centre, scale, core = centre_and_scale(ordered)
        sigmas, per_scale = work[SIGMAS][:count], 1 / max(scale, 1e-200)
        for i in range(count):
            sigmas[i] = min(max((values[np.uint64(active[i])] - centre) * per_scale, -1e100), 1e100)
        start, stop, reason = find_run(sigmas, work, index)
        if start == stop or runs == MOST_RUNS or not _leaves_majority(sigmas, start, stop):
            break
        for i in range(count):
            if _in_run(i, start, stop):
                reasons[active[i]] = reason
    _reject_single(sigmas, core, threshold, work, index)


@inner
def _in_run(i: int, start: int, stop: int) -> bool:
    return start <= i < stop if start < stop else not stop <= i < start


@inner
def _leaves_majority(sigmas: Floats, start: int, stop: int) -> bool:
    """Cutting a small step must not hand the group to the drops that lie far out."""
    lead = 0
    for i in range(len(sigmas)):
        if not _in_run(i, start, stop):
            lead += 1 if abs(sigmas[i]) <= FAR else -1
    return lead > 0


@inner
def _reject_single(sigmas: Floats, core: int, threshold: float, work: Floats, index: Ints) -> None:
    n, scores, reasons, active = len(sigmas), work[SCORE], index[REASON], index[ACTIVE]
    if within(sigmas, 0.0, TIGHT)[0] == n:
        return
    # A scale from few or correlated drops is itself uncertain, so limits widen, as Student's do.
    calm = work[SERIES][: keep_calm(sigmas, 0, 0, work[SERIES])]
    memory = min(correlation(calm), 0.75)
    widen = 1 + 4 / (core * (1 - memory)) + 200 / (core * core * float(core))
    far_out = n - within(sigmas, 0.0, SUSPECT * widen)[0]
    far = TIGHT if far_out >= LARGE_SHARE * n else FAR
    for i in range(n):
        if abs(sigmas[i]) > min(far, SUSPECT) * widen:
            if scores[active[i]] > threshold * 1.0001:  # rounded readings can score exactly 2
                reasons[active[i]] = Reason.LOF
            elif abs(sigmas[i]) > far * widen:
                reasons[active[i]] = Reason.FAR


@inner
def _reject_stuck(values: Floats, reasons: Ints) -> None:
    """Reject the repeats of a reading, where it repeats more often than rounding explains."""
    n, readings, repeated, length = len(values), 1, 0, 1
    for i in range(1, n):
        length = length + 1 if values[i] == values[i - 1] else 1
        readings += length == 1
        repeated += length == 2
    chance = 2 * repeated / (readings + 1)  # doubled, since the commonest value repeats most
    if readings < 8 or not 0 < chance < 1:
        return
    fewest_repeats = max(3.0, math.log(0.003 / n) / math.log(chance))
    first = 0
    for i in range(1, n + 1):
        if i == n or values[i] != values[first]:
            if i - first - 1 >= fewest_repeats:
                for j in range(first + 1, i):
                    reasons[j] = Reason.STUCK
            first = i

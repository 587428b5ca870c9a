"""guarded-lof within one group: LOF names the suspects, and guards mend its failures.

docs/methods.md gives the rule. "Tuned" means chosen on the groups of bench/scenarios.py, for the
least error that loses under 0.3 % of the good drops.
"""

from gravimeter_kernels.codes import LARGEST, Reason
from gravimeter_kernels.compiler import inner
from gravimeter_kernels.moments import correlation, within
from gravimeter_kernels.ordering import sort_subset
from gravimeter_kernels.records import Floats, Ints
from gravimeter_kernels.robust import centre_and_scale
from gravimeter_kernels.runs import FAR, find_loud_run, keep_calm
from gravimeter_kernels.small_step import find_step
from gravimeter_kernels.smooth import keep_smooth_runs
from gravimeter_kernels.workspace import (
    ACTIVE,
    ORDERED,
    PLACE,
    REASON,
    SCORE,
    SERIES,
    SIGMAS,
    SUBSET,
    VALUES,
)

SUSPECT = 3.5  # σ, tuned: the limit for a drop that LOF scores above the threshold
TIGHT = 3.0  # σ, tuned: the limit for any drop, once a large share lies beyond SUSPECT
LARGE_SHARE = 0.08  # tuned
MOST_RUNS = 8  # bounds the time that a group can take
# Tuned: with a scale from m independent drops, limits widen by FEW / m + VERY_FEW / m³.
FEW, VERY_FEW = 4.0, 200.0
STRONGEST_CORRELATION = 0.75  # tuned: a stronger one widens the limits no further
ABOVE = 1.0001  # rounded readings can score exactly the threshold, give or take a float's last bit


@inner
def guard(n: int, digit: float, threshold: float, work: Floats, index: Ints) -> None:
    """Give a reason to each of the n scored drops that is to be rejected."""
    values, reasons, active = work[VALUES], index[REASON], index[ACTIVE]
    centre, scale, core, sigmas = 0.0, 0.0, 0, work[SIGMAS][:0]
    for runs in range(MOST_RUNS + 1):
        count, series, ordered = 0, values[:n], work[ORDERED][:n]
        for i in range(n):
            active[i] = i
            count += reasons[i] == Reason.KEPT
        if count < n:  # apart from the loop above, which is then vectorised
            count, series = 0, work[SIGMAS][:count]
            for i in range(n):
                if reasons[i] == Reason.KEPT:
                    active[count], series[count], count = i, values[i], count + 1
            sort_subset(active, count, n, work, index)
            ordered = work[SUBSET][:count]
        centre, scale, core = centre_and_scale(ordered, digit)
        sigmas, per_scale = work[SIGMAS][:count], 1 / max(scale, LARGEST**-2)
        for i in range(count):
            sigmas[i] = min(max((series[i] - centre) * per_scale, -LARGEST), LARGEST)
        start, stop, reason = find_loud_run(sigmas, work)
        if start == stop:
            start, stop = find_step(sigmas, digit * per_scale, work, index[PLACE])
            reason = Reason.STEP.value
        if start == stop or runs == MOST_RUNS or not _leaves_majority(sigmas, start, stop):
            break
        for i in range(count):
            if is_in_run(i, start, stop):
                reasons[active[i]] = reason
    _reject_single(sigmas, core, threshold, work, index)
    keep_smooth_runs(values[:n], centre, scale, reasons)


@inner
def is_in_run(i: int, start: int, stop: int) -> bool:
    """A run with start > stop wraps around the group's ends."""
    return start <= i < stop if start < stop else not stop <= i < start


@inner
def _leaves_majority(sigmas: Floats, start: int, stop: int) -> bool:
    """Cutting a small step must not hand the group to the drops that lie far out."""
    lead = 0
    for i in range(len(sigmas)):
        if not is_in_run(i, start, stop):
            lead += 1 if abs(sigmas[i]) <= FAR else -1
    return lead > 0


@inner
def _reject_single(sigmas: Floats, core: int, threshold: float, work: Floats, index: Ints) -> None:
    """Reject single drops by their distance from the centre. The scale came from `core` drops."""
    n, scores, reasons, active = len(sigmas), work[SCORE], index[REASON], index[ACTIVE]
    if within(sigmas, 0.0, SUSPECT)[0] == n:
        return
    # A scale from few or correlated drops is itself uncertain, so limits widen, as Student's do.
    calm = work[SERIES][: keep_calm(sigmas, work[SERIES])]
    independent = core * (1 - min(correlation(calm), STRONGEST_CORRELATION))
    widen = 1 + FEW / independent + VERY_FEW / (core * core * float(core))
    far_out = n - within(sigmas, 0.0, SUSPECT * widen)[0]
    far = TIGHT if far_out >= LARGE_SHARE * n else FAR
    for i in range(n):
        if abs(sigmas[i]) > min(far, SUSPECT) * widen:
            if scores[active[i]] > threshold * ABOVE:
                reasons[active[i]] = Reason.LOF
            elif abs(sigmas[i]) > far * widen:
                reasons[active[i]] = Reason.FAR

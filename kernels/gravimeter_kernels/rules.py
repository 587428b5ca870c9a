"""The rejection rules in common use. Each writes a reason for the drops it rejects."""

import numpy as np

from gravimeter_kernels import tukey
from gravimeter_kernels.codes import Method, Reason
from gravimeter_kernels.compiler import inner
from gravimeter_kernels.moments import within
from gravimeter_kernels.records import Floats, Ints
from gravimeter_kernels.rule_records import RuleRow
from gravimeter_kernels.workspace import ORDERED, SCORE, VALUES

LAST_BITS = 1e-15  # a drop this near a limit, relative to it, lies on it

_box = inner(tukey.box)


@inner
def apply(rule: RuleRow, n: int, work: Floats, reasons: Ints) -> None:
    """Judge the n scored drops. The caller does so for `lof-2d`, which has scores of its own."""
    values, ordered = work[VALUES][:n], work[ORDERED][:n]
    if rule.method == Method.LOF:
        _above_threshold(work[SCORE][:n], rule.threshold, reasons)
    elif rule.method == Method.BOX_PLOT:
        _beyond_fences(values, ordered, reasons)
    elif rule.method != Method.LOF_2D:
        _beyond_sigmas(values, ordered, rule.sigmas, rule.method == Method.SIGMA_CLIP, reasons)


@inner
def _above_threshold(scores: Floats, threshold: float, reasons: Ints) -> None:
    for i in range(len(scores)):
        if scores[i] > threshold:
            reasons[i] = Reason.LOF


@inner
def _beyond_sigmas(
    values: Floats, ordered: Floats, sigmas: float, repeat: bool, reasons: Ints
) -> None:
    """One pass rejects at the limit too, as the paper does; g9 repeats, and does not."""
    low, high = 0, len(ordered)
    while high - low > 1:
        count, mean, scatter = within(ordered[low:high], ordered[(low + high) // 2], np.inf)
        limit = sigmas * scatter * (1 + LAST_BITS if repeat else 1 - LAST_BITS)
        if not limit > 0:
            break
        while low < high and mean - ordered[low] > limit:
            low += 1
        while low < high and ordered[high - 1] - mean > limit:
            high -= 1
        if not repeat or high - low == count:
            break
    for i in range(len(values)):
        if low == high or not ordered[low] <= values[i] <= ordered[high - 1]:
            reasons[i] = Reason.SIGMA


@inner
def _beyond_fences(values: Floats, ordered: Floats, reasons: Ints) -> None:
    box = _box(ordered, False)
    for i in range(len(values)):
        if not box.outer_low <= values[i] <= box.outer_high:
            reasons[i] = Reason.EXTREME
        elif not box.inner_low <= values[i] <= box.inner_high:
            reasons[i] = Reason.MILD

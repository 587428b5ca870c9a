"""The rejection rules in common use. Each writes a reason for the drops it rejects."""

import numpy as np

from gravimeter_kernels import tukey
from gravimeter_kernels.codes import Reason
from gravimeter_kernels.compiler import inner
from gravimeter_kernels.moments import within
from gravimeter_kernels.records import Floats, Ints

_box = inner(tukey.box)


@inner
def above_threshold(scores: Floats, threshold: float, reasons: Ints) -> None:
    for i in range(len(scores)):
        if scores[i] > threshold:
            reasons[i] = Reason.LOF


@inner
def beyond_sigmas(
    values: Floats, ordered: Floats, sigmas: float, repeat: bool, reasons: Ints
) -> None:
    """One pass rejects at the limit too, as the paper does; Micro-g's g repeats, and does not."""
    low, high = 0, len(ordered)
    while high - low > 1:
        count, mean, scatter = within(ordered[low:high], ordered[(low + high) // 2], np.inf)
        limit = sigmas * scatter * (1 + 1e-15 if repeat else 1 - 1e-15)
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
def beyond_fences(values: Floats, ordered: Floats, reasons: Ints) -> None:
    box = _box(ordered, False)
    for i in range(len(values)):
        if not box.outer_low <= values[i] <= box.outer_high:
            reasons[i] = Reason.EXTREME
        elif not box.inner_low <= values[i] <= box.inner_high:
            reasons[i] = Reason.MILD

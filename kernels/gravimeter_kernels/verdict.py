"""Judge groups of drops, each by itself: score them, apply a method, and summarise what is kept."""

import numpy as np

from gravimeter_kernels import rules
from gravimeter_kernels.codes import LARGEST, Method, Reason
from gravimeter_kernels.compiler import borrowed, entry, inner
from gravimeter_kernels.guards import guard
from gravimeter_kernels.lof import score
from gravimeter_kernels.ordering import sort
from gravimeter_kernels.readings import is_gravity, last_digit, list_different, reject_markers
from gravimeter_kernels.records import Codes, Drops, Floats, Ints, Table
from gravimeter_kernels.rule_records import GIVEN, RuleRow, Summaries
from gravimeter_kernels.stuck import reject_stuck
from gravimeter_kernels.summary import allow_for_two_levels, summarise
from gravimeter_kernels.workspace import (
    FLOAT_ROWS,
    INT_ROWS,
    ORDERED,
    READINGS,
    REASON,
    SCORE,
    SERIES,
    SPARE,
    VALUES,
    keep_alive,
    width,
)

MOST_SEARCHES = 3  # one marker can hide another, so the search is repeated without it


@entry
def judge_groups(
    chosen: Table[RuleRow],
    bounds: Ints,
    drops: Drops,
    values: Floats,
    scores: Floats,
    reasons: Codes,
    summaries: Summaries,
) -> None:
    """Judge `values[start:stop]` for each row of `bounds`, into the last three arrays.

    `drops` holds the readings behind the values, or is empty if the values are the readings.
    The steps are called directly, since Numba optimises a helper again at each level of callers.
    """
    rule, longest = chosen[0], 0
    is_guarded, is_given = rule.method == Method.GUARDED_LOF, rule.method == GIVEN
    for group in range(len(bounds)):
        longest = max(longest, bounds[group, 1] - bounds[group, 0])
    scratch = np.empty((FLOAT_ROWS + INT_ROWS, width(longest, min(rule.k, longest))))
    work, drops, values = borrowed(scratch), borrowed(drops), borrowed(values)
    index, scores, reasons = work[FLOAT_ROWS:].view(np.int64), borrowed(scores), borrowed(reasons)
    valid, ordered, scored, judged = work[VALUES], work[ORDERED], work[SCORE], index[REASON]

    for group in range(len(bounds)):
        start, stop, summary = bounds[group, 0], bounds[group, 1], summaries[group]
        its_values, its_reasons = values[start:stop], reasons[start:stop]
        readings = work[READINGS][: stop - start]
        is_corrected = _take_in(drops[start:stop], its_values, is_given, readings, its_reasons)

        n, tied = 0, False
        for search in range(MOST_SEARCHES + 1):
            n = gather(readings, its_reasons, valid, judged)
            tied = sort(n, work, index)
            summary.n_different, summary.digit = n, 0.0
            if not n or (not tied and is_gravity(ordered[0]) and is_gravity(ordered[n - 1])):
                break
            summary.n_different = different = list_different(n, work, index)
            if is_given or search == MOST_SEARCHES or not reject_markers(n, different, work, index):
                summary.digit = last_digit(n, different, work)
                break
            put_back(judged, n, its_reasons)
        if tied and is_guarded:
            reject_stuck(valid[:n], ordered[n - 1] - ordered[0], judged)
        if is_corrected:
            gather(its_values, its_reasons, valid, index[SPARE])
            tied = sort(n, work, index)

        scored[0] = 1.0
        if n > 1 and not is_given:
            score(n, rule.k if rule.k < n else n // 2, tied, is_guarded, work, index, scored)
            if is_guarded:
                guard(n, summary.digit, rule.threshold, work, index)
            else:
                rules.apply(rule, n, work, judged)
        summarise(valid[:n], judged, stop - start, work[SERIES], summary)
        allow_for_two_levels(work, index, summary)
        if not is_given:
            _put_scores(scored, n, its_reasons, scores[start:stop])
            put_back(judged, n, its_reasons)
        if start <= summary.watched < stop:
            summary.reason, summary.score = reasons[summary.watched], scores[summary.watched]
    keep_alive(scratch)


@inner
def _take_in(
    drops: Drops, values: Floats, is_given: bool, readings: Floats, reasons: Codes
) -> bool:
    """Note the readings, and reject the unusable ones. Return whether any has a correction."""
    for i in range(len(values)):
        readings[i] = values[i]
        reason = int(reasons[i]) if is_given else Reason.KEPT.value
        is_number = abs(values[i]) <= LARGEST
        reasons[i] = reason if is_number or not is_valid(reason) else Reason.INVALID.value
    is_corrected = False
    for i in range(len(drops)):
        if drops[i].poor and not is_given:
            reasons[i] = Reason.QUALITY
        elif drops[i].gravity != values[i] and is_valid(reasons[i]):
            readings[i], is_corrected = drops[i].gravity, True
    return is_corrected


@inner
def is_valid(reason: int) -> bool:
    """Whether a drop takes part in its group's verdict."""
    return (reason != Reason.INVALID) & (reason != Reason.QUALITY)


@inner
def gather(values: Floats, reasons: Codes, valid: Floats, judged: Ints) -> int:
    """Copy the values and reasons of the valid drops. Return their number."""
    n = 0
    for i in range(len(values)):
        valid[i], judged[i] = values[i], reasons[i]
        n += is_valid(reasons[i])
    if n < len(values):  # apart from the loop above, which is then vectorised
        n = 0
        for i in range(len(values)):
            valid[np.uint64(n)], judged[np.uint64(n)] = values[i], reasons[i]
            n += is_valid(reasons[i])
    return n


@inner
def put_back(judged: Ints, n: int, reasons: Codes) -> None:
    """Give the n drops that `gather` took their new reasons."""
    if n == len(reasons):
        for i in range(n):
            reasons[i] = judged[i]
        return
    at = 0
    for i in range(len(reasons)):
        if is_valid(reasons[i]):
            reasons[i] = judged[at]
            at += 1


@inner
def _put_scores(scored: Floats, n: int, reasons: Codes, scores: Floats) -> None:
    if n == len(scores):
        for i in range(n):
            scores[i] = scored[i]
        return
    at = 0
    for i in range(len(scores)):
        scores[i] = scored[at] if is_valid(reasons[i]) else np.nan
        at += is_valid(reasons[i])

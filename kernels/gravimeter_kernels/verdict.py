"""Judge groups of drops: score them, apply a method, and summarise what is kept."""

import numpy as np

from gravimeter_kernels import rules
from gravimeter_kernels.codes import COLUMNS, LARGEST, LAST_REASON, LAST_SCORE, Method, Reason
from gravimeter_kernels.compiler import entry
from gravimeter_kernels.guards import guard
from gravimeter_kernels.lof import score
from gravimeter_kernels.records import Codes, Floats, Ints
from gravimeter_kernels.summary import summarise
from gravimeter_kernels.workspace import FLOAT_ROWS, INT_ROWS, ORDERED, REASON, SCORE, VALUES, width


@entry
def judge_groups(
    values: Floats,
    bounds: Ints,
    method: int,
    k: int,
    threshold: float,
    sigmas: float,
    scores: Floats,
    reasons: Codes,
    summaries: Floats,
) -> None:
    """Judge `values[start:stop]` for each row of `bounds`; `summaries` holds COLUMNS for each.

    For LOF_2D, `scores` must come filled in. This is the only caller of the rules, because Numba
    optimises a callee again for each entry that reaches it.
    """
    longest = 0
    for group in range(len(bounds)):
        longest = max(longest, bounds[group, 1] - bounds[group, 0])
    work = np.empty((FLOAT_ROWS, width(longest, min(k, longest))))
    index = np.empty((INT_ROWS, work.shape[1]), np.int64)
    valid, scored, judged, ordered = work[VALUES], work[SCORE], index[REASON], work[ORDERED]

    for group in range(len(bounds)):
        start, stop = bounds[group, 0], bounds[group, 1]
        drops, drop_scores, drop_reasons = values[start:stop], scores[start:], reasons[start:]
        n = 0
        for i in range(len(drops)):
            valid[np.uint64(n)], judged[i] = drops[i], Reason.KEPT
            n += abs(drops[i]) <= LARGEST
        scored[0] = 1.0
        if n > 1:
            guarded = method == Method.GUARDED_LOF
            tied = score(n, k if k < n else n // 2, guarded, work, index, scored)
            if guarded:
                guard(n, tied, threshold, work, index)
            elif method == Method.LOF:
                rules.above_threshold(scored[:n], threshold, judged)
            elif method == Method.BOX_PLOT:
                rules.beyond_fences(valid[:n], ordered[:n], judged)
            elif method == Method.LOF_2D:
                at = 0
                for i in range(len(drops)):
                    scored[at] = drop_scores[i]
                    at += abs(drops[i]) <= LARGEST
                rules.above_threshold(scored[:n], threshold, judged)
            else:
                repeat = method == Method.SIGMA_CLIP
                rules.beyond_sigmas(valid[:n], ordered[:n], sigmas, repeat, judged)

        summary = summaries[group * COLUMNS :]
        summarise(n, len(drops) - n, work, index, summary)
        at = 0
        for i in range(len(drops)):
            if abs(drops[i]) <= LARGEST:
                drop_scores[i], drop_reasons[i] = scored[np.uint64(at)], judged[np.uint64(at)]
                at += 1
            else:
                drop_scores[i], drop_reasons[i] = np.nan, Reason.INVALID
        if len(drops):
            summary[LAST_REASON] = drop_reasons[len(drops) - 1]
            summary[LAST_SCORE] = drop_scores[len(drops) - 1]

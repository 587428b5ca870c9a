"""Judge each drop as it arrives, by the earlier groups and by the drops before it in its own.

The earlier groups give the level and the scatter, so even a group's first drop gets a verdict.
Where the group's own drops do not fit them, after a step or in a storm, those drops decide alone.
"Tuned" means chosen on the records of bench/records.py.
"""

import math

import numpy as np

from gravimeter_kernels.codes import LARGEST, Reason
from gravimeter_kernels.compiler import entry, inner
from gravimeter_kernels.expectation import Expectation, expect, nearest_level, remembered
from gravimeter_kernels.moments import median_of_few, within
from gravimeter_kernels.readings import is_gravity
from gravimeter_kernels.records import Floats
from gravimeter_kernels.review import FEWEST_KEPT
from gravimeter_kernels.rule_records import PENDING, Judged, Memory
from gravimeter_kernels.runs import FAR, LOUD
from gravimeter_kernels.verdict import is_valid

LIMIT = 3.5  # σ: normal noise goes beyond it once in 2,000, and 99 % of the drops 6σ off do
RECENT_DROPS = 15  # tuned: enough for a median, and few enough to follow a step soon
UNFIT_SHARE = 0.4  # of the recent drops are loud in a storm of 2.4 times the scatter; else 5 %
STORMY = (
    2.0  # times the usual scatter; a storm may end at once, so the drops' own verdict counts too
)


@entry
def judge_arrivals(judged: Judged, is_guarded: bool, memory: Memory) -> None:
    """Review the `reason` of each window's watched drop. It may become PENDING."""
    work = np.empty(RECENT_DROPS)
    expected, remembers = expect(memory, np.nan, work), len(remembered(memory.levels)) > 1
    was_stormy = expected.scatter > STORMY * expected.usual.scatter
    for i in range(len(judged.summaries)):
        start, stop, summary = judged.bounds[i, 0], judged.bounds[i, 1], judged.summaries[i]
        if start == stop:
            continue
        if remembers and is_gravity(expected.level):
            summary.mean = summary.mean if is_gravity(summary.mean) else np.nan
            if is_valid(summary.reason) and not is_gravity(judged.values[summary.watched]):
                summary.reason, summary.score = Reason.INVALID.value, np.nan
        if not is_valid(summary.reason) or summary.reason == Reason.STUCK:
            continue
        alone = summary.reason = summary.reason if summary.n_valid >= FEWEST_KEPT else PENDING
        if remembers and is_guarded:
            is_far, fits = _compare(judged.values[start : summary.watched + 1], expected, work)
            if is_far and fits:
                summary.reason = alone if alone > 0 else Reason.FAR.value
            elif not is_far and not (alone > 0 and was_stormy):
                summary.reason = Reason.KEPT.value


@inner
def _compare(drops: Floats, expected: Expectation, work: Floats) -> tuple[bool, bool]:
    """Whether the last drop is far from what is expected, and whether those before it fit that."""
    scale, count = expected.scatter, 0
    for value in drops[-RECENT_DROPS - 1 : -1]:
        work[count] = value
        count += abs(value) <= LARGEST
    recent, centre = work[:count], nearest_level(expected, drops[-1])
    doubt = max(expected.usual.movement**2, 2 * expected.usual.uncertainty**2)
    if count:  # weigh the remembered level and the recent drops' median by their variances
        median = median_of_few(recent[1 - count % 2 :])  # of an odd number, which has no bias
        centre = nearest_level(expected, median)
        weight = doubt / (doubt + math.pi / 2 * scale**2 * min(expected.factor / count, 1.0))
        centre, doubt = centre + weight * (median - centre), (1 - weight) * doubt
    loud = count - within(recent, centre, LOUD * math.sqrt(scale**2 + doubt))[0]
    near, _, scatter = within(drops[:-1], centre, FAR * scale)
    if near >= FEWEST_KEPT:  # the group may scatter a little more than the earlier ones did
        scale = max(scale, scatter * (1 - 1 / math.sqrt(near)))
    is_far = abs(drops[-1] - centre) > LIMIT * math.sqrt(scale**2 + doubt)
    return is_far, loud < max(UNFIT_SHARE * count, 2.0)

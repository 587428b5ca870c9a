"""Apply a rejection method to groups of drops, each by itself."""

import functools
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from gravimeter import settings
from gravimeter.core import drops as make
from gravimeter.core.scores import lof
from gravimeter_kernels.codes import NONE, Method, Reason
from gravimeter_kernels.records import Codes, Drops, Floats, Ints
from gravimeter_kernels.rule_records import GIVEN, RULE, SUMMARY, Judged, Summaries
from gravimeter_kernels.verdict import judge_groups

CORES = os.cpu_count() or 1
DROPS_PER_TASK = 5000  # they take several times as long to judge as a thread takes to wake
NO_DROPS = make.blank(0)  # for values that are the readings themselves

_helpers = ThreadPoolExecutor(max(CORES - 1, 1))  # its threads start when they are first needed
_CODE, _empty = np.dtype(np.uint8), np.empty  # looking a name up in numpy is slow


class _Thread(threading.local):
    """Making an array of records takes a tenth of a call, so each thread keeps one."""

    def __init__(self) -> None:
        self.summaries = make.zeros(1, SUMMARY)


_thread = _Thread()


class Rule:
    """A method with its checked settings."""

    def __init__(self, method: int, chosen: settings.Rejection) -> None:
        self.is_guarded, self.is_in_plane = method == Method.GUARDED_LOF, method == Method.LOF_2D
        self._chosen, self.row = chosen, make.zeros(1, RULE)
        self.row["method"], self.row["k"] = method, chosen.k
        self.row["threshold"], self.row["sigmas"] = chosen.threshold, chosen.sigmas

    def apply(
        self, bounds: Ints, drops: Drops, values: Floats, watched: Ints | None = None
    ) -> Judged:
        """Judge `values[start:stop]` for each row of `bounds`, on every core if they are many.

        With `watched`, a place in each, the groups may overlap: see `Summary.watched`.
        """
        scores, reasons = _empty(len(values)), _empty(len(values), _CODE)
        summaries = make.zeros(len(bounds), SUMMARY)
        judged = Judged(bounds, drops, values, scores, reasons, summaries)
        if watched is not None:
            summaries["watched"] = watched
        if self.is_in_plane:
            for group in range(len(bounds)):
                self._judge_in_plane(_part(judged, slice(group, group + 1)))
        elif watched is None and len(values) >= 2 * DROPS_PER_TASK:
            self._judge_in_threads(judged)
        else:
            judge_groups(self.row, *judged)
        return judged

    def apply_to_one(self, values: Floats) -> tuple[Floats, Codes, tuple[Any, ...]]:
        """The scores, reasons and summary of one group. Here each tenth of a microsecond shows."""
        n = len(values)
        if self.is_in_plane:
            judged = self.apply(_whole(n), NO_DROPS, values)
            return judged.scores, judged.reasons, judged.summaries.item(0)
        scores, reasons, summaries = _empty(n), _empty(n, _CODE), _thread.summaries
        judge_groups(self.row, _whole(n), NO_DROPS, values, scores, reasons, summaries)
        return scores, reasons, summaries.item(0)

    def _judge_in_threads(self, judged: Judged) -> None:
        count = len(judged.bounds)
        step = DROPS_PER_TASK * count // len(judged.values) + 1
        tasks = iter(range(0, count, step))

        def work() -> None:
            for first in tasks:  # each thread takes the next, so that none waits for a slow one
                judge_groups(self.row, *_part(judged, slice(first, first + step)))

        helping = [_helpers.submit(work) for _ in range(min(CORES, count // step) - 1)]
        work()
        for helper in helping:
            if not helper.cancel():  # where the cores are busy with reading, it may not have begun
                helper.result()

    def _judge_in_plane(self, judged: Judged) -> None:
        """Judge one group by `lof-2d`. The kernel finds the valid drops, and sums up afterwards."""
        judge_groups(self.row, *judged)
        start, stop = judged.bounds[0]
        valid = start + np.flatnonzero(judged.reasons[start:stop] == Reason.KEPT)
        if len(valid) > 1:
            numbers = judged.drops["drop"][valid] if len(judged.drops) else valid
            k = self._chosen.k if self._chosen.k < len(valid) else len(valid) // 2
            scores = lof(judged.values[valid], k, valid if NONE in numbers else numbers)
            judged.scores[valid] = scores
            judged.reasons[valid[scores > self._chosen.threshold]] = Reason.LOF
            judge_groups(_AS_GIVEN.row, *judged)


_AS_GIVEN = Rule(GIVEN, settings.Rejection())


@functools.lru_cache(maxsize=256)
def _whole(n: int) -> Ints:
    return np.array([[0, n]], np.int64)


def _part(judged: Judged, groups: slice) -> Judged:
    return judged._replace(bounds=judged.bounds[groups], summaries=judged.summaries[groups])


@functools.lru_cache(maxsize=256, typed=True)
def rule(method: str, k: int, threshold: float, sigmas: float) -> Rule:
    given = {"method": method, "k": k, "threshold": threshold, "sigmas": sigmas}
    checked = settings.build(given).rejection
    return Rule(settings.METHODS[method].value, checked)


def summarise_given(bounds: Ints, values: Floats, reasons: Codes) -> Summaries:
    """The statistics of groups whose verdicts are given."""
    summaries, scores = make.zeros(len(bounds), SUMMARY), np.empty(len(values))
    judge_groups(_AS_GIVEN.row, bounds, NO_DROPS, values, scores, reasons.astype(_CODE), summaries)
    return summaries

"""The verdict on groups of drops."""

import functools
import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gravimeter import settings
from gravimeter.core.results import REASONS, flag_names
from gravimeter.core.scores import as_floats, lof
from gravimeter.errors import InputError
from gravimeter_kernels.codes import COLUMNS, FLAGS, LARGEST, N_KEPT, Method
from gravimeter_kernels.records import Codes, Floats, Ints
from gravimeter_kernels.verdict import judge_groups

DROPS_PER_TASK = 10_000  # about as long as a thread takes to start

_REASONS = np.array(REASONS)
_LOF_2D, _CODE, _empty = Method.LOF_2D.value, np.dtype(np.uint8), np.empty  # slow to look up


class Rule(NamedTuple):
    """Checked rejection settings, as the kernel takes them."""

    method: int
    k: int
    threshold: float
    sigmas: float

    def judge(
        self, values: Floats, bounds: Ints, numbers: Any = None
    ) -> tuple[Floats, Codes, Floats]:
        """Scores and reasons for the drops, and flat summaries, of each `values[start:stop]`.

        `numbers` are the drops' own, for `lof-2d`.
        """
        scores, reasons = _empty(len(values)), _empty(len(values), _CODE)
        summaries = _empty(len(bounds) * COLUMNS)
        self.fill(values, bounds, numbers, scores, reasons, summaries)
        return scores, reasons, summaries

    def fill(
        self,
        values: Floats,
        bounds: Ints,
        numbers: Any,
        scores: Floats,
        reasons: Codes,
        summaries: Floats,
    ) -> None:
        """`judge` into given arrays, which threads can share if their groups do not overlap."""
        if self.method != _LOF_2D:
            judge_groups(values, bounds, *self, scores, reasons, summaries)
            return
        for i, (start, stop) in enumerate(bounds):
            valid = start + np.flatnonzero(np.abs(values[start:stop]) <= LARGEST)
            if len(valid) > 1:
                positions = valid if numbers is None or numbers[valid].min() < 0 else numbers[valid]
                k = self.k if self.k < len(valid) else len(valid) // 2
                scores[valid] = lof(values[valid], k, positions)
            judge_groups(
                values, bounds[i : i + 1], *self, scores, reasons, summaries[i * COLUMNS :]
            )


@functools.lru_cache(maxsize=256, typed=True)
def rule(method: str, k: int, threshold: float, sigmas: float) -> Rule:
    given = {"method": method, "k": k, "threshold": threshold, "sigmas": sigmas}
    checked = settings.build(given).rejection
    return Rule(settings.METHODS[method].value, checked.k, checked.threshold, checked.sigmas)


class Reduction(NamedTuple):
    """One group's result. A statistic that too few drops cannot give is NaN."""

    mean: float
    """Of the kept drops."""
    scatter: float
    """Their sample standard deviation."""
    precision: float
    """Scatter over the root of their number."""
    uncertainty: float
    """The standard uncertainty of the mean, allowing for correlated drops."""
    n_kept: int
    flags: tuple[str, ...]
    lof: Floats
    codes: Codes
    """`reasons` as numbers; 0 for a kept drop."""

    @property
    def kept(self) -> NDArray[np.bool_]:
        return np.logical_not(self.codes)

    @property
    def reasons(self) -> NDArray[np.str_]:
        """Why each drop was rejected; empty for a kept one."""
        return _REASONS[self.codes]


class Reductions:
    """The fields of `Reduction` as arrays, with one row a group."""

    def __init__(self, scores: Floats, codes: Codes, summaries: Floats) -> None:
        self.mean, self.scatter, self.precision, self.uncertainty = summaries[:, :N_KEPT].T
        self.n_kept: Ints = summaries[:, N_KEPT].astype(np.int64)
        self.lof, self.codes = scores, codes
        self.kept: NDArray[np.bool_] = np.logical_not(codes)
        self._flags = summaries[:, FLAGS]

    @functools.cached_property
    def flags(self) -> NDArray[np.object_]:
        return np.fromiter(map(flag_names, self._flags.tolist()), object, len(self._flags))

    @functools.cached_property
    def reasons(self) -> NDArray[np.str_]:
        return _REASONS[self.codes]


_DEFAULT = settings.Rejection()


def reduce_group(
    values: ArrayLike,
    method: str = _DEFAULT.method,
    k: int = _DEFAULT.k,
    threshold: float = _DEFAULT.threshold,
    sigmas: float = _DEFAULT.sigmas,
) -> Reduction:
    """Reject the outliers among one group's drops, given in the order they were measured."""
    drops = as_floats(values)
    if drops.ndim != 1:
        raise InputError(f"a group has one axis, not shape {drops.shape}; see reduce_groups")
    scores, codes, summary = rule(method, k, threshold, sigmas).judge(drops, _whole(len(drops)))
    mean, scatter, precision, uncertainty, n_kept, flags, _, _ = summary.tolist()
    return Reduction(
        mean, scatter, precision, uncertainty, int(n_kept), flag_names(flags), scores, codes
    )


def reduce_groups(
    values_2d: ArrayLike,
    method: str = _DEFAULT.method,
    k: int = _DEFAULT.k,
    threshold: float = _DEFAULT.threshold,
    sigmas: float = _DEFAULT.sigmas,
) -> Reductions:
    """`reduce_group` on each row, using every core."""
    drops, chosen = as_floats(values_2d), rule(method, k, threshold, sigmas)
    if drops.ndim != 2:
        raise InputError(f"expected one row for each group, not shape {drops.shape}")
    bounds = (np.arange(len(drops))[:, None] + (0, 1)) * drops.shape[1]
    scores, codes = np.empty(drops.shape), np.empty(drops.shape, _CODE)
    summaries = np.empty((len(drops), COLUMNS))
    step = DROPS_PER_TASK // max(drops.shape[1], 1) + 1
    tasks = iter(range(0, len(drops), step))

    def work() -> None:
        for first in tasks:  # each thread takes the next, so that none waits for a slow one
            outputs = scores.ravel(), codes.ravel(), summaries[first:].ravel()
            chosen.fill(drops.ravel(), bounds[first : first + step], None, *outputs)

    helpers = min(os.cpu_count() or 1, len(drops) // step) - 1
    with ThreadPoolExecutor(max(helpers, 1)) as pool:
        helping = [pool.submit(work) for _ in range(helpers)]
        work()
        for helper in helping:
            helper.result()
    return Reductions(scores, codes, summaries)


@functools.lru_cache(maxsize=256)
def _whole(n: int) -> Ints:
    return np.array([[0, n]], np.int64)

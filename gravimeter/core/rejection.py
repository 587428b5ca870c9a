"""Reduce groups of drops that are given as plain numbers, each group by itself."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gravimeter import settings
from gravimeter.core.results import REASONS, flag_names
from gravimeter.core.rules import NO_DROPS, rule
from gravimeter.core.scores import as_floats
from gravimeter.errors import InputError
from gravimeter_kernels.records import Codes, Floats, Ints
from gravimeter_kernels.rule_records import Summaries

_REASONS, _not = np.array(REASONS), np.logical_not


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
        return _not(self.codes)

    @property
    def reasons(self) -> NDArray[np.str_]:
        """Why each drop was rejected; empty for a kept one."""
        return _REASONS[self.codes]


class Reductions:
    """The fields of `Reduction` as arrays, with one row a group."""

    def __init__(self, scores: Floats, codes: Codes, summaries: Summaries) -> None:
        self.mean: Floats = summaries["mean"]
        self.scatter: Floats = summaries["scatter"]
        self.precision: Floats = summaries["precision"]
        self.uncertainty: Floats = summaries["uncertainty"]
        self.n_kept: Ints = summaries["n_kept"]
        self.lof, self.codes = scores, codes
        self.kept: NDArray[np.bool_] = np.logical_not(codes)
        self._flags = summaries["flags"]

    @functools.cached_property
    def flags(self) -> NDArray[np.object_]:
        return np.fromiter(map(flag_names, self._flags.tolist()), object, len(self._flags))

    @functools.cached_property
    def reasons(self) -> NDArray[np.str_]:
        return _REASONS[self.codes]


_DEFAULT = settings.Rejection()
_FLAGS, _new = Reduction._fields.index("flags"), tuple.__new__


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
    scores, codes, summary = rule(method, k, threshold, sigmas).apply_to_one(drops)
    # A `Summary` begins with the fields of a `Reduction`. This skips the latter's slow constructor.
    return _new(Reduction, (*summary[:_FLAGS], flag_names(summary[_FLAGS]), scores, codes))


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
    judged = chosen.apply(bounds, NO_DROPS, drops.ravel())
    scores, codes = judged.scores.reshape(drops.shape), judged.reasons.reshape(drops.shape)
    return Reductions(scores, codes, judged.summaries)

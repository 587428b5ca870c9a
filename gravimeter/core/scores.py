"""Local outlier factors."""

import operator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gravimeter.errors import InputError, SettingsError
from gravimeter_kernels.codes import LARGEST
from gravimeter_kernels.lof import score_groups
from gravimeter_kernels.plane import score_points
from gravimeter_kernels.records import Floats

_ARRAY, _FLOAT = np.ndarray, np.dtype(np.float64)  # looking a name up in numpy takes 0.1 µs
_PLAIN = {float, int, np.float64, np.ndarray}


def lof(values: ArrayLike, k: int = 10, positions: ArrayLike | None = None) -> Floats:
    """Exact local outlier factors (Breunig et al. 2000), with every tie in the neighbourhood.

    The last axis of `values` is the drops, of which there must be more than `k`. With
    `positions`, the points are (position, value). Beside more than `k` equal points a score is
    infinite, as in R's `dbscan::lof`.
    """
    # The kernel takes a microsecond, so each step here shows. It works on a copy, in place.
    is_row = type(values) is _ARRAY and values.dtype is _FLOAT and values.ndim == 1
    scores: Floats = (values if is_row else as_floats(values)).copy()  # type: ignore[union-attr]
    n = len(scores) if is_row else scores.shape[-1]
    if type(k) is not int or not 0 < k < n:
        k = _checked_k(k, n)
    if positions is not None:
        return _in_plane(scores, k, as_floats(positions))
    if not score_groups(scores if is_row else scores.ravel(), n, k):
        _require_finite(as_floats(values), "values")
    return scores


def as_floats(values: ArrayLike) -> Floats:
    """The one kind of array that kernels are compiled for. Masked values become NaN."""
    if type(values) is _ARRAY and values.dtype is _FLOAT and values.ndim and values.flags.carray:
        return values
    if values is None or getattr(getattr(values, "dtype", None), "kind", "f") in "Mmc":
        raise InputError(f"expected real numbers, not {getattr(values, 'dtype', None)}")
    try:
        return np.array(_unmasked(values), _FLOAT, order="C", ndmin=1)
    except (TypeError, ValueError) as error:
        raise InputError(f"expected numbers, in rows of equal length: {error}") from None


def _unmasked(values: Any) -> Any:
    """NaN for what is masked, in numpy's or astropy's masked arrays and in lists of them."""
    if hasattr(values, "filled") and hasattr(values, "mask"):
        return np.where(values.mask, np.nan, getattr(values, "unmasked", values))
    if isinstance(values, list | tuple) and not _PLAIN.issuperset(map(type, values)):
        return [_unmasked(each) for each in values]
    return values


def _checked_k(k: int, n: int) -> int:
    if not hasattr(k, "__index__") or k < 1:
        raise SettingsError(f"k must be a whole number from 1, not {k!r}")
    if k >= n:
        raise InputError(f"LOF with k = {k} needs more than {k} values, and there are {n}")
    return operator.index(k)


def _require_finite(array: Floats, name: str) -> None:
    bad = array[~(np.abs(array) <= LARGEST)]
    if len(bad):
        raise InputError(f"{name} must be finite, and at most {LARGEST:g}; found {bad[0]}")


def _in_plane(values: Floats, k: int, positions: Floats) -> Floats:
    if positions.shape not in (values.shape, values.shape[-1:]):
        raise InputError(f"positions have shape {positions.shape}, and values {values.shape}")
    _require_finite(values, "values")
    _require_finite(positions, "positions")
    points, scores = np.ascontiguousarray(positions + 1j * values), np.empty(values.shape)
    for row in np.ndindex(values.shape[:-1]):
        distinct, places, weights = _distinct(points[row])
        scored = np.empty(len(distinct))
        score_points(distinct.view(_FLOAT).reshape(-1, 2), weights, k, scored)
        scores[row] = scored[places]
    return scores


def _distinct(points: Any) -> tuple[Any, Any, Any]:
    """The different points, which of them each point is, and how often each occurs."""
    if (points.real[1:] > points.real[:-1]).all():  # as drop numbers are
        return points, slice(None), np.ones(len(points), np.int64)
    return np.unique(points, return_inverse=True, return_counts=True)

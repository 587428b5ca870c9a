"""Follow the level through a campaign: find groups that are wholly off, and lasting steps.

Groups are compared two apart. That way a slow signal widens the limits, while an A10's two
alternating laser modes do not count at all.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Floats = NDArray[np.float64]

REACH = 6  # groups on each side
EDGE = 4  # groups; this near an end, two at another level may be the start of a lasting step
FEW = 7  # with fewer groups than this, one fault spoils most of the differences
APART = 5.0  # σ of a difference: beyond it, two groups are not at one level
JUMP = 3.0  # σ of a difference, for both differences across a step
STEP = 4.0  # σ of one group, between the levels on each side
WIDTHS = (128, 64, 32, 16, 8)  # groups on each side of a smaller step


class Change(NamedTuple):
    place: int
    size: float
    uncertainty: float


def wholly_off(groups: Any, *columns: Any) -> NDArray[np.bool_]:
    """Which of an occupation's groups lie at no level that their neighbours share."""
    if columns:
        return _wholly_off(groups, *columns)
    scatters = groups["scatter"][groups["scatter"] > 0]
    usual = float(np.median(scatters)) if len(scatters) else 0.0
    uncertainties = np.fmax(groups["uncertainty"], usual / np.sqrt(groups["n_kept"]))
    return _wholly_off(groups["mean"], uncertainties, usual)


def _wholly_off(means: Floats, uncertainties: Floats, drop_scatter: float) -> NDArray[np.bool_]:
    """Groups that no neighbour agrees with, or too few to make a level of their own."""
    n = len(means)
    if n < 3:
        return np.zeros(n, bool)
    noise = _noise(means, uncertainties)
    limit = APART * np.hypot(np.maximum(uncertainties, noise), noise)
    wide = np.maximum(limit, 1.25 * drop_scatter)  # it spans both of an A10's modes
    companions = _companions(means, wide if n < FEW else limit)
    off = companions == 0
    off[EDGE:-EDGE] |= companions[EDGE:-EDGE] == 1
    off |= _off_together(means, wide, is_moving=noise > 2 * float(np.median(uncertainties)))
    return off if 2 * off.sum() < n else np.zeros(n, bool)


def _off_together(means: Floats, limit: Floats, is_moving: bool) -> Any:
    """Two or three at one wrong level, unless three come in a row, or two at an end."""
    steps, places = np.abs(np.diff(means)), np.arange(len(means))
    limit = np.maximum(limit, 1.5 * np.quantile(steps, 0.25))  # if they alternate, all are large
    limit *= 4 if is_moving else 1  # a signal moves on through pauses
    stretch = np.cumsum(np.r_[0, steps > np.maximum(limit[1:], limit[:-1])])
    at_an_end = (stretch == 0) | (stretch == stretch[-1])
    lasting = np.bincount(stretch)[stretch] + at_an_end >= 3
    neighbours = np.minimum(places, REACH) + np.minimum(places[::-1], REACH)
    companions = _companions(means, limit)
    return ~lasting & (companions <= 2) & (3 * companions <= neighbours)


def _companions(means: Floats, limit: Floats) -> NDArray[np.int8]:
    """How many of its neighbours lie within each group's limit."""
    counts = np.zeros(len(means), np.int8)
    for lag in range(1, min(REACH + 1, len(means))):
        distance = np.abs(means[lag:] - means[:-lag])
        counts[lag:] += distance <= limit[lag:]
        counts[:-lag] += distance <= limit[:-lag]
    return counts


def lasting_steps(means: Floats, uncertainties: Floats, times: Floats) -> list[Change]:
    """Sudden changes between two levels that each hold for two groups or more."""
    if len(means) < 4:
        return []
    noise = _noise(means, uncertainties)
    changes = _large_steps(means, uncertainties, times, noise)
    for width in WIDTHS:
        if 2 * width <= len(means) and noise:
            changes = sorted(changes + _small_steps(means, noise, width, changes))
    return changes


def _large_steps(means: Floats, uncertainties: Floats, times: Floats, noise: float) -> list[Change]:
    """Those that show from one group to the next."""
    n = len(means)
    differences = means[2:] - means[:-2]
    first, second = differences[:-1], differences[1:]  # both span the place i + 2
    jump = np.where(first * second > 0, np.minimum(np.abs(first), np.abs(second)), 0.0)
    around = np.pad(np.abs(differences), 2)
    sudden = jump > np.abs(first + second) / 4 + np.maximum(around[:-5], around[5:]) / 2
    limit: Any = JUMP * np.sqrt(2) * noise
    spacing = np.abs(np.diff(times))
    if noise > 2 * np.median(uncertainties) and np.median(spacing) > 0:  # it moves through pauses
        limit = limit * np.maximum(spacing[1:-1] / np.median(spacing), 1)

    places: list[int] = []
    for place in (np.flatnonzero(sudden & (jump > limit)) + 2).tolist():
        if not places or place - places[-1] > 1:
            places.append(place)
        elif jump[place - 2] > jump[places[-1] - 2]:
            places[-1] = place
    changes = []
    for previous, place, following in zip([0, *places], places, [*places[1:], n], strict=False):
        before, after = (
            min(count, REACH) // 2 * 2 for count in (place - previous, following - place)
        )
        size = np.median(means[place : place + after]) - np.median(means[place - before : place])
        if abs(size) > STEP * noise:
            changes.append(Change(place, float(size), noise * (1 / before + 1 / after) ** 0.5))
    return changes


def _small_steps(means: Floats, noise: float, width: int, known: list[Change]) -> list[Change]:
    """Those that show between the means of `width` groups on each side, and are no smooth swing."""
    series, error = (means - means[0]) / noise, (2 / width) ** 0.5
    sums = np.cumsum(np.r_[0.0, series])
    sizes = (sums[2 * width :] - 2 * sums[width:-width] + sums[: -2 * width]) / width
    heights = np.pad(np.abs(sizes), 1)
    peaks = heights[1:-1] >= np.maximum(np.maximum(heights[:-2], heights[2:]), APART * error)
    starts = np.flatnonzero(peaks)
    starts = starts[np.argsort(-np.abs(sizes[starts]))][: 4 * len(means) // width]  # the tallest
    windows = sliding_window_view(series, 2 * width)[starts]
    x, modes = np.linspace(-1, 1, 2 * width), np.arange(2 * width) % 2

    def left_by(*shapes: Any) -> Any:
        basis = np.linalg.qr(np.c_[modes, 1 - modes, *shapes])[0]
        return np.square(windows - windows @ basis @ basis.T).sum(axis=1)

    as_step = left_by(x > 0)
    sharper = left_by(x, x**2, x**3) - as_step > 2 * np.log(len(means))  # as Schwarz's criterion
    found = sharper & (as_step < 3 * width)  # and little but noise is left
    taken, changes = np.zeros(len(means), bool), []
    taken[[change.place for change in known]] = True
    for start, window in zip(starts[found].tolist(), windows[found], strict=True):
        if not taken[start + 1 : start + 2 * width].any():
            place = start + 1 + int(np.abs(np.cumsum(window - window.mean())).argmax())
            taken[place] = True
            changes.append(Change(place, float(sizes[start]) * noise, error * noise))
    return changes


def _noise(means: Floats, uncertainties: Floats) -> float:
    """How much one group's mean varies, as a standard deviation."""
    lags = (1, 2) if len(means) < FEW else (2,)
    usual = min(
        np.quantile(np.abs(means[lag:] - means[:-lag]), 0.5, method="lower") for lag in lags
    )
    around = np.median(np.abs(means - np.median(means))) if len(means) >= FEW else np.inf
    return float(max(1.4826 * min(usual / np.sqrt(2), around), np.median(uncertainties)))

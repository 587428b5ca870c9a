"""Find the lasting steps in an occupation's group means.

Groups are compared two apart. That way a slow signal widens the limits, while an A10's two
alternating laser modes do not count at all. The limits were chosen on simulated occupations, so
that fewer than one healthy occupation in a hundred shows a step, if the groups' uncertainties are
true. With many pauses and twice the scatter that those explain, up to four in a hundred do.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from gravimeter.core.medians import MAD_TO_SIGMA, lower_median, median
from gravimeter_kernels.records import Floats

FEW = 7  # with fewer groups than this, one step spoils most of the differences two apart
MOVING = 2.0  # group means that vary by more than so many uncertainties hold a signal
JUMP = 3.0  # σ of a difference, for both differences across a large step
LARGE_STEP = 4.0  # σ of one group, between the levels on each side of it
REACH = 6  # groups on each side that give those levels
WIDTHS = (128, 64, 32, 16, 8)  # groups on each side of a smaller step
SMALL_STEP = 5.0  # σ of the difference between those sides; high, since every place is tried
MOST_LEFT = 1.5  # times the variance of the noise that a small step may leave unexplained
LONG_PAUSE = 3.0  # usual spacings between groups
SET_UP_TIME = 900.0  # s beyond the usual spacing; nobody sets an instrument up again in less
AT_PAUSE = 3.0  # σ of the difference across a pause; lower, since the place is known beforehand


class Change(NamedTuple):
    place: int
    size: float
    uncertainty: float


def lasting_steps(means: Floats, uncertainties: Floats, times: Floats) -> list[Change]:
    """Sudden changes between two levels that each hold for two groups or more."""
    if len(means) < 4:
        return []
    noise = _noise(means, uncertainties)
    changes = _large_steps(means, uncertainties, times, noise)
    changes = sorted(changes + _steps_at_pauses(means, uncertainties, times, changes))
    for width in WIDTHS:
        if 2 * width <= len(means) and noise:
            changes = sorted(changes + _small_steps(means, noise, width, changes))
    return changes


def _steps_at_pauses(
    means: Floats, uncertainties: Floats, times: Floats, known: list[Change]
) -> list[Change]:
    """Those between the weighted means of the stretches on each side of a long pause."""
    spacings = np.abs(np.diff(times))
    usual = median(np.fmax(spacings, 0))
    pauses = np.flatnonzero(spacings > max(LONG_PAUSE * usual, usual + SET_UP_TIME)) + 1
    if not len(pauses) or not uncertainties.all():
        return []
    taken = [change.place for change in known]
    starts = np.union1d(pauses, [0, *taken])
    counts = np.diff(starts, append=len(means))
    weights, offsets = uncertainties**-2, means - means[0]
    totals = np.add.reduceat(weights, starts)
    levels = np.add.reduceat(weights * offsets, starts) / totals
    squares = np.add.reduceat(weights * (offsets - np.repeat(levels, counts)) ** 2, starts)
    # The Birge ratio: how much more the groups on both sides scatter than they claim.
    excess = np.sqrt((squares[1:] + squares[:-1]) / np.maximum(counts[1:] + counts[:-1] - 2, 1))
    errors = np.sqrt(1 / totals[1:] + 1 / totals[:-1]) * np.maximum(excess, 1)
    limit = np.sqrt(AT_PAUSE**2 + 2 * np.log(len(pauses)))  # as rare by chance with many pauses
    found = (np.abs(np.diff(levels)) > limit * errors) & (excess < MOVING)
    found &= (np.minimum(counts[1:], counts[:-1]) > 1) & ~np.isin(starts[1:], taken)
    columns = starts[1:][found], np.diff(levels)[found], errors[found]
    return list(map(Change, *(column.tolist() for column in columns)))


def _large_steps(means: Floats, uncertainties: Floats, times: Floats, noise: float) -> list[Change]:
    """Those that show from one group to the next."""
    n = len(means)
    differences = means[2:] - means[:-2]
    first, second = differences[:-1], differences[1:]  # both span the place i + 2
    jump = np.where(first * second > 0, np.minimum(np.abs(first), np.abs(second)), 0.0)
    around = np.concatenate([[0, 0], np.abs(differences), [0, 0]])
    # A smooth signal changes as much just before and after the place. A step does not.
    sudden = jump > np.abs(first + second) / 4 + np.maximum(around[:-5], around[5:]) / 2
    limit: Floats | float = JUMP * np.sqrt(2) * noise
    spacing = np.abs(np.diff(times))
    if noise > MOVING * median(uncertainties) and median(spacing) > 0:
        # A signal goes on moving through a pause.
        limit = limit * np.maximum(spacing[1:-1] / median(spacing), 1)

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
        size = median(means[place : place + after]) - median(means[place - before : place])
        if abs(size) > LARGE_STEP * noise:
            changes.append(Change(place, float(size), noise * (1 / before + 1 / after) ** 0.5))
    return changes


def _small_steps(means: Floats, noise: float, width: int, known: list[Change]) -> list[Change]:
    """Those that show between the means of `width` groups on each side, and are no smooth swing."""
    series, error = (means - means[0]) / noise, (2 / width) ** 0.5
    sums = np.cumsum(np.r_[0.0, series])
    sizes = (sums[2 * width :] - 2 * sums[width:-width] + sums[: -2 * width]) / width
    heights = np.pad(np.abs(sizes), 1)
    peaks = heights[1:-1] >= np.maximum(np.maximum(heights[:-2], heights[2:]), SMALL_STEP * error)
    starts = np.flatnonzero(peaks)
    starts = starts[np.argsort(-np.abs(sizes[starts]))][: 4 * len(means) // width]  # the tallest
    windows = sliding_window_view(series, 2 * width)[starts]
    x, modes = np.linspace(-1, 1, 2 * width), np.arange(2 * width) % 2

    def left_by(*shapes: ArrayLike) -> Floats:
        """The sum of squares that a fit of these shapes and of two modes leaves in each window."""
        basis = np.linalg.qr(np.c_[modes, 1 - modes, *shapes])[0]
        squares: Floats = np.square(windows - windows @ basis @ basis.T).sum(axis=1)
        return squares

    as_step = left_by(x > 0)
    sharper = left_by(x, x**2, x**3) - as_step > 2 * np.log(len(means))  # Schwarz's criterion
    found = sharper & (as_step < MOST_LEFT * 2 * width)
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
    usual = min(lower_median(np.abs(means[lag:] - means[:-lag])) for lag in lags)
    around = median(np.abs(means - median(means))) if len(means) >= FEW else np.inf
    return float(max(MAD_TO_SIGMA * min(usual / np.sqrt(2), around), median(uncertainties)))

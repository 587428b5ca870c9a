"""The value of one occupation, from its groups. docs/campaigns.md has the equations."""

import math
from typing import NamedTuple

import numpy as np

from gravimeter.core.medians import MAD_TO_SIGMA, median
from gravimeter.core.steps import Change, lasting_steps
from gravimeter_kernels.codes import FEWEST_DROPS, NONE
from gravimeter_kernels.records import Floats, Groups, Ints

LEAST_SCATTER = 0.5  # of the usual; by chance, one group of 20 drops in 2,000 is quieter
STUCK_SCATTER = 0.01  # of the usual; below it, all of a group's drops are one reading
MODES_SIGNIFICANT = 3.5  # σ of the separation; by chance, in one occupation of 2,000
FEWEST_SWINGS = 3  # between the modes; one stray group makes two
CAUTION = 1.28  # σ; the true set scatter is below the resulting bound nine times in ten
FEWEST_FOR_TARGET = 5  # groups; fewer can agree by luck however much the next will scatter


class Estimate(NamedTuple):
    mean: float
    scatter: float
    uncertainty: float | None
    separation: float | None
    """Between the two modes, if there are two."""
    steps: list[Change]
    n_groups: int
    weight: float
    """The sum of 1/precision², by which occupations are combined."""
    unexplained: float
    """The scatter of the groups about their own mode and level."""

    def meets(self, target: float) -> bool:
        """Whether it would, even with the set scatter at the upper end of its likely range."""
        if self.n_groups < FEWEST_FOR_TARGET or self.uncertainty is None:
            return False
        freedom = self.n_groups - (1 if self.separation is None else 2)
        spread = math.sqrt(2 / (9 * freedom))
        least_chi_square = freedom * (1 - spread**2 - CAUTION * spread) ** 3  # Wilson and Hilferty
        cautious = self.scatter / math.sqrt(least_chi_square)
        return max(self.uncertainty, cautious) <= target


def weigh(groups: Groups, modes: int | None) -> Estimate:
    """The weighted value and set scatter, as Micro-g's software has them, and the uncertainty.

    `modes` is 1 or 2, or None to look for two.
    """
    errors, uncertainties = _errors(groups)
    offsets = groups["mean"] - groups["mean"][0]  # sums near 1e9 µGal would lose the last digits
    weights = (errors.min() / errors) ** 2 if errors.all() else np.ones(len(groups))
    mode = _mode_of(groups, uncertainties, modes)

    # Each mode is weighted by itself, and then the modes count alike.
    within_mode = weights / np.bincount(mode, weights)[mode]
    levels = np.bincount(mode, within_mode * offsets)
    residuals, shares = offsets - levels[mode], within_mode / len(levels)
    scatter = float(np.sqrt(np.bincount(mode, within_mode * residuals**2)).mean())

    # Across a lasting step, more groups do not bring the value nearer to either level.
    steps = lasting_steps(residuals, uncertainties, groups["start"])
    starts = [0, *(step.place for step in steps)]
    between = np.sum(
        np.add.reduceat(shares * residuals, starts) ** 2 / np.add.reduceat(shares, starts)
    )
    implied = np.sum((shares * uncertainties) ** 2)
    variance = max(implied, scatter**2 / max(len(groups) - len(levels), 1), between)
    return Estimate(
        mean=float(groups["mean"][0] + levels.mean()),
        scatter=scatter,
        uncertainty=math.sqrt(variance) or None,
        separation=float(np.ptp(levels)) if len(levels) == 2 else None,
        steps=steps,
        n_groups=len(groups),
        weight=float(np.sum(errors**-2)) if errors.all() else float(len(groups)),
        unexplained=math.sqrt(max(scatter**2 - between, 0)),
    )


def parity(groups: Groups) -> Ints:
    """1 for an odd group, which an A10 measures in its red mode."""
    numbers: Ints = groups["seq" if (groups["group"] == NONE).any() else "group"]
    return numbers % 2


def odd_above_even(groups: Groups, modes: int | None) -> float:
    """The difference between the modes, by medians, or 0 if the groups are of one mode."""
    mode = _mode_of(groups, _errors(groups)[1], modes)
    return median(_swings(groups["mean"], mode)) if mode.any() else 0.0


def _mode_of(groups: Groups, uncertainties: Floats, modes: int | None) -> Ints:
    """Each group's parity if the groups are of two modes, and otherwise 0."""
    mode = parity(groups)
    if modes == 1 or mode.all() or not mode.any():
        return np.zeros_like(mode)
    return mode * (modes == 2 or _alternate(groups["mean"], uncertainties, mode))


def _swings(means: Floats, mode: Ints) -> Floats:
    """The odd group's mean less the even one's, for all such pairs of neighbours."""
    changes = np.diff(mode)
    swings: Floats = (np.diff(means) * changes)[changes != 0]
    return swings


def _alternate(means: Floats, uncertainties: Floats, mode: Ints) -> bool:
    """Whether odd and even groups differ significantly. Medians keep steps and faults out of it."""
    swings, alike = _swings(means, mode), mode[2:] == mode[:-2]
    if len(swings) < FEWEST_SWINGS or not alike.any():
        return False
    two_apart = np.abs(means[2:] - means[:-2])[alike]
    noise = max(MAD_TO_SIGMA * median(two_apart) / math.sqrt(2), median(uncertainties))
    counts = np.bincount(mode)
    error = noise * math.sqrt(np.sum(1 / counts))
    even, odd = np.bincount(mode, means - means[0]) / counts
    return bool(min(abs(median(swings)), abs(odd - even)) > MODES_SIGNIFICANT * error)


def _usual_scatter(groups: Groups) -> float:
    scattered = groups["scatter"] > 0
    for chosen in (scattered & (groups["n_kept"] >= FEWEST_DROPS), scattered):
        if chosen.any():
            return median(groups["scatter"][chosen])
    return 0.0


def _errors(groups: Groups) -> tuple[Floats, Floats]:
    """Each group's precision and uncertainty, raised where they are too good to be true."""
    usual, scatter, n = _usual_scatter(groups), np.fmax(groups["scatter"], 0), groups["n_kept"]
    floor = np.where(n < FEWEST_DROPS, usual, LEAST_SCATTER * usual)
    readings = np.where(scatter < STUCK_SCATTER * usual, 1, n)
    errors = np.maximum(scatter, floor) / np.sqrt(readings)
    # Microseism can make the uncertainty smaller than the precision, and that is then true.
    is_raised = (scatter < floor) | ~(groups["uncertainty"] > 0)
    return errors, np.where(
        is_raised, np.fmax(groups["uncertainty"], errors), groups["uncertainty"]
    )

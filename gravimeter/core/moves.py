"""Notice that the instrument was moved although nobody said so: its level changes for good."""

import math
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from gravimeter.core.levels import unmeasured
from gravimeter.core.medians import median
from gravimeter_kernels.codes import MOVED, Flag
from gravimeter_kernels.epoch import EARLIEST
from gravimeter_kernels.levels import LASTING
from gravimeter_kernels.records import Bools, Floats, Groups, Ints
from gravimeter_kernels.review import FEWEST_KEPT

BEYOND_NOISE = 8.0  # uncertainties of the difference, so that chance never makes a move
# Where the group means are themselves wild, a move must stand out from them too: by this many times
# the lower quartile of their differences, which is 0.45 σ of one mean. That needs a few groups.
BEYOND_USUAL, FEWEST_FOR_USUAL = 25.0, 7
LEVEL_FROM = 5  # groups on each side of a jump, whose medians say if the level really moved


class Placement(NamedTuple):
    """Where each group of a record belongs."""

    occupation: Ints
    """Its number: from 1, in time order."""
    moved: Bools
    """Whether its occupation began with a move, so that the station's name no longer holds."""
    astray: Bools
    """Whether it lies as far off as another station would, but not for good."""

    def of(self, chosen: slice | Ints | Bools) -> "Placement":
        return Placement(self.occupation[chosen], self.moved[chosen], self.astray[chosen])


def place(groups: Groups, announced: Bools) -> Placement:
    """Find the occupations, given the groups with which one is known to begin."""
    begins, moved, astray = announced.copy(), np.zeros_like(announced), np.zeros_like(announced)
    begins[:1] = True
    starts = np.flatnonzero(begins).tolist()
    for start, stop in zip(starts, [*starts[1:], len(groups)], strict=False):
        moves, strays = _find_moves(groups[start:stop])
        begins[start:stop][moves] = astray[start:stop][strays] = True
        moved[start:stop][moves[0] if moves else stop :] = True
    times = groups["start"][begins]
    in_time = np.argsort(times, kind="stable") if (times >= EARLIEST).all() else range(len(times))
    return Placement(np.argsort(in_time)[np.cumsum(begins) - 1] + 1, moved, astray)


def is_far(distance: Floats | float, error: Floats | float, least: float = MOVED) -> Bools:
    """Whether two levels, whose difference has this uncertainty, are of different places."""
    return np.asarray(np.abs(distance) > np.maximum(BEYOND_NOISE * error, least))


def _shows_a_level(groups: Groups) -> Bools:
    is_sound = groups["flags"] & (Flag.TWO_LEVELS | Flag.NO_SCATTER) == 0
    shows: Bools = (groups["n_kept"] >= FEWEST_KEPT) & is_sound
    return shows


def _find_moves(groups: Groups) -> tuple[list[int], list[int]]:
    """The indices of the groups that begin a new level, and of those that stray from theirs."""
    if not np.fmax.reduce(groups["mean"]) - np.fmin.reduce(groups["mean"]) > MOVED:
        return [], []  # the usual case, quickly
    shown = np.flatnonzero(_shows_a_level(groups) & ~unmeasured(groups))
    means, errors = groups["mean"][shown], groups["uncertainty"][shown]
    steps, least = np.diff(means), MOVED
    if not (np.abs(steps) > MOVED).any():
        return [], []
    if len(means) >= FEWEST_FOR_USUAL:
        least = max(MOVED, BEYOND_USUAL * float(np.quantile(np.abs(steps), 0.25)))
    # Runs are cut at half the limit, so that a change near the limit is cut at both of its ends.
    is_jump = is_far(2 * steps, np.hypot(errors[1:], errors[:-1]), least)
    jumps = (np.flatnonzero(is_jump) + 1).tolist()
    runs = [range(*ends) for ends in zip([0, *jumps], [*jumps, len(means)], strict=True)]
    fewest = min(max(map(len, runs)), 2)  # a lone group is a level only if there is nothing better

    def is_at(home: range, run: range) -> bool:
        before, after = home[-LEVEL_FROM:], run[:LEVEL_FROM]
        distance = median(means[after]) - median(means[before])
        return not is_far(distance, np.hypot(errors[after[0]], errors[before[-1]]), least)

    moves: list[int] = []
    strays: list[int] = []
    home = next(run for run in runs if len(run) >= fewest)  # the latest at the occupation's level
    for run, following in zip(runs, [*runs[1:], None], strict=True):
        returns = following and is_at(home, following)
        if run == home or is_at(home, run):
            home = run
        elif len(run) >= LASTING or (len(run) >= fewest and not returns):
            moves.append(int(shown[run.start]))
            home = run
        else:
            strays += shown[run].tolist()
    return moves, strays


class Whereabouts(Struct):
    """Says at once whether a group may carry the station's name, before a move can be certain."""

    level: float = 0.0
    error: float = 0.0
    groups_at_level: int = 0
    groups_away: int = 0

    def mark(self, groups: Groups) -> None:
        """Set `away` in each of the next groups."""
        columns = groups["mean"], groups["uncertainty"], _shows_a_level(groups)
        rows = zip(*(column.tolist() for column in columns), strict=True)
        groups["away"] = [self._is_away(*row) for row in rows]

    def _is_away(self, mean: float, error: float, shows_a_level: bool) -> bool:
        if shows_a_level and self.groups_away < LASTING:
            distance = mean - self.level
            far = abs(distance) > MOVED and is_far(distance, math.hypot(error, self.error))
            if far and self.groups_at_level > 1:
                self.groups_away += 1
            else:  # one group alone may itself have been off
                self.groups_at_level = 1 if far else self.groups_at_level + 1
                self.level, self.error, self.groups_away = mean, error, 0
        return self.groups_away > 0

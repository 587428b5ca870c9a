"""Find the groups of an occupation that do not belong to its level."""

import numpy as np

from gravimeter.core import drops as make
from gravimeter_kernels.codes import GREATEST_GRAVITY, LEAST_GRAVITY, Flag
from gravimeter_kernels.levels import find_off
from gravimeter_kernels.records import Bools, Groups
from gravimeter_kernels.review import FAR_FROM_LEVEL
from gravimeter_kernels.rule_records import LEVEL


def wholly_off(groups: Groups) -> Bools:
    """Which groups lie at no level that their neighbours share. Each must have a kept drop."""
    off = unmeasured(groups)
    measured = ~off
    levels = make.zeros(int(measured.sum()), LEVEL)
    for name in LEVEL.names or ():
        levels[name] = groups[name][measured]
    found = np.empty(len(levels), bool)
    find_off(levels, found)
    if 2 * levels["n_kept"][found].sum() < levels["n_kept"].sum():  # else no level is the true one
        off[measured] = found
    return off


def unmeasured(groups: Groups) -> Bools:
    """Which groups hold only numbers that mark failed drops, as the other groups show.

    A group that comes after good ones is emptied at once. This finds those that came first.
    """
    means, is_fixed = groups["mean"], groups["flags"] & Flag.NO_SCATTER > 0
    varies = ~is_fixed & (groups["n_kept"] > 1)
    is_gravity = (means > LEAST_GRAVITY) & (means < GREATEST_GRAVITY)
    found: Bools = ~is_gravity & (is_gravity & varies if varies.any() else is_gravity).any()
    varies &= ~found
    if varies.any():
        reach = FAR_FROM_LEVEL * groups["scatter"][varies].max() + np.ptp(means[varies])
        found |= is_fixed & (np.abs(means - np.median(means[varies])) > reach)
    return found

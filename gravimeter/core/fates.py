"""Decide which groups an occupation's value uses, and why the others are left out."""

import re
from collections.abc import Iterable

import numpy as np

from gravimeter.core.levels import unmeasured, wholly_off
from gravimeter.core.setup import Setup
from gravimeter.core.weighing import odd_above_even, parity
from gravimeter.errors import SettingsError, quoted
from gravimeter_kernels.codes import NONE, Code, Flag
from gravimeter_kernels.records import Bools, Codes, Groups


class Fate(Code):
    USED = 0
    EXCLUDED = 1
    UNPROCESSED = 2
    EMPTY = 3
    TWO_LEVELS = 4
    UNCORRECTED = 5
    CLOCK_JUMP = 6
    OFF = 7


def decide(
    groups: Groups, setup: Setup, modes: int | None, excluded: Bools, astray: Bools
) -> Codes:
    """The fate of each group of one occupation. `setup` is that of its last group."""
    fates, flags = np.zeros(len(groups), np.uint8), groups["flags"]
    fates[astray] = Fate.OFF
    fates[groups["n_kept"] == 0] = Fate.EMPTY
    if setup.origin.unprocessed:
        fates[np.isin(groups["group"], setup.origin.unprocessed)] = Fate.UNPROCESSED
    fates[excluded] = Fate.EXCLUDED
    lacking = groups["lacking"]
    doubts = {
        Fate.CLOCK_JUMP: (flags & Flag.CLOCK_JUMP > 0) & setup.corrector.needs_time,
        Fate.TWO_LEVELS: flags & Flag.TWO_LEVELS > 0,
        Fate.UNCORRECTED: lacking != np.bitwise_and.reduce(lacking[fates == Fate.USED]),
    }
    for fate, doubtful in doubts.items():
        # With nothing better, a doubtful group must do.
        if doubtful.any() and (~doubtful & (fates == Fate.USED)).any():
            fates[doubtful & (fates == Fate.USED)] = fate
    candidates = np.flatnonzero(fates == Fate.USED)
    if len(candidates):
        fates[candidates[_off(groups[candidates], modes)]] = Fate.OFF
    return fates


def _off(groups: Groups, modes: int | None) -> Bools:
    """A group is not off merely because its neighbours are of the other mode."""
    off = wholly_off(groups)
    if off.any():
        aligned = groups.copy()
        separation = odd_above_even(groups[~off], modes) or odd_above_even(groups, modes)
        aligned["mean"] -= parity(groups) * separation
        off &= wholly_off(aligned) | unmeasured(groups)
    return off


def named(groups: Groups, choices: Iterable[int | str]) -> Bools:
    """The groups that choices like `3`, `5-7` or `@12` stand for."""
    found = np.zeros(len(groups), bool)
    for choice in choices:
        found |= _named(groups, str(choice))
    return found


def _named(groups: Groups, choice: str) -> Bools:
    match = re.fullmatch(r"(@?)(\d{1,15})(?:-(\d{1,15}))?", choice.strip())
    if not match:
        raise SettingsError(f"cannot exclude {quoted(choice)}: write 3, 5-7 or @12")
    numbers = groups["seq" if match[1] or (groups["group"] == NONE).all() else "group"]
    found: Bools = (numbers >= int(match[2])) & (numbers <= int(match[3] or match[2]))
    if not found.any():
        raise SettingsError(f"cannot exclude {choice}: there is no such group")
    begun = numbers[found & (groups["flags"] & Flag.CONTINUATION == 0)]
    if len(np.unique(begun)) < len(begun):
        options = ", ".join(f"@{seq}" for seq in groups["seq"][found][:10])
        raise SettingsError(f"cannot exclude {choice}: group numbers repeat; choose from {options}")
    return found

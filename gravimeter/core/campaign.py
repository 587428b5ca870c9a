"""Combine groups into a campaign's result."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from gravimeter.core import levels
from gravimeter.core.results import Campaign, LeftOut, Step, moment
from gravimeter.core.setup import Setup
from gravimeter.core.stability import Stability
from gravimeter.errors import SettingsError, quoted
from gravimeter.settings import Result
from gravimeter_kernels.codes import FEWEST_DROPS, NONE, Flag
from gravimeter_kernels.records import Floats, Groups

USED, EXCLUDED, EMPTY, TWO_LEVELS, UNCORRECTED, OFF = range(6)
FATES = ("used", "excluded", "empty", "two-levels", "uncorrected", "off")


def combine(
    groups: Groups, setups: Sequence[Setup], settings: Result, stability: Stability
) -> Campaign:
    fates = _choose(groups, setups, settings)
    used = groups[fates == USED]
    mean = scatter = precision = uncertainty = total = None
    changes: list[levels.Change] = []
    if len(used):
        errors, uncertainties = _errors(used)
        changes = levels.lasting_steps(used["mean"], uncertainties, used["start"])
        mean, scatter, uncertainty = _weigh(used["mean"], errors, uncertainties, changes)
        precision = scatter / math.sqrt(len(used))
        total = None if uncertainty is None else math.hypot(uncertainty, *settings.budget.values())

    under = [setups[place] for place in np.unique(used["setup"] if len(used) else groups["setup"])]
    heights = {setup.corrector.height_cm for setup in under}
    return Campaign(
        mean=mean,
        scatter=scatter,
        precision=precision,
        uncertainty=uncertainty,
        total_uncertainty=total,
        budget=settings.budget,
        n_groups=len(groups),
        n_used=len(used),
        n_drops=int(groups["n"].sum()),
        n_kept=int(groups["n_kept"].sum()),
        start=moment(np.fmin.reduce(groups["start"])),
        end=moment(np.fmax.reduce(groups["end"])),
        methods=tuple(dict.fromkeys(setup.settings.rejection.method for setup in under)),
        corrections=tuple(
            name
            for name in under[0].corrector.names
            if all(name in setup.corrector.names for setup in under)
        ),
        height_cm=heights.pop() if len(heights) == 1 else None,
        left_out=tuple(LeftOut(*_names(groups[i]), FATES[fates[i]]) for i in np.flatnonzero(fates)),
        steps=tuple(
            Step(*_names(used[place]), moment(used[place]["start"]), size, error)
            for place, size, error in changes
        ),
        allan=tuple(stability.deviations(used)),
    )


def _names(group: Any) -> tuple[int, int | None]:
    return int(group["seq"]), None if group["group"] == NONE else int(group["group"])


def _choose(groups: Groups, setups: Sequence[Setup], settings: Result) -> Any:
    """Each group's fate."""
    fates = np.where(groups["n_kept"] == 0, EMPTY, USED)
    for choice in settings.exclude:
        fates[_named(groups, str(choice))] = EXCLUDED
    doubts = {
        TWO_LEVELS: groups["flags"] & Flag.TWO_LEVELS > 0,
        UNCORRECTED: groups["lacking"] != np.bitwise_and.reduce(groups["lacking"]),
    }
    for fate, doubtful in doubts.items():
        if (~doubtful & (fates == USED)).any():  # with nothing better, a doubtful group must do
            fates[doubtful & (fates == USED)] = fate
    places = np.flatnonzero(fates == USED)
    left = groups[places]
    fates[places[levels.wholly_off(left["mean"], _errors(left)[1], _usual_scatter(left))]] = OFF
    return fates


def _named(groups: Groups, choice: str) -> Any:
    """The groups that `3`, `5-7` or `@12` stands for."""
    match = re.fullmatch(r"(@?)(\d{1,15})(?:-(\d{1,15}))?", choice.strip())
    if not match:
        raise SettingsError(f"cannot exclude {quoted(choice)}: write 3, 5-7 or @12")
    numbers = groups["seq" if match[1] or (groups["group"] == NONE).all() else "group"]
    named = (numbers >= int(match[2])) & (numbers <= int(match[3] or match[2]))
    if not named.any():
        raise SettingsError(f"cannot exclude {choice}: there is no such group")
    begun = numbers[named & (groups["flags"] & Flag.CONTINUATION == 0)]
    if len(np.unique(begun)) < len(begun):
        options = ", ".join(f"@{seq}" for seq in groups["seq"][named][:10])
        raise SettingsError(f"cannot exclude {choice}: group numbers repeat; choose from {options}")
    return named


def _usual_scatter(groups: Groups) -> float:
    scattered = groups["scatter"] > 0
    for chosen in (scattered & (groups["n_kept"] >= FEWEST_DROPS), scattered):
        if chosen.any():
            return float(np.median(groups["scatter"][chosen]))
    return 0.0


def _errors(groups: Groups) -> tuple[Floats, Floats]:
    """Each group's precision and uncertainty, raised where they are too good to be true."""
    usual, scatter, n = _usual_scatter(groups), np.nan_to_num(groups["scatter"]), groups["n_kept"]
    floor = np.where(n < FEWEST_DROPS, usual, usual / 2)
    readings = np.where(scatter < usual / 100, 1, n)  # a stuck instrument gave just one
    errors = np.maximum(scatter, floor) / np.sqrt(readings)
    return errors, np.fmax(groups["uncertainty"], errors)


def _weigh(
    means: Floats, errors: Floats, uncertainties: Floats, changes: Sequence[levels.Change]
) -> tuple[float, float, float | None]:
    """The weighted value and set scatter, as Micro-g's g has them, and the value's uncertainty."""
    weights = (errors.min() / errors) ** 2 if errors.all() else np.ones(len(means))
    weights /= weights.sum()
    mean = means[0] + np.sum(weights * (means - means[0]))
    residuals = weights * (means - mean)
    scatter = math.sqrt(np.sum(residuals * (means - mean)))
    # Across a lasting step, more groups do not bring the value nearer to either level.
    starts = [0, *(change.place for change in changes)]
    between = np.sum(np.add.reduceat(residuals, starts) ** 2 / np.add.reduceat(weights, starts))
    implied = np.sum((weights * uncertainties) ** 2)
    variance = max(implied, scatter**2 / max(len(means) - 1, 1), between)
    return float(mean), scatter, math.sqrt(variance) or None

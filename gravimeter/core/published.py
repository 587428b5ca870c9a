"""Turn groups that were published back into records, without judging them again."""

import math
from collections.abc import Sequence

import numpy as np

from gravimeter.core import drops as make
from gravimeter.core.corrections import Terms
from gravimeter.core.judge import Judge
from gravimeter.core.pipeline import Closed, bounds_of
from gravimeter.core.results import REASONS, Group
from gravimeter.core.setup import Setup
from gravimeter_kernels.codes import NONE, Flag, Reason
from gravimeter_kernels.records import GROUP, REJECTED, Drops, Groups, Ints, Rejections

SAME_TIDE = 0.001  # µGal; the last digit that an instrument prints

_FLAG_BITS = {flag.label: flag.value for flag in Flag}
_REASON_CODES = {label: code for code, label in enumerate(REASONS)}
_FIGURES = ("mean", "scatter", "precision", "uncertainty")


def as_records(groups: Sequence[Group], setup: Setup) -> Groups:
    """Without `setup`, `last_row` and `away`, and without flags that this version does not know."""
    records, names = make.zeros(len(groups), GROUP), setup.corrector.names
    for name in ("n", "n_kept", "missing", *_FIGURES):
        records[name] = np.array([getattr(group, name) for group in groups], float)
    for name in ("start", "end"):
        times = (getattr(group, name) for group in groups)
        records[name] = [time.timestamp() if time else math.nan for time in times]
    records["seq"] = [group.seq or 0 for group in groups]
    records["group"] = [NONE if group.group is None else group.group for group in groups]
    records["flags"] = [sum(_FLAG_BITS.get(flag, 0) for flag in group.flags) for group in groups]
    records["lacking"] = [
        sum(1 << bit for bit, name in enumerate(names) if name not in group.corrections)
        for group in groups
    ]
    return records


def reopen(
    groups: Sequence[Group], last_rows: Sequence[int], drops: Drops, included: Terms, setup: Setup
) -> Closed:
    """Give published groups their drops again, each with the verdict that was published.

    `drops` are the store's `members` of these groups. One that the store has lost has no gravity.
    """
    records = as_records(groups, setup)
    records["last_row"] = last_rows
    bounds = bounds_of(records)
    members = _members(records, drops)  # NONE picks the blank that is appended here
    drops = make.joined([drops, make.blank(1)])[members]
    included = {name: np.append(term, np.nan)[members] for name, term in included.items()}

    terms = setup.corrector.apply(drops, included)
    values, today = drops["gravity"] + drops["correction"], records.copy()
    setup.corrector.complete(today, bounds, drops, terms, values)
    scores = Judge(setup.settings.rejection).conclude(today, bounds, drops, values).scores
    rejected, reasons = _rejections(groups), np.zeros(len(drops), np.uint8)
    places = _places_of_rejected(records, bounds, drops, rejected)
    reasons[places] = rejected["reason"]

    # Today's tide differs a little from an older version's. The drops follow the published mean.
    sums = np.add.reduceat(np.where(reasons, 0.0, values), bounds[:, 0])
    shifts = np.nan_to_num(records["mean"] - sums / np.maximum(records["n_kept"], 1))
    shifts = np.repeat(np.round(shifts, 4), records["n"])
    values += shifts
    if "tide" in terms:
        terms["tide"][:] += shifts
    values[places], scores[places] = rejected["corrected"], rejected["lof"]
    return Closed(records, rejected, bounds, drops, terms, values, scores, reasons)


def has_older_tide(closed: Closed) -> bool:
    """Whether `reopen` had to move most of the drops away from today's corrections."""
    groups, added = closed.groups, closed.values - closed.drops["gravity"]
    is_moved = np.abs(added - closed.drops["correction"]) > SAME_TIDE
    is_moved &= np.repeat(groups["flags"] & Flag.INTERPOLATED == 0, groups["n"])
    return "tide" in closed.terms and bool(is_moved.mean() > 1 / 2)


def _members(groups: Groups, drops: Drops) -> Ints:
    """The indices of each group's drops, in their order."""
    # A re-measurement stands in its original's place, so the rows rise only from group to group.
    stops = np.searchsorted(np.maximum.accumulate(drops["row"]), groups["last_row"], "right")
    found = np.arange(len(drops))
    if (np.diff(stops, prepend=0) == groups["n"]).all():
        return found[: stops[-1]]
    parts = []
    for own, n in zip(np.split(found, stops), groups["n"].tolist(), strict=False):
        if len(own) > n:  # a store of format 1 does not mark the drops that were replaced
            numbered = zip(drops["drop"][own].tolist(), own.tolist(), strict=True)
            latest = {(number, number == NONE and index): index for number, index in numbered}
            own = np.array([*latest.values()]) if len(latest) >= n else own
        parts.append(own[-n:] if len(own) >= n else np.full(n, NONE))
    return np.concatenate(parts)


def _rejections(groups: Sequence[Group]) -> Rejections:
    listed = [drop for group in groups for drop in group.rejected]
    rejected = make.zeros(len(listed), REJECTED)
    for name in ("drop", "gravity", "corrected", "lof"):
        rejected[name] = np.array([getattr(drop, name) for drop in listed], float)
    rejected["reason"] = [_REASON_CODES.get(drop.reason, Reason.FAR) for drop in listed]
    return rejected


def _places_of_rejected(groups: Groups, bounds: Ints, drops: Drops, rejected: Rejections) -> Ints:
    """A rejected drop is named by its number or, if that is not its own, by its place from 1."""
    starts, stops = np.repeat(bounds, groups["n"] - groups["n_kept"], axis=0).T
    names, numbers = rejected["drop"], drops["drop"]
    places: Ints = np.clip(starts + names - 1, starts, stops - 1)
    for i in np.flatnonzero((numbers[places] != names) & (numbers[places] != NONE)).tolist():
        matches = np.flatnonzero(numbers[starts[i] : stops[i]] == names[i])
        if len(matches) == 1:
            places[i] = starts[i] + matches[0]
    return places

"""The groups that --start, --end and --occupation select."""

from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np

from gravimeter.core.moves import Placement
from gravimeter.errors import SettingsError, quoted, suggestion
from gravimeter.settings import Result
from gravimeter_kernels.epoch import EARLIEST
from gravimeter_kernels.records import Bools, Groups

MOST_LISTED = 20  # stations in a message


def seconds_of(name: str, text: str) -> float:
    """The time in a setting."""
    try:
        time = datetime.fromisoformat(text.strip())
    except ValueError:
        raise SettingsError(
            f"{name} cannot be {quoted(text)}: write a time like 2024-03-05T08:00,"
            " or 2024-03-05T16:00+08:00"
        ) from None
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()


class Selection:
    def __init__(self, settings: Result) -> None:
        self._start = seconds_of("start", settings.start) if settings.start else -np.inf
        self._end = seconds_of("end", settings.end) if settings.end else np.inf
        self._is_by_time = bool(settings.start or settings.end)
        self._occupation = None if settings.occupation is None else str(settings.occupation).strip()
        self.is_all = not self._is_by_time and self._occupation is None

    def choose(self, groups: Groups, placement: Placement, names: Sequence[str | None]) -> Bools:
        """`names` has the station of each setup that the groups refer to."""
        chosen = np.ones(len(groups), bool)
        if self._occupation is not None:
            chosen = _of_occupation(self._occupation, groups, placement, names)
        if self._is_by_time:
            dated = groups["start"][chosen & (groups["start"] >= EARLIEST)]
            chosen &= (groups["start"] >= max(self._start, EARLIEST)) & (
                groups["start"] < self._end
            )
            if not len(dated):
                raise SettingsError("start and end cannot select: the drops have no dates")
            if not chosen.any():
                first, last = np.datetime_as_string(np.r_[dated.min(), dated.max()].astype("M8[s]"))
                raise SettingsError(
                    f"no group begins between start and end: they begin from {first} to {last} UTC"
                )
        return chosen


def _of_occupation(
    wanted: str, groups: Groups, placement: Placement, names: Sequence[str | None]
) -> Bools:
    """A station's name comes first, since stations are often named by numbers."""
    matching = np.array([(name or "").casefold() == wanted.casefold() for name in names])
    chosen: Bools = matching[groups["setup"]] & ~placement.moved
    if not chosen.any() and wanted.isdecimal():
        chosen = placement.occupation == int(wanted[:18])
    if not chosen.any():
        known = [*dict.fromkeys(filter(None, names))]
        listed = f", or one of {', '.join(map(quoted, known[:MOST_LISTED]))}" if known else ""
        raise SettingsError(
            f"there is no occupation {quoted(wanted)}: give a number from 1 to"
            f" {placement.occupation.max()}{suggestion(wanted, known) or listed}"
        )
    return chosen

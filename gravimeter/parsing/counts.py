"""Times that are bare numbers. Each conversion takes one number, or an array of them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gravimeter_kernels.epoch import EARLIEST, LATEST

DAY = 86400.0
_IMPOSSIBLE = LATEST  # added to a time, it puts that out of every range


class Count(NamedTuple):
    """What a number counts. Below `low` a clock is unset, and from `high` on it is no time."""

    in_seconds: Callable[[Any], Any]
    low: float = 0.0
    high: float = EARLIEST
    is_final: bool = True
    """Whether the result needs no time zone, and no count of the midnights that it passes."""

    def within(self, seconds: float) -> "Count":
        """As a part of a time whose date is in another column. A leap second fits too."""
        return Count(self.in_seconds, 0.0, seconds + 1, is_final=False)


def _unix(numbers: Any) -> Any:
    """From s, ms, µs or ns: only one of these gives a likely date."""
    seconds = numbers
    for _ in range(3):
        seconds = seconds / (1 + 999 * (seconds >= 1e11))
    # Twelve digits would be milliseconds before 2001, but are far more often something else.
    return seconds + _IMPOSSIBLE * ((numbers >= 1e11) & (seconds < 1e9))


def _hhmmss(numbers: Any) -> Any:
    hours, minutes, seconds = numbers // 10000, numbers // 100 % 100, numbers % 100
    return 3600 * hours + 60 * minutes + seconds + _IMPOSSIBLE * ((minutes > 59) | (seconds >= 61))


def _days(of_1970: float, is_utc: bool) -> Count:
    """Rounded to milliseconds, since a count of days has few more digits than that."""
    return Count(lambda days: np.rint((days - of_1970) * DAY * 1e3) / 1e3, EARLIEST, LATEST, is_utc)


# By the names that --time-format takes.
COUNTS = {
    "hhmmss": Count(_hhmmss).within(DAY),
    "hhmm": Count(lambda numbers: _hhmmss(numbers // 1 * 100) + numbers % 1 * 60).within(DAY),
    "milliseconds": Count(lambda numbers: numbers / 1e3, high=LATEST),
    "seconds": Count(_unix, high=LATEST),  # of a stopwatch; or, if there are many, since 1970
    "minutes": Count(lambda numbers: numbers * 60),
    "hours": Count(lambda numbers: numbers * 3600),
    "days": Count(lambda numbers: numbers * DAY),
    "unix": Count(_unix, EARLIEST, LATEST),
    "labview": Count(lambda numbers: numbers - 2_082_844_800, EARLIEST, LATEST),  # since 1904
    "mjd": _days(40587.0, is_utc=True),
    "jd": _days(2440587.5, is_utc=True),
    "spreadsheet": _days(25569.0, is_utc=False),
}

# The words of a header that name a count, as in `MJD` or `time (s)`.
HEADED = {
    **{name: name for name in ("hhmmss", "hhmm", "milliseconds", "seconds", "minutes", "hours")},
    **dict.fromkeys(("s", "sec", "sod", "secondofday", "secondsofday"), "seconds"),
    **dict.fromkeys(("h", "hr", "hour"), "hours"),
    "ms": "milliseconds",
    "min": "minutes",
    "mjd": "mjd",
    "jd": "jd",
}

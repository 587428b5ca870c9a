"""Times as instruments and people write them, and their zones."""

import functools
import math
import re
import time
import zoneinfo
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from typing import NoReturn

import numpy as np

from gravimeter.errors import InputError, SettingsError, quoted
from gravimeter.parsing.cells import is_placeholder
from gravimeter.parsing.counts import DAY
from gravimeter_kernels.epoch import EARLIEST, LATEST
from gravimeter_kernels.records import Drops, Floats

Moment = tuple[float, bool]  # seconds, and whether they are UTC already
UNSET: Moment = math.nan, True

_EPOCH = datetime(1970, 1, 1)
_KNOWN_PAST = 1.76e9  # October 2025. A PC whose clock shows less has lost its time
_AHEAD = 366 * DAY  # a simulation may run ahead of the clock; another epoch is decades off

_OFFSET = r"(?:UTC|GMT)?(?P<sign>[+-])(?P<hours>1[0-4]|0?\d)(?::?(?P<minutes>[0-5]\d))?(?!\d)"
_CLOCK = re.compile(
    r"T?(?<!\d)(?P<h>\d\d?):(?P<m>[0-5]\d)(?::(?P<s>(?:[0-5]\d|60)(?:[.,]\d+)?))?(?![\d:])"
    rf"\s*(?:(?P<half>[ap])\.?m\.?)?\s*(?:{_OFFSET}|(?P<utc>Z|UTC|GMT|UT))?",
    re.IGNORECASE,
)
# yyyymmdd, and then hh, hhmm or hhmmss, with any fraction of a second.
DIGITS = re.compile(
    r"((?:19[7-9]|20\d)\d(?:0[1-9]|1[0-2])[0-3]\d)[ _-]?(\d{6}|\d{4}|\d\d|)(?:[.,](\d*)|(\d{3}))?"
)
_SHORT_DATE = re.compile(r"(?<![\d/-])(\d\d?)[/-](\d\d?)[/-](\d{4}|\d\d)(?![\d/-])")
# A date of zeros, or the first or last day that some language or system can count.
_UNSET_DATE = re.compile(
    r"[\W0TZ]*$|0+\D0+\D|0{8}|\d{4}\D?00\D?00"
    r"|(\d\d?\D\d\d?\D)?(0001|1601|1899|190[014]|1969|9999)(\D|$)"
)
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {name[:size]: i for i, name in enumerate(_MONTH_NAMES.split(), 1) for size in (3, 4, 9)}
_FILLER = re.compile(r"(mon|tue|wed|thu|fri|sat|sun)[a-z]*|st|nd|rd|th|at")


def zone_named(name: str) -> tzinfo:
    offset = re.fullmatch(_OFFSET, name, re.IGNORECASE)
    try:
        if offset:
            return timezone(timedelta(seconds=_offset(offset)))
        return UTC if name.upper() in ("UTC", "Z") else zoneinfo.ZoneInfo(name)
    except (ValueError, KeyError, OSError):
        raise SettingsError(
            f"time_zone cannot be {quoted(name)}: write UTC, +08:00 or Asia/Shanghai"
        ) from None


def _offset(match: re.Match[str]) -> int:
    seconds = 3600 * int(match["hours"] or 0) + 60 * int(match["minutes"] or 0)
    return -seconds if match["sign"] == "-" else seconds


def horizon() -> float:
    """No drop can have been measured after this time."""
    return max(time.time(), _KNOWN_PAST) + _AHEAD


def in_future(seconds: float) -> str:
    return (
        f"the times lie in the future, in {(_EPOCH + timedelta(seconds=seconds)).year}: check the"
        " instrument's clock or, if they count seconds since 1904, set --time-format labview"
    )


def refuse(objection: str) -> NoReturn:
    raise InputError(objection)


class Clock:
    """Reads one input's times. `object_to` hears of a time that cannot be known; it may raise.

    With `needs_time`, a correction depends on the time, so that a doubtful one is never used.
    """

    def __init__(
        self,
        zone: str | None,
        order: str | None,
        needs_time: bool,
        object_to: Callable[[str], None],
    ) -> None:
        self.needs_time, self.object_to = needs_time, object_to
        self.evidence = b""  # text whose other dates may show whether day or month comes first
        self._zone, self._order = zone_named(zone) if zone else None, order
        self._last_undated, self._days, self._last_local = math.nan, 0, -math.inf
        self._date = functools.lru_cache(maxsize=1024)(self._read_date)

    def take_zone_from(self, header: str) -> None:
        """As in `time (UTC+2)`."""
        if offset := re.search(rf"(?i)(?=UTC|GMT){_OFFSET}", header):
            self._zone = zone_named(offset[0])

    def parse(self, text: str) -> Moment:
        """Seconds since 1970, or since midnight if there is no date. NaN if the clock is unset."""
        text = text.strip()
        try:
            seconds, zoned = self._parse(text)
            if seconds == 0 and "1970" in text:
                return UNSET
            if not (seconds <= -DAY or seconds >= LATEST):
                return seconds, zoned
        except InputError:
            raise
        except (ValueError, OverflowError):
            pass
        if is_placeholder(text) or _UNSET_DATE.match(text):
            return UNSET
        raise ValueError(f"{quoted(text)} is not a time")

    def _parse(self, text: str) -> Moment:
        if text[4:5] != "-" and (digits := DIGITS.fullmatch(text)):
            fraction = digits[3] or digits[4] or "0"
            if len(digits[2]) < len("hhmmss") and int(fraction):
                raise ValueError
            text = f"{digits[1]}T{digits[2]:0<6}.{fraction}"
        if text[4:5] == "-" or text[8:9] == "T":
            try:
                moment = datetime.fromisoformat(text)
            except ValueError:
                pass
            else:
                if moment.tzinfo:
                    return moment.timestamp(), True
                return (moment - _EPOCH).total_seconds(), False
        clock = _CLOCK.search(text)
        if not clock:
            return self._date(text), False
        rest = f"{text[: clock.start()]} {text[clock.end() :]}".strip()
        midnight = self._date(rest) if rest else 0.0
        return midnight + (_time_of_day(clock) - _offset(clock)), bool(
            clock["sign"] or clock["utc"]
        )

    def _read_date(self, text: str) -> float:
        words = [
            word for word in re.findall(r"\d+|[a-z]+", text.lower()) if not _FILLER.fullmatch(word)
        ]
        months = [_MONTHS[word] for word in words if word in _MONTHS]
        parts = [word for word in words if word not in _MONTHS]
        if len(words) == 1 and (packed := re.fullmatch(r"(\d{4}|\d\d)(\d\d)(\d\d)", words[0])):
            parts = [*packed.groups()]
        if len(months) == 1 and len(parts) == 2:
            parts.insert(1, str(months[0]))
            orders = ["ymd" if len(parts[0]) == 4 else "dmy"]
        elif not months and [*map(len, parts)] == [4, 3]:
            return day_of_year(int(parts[0]), int(parts[1]))
        elif months or len(parts) != 3:
            raise ValueError
        elif len(parts[0]) == 4:
            orders = ["ymd"]
        elif self._order:
            orders = [self._order]
        else:
            orders = ["dmy"] if "." in text else self._possible_orders
        readings = {_midnight_in(order, parts) for order in orders} - {None}
        if len(readings) > 1:
            self.object_to(
                f"the date {quoted(text)} is ambiguous:"
                f" is the day or the month first? Set --date-order to {' or '.join(orders)}"
            )
            return math.nan
        if not readings:
            raise ValueError
        return readings.pop() or 0.0

    @functools.cached_property
    def _possible_orders(self) -> list[str]:
        dates = set(_SHORT_DATE.findall(self.evidence.decode("latin-1")))
        valid = {
            order: sum(_midnight_in(order, parts) is not None for parts in dates)
            for order in ("dmy", "mdy", "ymd")
        }
        return [order for order, count in valid.items() if count == max(valid.values())]

    def settle(self, drops: Drops) -> None:
        """Turn the times that are not zoned into UTC. Drops must come in their order."""
        times, unzoned = drops["time"], ~drops["zoned"]
        undated, local = unzoned & (times < EARLIEST), unzoned & (times >= EARLIEST)
        if undated.any():  # count the midnights that a time of day passes
            of_day = times[undated]
            days = self._days + np.cumsum(np.diff(of_day, prepend=self._last_undated) < -DAY / 2)
            self._last_undated, self._days = of_day[-1], days[-1]
            times[undated] = of_day + DAY * (days % 1000)  # which stays below EARLIEST
        if not local.any() or self._zone is UTC:
            return
        if self._zone:
            times[local] = self._in_utc(times[local])
        elif self.needs_time:
            self.object_to(
                "the times name no zone, and a correction such as the tide needs one:"
                " set --time-zone, such as UTC or +08:00"
            )
            times[local] = math.nan

    def _in_utc(self, local: Floats) -> Floats:
        # Every zone's offset changes at a full quarter of an hour.
        quarters, places = np.unique(local // 900, return_inverse=True)
        starts = [_EPOCH + timedelta(seconds=900 * quarter) for quarter in quarters]

        def converted(fold: int) -> Floats:
            utc = [start.replace(tzinfo=self._zone, fold=fold).timestamp() for start in starts]
            offsets: Floats = utc - 900 * quarters
            return local + offsets[places]

        early, late = converted(0), converted(1)
        for i in np.flatnonzero(late > early):  # the hour that comes twice as summer time ends
            if early[i] < (early[i - 1] if i else self._last_local) <= late[i]:
                early[i] = late[i]
        self._last_local = early[-1]
        return early


def _time_of_day(clock: re.Match[str]) -> float:
    hour, half = int(clock["h"]), (clock["half"] or "").lower()
    if (half == "a" and hour > 12) or (half == "p" and not 0 < hour < 24):
        raise ValueError
    if half:
        hour = hour % 12 + 12 * (half == "p")
    seconds = 3600 * hour + 60 * int(clock["m"]) + float((clock["s"] or "0").replace(",", "."))
    if seconds >= DAY + 1:  # 24:00:00 and a leap second are times
        raise ValueError
    return seconds


def midnight(year: int, month: int, day: int) -> float:
    """Raises ValueError if there is no such day. A year of two digits is from 1970 to 2069."""
    year += 2000 if year < 70 else 1900 if year < 100 else 0
    return DAY * (date(year, month, day) - _EPOCH.date()).days


def day_of_year(year: int, day: float) -> float:
    seconds = midnight(year, 1, 1) + round((day - 1) * DAY, 3)
    if day < 1 or not seconds < midnight(year, 12, 31) + DAY:
        raise ValueError
    return seconds


def _midnight_in(order: str, parts: Sequence[str]) -> float | None:
    year, month, day = (parts[order.index(letter)] for letter in "ymd")
    try:
        seconds = midnight(int(year), int(month), int(day))
    except (ValueError, OverflowError):
        return None
    return seconds if seconds >= 0 and len(year) in (2, 4) and year != "0001" else None

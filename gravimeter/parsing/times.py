"""Times as instruments and people write them."""

import calendar
import contextlib
import functools
import math
import re
import zoneinfo
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from typing import Any, NoReturn

import numpy as np

from gravimeter.core.results import EARLIEST
from gravimeter.errors import InputError, SettingsError, quoted

DAY = 86400.0
LATEST = 7.2e9  # the year 2198
MJD_EPOCH = 40587.0  # of Unix time
_EPOCH = datetime(1970, 1, 1)

_OFFSET = r"(?:UTC|GMT)?(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?"
_CLOCK = re.compile(
    r"T?(?P<h>\d\d?):(?P<m>\d\d)(?::(?P<s>\d\d(?:[.,]\d+)?))?\s*(?:(?P<half>[ap])\.?m\.?)?"
    rf"\s*(?:{_OFFSET}|(?P<utc>Z|UTC|GMT|UT))?",
    re.IGNORECASE,
)
_SHORT_DATE = re.compile(r"(?<![\d/-])(\d\d?)[/-](\d\d?)[/-](\d{4}|\d\d)(?![\d/-])")
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {name[:size]: i for i, name in enumerate(_MONTH_NAMES.split(), 1) for size in (3, 4, 9)}
_FILLER = re.compile(r"(mon|tue|wed|thu|fri|sat|sun)[a-z]*|st|nd|rd|th|at")


def unix_seconds(numbers: Any) -> Any:
    """Unix seconds from s, ms, µs or ns: only one of these gives a date since 1973."""
    for _ in range(3):
        numbers = numbers / (1 + 999 * (numbers >= 1e11))
    return numbers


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


def refuse(objection: str) -> NoReturn:
    raise InputError(objection)


class Clock:
    """Reads one input's times. `object_to` hears of a time that cannot be known; it may raise."""

    def __init__(
        self,
        zone: str | None,
        order: str | None,
        needs_zone: bool,
        object_to: Callable[[str], None],
    ) -> None:
        self.evidence = b""  # text whose other dates may show whether day or month comes first
        self._zone = zone_named(zone) if zone else None
        self._order, self._needs_zone, self._object_to = order, needs_zone, object_to
        self._last_undated, self._days, self._last_local = math.nan, 0, -math.inf
        self._date = functools.lru_cache(maxsize=1024)(self._read_date)

    def take_zone_from(self, header: str) -> None:
        """As in `time (UTC+2)`."""
        if offset := re.search(rf"(?i)(?=UTC|GMT){_OFFSET}", header):
            self._zone = zone_named(offset[0])

    def parse(self, text: str) -> tuple[float, bool]:
        """Seconds since 1970, or since midnight if there is no date; and whether that is UTC."""
        try:
            seconds, zoned = self._parse(text.strip())
            if not (seconds <= -DAY or seconds >= LATEST):
                return seconds, zoned
        except (ValueError, OverflowError) as error:
            if type(error) not in (ValueError, OverflowError):  # an objection
                raise
        raise ValueError(f"{quoted(text.strip())} is not a time")

    def _parse(self, text: str) -> tuple[float, bool]:
        if text[4:5] == "-" or text[8:9] == "T":
            try:
                time = datetime.fromisoformat(text)
            except ValueError:
                pass
            else:
                if time.tzinfo:
                    return time.timestamp(), True
                return (time - _EPOCH).total_seconds(), False
        if re.fullmatch(r"(19|20)\d{6}([ _]?\d{6})?", text):
            digits = re.sub("[ _]", "", text).ljust(14, "0")
            with contextlib.suppress(ValueError):
                if 0 < int(digits[4:6]) < 13:
                    return self._parse(f"{digits[:8]}T{digits[8:]}")
                return float(text), True
        if re.fullmatch(r"\d+([.,]\d*)?([eE]\+?\d+)?", text):
            return unix_seconds(float(text.replace(",", "."))), True
        clock = _CLOCK.search(text)
        if not clock:
            return self._date(text), False
        hour = int(clock["h"])
        minute = int(clock["m"])
        second = float((clock["s"] or "0").replace(",", "."))
        if hour > 24 or minute > 59 or second >= 61:
            raise ValueError
        if clock["half"]:
            hour = hour % 12 + 12 * (clock["half"] in "pP")
        rest = f"{text[: clock.start()]} {text[clock.end() :]}".strip()
        midnight = self._date(rest) if rest else 0.0
        seconds = 3600 * hour + 60 * minute - _offset(clock) + second
        return midnight + seconds, bool(clock["sign"] or clock["utc"])

    def _read_date(self, text: str) -> float:
        words = [
            word for word in re.findall(r"\d+|[a-z]+", text.lower()) if not _FILLER.fullmatch(word)
        ]
        months = [_MONTHS[word] for word in words if word in _MONTHS]
        parts = [word for word in words if word not in _MONTHS]
        if len(months) == 1 and len(parts) == 2:
            parts.insert(1, str(months[0]))
            orders = ["ymd" if len(parts[0]) == 4 else "dmy"]
        elif months or len(parts) not in (2, 3):
            raise ValueError
        elif len(parts) == 2:
            if len(parts[0]) != 4 or len(parts[1]) != 3:
                raise ValueError
            return start_of_year(int(parts[0])) + (int(parts[1]) - 1) * DAY
        elif len(parts[0]) == 4:
            orders = ["ymd"]
        else:
            orders = (
                [self._order] if self._order else ["dmy"] if "." in text else self._possible_orders
            )
        readings = {_midnight(parts, order) for order in orders} - {None}
        if len(readings) > 1:
            self._object_to(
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
            order: sum(_midnight(parts, order) is not None for parts in dates)
            for order in ("dmy", "mdy", "ymd")
        }
        return [order for order, count in valid.items() if count == max(valid.values())]

    def settle(self, drops: Any) -> None:
        """Turn the times that are not zoned into UTC. Drops must come in their order."""
        times, unzoned = drops["time"], ~drops["zoned"]
        undated, local = unzoned & (times < EARLIEST), unzoned & (times >= EARLIEST)
        if undated.any():  # count the midnights that a time of day passes
            of_day = times[undated]
            days = self._days + np.cumsum(np.diff(of_day, prepend=self._last_undated) < -DAY / 2)
            self._last_undated, self._days = of_day[-1], days[-1] % 1000
            times[undated] = of_day + DAY * days
        if not local.any() or self._zone is UTC:
            return
        if self._zone:
            times[local] = self._in_utc(times[local])
        elif self._needs_zone:
            self._object_to(
                "the times name no zone, and the tide needs one: set --time-zone,"
                " such as UTC or +08:00"
            )
            times[local] = math.nan

    def _in_utc(self, local: Any) -> Any:
        quarters, places = np.unique(local // 900, return_inverse=True)
        starts = [_EPOCH + timedelta(seconds=900 * quarter) for quarter in quarters]

        def converted(fold: int) -> Any:
            utc = [start.replace(tzinfo=self._zone, fold=fold).timestamp() for start in starts]
            return local + (utc - 900 * quarters)[places]

        early, late = converted(0), converted(1)
        for i in np.flatnonzero(late > early):  # the hour that comes twice as summer time ends
            if early[i] < (early[i - 1] if i else self._last_local) <= late[i]:
                early[i] = late[i]
        self._last_local = early[-1]
        return early


def start_of_year(year: int) -> float:
    return float(calendar.timegm(date(year, 1, 1).timetuple()))


def _midnight(parts: Any, order: str) -> float | None:
    year, month, day = (int(parts[order.index(letter)]) for letter in "ymd")
    if len(parts[order.index("y")]) == 2:
        year += 2000 if year < 70 else 1900
    try:
        return float(calendar.timegm(date(year, month, day).timetuple())) if year >= 1970 else None
    except (ValueError, OverflowError):
        return None

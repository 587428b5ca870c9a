"""Put a drop's time together from the columns that hold its parts."""

import functools
import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from gravimeter.errors import quoted
from gravimeter.parsing import units
from gravimeter.parsing.cells import is_placeholder, number
from gravimeter.parsing.columns import CLOCK_ROLES, DATE_ROLES
from gravimeter.parsing.counts import COUNTS, DAY, HEADED, Count
from gravimeter.parsing.times import DIGITS, UNSET, Clock, Moment, day_of_year, horizon, midnight
from gravimeter_kernels.epoch import LATEST

BARE = re.compile(r"\s*[+-]?(\d+[.,]?\d*|[.,]\d+)([eEdD][+-]?\d{1,3})?\s*")
SIX_DIGITS = re.compile(r"\s*\d{6}([.,]\d*)?\s*")
_DOTTED_CLOCK = re.compile(r"^\s*(\d\d?)\.(\d\d)\.(?=\d\d([.,]\d+)?\s*$)")
_UTC_WORDS = {"utc", "gmt", "ut", "utctime"}


class Part(NamedTuple):
    """A date, a time of day, an hour or a whole time. A drop's time is the sum of its parts."""

    places: tuple[int, ...]
    read: Callable[..., Moment]
    """From the cells at those places. Raises ValueError if they cannot be a time."""
    meaning: Count | None = None
    """What a bare number means, if that is known."""


def named_counts(
    headers: Sequence[str], roles: Mapping[str, int], time_format: str | None
) -> dict[str, str]:
    """What the date and the time count, if the setting or a header such as `MJD` says so."""
    headed = {
        role: HEADED[word]
        for role in roles.keys() & {"date", "time"}
        for word in units.split_header(headers[roles[role]])
        if word in HEADED
    }
    return headed | {"time": time_format} if time_format else headed


def says_utc(headers: Sequence[str], roles: Mapping[str, int], clock: Clock) -> bool:
    """Whether a header says that the times are UTC. The clock takes any other zone named there."""
    named = [headers[roles[role]] for role in (*DATE_ROLES, *CLOCK_ROLES) if role in roles]
    for header in named:
        clock.take_zone_from(header)
    return any(word in _UTC_WORDS for header in named for word in units.split_header(header))


def date_parts(roles: Mapping[str, int], counts: Mapping[str, str], clock: Clock) -> list[Part]:
    if "date" in roles:
        count = COUNTS[counts["date"]] if "date" in counts else None
        return [_single(roles["date"], count, clock, clock.parse)]
    places = tuple(roles[role] for role in DATE_ROLES if role in roles)
    return [Part(places, _calendar_date)] if "year" in roles and len(places) > 1 else []


def clock_parts(
    roles: Mapping[str, int], counts: Mapping[str, str], clock: Clock, has_date: bool
) -> list[Part]:
    if "time" in roles:
        count = COUNTS[counts["time"]] if "time" in counts else None
        count = count.within(DAY) if count and has_date else count
        unnamed = functools.partial(_beside_date if has_date else _alone, clock)
        part = _single(roles["time"], count, clock, unnamed)
        return [part if roles.keys().isdisjoint(DATE_ROLES) else _with_dots(part)]
    parts, most = [], DAY  # the largest part can fill a day, and each other one its next larger
    for role in CLOCK_ROLES:
        if role in roles:
            count = COUNTS[f"{role}s"].within(most)
            parts.append(_single(roles[role], count, clock, clock.parse))
            most = count.in_seconds(1.0)
    return parts


def _single(place: int, count: Count | None, clock: Clock, bare: Callable[[str], Moment]) -> Part:
    """`bare` reads a bare number if no count says what it is."""
    bare = functools.partial(counted, count) if count else bare

    def read(text: str) -> Moment:
        return clock.parse(text) if ":" in text or not BARE.fullmatch(text) else bare(text)

    return Part((place,), read, count)


def _with_dots(part: Part) -> Part:
    """Beside a date, 10.05.30 is a time of day, as a Finnish or a Danish PC writes it."""
    return part._replace(read=lambda text: part.read(_DOTTED_CLOCK.sub(r"\1:\2:", text)))


def counted(count: Count, text: str) -> Moment:
    value = number(text, decimal_comma=True)
    seconds = float(count.in_seconds(value)) if 0 <= value < 1e20 else value
    if count.low <= seconds < count.high:
        return seconds, count.is_final
    if seconds < count.low or units.is_sentinel(value):
        return UNSET
    raise ValueError(f"{quoted(text.strip())} is not a time")


def is_calendar(text: str) -> bool:
    """Whether a bare number is yyyymmdd, with or without a time of day, rather than a count."""
    digits = DIGITS.fullmatch(text.strip())
    if digits and len(digits[2]) == len("hh"):  # as many digits as Unix time has
        return int(digits[1] + digits[2]) > horizon()
    return bool(digits and (digits[2] or not digits[4]))


def _alone(clock: Clock, text: str) -> Moment:
    if is_calendar(text):
        return clock.parse(text)
    moment = counted(COUNTS["seconds"], text)
    return moment if moment[0] else UNSET


def _beside_date(clock: Clock, text: str) -> Moment:
    if SIX_DIGITS.fullmatch(text):
        return counted(COUNTS["hhmmss"], text)
    clock.object_to(what_is(text))
    return UNSET


def what_is(text: str) -> str:
    return (
        f"what is the time {quoted(text.strip())}? Set --time-format to one of {', '.join(COUNTS)}"
    )


@functools.lru_cache(maxsize=1024)
def _calendar_date(*cells: str) -> Moment:
    """From a year, a month and a day; or from a year and its day, which may have a fraction."""
    if any(map(is_placeholder, cells)):
        return UNSET
    try:
        year, *rest = numbers = [number(cell, decimal_comma=True) for cell in cells]
        if min(rest) <= 0 or 100 <= year < 1970 or year == 9999:
            return UNSET
        if year < 0 or any(value % 1 for value in numbers[: 1 if len(rest) == 1 else 3]):
            raise ValueError
        seconds = day_of_year(int(year), *rest) if len(rest) == 1 else midnight(*map(int, numbers))
        if seconds < LATEST:
            return seconds, False
    except (ValueError, OverflowError):
        pass
    raise ValueError(f"{quoted(' '.join(map(str.strip, cells)))} is not a date")

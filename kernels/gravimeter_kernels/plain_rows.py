"""Read the commonest rows straight into drops: plain decimals, and ISO 8601 or Unix times.

It gives the row reader's numbers to the bit, three times as fast as Arrow, and declines all else.
Each helper takes the place where a cell starts, and returns a value and the place after it. A value
is NaN if the cell is declined. The text must end in a line feed, at which every scan stops.
"""

from typing import Any

import numpy as np

from gravimeter_kernels.compiler import Codes, Ints, Records, entry, inner

GROUP, DROP, SIZE, TIME, GRAVITY, PRESSURE, SKIPPED = range(7)  # places in records.SENT
LF, CR, QUOTE, ZERO, PLUS, MINUS, POINT, COLON, SPACE, LETTER_T, LETTER_Z = b'\n\r"0+-.: TZ'
TENS = 10.0 ** np.arange(19)
DAYS_BEFORE = np.cumsum([0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31])  # each month


@entry
def read_rows(
    text: Codes, separator: int, mark: int, roles: Ints, blank: Records, drops: Records
) -> bool:
    """Fill one drop for each line, or return False. `roles` has one entry for each column."""
    at = 0
    for row in range(len(drops)):
        drops[row] = blank[0]
        drop = drops[row]
        for column in range(len(roles)):
            role, value = roles[column], 0.0
            if role == SKIPPED:
                while _at(text, at) != separator and _at(text, at) != LF:
                    value = np.nan if _at(text, at) == QUOTE else value
                    at += 1
            elif role == TIME and at + 19 < len(text) and _at(text, at + 4) == MINUS:
                value, drop.zoned, at = _iso_time(text, at)
                drop.time = value
            else:
                value, at = _decimal(text, at, mark)
                value = value if _assign(drop, role, value) else np.nan
            is_last = column == len(roles) - 1
            at += is_last and _at(text, at) == CR
            if value != value or _at(text, at) != (LF if is_last else separator):
                return False
            at += 1
    return True


@inner
def _assign(drop: Records, role: int, value: float) -> bool:
    """Return whether the value can only mean what it says."""
    if role == GRAVITY:
        drop.gravity = value
    elif role == PRESSURE:
        drop.pressure = value
    elif role == TIME:  # others are dates like 20240131, or finer units than seconds
        drop.time = value
        return 0 < value < 1e7 or 1e8 < value < 7e9
    elif not 0 <= value < 2**31 or value != int(value):
        return False
    elif role == GROUP:
        drop.group = value
    elif role == DROP:
        drop.drop = value
    else:
        drop.size = value
    return True


@inner
def _at(text: Codes, at: int) -> Any:
    return np.int64(text[np.uint64(at)])


@inner
def _digits(text: Codes, at: int) -> tuple[int, int]:
    number = 0
    while 0 <= _at(text, at) - ZERO <= 9:
        number, at = 10 * number + _at(text, at) - ZERO, at + 1
    return number, at


@inner
def _with_fraction(whole: int, digits: int, text: Codes, at: int, mark: int) -> tuple[float, int]:
    """Add the decimals that follow a whole number of so many digits, where rounding is exact."""
    fraction, stop = _digits(text, at + 1) if _at(text, at) == mark else (0, at)
    places = max(stop - at - 1, 0)
    if whole >= 2**26 and digits <= 15 and places <= 9:  # the quotient's error cannot tip the sum
        return whole + fraction / TENS[places], stop
    if digits + places <= 15:  # both terms of the quotient are exact
        return (whole * TENS[places] + fraction) / TENS[places], stop
    return np.nan, stop


@inner
def _decimal(text: Codes, at: int, mark: int) -> tuple[float, int]:
    negative = _at(text, at) == MINUS
    whole, stop = _digits(text, at + negative)
    if stop == at + negative:
        return np.nan, stop
    value, stop = _with_fraction(whole, stop - at, text, stop, mark)
    return -value if negative else value, stop


@inner
def _pair(text: Codes, at: int) -> Any:
    """Two digits; a number too large for any part of a time if they are none."""
    tens, ones = _at(text, at) - ZERO, _at(text, at + 1) - ZERO
    return 10 * tens + ones if 0 <= tens <= 9 and 0 <= ones <= 9 else 10_000


@inner
def _iso_time(text: Codes, at: int) -> tuple[float, bool, int]:
    """Also return whether it names its zone. Only 1974 to 2099, with a leap year in every four."""
    year = 100 * _pair(text, at) + _pair(text, at + 2)
    month, day, hour = _pair(text, at + 5), _pair(text, at + 8), _pair(text, at + 11)
    minute, second, leap = _pair(text, at + 14), _pair(text, at + 17), year & 3 == 0
    if not (
        1974 <= year <= 2099
        and 1 <= month <= 12
        and 1 <= day <= DAYS_BEFORE[month] - DAYS_BEFORE[month - 1] + (leap and month == 2)
        and hour < 24
        and max(minute, second) < 60
        and _at(text, at + 7) == MINUS
        and (_at(text, at + 10) == LETTER_T or _at(text, at + 10) == SPACE)
        and _at(text, at + 13) == _at(text, at + 16) == COLON
    ):
        return np.nan, False, at
    days = (1461 * year - 1 >> 2) - 719_543 + DAYS_BEFORE[month - 1] + (leap and month > 2) + day
    seconds = 86400 * days + 3600 * hour + 60 * minute + second
    value, stop = _with_fraction(seconds, 10, text, at + 19, POINT)
    if stop == at + 20 or stop > at + 26:  # no decimals, or more than Python keeps
        return np.nan, False, at
    if _at(text, stop) == PLUS and stop + 6 < len(text) and _at(text, stop + 3) == COLON:
        return np.nan if _pair(text, stop + 1) + _pair(text, stop + 4) else value, True, stop + 6
    zoned = _at(text, stop) == LETTER_Z
    return value, zoned, stop + zoned

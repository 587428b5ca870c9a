"""Decide from a table's first rows what its times mean, or ask."""

import contextlib
import itertools
import math
import re
import statistics
from collections import Counter
from collections.abc import Sequence

from gravimeter.errors import InputError
from gravimeter.parsing import time_columns, times
from gravimeter.parsing.cells import is_placeholder, number
from gravimeter.parsing.columns import CLOCK_ROLES, DATE_ROLES
from gravimeter.parsing.counts import COUNTS, DAY
from gravimeter.parsing.rows import RowReader
from gravimeter.parsing.time_columns import BARE, Part
from gravimeter.parsing.times import Clock
from gravimeter.readers.batches import Request, Source
from gravimeter_kernels.epoch import EARLIEST, LATEST

Sample = Sequence[Sequence[str]]

DAY_COUNTS = {
    "spreadsheet": "a spreadsheet's count of days",
    "mjd": "Modified Julian Dates",
    "jd": "Julian Dates",
}
FIRST_DIGITAL_RECORD = 6.3e8  # 1990. Since then, the three counts of days do not overlap
LONGEST_STEP = 0.2  # days between drops; a stopwatch's seconds go up by more
MOST_DAMAGED = 0.05  # of a sample's cells; so many prove nothing
_YYMMDDHHMM = re.compile(r"\d\d(0[1-9]|1[0-2])[0-3]\d([01]\d|2[0-3])[0-5]\d")
FEW = 15  # rows, whose middle one shows what a column holds


def settle(
    headers: Sequence[str], roles: dict[str, int], sample: Sample, request: Request, clock: Clock
) -> dict[str, str]:
    """Take the time columns that add nothing out of `roles`. Return what bare numbers count."""
    if "date" in roles and roles.keys().isdisjoint(CLOCK_ROLES):
        roles["time"] = roles.pop("date")
    counts = time_columns.named_counts(headers, roles, request.options.time_format)
    cells = _bare(sample, roles["time"]) if "time" in roles and "time" not in counts else []
    if cells and (name := _dated_count(cells)):
        counts["time"] = name
        if name in DAY_COUNTS:
            request.source.note(f"its times are read as {DAY_COUNTS[name]}")
    alone = _seconds(time_columns.clock_parts(roles, counts, clock, has_date=False), sample)
    if alone and statistics.median_low(alone) >= EARLIEST:
        _drop(roles, DATE_ROLES)
        return counts
    if "date" in roles and "date" not in counts and (dates := _bare(sample, roles["date"])):
        counts |= _date_count(dates)
    date = time_columns.date_parts(roles, counts, clock)
    if any(seconds % DAY for seconds in _seconds(date, sample)):  # it holds the whole time
        _drop(roles, CLOCK_ROLES)
    elif cells and "time" not in counts:
        counts["time"] = _undated_count(cells, bool(date), request)
    return counts


def check(rows: RowReader, sample: Sample, source: Source) -> None:
    """Refuse the times that would give a wrong correction, and remark on other odd ones."""
    if not (seconds := _seconds(rows.time_parts, sample)):
        return
    middle, are_dates = statistics.median_low(seconds), not any(each % DAY for each in seconds)
    if middle < EARLIEST:
        source.note("its times have no date; if they are a count of days, set --time-format")
    elif middle > times.horizon():
        (times.refuse if rows.clock.needs_time else source.note)(times.in_future(middle))
    elif rows.clock.needs_time and are_dates and len(set(seconds)) < len(seconds) > 2:
        raise InputError(
            "its drops have dates, but no time of day, which a correction such as the tide"
            " needs: choose that column with --columns time=NAME"
        )


def _drop(roles: dict[str, int], unwanted: Sequence[str]) -> None:
    for role in unwanted:
        roles.pop(role, None)


def _seconds(parts: Sequence[Part], sample: Sample) -> list[float]:
    """The times of a few rows from all over the sample, less those that cannot be read."""
    found = []
    for cells in sample[:: len(sample) // FEW + 1] if parts else ():
        try:
            moments = [part.read(*[cells[place] for place in part.places]) for part in parts]
        except InputError:
            raise
        except ValueError:
            continue
        found.append(sum(seconds for seconds, _ in moments))
    return [seconds for seconds in found if seconds < LATEST]


def _bare(sample: Sample, place: int) -> list[str]:
    """A column's bare numbers, if those are most of what it holds."""
    cells = [
        row[place].strip() for row in sample if ":" in row[place] or not is_placeholder(row[place])
    ]
    bare = [cell for cell in cells if ":" not in cell and BARE.fullmatch(cell)]
    return bare if 2 * len(bare) > len(cells) else []


def _numbers(cells: list[str]) -> list[float]:
    return [number(cell, decimal_comma=True) for cell in cells]


def _middle(cells: list[str]) -> str:
    """An unset clock's 0 or -1 tells nothing."""
    ordered = sorted(zip(_numbers(cells), cells, strict=True))
    usable = [cell for value, cell in ordered if value > 0] or cells
    return usable[len(usable) // 2]


def _day_count(cell: str) -> str | None:
    for name in DAY_COUNTS:
        with contextlib.suppress(ValueError):
            if FIRST_DIGITAL_RECORD < time_columns.counted(COUNTS[name], cell)[0] < times.horizon():
                return name
    return None


def _date_count(cells: list[str]) -> dict[str, str]:
    """Six and eight digits are a year, a month and a day, which the clock reads."""
    cell = _middle(cells)
    if time_columns.is_calendar(cell) or (cell.isdecimal() and len(cell) == len("yymmdd")):
        return {}
    if name := _day_count(cell) or _dated_count([cell]):
        return {"date": name}
    raise InputError(
        f"what is the date {cell[:40]!r}? Write dates as yyyymmdd, or head the column MJD"
    )


def _dated_count(cells: list[str]) -> str | None:
    cell = _middle(cells)
    if time_columns.is_calendar(cell):
        return None
    if number(cell, decimal_comma=True) >= EARLIEST:
        # So many Unix times cannot all look like a calendar's by chance.
        if len(set(cells)) > 60 and all(map(_YYMMDDHHMM.fullmatch, cells)):
            raise InputError(f"write its times, such as {cell}, with all four digits of the year")
        try:
            is_unix = not math.isnan(time_columns.counted(COUNTS["unix"], cell)[0])
        except ValueError:
            raise InputError(time_columns.what_is(cell)) from None
        return "unix" if is_unix else None
    steps = [abs(b - a) for a, b in itertools.pairwise(_numbers(cells))]
    return _day_count(cell) if steps and 0 < statistics.median(steps) < LONGEST_STEP else None


def _undated_count(cells: list[str], has_date: bool, request: Request) -> str:
    """It is hhmmss if it has six digits beside a date, or if it then keeps a steadier pace."""
    numbers, count = _numbers(cells), COUNTS["hhmmss"]
    seconds = [count.in_seconds(value) for value in numbers]
    stray = MOST_DAMAGED * len(cells)
    is_valid = sum(not each < count.high for each in seconds) <= stray
    has_six = sum(bool(time_columns.SIX_DIGITS.fullmatch(cell)) for cell in cells) > stray
    may_be_hhmm = sum(value > 2400 for value in numbers) <= stray
    gain = _steady_steps(seconds) - _steady_steps(numbers)
    if is_valid and ((gain > 0 and not may_be_hhmm) or (gain >= 0 and has_date and has_six)):
        return "hhmmss"
    if has_date and any(numbers):
        # It may yet be an uptime, so seconds are assumed only where no value depends on them.
        if request.needs_time or is_valid or may_be_hhmm or number(_middle(cells), True) > DAY:
            raise InputError(time_columns.what_is(_middle(cells)))
        request.source.note("its times are read as seconds since midnight; see --time-format")
    return "seconds"


def _steady_steps(values: list[float]) -> int:
    """How many steps have the commonest length. A single one is no pace."""
    steps = Counter(round(b - a, 1) for a, b in itertools.pairwise(values))
    return max([2, *steps.values()])

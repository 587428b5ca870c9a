"""How one row of cells becomes a drop. This is the definition for files and links alike."""

import dataclasses
import math
import re
from collections.abc import Mapping, Sequence

from gravimeter.errors import InputError, SettingsError, quoted
from gravimeter.parsing import time_columns, times, units
from gravimeter.parsing.cells import MISSING, is_placeholder, number, optional
from gravimeter.parsing.time_columns import Part
from gravimeter.parsing.times import UNSET, Clock, Moment
from gravimeter_kernels.codes import NONE
from gravimeter_kernels.epoch import LATEST
from gravimeter_kernels.records import Reading

MOST = {"group": 10**15, "drop": 2**31 - 1, "size": 2**31 - 1}
_WORD = re.compile(r"[^\W\d_]{2}")

Lost = list[tuple[str, str]]  # the fields that a drop must do without, and why


@dataclasses.dataclass
class RowReader:
    """Only gravity is needed. Any other field that is unset or unusable is left out.

    A row is refused only if it shows that it is damaged, or is no drop at all: by an impossible
    time, or by a word, such as `Mean`, where its group's number belongs. In a row without a time,
    a word in place of any other number shows that too.
    """

    roles: Mapping[str, int]
    clock: Clock
    time_parts: Sequence[Part]
    in_ugal: float = 1.0
    in_hpa: float = 1.0  # NaN if the pressure's unit is unknown
    is_utc: bool = False  # the header or the format says so
    decimal_comma: bool = False
    is_intact: bool = False  # a checksum or a message's structure vouches for each row
    labels: dict[str, int] | None = None  # groups have names, which get these numbers
    latest: float = 0.0  # a later time is looked at more closely

    def read(self, cells: Sequence[str], lost: Lost) -> Reading:
        """Raises ValueError, which says what is wrong with the row."""
        roles = self.roles
        gravity = number(cells[roles["gravity"]], self.decimal_comma) * self.in_ugal
        time, zoned = self._time(cells, lost) if self.time_parts else UNSET
        timed = time == time
        drop = self.serial("drop", cells[roles["drop"]], lost, timed) if "drop" in roles else NONE
        size = self.serial("size", cells[roles["size"]], lost, timed) if "size" in roles else NONE
        # This comes last, so that a refused row gives no group's name a number.
        group = self.serial("group", cells[roles["group"]], lost) if "group" in roles else NONE
        pressure = (
            self.pressure(cells[roles["pressure"]], lost) if "pressure" in roles else math.nan
        )
        size, poor = 0 if size == NONE else size, False
        return Reading(group, drop, size, time, gravity, pressure, poor, zoned)

    def _time(self, cells: Sequence[str], lost: Lost) -> Moment:
        time, zoned = 0.0, self.is_utc
        try:
            for places, read, _ in self.time_parts:
                text = cells[places[0]]
                if len(places) > 1:
                    seconds, is_utc = read(*[cells[place] for place in places])
                else:
                    seconds, is_utc = read(text) if text else UNSET
                time, zoned = time + seconds, zoned or is_utc
            if time >= LATEST:
                raise ValueError(f"{quoted(text.strip())} is not a time of day")
        except ValueError as error:
            if isinstance(error, InputError) or not self.is_intact:
                raise
            lost.append(("time", str(error)))
            return UNSET
        if time < self.latest or time < self.update_latest():
            return time, zoned
        if time == time:
            lost.append(("time", times.in_future(time)))
        elif text.strip() not in MISSING:
            lost.append(("time", f"{quoted(text.strip())} gives no time"))
        return UNSET

    def update_latest(self) -> float:
        self.latest = times.horizon() if self.clock.needs_time else LATEST
        return self.latest

    def serial(self, role: str, text: str, lost: Lost, is_drop: bool = False) -> int:
        """A group's or a drop's number, or a size; `3.0` and `3,0` will do."""
        if self.labels is not None and role == "group" and not is_placeholder(text):
            return self.labels.setdefault(text.strip(), len(self.labels) + 1)
        if text.isdecimal() and len(text) < 10:
            return int(text)
        if text.strip() in MISSING:
            return NONE
        value = optional(text, decimal_comma=True)
        if 0 <= value <= MOST[role] and not value % 1:
            return int(value)
        reason = f"{quoted(text.strip())} is not a whole number from 0 to {MOST[role]}"
        if _WORD.search(text) and not (is_drop or self.is_intact or is_placeholder(text)):
            raise ValueError(reason)
        lost.append((role, reason))
        return NONE

    def pressure(self, text: str, lost: Lost) -> float:
        value = optional(text, self.decimal_comma) if text else math.nan
        if math.isfinite(value):
            return value * self.in_hpa
        if text.strip() not in MISSING:
            lost.append(("pressure", f"{quoted(text.strip())} is not a pressure"))
        return math.nan


def gravity_unit(header: str, setting: str | None) -> str | None:
    """The unit that the header or the setting gives. They must not differ."""
    headed = units.GRAVITY_UNITS.get(units.split_header(header)[1])
    if setting and headed and units.named(setting) != headed:
        raise SettingsError(
            f"the unit is set to {setting}, but the column is headed {quoted(header)}"
        )
    return units.named(setting) if setting else headed


def reader_for(
    headers: Sequence[str],
    roles: Mapping[str, int],
    unit: str | None,
    counts: Mapping[str, str],
    clock: Clock,
) -> RowReader:
    """`counts` says what bare numbers mean in the date and the time."""
    date = time_columns.date_parts(roles, counts, clock)
    pressure = units.split_header(headers[roles["pressure"]])[1] if "pressure" in roles else ""
    return RowReader(
        roles,
        clock,
        date + time_columns.clock_parts(roles, counts, clock, has_date=bool(date)),
        in_ugal=units.IN_UGAL[unit or "µGal"],
        in_hpa=units.IN_HPA.get(pressure or "hpa", math.nan),
        is_utc=time_columns.says_utc(headers, roles, clock),
    )

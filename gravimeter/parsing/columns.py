"""Which column holds what, and how one row of cells becomes a drop."""

import dataclasses
import math
import re
from collections.abc import Callable, Sequence

from gravimeter.errors import InputError, SettingsError, quoted, suggestion
from gravimeter.parsing import units
from gravimeter.parsing.cells import MISSING, number, whole
from gravimeter.parsing.times import DAY, MJD_EPOCH, Clock, start_of_year
from gravimeter_kernels.codes import NONE
from gravimeter_kernels.records import Reading

MOST = {"group": 10**15, "drop": 2**31 - 1, "size": 2**31 - 1}
_SERIAL = ("", "no", "nr", "num", "number", "id", "index")
# The plain headers of each role, the likeliest first.
HEADERS = {
    "gravity": ("gravity", "g", "grav", "rawverticalgravity", "重力", "重力值"),
    "time": (
        "timestamp", "estimatedmeasuretimestamp", "datetime", "time", "utc", "utctime", "localtime",
        "t", "epoch", "unix", "unixtime", "mjd", "时间",
    ),
    "date": ("date", "日期"),
    "year": ("year",),
    "doy": ("doy", "dayofyear"),
    "group": (*(word + end for word in ("group", "set") for end in _SERIAL), "组", "组号"),
    "drop": tuple(word + end for word in ("drop", "drp", "shot") for end in _SERIAL),
    "size": ("size",),
    "pressure": ("pressure", "pres", "airpressure", "atmosphericpressure", "p", "气压"),
}  # fmt: skip
TIME_ROLES = ("year", "doy", "date", "time")
_UNKNOWN = MISSING | {"nan", "NaN", "NaT"}  # of a time or a number; such a gravity is a drop
_QUALIFIED = re.compile(r"(^|[\W_])(g|gravity)([\W_]|$)", re.IGNORECASE)
_NOT_A_VALUE = re.compile("err|sig|std|sd|dev|unc|delta|grad|var")


def gravity_columns(headers: Sequence[str]) -> list[int]:
    """The columns headed like gravity; failing those, the ones like `g_raw` or `mean gravity`."""
    names = [units.split_header(header)[0] for header in headers]
    return [i for i, name in enumerate(names) if name in HEADERS["gravity"]] or [
        i
        for i, name in enumerate(names)
        if _QUALIFIED.search(headers[i]) and not _NOT_A_VALUE.search(name)
    ]


def find_column(name: str, headers: Sequence[str]) -> int:
    """By its header, which may differ in case or lack its unit; or by its number, from 1."""
    spellings: list[Callable[[str], str]] = [
        str.strip,
        units.plain,
        lambda text: units.split_header(text)[0],
    ]
    for spell in spellings:
        places = [i for i, header in enumerate(headers) if spell(header) == spell(name)]
        if len(places) == 1:
            return places[0]
        if places:
            raise SettingsError(
                f"{len(places)} columns are headed {quoted(name)}: give its number, from 1"
            )
    if name.strip().isdecimal() and 0 < int(name) <= len(headers):
        return int(name) - 1
    raise SettingsError(f"there is no column {quoted(name)}; the columns are {listed(headers)}")


def listed(headers: Sequence[str]) -> str:
    return ", ".join(map(quoted, headers[:60])) + (", ..." if len(headers) > 60 else "")


def in_order(columns: str) -> list[str]:
    """The headers that a setting like `time,-,gravity[mGal]` stands for."""
    headers = [header.strip() for header in re.split("[,;]", columns)]
    known = [name for names in HEADERS.values() for name in names]
    for header in headers:
        if units.split_header(header)[0] not in [*known, "", "skip"]:
            hint = (
                suggestion(header, HEADERS) or f"; use {', '.join(HEADERS)}, or - for one to skip"
            )
            raise SettingsError(f"columns cannot name {quoted(header)}{hint}")
    if len(gravity_columns(headers)) != 1:
        raise SettingsError(f"columns must name gravity once, unlike {quoted(columns)}")
    return headers


def assign(headers: Sequence[str], chosen: str | None = None) -> dict[str, int]:
    """The column of each role. `chosen` is a setting like `gravity=g_corr,group=-`."""
    roles: dict[str, int] = {}
    settled = set()
    for role, _, header in (pair.partition("=") for pair in chosen.split(",")) if chosen else ():
        role = role.strip().lower()
        if role not in HEADERS:
            raise SettingsError(
                f"columns cannot assign {quoted(role)}; the roles are {', '.join(HEADERS)}"
            )
        settled.add(role)
        if header.strip() != "-":
            roles[role] = find_column(header, headers)
    if "gravity" not in roles:
        found = gravity_columns(headers) or [0] * (len(headers) == 1)
        if len(found) != 1:
            problem = (
                f"{listed([headers[i] for i in found])} could each be gravity"
                if found
                else f"no column is headed gravity or g, among {listed(headers)}"
            )
            raise InputError(f"{problem}: choose one with --columns gravity=NAME")
        roles["gravity"] = found[0]
    names = [units.split_header(header)[0] for header in headers]
    for role, spellings in HEADERS.items():
        found = [names.index(name) for name in spellings if name in names]
        found = [place for place in found if place not in roles.values()]
        if found and role not in roles and role not in settled:
            roles[role] = found[0]
    if "date" in roles or not {"year", "doy"} <= roles.keys():
        roles.pop("year", None)
        roles.pop("doy", None)
    return roles


@dataclasses.dataclass
class RowReader:
    roles: dict[str, int]
    clock: Clock
    unit: str = "µGal"
    hpa: float = 1.0  # in the pressure's unit; NaN if that is unknown
    decimal_comma: bool = False
    utc: bool = False  # the header or the format says so
    day_count: float | None = None  # times are counts of days, and this is 1970's
    labels: dict[str, int] | None = None  # groups have names, which get these numbers

    def read(self, cells: Sequence[str]) -> Reading:
        """Raises ValueError, which says what is wrong with the row."""
        roles, time, zoned = self.roles, math.nan, self.utc
        if "time" in roles or "date" in roles or "doy" in roles:
            time = 0.0
            for role in TIME_ROLES:
                if role in roles:
                    seconds, is_utc = self.time_part(role, cells[roles[role]])
                    time, zoned = time + seconds, zoned or is_utc
        return Reading(
            group=self.serial("group", cells[roles["group"]]) if "group" in roles else NONE,
            drop=self.serial("drop", cells[roles["drop"]]) if "drop" in roles else NONE,
            size=max(self.serial("size", cells[roles["size"]]), 0) if "size" in roles else 0,
            time=time,
            gravity=number(cells[roles["gravity"]], self.decimal_comma) * units.IN_UGAL[self.unit],
            pressure=self.optional(cells[roles["pressure"]]) * self.hpa
            if "pressure" in roles
            else math.nan,
            zoned=zoned or time != time,
        )

    def time_part(self, role: str, text: str) -> tuple[float, bool]:
        """The seconds that one cell adds to a time, and whether it shows the time to be UTC."""
        if text.strip() in _UNKNOWN:
            return math.nan, False
        if role == "year":
            return start_of_year(whole(text, 2197)), False
        if role == "doy":
            return (whole(text, 366) - 1) * DAY, False
        if self.day_count is not None:
            return round((number(text, self.decimal_comma) - self.day_count) * DAY, 3), False
        return self.clock.parse(text)

    def serial(self, role: str, text: str) -> int:
        text = text.strip()
        if text in _UNKNOWN:
            return NONE
        if role == "group" and self.labels is not None:
            return self.labels.setdefault(text, len(self.labels) + 1)
        return whole(text, MOST[role])

    def optional(self, text: str) -> float:
        """A number that a drop can do without."""
        try:
            return number(text, self.decimal_comma)
        except ValueError:
            return math.nan


def separator_named(name: str) -> str:
    separator = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}.get(
        name.lower(), name
    )
    if (
        len(separator) != 1
        or not separator.isascii()
        or separator.isalnum()
        or separator in '"\r\n\0'
    ):
        raise SettingsError(f"separator cannot be {quoted(name)}: write one mark, tab or space")
    return separator


def reader_for(
    headers: Sequence[str], roles: dict[str, int], unit: str | None, clock: Clock
) -> RowReader:
    """With the units and the zone that the headers give."""
    said = {role: units.split_header(headers[place]) for role, place in roles.items()}
    headed = units.GRAVITY_UNITS.get(said["gravity"][1])
    if unit and headed and units.named(unit) != headed:
        raise SettingsError(
            f"the unit is set to {unit}, but the column is headed"
            f" {quoted(headers[roles['gravity']])}"
        )
    words = {word for role in TIME_ROLES for word in said.get(role, ())}
    if "time" in roles:
        clock.take_zone_from(headers[roles["time"]])
    pressure = said.get("pressure", ("", ""))[1]
    return RowReader(
        roles,
        clock,
        unit=units.named(unit) if unit else headed or "µGal",
        hpa=units.IN_HPA.get(pressure or "hpa", math.nan),
        utc=bool(words & {"utc", "gmt", "utctime", "mjd"}),
        day_count=MJD_EPOCH if "mjd" in words else None,
    )

"""Which column holds what."""

import re
from collections.abc import Callable, Collection, Sequence

from gravimeter.errors import InputError, SettingsError, quoted, suggestion
from gravimeter.parsing import units

_SERIAL = ("", "no", "nr", "num", "number", "id", "index")
# The plain headers of each role, the likeliest first. A column goes to the first role that fits.
HEADERS = {
    "gravity": ("gravity", "g", "grav", "rawverticalgravity", "重力", "重力值"),
    "time": (
        "timestamp", "estimatedmeasuretimestamp", "datetime", "time", "utc", "utctime", "localtime",
        "ut", "hhmmss", "hhmm", "sod", "secondofday", "secondsofday", "t", "epoch", "unix",
        "unixtime", "mjd", "jd", "yyyymmddhhmmss", "yyyymmddhhmm", "时间",
    ),
    "date": ("date", "yyyymmdd", "mjd", "jd", "日期"),
    "year": ("year", "yyyy", "yr", "yy", "年"),
    "month": ("month", "mon", "mo", "mm", "月"),
    "day": ("day", "dd", "dy", "日"),
    "doy": ("doy", "dayofyear"),
    "hour": ("hour", "hours", "hr", "hh", "时"),
    "minute": ("minute", "minutes", "min", "mi", "mn", "mm", "分"),
    "second": ("second", "seconds", "sec", "ss", "秒"),
    "millisecond": ("millisecond", "milliseconds", "msec"),
    "group": (*(word + end for word in ("group", "set") for end in _SERIAL), "组", "组号"),
    "drop": tuple(word + end for word in ("drop", "drp", "shot") for end in _SERIAL),
    "size": ("size",),
    "pressure": (
        "pressure", "pres", "airpressure", "atmosphericpressure", "barometricpressure", "p", "气压",
    ),
    "station": (*("station" + end for end in (*_SERIAL, "name", "code")), "测站", "点号"),
}  # fmt: skip
KNOWN_HEADERS = {name for names in HEADERS.values() for name in names}
DATE_ROLES = ("date", "year", "month", "day", "doy")
CLOCK_ROLES = ("time", "hour", "minute", "second", "millisecond")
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


def in_order(columns: str, required: Collection[str]) -> list[str]:
    """The headers that a setting like `time,-,gravity[mGal],sigma` stands for.

    A name that is no role is there for --require. If it is not `required`, and is nearly a role's
    name, it is taken for a slip of the pen.
    """
    headers = [header.strip() for header in re.split("[,;]", columns)]
    known = KNOWN_HEADERS | {*map(units.plain, required)}
    for header in headers:
        name = units.split_header(header)[0]
        if name not in known and (hint := suggestion(name, HEADERS)):
            raise SettingsError(f"columns cannot name {quoted(header)}{hint} Write - to skip one")
    if len(gravity_columns(headers)) != 1:
        raise SettingsError(f"columns must name gravity once, unlike {quoted(columns)}")
    return headers


def chosen_headers(chosen: str | None) -> dict[str, str]:
    """The header of each role in a setting like `gravity=g_corr,group=-`."""
    pairs = [pair.partition("=") for pair in chosen.split(",")] if chosen and "=" in chosen else []
    headers = {role.strip().lower(): header.strip() for role, _, header in pairs}
    for role in headers.keys() - HEADERS.keys():
        raise SettingsError(
            f"columns cannot assign {quoted(role)}; the roles are {', '.join(HEADERS)}"
        )
    return headers


def assign(headers: Sequence[str], chosen: dict[str, str]) -> dict[str, int]:
    """The column of each role. The user has `chosen` the headers of some, or - for none."""
    roles = {role: find_column(header, headers) for role, header in chosen.items() if header != "-"}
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
    places: dict[str, list[int]] = {}
    for place, header in enumerate(headers):
        places.setdefault(units.split_header(header)[0], []).append(place)
    for role, spellings in HEADERS.items():
        found = [place for name in spellings if name in places for place in places[name]]
        found = [place for place in found if place not in roles.values()]
        if found and role not in roles and role not in chosen:
            roles[role] = found[0]
    if "time" in roles and roles.keys().isdisjoint(DATE_ROLES) and "time" not in chosen:
        # An MJD may be the date alone, where other columns give the hour or the second.
        is_date = units.split_header(headers[roles["time"]])[0] in HEADERS["date"]
        if is_date and not roles.keys().isdisjoint({"hour", "second"}):
            roles["date"] = roles.pop("time")
    unused = (
        {*DATE_ROLES, *CLOCK_ROLES} if chosen.get("time") == "-" else _spare_time_roles(roles)
    ) - chosen.keys()
    return {role: place for role, place in roles.items() if role not in unused}


def _spare_time_roles(roles: Collection[str]) -> set[str]:
    """All but one way to give the date, and one way to give the time of day."""
    dates = [{"date"}, {"year", "month", "day"}, {"year", "doy"}, {"year", "day"}]
    date = next((way for way in dates if way <= {*roles}), set())
    clocks = [{"time"}, {*CLOCK_ROLES[1:]}, {"hour", "minute", "second"}, {"hour", "minute"}]
    clocks += [{"hour"}, {"second"}] if date else []
    clock = next((way for way in clocks if way <= {*roles}), set())
    return {*DATE_ROLES, *CLOCK_ROLES} - date - clock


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

"""The corrections that depend on a drop's time or pressure: their names, needs and functions."""

import math
from collections.abc import Callable
from datetime import UTC, datetime
from typing import NamedTuple

from gravimeter.core.corrections.included import Included
from gravimeter.core.corrections.tables import Tables, Values
from gravimeter.errors import SettingsError
from gravimeter.settings import Station

ADMITTANCE = 0.3  # µGal/hPa, by Resolution 9 of the IAG (1983)
POLE_FACTOR = 1.164  # the gravimetric factor for polar motion, as g9 has it
ROTATION = 7.292115e-5  # rad/s
EQUATORIAL_RADIUS = 6378136.0  # m


class Term(NamedTuple):
    """A correction as it is at one station."""

    compute: Callable[[Values], Values]
    """What it adds, in µGal, given the drop's input; NaN if that does not suffice."""
    source: str
    """Where it comes from, in words."""
    uses: tuple[str, ...]
    """The settings that bear on it."""


class Correction(NamedTuple):
    name: str
    input: str
    """The field of a drop that it depends on: `time` or `pressure`."""
    make: Callable[[Station, Included, Tables], Term]
    """The station has the file's own values where the user gave none."""
    adding: tuple[str, ...]
    """The settings that ask for it where the input does not hold it."""
    replacing: tuple[str, ...]
    """The settings that ask for it in place of the input's own."""
    needs: tuple[str, ...] = ()


def normal_pressure(elevation: float) -> float:
    """The pressure of the standard atmosphere, in hPa."""
    return 1013.25 * math.pow(1 - 0.0065 * elevation / 288.15, 5.2559)


def polar_motion(latitude: float, longitude: float, x: Values, y: Values) -> Values:
    """The correction for a pole at (x, y) arcseconds."""
    north, east = math.radians(latitude), math.radians(longitude)
    per_radian = -POLE_FACTOR * 1e8 * ROTATION**2 * EQUATORIAL_RADIUS * math.sin(2 * north)
    return per_radian * math.radians(1 / 3600) * (x * math.cos(east) - y * math.sin(east))


def date(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d}"


def _place(station: Station) -> tuple[float, float]:
    assert station.latitude is not None  # they are among the correction's needs
    assert station.longitude is not None
    return station.latitude, station.longitude


def _tide(station: Station, included: Included, tables: Tables) -> Term:
    from gravimeter.core.tide import tide_at  # loads pyerfa

    groups = tables.tide_groups or included.wave_groups
    tide = tide_at(*_place(station), station.elevation or 0.0, groups)
    whose = f"the wave groups of {station.tide_groups or 'the project'}"
    return Term(
        lambda time: -tide(time),
        f"Tamura's catalogue, with {whose if groups else 'the standard body-tide factors'}",
        ("tide", "tide_groups", "latitude", "longitude", "elevation"),
    )


def _ocean_load(station: Station, included: Included, tables: Tables) -> Term:
    from gravimeter.core.loading import loading_of  # loads pyerfa

    table = tables.ocean_loading
    assert table
    loading = loading_of(table.amplitudes, table.lags)
    return Term(
        lambda time: -loading(time),
        f"the coefficients for {table.name} in {station.ocean_loading}",
        ("ocean_loading", "latitude", "longitude"),
    )


def _pressure(station: Station, included: Included, tables: Tables) -> Term:
    admittance = ADMITTANCE if station.admittance is None else station.admittance
    normal = included.normal_pressure if station.elevation == included.elevation else None
    if not normal:
        if station.elevation is None:
            raise SettingsError("pressure needs elevation to be set too")
        normal = normal_pressure(station.elevation)
    return Term(
        lambda pressure: admittance * (pressure - normal),
        f"{admittance:g} µGal/hPa, from a normal pressure of {normal:.2f} hPa",
        ("pressure", "admittance", "elevation"),
    )


def _polar(station: Station, included: Included, tables: Tables) -> Term:
    place = "latitude", "longitude"
    if table := tables.pole_file:
        north, east = _place(station)
        return Term(
            lambda time: polar_motion(north, east, *table.at(time)),
            f"the IERS table in {station.pole_file or 'astropy-iers-data'}, which is measured"
            f" until {date(table.measured_until)} and ends on {date(table.times[-1])}",
            ("polar", "pole_file", *place),
        )
    x, y = station.polar_x, station.polar_y
    if x is None or y is None:
        given, lacking = ("polar_y", "polar_x") if x is None else ("polar_x", "polar_y")
        raise SettingsError(f"{given} needs {lacking} to be set too")
    term = polar_motion(*_place(station), x, y)
    return Term(lambda time: term, fixed_pole(x, y), ("polar_x", "polar_y", *place))


def fixed_pole(x: float, y: float) -> str:
    return f'a fixed pole at x = {x:g}", y = {y:g}"'


def _series(station: Station, included: Included, tables: Tables) -> Term:
    series = tables.series
    assert series
    return Term(
        lambda time: -series.at(time),
        f"{station.series}, from {date(series.times[0])} to {date(series.times[-1])}",
        ("series", "series_columns", "series_unit"),
    )


_PLACE, _POLES = ("latitude", "longitude"), ("polar", "pole_file", "polar_x", "polar_y")
CORRECTIONS = (
    Correction("tide", "time", _tide, ("tide", "tide_groups"), ("tide_groups",), _PLACE),
    Correction("ocean-load", "time", _ocean_load, ("ocean_loading",), ("ocean_loading",)),
    Correction("pressure", "pressure", _pressure, ("pressure",), ("admittance",)),
    Correction("polar", "time", _polar, _POLES, _POLES, _PLACE),
    Correction("series", "time", _series, ("series",), ("series",)),
)

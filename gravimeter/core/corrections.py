"""Corrections that are added to each drop before rejection, in µGal."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gravimeter.core.drops import Drops
from gravimeter.core.results import EARLIEST
from gravimeter.settings import Station
from gravimeter_kernels.codes import Flag

ROTATION = 7.292115e-5  # rad/s
EQUATORIAL_RADIUS = 6378136.0  # m
PRESSURES = (300.0, 1200.0)  # hPa; anything else is a dead sensor, or another unit
FIELDS = {"tide": "tide", "pressure": "baro"}  # where a drop holds the terms that vary


def normal_pressure(elevation: float) -> float:
    """Of the standard atmosphere, in hPa."""
    return 1013.25 * math.pow(1 - 0.0065 * elevation / 288.15, 5.2559)


def polar_motion(latitude: float, longitude: float, x: float, y: float) -> float:
    """The correction for a pole at (x, y) arcseconds."""
    north, east = math.radians(latitude), math.radians(longitude)
    pole = math.radians((x * math.cos(east) - y * math.sin(east)) / 3600)
    return -1.164e8 * ROTATION**2 * EQUATORIAL_RADIUS * math.sin(2 * north) * pole


class Included(NamedTuple):
    """The corrections that a file's values hold already."""

    corrections: tuple[str, ...] = ()
    height_cm: float | None = None


class Corrector:
    """The station's corrections, less those that are included already."""

    def __init__(self, station: Station, included: Included) -> None:
        self._station = station
        place: tuple[Any, Any] = station.latitude, station.longitude
        self.varying = [
            name for name in FIELDS if getattr(station, name) and name not in included.corrections
        ]
        self.constants: dict[str, float] = {}
        self.height_cm = (
            included.height_cm if "height" in included.corrections else station.measured_height
        )
        if station.polar_x is not None and "polar" not in included.corrections:
            self.constants["polar"] = polar_motion(*place, station.polar_x, station.polar_y or 0.0)
        # Values that were transferred move on only from the very height that they refer to.
        if station.target_height is not None and self.height_cm == station.measured_height:
            rise = station.target_height - (station.measured_height or 0.0)
            self.constants["height"] = (station.gradient or 0.0) * rise
            self.height_cm = station.target_height
        self.constant = math.fsum(self.constants.values())
        self.names = tuple(dict.fromkeys([*included.corrections, *self.varying, *self.constants]))
        wanted = {
            "tide": station.tide,
            "pressure": station.pressure,
            "polar": station.polar_x is not None,
            "height": station.target_height not in (None, self.height_cm),
        }
        self.skipped = [name for name in included.corrections if wanted.get(name)]
        self._tide: Callable[[Any], Any] | None = None
        if "tide" in self.varying:
            from gravimeter.core.tide import Tide  # loads pyerfa

            self._tide = Tide(*place, station.elevation or 0.0)

    def apply(self, drops: Drops) -> None:
        """Fill in each drop's own terms: NaN where it lacks their input."""
        if self._tide:
            times = drops["time"]
            drops["tide"] = -self._tide(np.where(times >= EARLIEST, times, np.nan))
        if "pressure" in self.varying:
            pressure, station = drops["pressure"], self._station
            excess = pressure - normal_pressure(station.elevation or 0.0)
            plausible = (pressure > PRESSURES[0]) & (pressure < PRESSURES[1])
            drops["baro"] = np.where(plausible, station.admittance * excess, np.nan)

    def fill(self, drops: Drops, values: Any, groups: Any, bounds: Any) -> Any:
        """Interpolate missing terms within each closed group, and flag it.

        Return a bit for each name in `varying` that a whole group lacks.
        """
        lacking = np.zeros(len(groups), np.int64)
        for bit, name in enumerate(self.varying):
            term = drops[FIELDS[name]]
            absent = np.isnan(term)
            if not absent.any():
                continue
            counts = np.add.reduceat(absent, bounds[:, 0], dtype=np.int64)
            whole = counts == groups["n"]
            lacking |= whole << bit
            groups["flags"][whole] |= Flag.UNCORRECTED
            for i in np.flatnonzero((counts > 0) & ~whole):
                places = np.arange(*bounds[i])
                holes, known = places[absent[places]], places[~absent[places]]
                term[holes] = np.interp(holes, known, term[known])
                values[holes] += term[holes]
                groups["flags"][i] |= Flag.INTERPOLATED
        return lacking

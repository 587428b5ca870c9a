"""Corrections that are added to each drop before rejection, in µGal."""

import math
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np

from gravimeter.core.corrections.included import Included as Included
from gravimeter.core.results import EARLIEST, Provenance
from gravimeter.settings import Station
from gravimeter_kernels.codes import Flag
from gravimeter_kernels.records import Drops, Floats, Groups, Ints

# For each correction by name, what it adds to each drop; NaN where the drop lacks its input.
Terms: TypeAlias = Mapping[str, Floats]

ROTATION = 7.292115e-5  # rad/s
EQUATORIAL_RADIUS = 6378136.0  # m
PRESSURES = (300.0, 1200.0)  # hPa; anything else is a dead sensor, or another unit


def normal_pressure(elevation: float) -> float:
    """Of the standard atmosphere, in hPa."""
    return 1013.25 * math.pow(1 - 0.0065 * elevation / 288.15, 5.2559)


def polar_motion(latitude: float, longitude: float, x: float, y: float) -> float:
    """The correction for a pole at (x, y) arcseconds."""
    north, east = math.radians(latitude), math.radians(longitude)
    pole = math.radians((x * math.cos(east) - y * math.sin(east)) / 3600)
    return -1.164e8 * ROTATION**2 * EQUATORIAL_RADIUS * math.sin(2 * north) * pole


class Corrector:
    """The station's corrections, less those that are included already."""

    def __init__(self, station: Station, included: Included) -> None:
        place: tuple[Any, Any] = station.latitude, station.longitude
        self._own: dict[str, Callable[[Drops], Floats]] = {}
        self.height_cm = (
            included.height_cm if "height" in included.corrections else station.measured_height
        )
        if station.tide and "tide" not in included.corrections:
            from gravimeter.core.tide import Tide  # loads pyerfa

            tide = Tide(*place, station.elevation or 0.0)
            self._own["tide"] = lambda drops: (
                -tide(np.where(drops["time"] >= EARLIEST, drops["time"], np.nan))
            )
        if station.pressure and "pressure" not in included.corrections:
            normal = normal_pressure(station.elevation or 0.0)
            self._own["pressure"] = lambda drops: np.where(
                (drops["pressure"] > PRESSURES[0]) & (drops["pressure"] < PRESSURES[1]),
                station.admittance * (drops["pressure"] - normal),
                np.nan,
            )
        if station.polar_x is not None and "polar" not in included.corrections:
            polar = polar_motion(*place, station.polar_x, station.polar_y or 0.0)
            self._own["polar"] = lambda drops: np.full(len(drops), polar)
        # Values that were transferred move on only from the very height that they refer to.
        if station.target_height is not None and self.height_cm == station.measured_height:
            rise = station.target_height - (station.measured_height or 0.0)
            self._own["height"] = lambda drops: np.full(len(drops), (station.gradient or 0) * rise)
            self.height_cm = station.target_height
        self.names = tuple(dict.fromkeys([*included.corrections, *self._own]))
        """Of all the corrections in a corrected value, a file's own included."""
        self.needs_time = "tide" in self._own
        """Whether a wrong clock gives a wrong value."""
        wanted = {
            "tide": station.tide,
            "pressure": station.pressure,
            "polar": station.polar_x is not None,
            "height": station.target_height not in (None, self.height_cm),
        }
        skipped = [name for name in included.corrections if wanted.get(name)]
        self.notes = []
        """What the user should know about settings that were not applied."""
        if skipped:
            self.notes.append(f"it is corrected already, and not again, for: {', '.join(skipped)}")
        if "height" in skipped and self.height_cm is not None:
            self.notes.append(
                f"to transfer them further, set --measured-height to their {self.height_cm:g} cm"
            )
        self.ineffective: tuple[str, ...] = ()
        """The names of the settings that have no effect here."""

    def apply(self, drops: Drops, included: Terms) -> Terms:
        """Set each drop's `correction`. Return the terms of all `names`, a file's own included."""
        terms = {name: included.get(name, np.zeros(len(drops))) for name in self.names}
        drops["correction"] = 0.0
        for name, compute in self._own.items():
            term = compute(drops)
            terms[name] = terms[name] + term
            drops["correction"] += np.nan_to_num(term)
        return terms

    def complete(
        self, groups: Groups, bounds: Ints, drops: Drops, terms: Terms, values: Floats
    ) -> None:
        """Interpolate missing terms within each closed group, and set its `flags` and `lacking`."""
        for name in self._own:
            term = terms[name]
            absent = np.isnan(term)
            if not absent.any():
                continue
            counts = np.add.reduceat(absent, bounds[:, 0], dtype=np.int64)
            whole = counts == groups["n"]
            groups["lacking"][whole] |= 1 << self.names.index(name)
            groups["flags"][whole] |= Flag.UNCORRECTED
            for i in np.flatnonzero((counts > 0) & ~whole):
                places = np.arange(*bounds[i])
                holes, known = places[absent[places]], places[~absent[places]]
                term[holes] = np.interp(holes, known, term[known])
                values[holes] += term[holes]
                groups["flags"][i] |= Flag.INTERPOLATED

    def provenance(self, start: float, end: float, means: Mapping[str, float]) -> Provenance:
        """What an occupation's value rests on, given its period and each correction's mean."""
        return Provenance(sources=dict.fromkeys(self.names, ""))

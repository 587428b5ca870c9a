"""The solid Earth tide, from the positions of Moon and Sun."""

import math
import warnings
from datetime import UTC, datetime
from typing import Any

import erfa
import numpy as np
from numpy.typing import NDArray

from gravimeter import settings
from gravimeter.errors import InputError

Floats = NDArray[np.float64]

SPACING = 1800.0  # s between computed values; a cubic through them errs by about 0.01 µGal
GM_MOON, GM_SUN = 4.9028e12, 1.32712440e20  # m³/s²
DEGREE_2, DEGREE_3 = 1.16, 1.07  # gravimetric factors of an elastic Earth
K1 = 1.10  # µGal: the core's resonance lowers this wave's factor to 1.135
TT_MINUS_UTC = 69.184  # s; the Moon moves too slowly for its changes to matter
UNIX_EPOCH = 2440587.5  # as a Julian date
UGAL = 1e8  # per m/s²


def earth_tide(times: Any, latitude: float, longitude: float, height: float = 0.0) -> Floats:
    """The tide's effect on g, in µGal: subtract it from a measurement. Zero-tide system.

    `times` are datetime64 or datetimes, which are UTC unless they carry a zone. Latitude and
    longitude are degrees north and east, and the height is in metres. Ocean loading is left out.
    """
    settings.build({"latitude": latitude, "longitude": longitude, "elevation": height})
    moments = np.asarray(times)
    if moments.size and moments.dtype.kind not in "MOU":
        raise InputError(f"times must be datetime64 or datetimes, not {moments.dtype}")
    try:
        if moments.dtype.kind != "M":
            moments = np.array(
                [_in_utc(time) for time in moments.ravel().tolist()], "M8[us]"
            ).reshape(moments.shape)
    except (TypeError, ValueError) as error:
        raise InputError(f"times must be datetime64 or datetimes: {error}") from None
    seconds = (moments.astype("M8[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s")
    return Tide(latitude, longitude, height)(np.ravel(seconds)).reshape(moments.shape)[()]


def _in_utc(time: datetime | str | None) -> datetime | None:
    if isinstance(time, str):
        time = datetime.fromisoformat(time)
    if not isinstance(time, datetime) or time != time:  # pandas' NaT differs from itself
        return None
    return time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time


class Tide:
    """The tide at one station. A value depends on its time alone, not on the batch it comes in."""

    def __init__(self, latitude: float, longitude: float, height: float) -> None:
        north, east = math.radians(latitude), math.radians(longitude)
        self._latitude, self._longitude = north, east
        self._place = erfa.gd2gc(erfa.WGS84, east, north, height)
        self._up = erfa.s2c(east, north)
        self._cells, self._cubics = np.empty(0), np.empty((4, 0))

    def __call__(self, seconds: Floats) -> Floats:
        cells = np.floor(seconds / SPACING)
        u = seconds / SPACING - cells
        if not len(seconds) or not (len(self._cells) == 1 and (cells == self._cells[0]).all()):
            cells = np.nan_to_num(cells)
            self._fit(np.unique(cells[np.diff(cells, prepend=np.inf) != 0]))
        a, b, c, d = self._cubics.take(self._cells.searchsorted(cells), axis=1)
        effect: Floats = a + u * (b + u * (c + u * d))
        return effect

    def _fit(self, cells: Floats) -> None:
        """For each cell, the cubic through the values at its ends and one further each way."""
        nodes, places = np.unique(cells + np.arange(-1, 3)[:, None], return_inverse=True)
        p, q, r, s = self._exact(nodes * SPACING)[places.reshape(4, -1)]
        self._cells = cells
        self._cubics = np.array(
            [q, r - p / 3 - q / 2 - s / 6, (p + r) / 2 - q, (s - p) / 6 + (q - r) / 2]
        )

    def _exact(self, seconds: Floats) -> Floats:
        ut, tt = seconds / 86400, (seconds + TT_MINUS_UTC) / 86400
        to_earth = erfa.c2t00b(UNIX_EPOCH, tt, UNIX_EPOCH, ut, 0, 0)
        with warnings.catch_warnings(action="ignore"):  # about years beyond 1000 to 3000
            sun = -erfa.plan94(UNIX_EPOCH, tt, 3)["p"]
        moon = erfa.moon98(UNIX_EPOCH, tt)["p"]
        lift = self._lift(GM_MOON, erfa.rxp(to_earth, moon) * erfa.DAU)
        lift += self._lift(GM_SUN, erfa.rxp(to_earth, sun) * erfa.DAU)

        # The zero-tide system leaves the Earth's permanent deformation in g.
        permanent = 30.5 * (1 - 3 * math.sin(self._latitude) ** 2)
        sidereal = erfa.gmst82(UNIX_EPOCH, ut) + self._longitude
        node = erfa.faom03((UNIX_EPOCH - erfa.DJ00 + tt) / erfa.DJC)
        k1 = (
            K1 * math.sin(2 * self._latitude) * (np.sin(sidereal) + 0.136 * np.sin(sidereal - node))
        )
        effect: Floats = (DEGREE_2 - 1) * permanent + k1 - lift * UGAL
        return effect

    def _lift(self, gm: float, body: Floats) -> Floats:
        """The gradient of the potentials of degree 2 and 3 along the ellipsoid's normal."""
        distance, towards = erfa.pn(body)
        along, rise = erfa.pdp(towards, self._place), erfa.pdp(towards, self._up)
        squared, upward = erfa.pdp(self._place, self._place), erfa.pdp(self._place, self._up)
        second = 3 * along * rise - upward
        third = 1.5 * rise * (5 * along * along - squared) - 3 * along * upward
        lift: Floats = (
            gm
            / (distance * distance * distance)
            * (DEGREE_2 * second + DEGREE_3 * third / distance)
        )
        return lift

"""Sums over Tamura's catalogue of tidal waves. The solid tide and ocean loading are such sums."""

import functools
import math
import pkgutil
from typing import NamedTuple, TypeAlias, overload

import erfa
import numpy as np
from numpy.typing import NDArray

from gravimeter_kernels.records import Floats, Ints

Complexes: TypeAlias = NDArray[np.complex128]

DAY, CENTURY = 86400.0, 36525 * 86400.0  # s
J2000 = 946728000.0  # noon of 1 January 2000, in Unix seconds
TT_MINUS_UTC = 69.184  # s, since 2017; the 12 s less of 1990 would change a tide by 0.01 µGal

CELL = 3600.0  # s that one cubic covers; it errs by 2e-5 of a semidiurnal wave
CELLS = 12  # in a block, for which the astronomical arguments are computed once
BLOCKS_AT_ONCE = 64  # few enough for the processor's cache

# A matrix product adds in an order that depends on its size. The factors are therefore rounded to
# whole multiples of these steps: every sum is then exact, and a time gives the same bits alone as
# among a million others.
TURN_STEP, AMPLITUDE_STEP, CUBIC_STEP = 2.0**-40, 2.0**-18, 2.0**-22


class Catalogue(NamedTuple):
    """One entry a wave. Its potential at Greenwich is Re(potential × exp(i × argument))."""

    degree: Ints
    order: Ints
    multiples: Floats
    """Of each of `_arguments`, one row for each."""
    frequency: Floats
    """In cycles a day."""
    potential: Complexes
    """In m²/s², at J2000."""
    growth: Floats
    """The relative change of the potential in a century."""

    def nearest(self, frequency: float) -> int:
        """The largest wave at a frequency that is given to five decimals."""
        return int(np.argmax(np.abs(self.potential) * (np.abs(self.frequency - frequency) < 1e-5)))


@functools.cache
def catalogue() -> Catalogue:
    lines = (pkgutil.get_data(__package__, "tamura1987.csv") or b"").decode().splitlines()
    rows = [line for line in lines if line[0].isdigit()]
    degree, *multiples, frequency, c0, s0, c1, s1 = np.loadtxt(rows, delimiter=",", unpack=True)
    potential = c0 - 1j * s0
    return Catalogue(
        degree=degree.astype(np.int64),
        order=multiples[0].astype(np.int64),
        multiples=np.array(multiples),
        frequency=frequency,
        potential=1e-10 * potential,
        growth=((c1 - 1j * s1) / potential).real,
    )


def _arguments(seconds: Floats) -> Floats:
    """Doodson's τ, s, h, p, N' and ps, and five planets' longitudes, in turns. UT1 is UTC here."""
    t = (seconds + TT_MINUS_UTC - J2000) / CENTURY
    node = erfa.ufunc.faom03(t)
    moon = erfa.ufunc.faf03(t) + node
    sun = moon - erfa.ufunc.fad03(t)
    perigee, perihelion = moon - erfa.ufunc.fal03(t), sun - erfa.ufunc.falp03(t)
    sidereal = erfa.ufunc.gmst06(erfa.DJ00, (seconds - J2000) / DAY, erfa.DJ00, t * erfa.DJC)
    # Tamura's catalogue leaves two terms of long period to the arguments.
    moon += math.radians(0.0040) * np.cos(np.radians(29 + 133 * t))
    sun += math.radians(0.0018) * np.cos(np.radians(159 + 19 * t))
    precession = erfa.ufunc.fapa03(t)
    planets = [
        getattr(erfa.ufunc, f"fa{planet}03")(t) + precession
        for planet in ("me", "ve", "ma", "ju", "sa")
    ]
    angles = np.array([sidereal + math.pi - moon, moon, sun, perigee, -node, perihelion, *planets])
    return _rounded(angles.T / math.tau % 1, TURN_STEP)


def _rounded(values: Floats, step: float) -> Floats:
    return np.rint(values / step) * step


@functools.cache
def _cubics_of_waves() -> Floats:
    """For the cosine and then the sine of each wave at a block's start, the cubics of its cells."""
    nodes = (1 + np.polynomial.chebyshev.chebpts1(4)) / 2
    times = (np.arange(CELLS)[:, None] + nodes) * CELL
    angles = math.tau / DAY * catalogue().frequency[:, None, None] * times
    values = np.concatenate([np.cos(angles), -np.sin(angles)])
    cubics = values @ np.linalg.inv(np.vander(nodes, increasing=True)).T
    return _rounded(cubics.reshape(len(values), -1), CUBIC_STEP)


class HarmonicSum:
    """The sum of Re(amplitude × exp(i × argument)) over the catalogue, at any Unix seconds.

    It is held as one cubic for each hour. A value depends on its time alone, to the last bit.
    """

    def __init__(self, amplitudes: Complexes) -> None:
        self._steps = np.abs(amplitudes) / AMPLITUDE_STEP
        self._growth = self._steps * catalogue().growth
        self._turns = np.angle(amplitudes) / math.tau
        self._last: tuple[float, list[list[float]]] = math.nan, []

    @overload
    def __call__(self, seconds: float) -> float: ...
    @overload
    def __call__(self, seconds: Floats) -> Floats: ...
    def __call__(self, seconds: float | Floats) -> float | Floats:
        """NaN gives NaN."""
        hours = seconds / CELL
        cells = hours // 1 if isinstance(hours, float) else np.floor(hours)
        a, b, c, d = self._cubic(cells) if isinstance(cells, float) else self._cubics(cells)
        u = hours - cells
        total: float | Floats = a + u * (b + u * (c + u * d))
        return total

    def _cubic(self, cell: float) -> list[float]:
        """The service asks drop by drop, so the last block is kept."""
        if math.isnan(cell):
            return [math.nan] * 4
        (block, place), last = divmod(cell, CELLS), self._last
        if block != last[0]:
            last = self._last = block, self._fit(np.array([block])).tolist()
        return last[1][int(place)]

    def _cubics(self, hours: Floats) -> Floats:
        """Neighbours mostly share their cell, so only the first of each run is looked up."""
        cells = np.where(np.isfinite(hours), hours, 0).astype(np.int64)
        starts = np.flatnonzero(np.diff(cells, prepend=cells[:1] - 1))
        blocks, which = np.unique(cells[starts] // CELLS, return_inverse=True)
        parts = np.split(blocks.astype(float), range(BLOCKS_AT_ONCE, len(blocks), BLOCKS_AT_ONCE))
        table = np.concatenate([self._fit(part) for part in parts])
        cubics: Floats = table[which * CELLS + cells[starts] % CELLS].T
        return cubics.repeat(np.diff(starts, append=len(cells)), axis=1)

    def _fit(self, blocks: Floats) -> Floats:
        """The four coefficients of each cell of these blocks."""
        seconds = blocks * (CELLS * CELL)
        turns = _arguments(seconds) @ catalogue().multiples + self._turns
        # Single precision costs 1e-5 µGal, and its sines are ten times as fast.
        angles = (turns - np.rint(turns)).astype(np.float32) * np.float32(math.tau)
        sizes = self._steps + (seconds[:, None] - J2000) / CENTURY * self._growth
        waves = np.rint(np.hstack([sizes * np.cos(angles), sizes * np.sin(angles)]))
        cubics: Floats = waves @ _cubics_of_waves() * AMPLITUDE_STEP
        return cubics.reshape(-1, 4)

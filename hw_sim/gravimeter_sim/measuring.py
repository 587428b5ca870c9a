"""What the instrument measures, group by group, and the truth behind it."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gravimeter_sim.meters import Meter

Floats = NDArray[np.float64]
Names = NDArray[np.object_]

FRINGE = 6200.0  # µGal, for one miscounted fringe
IODINE_PEAKS = (27.0, 45.0, 215.0)  # µGal, for a laser that locks to another line
ADMITTANCE = -0.3  # µGal/hPa
WEATHER = (9, 60_000), (3, 14_000)  # hPa and seconds a radian: waves of four days and of one
SMOOTH, WHITE = 0.98, 0.2  # the two parts of the noise, whose squares add up to 1


@dataclass(frozen=True)
class Site:
    gravity: float = 980_123_456.0
    elevation: float = 0.0
    weather: bool = False
    """Whether air pressure varies, and moves gravity."""
    tide: Callable[[Floats], Floats] | None = None
    """The effect on gravity at Unix times."""


class Sample(NamedTuple):
    """One drop, with the digits that the instrument prints."""

    seconds: float
    time: str
    gravity: float
    pressure: float
    truth: float
    fault: str


class Measured(NamedTuple):
    """One group."""

    number: int
    times: Floats
    gravity: Floats
    pressure: Floats
    truth: Floats
    """Gravity without noise, faults, tide or weather. A tare changes it."""
    faults: Names
    """A name for each drop; empty for a good one."""

    def samples(self) -> Iterator[Sample]:
        times = np.datetime_as_string(np.round(1000 * self.times).astype("M8[ms]"), timezone="UTC")
        printed = times, self.gravity.round(3), self.pressure.round(2)
        columns = self.times, *printed, self.truth, self.faults
        return map(Sample, *(column.tolist() for column in columns))


def measure(meter: Meter, site: Site, start: float, seed: int) -> Iterator[Measured]:
    """Groups without end, the first at the Unix time `start`."""
    rng = np.random.default_rng(seed)
    window = np.hanning(meter.swing + 2)[1:-1]
    window /= np.linalg.norm(window)
    shocks, level = rng.standard_normal(meter.swing - 1), site.gravity
    # The standard atmosphere, at the site's elevation.
    normal_pressure = 1013.25 * (1 - 0.0065 * site.elevation / 288.15) ** 5.2559
    phases, n = rng.uniform(0, 2 * math.pi, 2), meter.drops

    for number in itertools.count(1):
        elapsed = (number - 1) * meter.spacing + meter.drop_interval * np.arange(n)
        shocks = np.r_[shocks[len(shocks) - meter.swing + 1 :], rng.standard_normal(n)]
        noise = SMOOTH * np.convolve(shocks, window, "valid") + WHITE * rng.standard_normal(n)
        truth, faults = np.full(n, level), np.full(n, "", object)
        if rng.random() < meter.faults.tares:
            level += _sign(rng) * 2 * 50 ** rng.random()  # 2 to 100 µGal
            truth[rng.integers(n) :] = level
        gravity = truth + meter.scatter * noise + meter.mode_offset * (number % 2 - 0.5)
        _disturb(rng, meter, elapsed, gravity, faults)

        pressure = np.full(n, normal_pressure)
        if site.weather:
            fronts = sum(
                amplitude * np.sin(elapsed / seconds + phase)
                for (amplitude, seconds), phase in zip(WEATHER, phases, strict=True)
            )
            pressure, gravity = pressure + fronts, gravity + ADMITTANCE * fronts
        times = np.round(start + elapsed, 3)
        if site.tide:
            gravity += site.tide(times)
        yield Measured(number, times, gravity, pressure, truth, faults)


def _sign(rng: np.random.Generator, count: int = 1) -> Any:
    signs = 2.0 * rng.integers(2, size=count) - 1
    return signs if count != 1 else signs[0]


def _disturb(
    rng: np.random.Generator, meter: Meter, elapsed: Floats, gravity: Floats, faults: Names
) -> None:
    """Add the faults whose sizes `Faults` describes, and name them."""
    chances, n = meter.faults, meter.drops
    if chances.microseism:  # a few waves of 4 to 8 s, which the drop interval aliases
        waves = 2 * math.pi * (rng.uniform(0.12, 0.25, (3, 1)) * elapsed + rng.random((3, 1)))
        gravity += chances.microseism * np.sin(waves).sum(axis=0) / math.sqrt(3)
    if rng.random() < chances.bursts:
        length = int(n * rng.uniform(0.12, 0.35))
        run = rng.integers(n - length + 1) + np.arange(length)
        sizes = [size for size in IODINE_PEAKS if size > 2.5 * meter.scatter] + [FRINGE]
        gravity[run] += _sign(rng) * rng.choice(sizes)
        faults[run] = "burst"
    if rng.random() < chances.earthquakes:
        length = int(n * rng.uniform(0.25, 0.5))
        run = rng.integers(n - length + 1) + np.arange(length)
        shaking = np.geomspace(10 ** rng.uniform(3, 5), 2 * meter.scatter, length)
        gravity[run] += shaking * rng.standard_normal(length)
        faults[run] = "earthquake"

    at = np.flatnonzero(rng.random(n) < chances.spikes)
    gravity[at] += _sign(rng, len(at)) * meter.scatter * rng.uniform(6, 20, len(at))
    faults[at] = "spike"
    at = np.flatnonzero(rng.random(n) < chances.jumps)
    if meter.jumps_low:
        gravity[at] -= 10 ** rng.uniform(2.5, 6.5, len(at))
    else:
        gravity[at] += _sign(rng, len(at)) * FRINGE * np.round(30 ** rng.random(len(at)))
    faults[at] = "jump"

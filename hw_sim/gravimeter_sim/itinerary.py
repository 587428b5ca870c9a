"""Where the instrument stands, and when: one occupation after another."""

import dataclasses
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gravimeter_sim.measuring import Measured, Site, measure
from gravimeter_sim.meters import Meter

FIELD_WEEK = "Base", "Ridge", "Quarry", "Harbour", "Mill", "Base"
DAY = 86_400.0  # s
MOVE = 4 * 3600.0  # s to pack up, drive and set up again
STEPS = 2_000.0, 30_000.0  # µGal between stations, as from 10 to 150 m of height


class Occupation(NamedTuple):
    number: int
    station: str | None
    gravity: float
    """The station's own, without the error of this set-up."""
    groups: Iterator[Measured]


def stay(meter: Meter, site: Site, start: float, groups: int | None, seed: int) -> list[Occupation]:
    """One occupation of a station without a name."""
    measured = itertools.islice(measure(meter, site, start, seed), groups)
    return [Occupation(1, None, site.gravity, measured)]


def tour(
    meter: Meter, site: Site, start: float, groups: int, seed: int, stations: Sequence[str]
) -> list[Occupation]:
    """Each occupation starts at the same time of day. The first station has the site's gravity."""
    rng = np.random.default_rng([seed, 0, 1])  # a stream apart from those of the drops
    names = list(dict.fromkeys(stations))
    levels = rng.permutation(rng.uniform(*STEPS, len(names)).cumsum()).tolist()
    period = DAY * math.ceil((groups * meter.spacing + MOVE) / DAY)
    occupations = []
    for earlier, name in enumerate(stations):
        gravity = round(site.gravity + (levels[names.index(name)] - levels[0]), 3)
        set_up = dataclasses.replace(site, gravity=gravity + rng.normal(0, meter.setup_scatter))
        measured = measure(meter, set_up, start + earlier * period, int(rng.integers(2**63)))
        occupations.append(
            Occupation(earlier + 1, name, gravity, itertools.islice(measured, groups))
        )
    return occupations

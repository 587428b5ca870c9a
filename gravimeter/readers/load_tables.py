"""Read the coefficients of ocean loading, from a BLQ file or from a Micro-g project report."""

import functools
import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from gravimeter.core.corrections.tables import LoadTable
from gravimeter.core.loading import WAVES
from gravimeter.errors import InputError, quoted
from gravimeter.parsing import units
from gravimeter.readers import project_report
from gravimeter.readers.coefficients import leading_numbers, lines_of

FARTHEST = 20.0  # km; this allows for coordinates that were rounded to a tenth of a degree
SAME_PLACE = 0.01  # km
EARTH_RADIUS = 6371.0  # km
LARGEST_AMPLITUDE = 100.0  # µGal; the largest loads, beside the highest tides, are about 30
MOST_LISTED = 10  # blocks in a message
ROWS = 6  # of a block: three of amplitudes and three of phases, the first of each for gravity


class Block(NamedTuple):
    table: LoadTable
    place: tuple[float, float] | None
    """Its latitude and longitude."""


@functools.lru_cache(maxsize=8)
def read(data: bytes) -> tuple[Block, ...]:
    blocks = [_from_report(data)] if project_report.is_one(data) else _from_blq(lines_of(data))
    for table, _ in blocks:
        if not 0 <= min(table.amplitudes) <= max(table.amplitudes) <= LARGEST_AMPLITUDE:
            raise InputError(f"the amplitudes for {table.name} are not those of ocean loading")
    return tuple(blocks)


def pick(
    blocks: Sequence[Block], station: str | None, latitude: float | None, longitude: float | None
) -> LoadTable:
    """Of the blocks near the station, the one with its name, or else the nearest."""
    distances = {block: _distance(block.place, latitude, longitude) for block in blocks}
    near = {block: km for block, km in distances.items() if not km > FARTHEST}
    if not near:
        nearest = min(distances, key=distances.__getitem__)
        raise InputError(
            f"its nearest block, {nearest.table.name}, is for a place {distances[nearest]:.0f} km"
            " from the station: check the latitude and the longitude, which is positive east"
        )
    named = [block for block in near if units.plain(block.table.name) == units.plain(station or "")]
    chosen = named or list(near)
    least = min((near[block] for block in chosen if near[block] >= 0), default=None)
    if least is not None:
        chosen = [block for block in chosen if near[block] < least + SAME_PLACE]
    if len({(block.table.amplitudes, block.table.lags) for block in chosen}) > 1:
        names = ", ".join(block.table.name for block in chosen[:MOST_LISTED])
        raise InputError(
            f"it has several blocks that could be the station's ({names}): give the station's"
            " name or its latitude and longitude, or keep only one block"
        )
    return chosen[0].table


def _distance(
    place: tuple[float, float] | None, latitude: float | None, longitude: float | None
) -> float:
    """In km, or NaN if either place is unknown."""
    if place is None or latitude is None or longitude is None:
        return math.nan
    north, other, east = map(math.radians, (latitude, place[0], longitude - place[1]))
    cosine = math.sin(north) * math.sin(other) + math.cos(north) * math.cos(other) * math.cos(east)
    return EARTH_RADIUS * math.acos(max(-1.0, min(cosine, 1.0)))


def _from_blq(lines: list[str]) -> list[Block]:
    """A block is a name, comments that give its place, and six rows. A mail may surround it."""
    lines = [line.lstrip('> \t"') for line in lines]  # a forwarded mail marks each line with >
    _require_gravity("\n".join(line for line in lines if line.startswith("$$")))
    blocks, name, place = [], "", None
    rows: list[list[float]] = []
    for number, line in enumerate(lines, 1):
        row = leading_numbers(line)
        if line.startswith("$$"):
            if len(found := leading_numbers(line.lower().partition("lon/lat:")[2])) >= 2:
                place = found[1], found[0]
        elif len(row) == len(WAVES):
            rows.append(row)
        elif line.strip(' \t,;"'):
            if rows or len(row) > 3:
                raise InputError(
                    f"line {number}, {quoted(line)}: expected {len(WAVES)} numbers in a row"
                )
            name, place = line.strip(' \t,;"'), None
        if len(rows) == ROWS:
            amplitudes = tuple(size * units.IN_UGAL["nm/s²"] for size in rows[0])
            blocks.append(Block(LoadTable(quoted(name), amplitudes, tuple(rows[3])), place))
            rows, name, place = [], "", None
    if rows or not blocks:
        raise InputError(f"it ends without a whole block of {ROWS} rows of {len(WAVES)} numbers")
    return blocks


def _require_gravity(comments: str) -> None:
    """The rows of a file for displacement look just the same."""
    if re.search(r"(?i)AMPLITUDES\s*\(m\)|RADI\s+TANG", comments):
        raise InputError(
            "it holds displacements, in metres: ask the loading provider for gravity, in nm/s²"
        )
    if not re.search(r"(?i)nm/s|\bGRAV", comments):
        raise InputError(
            "it is no BLQ file for gravity: no line that begins with $$ says GRAV or nm/s2."
            " Give the file whole, as the loading provider sent it"
        )


def _from_report(data: bytes) -> Block:
    report = project_report.Report(data)
    table, place = report.load_table(), report.place()
    if not place or not all(name.lower() in table for name in WAVES):
        raise InputError("this project report has no whole table of ocean loading")
    amplitudes, leads = zip(*(table[name.lower()] for name in WAVES), strict=True)
    orders = [round(frequency) for frequency, _ in WAVES.values()]
    lags = tuple(-lead - order * place[1] for lead, order in zip(leads, orders, strict=True))
    return Block(LoadTable(quoted(report.text("name")), amplitudes, lags), (place[0], place[1]))

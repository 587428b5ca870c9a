"""Read a station's wave groups, in the layout of ETERNA or of g9."""

import functools
import itertools
import math
import re

from gravimeter.core.wave_groups import M2, O1, WaveGroup
from gravimeter.errors import InputError, quoted
from gravimeter.readers import project_report
from gravimeter.readers.coefficients import leading_numbers, lines_of, numbers_in

MOST_GROUPS = 1200  # one for each wave of the catalogue
HIGHEST_BOUND = 20.0  # cycles a day; tides end at 6, and anything far above is another unit
LARGEST_FACTOR = 10.0  # a tiny wave on a coast can have a factor of several
MAIN_FACTORS = (0.5, 2.0)  # of O1 and M2; the world's coasts lie between 0.8 and 1.6


@functools.lru_cache(maxsize=8)
def read(data: bytes) -> tuple[WaveGroup, ...]:
    """Each row has two bounds in cycles a day, an amplitude factor, and a phase lead in degrees."""
    if project_report.is_one(data):
        groups = project_report.Report(data).wave_groups()
    else:
        groups = _rows(lines_of(data))
    if not 0 < len(groups) <= MOST_GROUPS:
        raise InputError(
            f"it holds {len(groups)} wave groups: expected up to {MOST_GROUPS} rows such as"
            " TIDALPARAM= 1.914129 1.950419 1.18505 1.2350 M2"
        )
    groups = tuple(sorted(groups, key=lambda group: (group.low, group.high)))
    for before, after in itertools.pairwise(groups):
        if after.low < before.high:
            raise InputError(
                f"the groups from {before.low:g} and from {after.low:g} cycles a day overlap:"
                " does it hold more than one station's?"
            )
    for name, frequency in ("O1", O1), ("M2", M2):
        factor = next((group.factor for group in groups if group.holds(frequency)), None)
        if factor is None:
            raise InputError(
                f"no group holds {name}, at {frequency} cycles a day: is it cut short?"
            )
        if not MAIN_FACTORS[0] < factor < MAIN_FACTORS[1]:
            raise InputError(f"its factor for {name} is {factor:g}, and gravity's is near 1.16")
    return groups


def _rows(lines: list[str]) -> tuple[WaveGroup, ...]:
    groups = []
    for number, line in enumerate(lines, 1):
        key, text = _keyed(line)
        row = leading_numbers(text)
        if key == "TIDALCOMPO" and row[:1] != [0]:
            raise InputError(f"line {number}: TIDALCOMPO is not 0, so it is not for gravity")
        # Without ETERNA's key, a line with three numbers is meant as a row, even if it is damaged.
        if key != "TIDALPARAM" and (key or sum(map(math.isfinite, numbers_in(text))) < 3):
            continue
        where = f"line {number}, {quoted(line.strip())}"
        if len(row) < 4:
            raise InputError(f"{where}: expected two frequencies, a factor and a phase")
        group = WaveGroup(*row[:4])
        if not 0 <= group.low <= group.high <= HIGHEST_BOUND:
            raise InputError(
                f"{where}: the bounds must rise, and be cycles a day, not the numbers of waves"
            )
        if not 0 <= group.factor <= LARGEST_FACTOR or abs(group.lead) > 360:
            raise InputError(f"{where}: expected a factor near 1.16, and then a phase in degrees")
        groups.append(group)
    return tuple(groups)


def _keyed(line: str) -> tuple[str, str]:
    """ETERNA's lines are KEY=values."""
    keyed = re.match(r"[\s\"]*(\w+)\s*=(.*)", line)
    return (keyed[1].upper(), keyed[2]) if keyed else ("", line)

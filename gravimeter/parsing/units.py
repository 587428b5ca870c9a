"""Units of gravity and pressure, and how headers spell them."""

import functools
import itertools
import math
import re
import statistics
import unicodedata
from collections.abc import Iterable, Sequence

from gravimeter.errors import SettingsError, quoted

EARTH = (9.76e8, 9.84e8)  # µGal
IN_UGAL = {"µGal": 1.0, "mGal": 1e3, "Gal": 1e6, "nm/s²": 0.1, "µm/s²": 100.0, "m/s²": 1e8}
_SPELLINGS = {
    "µGal": ("ugal", "microgal", "mugal", "108ms2", "1e8ms2", "微伽"),
    "mGal": ("mgal", "milligal", "105ms2", "1e5ms2", "毫伽"),
    "Gal": ("gal", "cms2"),
    "nm/s²": ("nms2", "nmss", "nmsec2"),
    "µm/s²": ("ums2",),
    "m/s²": ("ms2", "mss", "mps2"),
}
GRAVITY_UNITS = {word: unit for unit, words in _SPELLINGS.items() for word in words}
IN_HPA = {
    **dict.fromkeys(("hpa", "mbar", "mb", "millibar", "百帕"), 1.0),
    **dict.fromkeys(("mmhg", "torr"), 1.333224),
    "pa": 0.01,
    "kpa": 10.0,
    "bar": 1e3,
    "inhg": 33.86389,
}
_SUFFIXES = {*GRAVITY_UNITS, *IN_HPA, "utc", "gmt", "s", "ms", "mjd", "hhmmss"}

# No gravimeter's readings differ by so little, in µGal. The quietest, which are superconducting,
# differ by 0.1 from one minute to the next; a spring meter's differ by 0.001 to 0.02 in mGal.
QUIETEST = 0.03
ENOUGH = 5  # values, to tell their noise
_NINES = re.compile(r"-?(99+\.9*0?|9\.9{3,}(e\+\d+)?)")  # as Python prints 9999 or -99.99


@functools.lru_cache(maxsize=8192)
def plain(text: str) -> str:
    """Only the letters and digits, in one case, with u for micro."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text).casefold().replace("μ", "u"))


@functools.lru_cache(maxsize=8192)
def split_header(header: str) -> tuple[str, str]:
    """A column's plain name, and its plain unit: what is in brackets, or a known suffix."""
    header = unicodedata.normalize("NFKC", header).strip()
    bracketed = re.fullmatch(r"(.+?)[(\[<{](.*)[)\]>}]", header)
    if bracketed:
        return plain(bracketed[1]), plain(bracketed[2])
    for gap in re.finditer(r"[\W_]+(?:in[ _])?", header):
        if gap.start() and plain(header[gap.end() :]) in _SUFFIXES:
            return plain(header[: gap.start()]), plain(header[gap.end() :])
    return plain(header), ""


def named(unit: str) -> str:
    """The gravity unit that a setting names."""
    if plain(unit) not in GRAVITY_UNITS:
        raise SettingsError(
            f"unit cannot be {quoted(unit)}: choose from uGal, mGal, Gal, nm/s2, um/s2, m/s2"
        )
    return GRAVITY_UNITS[plain(unit)]


def is_sentinel(value: float) -> bool:
    """Whether firmware may have printed this for a failed drop: 0, -1, or a row of nines."""
    if EARTH[0] < value < EARTH[1]:  # as nearly all are
        return False
    return value in (0, -1) or not math.isfinite(value) or bool(_NINES.fullmatch(str(value)))


def measured(values: Iterable[float]) -> list[float]:
    return [value for value in values if not is_sentinel(value)]


def _noise(values: Sequence[float]) -> float:
    """From one value to the next, so that neither a tide nor a move to another station counts."""
    return statistics.median_low([abs(b - a) for a, b in itertools.pairwise(values)] or [0.0])


def of_earth(values: Iterable[float]) -> str | None:
    """The one unit in which most of these values are Earth's gravity, if there is one."""
    values = measured(dict.fromkeys(values))  # each once, so no repeated mark outvotes the others
    for unit, factor in IN_UGAL.items():
        fitting = [value for value in values if EARTH[0] < value * factor < EARTH[1]]
        # Relative values can lie near 980 by chance, but then they scatter by far more than this.
        if 2 * len(fitting) > len(values) and _noise(fitting) < 1e-4 * fitting[0]:
            return unit
    return None


def too_quiet(values: Iterable[float]) -> str | None:
    """Why these values cannot be µGal, if they differ by less than any meter's readings."""
    values = measured(values)
    changes = [value for value, _ in itertools.groupby(values)]
    if len(values) >= ENOUGH and 0 < (noise := _noise(changes)) < QUIETEST:
        return (
            f"the values differ by only {noise:.1g}, and no meter is so quiet in µGal:"
            " set --unit, such as mGal"
        )
    return None


def doubt(values: Sequence[float]) -> str | None:
    """Why these values are unlikely to be µGal, if they are."""
    unit, usable = of_earth(values), measured(set(values))
    if unit not in (None, "µGal"):
        return f"the values are taken as µGal, but look like Earth's gravity in {unit}: set --unit"
    if 2 * sum(value > 1.1 * EARTH[1] for value in usable) > len(usable):
        return "the values are far above Earth's gravity: check --unit, and their decimal mark"
    return None if unit else too_quiet(values)

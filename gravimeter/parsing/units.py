"""Units of gravity and pressure, and how headers spell them."""

import re
import statistics
import unicodedata
from collections.abc import Sequence

from gravimeter.errors import SettingsError, quoted

EARTH = (9.76e8, 9.84e8)  # µGal
IN_UGAL = {"µGal": 1.0, "mGal": 1e3, "Gal": 1e6, "nm/s²": 0.1, "µm/s²": 100.0, "m/s²": 1e8}
_SPELLINGS = {
    "µGal": ("ugal", "microgal", "mugal", "108ms2", "1e8ms2", "微伽"),
    "mGal": ("mgal", "milligal", "105ms2", "1e5ms2", "毫伽"),
    "Gal": ("gal", "cms2"),
    "nm/s²": ("nms2", "nmss"),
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
_SUFFIXES = {*GRAVITY_UNITS, *IN_HPA, "utc", "gmt", "s", "ms"}


def plain(text: str) -> str:
    """Only the letters and digits, in one case, with u for micro."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text).casefold().replace("μ", "u"))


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


def of_earth(values: Sequence[float]) -> str | None:
    """The one unit in which these values are Earth's gravity, if there is one."""
    values = [value for value in values if value == value]
    if values:
        middle = statistics.median_low(values)
        spread = statistics.median_low(abs(value - middle) for value in values)
        for unit, factor in IN_UGAL.items():
            if EARTH[0] < middle * factor < EARTH[1] and spread < 1e-4 * middle:
                return unit
    return None


def doubt(values: Sequence[float]) -> str | None:
    """Why these values are unlikely to be µGal, if they are."""
    unit = of_earth(values)
    if unit not in (None, "µGal"):
        return f"the values are taken as µGal, but look like Earth's gravity in {unit}: set --unit"
    if 2 * sum(value > 1.1 * EARTH[1] for value in values) > len(values):
        return "the values are far above Earth's gravity: check --unit, and their decimal mark"
    return None

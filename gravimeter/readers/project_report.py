"""Read the project report that Micro-g's software writes beside a drop file."""

import functools
import re

import numpy as np

from gravimeter.core.corrections.included import Included
from gravimeter.core.origin import Origin
from gravimeter.core.wave_groups import WaveGroup
from gravimeter.errors import InputError, quoted
from gravimeter.readers.coefficients import leading_numbers

FRINGE = 632.99e-7 / 2  # cm that the mass falls for each fringe of a helium-neon laser
FG5_FALL = (10.0, 40.0)  # cm; an FG5 fits about 20 cm of its fall, and an FG5-X about 30
FARTHEST = (90, 360, 9000)  # of a latitude, a longitude and an elevation
MOST_SETS = 100_000  # in a range such as 5-7


def is_one(data: bytes) -> bool:
    return bool(re.match(rb"\W*Micro-g.*Processing Report", data[:200].replace(b"\0", b"")))


class Report:
    """The lines `Label: value`. A report that is cut short simply lacks the later ones."""

    def __init__(self, data: bytes) -> None:
        # Labels and numbers are ASCII in every code page, and in UTF-16 once its zeros are gone.
        text = data.replace(b"\0", b"").replace(b"\r", b"\n").decode("latin-1")
        text = re.split(r"(?i)\n[ \t]*Comments\b", text, maxsplit=1)[0]  # the operator's own words
        self.head, *rest = re.split(r"(?i)\n[ \t]*Uncertainties\b", text, maxsplit=1)
        self.uncertainties = dict(_labelled("".join(rest)))
        # A label's first line counts: "Transfer Height" comes again among the corrections.
        self._values = dict(reversed(_labelled(self.head)))

    def text(self, label: str) -> str:
        return self._values.get(label, "")

    def numbers(self, label: str, unit: str = "") -> list[float]:
        """The numbers that begin the value, if it ends in this unit."""
        value = self.text(label).lower()
        return leading_numbers(value) if value.endswith(unit) else []

    def number(self, label: str, unit: str = "") -> float | None:
        return next(iter(self.numbers(label, unit)), None)

    def place(self) -> list[float]:
        """The latitude, longitude and elevation, or else nothing."""
        place = leading_numbers(re.sub(r"(?i)long:|elev:", " ", self.text("lat")))
        is_on_earth = all(abs(value) <= most for value, most in zip(place, FARTHEST, strict=False))
        return place if len(place) == 3 and is_on_earth else []

    def wave_groups(self) -> tuple[WaveGroup, ...]:
        table = re.search(r"(?i)Delta Factors\s+(?:Start.*\s+)?((?:\d.*\n\s*)*)", self.head)
        return _wave_groups(table[1]) if table else ()

    def load_table(self) -> dict[str, tuple[float, float]]:
        """Each wave's amplitude in µGal and its local phase lead, by its name in lower case."""
        amplitudes = next((label for label in self._values if label.startswith("amplitude (")), "")
        pairs = zip(self.numbers(amplitudes), self.numbers("phase (deg)"), strict=False)
        return dict(zip(self.text("waves").lower().split(), pairs, strict=False))


def _labelled(text: str) -> list[tuple[str, str]]:
    lines = (line.partition(":") for line in text.split("\n") if ":" in line)
    return [(label.strip().lower(), value.strip(" \t")) for label, _, value in lines]


@functools.lru_cache(maxsize=16)  # the projects of a survey share their groups
def _wave_groups(table: str) -> tuple[WaveGroup, ...]:
    return tuple(
        WaveGroup(*row[:4]) for row in map(leading_numbers, table.split("\n")) if len(row) >= 4
    )


def origin(data: bytes, key: str | None, encoding: str) -> Origin:
    """`encoding` serves for the station's name alone."""
    report = Report(data)
    meter = f"{report.text('meter type')} {report.text('meter s/n')}".strip()
    is_fg5 = meter.upper().startswith("FG5")
    has_modes = any(report.text(f"red/blue {what}") for what in ("separation", "interval"))
    name = report.text("name").encode("latin-1")
    # g9 writes its PC's code page, so UTF-8, the default for other files, stands for the Western.
    code_page = "cp1252" if encoding == "utf-8" or name.isascii() else encoding
    return Origin(
        key=key,
        station=name.decode(code_page, "backslashreplace") or None,
        meter=meter or None,
        modes=2 if has_modes else 1 if is_fg5 else None,
        unprocessed=_set_numbers(report.text("set #s not processed")),
        included=_included(report, is_fg5),
    )


def _set_numbers(listed: str) -> tuple[int, ...]:
    numbers: set[int] = set()
    for first, last in re.findall(r"(\d{1,9})(?: *- *(\d{1,9}))?", listed):
        if len(numbers) + int(last or first) - int(first) > MOST_SETS:
            raise InputError(f"it leaves out more than {MOST_SETS} sets: {quoted(listed)}")
        numbers.update(range(int(first), int(last or first) + 1))
    return tuple(sorted(numbers))


def _included(report: Report, is_fg5: bool) -> Included:
    latitude, longitude, elevation = report.place() or (None, None, None)
    pole = report.numbers("polar motion coord")
    polar_x, polar_y = pole if len(pole) == 2 else [None] * 2
    actual = report.number("actual height", "cm")
    depth = _effective_depth(report) if is_fg5 else None
    per_cm = leading_numbers(report.uncertainties.get("gradient", "").partition("(")[2])
    return Included(
        height_cm=report.number("transfer height", "cm"),
        actual_height_cm=actual,
        latitude=latitude,
        longitude=longitude,
        elevation=elevation,
        effective_height=None if actual is None or depth is None else round(actual - depth, 2),
        gradient=report.number("gradient", "/cm"),
        gradient_uncertainty=next(iter(per_cm), None),
        admittance=report.number("barometric admittance factor"),
        normal_pressure=report.number("nominal air pressure", "bar"),
        polar_x=polar_x,
        polar_y=polar_y,
        wave_groups=report.wave_groups(),
        budget=_budget(report.uncertainties),
        budget_factors=tuple(
            (name, factor)
            for name, label in [("tide", "earth tide factor"), ("ocean-load", "ocean load factor")]
            for factor in leading_numbers(report.uncertainties.get(label, ""))[:1]
        ),
    )


def _budget(lines: dict[str, str]) -> tuple[tuple[str, float], ...]:
    """The lines in µGal, which leaves out factors and the rejection limit."""
    return tuple(
        (re.sub("^average (earth )?| uncertainty$", "", label).replace(" ", "-"), abs(size))
        for label, value in lines.items()
        for size in leading_numbers(value)[:1]
        if size and "al" in value.lower()  # the G of µGal may be half of a two-byte character
    )


def _effective_depth(report: Report) -> float | None:
    """How far the effective height lies below the top of an FG5's drop, in cm."""
    first, count = report.number("fringe start"), report.number("processed fringes")
    multiplex = report.number("guidecard multiplex") or 0
    step = FRINGE * multiplex * (report.number("guidecard scale factor") or 0)
    if not first or not count or not 0 < first < count:
        return None
    start, end = step * (first - 1), step * (first + count - 2)
    return _depth_of_fit(start, end) if FG5_FALL[0] < end < FG5_FALL[1] else None


@functools.lru_cache(maxsize=16)
def _depth_of_fit(start: float, end: float) -> float:
    """The depth whose gravity a plain parabola finds, from fringes between these two depths.

    A mass falls from rest by z = g t²/2, and a gradient G adds G g t⁴/24. With time counted so
    that z = t², the parabola's acceleration thus gains G/6 times its fit to t⁴.
    """
    times = np.sqrt(np.linspace(start, end, 600))
    return float(np.polyfit(times, times**4, 2)[0] / 6)

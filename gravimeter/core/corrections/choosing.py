"""Decide from the settings and from the input which corrections are kept, taken out or computed."""

from typing import NamedTuple

from msgspec import structs

from gravimeter.core.corrections import heights
from gravimeter.core.corrections.included import Included
from gravimeter.core.corrections.kinds import ADMITTANCE, CORRECTIONS, Correction, Term
from gravimeter.core.corrections.tables import Series, Tables
from gravimeter.core.wave_groups import hold_loading
from gravimeter.errors import SettingsError, quoted
from gravimeter.settings import Station

NAMES = (*(correction.name for correction in CORRECTIONS), "height")
# What g9's columns and the settings call them.
OTHER_NAMES = {
    "load": "ocean-load",
    "ocean-loading": "ocean-load",
    "baro": "pressure",
    "transfer": "height",
}
PLACE = ("latitude", "longitude", "elevation")
TIDAL_RANGE = 40.0  # µGal; nothing but the tide changes gravity by this much within a day

_DEFAULTS = structs.asdict(Station())


class Choice(NamedTuple):
    kept: tuple[str, ...]
    """The input's own corrections that stay in its values."""
    computed: dict[str, Term]
    heights: heights.Heights
    ineffective: tuple[str, ...]
    notes: list[str]


def _given(station: Station) -> list[str]:
    """The names of the settings that are not at their defaults."""
    return [name for name, value in structs.asdict(station).items() if value != _DEFAULTS[name]]


def with_defaults(station: Station, included: Included) -> Station:
    """The place and the admittance are the file's, unless the user gave them."""
    lacking = [name for name in (*PLACE, "admittance") if getattr(station, name) is None]
    return structs.replace(station, **{name: getattr(included, name) for name in lacking})


def choose(station: Station, included: Included, tables: Tables) -> Choice:
    asked = _given(station)
    unwanted = _unwanted(station, included, asked)
    # `without` takes out a file's own columns. An input that has none loses the settings instead.
    taken_out = unwanted & {*included.corrections}
    switched_off = set() if included.corrections else unwanted
    own = [name for name in included.corrections if name not in taken_out]
    filled = with_defaults(station, included)
    computed = {
        kind.name: kind.make(filled, included, tables)
        for kind in CORRECTIONS
        if kind.name not in switched_off and _is_asked_for(kind, kind.name in own, asked, filled)
    }
    kept = [name for name in own if name not in computed]
    notes = [*tables.notes]
    if {"tide", "ocean-load"} <= {*kept, *computed}:
        kept, remarks = _count_loading_once(kept, included, tables)
        notes += remarks
    if "series" in computed and "tide" in (*kept, *computed) and _holds_tide(tables.series):
        notes.append(
            "the series seems to hold the tide, which is then removed twice: see --without"
        )
    if "height" in switched_off:
        station = structs.replace(station, target_height=None)
    planned = heights.plan(station, included, "height" in kept)

    used = {"station", *planned.uses, *(name for term in computed.values() for name in term.uses)}
    if not included.corrections:
        used.update(PLACE)
    if taken_out:  # where it only switches settings off, the result shows those as off instead
        used.add("without")
    ineffective = tuple(name for name in asked if name not in used)
    if not switched_off:
        notes += _remarks(station, ineffective, kept, unwanted - taken_out)
    return Choice(tuple(kept), computed, planned, ineffective, notes)


def _is_asked_for(kind: Correction, is_held: bool, asked: list[str], station: Station) -> bool:
    """It is an error to ask for a correction without the settings that it needs."""
    asking = [name for name in (kind.replacing if is_held else kind.adding) if name in asked]
    if asking and (lacking := [need for need in kind.needs if getattr(station, need) is None]):
        raise SettingsError(f"{asking[0]} needs {' and '.join(lacking)} to be set too")
    return bool(asking)


def _unwanted(station: Station, included: Included, asked: list[str]) -> set[str]:
    spelt = (name.strip().lower().replace("_", "-") for name in station.without)
    unwanted = {OTHER_NAMES.get(name, name) for name in spelt}
    if included.corrections:
        held, possible = included.corrections, (*included.corrections, *NAMES)
    else:
        adding = {kind.name: kind.adding for kind in CORRECTIONS} | {"height": ("target_height",)}
        held = possible = tuple(name for name in adding if {*adding[name]} & {*asked})
    if unknown := sorted(unwanted - {*possible}):
        holds = f"only {', '.join(held)}" if held else "no correction in a column of its own"
        raise SettingsError(f"without cannot be {quoted(unknown[0])}: the input holds {holds}")
    return unwanted


def _count_loading_once(
    kept: list[str], included: Included, tables: Tables
) -> tuple[list[str], list[str]]:
    """Observed wave groups hold the loading. Return what is then kept, and any notes."""
    groups = tables.tide_groups or included.wave_groups
    if "tide" in kept and not groups and "ocean-load" not in included.corrections:
        return kept, [
            "its wave groups are unknown: if they were observed, they hold the ocean loading"
            " already, and ocean_loading counts it twice"
        ]
    if not hold_loading(groups):
        return kept, []
    if "ocean-load" in kept and "tide" in kept:  # a file's own result is changed only on request
        return kept, [
            "its wave groups are observed ones, so its own ocean loading is counted twice:"
            " add --without ocean-load"
        ]
    if "ocean-load" in kept:
        return [name for name in kept if name != "ocean-load"], [
            "its own ocean loading is taken out, since the observed wave groups hold it"
        ]
    whose = "tide_groups" if tables.tide_groups else "the project"
    raise SettingsError(
        f"the wave groups of {whose} are observed ones, which hold the ocean loading already, so"
        " ocean_loading would count it twice: leave it out, or set tide_groups to body-tide groups"
    )


def _holds_tide(series: Series | None) -> bool:
    assert series
    first_day = series.values[: series.times.searchsorted(series.times[0] + 86400)]
    first_day = first_day[first_day == first_day]
    return bool(first_day.max() - first_day.min() > TIDAL_RANGE)


def _remarks(
    station: Station, ineffective: tuple[str, ...], kept: list[str], absent: set[str]
) -> list[str]:
    notes = []
    if skipped := [name for name in ineffective if name in kept]:
        notes.append(f"it is corrected already, and not again, for: {', '.join(skipped)}")
    if absent:
        notes.append(f"it holds no such correction to take out: {', '.join(sorted(absent))}")
    # The usual admittance is not worth a remark, and stores of format 1 always record it.
    quiet = {*skipped, "without", *(["admittance"] if station.admittance == ADMITTANCE else [])}
    if idle := [name for name in ineffective if name not in quiet]:
        notes.append(f"these settings have no effect on it: {', '.join(idle)}")
    return notes

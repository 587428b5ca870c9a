"""Tables that instruments' own programs write. Each is one function, listed in VENDORS."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gravimeter.errors import InputError
from gravimeter.parsing import units

DROP_FILES = (".drop.txt", ".drop.txt.gz")
OWN_FILES = (*DROP_FILES, ".set.txt", ".project.txt")  # all that Micro-g's g writes as text


class Vendor(NamedTuple):
    """What a format says beyond its headers. Its times are UTC."""

    name: str
    unit: str
    terms: Mapping[str, int]
    """The column of each correction."""
    subtract: bool = False
    """Whether they are yet to be subtracted, rather than added already."""
    verdict: int | None = None
    height_cm: float | None = None
    station: str | None = None


def micro_g(headers: list[str], path: Path | None) -> Vendor | None:
    """Drop files of Micro-g's g, for the FG5 and the A10."""
    names = [units.plain(header) for header in headers]
    if not {"set", "drp", "gravity"} <= set(names):
        return None
    terms = {
        "tide": "tide",
        "load": "ocean-load",
        "baro": "pressure",
        "polar": "polar",
        "transfer": "height",
        "refxo": "reference-x0",
        "tilt": "tilt",
        "diffraction": "diffraction",
        "selfattract": "self-attraction",
    }
    report = _project_report(path) if path else ""
    height = re.search(r"Transfer Height:\s*(\d+\.?\d*) cm", report)
    station = re.search(r"Station Data\s+Name:[ \t]*(\S.*)", report)
    return Vendor(
        "Micro-g drop file",
        "µGal",
        {term: names.index(name) for name, term in terms.items() if name in names},
        verdict=names.index("accept") if "accept" in names else None,
        height_cm=float(height[1]) if height else None,
        station=station[1].strip() if station else None,
    )


def _project_report(path: Path) -> str:
    """Only it has the station and the height."""
    project = path.with_name(re.sub(r"(?i)\.drop\.txt(\.gz)?$", ".project.txt", path.name))
    return project.read_text("latin-1") if project != path and project.is_file() else ""


def aqg(headers: list[str], path: Path | None) -> Vendor | None:
    """Raw CSV files of the AQG. Like gravitools, it leaves out their height transfer."""
    names = [header.partition("(")[0].strip().lower() for header in headers]
    if "raw vertical gravity" not in names:
        return None
    same = {
        "earth_tide": "tide",
        "tide": "tide",
        "tides": "tide",
        "ocean_loading": "ocean-load",
        "polar_motion": "polar",
        "atmospheric_pressure": "pressure",
    }
    found = {
        name.removeprefix("delta_g_"): place
        for place, name in enumerate(names)
        if name.startswith("delta_g_")
    }
    terms = {
        same.get(name, re.sub("[^a-z0-9]+", "-", name)): place
        for name, place in found.items()
        if name != "height"
    }
    return Vendor("AQG raw file", "nm/s²", terms, subtract=True)


VENDORS: list[Callable[[list[str], Path | None], Vendor | None]] = [micro_g, aqg]


def recognise(headers: list[str], path: Path | None) -> Vendor | None:
    return next(filter(None, (vendor(headers, path) for vendor in VENDORS)), None)


def included_terms(vendor: Vendor, drops: Any, extras: Mapping[int, Any]) -> dict[str, Any]:
    """Apply the vendor's own columns to the drops. Return what each correction added."""
    if vendor.verdict is not None:
        drops["vendor"] = np.nan_to_num(extras[vendor.verdict], nan=-1).clip(-1, 1)
    factor = units.IN_UGAL[vendor.unit] * (-1 if vendor.subtract else 1)
    terms = {name: factor * extras[place] for name, place in vendor.terms.items()}
    terms = {name: term for name, term in terms.items() if np.nan_to_num(term).any()}
    if vendor.subtract:  # a shot that lacks a term which others have becomes invalid
        drops["gravity"] += sum(terms.values())
    return terms


def refuse_summaries(data: bytes, path: Path | None) -> None:
    """Micro-g's g writes two more files beside the drops, and users often pick those."""
    if data.startswith(b"Micro-g") and b"Processing Report" in data[:100]:
        what = "g's project report"
    elif re.search(rb"(?im)^Set\W+Time\W+DOY\W.*\WReject", data[:2000]):
        what = "g's table of sets"
    else:
        return
    stem = re.sub(r"(?i)(\.(set|project))?\.txt(\.gz)?$", "", path.name) if path else "NAME"
    raise InputError(f"it is {what}, which holds no drops: give {stem}.drop.txt instead")

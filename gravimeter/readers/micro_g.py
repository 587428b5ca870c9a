"""The files that Micro-g's software writes for the FG5 and the A10."""

import re
from pathlib import Path

from gravimeter.core.corrections import Included
from gravimeter.core.origin import Origin
from gravimeter.errors import InputError
from gravimeter.parsing import units
from gravimeter.readers.vendors import Vendor

DROP_FILES = (".drop.txt", ".drop.txt.gz")
OWN_FILES = (*DROP_FILES, ".set.txt", ".project.txt")  # all that Micro-g's g writes as text


def recognise(headers: list[str], path: Path | None) -> Vendor | None:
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
        origin=Origin(
            station=station[1].strip() if station else None,
            included=Included(height_cm=float(height[1]) if height else None),
        ),
    )


def _project_report(path: Path) -> str:
    """Only it has the station and the height."""
    project = path.with_name(re.sub(r"(?i)\.drop\.txt(\.gz)?$", ".project.txt", path.name))
    return project.read_text("latin-1") if project != path and project.is_file() else ""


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

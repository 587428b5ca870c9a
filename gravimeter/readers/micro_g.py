"""The files that Micro-g's software, g9, writes for the FG5 and the A10."""

import re
from pathlib import Path

from gravimeter.errors import InputError
from gravimeter.parsing import units
from gravimeter.readers import project_report
from gravimeter.readers.vendors import Vendor

DROP_FILES = (".drop.txt", ".drop.txt.gz")
OWN_FILES = (*DROP_FILES, ".set.txt", ".project.txt")  # all that g9 writes as text
BINARY_FILES = (".fg5", ".gsf")  # a project, and the fringes of one set

# Each correction's name here, by its column's plain name.
TERMS = {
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


def recognise(headers: list[str], path: Path | None, encoding: str = "utf-8") -> Vendor | None:
    """A drop file, with what the project report beside it says."""
    names = [units.plain(header) for header in headers]
    if not {"set", "drp", "gravity"} <= set(names):
        return None
    report = report_of(path) if path else None
    try:
        data = report.read_bytes() if report and report.is_file() else b""
        origin = project_report.origin(data, str(path.absolute()) if path else None, encoding)
    except (OSError, InputError) as error:
        raise InputError(f"its project report: {error}") from None
    return Vendor(
        "Micro-g drop file",
        "µGal",
        {term: names.index(name) for name, term in TERMS.items() if name in names},
        verdict=names.index("accept") if "accept" in names else None,
        origin=origin,
    )


def report_of(drop_file: Path) -> Path:
    """Where g9 puts the project report. It need not exist."""
    ending = ".PROJECT.TXT" if ".DROP.TXT" in drop_file.name else ".project.txt"
    return drop_file.with_name(_project_name(drop_file) + ending)


def _project_name(path: Path) -> str:
    return re.sub(r"(?i)((\.(drop|set|project))?\.txt|\.fg5)(\.gz)?$", "", path.name)


def refuse_summaries(data: bytes, path: Path | None) -> None:
    """g9 writes several more files beside the drops, and users often pick those."""
    project = _project_name(path) if path else "NAME"
    if path and path.suffix.lower() in BINARY_FILES and b"\0" in data:
        project = "NAME" if project == path.name else project
        raise InputError(
            f"it is part of g9's binary project: give the drop file, {project}.drop.txt,"
            " which g9 writes when it processes the project"
        )
    if project_report.is_one(data):
        what = "g9's project report"
    elif re.search(rb"(?im)^Set\W+Time\W+DOY\W.*\WReject", data[:2000]):
        what = "g9's table of sets"
    else:
        return
    raise InputError(f"it is {what}, which holds no drops: give {project}.drop.txt instead")

"""The files of the AQG, a cold-atom gravimeter."""

import re
from pathlib import Path

from gravimeter.readers.vendors import Vendor


def recognise(headers: list[str], path: Path | None) -> Vendor | None:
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

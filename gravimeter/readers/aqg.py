"""The files of the AQG, a cold-atom gravimeter, as gravitools 0.3.0 describes them."""

import configparser
import math
import re
import unicodedata
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from gravimeter.core.corrections import Included
from gravimeter.core.origin import Origin
from gravimeter.errors import InputError
from gravimeter.parsing import columns, units
from gravimeter.parsing.cells import optional
from gravimeter.readers.batches import Location
from gravimeter.readers.vendors import Vendor

RAW_FILE = re.compile(r"(capture_.+)_raw(_\d+)*\.csv(\.gz)?", re.IGNORECASE)
OTHER_FILE = re.compile(r"(?i)capture_\d{8}_\d{4,6}((_\d+)*\.csv(\.gz)?|(?P<info>\.info))")
QUARTZ_MENDED = (1, 4, 5)  # earlier software wrote half of the quartz correction
LONGEST_INFO = 1 << 20  # bytes

RAW, CORRECTED = "rawverticalgravity", "correctedverticalgravity"  # plain headers
_TERMS = {
    "earthtide": "tide",
    "tides": "tide",
    "oceanloading": "ocean-load",
    "polarmotion": "polar",
    "atmosphericpressure": "pressure",
}


class Dataset(NamedTuple):
    """The raw files of one measurement, in their order. They are one record."""

    name: str
    files: list[Location]
    on_disk: list[Path]


def dataset_of(name: str) -> str | None:
    """The name that a raw file shares with the others of its dataset. An averaged file has none."""
    found = RAW_FILE.fullmatch(name)
    return found[1] if found else None


def info_of(raw_file: Location) -> Location:
    name = f"{dataset_of(raw_file.name)}.info"
    if isinstance(raw_file, Path):
        return raw_file.with_name(name)
    return zipfile.Path(raw_file.root, raw_file.at.removesuffix(raw_file.name) + name)


def refuse_other_files(path: Path | None) -> None:
    """A pattern such as *.csv finds them beside the raw files, whose drops would count twice."""
    if path and (found := OTHER_FILE.fullmatch(path.name)):
        held = "settings" if found["info"] else "averages"
        raise InputError(f"it holds an AQG's {held}, not its drops: give the dataset's folder")


def recognise(headers: list[str], path: Location | None, chosen: str | None) -> Vendor | None:
    """A raw CSV file. `chosen` is the header that the user has named for gravity, if any."""
    names = [units.split_header(header)[0] for header in headers]
    if RAW not in names:
        return None
    terms = {
        _term(header): place for place, header in enumerate(headers) if names[place][:6] == "deltag"
    }
    key = dataset_of(path.name) if path else None
    info = _Info(info_of(path) if path and key else None)
    column = names[columns.find_column(chosen, headers)] if chosen else RAW
    if column == CORRECTED:  # which holds them all, and the height transfer too
        origin = info.origin(key, is_transferred=True)
        return Vendor(
            "AQG raw file", "nm/s²", terms, origin=origin, factors=dict.fromkeys(terms, -1)
        )
    if column != RAW:
        return Vendor("AQG raw file", None, {}, origin=Origin(key=key))
    terms.pop("height", None)  # the value is then that at the instrument's own height
    is_halved = "quartz" in terms and () < info.version < QUARTZ_MENDED
    return Vendor(
        "AQG raw file",
        "nm/s²",
        terms,
        subtract=True,
        origin=info.origin(key, is_transferred=False),
        notes=("its software wrote half of the quartz correction, so that is doubled",) * is_halved,
        factors={"quartz": 2.0} if is_halved else {},
    )


def _term(header: str) -> str:
    """A correction's name, from a header like `delta_g_laser_polarization (nm/s^2)`."""
    name = re.split(r"[(\[]", unicodedata.normalize("NFKC", header).lower())[0]
    words = re.findall(r"[a-z0-9]+", re.sub(r"^\W*delta[\W_]*g", "", name))
    return _TERMS.get("".join(words), "-".join(words))


class _Info:
    """A dataset's .info file: a title line, then sections of keys. A missing one says nothing."""

    def __init__(self, path: Location | None) -> None:
        self._file = configparser.ConfigParser(
            interpolation=None, strict=False, allow_no_value=True
        )
        if path and path.is_file():
            with path.open("rb") as file:
                text = file.read(LONGEST_INFO).decode(errors="replace")
            try:
                self._file.read_string("[title]\n" + text.partition("\n")[2])
            except configparser.Error as error:
                raise InputError(f"{path.name} cannot be read: {error.message!r:.200}") from None
        self.version = tuple(map(int, re.findall(r"\d{1,9}", self._text("version", "software"))))

    def _text(self, section: str, key: str) -> str:
        return (self._file.get(section, key, fallback="") or "").strip()

    def _number(self, section: str, keys: Iterable[str], most: float) -> float | None:
        """Their sum, in metres or degrees."""
        total = sum(optional(self._text(section, key).rstrip("m°\ufffd "), True) for key in keys)
        return total if math.isfinite(total) and abs(total) <= most else None

    def _centimetres(self, *keys: str) -> float | None:
        metres = self._number("correction", keys, 100)
        return None if metres is None else round(100 * metres, 4)

    def origin(self, key: str | None, is_transferred: bool) -> Origin:
        effective = self._centimetres("instrument_factory_height", "tripod_base_height")
        reference = self._centimetres("measurement_reference_height")
        hardware, serial = self._text("version", "hardware"), self._text("version", "id")
        return Origin(
            key=key,
            station=self._text("location", "measurement_site_name")
            or self._text("location", "name")
            or None,
            meter=f"AQG-{hardware}{serial and serial.zfill(2)}" if hardware else None,
            included=Included(
                height_cm=reference if is_transferred else effective,
                actual_height_cm=effective,
                effective_height=effective,
                latitude=self._number("location", ["latitude"], 90),
                longitude=self._number("location", ["longitude"], 360),
                elevation=self._number("location", ["altitude"], 9000),
            ),
        )

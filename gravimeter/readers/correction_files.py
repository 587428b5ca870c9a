"""Read the files that corrections need, and make a setup from them.

A folder of projects asks for the same files hundreds of times, so what they hold is cached.
"""

import contextlib
import functools
import gzip
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from gravimeter.core.corrections import Corrector
from gravimeter.core.corrections.choosing import with_defaults
from gravimeter.core.corrections.tables import LoadTable, Series, Tables
from gravimeter.core.origin import Origin
from gravimeter.core.results import moment
from gravimeter.core.setup import Setup
from gravimeter.core.wave_groups import WaveGroup
from gravimeter.errors import InputError, naming
from gravimeter.readers import pole_tables, wave_groups
from gravimeter.readers.stream import GZIP
from gravimeter.settings import Input, Settings, Station
from gravimeter_kernels.codes import MOVED
from gravimeter_kernels.records import Bools, Floats

MEGABYTE = 1_000_000
# The largest file for each setting, in bytes. A series of seconds has 100 MB a month.
LARGEST = {
    "tide_groups": MEGABYTE,
    "ocean_loading": 10 * MEGABYTE,
    "pole_file": pole_tables.LARGEST,
    "series": 500 * MEGABYTE,
}


def read_files(station: Station, known: Mapping[str, bytes] = {}) -> dict[str, bytes]:
    """What a store keeps of each file that the settings need, by the setting's name.

    Those that are `known` are not read again.
    """
    paths = _paths(station)
    return {name: known[name] if name in known else read_file(name, paths[name]) for name in paths}


def read_file(name: str, path: str) -> bytes:
    """What a store keeps of one setting's file. The bulky ones are compressed."""
    with _naming(name, path):
        data = _content(name, path)
        if name == "pole_file":
            return pole_tables.shortened(data)
    if name == "series" and not data.startswith(GZIP):
        return gzip.compress(data, compresslevel=1, mtime=0)
    return data


def prepare(settings: Settings, origin: Origin, files: Mapping[str, bytes]) -> Setup:
    """`files` come from `read_files`, or from a store. One that is not among them is read now."""
    station, tables = settings.station, Tables()
    for name, path in _paths(station).items():
        if name == "tide_groups":
            tables = tables._replace(tide_groups=wave_groups_in(path, files))
        elif name == "ocean_loading":
            site = with_defaults(station, origin.included)
            table = load_table_in(
                path, files, site.station or origin.station, site.latitude, site.longitude
            )
            tables = tables._replace(ocean_loading=table)
        elif name == "pole_file":
            with _naming(name, path):
                tables = tables._replace(pole_file=pole_tables.read(_data(name, path, files)))
        else:
            options = Input(
                columns=station.series_columns,
                unit=station.series_unit,
                time_zone=settings.input.time_zone,
                date_order=settings.input.date_order,
                encoding=settings.input.encoding,
            )
            with _naming(name, path):
                series, notes = _series(path, _data(name, path, files), options)
            tables = tables._replace(series=series, notes=notes)
    return Setup(settings, origin, Corrector(station, origin.included, tables))


def wave_groups_in(path: str, files: Mapping[str, bytes]) -> tuple[WaveGroup, ...]:
    with _naming("tide_groups", path):
        return wave_groups.read(_data("tide_groups", path, files))


def load_table_in(
    path: str,
    files: Mapping[str, bytes],
    station: str | None,
    latitude: float | None,
    longitude: float | None,
) -> LoadTable:
    from gravimeter.readers import load_tables  # loads pyerfa

    with _naming("ocean_loading", path):
        blocks = load_tables.read(_data("ocean_loading", path, files))
        return load_tables.pick(blocks, station, latitude, longitude)


def _paths(station: Station) -> dict[str, str]:
    paths = {name: path for name in LARGEST if (path := getattr(station, name))}
    if station.polar and not station.pole_file:
        import astropy_iers_data  # type: ignore[import-untyped]

        paths["pole_file"] = astropy_iers_data.IERS_A_FILE
    return paths


def _naming(name: str, path: str) -> contextlib.AbstractContextManager[None]:
    """An error says which setting and which file it is about."""
    return naming(f"{name} {path}", in_place_of=f"{path}: ")


def _data(name: str, path: str, files: Mapping[str, bytes]) -> bytes:
    return files[name] if name in files else _content(name, path)


def _content(name: str, path: str) -> bytes:
    if "\0" in path or not Path(path).is_file():
        raise InputError("there is no such file")
    status = Path(path).stat()
    if status.st_size > LARGEST[name]:
        raise InputError(f"it is larger than the limit of {LARGEST[name] // MEGABYTE} MB")
    if status.st_size < MEGABYTE:
        return Path(path).read_bytes()
    return _large_content(path, status.st_ino, status.st_size, status.st_mtime_ns)


@functools.lru_cache(maxsize=2)  # a pole table and a series
def _large_content(path: str, *version: int) -> bytes:
    return Path(path).read_bytes()


@functools.lru_cache(maxsize=1)
def _series(path: str, data: bytes, options: Input) -> tuple[Series, tuple[str, ...]]:
    from gravimeter.readers.text import read_series  # loads every reader of tables

    times, values, source = read_series(path, data, options)
    order = np.argsort(times, kind="stable")
    marks = _failure_marks(values[order])
    times, values = times[order[~marks]], values[order[~marks]]
    is_new = np.diff(times, prepend=-np.inf) > 0
    clashes = np.flatnonzero(~is_new[1:] & (np.diff(values) != 0))
    if len(clashes):
        raise InputError(
            f"it has two values for {moment(times[clashes[0]]):%Y-%m-%d %H:%M:%S} UTC:"
            " check its times with --series-columns"
        )
    if np.count_nonzero(is_new) < 2:
        raise InputError("it needs at least two rows with a date, a time and a value")
    notes = list(source.notes)
    if marks.any():
        notes.append(f"{marks.sum()} values that only mark a failure, such as -9999, are not used")
    if source.unreadable:
        notes.append(f"{source.unreadable} rows cannot be read")
    return Series.of(times[is_new], values[is_new]), tuple(f"{path}: {note}" for note in notes)


def _failure_marks(values: Floats) -> Bools:
    """Runs of one value that the series jumps to and from, as gravity at one place never does."""
    starts = np.flatnonzero(np.diff(values, prepend=np.nan) != 0)
    if len(starts) < 2:
        return np.zeros(len(values), bool)
    jumps = np.r_[True, np.abs(np.diff(values[starts])) > MOVED, True]
    return np.repeat(jumps[:-1] & jumps[1:], np.diff(starts, append=len(values)))

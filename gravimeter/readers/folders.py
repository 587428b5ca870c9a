"""Find the records in a folder or in a zip archive."""

import os
import re
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from gravimeter.errors import InputError
from gravimeter.readers import aqg, micro_g
from gravimeter.readers.batches import Location

TABLES = (".csv", ".tsv", ".txt", ".dat", ".tsf", ".ggp", ".jsonl", ".log")


class Listing(NamedTuple):
    files: list[Path]
    """In natural order."""
    archives: list[Path]
    folders: list[Path]


def natural(path: object) -> list[list[str | int]]:
    """A key by which `day 9` comes before `day 10`, and `a_raw.csv` before `a_raw_1.csv`."""
    return [
        [
            int(part) if place % 2 else part
            for place, part in enumerate(re.split(r"(\d{1,30})", name))
        ]
        for name in re.split(r"[\\/]", str(path).casefold())
    ]


def _is_hidden(name: str) -> bool:
    """As the leftovers of macOS and of a spreadsheet that has the file open."""
    return name.startswith((".", "~$", "__MACOSX"))


def listing(folder: Path) -> Listing:
    """Micro-g's drop files and the AQG's raw files, at any depth. Failing those, its own tables."""
    drops, tables, archives, folders = [], [], [], []
    for parent, below, names in os.walk(folder):
        below[:] = [name for name in below if not _is_hidden(name)]
        folders.append(parent)
        for name in names:
            lower = name.lower()
            if _is_hidden(name):
                continue
            if lower.endswith(micro_g.DROP_FILES) or aqg.dataset_of(name):
                drops.append((parent, name))
            elif lower.endswith(".zip"):
                archives.append((parent, name))
            elif len(folders) == 1 and _is_table(lower):
                tables.append((parent, name))

    def ordered(found: list[tuple[str, str]]) -> list[Path]:
        return sorted((Path(*parts) for parts in found), key=natural)

    return Listing(ordered(drops or tables), ordered(archives), [*map(Path, folders)])


def _is_table(name: str) -> bool:
    is_vendors = name.endswith(micro_g.OWN_FILES) or aqg.OTHER_FILE.fullmatch(name)
    return name.removesuffix(".gz").endswith(TABLES) and not (
        is_vendors or name.startswith("readme")
    )


def records_in(folder: Path) -> list[Path | aqg.Dataset]:
    """A dataset that is there both unpacked and as an archive counts once."""
    found = listing(folder)
    records = _gathered(found.files, None)
    names = {aqg.dataset_of(file.name) for file in found.files}
    for archive in found.archives:
        records += [
            dataset
            for dataset in datasets_in(archive)
            if aqg.dataset_of(dataset.files[0].name) not in names
        ]
    if not records:
        raise InputError(
            f"{folder}: it is a folder with no *.drop.txt, no AQG dataset and no table in it"
        )
    return sorted(records, key=lambda item: natural(item if isinstance(item, Path) else item.name))


def datasets_in(archive: Path) -> list[aqg.Dataset]:
    """Empty if it is no zip archive, or one of something else, as a spreadsheet is."""
    try:
        packed = zipfile.ZipFile(archive)
    except (zipfile.BadZipFile, OSError, NotImplementedError):
        return []
    members = [zipfile.Path(packed, name) for name in sorted(packed.namelist(), key=natural)]
    raw = [member for member in members if aqg.dataset_of(member.name)]
    return [item for item in _gathered(raw, archive) if isinstance(item, aqg.Dataset)]


def _gathered(files: Iterable[Location], archive: Path | None) -> list[Path | aqg.Dataset]:
    """Put the raw files of each dataset together."""
    records: dict[str, Path | aqg.Dataset] = {}
    for file in files:
        if stem := aqg.dataset_of(file.name):
            name = os.fsencode(str(file).removesuffix(file.name) + stem).decode(errors="replace")
            dataset = records.setdefault(name, aqg.Dataset(name, [], [archive] if archive else []))
            assert isinstance(dataset, aqg.Dataset)
            dataset.files.append(file)
            dataset.on_disk.extend([file] if isinstance(file, Path) else [])
        elif isinstance(file, Path):
            records[str(file)] = file
    return [*records.values()]

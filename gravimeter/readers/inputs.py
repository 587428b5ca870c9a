"""Tell what kind of input something is, and hand it to its reader."""

import contextlib
import functools
import hashlib
import os
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec

from gravimeter.errors import InputError, naming
from gravimeter.readers import folders, memory, stored, text
from gravimeter.readers.aqg import Dataset
from gravimeter.readers.batches import Batch, Request, Source
from gravimeter.readers.layout import NoRows
from gravimeter.settings import Input, in_section
from gravimeter.settings.station import needs_time

STANDARD_INPUT = "-"


def is_path(item: Any) -> bool:
    return isinstance(item, str | os.PathLike)


def expand(given: Any) -> list[Any]:
    """The inputs in a path, a table, an array or a list of them. A folder gives its records."""
    if hasattr(given, "readline"):
        raise InputError("expected a path, a table or an array, not an open file: give its name")
    several = isinstance(given, list | tuple | Iterator)
    given = list(given) if several else given
    is_list = several and given and (is_path(given[0]) or memory.has_columns(given[0]))
    items = given if is_list else [given]
    return [found for item in items for found in (_records_at(item) if is_path(item) else [item])]


def _records_at(item: str | os.PathLike[str]) -> list[Any]:
    path = Path(item)
    if path.is_dir():
        return folders.records_in(path)
    if "*" in path.name and not path.exists():  # the shells of Windows leave this to the program
        matches = sorted(path.parent.glob(path.name), key=folders.natural)
        return [found for match in matches for found in _records_at(match)] or [item]
    return (folders.datasets_in(path) if path.suffix.lower() == ".zip" else None) or [item]


def name_of(item: Any) -> str:
    if not is_path(item):
        return item.name if isinstance(item, Dataset) else type(item).__name__
    return (
        "standard input" if item == STANDARD_INPUT else os.fsencode(item).decode(errors="replace")
    )


def files_of(item: Any) -> list[Path]:
    """The files on disk that an input is read from."""
    if isinstance(item, Dataset):
        return item.on_disk
    return [Path(item)] if is_path(item) and item != STANDARD_INPUT else []


def read(
    item: Any, given: Mapping[str, Any], source: Source, advance: Callable[[int], None]
) -> Iterator[Batch]:
    """`given` are the user's settings. Errors are prefixed with the input's name."""
    request = Request(Input(**in_section("input", given)), needs_time(given), source)
    digest = hashlib.sha256()

    def hear(chunk: bytes, share: float = 1.0) -> None:
        """`share` is what a byte of it takes on disk."""
        digest.update(chunk)
        advance(int(share * len(chunk)))

    with naming(source.name):
        if isinstance(item, Dataset):
            yield from _read_dataset(item, request, hear)
        elif not is_path(item):
            yield from memory.read(item, request, hear)
        elif item == STANDARD_INPUT:
            yield from text.read(sys.stdin.buffer, request, hear)
        elif stored.is_store(Path(item)):  # replay reads one itself, unless it is to be reread
            for origin, lines in stored.captures(Path(item)):
                batches = text.read(lines, request, hear)
                yield from (batch._replace(origin=origin) for batch in batches)
        else:
            with Path(item).open("rb") as file:
                yield from text.read(file, request._replace(path=Path(item)), hear)
    source.sha256 = source.sha256 or digest.hexdigest()


def _read_dataset(dataset: Dataset, request: Request, hear: Callable[..., None]) -> Iterator[Batch]:
    """Its checksum is that of its raw files, joined in their order."""
    source = request.source
    for path in dataset.files:
        known = len(source.unreadable_rows)
        packed = path.root.getinfo(path.at) if isinstance(path, zipfile.Path) else None
        share = packed.compress_size / max(packed.file_size, 1) if packed else 1
        hear_file = functools.partial(hear, share=share)
        with naming(path.name), contextlib.suppress(NoRows):  # as after a sudden stop
            try:
                with path.open("rb") as file:
                    for batch in text.read(file, request._replace(path=path), hear_file):
                        request = request._replace(before=batch.origin)
                        yield batch
            except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
                raise InputError(f"it cannot be unpacked: {error}") from None
        source.unreadable_rows[known:] = [
            msgspec.structs.replace(row, reason=f"in {path.name}, {row.reason}")
            for row in source.unreadable_rows[known:]
        ]
    source.format = "AQG dataset"

"""Open a service's store as an input, and read its lines again."""

import contextlib
import io
import itertools
import sqlite3
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from gravimeter.core.corrections import Included
from gravimeter.core.origin import Origin
from gravimeter.core.setup import station_of
from gravimeter.errors import InputError
from gravimeter.parsing.times import Clock, refuse
from gravimeter.parsing.wire import Decoder
from gravimeter.settings import Input, in_section
from gravimeter.settings.station import needs_time
from gravimeter.store.reading import StoreReader
from gravimeter.store.schema import MAGIC
from gravimeter_kernels.records import SENT

PAGE = 20_000  # drops


def is_store(path: Path) -> bool:
    try:
        with path.open("rb") if path.is_file() else io.BytesIO() as file:  # a pipe cannot be reread
            return file.read(len(MAGIC)) == MAGIC
    except OSError:
        return False  # the reader of other files reports it


@contextlib.contextmanager
def opened(path: Path, name: str = "") -> Iterator[StoreReader]:
    """Errors in the block are prefixed with the `name`, if there is one."""
    prefix = f"{name}: " if name else ""
    try:
        with contextlib.closing(StoreReader.open(path)) as store:
            yield store
    except (sqlite3.Error, msgspec.MsgspecError) as error:
        raise InputError(f"{prefix}the store is damaged, or cannot be opened: {error}") from None
    except InputError as error:
        raise InputError(f"{prefix}{error}") from None


def captures(path: Path) -> Iterator[tuple[Origin, BinaryIO]]:
    """Its drops' lines as they arrived, for each occupation that has any."""
    with opened(path) as store:
        firsts = [epoch for epoch in store.epochs() if epoch.begins_occupation]
        starts = [0, *(epoch.first_drop - 1 for epoch in firsts[1:]), store.last_drop()]
        for epoch, (start, stop) in zip(firsts, itertools.pairwise(starts), strict=False):
            settings = epoch.built()
            origin = Origin(
                key=str(epoch.id),
                station=station_of(settings, epoch.origin),
                included=Included(height_cm=settings.station.measured_height),
            )
            with tempfile.TemporaryFile() as file:
                for after in range(start, stop, PAGE):
                    lines = store.lines(after, min(after + PAGE, stop))
                    file.writelines(line + b"\n" for line in lines)
                if file.tell():
                    file.seek(0)
                    yield origin, file


def require_same_reading(store: StoreReader, given: Mapping[str, Any]) -> None:
    """Its lines were read as they arrived. Refuse settings under which they would differ."""
    epochs = store.epochs()
    changes = {
        name: value
        for name, value in in_section("input", given).items()
        if epochs and value not in (None, epochs[-1].settings.get(name))
    }
    for epoch in epochs:
        needs_zone = needs_time(given) and not needs_time(epoch.settings)
        if changes or needs_zone:
            lines = store.lines(epoch.first_drop - 1, epoch.first_drop + 100)
            used = in_section("input", epoch.settings)
            now = _meaning(lines, Input(**used | changes), needs_zone, refuse)
            if now != _meaning(lines, Input(**used), False, lambda objection: None):
                raise InputError(
                    f"the service read its lines with another {' or '.join(changes)}:"
                    " to read them anew, add --reread"
                )


def _meaning(
    lines: list[bytes], settings: Input, needs_zone: bool, object_to: Callable[[str], None]
) -> list[bytes]:
    clock = Clock(settings.time_zone, settings.date_order, needs_zone, object_to)
    drops = Decoder(settings.format or "frame", settings, clock).decode(lines).drops
    return [drops[name].tobytes() for name in SENT]

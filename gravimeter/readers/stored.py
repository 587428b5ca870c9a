"""Open a service's store as an input, and read its lines again."""

import contextlib
import io
import itertools
import sqlite3
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import msgspec
import numpy as np

from gravimeter.core.corrections import Included
from gravimeter.core.origin import Origin
from gravimeter.core.setup import station_of
from gravimeter.errors import InputError, quoted
from gravimeter.parsing.times import Clock, refuse
from gravimeter.parsing.wire import Decoder
from gravimeter.settings import Input, in_section
from gravimeter.store.reading import StoreReader
from gravimeter.store.rows import Epoch
from gravimeter.store.schema import MAGIC
from gravimeter_kernels.codes import Kind
from gravimeter_kernels.epoch import EARLIEST
from gravimeter_kernels.records import SENT, Drops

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


def changed_reading(epochs: Sequence[Epoch], given: Mapping[str, Any]) -> dict[str, Any]:
    """The given settings for reading lines that differ from the service's latest."""
    latest = epochs[-1].settings if epochs else {}
    asked = in_section("input", given)
    return {name: value for name, value in asked.items() if value not in (None, latest.get(name))}


class Rereader:
    """Reads one epoch's stored lines again, under changed settings."""

    def __init__(self, epoch: Epoch, changes: Mapping[str, Any], needs_zone: bool) -> None:
        options = Input(**in_section("input", epoch.settings) | dict(changes))
        clock = Clock(options.time_zone, options.date_order, needs_zone, refuse)
        self._decoder, self._changes = Decoder(options.format or "frame", options, clock), changes

    def check_zone(self, lines: Sequence[bytes]) -> None:
        """Raises InputError if a correction needs a zone that these lines do not name."""
        self._decoder.decode(lines)

    def mend(self, drops: Drops, lines: Sequence[bytes]) -> None:
        """Give stored drops the fields that their lines now have."""
        decoded, measured = self._decoder.decode(lines), drops["kind"] == Kind.DROP
        if len(decoded.drops) != np.count_nonzero(measured):
            why = [f" ({quoted(bad.line)}: {bad.reason})" for bad in decoded.bad[:1]]
            raise InputError(
                f"its lines cannot be read with another {' or '.join(self._changes)}{''.join(why)}:"
                " to read them as a file, add --reread"
            )
        again, arrived = decoded.drops, drops["time"][measured]
        # A line that shows no date keeps the time at which it arrived.
        again["time"] = np.where(again["time"] >= EARLIEST, again["time"], arrived)
        for name in *SENT, "poor":
            drops[name][measured] = again[name]

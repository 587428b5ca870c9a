"""Read a service's store, also while the service runs."""

import contextlib
import hashlib
import sqlite3
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from gravimeter.errors import InputError
from gravimeter.parsing.times import Clock, refuse
from gravimeter.parsing.wire import Decoder
from gravimeter.readers.batches import Batch, Source
from gravimeter.settings import Input, in_section
from gravimeter.store.reading import StoreReader
from gravimeter_kernels.codes import Kind
from gravimeter_kernels.records import SENT

PAGE = 20_000  # drops


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[StoreReader]:
    try:
        with contextlib.closing(StoreReader.open(path)) as store:
            yield store
    except sqlite3.Error as error:
        raise InputError(f"the store is damaged, or cannot be opened: {error}") from None


@contextlib.contextmanager
def as_capture(path: Path) -> Iterator[BinaryIO]:
    """Its drops' lines, as they arrived."""
    with _opened(path) as store, tempfile.TemporaryFile() as file:
        for after in range(0, store.last_drop(), PAGE):
            file.writelines(line + b"\n" for line in store.lines(after, after + PAGE))
        file.seek(0)
        yield file


def read_store(
    path: Path, given: Mapping[str, Any], source: Source, advance: Callable[[int], None]
) -> Iterator[Batch]:
    """The drops of its closed groups, with the settings that each was reduced under."""
    source.format = "store"
    with _opened(path) as store:
        _require_same_reading(store, given)
        yield from _batches(store, bool(given.get("open_group")), source, advance)


def _require_same_reading(store: StoreReader, given: Mapping[str, Any]) -> None:
    """Its lines were read as they arrived. Refuse settings under which they would differ."""
    epochs = store.epochs()
    changes = {
        name: value
        for name, value in in_section("input", given).items()
        if epochs and value not in (None, epochs[-1].settings.get(name))
    }
    for epoch in epochs:
        needs_zone = bool(given.get("tide")) and not epoch.settings.get("tide")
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


def _batches(
    store: StoreReader, open_group: bool, source: Source, advance: Callable[[int], None]
) -> Iterator[Batch]:
    closed, last = store.last_group()[1], store.last_drop()
    waiting = np.count_nonzero(
        store.drops(closed, min(last, closed + 10 * PAGE)).drops["kind"] == Kind.DROP
    )
    if waiting and not open_group:
        source.notes.append(
            f"{waiting} drops of a group that is still open are left out;"
            " --open-group takes them too"
        )
    end, epochs = last if open_group else closed, store.epochs()
    digest, size = hashlib.sha256(), store.path.stat().st_size
    starts = [0] + [min(epoch.first_drop - 1, end) for epoch in epochs[1:]]
    stored = [epoch.settings for epoch in epochs] or [{}]
    for settings, start, stop in zip(stored, starts, [*starts[1:], end], strict=True):
        for after in range(start, stop, PAGE):
            drops = store.drops(after, min(after + PAGE, stop)).drops
            # The file changes as the service runs, so the checksum is of what was read.
            digest.update(np.stack([drops[name] for name in SENT], 1, dtype="<f8").data)
            advance(size * len(drops) // end)
            yield Batch(drops, stored=settings)
    source.sha256 = digest.hexdigest()
